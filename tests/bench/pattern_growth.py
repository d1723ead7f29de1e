"""Time patterns over one user's long run of `A` rows, at two sizes.

usage: pattern_growth.py --bin target/release

A search that began again at each row would take 100 times as long for 10 times the rows; a linear one, 10 times.
With no `B` at all, most of these patterns are ruled out at a glance, so each is also timed with a `B` at the end.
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
SECOND = 1_000_000
GROWTH = 10
# The rows of one flow under --within 30d, at one a second.
WINDOW = 30 * 86_400 + 1


@dataclass
class Case:
    pattern: str
    flags: list[str]
    # The complete flows where there is no `B`, from the number of rows. With a `B` there is always one.
    complete: Callable[[int], int] = lambda _: 0


CASES = [
    Case("A+ B", []),
    Case("A (.* B)?", [], complete=lambda rows: rows),
    Case("(A | A A)+ B", []),
    Case("A ~1s.. B", []),
    Case("A .* B", ["--within", "30d", "--incomplete"]),
]


def write(rows: int, last: str, path: Path) -> None:
    columns = {
        "user_id": pa.repeat("one", rows),
        "time": pa.array(range(START, START + rows * SECOND, SECOND), pa.timestamp("us", "UTC")),
        "event": pa.concat_arrays([pa.repeat("A", rows - 1), pa.array([last])]),
    }
    pq.write_table(pa.table(columns), path)


def best_time(binary: Path, events: Path, case: Case, rows: int, last: str, rounds: int) -> float:
    command: list[str | Path] = [binary, events, "--pattern", case.pattern, *case.flags, "--format", "json"]
    wanted = {"complete": 1 if last == "B" else case.complete(rows)}
    if "--incomplete" in case.flags:
        wanted["incomplete"] = -(-rows // WINDOW) - wanted["complete"]
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        output = subprocess.run(command, check=True, capture_output=True).stdout
        seconds.append(time.perf_counter() - start)
        if not wanted.items() <= (got := json.loads(output)[0]).items():
            sys.exit(f"{case.pattern} on {rows} rows gave {got}, not {wanted}")
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    sizes = [args.rows // GROWTH, args.rows]
    print(f"{'seconds, by rows':36} {'last':>4}", *(f"{size:>9}" for size in sizes), f"{'growth':>7}")
    with tempfile.TemporaryDirectory() as folder:
        files = {size: Path(folder) / f"{size}.parquet" for size in sizes}
        for last in "AB":
            for size, file in files.items():
                write(size, last, file)
            for case in CASES:
                few, many = (best_time(args.bin / "match", files[n], case, n, last, args.rounds) for n in sizes)
                name = " ".join([case.pattern, *case.flags])
                print(f"{name:36} {last:>4} {few:9.3f} {many:9.3f} {many / few:7.1f}", flush=True)


if __name__ == "__main__":
    main()
