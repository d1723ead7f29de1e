"""Pipelines as DAGs, run by Airflow."""

import json
import os
from pathlib import Path
from typing import Any

import eventrail as package
import pytest
from support import ENVIRONMENTS, PIPELINES, PROJECT, SHOP, Tables, command, eventrail, results_in

MOBILE = PIPELINES / "mobile.yaml"
ZONES = {"east": "Asia/Tokyo", "west": "-03:30", "by_hand": "Asia/Tokyo"}
# The 2nd comes late, and the 1st comes twice.
NIGHTS = [{"01": "01", "03": "03"}, {"04": "04", "02": "02"}, {"05": "05", "01-again": "01"}]
DAYS = PROJECT / "fixtures/pipelines/mobile"
RUNS: dict[str, Any] = {
    "shop": {"dag": "shop", "date": "2025-03-01"},
    "second day": {"dag": "mobile_retention", "date": "2025-03-02"},
    "first day": {"dag": "mobile_retention", "date": "2025-03-01"},
    "missing day": {"dag": "mobile_retention", "date": "2025-03-09"},
    "backfill": {"dag": "backfilled", "date": "2025-03-05", "conf": {"date": "2025-03-*"}},
    # It is 2 March in Tokyo from 15:00 UTC on 1 March, and 1 March at -03:30 until 03:30 UTC on 2 March.
    "east": {"dag": "east", "date": "2025-03-01T15:00"},
    "west": {"dag": "west", "date": "2025-03-02T03:29"},
    "by hand": {"dag": "by_hand", "after": "2025-03-02T15:00"},
}
for night, files in enumerate(NIGHTS):
    delivered = {f"logs/{name}.csv": f"{DAYS}/2025-03-{day}.csv" for name, day in files.items()}
    RUNS[f"night {night}"] = {"dag": "nightly", "date": f"2025-03-0{night + 4}", "delivered": delivered}


@pytest.fixture(scope="module")
def home(tmp_path_factory: pytest.TempPathFactory, bucket: dict[str, str]) -> Path:
    """Airflow is slow to start, so it does all the runs at once."""
    home = tmp_path_factory.mktemp("airflow")
    (home / "dags").mkdir()
    (home / "dags" / "mobile.py").symlink_to(PIPELINES / "airflow" / "mobile_retention.py")
    (home / "dags" / "nightly.py").symlink_to(PIPELINES / "airflow" / "nightly.py")
    (home / "dags" / "others.py").write_text(
        "from eventrail.airflow import pipeline_dag\n"
        f"shop = pipeline_dag('{SHOP}', '{home}/shop', dag_id='shop')\n"
        f"backfilled = pipeline_dag('{MOBILE}', '{home}/backfilled', variables={{'state': '{home}/state'}},"
        " date_variable='date', dag_id='backfilled')\n"
    )
    (home / "zoned.yaml").write_text(
        f"sources: {{path: '{PROJECT}/fixtures/pipelines/mobile/${{date}}.csv', user: device_id}}\n"
        "events: {timezone: '${zone}'}\n"
    )
    (home / "dags" / "zoned.py").write_text(
        "from eventrail.airflow import pipeline_dag\n"
        + "".join(
            f"{name} = pipeline_dag('{home}/zoned.yaml', '{home}/{name}', variables={{'zone': '{zone}'}},"
            f" date_variable='date', dag_id='{name}')\n"
            for name, zone in ZONES.items()
        )
    )
    # This result is of an analysis that the shop no longer has.
    (home / "before.yaml").write_text(f"sources: {PROJECT}/fixtures/pipelines/signup.csv\ntrends: {{gone: {{}}}}")
    eventrail("run", home / "before.yaml", "-o", home / "shop")
    programs = ENVIRONMENTS / "airflow" / "bin"
    env = {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "AIRFLOW_HOME": home,
        "AIRFLOW__CORE__DAGS_FOLDER": home / "dags",
        "AIRFLOW__CORE__LOAD_EXAMPLES": False,
        "EVENTRAIL_OUTPUT": home / "mobile",
        "EVENTRAIL_BUCKET": "s3://app",
        "EVENTRAIL_STORE": home / "store",
        **bucket,
    }
    command(programs / "airflow", "db", "migrate", env=env)
    script = Path(__file__).with_name("airflow_runs.py")
    done = command(programs / "python", script, json.dumps(list(RUNS.values())), env=env, cwd=home)
    (home / "log").write_text(done.stdout + done.stderr)
    return home


def run_of(home: Path, name: str) -> Any:
    return dict(zip(RUNS, json.loads((home / "runs.json").read_text()), strict=True))[name]


def mobile_results(output: Path, dates: str) -> Tables:
    eventrail("run", MOBILE, "-o", output, "--set", f"date={dates}", "--set", "state=")
    return results_in(output)


def test_each_stage_is_a_task_and_the_tables_are_the_same(home: Path, shop_results: Tables) -> None:
    names = ["checkout", "big_orders", "second_thoughts", "weekly", "revenue"]
    tasks = ["sessions", *(f"{stage}.{name}" for stage in ["analyses", "results"] for name in names), "report"]
    assert run_of(home, "shop") == {"state": "success", "tasks": dict.fromkeys(tasks, "success")}
    assert results_in(home / "shop") == shop_results


def test_days_in_any_order_equal_one_run_and_a_failure_leaves_them(home: Path, tmp_path: Path) -> None:
    assert [run_of(home, name)["state"] for name in RUNS if "day" in name] == ["success", "success", "failed"]
    assert "2025-03-09.csv" in (home / "log").read_text()
    assert results_in(home / "mobile") == mobile_results(tmp_path, "2025-03-0[12]") != {}


def test_nights_from_a_bucket_equal_one_full_run(
    home: Path, bucket: dict[str, str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert [run_of(home, name)["state"] for name in RUNS if "night" in name] == ["success"] * len(NIGHTS)
    eventrail("run", PIPELINES / "nightly.yaml", "-o", tmp_path, "--set", "state=")
    for name, value in bucket.items():
        monkeypatch.setenv(name, value)
    results = {name: package.Results(f"s3://app/eventrail/results/{name}") for name in ["opening", "daily"]}
    nightly = {f"{name}/{table}": rows.to_pylist() for name in results for table, rows in results[name].items()}
    assert nightly == results_in(tmp_path) and nightly["opening/funnel"] and nightly["daily/cells"]


def test_a_backfill_is_one_run(home: Path, tmp_path: Path) -> None:
    assert run_of(home, "backfill")["state"] == "success"
    assert results_in(home / "backfilled") == mobile_results(tmp_path, "*") != {}


def test_the_date_is_that_of_the_pipelines_zone(home: Path) -> None:
    manifests = {name: json.loads((home / name / "sessions/_manifest.json").read_text()) for name in ZONES}
    read = {name: Path(manifest["inputs"][0]["path"]).stem for name, manifest in manifests.items()}
    assert read == {"east": "2025-03-02", "west": "2025-03-01", "by_hand": "2025-03-03"}
