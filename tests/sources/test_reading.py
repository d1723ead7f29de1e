"""Objects as input."""

import gzip
import io
import json
import random
import ssl
import subprocess
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from proxy import Answer, Forward, Proxy, Request, refusal
from site_under_test import TOKEN, Site, log

MANY = [f"u{number:05}" for number in range(5000)]


def parquet(table: pa.Table, **options: object) -> bytes:
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def parquet_log(users: list[str]) -> bytes:
    return parquet(pa.table({"user_id": users, "time": ["2025-03-01"] * len(users), "event": ["view"] * len(users)}))


def test_folders_and_globs_follow_the_rules_for_files(site: Site) -> None:
    site.put("logs/", b"")
    site.put("logs/os=ios/", b"")
    site.put("logs/os=ios/a b+c.csv", log("a"))
    site.put("logs/os=web/b.csv.gz", gzip.compress(log("b")))
    site.put("logs/os=web/deep/c.parquet", parquet_log(["c"]))
    for passed_over in ["logs/_temporary/x.csv", "logs/os=web/.x.csv", "logs/os=web/x.csv.tmp", "logs-old/x.csv"]:
        site.put(passed_over, log("x"))
    found = sorted((row["user_id"], row["os"]) for row in site.events(f"{site.url}/logs/"))
    assert found == [("a", "ios"), ("b", "web"), ("c", "web")]
    assert site.users(f"{site.url}/logs/*/*.csv") == ["a"]
    assert site.users(f"{site.url}/log?/os=w*", f"{site.url}/logs/**/*.parquet") == ["b", "c"]
    assert "empty" not in site.run("inspect", f"{site.url}/logs").stderr


def test_every_page_of_a_listing_is_read(site: Site) -> None:
    def in_pages(request: Request, forward: Forward) -> Answer:
        request.path += "&max-keys=2" if "list-type" in request.path else ""
        return forward(request)

    for user in "abcdefg":
        site.put(f"logs/{user}.csv", log(user))
    site.proxy.rule = in_pages
    assert site.users(f"{site.url}/logs") == list("abcdefg")
    assert sum("continuation-token" in request.path for request in site.proxy.requests) >= 3


@pytest.mark.parametrize("contents", [log(MANY), parquet_log(MANY)], ids=["csv", "parquet"])
def test_cut_connections_and_throttling_lose_no_row(site: Site, contents: bytes) -> None:
    throttled, cut = set(), set()

    def fail_once(request: Request, forward: Forward) -> Answer:
        if request.method not in throttled:
            throttled.add(request.method)
            return refusal(503, "SlowDown")
        answer = forward(request)
        end = request.headers.get("range", "").split("-")[-1]
        answer.is_cut = len(answer.body) > 1000 and end not in cut
        cut.add(end)
        return answer

    site.proxy.rule = fail_once
    assert site.users(site.put("log", contents)) == MANY
    assert throttled == {"GET", "HEAD"} and len(cut) > 2


def test_a_missing_key_is_named(site: Site) -> None:
    site.put("logs/a.csv", log("a"))
    assert f"cannot open {site.url}/logs/b.csv" in site.fails("trend", f"{site.url}/logs/b.csv")
    assert "no file matches" in site.fails("trend", f"{site.url}/logs/*.json")
    assert "NoSuchBucket" in site.fails("trend", "s3://absent/logs")

    def remove_after_listing(request: Request, forward: Forward) -> Answer:
        return refusal(404, "NoSuchKey") if "range" in request.headers else forward(request)

    site.proxy.rule = remove_after_listing
    said = site.fails("trend", f"{site.url}/logs")
    assert f"cannot read {site.url}/logs/a.csv" in said and "removed" in said


@pytest.mark.parametrize(
    ("before", "after"),
    [(log(MANY), log(MANY, day=2)), (log(MANY), log("a")), (parquet_log(MANY), parquet_log(MANY[::-1]))],
    ids=["same size", "shorter", "parquet"],
)
def test_an_object_that_changes_during_the_run_is_named(site: Site, before: bytes, after: bytes) -> None:
    def change(request: Request, forward: Forward) -> Answer:
        if len(site.proxy.fetched("/log")) == 3:
            site.put("log", after)
        return forward(request)

    site.proxy.rule = change
    assert f"{site.url}/log changed while it was read" in site.fails("trend", site.put("log", before), "-o", "out")
    assert not (site.folder / "out").exists()


