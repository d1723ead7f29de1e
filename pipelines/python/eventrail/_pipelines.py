"""Running a pipeline file, and reading its plan and its results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import pyarrow as pa

from eventrail._asking import read, report_page
from eventrail._binaries import PathLike, call, flags, is_url, path_word
from eventrail._notebook import frame


class Task(TypedDict):
    id: str
    after: list[str]
    output: str
    command: list[str]


class Plan(TypedDict):
    output: str
    tasks: list[Task]
    pipeline: dict[str, Any]


def plan(file: PathLike, **options: object) -> Plan:
    planned: Plan = json.loads(call(["plan", path_word(file), *flags(options)]))
    return planned


def subcommand(task: Task) -> list[str]:
    """A task's command as arguments of `eventrail`, which has every stage as a subcommand."""
    return task["command"][1:] if task["command"][0] == "eventrail" else task["command"]


def prune(file: PathLike, **options: object) -> None:
    """Removes the output of analyses that the file no longer has."""
    call(["run", path_word(file), "--prune", *flags(options)])


def run_task(file: PathLike, task_id: str, **options: object) -> str:
    """Does one task for an orchestrator, and returns what it printed. The plan's first task also prunes."""
    tasks = {task["id"]: task for task in plan(file, **options)["tasks"]}
    if task_id == next(iter(tasks)):
        prune(file, **options)
    return call(subcommand(tasks[task_id]), warn=False).decode()


class Results(Mapping[str, pa.Table]):
    """One analysis's result tables by name. Each is read when it is asked for."""

    def __init__(self, folder: PathLike) -> None:
        self.folder: PathLike = folder if is_url(folder) else Path(folder)
        self._names: list[str] = json.loads(call(["show", path_word(folder), "--names"]))

    def __getitem__(self, name: str) -> pa.Table:
        if name not in self._names:
            raise KeyError(name)
        return read(self.folder, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {', '.join(self._names)}>"

    def _repr_html_(self) -> str:
        return frame(report_page(self.folder))


def results_of(planned: Plan) -> dict[str, Results]:
    tasks = [task for task in planned["tasks"] if task["id"].startswith("results/")]
    return {task["id"].removeprefix("results/"): Results(task["output"]) for task in tasks}


def run(
    file: PathLike,
    *,
    output: PathLike | None = None,
    set: Mapping[str, object] | None = None,
    name: str | Sequence[str] | None = None,
    force: bool = False,
    threads: int | None = None,
    memory: str | None = None,
) -> dict[str, Results]:
    """Runs what is not up to date in a pipeline file, and returns each analysis's tables by its name."""
    chosen = {"output": output, "set": set, "name": name}
    call(["run", path_word(file), *flags({**chosen, "force": force, "threads": threads, "memory": memory})])
    return results_of(plan(file, **chosen))
