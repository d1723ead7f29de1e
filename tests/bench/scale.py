"""Time every stage on a log and on one ten times as large, with --memory 1GiB.

usage: scale.py --bin target/release                 skewed and odd shapes, made here, with their answers checked
       scale.py --bin target/release SMALL LARGE     two folders from make_events.py

Time that grows in step with the input shows as a growth of about 10.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from bench import execute

START = 1_767_225_600_000_000
DAY = 86_400_000_000
GAP = DAY // 48
DAYS = 10
GROWTH = 10
BATCH_ROWS = 1_000_000
STAGES = {
    "sessionize": ("sessionize", "raw", [], "sessions"),
    "segment": ("segment", "sessionize", ["--step", "home", "--step", "plan"], "count"),
    "match": ("match", "sessionize", ["--pattern", "home plan"], "complete"),
    "retention": ("retention", "sessionize", ["--period", "day", "--periods", "40"], "retained"),
    "aggregate": ("aggregate", "segment", [], "count"),
    "segment, raw": ("segment", "raw", ["--step", "home", "--step", "plan"], "count"),
}


@dataclass(frozen=True)
class Shape:
    """Users take turns, and each goes round `home`, `plan` and another event, from a place that their number sets."""

    rows: int
    each: int | None = 20  # rows for each user; None if one user has them all
    names: int = 100
    columns: int = 0
    file_rows: int = BATCH_ROWS
    one_group: bool = False

    @property
    def turns(self) -> int:
        return self.each or self.rows

    @property
    def users(self) -> int:
        return self.rows // self.turns

    @property
    def step(self) -> int:
        return DAYS * DAY // self.turns


SHAPES = {
    "one user": Shape(50_000_000, each=None),
    "one row each": Shape(50_000_000, each=1),
    "100,000 event types": Shape(10_000_000, names=100_000),
    "500 columns": Shape(500_000, columns=500, file_rows=25_000),
    "20,000 files": Shape(2_000_000, file_rows=100),
    "one row group": Shape(20_000_000, one_group=True),
}


def batches(shape: Shape) -> Iterator[pa.Table]:
    names = pa.array(["home", "plan", *(f"other_{n}" for n in range(shape.names))])
    values = pa.array([f"value_{n}" for n in range(7)])
    size = shape.file_rows if shape.columns else BATCH_ROWS
    for start in range(0, shape.rows, size):
        row = np.arange(start, min(start + size, shape.rows))
        turn, user = np.divmod(row, shape.users)
        place = (turn + user) % 3
        digits = pc.cast(pa.array(user + 10**11), pa.string())
        columns = {
            "user_id": pc.binary_join_element_wise("6f1c2a90-55d3-4b7e-a1c4", digits, "-"),
            "time": pa.array(START + turn * shape.step, pa.timestamp("us", "UTC")),
            "event": names.take(np.where(place < 2, place, 2 + row // 3 % shape.names)),
        }
        yield pa.table(columns | {f"property_{n}": values.take((row + n) % 7) for n in range(shape.columns)})


def write(shape: Shape, folder: Path) -> None:
    folder.mkdir()
    if shape.one_group:
        pq.write_table(pa.concat_tables(batches(shape)), folder / "all.parquet", row_group_size=shape.rows)
        return
    for number, batch in enumerate(batches(shape)):
        for start in range(0, len(batch), shape.file_rows):
            pq.write_table(batch.slice(start, shape.file_rows), folder / f"{number}-{start}.parquet")


def answers(shape: Shape) -> dict[str, list[int]]:
    """What each column must hold, by counting the users who begin at each of the three places."""
    kinds = [(len(range(place, shape.users, 3)), range(-place % 3, shape.turns, 3)) for place in range(3)]
    pairs = [(users, len(homes) - (shape.turns - 1 in homes)) for users, homes in kinds]
    return {
        "sessions": [shape.rows if shape.step > GAP else shape.users],
        "count": [sum(users for users, homes in kinds if homes), sum(users for users, found in pairs if found)],
        "complete": [sum(users * found for users, found in pairs)],
        "retained": [shape.users] * min(DAYS, shape.turns),
    }


def run_stages(binaries: Path, raw: Path, work: Path, shape: Shape | None) -> dict[str, tuple[float, int]]:
    measured = {}
    for stage, (binary, source, flags, column) in STAGES.items():
        command = [str(binaries / binary), str(raw if source == "raw" else work / source), *flags]
        output, seconds, peak = execute([*command, "--memory=1GiB", "--format=json", "--quiet", f"-o{work / stage}"])
        got = [row[column] for row in json.loads(output) if row[column]]
        if shape and got != [count for count in answers(shape)[column] if count]:
            sys.exit(f"{stage} on {shape} gave {got}, not {answers(shape)[column]}")
        measured[stage] = seconds, peak
    shutil.rmtree(work)
    return measured


def compare(name: str, small: dict[str, tuple[float, int]], large: dict[str, tuple[float, int]]) -> None:
    for stage, (seconds, peak) in large.items():
        before = small[stage][0]
        print(f"{name:20} {stage:13} {before:7.2f} {seconds:7.2f} {seconds / before:7.1f} {peak:9}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", type=Path, nargs="*", help="a log, and one ten times as large")
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    args = parser.parse_args()

    print(f"{'seconds':34} {'a tenth':>7} {'whole':>7} {'growth':>7} {'peak MiB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        raw, work = Path(folder, "raw"), Path(folder, "work")
        if args.logs:
            compare("generated log", *(run_stages(args.bin, log, work, None) for log in args.logs))
            return
        for name in args.shapes:
            measured = []
            for shape in replace(SHAPES[name], rows=SHAPES[name].rows // GROWTH), SHAPES[name]:
                # A child's peak memory starts from its parent's, so the parent must not hold the rows.
                with ProcessPoolExecutor(1) as writer:
                    writer.submit(write, shape, raw).result()
                measured.append(run_stages(args.bin, raw, work, shape))
                shutil.rmtree(raw)
            compare(name, *measured)


if __name__ == "__main__":
    main()