@pytest.mark.parametrize("flags", [[], ["--by=os", "-o", "out"]], ids=["plain", "grouped"])
def test_a_funnel_fetches_little_more_than_its_columns(site: Site, flags: list[str]) -> None:
    """Rows tie in pairs, and their properties order them. So a group by `os` needs `agent` too, but not `url`."""
    dice, rows = random.Random(1), range(60_000)
    columns = {
        "user_id": [f"u{row // 6}" for row in rows],
        "url": [dice.randbytes(20).hex() for _ in rows],
        "time": pa.array([1_740_000_000_000 + row // 2 * 977 for row in rows], pa.timestamp("ms", "UTC")),
        "os": [dice.choice(["ios", "web"]) for _ in rows],
        "agent": [dice.randbytes(20).hex() for _ in rows],
        "event": [dice.choice(["view", "cart", "buy"]) for _ in rows],
    }
    contents = parquet(pa.table(columns), row_group_size=20_000)
    (site.folder / "log.parquet").write_bytes(contents)
    question = ["--step=view", "--step=buy", *flags]
    answer = site.rows("segment", site.put("log.parquet", contents), *question)
    assert answer == site.rows("segment", "log.parquet", *question)

    footer = pq.read_metadata(io.BytesIO(contents))
    chunks = [footer.row_group(group).column(column) for group in range(3) for column in range(len(columns))]
    names = ["user_id", "time", "event", *(["agent", "os"] if flags else [])]
    needed = sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in names)
    fetched = site.proxy.fetched("log.parquet")
    assert needed <= sum(it.answered_bytes for it in fetched) <= 1.5 * needed < len(contents)
    assert len(fetched) <= 20


def test_tables_of_users_are_objects_too(site: Site) -> None:
    events = site.put("log.csv", log("abc"))
    plans, staff = site.put("plans/all.csv", b"user_id,plan\na,free\nb,paid\n"), site.put("staff.csv", b"user_id\nc\n")
    found = site.rows("trend", events, "--attributes", plans, "--except-users", staff, "--by=plan")
    assert sorted(row["plan"] for row in found) == ["free", "paid"]
    signups = site.put("signups.csv", b"user_id,time\na,2025-02-28\nz,2025-02-28\n")
    (site.folder / "signups.csv").write_bytes(site.objects("signups")["signups.csv"])
    cohorts = [site.rows("retention", events, "--users", it, "--users-time=time") for it in [signups, "signups.csv"]]
    assert cohorts[0] == cohorts[1] != []


def test_other_tables_are_refused_and_a_redshift_manifest_is_followed(site: Site) -> None:
    site.put("lake/t/metadata/v1.metadata.json", b"{}")
    for path in [site.put("lake/t/data/day=1/a.parquet", parquet_log(["a"])), f"{site.url}/lake"]:
        assert "is an Iceberg table" in site.fails("trend", path)
    site.put("unload/0001_part_00", log("x"))
    site.put("unload/manifest", json.dumps({"entries": [{"url": site.put("unload/0000_part_00", log("a"))}]}).encode())
    assert site.users(f"{site.url}/unload") == ["a"]


def test_a_store_fetches_only_what_is_new(site: Site) -> None:
    def night() -> list[str]:
        site.proxy.requests.clear()
        site.run("sessionize", f"{site.url}/logs", "--state=store")
        return site.users("store")

    site.put("logs/1.csv", log("ab"))
    site.put("logs/2.csv", log("cd", day=2))
    assert night() == list("abcd")
    site.put("logs/2.csv", log("ce", day=2))
    site.put("logs/again.csv", log("ab"))
    assert night() == list("abce")
    assert not site.proxy.fetched("/1.csv")
    assert night() == list("abce")
    assert not site.proxy.fetched(".csv")
    site.run("sessionize", "--state=store", "--forget", f"{site.url}/logs/2.*")
    assert site.users("store") == list("ab")
    assert "a folder on a disk" in site.fails("sessionize", f"{site.url}/logs", f"--state={site.url}/store", status=2)


def test_the_machines_role_is_used_only_when_asked_for(site: Site) -> None:
    def with_a_role(request: Request, forward: Forward) -> Answer:
        if request.path.endswith("security-credentials/role"):
            keys = {"AccessKeyId": "role", "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}
            return Answer(200, json.dumps(keys).encode())
        if request.path.startswith("/latest/"):
            return Answer(200, b"role")
        return forward(request) if "role" in request.headers.get("authorization", "") else refusal(403, "AccessDenied")

    events, site.proxy.rule = site.put("log.csv", log("a")), with_a_role
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]:
        del site.environment[name]
    assert "EVENTRAIL_MACHINE_ROLE=1" in site.fails("trend", events)
    assert not any(it.path.startswith("/latest/") or "authorization" in it.headers for it in site.proxy.requests)
    site.environment["EVENTRAIL_MACHINE_ROLE"] = "1"
    assert site.users(events) == ["a"]


def test_no_error_repeats_a_secret(site: Site) -> None:
    site.proxy.rule = lambda request, forward: refusal(400, "InvalidToken", TOKEN)
    assert "400 Bad Request (InvalidToken)" in site.fails("trend", f"{site.url}/log.csv")
    assert "holds a login" in site.fails("trend", f"s3://key:hunter2@{site.bucket}/log.csv", status=2)


@pytest.fixture
def web(site: Site) -> Iterator[Proxy]:
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", "own.pem"], cwd=site.folder, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(site.folder / "own.pem", site.folder / "key.pem")
    site.environment["SSL_CERT_FILE"] = str(site.folder / "own.pem")
    with Proxy(site.proxy.upstream_port, tls) as proxy:
        yield proxy
        proxy.shutdown()


def test_a_signed_url_is_read_and_its_signature_is_kept_nowhere(site: Site, web: Proxy) -> None:
    site.put("log.parquet", parquet_log(["a", "b"]))
    site.put("plans.csv", b"user_id,plan\na,free\nb,free\n")
    events, plans = (f"{web.url}/{site.bucket}/{key}?Signature=hunter2" for key in ["log.parquet", "plans.csv"])
    assert (
        site.rows("segment", events, "--attributes", plans, "--step=view", "--step=buy", "-o", "a")[0]["count"] == "2"
    )
    site.run("sessionize", events, "--state=store")
    (site.folder / "p.yaml").write_text(
        f"variables: {{url: }}\nsources: ${{url}}\nevents: {{attributes: '{plans}'}}\ntrends: {{t: {{by: plan}}}}"
    )
    site.run("run", "p.yaml", "--set", f"url={events}")
    written = [file for file in site.folder.rglob("*") if file.is_file() and file.name != "p.yaml"]
    assert "report.html" in [file.name for file in written]
    assert not [file for file in written if b"hunter2" in file.read_bytes()]
    assert all(it.method == "GET" and it.path.endswith("?Signature=hunter2") for it in web.requests)
    assert "was not kept" in site.fails("explain", "a", "a")

    web.rule = lambda request, forward: Answer(403, request.path.encode())
    assert "403 Forbidden" in site.fails("trend", events)


def test_a_web_server_need_not_send_ranges(site: Site, web: Proxy) -> None:
    web.rule = lambda request, forward: Answer(200, parquet_log(["a", "b"]))
    assert site.users(f"{web.url}/export") == ["a", "b"]


def test_what_cannot_be_read_comes_with_a_remedy_that_works(site: Site, web: Proxy) -> None:
    web.rule = lambda request, forward: Answer(200, log("ab"), has_length=False)
    assert "pipe it in" in site.fails("trend", f"{web.url}/export")
    assert "http://" in site.fails("show", "http://127.0.0.1/a?sig=hunter2")
    good = site.put("logs/a.csv", log("a"))
    site.put("logs/b//c.csv", log("b"))
    assert "rename that object" in site.fails("trend", f"{site.url}/logs")
    assert site.users(good) == ["a"]
