"""What the tests of each route share. `.ci/run pipelines` sets up what they need."""

import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import SHOP, Tables, eventrail, results_in


@pytest.fixture(scope="session")
def shop_results(tmp_path_factory: pytest.TempPathFactory) -> Tables:
    """The result tables of `eventrail run` on the shop, which every other route must equal."""
    output: Path = tmp_path_factory.mktemp("shop")
    eventrail("run", SHOP, "-o", output)
    results = results_in(output)
    assert {"checkout/funnel", "checkout/paths", "second_thoughts/flow_counts", "weekly/cells"} <= results.keys()
    assert "revenue/series" in results
    return results


@pytest.fixture(scope="session")
def bucket() -> Iterator[dict[str, str]]:
    """The variables that lead to the bucket `s3://app`, in an S3 server on loopback."""
    from moto.server import ThreadedMotoServer  # It is slow to import.

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        urllib.request.Request(f"{url}/app", method="PUT")
    )
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    yield {"AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_S3": url, "NO_PROXY": "127.0.0.1", **keys}
    server.stop()
