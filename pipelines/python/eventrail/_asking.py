"""A function's arguments to a stage's, and its answer to a table."""

import datetime
import os
import tempfile
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from eventrail._binaries import PathLike, UsageError, call, flags, path_word
from eventrail._notebook import draw_as, shell

BATCH_ROWS = 1 << 16
TABLES = ("attributes", "users", "only_users", "except_users")


class ArrowStream(Protocol):
    """A table of pandas, Polars, pyarrow, DuckDB or any other library that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Events = PathLike | Sequence[PathLike] | ArrowStream
Users = PathLike | ArrowStream
Text = PathLike | int | datetime.date | datetime.timedelta


def _path(name: str, value: object, folder: Path) -> str:
    """The path of a file or of a table, which is first written to the folder."""
    if isinstance(value, str | os.PathLike):
        return path_word(value)
    if not hasattr(value, "__arrow_c_stream__"):
        raise UsageError(f"`{name}` takes a path or a table, and not a {type(value).__name__}")
    try:
        batches, path = pa.RecordBatchReader.from_stream(value), str(folder / f"{name}.arrow")
    except pa.ArrowException as error:
        raise UsageError(f"`{name}` must be a table with one type in each column: {error}") from error
    with pa.ipc.new_stream(path, batches.schema) as writer:
        for batch in batches:
            # The binary shares batches among its threads, and holds each whole.
            writer.write_table(pa.Table.from_batches([batch]), max_chunksize=BATCH_ROWS)
    return path


def arguments(given: Mapping[str, Any], comma_lists: Container[str], folder: Path) -> list[str]:
    options = {key: value for key, value in given.items() if value is not None}
    inputs = options.pop("events", options.pop("folders", []))
    if isinstance(inputs, Sequence) and not isinstance(inputs, str):
        if not all(isinstance(it, str | os.PathLike) for it in inputs):
            raise UsageError("a list takes only paths: join the tables into one")
        paths = list(map(path_word, inputs))
    else:
        paths = [_path("events", inputs, folder)]
    options |= {key: _path(key, options[key], folder) for key in TABLES if key in options}
    return [*paths, *flags(options, comma_lists)]


def _table(words: Sequence[str]) -> pa.Table:
    return pa.ipc.open_stream(call([*words, "--format=arrow"])).read_all()


def report_page(results: PathLike) -> str:
    with tempfile.TemporaryDirectory(prefix="eventrail-") as folder:
        page = Path(folder, "report.html")
        call(["report", path_word(results), "--quiet", f"--output={page}"], warn=False)
        return page.read_text(encoding="utf-8")


def answer(stage: str, given: Mapping[str, Any], comma_lists: Container[str]) -> pa.Table:
    if stage == "sessionize" and given["state"] and any(hasattr(given.get(it), "__arrow_c_stream__") for it in TABLES):
        raise UsageError("a store reads its tables of users at each question: save the table, and give its path")
    is_drawn = shell() is not None and stage != "sessionize" and given["table"] is None
    with tempfile.TemporaryDirectory(prefix="eventrail-") as name:
        folder = Path(name)
        # A report is drawn from the stage's records, and is titled with their folder's name.
        output = given["output"] or (folder / stage if is_drawn else None)
        table = _table([stage, *arguments({**given, "output": output}, comma_lists, folder)])
        if is_drawn and output:
            if stage != "aggregate":
                call(["aggregate", path_word(output), "--quiet", f"--output={folder / 'results'}"], warn=False)
            draw_as(table, report_page(output if stage == "aggregate" else folder / "results"))
        return table


def read(folder: PathLike, table: str) -> pa.Table:
    """Reads a table that a stage wrote: checked against its manifest, in order, and without helper columns."""
    return _table(["show", path_word(folder), f"--table={table}"])
