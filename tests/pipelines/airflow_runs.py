"""Runs DAGs in Airflow's environment, and writes each run's state and its tasks' states to `runs.json`."""

import datetime
import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import Any

from airflow.dag_processing.dagbag import DagBag

states = []
dags = DagBag(os.environ["AIRFLOW__CORE__DAGS_FOLDER"])
assert not dags.import_errors, dags.import_errors
runs: list[dict[str, Any]] = json.loads(sys.argv[1])
for run in runs:
    for key, file in run.get("delivered", {}).items():
        url, kind = f"{os.environ['AWS_ENDPOINT_URL']}/app/{key}", {"Content-Type": "text/csv"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(url, Path(file).read_bytes(), kind, method="PUT"))
    moment = datetime.datetime.fromisoformat(run.get("date") or run["after"]).replace(tzinfo=datetime.UTC)
    when = {"logical_date": moment} if "date" in run else {"logical_date": None, "run_after": moment}
    # `test` does not raise when a task fails.
    done = dags.dags[run["dag"]].test(**when, run_conf=run.get("conf"))
    tasks = {task.task_id: str(task.state) for task in done.get_task_instances()}
    states.append({"state": str(done.state), "tasks": tasks})
Path("runs.json").write_text(json.dumps(states))
