"""Repeats and identity, which reach across users and so are settled before sharding.

No row is dropped here. Every delivery of an event goes to the shard of the earliest one's user, where
`sessionize` drops the repeats and counts them.
"""

import functools
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import LongType, StructField, StructType

from eventrail._binaries import UsageError, call, flags
from eventrail.spark._blocks import map_tables
from eventrail.spark._parts import SHARD_KEY, column, id_text, own_name, source_file

# What decides a row's time, and whether it is set aside.
READING_KEYS = (
    *("time", "time_unit", "time_format", "input_timezone", "event", "event_name"),
    *("valid_from", "received_time", "max_skew", "skip_bad_rows"),
)
ROW, TIME, USER, ANONYMOUS, ID, OWNER, FIRST_IDS = (
    f"_eventrail_{name}" for name in ["row", "time", "user", "anonymous", "id", "owner", "first_ids"]
)


def needs_settling(pipeline: Mapping[str, Any]) -> bool:
    return any(source.keys() & {"event_id", "anonymous_id"} for source in pipeline["sources"])


def _with_times(name: str, arguments: Sequence[str], rows: pa.Table) -> pa.Table:
    """Has `sessionize` read each row as a user of its own, so that times are parsed in just one way."""
    numbers = pa.array(range(rows.num_rows), pa.int64())
    with tempfile.TemporaryDirectory(prefix="eventrail-") as folder:
        numbered, file = rows.append_column(ROW, numbers), str(Path(folder, name))
        with pa.ipc.new_stream(file, numbered.schema) as writer:
            writer.write_table(numbered)
        printed = call(
            ["sessionize", file, *arguments, f"--user={ROW}", "--table=events", "--format=arrow"], warn=False
        )
    events = pa.ipc.open_stream(printed).read_all()
    places = pc.index_in(numbers, value_set=events["user_id"].cast(pa.int64()).combine_chunks())
    return rows.append_column(TIME, events["time"].cast(pa.int64()).take(places))


def _read(number: int, rows: DataFrame, source: Mapping[str, Any], timezone: str | None) -> DataFrame:
    """Adds each row's ids, and its time, which is null if the row will be set aside."""
    if len(source["user"]) > 1:
        raise UsageError("on Spark, `event_id` and `anonymous_id` need a `user` of one column: make one in a query")
    options = {key: source[key] for key in READING_KEYS if key in source}
    arguments = list(flags({**options, "timezone": timezone, "keep": "none", "threads": 1}))
    schema = StructType([*rows.schema, StructField(TIME, LongType())])
    rows = map_tables(rows, functools.partial(_with_times, source_file(number), arguments), schema)
    names = {USER: source["user"][0], ANONYMOUS: source.get("anonymous_id"), ID: source.get("event_id")}
    nothing = sql.lit(None).cast("string")
    return rows.withColumns({own: id_text(rows, name) if name else nothing for own, name in names.items()})


def settled(
    frames: Sequence[DataFrame], pipeline: Mapping[str, Any], keep: Callable[[DataFrame], DataFrame]
) -> list[DataFrame]:
    """The sources with SHARD_KEY, and with each row's final user in place of its own. The pipeline is told where.

    `keep` stores a table that is used several times, which Spark would otherwise read and parse for each.
    """
    sources, timezone = pipeline["sources"], pipeline.get("events", {}).get("timezone")
    frames = [keep(_read(number, rows, sources[number - 1], timezone)) for number, rows in enumerate(frames, 1)]
    is_event = sql.col(TIME).isNotNull() & sql.coalesce(USER, ANONYMOUS).isNotNull()
    # Of deliveries at one time, `sessionize` too looks first at the user, and then at the anonymous id.
    deliveries = (rows.where(is_event).select(ID, TIME, USER, ANONYMOUS) for rows in frames)
    events = functools.reduce(DataFrame.union, deliveries)
    earliest = Window.partitionBy(ID).orderBy(*(sql.asc_nulls_last(name) for name in events.columns[1:]))
    firsts = events.where(sql.col(ID).isNotNull()).withColumn("rank", sql.row_number().over(earliest))
    firsts = keep(firsts.where("rank = 1").drop("rank"))
    pairs = firsts.union(events.where(sql.col(ID).isNull())).dropna(subset=[USER, ANONYMOUS])
    seen_with = pairs.groupBy(ANONYMOUS).agg(sql.min(USER).alias("least"), sql.max(USER).alias("most"))
    owners = keep(seen_with.where("least = most").select(ANONYMOUS, sql.col("least").alias(OWNER)))

    def resolved(rows: DataFrame) -> DataFrame:
        """Adds the final user, as SHARD_KEY."""
        # Joining on the id only where there is no user keeps a null id from gathering every row in one task.
        known = rows.where(sql.col(USER).isNotNull()).withColumn(OWNER, sql.lit(None).cast("string"))
        rows = known.unionByName(rows.where(sql.col(USER).isNull()).join(owners, ANONYMOUS, "left"))
        return rows.withColumn(SHARD_KEY, sql.coalesce(USER, OWNER, ANONYMOUS)).drop(OWNER)

    ids = sql.struct(USER, ANONYMOUS)
    winners = resolved(firsts).select(ID, SHARD_KEY, ids.alias(FIRST_IDS))
    has_id = is_event & sql.col(ID).isNotNull()
    # A delivery under other ids gets a user that sorts later, so that it also loses a tie in the shard.
    user = sql.when(ids == sql.col(FIRST_IDS), sql.col(SHARD_KEY)).otherwise(sql.concat(SHARD_KEY, sql.lit(" again")))
    done = []
    for rows, source in zip(frames, sources, strict=True):
        repeatable = rows.where(has_id).join(winners, ID).withColumn(USER, user).drop(FIRST_IDS)
        rows = resolved(rows.where(~has_id)).withColumn(USER, sql.col(SHARD_KEY)).unionByName(repeatable)
        if own_name(rows, source["user"][0]):
            rows = rows.drop(column(rows, source["user"][0]))
        source["user"] = [USER]
        done.append(rows.drop(TIME, ANONYMOUS, ID))
    return done
