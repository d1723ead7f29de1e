"""One function for each stage."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, Unpack

import pyarrow as pa

from eventrail._binaries import PathLike, call, flags, path_word
from eventrail._options import AggregateOptions, MatchOptions, RetentionOptions, SegmentOptions, SessionizeOptions

BATCH_ROWS = 1 << 16


class ArrowStream(Protocol):
    """A table of pandas, Polars, pyarrow, DuckDB or any other library that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Events = PathLike | Sequence[PathLike] | ArrowStream


def _spilled(table: object, path: Path) -> str:
    batches = pa.RecordBatchReader.from_stream(table)
    with pa.ipc.new_stream(str(path), batches.schema) as writer:
        for batch in batches:
            # The binary shares batches among its threads, and holds each whole.
            writer.write_table(pa.Table.from_batches([batch]), max_chunksize=BATCH_ROWS)
    return str(path)


def _is_table(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")


def _stage(stage: str, events: Events | None, options: Mapping[str, object]) -> pa.Table:
    with tempfile.TemporaryDirectory(prefix="eventrail-") as folder:
        if isinstance(events, str | os.PathLike):
            inputs = [path_word(events)]
        elif isinstance(events, Sequence):
            inputs = [path_word(path) for path in events]
        else:
            inputs = [] if events is None else [_spilled(events, Path(folder, "events.arrow"))]
        tables = [key for key in ("attributes", "users") if _is_table(options.get(key))]
        options = {**options, **{key: _spilled(options[key], Path(folder, f"{key}.arrow")) for key in tables}}
        return pa.ipc.open_stream(call([stage, *inputs, *flags(options), "--format=arrow"])).read_all()


def sessionize(events: Events | None = None, **options: Unpack[SessionizeOptions]) -> pa.Table:
    """Orders each user's events and splits them into sessions. Returns the totals, or the table named by `table`."""
    return _stage("sessionize", events, options)


def segment(events: Events | None = None, **options: Unpack[SegmentOptions]) -> pa.Table:
    """Counts a funnel, such as `step=["view", "buy"], within="1d"`. Returns it, or the table named by `table`."""
    return _stage("segment", events, options)


def match(events: Events | None = None, **options: Unpack[MatchOptions]) -> pa.Table:
    """Finds a pattern, such as `pattern="cart ~10m pay"`. Returns its counts, or the table named by `table`."""
    return _stage("match", events, options)


def retention(events: Events | None = None, **options: Unpack[RetentionOptions]) -> pa.Table:
    """Counts who came back in each period. Returns the cells, or the table named by `table`."""
    return _stage("retention", events, options)


def aggregate(folders: PathLike | Sequence[PathLike], **options: Unpack[AggregateOptions]) -> pa.Table:
    """Merges the output folders of one analysis. Returns its headline, or the table named by `table`."""
    return _stage("aggregate", folders, options)


def read(folder: PathLike, table: str) -> pa.Table:
    """Reads a table that a stage wrote: checked against its manifest, in order, and without helper columns."""
    return _stage("show", folder, {"table": table})
