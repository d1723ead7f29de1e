"""Time a morning's `retention --state` run beside building that state from all days.

usage: daily_fold.py EVENTS --bin target/release [-- FLAGS...]

EVENTS is a folder that make_events.py wrote. Its very last day holds only late events, so the largest day is timed
too. Every run also answers, and the answers must equal that of a run with no state.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

QUESTION = ["--user", "user_id", "--time", "ts", "--event", "event", "--periods", "40", "--format", "csv", "--quiet"]
TARGET = 0.25


def timed(command: list[str | Path]) -> tuple[float, bytes]:
    start = time.perf_counter()
    answer = subprocess.run(command, check=True, capture_output=True).stdout
    return time.perf_counter() - start, answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=Path)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("flags", nargs="*", help="more flags for retention")
    args = parser.parse_intermixed_args()

    days: dict[str, list[Path]] = defaultdict(list)
    for file in sorted(args.events.glob("day-*.parquet")):
        days[file.name.split("-")[1]].append(file)
    chosen = {"last": max(days), "largest": max(days, key=lambda day: sum(file.stat().st_size for file in days[day]))}
    retention: list[str | Path] = [args.bin / "retention", *QUESTION, *args.flags]
    _, right = timed([*retention, args.events])

    seconds: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder) / "state"
        for _ in range(args.rounds):
            shutil.rmtree(state, ignore_errors=True)
            runs = {"build": timed([*retention, args.events, "--state", state])}
            for name, day in chosen.items():
                timed([*retention, "--state", state, *(word for file in days[day] for word in ("--forget", file))])
                runs[name] = timed([*retention, *days[day], "--state", state])
            for name, (taken, answer) in runs.items():
                if answer != right:
                    sys.exit(f"the answer after `{name}` differs from that of a run with no state")
                seconds[name].append(taken)

    build = median(seconds["build"])
    print(f"{'build from all days':28} {build:6.2f} s")
    for name, day in chosen.items():
        fold = median(seconds[name])
        print(f"{f'fold in the {name} day ({day})':28} {fold:6.2f} s  {fold / build:.2f} of the build; target {TARGET}")


if __name__ == "__main__":
    main()
