"""Outputs in a bucket."""

import json
import random
from pathlib import Path

import pytest
from proxy import Answer, Forward, Request, Rule, refusal
from site_under_test import PROJECT, Site, log

FUNNEL = ["--step=view", "--step=buy"]


def is_manifest(request: Request) -> bool:
    return request.method == "PUT" and request.path.endswith("_manifest.json")


def assert_only_listed(site: Site, folder: str) -> None:
    objects = site.objects(f"{folder}/")
    manifest = json.loads(objects[f"{folder}/_manifest.json"])
    files = [file["path"] for table in manifest["tables"].values() for file in table["files"]]
    assert set(objects) == {f"{folder}/{name}" for name in [*files, *manifest["documents"], "_manifest.json"]}


def test_each_stage_reads_what_the_last_wrote(site: Site) -> None:
    events = [site.put("1.csv", log("abc")), site.put("2.csv", log("a", 2, "buy"))]
    sessions, funnel, results = (f"{site.url}/{name}" for name in ["sessions", "funnel", "results"])
    site.run("sessionize", *events, "-o", sessions)
    assert is_manifest([it for it in site.proxy.requests if it.method == "PUT"][-1])
    site.run("segment", sessions, *FUNNEL, "-o", funnel)
    assert [row["count"] for row in site.rows("aggregate", funnel, "-o", results)] == ["3", "1"]
    assert "buy" in site.run("explain", results, "a").stdout
    site.run("show", results, "--verify")
    site.run("export", results, "sqlite:results.db")
    site.run("report", results, "-o", f"{site.url}/report.html")
    assert site.objects("report")["report.html"].startswith(b"<!doctype html>")
    assert_only_listed(site, "results")
    assert "something other than an earlier report" in site.fails("report", results, "-o", events[0], status=2)
    assert not (site.folder / "s3:").exists()


def test_copied_folders_are_read_with_and_without_a_manifest(site: Site) -> None:
    events = site.put("log.csv", log("ab"))
    site.run("sessionize", events, "-o", "sessions")
    site.run("sessionize", events, "--state", "store")
    assert site.users(site.put_folder("store", site.folder / "store")) == ["a", "b"]
    (site.folder / "sessions/_manifest.json").unlink()
    foreign = site.put_folder("foreign", site.folder / "sessions")
    assert site.users(foreign) == sorted(row["user_id"] for row in site.rows("show", foreign, "--table=events"))


def test_other_peoples_objects_are_left_alone(site: Site) -> None:
    events = site.put("logs/log.csv", log("ab"))
    assert "holds other files" in site.fails("sessionize", events, "-o", f"{site.url}/logs", status=2)
    site.run("sessionize", events, "-o", f"{site.url}/out")
    inner = site.put("out/notes/log.csv", log("c"))
    assert "holds its own input" in site.fails("sessionize", inner, "-o", f"{site.url}/out", status=2)
    site.run("sessionize", events, "-o", f"{site.url}/out")
    assert site.objects("out/notes") == {"out/notes/log.csv": log("c")}


def test_what_needs_a_disk_says_so(site: Site) -> None:
    events = site.put("log.csv", log("a"))
    for words in [["demo"], ["erase", "--user=a"], ["run"], ["retention", events, "--state"]]:
        assert "disk" in site.fails(*words, f"{site.url}/folder", status=2)
    assert list(site.objects("")) == ["log.csv"] and not list(site.folder.iterdir())


def test_sketches_are_read_where_they_were_written(site: Site) -> None:
    events = [site.put("1.csv", log("abc")), site.put("2.csv", log("ab", day=2))]
    for folder in ["sketched", f"{site.url}/sketched"]:
        site.run("retention", *events, "--approx", "-o", folder)
    assert site.rows("retention", f"{site.url}/sketched") == site.rows("retention", "sketched") != []


def failing_from(count: int) -> Rule:
    """As if the run were killed: after so many writes, no other takes place."""
    writes = iter(range(1000))
    return lambda it, forward: (
        forward(it) if it.method in ("GET", "HEAD") or next(writes) < count else refusal(403, "No")
    )


