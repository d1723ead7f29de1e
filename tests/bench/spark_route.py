"""Time a pipeline on Spark beside the same sessions and funnel in Spark SQL, on one cluster.

usage: spark-submit --master 'local-cluster[2,1,3072]' --executor-memory 3g spark_route.py EVENTS

EVENTS is a folder that make_events.py wrote, and the environment has the wheel. The SQL takes the shortcuts that a
user could: users keyed by a hash, one shuffle and one sort for all its windows, and no table written.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from eventrail.spark import run
from pyspark.sql import SparkSession

FLOW = ["home", "plan", "register", "pay", "finish"]
GAP_US, WINDOW_US = 30 * 60 * 10**6, 60 * 60 * 10**6


def in_sql(spark: SparkSession, events: Path) -> list[int]:
    """The number of sessions, and of users at each step."""
    spark.read.parquet(str(events)).createOrReplaceTempView("events")
    by_user = "PARTITION BY u ORDER BY t"
    chain = f"""
        SELECT *, int(coalesce(t - lag(t) OVER ({by_user}) > {GAP_US}, true)) AS starts,
            if(event = 'home', t, NULL) AS s0
        FROM (SELECT xxhash64(user_id) AS u, unix_micros(ts) AS t, event FROM events)"""
    for n, step in enumerate(FLOW[1:], 1):
        entry = f"max(s{n - 1}) OVER ({by_user} ROWS UNBOUNDED PRECEDING)"
        chain = f"SELECT *, if(event = '{step}' AND t - {entry} <= {WINDOW_US}, {entry}, NULL) AS s{n} FROM ({chain})"
    steps = range(len(FLOW))
    users = (
        f"SELECT sum(starts) AS sessions, {', '.join(f'max(s{n}) AS s{n}' for n in steps)} FROM ({chain}) GROUP BY u"
    )
    return list(
        spark.sql(f"SELECT sum(sessions), {', '.join(f'count(s{n})' for n in steps)} FROM ({users})").collect()[0]
    )


def by_our_route(spark: SparkSession, events: Path) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        pipeline = {
            "sources": {"path": str(events), "user": "user_id", "time": "ts", "event": "event", "keep": "none"},
            "funnels": {"flow": {"step": FLOW, "within": "1h"}},
        }
        Path(folder, "flow.yaml").write_text(json.dumps(pipeline))
        results = run(spark, Path(folder, "flow.yaml"), output=Path(folder, "out"))["flow"]
        receipt = json.loads(Path(results.folder, "summary.json").read_bytes())["receipt"]
        return [receipt["sessions"], *results["funnel"]["count"].to_pylist()]


def driver_seconds() -> float:
    """The processor time of the driver's Python and its binaries, which more executors do not shorten."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=lambda path: Path(path).resolve())
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    # For both ways: tasks small enough that no core waits long for the last.
    settings = {"spark.sql.shuffle.partitions": 8, "spark.sql.files.minPartitionNum": 8}
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    ways: dict[str, Callable[[Path], list[int]]] = {
        "Spark SQL": lambda events: in_sql(spark, events),
        "Eventrail": lambda events: by_our_route(spark, events),
    }
    for way in ways.values():
        # The executors start, and the JVM compiles its code, before any clock runs.
        way(min(args.events.glob("*.parquet")))
    seconds, on_driver, answers = defaultdict(list), defaultdict(list), []
    for name, way in [*ways.items()] * args.rounds:
        start, used = time.perf_counter(), driver_seconds()
        answers.append(way(args.events))
        seconds[name].append(time.perf_counter() - start)
        on_driver[name].append(driver_seconds() - used)
    for name, taken in seconds.items():
        lead = median(seconds["Spark SQL"]) / median(taken)
        print(f"{name:10} {median(taken):6.1f} s   lead {lead:.2f}   on the driver {median(on_driver[name]):.2f} s")
    if any(answer != answers[0] for answer in answers):
        sys.exit(f"the answers differ: {answers}")


if __name__ == "__main__":
    main()
