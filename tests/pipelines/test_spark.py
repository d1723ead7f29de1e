"""Pipelines on a Spark cluster of two executor processes."""

import gzip
import json
import os
from pathlib import Path
from typing import Any

import pytest
import tangled_logs
from support import BINARIES, ENVIRONMENTS, PIPELINES, PROJECT, SHOP, command, eventrail, results_in

PROGRAMS = ENVIRONMENTS / "spark" / "bin"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# The shop's first shard to finish takes its own executor down, before Spark has its output.
KILLER = """#!/bin/sh
"{binaries}/eventrail" "$@" || exit
if [ "$1" = run ] && grep -q second_thoughts "$2" && mkdir "{folder}/killed" 2>/dev/null; then
    process=$$
    until [ "$(cat /proc/$process/comm)" = java ]; do
        process=$(awk '/^PPid/ {{ print $2 }}' /proc/$process/status) || exit
    done
    grep -q CoarseGrainedExecutorBackend /proc/$process/cmdline && kill -9 $process
fi
"""
INSTALLS = """
sources: {path: nowhere.csv, user: user_id}
events: {as_of: 2025-03-08, max_rejects: 40%}
retention:
  installs: {users: ARMS, users_id: user_id, users_time: assigned, by: arm, return: signup, periods: 1}
"""
AWKWARD = """
sources:
  - {path: [awkward, awkward/1.jsonl], event_id: id, skip_bad_rows: true}
  - {path: awkward.csv, user: USER}
funnels:
  f: {step: [in, out], by: [a.b, page.title]}
"""
# Users share their events' ids, and none is a repeat for that.
AWKWARD_JSON = "".join(
    f'{{"uid": {n}, "ts": {1735689600 + n}, "event": "in", "id": {n // 2}, "a.b": 1.50, "page": {{"title": "é"}}}}\n'
    for n in range(12)
)
NESTED_JSON = """{"uid": 4, "ts": 1735689700, "event": "out"}
cut short"}

{"uid": 6, "ts": 1735689700, "event": "out", "id": 3}
{"uid": 6, "ts": 1735689701, "event": "in", "id": 3, "a.b": "again"}
"""
AWKWARD_CSV = (
    '\ufeffUser,Time,Event,a.b\r\n2,2025-01-02,out,\r\n02,2025-01-02,in," x,""y""\\\nz"\r\nNA,2025-01-02,in,""\r\n'
)
ROW = "user_id,time,event\nu,2025-01-01,in\n"
# What is the user's own in the folders that the runs write to.
OWN = {
    "logs-out/notes.txt": "mine",
    "logs-out/results/mine/notes.txt": "mine",
    "live-out/report.html": "mine",
    "taken-out/results/f/funnel/mine.csv": "mine",
    "inside-out/results/f/log.csv": ROW,
}
LAKE = OWN | {
    "logs/os=a/day.csv": ROW,
    "logs/os=a/day (1).csv": ROW,
    "logs/os=a/other.csv": ROW.replace("u,", "v,"),
    "logs/os=a/late.csv._COPYING_": ROW.replace("u,", "w,"),
    "logs/os=a/next.csv.tmp": ROW.replace("u,", "x,"),
    "twins/day.csv": ROW,
    "twins/day.csv.gz": "compressed",
    "logs/os=a/empty.csv": "",
    "logs/os=b/day.csv": ROW,
    "delta/_delta_log/0.json": "{}",
    "iceberg/metadata/v1.metadata.json": "{}",
    "hudi/.hoodie/hoodie.properties": "",
    "stream/data/unlisted.csv": ROW.replace("u,", "v,"),
    **{f"{table}/data/0.csv": ROW for table in ["delta", "iceberg", "hudi", "stream"]},
}
# What shards could not read as one run does: each source, its file, and what the refusal names.
UNSETTLED = {
    "guests.csv": (ROW + "guest,2025-01-01,in\n" * 100, "`real_id`"),
    "marks.csv": ('user_id,time,event,os\nu,2025-01-01,in,1.250\nv,2025-01-01,in,"2,5"\n', "`decimal: comma`"),
    "pages.csv": ("id,timestamp,received_at,anonymous_id\n1,2025-01-01,2025-01-01,d\n", "pages.csv by its name"),
    "array.json": ('[\n{"user_id": "u", "time": "2025-01-01", "event": "in"}\n]', "not JSON lines"),
}
LAKE_SOURCES = {
    **{name: name for name in UNSETTLED},
    **dict.fromkeys(["logs", "above", "taken"], "logs"),
    **{"inside": "inside-out/results/f", "delta": "delta", "iceberg": "iceberg/data", "hudi": "hudi/*/*.csv"},
    **{"stream": "stream/data", "live": "stream", "twins": "twins"},
}


