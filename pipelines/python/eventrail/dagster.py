"""Dagster assets from a pipeline file, one for each stage's output."""

import datetime
from collections.abc import Mapping
from typing import Any

from dagster import (
    AssetExecutionContext,
    AssetKey,
    AssetsDefinition,
    Failure,
    MaterializeResult,
    PartitionsDefinition,
    asset,
)

from eventrail._binaries import CheckFailed, PathLike, UsageError, absolute
from eventrail._pipelines import Task, plan, run_task

__all__ = ["pipeline_assets"]


def pipeline_assets(
    file: PathLike,
    output: PathLike,
    *,
    name: str,
    variables: Mapping[str, str] | None = None,
    partitions: tuple[str, PartitionsDefinition] | None = None,
) -> list[AssetsDefinition]:
    """The assets `NAME/sessions`, `NAME/analyses/…`, `NAME/results/…` and `NAME/report`, in the group `name`.

    `partitions` is a variable of the file, which gets each run's partition key, and the definition of those keys.
    Every worker must see `file`, its sources and `output` at the same paths.
    """
    file, output = absolute(file), absolute(output)
    variable, definition = partitions or (None, None)

    def values(key: str) -> dict[str, str]:
        return {**(variables or {}), **({variable: key} if variable else {})}

    def key_of(task_id: str) -> Any:
        return AssetKey([name, *task_id.split("/")])

    def asset_of(task: Task) -> Any:
        def run(context: AssetExecutionContext) -> MaterializeResult[None]:
            chosen = values(context.partition_key if variable else "")
            try:
                context.log.info(run_task(file, task["id"], output=output, set=chosen))
            except (UsageError, CheckFailed) as error:
                # A retry would fail in the same way.
                raise Failure(str(error), allow_retries=False) from error
            return MaterializeResult(metadata={"path": task["output"]})

        before = list(map(key_of, task["after"]))
        return asset(key=key_of(task["id"]), deps=before, group_name=name, partitions_def=definition)(run)

    # Any key gives the same tasks.
    return list(map(asset_of, plan(file, output=output, set=values(datetime.date.today().isoformat()))["tasks"]))
