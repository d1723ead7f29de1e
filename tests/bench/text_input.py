"""Time `sessionize` beside DuckDB on one large CSV file and one large file of JSON lines.

Both read the text, number each user's sessions and write zstd Parquet. Eventrail is timed as a whole process and
finds the layout itself; DuckDB is told the types, and is timed by its query alone. "lead" is DuckDB's time over
Eventrail's, and "cores" is Eventrail's CPU time over its wall time. Exits 1 if their session counts differ.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

import duckdb

COLUMNS = "{user_id: 'VARCHAR', ts: 'TIMESTAMP', event: 'VARCHAR', platform: 'VARCHAR', country: 'VARCHAR'}"
READERS = {
    "csv": f"read_csv($file, header = true, auto_detect = false, columns = {COLUMNS})",
    "json": f"read_json($file, format = 'newline_delimited', columns = {COLUMNS})",
}
GAP_US = 30 * 60 * 10**6


class Run(NamedTuple):
    seconds: float
    sessions: int
    peak_mib: int = 0
    cores: float = 0


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"threads": len(os.sched_getaffinity(0))})
    db.execute("SET enable_progress_bar = false")
    return db


def write_text(events: Path, file: Path, kind: str) -> None:
    rows = "SELECT user_id, ts::TIMESTAMP AS ts, event, platform, country FROM read_parquet($events)"
    with connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        db.execute(f"COPY ({rows}) TO $file (FORMAT {kind})", {"events": f"{events}/*.parquet", "file": str(file)})


def run_duckdb(file: Path, kind: str, work: Path) -> Run:
    by_user = "PARTITION BY user_id ORDER BY ts"
    query = f"""
        COPY (SELECT * EXCLUDE (starts), sum(starts) OVER ({by_user} ROWS UNBOUNDED PRECEDING)::INT AS session
              FROM (SELECT *, coalesce(epoch_us(ts) - lag(epoch_us(ts)) OVER ({by_user}) > {GAP_US}, true)::INT starts
                    FROM {READERS[kind]}))
        TO $out (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)"""
    out = str(work / "duckdb.parquet")
    with connect() as db:
        start = time.perf_counter()
        db.execute(query, {"file": str(file), "out": out})
        seconds = time.perf_counter() - start
        count = "SELECT sum(last) FROM (SELECT max(session) AS last FROM read_parquet($out) GROUP BY user_id)"
        return Run(seconds, db.execute(count, {"out": out}).fetchall()[0][0])


def run_eventrail(file: Path, bin_folder: Path, work: Path) -> Run:
    command = [str(bin_folder / "sessionize"), str(file), "-o", str(work / "eventrail"), "--format", "json", "--quiet"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    cores = (usage.ru_utime + usage.ru_stime) / seconds
    return Run(seconds, json.loads(output)[0]["sessions"], usage.ru_maxrss // 1024, cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="a folder written by make_events.py")
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--formats", nargs="+", choices=READERS, default=list(READERS))
    parser.add_argument("--texts", type=Path, help="a folder that keeps the text files between runs (5 GB)")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print(f"{'format':8}{'DuckDB s':>10}{'Eventrail s':>13}{'peak MiB':>10}{'cores':>7}{'lead':>7}")
    # A child's peak memory starts from its parent's, so DuckDB works in a process of its own.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as peer:
        work = Path(folder)
        for kind in args.formats:
            file = (args.texts or work) / f"events.{kind}"
            if not file.exists():
                peer.submit(write_text, args.events, file, kind).result()
            theirs, ours = [], []
            for _ in range(args.rounds):
                theirs.append(peer.submit(run_duckdb, file, kind, work).result())
                ours.append(run_eventrail(file, args.bin, work))
            if len({run.sessions for run in theirs + ours}) > 1:
                sys.exit(f"{kind}: DuckDB found {theirs[0].sessions} sessions, and Eventrail {ours[0].sessions}")
            their_seconds, seconds = median(run.seconds for run in theirs), median(run.seconds for run in ours)
            peak, cores = max(run.peak_mib for run in ours), median(run.cores for run in ours)
            lead = their_seconds / seconds
            print(f"{kind:8}{their_seconds:10.2f}{seconds:13.2f}{peak:10}{cores:7.1f}{lead:7.2f}", flush=True)


if __name__ == "__main__":
    main()