def submit(folder: Path, *words: object) -> str:
    env = {
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
        "PYSPARK_PYTHON": PROGRAMS / "python",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    settings = ["ui.enabled=false", "task.maxFailures=2"]
    # On so few rows, compiling well costs the JVMs more than it saves.
    settings += [f"{role}.extraJavaOptions={QUICK_START}" for role in ["driver", "executor"]]
    settings += ["sql.codegen.wholeStage=false", "sql.shuffle.partitions=2", f"executorEnv.EVENTRAIL_BIN={folder}"]
    cluster = ["--master", "local-cluster[2,1,1024]", *(f"--conf=spark.{setting}" for setting in settings)]
    done = command(PROGRAMS / "spark-submit", *cluster, *words, env=env, cwd=folder)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A cluster is slow to start, so these runs share one."""
    folder, fixtures = tmp_path_factory.mktemp("run=spark"), PROJECT / "fixtures" / "pipelines"
    installs = INSTALLS.replace("ARMS", str(fixtures / "arms.csv"))
    (folder / "query.yaml").write_text(installs)
    (folder / "files.yaml").write_text(installs.replace("nowhere.csv", str(fixtures / "signup.csv")))
    (folder / "awkward/late [1]%").mkdir(parents=True)
    files = {".yaml": AWKWARD, "/1.jsonl": AWKWARD_JSON, "/late [1]%/2.jsonl": NESTED_JSON, ".csv": AWKWARD_CSV}
    for name, text in files.items():
        (folder / f"awkward{name}").write_text(text, encoding="utf-8", newline="")
    (folder / "missing.yaml").write_text("sources: absent.csv\nfunnels: {f: {step: in}}")
    for name, text in (LAKE | tangled_logs.FILES | {name: text for name, (text, _) in UNSETTLED.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "logs/os=a/packed.csv.gz").write_bytes(gzip.compress(ROW.encode()))
    live = {"path": f"file://{folder}/stream/data/0.csv", "size": len(ROW), "isDir": False, "action": "add"}
    live |= {"modificationTime": 0, "blockReplication": 1, "blockSize": 1024}
    (folder / "stream/_spark_metadata").mkdir()
    (folder / "stream/_spark_metadata/0").write_text(f"v1\n{json.dumps(live)}")
    for name, source in LAKE_SOURCES.items():
        by = ", by: os" if name in ("logs", "marks.csv") else ", by: run" if name == "above" else ""
        (folder / f"{name}.yaml").write_text(f"sources: {source}\nfunnels: {{f: {{step: [in, in, in]{by}}}}}")
    rows = f"csv.`{fixtures / 'signup.csv'}` WHERE _c0 <> 'user_id'"

    def query(user: str, time: str) -> dict[str, str]:
        return {
            "file": "query.yaml",
            "output": "query",
            "query": f"SELECT {user} user_id, {time} time, _c2 event FROM {rows}",
        }

    # This result is of an analysis that the file has since lost.
    (folder / "before.yaml").write_text(f"sources: {fixtures}/signup.csv\nfunnels: {{gone: {{step: visit}}}}")
    eventrail("run", folder / "before.yaml", "-o", folder / "query")
    (folder / "eventrail").write_text(KILLER.format(binaries=BINARIES, folder=folder))
    (folder / "eventrail").chmod(0o755)
    runs = {
        "people": {"file": "people.yaml", "output": "people-out", "shards": 5, "links_in_task": 60},
        "vendors": {"file": "vendors.yaml", "output": "vendors-out", "shards": 3},
        "query": query("_c0", "timestamp(_c1)"),
        "bad time": query("_c0", "'soon'"),
        "no users": query("if(_c2 = 'signup', _c0, NULL)", "_c1"),
        "awkward": {"file": "awkward.yaml", "output": "awkward-out", "shards": 3},
        "missing": {"file": "missing.yaml", "output": "query"},
        "state": {"file": str(PIPELINES / "mobile.yaml"), "output": "state"},
        "all aside": query("CAST(NULL AS STRING)", "_c1") | {"file": "missing.yaml"},
        **{name: {"file": f"{name}.yaml", "output": f"{name}-out"} for name in LAKE_SOURCES},
    }
    shop = [PIPELINES / "spark" / "submit.py", SHOP, "-o", "shop", "--shards", 3]
    (folder / "log").write_text(submit(folder, Path(__file__).with_name("spark_runs.py"), json.dumps(runs), *shop))
    return folder


def receipt(output: Path, analysis: str) -> dict[str, Any]:
    """A row that was counted twice, or a repeat that was missed, would show here."""
    whole = json.loads((output / "results" / analysis / "summary.json").read_text())["receipt"]
    said = sorted(words for words in whole["warnings"] if "stray" in words or "Set aside" in words)
    return {key: whole[key] for key in ["rows_read", "set_aside", "duplicates", "events", "as_of"]} | {"said": said}


def test_the_tables_are_the_same_though_an_executor_is_killed(folder: Path, tmp_path: Path) -> None:
    assert "Lost executor" in (folder / "log").read_text()
    eventrail("run", SHOP, "-o", tmp_path)
    assert results_in(folder / "shop") == results_in(tmp_path) != {}
    assert receipt(folder / "shop", "checkout") == receipt(tmp_path, "checkout")


def test_people_repeats_and_strays_are_those_of_one_machine(folder: Path, tmp_path: Path) -> None:
    eventrail("run", folder / "people.yaml", "-o", tmp_path)
    results, counted = results_in(folder / "people-out"), receipt(folder / "people-out", "f")
    assert results == results_in(tmp_path) and counted == receipt(tmp_path, "f")
    assert [row["count"] for row in results["f/funnel"] if row["plan"] == "old"] == [1, 1], "the chain is one person"
    assert counted["as_of"] == "2025-01-09T23:10:00Z" and len(counted["said"]) == 2 and counted["duplicates"] > 1


def test_vendors_exports_are_read_by_their_presets(folder: Path, tmp_path: Path) -> None:
    eventrail("run", folder / "vendors.yaml", "-o", tmp_path)
    results = results_in(folder / "vendors-out")
    assert results == results_in(tmp_path)
    assert sum(row["count"] for row in results["f/funnel"] if row["step"] == 2) == 30


@pytest.mark.parametrize("source", UNSETTLED)
def test_what_shards_cannot_settle_is_refused_by_name(folder: Path, source: str) -> None:
    assert UNSETTLED[source][1] in json.loads((folder / "runs.json").read_text())[source]


def test_spark_reads_awkward_files_as_the_binaries_do(folder: Path, tmp_path: Path) -> None:
    eventrail("run", folder / "awkward.yaml", "-o", tmp_path)
    results = results_in(folder / "awkward-out")
    assert results == results_in(tmp_path)
    assert [row["count"] for row in results["f/funnel"]] == [12, 3, 1, 0, 1, 0]
    assert [row["a.b"] for row in results["f/funnel"][::2]] == ["1.5", ' x,"y"\\\nz', None]


def test_a_query_is_a_source_and_failed_runs_leave_its_results(folder: Path, tmp_path: Path) -> None:
    endings = json.loads((folder / "runs.json").read_text())
    assert endings["query"] == "done"
    assert endings["bad time"].startswith('source 1: cannot read "soon"')
    assert "absent.csv" in endings["missing"]
    assert "over --max-rejects 40%" in endings["no users"]
    assert "has `state`" in endings["state"]
    eventrail("run", folder / "files.yaml", "-o", tmp_path)
    assert results_in(folder / "query") == results_in(tmp_path) != {}


def test_files_count_once_and_only_while_their_table_has_them(folder: Path) -> None:
    endings = json.loads((folder / "runs.json").read_text())
    found = [(row["os"], row["count"]) for row in results_in(folder / "logs-out")["f/funnel"]]
    # User `u` has one row in each partition. The copies, plain and compressed, would be more.
    assert found == [("a", 2), ("a", 1), ("a", 0), ("b", 1), ("b", 1), ("b", 0)]
    assert "`run`" in endings["above"], "a folder above the working one gives no column"
    for name, kind in {"delta": "Delta", "iceberg": "Iceberg", "hudi": "Hudi", "stream": "Spark streaming"}.items():
        assert f"the {kind} table" in endings[name]
    assert [row["count"] for row in results_in(folder / "live-out")["f/funnel"]] == [1, 0, 0]
    assert "day.csv compressed" in endings["twins"]
    assert "every row was set aside" in endings["all aside"]


def test_the_driver_replaces_only_what_it_wrote(folder: Path) -> None:
    endings = json.loads((folder / "runs.json").read_text())
    assert {name: (folder / name).read_text() for name in OWN} == OWN
    assert endings["logs"] == "done" and "other than an earlier report" in endings["live"]
    assert "taken-out/results/f" in endings["taken"] and "own output" in endings["inside"]