def test_a_run_that_fails_at_any_write_leaves_one_output_whole(site: Site) -> None:
    for name, users in [("before", "ab"), ("after", "abc")]:
        site.run("trend", site.put(f"{name}.csv", log(users)), "-o", name)
    out = f"{site.url}/out"

    def shown() -> tuple[str, bytes]:
        site.run("report", out)
        return site.run("show", out, "--table=series", "--verify").stdout, (site.folder / "report.html").read_bytes()

    site.run("aggregate", "after", "-o", out)
    after = shown()
    site.proxy.requests.clear()
    site.run("aggregate", "before", "-o", out)
    writes = [it for it in site.proxy.requests if it.method not in ("GET", "HEAD")]
    before, commit = shown(), next(count for count, it in enumerate(writes) if is_manifest(it))
    assert before[0] != after[0] and commit >= 2
    for count in range(len(writes)):
        site.proxy.rule = failing_from(count)
        site.fails("aggregate", "after", "-o", out)
        assert shown() == (after if count > commit else before)
    site.proxy.mend()
    site.run("aggregate", "after", "-o", out)
    assert_only_listed(site, "out")


def test_a_failed_runs_files_are_never_read(site: Site) -> None:
    events, out = site.put("log.csv", log("ab")), f"{site.url}/out"

    def fail_at_the_manifest() -> None:
        site.proxy.rule = lambda request, forward: refusal(403, "No") if is_manifest(request) else forward(request)
        site.fails("sessionize", site.put("other.csv", log("x")), "-o", out)
        site.proxy.mend()

    fail_at_the_manifest()
    for words in [["trend", out], ["trend", f"{out}/events"], ["show", out]]:
        assert "has no _manifest.json" in site.fails(*words)
    site.run("sessionize", events, "-o", out)
    fail_at_the_manifest()
    assert site.users(out) == site.users(f"{out}/events") == site.users(f"{out}/events/*.parquet") == ["a", "b"]


@pytest.mark.parametrize("has_earlier", [False, True])
def test_of_two_runs_at_once_the_first_to_end_stands(site: Site, has_earlier: bool) -> None:
    out = f"{site.url}/out"

    def overtake(request: Request, forward: Forward) -> Answer:
        if is_manifest(request):
            site.proxy.mend()
            site.run("sessionize", site.put("quick.csv", log("q")), "-o", out)
        return forward(request)

    if has_earlier:
        site.run("sessionize", site.put("earlier.csv", log("e")), "-o", out)
    site.proxy.rule = overtake
    assert "another run has written" in site.fails("sessionize", site.put("slow.csv", log("s")), "-o", out)
    assert site.users(out) == ["q"]
    assert_only_listed(site, "out")


def test_a_manifest_whose_answer_is_lost_still_counts(site: Site) -> None:
    def lose_answer(request: Request, forward: Forward) -> Answer:
        answer = forward(request)
        return refusal(503, "SlowDown") if is_manifest(request) and answer.status == 200 else answer

    site.proxy.rule = lose_answer
    site.run("sessionize", site.put("log.csv", log("a")), "-o", f"{site.url}/out")
    assert site.users(f"{site.url}/out") == ["a"]


def test_a_large_file_is_sent_in_parts(site: Site) -> None:
    dice = random.Random(1)
    rows = "".join(f"u,2025-03-01,view,{dice.randbytes(100_000).hex()}\n" for _ in range(180))
    (site.folder / "large.csv").write_text(f"user_id,time,event,blob\n{rows}")
    site.run("sessionize", "large.csv", "-o", f"{site.url}/out", "--threads=1")
    assert sum("partNumber" in request.path for request in site.proxy.requests) >= 2
    site.run("show", f"{site.url}/out", "--verify", "--table=event_names")


def test_a_pipeline_knows_what_is_up_to_date(site: Site) -> None:
    def run(file: Path) -> str:
        return site.run("run", file, "--set", f"logs={site.url}/logs", "--set=state=", "-o", f"{site.url}/out").stderr

    example, days = PROJECT / "pipelines/nightly.yaml", sorted((PROJECT / "fixtures/pipelines/mobile").iterdir())
    site.put("logs/day.csv", days[0].read_bytes())
    assert "up to date" not in run(example)
    site.proxy.requests.clear()
    assert run(example).count("is up to date") == 5
    assert not site.proxy.fetched(".csv")
    site.put("logs/day.csv", days[1].read_bytes())
    (site.folder / "fewer.yaml").write_text(example.read_text().split("retention:")[0])
    said = run(site.folder / "fewer.yaml")
    assert "up to date" not in said and "removed" in said
    assert {key.split("/")[2] for key in site.objects("out/results/")} == {"opening"}
