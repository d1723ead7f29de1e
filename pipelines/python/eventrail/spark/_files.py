"""A source's files, read by Spark as the binaries would read them."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from eventrail._binaries import UsageError

FORMATS = {"parquet": "parquet", "csv": "csv", "tsv": "csv", "json": "json", "jsonl": "json", "ndjson": "json"}


def _listed(spark: SparkSession, paths: Sequence[str]) -> list[str]:
    """Each file once, from any depth. Spark alone would pass over a subfolder, and read a file as often as named."""
    paths = [path if "://" in path else os.path.abspath(path) for path in paths]
    found = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(paths).inputFiles()
    if not found:
        raise UsageError(f"there is no file in {', '.join(paths)}")
    return sorted({unquote(file) for file in found})


def _partitions_base(files: Sequence[str]) -> dict[str, str]:
    """The option that makes a column of each `key=value` folder."""
    bases = {found[1] if (found := re.match(r"(.*?/)[^/]+=[^/]*/", file)) else None for file in files}
    return {"basePath": base} if len(bases) == 1 and (base := bases.pop()) else {}


def read_files(spark: SparkSession, source: Mapping[str, Any]) -> DataFrame:
    files = _listed(spark, source["path"])
    paths = [re.sub(r"[][{}*?\\]", r"\\\g<0>", file) for file in files]
    suffix = re.sub(r"\.(gz|zst)$", "", files[0]).rpartition(".")[2].lower()
    kind, reader = FORMATS.get(source.get("input_format", suffix)), spark.read.options(**_partitions_base(files))
    if kind == "parquet":
        return reader.option("mergeSchema", True).parquet(*paths)
    # With any encoding named, Spark would rewrite the JSON number 1.50 as 1.5.
    reader = reader.options(mode="FAILFAST", **{key: source[key] for key in source.keys() & {"encoding"}})
    if kind == "json":
        return reader.option("primitivesAsString", True).json(paths)
    if kind != "csv" or source.get("delimiter") == "space":
        raise UsageError(f"Spark cannot tell how to read {files[0]}: give `input_format`: parquet, csv or json")
    delimiter = source.get("delimiter", "tab" if suffix == "tsv" else ",").replace("tab", "\t")
    # By default Spark would take a second file's columns by position, and a backslash for an escape.
    reader = reader.options(sep=delimiter, escape='"', multiLine=True, enforceSchema=False)
    rows = reader.csv(paths, header="columns" not in source)
    names = source.get("columns", [])
    return rows.toDF(*names, *rows.columns[len(names) :])
