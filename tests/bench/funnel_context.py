"""Time `segment --context all` and `aggregate` beside `sessionize`.

usage: funnel_context.py EVENTS --bin target/release [--flat]

EVENTS is a folder that make_events.py wrote. Its 10,000 event names have a long tail; with --flat they are drawn
again, evenly, which is the worst case for the aggregators' tables. The two stages must give the same funnel.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

FLOW = ["home", "plan", "register", "pay", "finish"]
COLUMNS = ["--user", "user_id", "--time", "ts", "--event", "event"]
FUNNEL = [*(word for step in FLOW for word in ("--step", step)), "--within", "1h", "--context", "all"]
TARGET = 2.0


def measured(*command: str | Path) -> tuple[float, int, bytes]:
    """Return a command's wall time, its peak memory in MiB and its output."""
    start = time.perf_counter()
    child = subprocess.Popen([*command, "--format", "csv", "--quiet"], stdout=subprocess.PIPE)
    assert child.stdout is not None
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss // 1024, output


def flatten(events: Path, out: Path) -> None:
    """Copy the events with every name outside the flow drawn evenly. A child does it, so our own peak stays low."""
    steps = ", ".join(f"'{step}'" for step in FLOW)
    name = f"CASE WHEN event IN ({steps}) THEN event ELSE 'action_' || (hash(user_id, ts) % 9995) END"
    query = f"COPY (SELECT * REPLACE ({name} AS event) FROM read_parquet($files)) TO 'events.parquet'"
    script = "import duckdb, sys; duckdb.execute('SET enable_progress_bar = false'); "
    script += "duckdb.execute(sys.argv[1], {'files': sys.argv[2]})"
    out.mkdir()
    subprocess.run([sys.executable, "-c", script, query, str(events.resolve() / "*.parquet")], cwd=out, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=Path)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--flat", action="store_true")
    args = parser.parse_args()

    runs: dict[str, list[tuple[float, int, bytes]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        work, events = Path(folder), args.events
        if args.flat:
            events = work / "flat"
            flatten(args.events, events)
        for _ in range(args.rounds):
            runs["sessionize"].append(measured(args.bin / "sessionize", events, *COLUMNS, "-o", work / "sessions"))
            runs["segment"].append(measured(args.bin / "segment", work / "sessions", *FUNNEL, "-o", work / "funnel"))
            runs["aggregate"].append(measured(args.bin / "aggregate", work / "funnel", "-o", work / "results"))
        summary_bytes = (work / "results" / "summary.json").stat().st_size
    if len({output for stage in ("segment", "aggregate") for _, _, output in runs[stage]}) > 1:
        sys.exit("segment and aggregate give different funnels")

    seconds = {stage: median(taken for taken, _, _ in own) for stage, own in runs.items()}
    for stage, own in runs.items():
        print(f"{stage:12} {seconds[stage]:6.2f} s {max(peak for _, peak, _ in own):6} MiB")
    ratio = (seconds["segment"] + seconds["aggregate"]) / seconds["sessionize"]
    print(f"segment and aggregate take {ratio:.2f} of sessionize's time; target {TARGET}")
    print(f"summary.json is {summary_bytes / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
