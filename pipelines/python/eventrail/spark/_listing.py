"""Which files a source stands for."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from eventrail._binaries import EventrailError, UsageError, call, warn_caller
from eventrail._warnings import warning

# What marks the folder of a table that keeps files which it no longer counts.
TABLE_MARKS = {
    "_delta_log": "Delta",
    "metadata/*.metadata.json": "Iceberg",
    ".hoodie": "Hudi",
    "_spark_metadata": "Spark streaming",
}
COMPRESSED = r"\.(gz|zst)$"
PARTITION = re.compile(r"[^/]+=[^/]*(?=/)")
FIRST_BYTES = 64 << 10
# In an object store, most of the time to open a file is waiting.
FILES_AT_ONCE = 16


def as_pattern(file: str) -> str:
    """A path as a glob that fits only itself."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", file)


def _local(file: str) -> str:
    return re.sub(r"^file:/+", "/", file)


def listed(spark: SparkSession, paths: Sequence[str], output: str) -> list[str]:
    """Each file once, from any depth. Spark alone would pass over a subfolder, and read a file as often as named."""
    paths = [path if "://" in path else os.path.abspath(path) for path in paths]
    found = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(paths)
    files = sorted({unquote(file) for file in found.inputFiles()})
    if list(map(_local, files)) != list(map(_local, paths[:1])):
        files = _finished(files)
    if not files:
        raise UsageError(f"there is no file in {', '.join(paths)}")
    _refuse_tables(spark, paths, files)
    _refuse_own_output(files, Path(output).resolve())
    _refuse_compressed_twins(files)
    sizes = {unquote(file): size for file, size in found.select("path", "length").collect()}
    return _without_copies(spark, files, {_local(file): size for file, size in sizes.items()})


def _finished(files: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="eventrail-") as folder:
        Path(folder, "request.json").write_text(json.dumps({"unfinished": {"files": files}}))
        unfinished = dict.fromkeys(json.loads(call(["sharding", f"{folder}/request.json"])))
    for file in unfinished:
        warn_caller(warning(f"{_local(file)} is still being written, and is not read", "unfinished_file"))
    return [file for file in files if file not in unfinished]


def _refuse_compressed_twins(files: Sequence[str]) -> None:
    firsts: dict[str, str] = {}
    for file in files:
        if (first := firsts.setdefault(re.sub(COMPRESSED, "", file), file)) != file:
            raise UsageError(f"{_local(file)} may be {_local(first)} compressed: name only one of them")


def _top(path: str) -> str:
    """The highest folder at which a table could start that the path is within. The user may have no rights above it."""
    fixed = re.sub(r"/[^/]*[*?[{].*", "", _local(path)).rstrip("/")
    return re.sub(r"(/data|/[^/]+=[^/]*|/[^/]+\.(parquet|csv|jsonl?)(\.\w+)?)+$", "", fixed)


def _refuse_tables(spark: SparkSession, paths: Sequence[str], files: Sequence[str]) -> None:
    # Spark's own listing hides names that start with `_` or `.`, so this asks Hadoop.
    context: Any = spark.sparkContext
    named, tops = [_local(path).rstrip("/") for path in paths], tuple(map(_top, paths))
    folders = {file[: slash.start()] for file in files for slash in re.finditer(r"(?<![:/])/", file)}
    for folder in sorted(folder for folder in folders if _local(folder).startswith(tops)):
        # There can be very many partitions.
        if "=" in folder.rpartition("/")[2] and _local(folder) not in named:
            continue
        for mark, kind in TABLE_MARKS.items():
            # Given a stream's folder and nothing else, Spark lists the files that its log has.
            if mark == "_spark_metadata" and named == [_local(folder)]:
                continue
            pattern = context._jvm.org.apache.hadoop.fs.Path(f"{as_pattern(folder)}/{mark}")
            if pattern.getFileSystem(context._jsc.hadoopConfiguration()).globStatus(pattern):
                raise UsageError(
                    f"the {kind} table {_local(folder)} may hold files that it has removed: read it with --query"
                )


def _refuse_own_output(files: Sequence[str], output: Path) -> None:
    written = [output / name for name in ["sessions", "analyses", "results", "report.html"]]
    for file in (Path(_local(file)).resolve() for file in files if file.startswith("file:")):
        if any(map(file.is_relative_to, written)):
            raise UsageError(f"a source takes in the pipeline's own output, such as {file}: put the output elsewhere")


def _without_copies(spark: SparkSession, files: list[str], sizes: dict[str, int]) -> list[str]:
    """Of files with equal contents and partitions, the first. Only those that look alike are read whole to tell."""
    empty = [file for file in files if not sizes.get(_local(file))]
    full = [file for file in files if sizes.get(_local(file))]
    # Compression hides a size, and then the first bytes stand in for it.
    is_any_compressed = any(re.search(COMPRESSED, file) for file in full)
    looks = _digests(spark, full, FIRST_BYTES) if is_any_compressed else {file: sizes[_local(file)] for file in full}
    kinds = {file: (looks.get(file, file), *PARTITION.findall(file)) for file in files}
    counts = Counter(kinds.values())
    digests = _digests(spark, [file for file, kind in kinds.items() if counts[kind] > 1])
    firsts: dict[object, str] = {}
    for file in empty:
        warn_caller(warning(f"{_local(file)} is empty", "empty_file"))
    for file, kind in kinds.items():
        if (first := firsts.setdefault((kind, digests.get(file, file)), file)) != file:
            warn_caller(warning(f"{_local(file)} is a copy of {_local(first)}, and is not read", "copy"))
    return list(firsts.values())


def _digests(spark: SparkSession, files: Sequence[str], most_bytes: int | None = None) -> dict[str, str]:
    """Of their contents, decompressed. They pass through the driver, as a file of `binaryFile` must fit in memory."""
    context: Any = spark.sparkContext
    java, hadoop = context._jvm, context._jsc.hadoopConfiguration()

    def digest(file: str) -> str:
        path = java.org.apache.hadoop.fs.Path(file)
        stream = path.getFileSystem(hadoop).open(path)
        try:
            if file.endswith(".gz"):
                stream = java.java.util.zip.GZIPInputStream(stream, FIRST_BYTES)
            elif file.endswith(".zst"):
                stream = java.com.github.luben.zstd.ZstdInputStream(stream)
            contents = stream.readNBytes(most_bytes) if most_bytes else stream
            return str(java.org.apache.commons.codec.digest.DigestUtils.sha256Hex(contents))
        except Py4JJavaError as error:
            raise EventrailError(f"cannot read {_local(file)}: {error.java_exception.getMessage()}") from error
        finally:
            stream.close()

    with ThreadPoolExecutor(FILES_AT_ONCE) as threads:
        return dict(zip(files, threads.map(digest, files), strict=True))


def partitions_base(files: Sequence[str]) -> dict[str, str]:
    """The option that makes a column of each `key=value` folder, but for the working folder and those above it."""

    def base(file: str) -> str | None:
        shared = os.path.commonpath([_local(file), os.getcwd()]) if file.startswith("file:") else ""
        found = PARTITION.search(file, len(file) - len(_local(file)) + len(shared))
        return file[: found.start()] if found else None

    bases = set(map(base, files))
    return {"basePath": only} if len(bases) == 1 and (only := bases.pop()) else {}
