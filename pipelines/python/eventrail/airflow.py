"""An Airflow DAG from a pipeline file, with one task for each stage."""

import datetime
import zoneinfo
from collections.abc import Mapping
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException

from eventrail._binaries import CheckFailed, PathLike, UsageError, absolute
from eventrail._pipelines import Plan, plan, run_task

__all__ = ["pipeline_dag"]


def _zone(planned: Plan) -> datetime.tzinfo | None:
    name = planned["pipeline"].get("events", {}).get("timezone", "UTC")
    is_offset = name.startswith(("+", "-"))
    return datetime.time.fromisoformat(f"00:00{name}").tzinfo if is_offset else zoneinfo.ZoneInfo(name)


def pipeline_dag(
    file: PathLike,
    output: PathLike,
    *,
    variables: Mapping[str, str] | None = None,
    date_variable: str | None = None,
    **dag_options: Any,
) -> DAG:
    """Builds the DAG. Every worker must see `file`, its sources and `output` at the same paths.

    `date_variable` gets each run's logical date, in the pipeline's `timezone`. A run that is triggered with the
    parameter `date`, such as `2025-*`, gets that in its place, which backfills a state in one pass. `dag_options` go to
    Airflow's `DAG`.
    """
    file, output = absolute(file), absolute(output)

    def values(date: str) -> dict[str, str]:
        return {**(variables or {}), **({date_variable: date} if date_variable else {})}

    # Any date gives the same tasks and zone.
    outline = plan(file, output=output, set=values(datetime.date.today().isoformat()))

    def run(task_id: str, params: Mapping[str, Any], dag_run: Any) -> None:
        # A run that is triggered by hand may have no logical date. The clock would change between its tasks.
        moment = dag_run.logical_date or dag_run.run_after
        date = params.get("date") or moment.astimezone(_zone(outline)).date().isoformat()
        try:
            print(run_task(file, task_id, output=output, set=values(date)))
        except (UsageError, CheckFailed) as error:
            # A retry would fail in the same way.
            raise AirflowFailException(str(error)) from error

    params = {**({"date": ""} if date_variable else {}), **dag_options.pop("params", {})}
    # Runs share one output folder and one state, so they take turns.
    with DAG(**{"max_active_runs": 1, **dag_options, "params": params}) as dag:
        operators: dict[str, PythonOperator] = {}
        for task in outline["tasks"]:
            operator = PythonOperator(task_id=task["id"].replace("/", "."), python_callable=run, op_args=[task["id"]])
            operator.set_upstream([operators[before] for before in task["after"]])
            operators[task["id"]] = operator
    return dag
