"""One test's bucket, proxy and folder."""

import csv
import io
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from proxy import Proxy

PROJECT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("BIN", PROJECT / "target/debug"), "eventrail")
SECRET = "hunter2-of-the-bucket"
TOKEN = "hunter2-of-the-session"


def log(users: Iterable[object], day: int = 1, event: str = "view") -> bytes:
    return "".join(["user_id,time,event\n", *(f"{it},2025-03-{day:02} 10:00,{event}\n" for it in users)]).encode()


class Site:
    def __init__(self, s3: Any, bucket: str, proxy: Proxy, folder: Path) -> None:
        self.s3, self.bucket, self.proxy, self.folder = s3, bucket, proxy, folder
        self.url = f"s3://{bucket}"
        s3.create_bucket(Bucket=bucket)
        self.environment = {
            "AWS_ENDPOINT_URL": proxy.url,
            "AWS_METADATA_ENDPOINT": proxy.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": TOKEN,
            "HOME": str(folder),
        }

    def put(self, key: str, contents: bytes) -> str:
        self.s3.put_object(Bucket=self.bucket, Key=key, Body=contents)
        return f"{self.url}/{key}"

    def put_folder(self, key: str, folder: Path) -> str:
        for file in filter(Path.is_file, folder.rglob("*")):
            self.put(f"{key}/{file.relative_to(folder)}", file.read_bytes())
        return f"{self.url}/{key}"

    def objects(self, prefix: str) -> dict[str, bytes]:
        keys = [it["Key"] for it in self.s3.list_objects_v2(Bucket=self.bucket, Prefix=prefix).get("Contents", [])]
        return {key: self.s3.get_object(Bucket=self.bucket, Key=key)["Body"].read() for key in keys}

    def run(self, *words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [BINARY, *map(str, words)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=self.environment, cwd=self.folder, timeout=120
        )
        assert done.returncode == status, done.stderr
        assert "hunter2" not in done.stdout + done.stderr
        return done

    def fails(self, *words: object, status: int = 1) -> str:
        return self.run(*words, status=status).stderr

    def rows(self, *words: object) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.run(*words, "--format=csv").stdout)))

    def events(self, *words: object) -> list[dict[str, str]]:
        return self.rows("sessionize", *words, "--table=events")

    def users(self, *words: object) -> list[str]:
        """The user of each event."""
        return sorted(row["user_id"] for row in self.events(*words))
