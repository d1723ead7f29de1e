"""Rows between Spark and Arrow.

Spark shuffles blocks, each some of one shard's rows as a compressed Arrow stream. That is far less work for it than
shuffling the rows themselves.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

from eventrail.spark._parts import SHARD_KEY, Part

BYTES_AT_ONCE = 32 << 20
BLOCKS = "shard int, part string, rows binary"


def _tables(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= BYTES_AT_ONCE:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def map_tables(rows: DataFrame, change: Callable[[pa.Table], pa.Table], schema: StructType | str) -> DataFrame:
    """`mapInArrow` over larger tables, and for any column names: Spark's own takes a dot for a path."""
    names = rows.columns

    def changed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _tables(batches):
            yield from change(table.rename_columns(names)).to_batches()

    return rows.toDF(*(f"c{place}" for place in range(len(names)))).mapInArrow(changed, schema)


def _stream(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def _blocks(part: str, rows: pa.Table) -> pa.Table:
    order = pc.sort_indices(rows[SHARD_KEY])
    runs = pc.run_end_encode(rows[SHARD_KEY].take(order).combine_chunks())
    rows, ends = rows.drop_columns(SHARD_KEY).take(order), runs.run_ends.to_pylist()
    streams = [_stream(rows[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    return pa.table({"shard": runs.values, "part": [part] * len(streams), "rows": streams})


def sharded(parts: Sequence[Part], shards: int) -> DataFrame:
    """The blocks of all parts, with each shard's in a partition of their own."""

    def blocks(part: Part) -> DataFrame:
        rows = part.rows.withColumn(SHARD_KEY, sql.pmod(sql.xxhash64(SHARD_KEY), sql.lit(shards)).cast("int"))
        return map_tables(rows, functools.partial(_blocks, part.name), BLOCKS)

    return functools.reduce(DataFrame.union, map(blocks, parts)).repartitionById(shards, "shard")
