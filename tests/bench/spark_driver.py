"""Time the merging that Spark's driver does, on a log and on one ten times as large. It needs no Spark.

usage: spark_driver.py --bin target/release EVENTS

EVENTS is a folder that make_events.py wrote. Each size has ten shards: a tenth of its users each, and then a copy of it
each, with other ids and its times stretched. The commands of Spark's tasks make their folds, untimed. The figure is the
processor time of the driver's commands: `aggregate` over the folds, in every round, and `report`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from make_events import FLOW, START_MS

SHARDS = 10
ANOTHER_ROUND = 4
ANALYSES: dict[str, dict[str, object]] = {
    "funnels": {"funnel": {"step": FLOW, "within": "1h"}},
    "patterns": {"pattern": {"pattern": "(home plan){2,} .* finish"}},
    "retention": {"cohorts": {"period": "day"}},
    "trends": {"trend": {}},
}


def write_shard(events: Path, folder: Path, shard: int, is_copy: bool) -> int:
    """Returns how many events it has."""
    folder.mkdir()
    count = 0
    for file in sorted(events.glob("*.parquet")):
        rows = pq.read_table(file, columns=["user_id", "ts", "event"], read_dictionary=["user_id", "event"])
        users = rows["user_id"].combine_chunks()
        if is_copy:
            ids = pa.DictionaryArray.from_arrays(
                users.indices, pc.utf8_replace_slice(users.dictionary, 0, 0, str(shard))
            )
            since = rows["ts"].cast(pa.int64()).to_numpy() - START_MS * 1000
            times = pa.array(START_MS * 1000 + since - since * shard // 997, rows["ts"].type)
            rows = pa.table({"user_id": ids, "ts": times, "event": rows["event"]})
        else:
            shards = np.array([int(user[:8], 16) % SHARDS for user in users.dictionary.to_pylist()])
            rows = rows.filter(shards[users.indices.to_numpy()] == shard)
        pq.write_table(rows, folder / file.name, compression="none")
        count += len(rows)
    return count


def call(*words: str | Path) -> tuple[int, float]:
    """The exit code, and the processor's seconds."""
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert child.stderr is not None
    said = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in (0, ANOTHER_ROUND):
        sys.exit(said)
    return code, usage.ru_utime + usage.ru_stime


def measure(binary: Path, events: Path, folder: Path, is_copy: bool) -> None:
    pipeline, log, shards = folder / "shard.yaml", folder / "log", [folder / str(shard) for shard in range(SHARDS)]
    source = {"path": "log", "user": "user_id", "time": "ts", "event": "event"}
    pipeline.write_text(json.dumps({"sources": source, "events": {"complete_through": "2026-01-30"}, **ANALYSES}))
    count, by_name = 0, {}
    for shard, output in enumerate(shards):
        count += write_shard(events, log, shard, is_copy)
        call(binary, "run", pipeline, "-o", output, "--skip-aggregate")
        shutil.rmtree(log)
        shutil.rmtree(output / "sessions")
    for name in (name for section in ANALYSES.values() for name in section):
        asked = [f"--pipeline={pipeline}", f"--name={name}", f"--rounds={folder / name}.rounds"]
        folds, code, seconds, rounds, size = [output / "fold" for output in shards], ANOTHER_ROUND, 0.0, 0, 0
        while code == ANOTHER_ROUND:
            for output, fold in zip(shards, folds, strict=True):
                call(binary, "aggregate", output / "analyses" / name, *asked, f"--fold-to={fold}")
            code, taken = call(binary, "aggregate", *folds, *asked, "-o", folder / name)
            seconds, rounds, size = seconds + taken, rounds + 1, size + sum(fold.stat().st_size for fold in folds)
        by_name[name] = seconds
        print(f"  {name:8} {seconds:6.3f} s in {rounds} rounds, over {size / 1e6:.2f} MB of folds", flush=True)
    _, report = call(binary, "report", *(folder / name for name in by_name), "-o", folder / "report.html")
    print(f"{count:,} events: {sum(by_name.values()) + report:.2f} s on the driver", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("events", type=Path)
    args = parser.parse_args()
    for is_copy in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            measure(args.bin / "eventrail", args.events, Path(folder), is_copy)


if __name__ == "__main__":
    main()
