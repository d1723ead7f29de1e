"""Pipelines on a Spark cluster of two executor processes."""

import json
import os
from pathlib import Path

import pytest
from support import BINARIES, ENVIRONMENTS, PIPELINES, PROJECT, SHOP, Tables, command, eventrail, results_in

PROGRAMS = ENVIRONMENTS / "spark" / "bin"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# The first shard to finish takes its own executor down, before Spark has its output.
KILLER = """#!/bin/sh
"{binaries}/eventrail" "$@" || exit
if [ "$1" = run ] && mkdir "{folder}/killed" 2>/dev/null; then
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
  - {path: [awkward, awkward/1.jsonl], event_id: id}
  - {path: awkward.csv, user: USER}
funnels:
  f: {step: [in, out], by: [a.b, page.title]}
"""
# The same id under several users: only the earliest delivery counts, whichever shard the others would fall to.
AWKWARD_JSON = "".join(
    f'{{"uid": {n}, "ts": {1735689600 + n}, "event": "in", "id": {n // 2}, "a.b": 1.50, "page": {{"title": "é"}}}}\n'
    for n in range(12)
)
# Of the two deliveries at one time, user 6's stays, though the other's event sorts first.
NESTED_JSON = """{"uid": 4, "ts": 1735689700, "event": "out"}
{"uid": 7, "ts": 1735689700, "event": "in", "id": "tied"}
{"uid": 6, "ts": 1735689700, "event": "out", "id": "tied"}
"""
AWKWARD_CSV = (
    '\ufeffUser,Time,Event,a.b\r\n2,2025-01-02,out,\r\n02,2025-01-02,in," x,""y""\\\nz"\r\nNA,2025-01-02,in,""\r\n'
)


def submit(folder: Path, *words: object) -> str:
    env = {
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
        "PYSPARK_PYTHON": PROGRAMS / "python",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    settings = ["ui.enabled=false", "task.maxFailures=2"]
    # On so few rows, compiling well costs the JVMs more than it saves.
    settings += [f"{role}.extraJavaOptions={QUICK_START}" for role in ["driver", "executor"]]
    settings += ["sql.codegen.wholeStage=false"]
    cluster = ["--master", "local-cluster[2,1,1024]", *(f"--conf=spark.{setting}" for setting in settings)]
    return command(PROGRAMS / "spark-submit", *cluster, *words, env=env, cwd=folder).stderr


def test_the_tables_are_the_same_though_an_executor_is_killed(tmp_path: Path, shop_results: Tables) -> None:
    killer = tmp_path / "eventrail"
    killer.write_text(KILLER.format(binaries=BINARIES, folder=tmp_path))
    killer.chmod(0o755)
    script = [PIPELINES / "spark" / "submit.py", SHOP, "-o", tmp_path / "out", "--shards", 4]
    log = submit(tmp_path, f"--conf=spark.executorEnv.EVENTRAIL_BIN={tmp_path}", *script)
    assert "Lost executor" in log
    assert results_in(tmp_path / "out") == shop_results
    # A row that was counted twice, or a repeat that was missed, would show here.
    receipt = json.loads((tmp_path / "out/results/checkout/summary.json").read_text())["receipt"]
    eventrail("run", SHOP, "-o", tmp_path / "one")
    expected = json.loads((tmp_path / "one/results/checkout/summary.json").read_text())["receipt"]
    for key in ["rows_read", "duplicates", "events", "as_of"]:
        assert receipt[key] == expected[key], key


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A cluster is slow to start, so these runs share one."""
    folder, fixtures = tmp_path_factory.mktemp("spark"), PROJECT / "fixtures" / "pipelines"
    installs = INSTALLS.replace("ARMS", str(fixtures / "arms.csv"))
    (folder / "query.yaml").write_text(installs)
    (folder / "files.yaml").write_text(installs.replace("nowhere.csv", str(fixtures / "signup.csv")))
    (folder / "awkward/late [1]%").mkdir(parents=True)
    files = {".yaml": AWKWARD, "/1.jsonl": AWKWARD_JSON, "/late [1]%/2.jsonl": NESTED_JSON, ".csv": AWKWARD_CSV}
    for name, text in files.items():
        (folder / f"awkward{name}").write_text(text, encoding="utf-8", newline="")
    (folder / "missing.yaml").write_text("sources: absent.csv\nfunnels: {f: {step: in}}")
    rows = f"csv.`{fixtures / 'signup.csv'}` WHERE _c0 <> 'user_id'"

    def query(user: str, time: str) -> dict[str, str]:
        return {
            "file": "query.yaml",
            "output": "query",
            "query": f"SELECT {user} user_id, {time} time, _c2 event FROM {rows}",
        }

    runs = {
        "attributes": {"file": str(PIPELINES / "ab_test.yaml"), "output": "attributes"},
        "query": query("_c0", "timestamp(_c1)"),
        "bad time": query("_c0", "'soon'"),
        "no users": query("if(_c2 = 'signup', _c0, NULL)", "_c1"),
        "awkward": {"file": "awkward.yaml", "output": "awkward-out"},
        "missing": {"file": "missing.yaml", "output": "query"},
        "state": {"file": str(PIPELINES / "mobile.yaml"), "output": "state"},
    }
    submit(folder, Path(__file__).with_name("spark_runs.py"), json.dumps(runs))
    return folder


def test_a_table_of_users_is_sharded_with_the_events(folder: Path, tmp_path: Path) -> None:
    eventrail("run", PIPELINES / "ab_test.yaml", "-o", tmp_path)
    assert results_in(folder / "attributes") == results_in(tmp_path) != {}


def test_spark_reads_awkward_files_as_the_binaries_do(folder: Path, tmp_path: Path) -> None:
    eventrail("run", folder / "awkward.yaml", "-o", tmp_path)
    results = results_in(folder / "awkward-out")
    assert results == results_in(tmp_path)
    assert [row["count"] for row in results["f/funnel"]] == [1, 0, 6, 3, 1, 0]


def test_a_query_is_a_source_and_failed_runs_leave_its_results(folder: Path, tmp_path: Path) -> None:
    endings = json.loads((folder / "runs.json").read_text())
    assert endings["query"] == "done"
    assert endings["bad time"].startswith('sessions: source 1: cannot read "soon"')
    assert "absent.csv" in endings["missing"]
    assert "max_rejects: 40%" in endings["no users"]
    assert "has `state`" in endings["state"]
    eventrail("run", folder / "files.yaml", "-o", tmp_path)
    assert results_in(folder / "query") == results_in(tmp_path) != {}
