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

BYTES_AT_ONCE, MOST_BYTES_AT_ONCE = 32 << 20, 256 << 20
# Each block has a fixed cost, so with many shards more rows are split at once.
BLOCK_BYTES = 256 << 10
BLOCKS = "shard int, part string, rows binary"


def _tables(batches: Iterable[pa.RecordBatch], at_once: int) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= at_once:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def map_tables(
    rows: DataFrame, change: Callable[[pa.Table], pa.Table], schema: StructType | str, at_once: int = BYTES_AT_ONCE
) -> DataFrame:
    """`mapInArrow` over larger tables, and for any column names: Spark's own takes a dot for a path."""
    names = rows.columns

    def changed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _tables(batches, at_once):
            yield from change(table.rename_columns(names)).to_batches()

    return rows.toDF(*(f"c{place}" for place in range(len(names)))).mapInArrow(changed, schema)


def coded(schema: pa.Schema) -> pa.Schema:
    """A block's columns. Ids and names repeat, so as dictionaries they take half the bytes, and are read sooner."""
    text = pa.dictionary(pa.int32(), pa.string())
    return pa.schema(field.with_type(text) if pa.types.is_string(field.type) else field for field in schema)


def _stream(rows: pa.Table) -> bytes:
    rows = rows.combine_chunks().cast(coded(rows.schema))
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
    at_once = min(max(shards * BLOCK_BYTES, BYTES_AT_ONCE), MOST_BYTES_AT_ONCE)

    def blocks(part: Part) -> DataFrame:
        rows = part.rows.withColumn(SHARD_KEY, sql.pmod(sql.xxhash64(SHARD_KEY), sql.lit(shards)).cast("int"))
        return map_tables(rows, functools.partial(_blocks, part.name), BLOCKS, at_once)

    return functools.reduce(DataFrame.union, map(blocks, parts)).repartitionById(shards, "shard")
