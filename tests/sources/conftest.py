"""An S3 server on loopback, and the binary with an environment that names no other address."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import pytest
from moto.server import ThreadedMotoServer
from proxy import Proxy
from site_under_test import SECRET, Site

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def s3() -> Iterator[Any]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    direct = boto3.session.Config(proxies={})
    yield boto3.client(
        "s3", "us-east-1", endpoint_url=url, aws_access_key_id="test", aws_secret_access_key=SECRET, config=direct
    )
    server.stop()


@pytest.fixture
def site(s3: Any, tmp_path: Path) -> Iterator[Site]:
    with Proxy(int(s3.meta.endpoint_url.rsplit(":", 1)[1])) as proxy:
        yield Site(s3, f"bucket-{next(NUMBERS)}", proxy, tmp_path)
        proxy.shutdown()
