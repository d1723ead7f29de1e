"""Time funnels over one awkward user, at two sizes, beside `sessionize` on the same file.

usage: funnel_worst_cases.py --bin target/release

A search that began again at each entry would take 100 times as long for 10 times the rows; a linear one, 10 times.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

START = 1_767_225_600_000_000
GROWTH = 10


@dataclass
class Case:
    name: str
    # The second and the name of a row, from its index and the number of entries. There are twice as many rows.
    row: Callable[[int, int], tuple[int, str]]
    flags: str
    # The funnel's counts, from the number of entries.
    counts: Callable[[int], list[int]]


CASES = [
    Case(
        "all rows tied",
        lambda index, _: (0, "ab"[index % 2]),
        "--step a --step a|b --step b --step a --step c",
        lambda entries: [entries] * 4 + [0],
    ),
    Case(
        "entries, then the next step",
        lambda index, entries: (index, "a" if index < entries else "c" if index == 2 * entries - 1 else "b"),
        "--step a --step b --step c --step d --step-within 3=1s --within 1000d",
        lambda entries: [entries] * 3 + [0],
    ),
    Case(
        "entries that are all excluded",
        lambda index, entries: (index, "a" if index < entries else "bxcx"[(index - entries) % 4]),
        "--step a --step b --step c --exclude-between 2..3=x",
        lambda entries: [entries, entries, 0],
    ),
    Case(
        "a held value for each entry",
        lambda index, entries: (index, "a" if index < entries else "b"),
        "--step a --step b --step c --hold item",
        lambda entries: [entries, entries, 0],
    ),
]


def write(case: Case, entries: int, path: Path) -> None:
    rows = [case.row(index, entries) for index in range(2 * entries)]
    columns = {
        "user_id": ["one"] * len(rows),
        "time": pa.array([START + second * 1_000_000 for second, _ in rows], pa.timestamp("us", "UTC")),
        "event": [name for _, name in rows],
        "item": [index % entries for index in range(len(rows))],
    }
    pq.write_table(pa.table(columns), path)


def timed(*command: str | Path) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run([*command, "--format", "json", "--quiet"], check=True, capture_output=True).stdout
    return time.perf_counter() - start, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--entries", type=int, default=1_000_000)
    args = parser.parse_args()

    sizes = [args.entries // GROWTH, args.entries]
    print(f"{'seconds, by entries':32}", *(f"{size:>10}" for size in sizes), f"{'growth':>8} {'of sessionize':>14}")
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder) / "events.parquet"
        for case in CASES:
            seconds = []
            for entries in sizes:
                write(case, entries, events)
                taken, output = timed(args.bin / "segment", events, *case.flags.split(), "--count", "attempts")
                if (counts := [row["count"] for row in json.loads(output)]) != case.counts(entries):
                    sys.exit(f"{case.name}: the counts are {counts}, not {case.counts(entries)}")
                seconds.append(taken)
            sessionize, _ = timed(args.bin / "sessionize", events, "-o", Path(folder) / "sessions")
            ratios = f"{seconds[1] / seconds[0]:8.1f} {seconds[1] / sessionize:14.2f}"
            print(f"{case.name:32}", *(f"{taken:10.3f}" for taken in seconds), ratios, flush=True)


if __name__ == "__main__":
    main()
