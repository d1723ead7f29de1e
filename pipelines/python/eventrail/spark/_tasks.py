"""What runs on the executors: one shard's rows to files, and the binaries over those.

A task leaves nothing behind and hands all that it made to Spark, which keeps the output of just one attempt. So a retry
cannot count twice.
"""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from eventrail._binaries import call

PIECE_BYTES = 8 << 20
PIECES = "shard int, path string, bytes binary"
LATEST = "as_of string, warning string"


@dataclass
class Job:
    """All that a task is told."""

    pipeline: Mapping[str, Any]
    # The columns of each part, by its file's name.
    schemas: Mapping[str, pa.Schema]
    flags: Sequence[str]

    @contextlib.contextmanager
    def _shard(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Path | None]:
        """A pipeline file over this task's rows, or None if it has none."""
        with tempfile.TemporaryDirectory(prefix="eventrail-") as folder:
            has_rows = False
            with contextlib.ExitStack() as closing:
                writers = {
                    name: closing.enter_context(pa.ipc.new_stream(f"{folder}/{name}", schema))
                    for name, schema in self.schemas.items()
                }
                for batch in batches:
                    for part, block in zip(batch["part"].to_pylist(), batch["rows"], strict=True):
                        rows = pa.ipc.open_stream(block.as_buffer()).read_all()
                        writers[part].write_table(rows.cast(self.schemas[part]))
                        has_rows = True
            # JSON is YAML, and the variables have been filled in already.
            text = json.dumps(self.pipeline, ensure_ascii=False).replace("${", "$${")
            Path(folder, "shard.yaml").write_text(text, encoding="utf-8")
            yield Path(folder, "shard.yaml") if has_rows else None

    def latest_time(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with self._shard(batches) as file:
            if file:
                output = file.with_name("sessions")
                # The latest time is found before sampling, so no user need be sorted or written.
                call(["sessionize", f"--pipeline={file}", f"--output={output}", "--sample=0%", *self.flags], warn=False)
                receipt = json.loads((output / "_manifest.json").read_bytes())["receipt"]
                strays = next((warning for warning in receipt["warnings"] if warning.startswith("--as-of")), None)
                texts = {"as_of": receipt["as_of"], "warning": strays}
                yield pa.record_batch({name: pa.array([text], pa.string()) for name, text in texts.items()})

    def analyse(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The files of each analysis's folder, in pieces."""
        context = TaskContext.get()
        shard = pa.array([context.partitionId() if context else 0], pa.int32())
        with self._shard(batches) as file:
            if not file:
                return
            analyses = file.with_name("out") / "analyses"
            call(["run", str(file), f"--output={analyses.parent}", "--skip-aggregate", *self.flags], warn=False)
            for path in sorted(path for path in analyses.rglob("*") if path.is_file()):
                with path.open("rb") as opened:
                    for piece in iter(functools.partial(opened.read, PIECE_BYTES), b""):
                        yield pa.record_batch(
                            {"shard": shard, "path": [str(path.relative_to(analyses))], "bytes": [piece]}
                        )
