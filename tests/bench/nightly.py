"""Measure what a store costs over a year of equal daily files, beside the most that it should.

usage: nightly.py --bin target/release [--events 100000] [--days FOLDER] [-- FLAGS...]

The first 30 and the last 45 files are added one night at a time, and those between in one run. FLAGS go to every
command, such as --memory 256MiB. Exits 1 if an answer on the store differs from that on a fresh `sessionize -o`.
It counts bytes through /proc, and so needs Linux.
"""

import argparse
import datetime
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from make_events import DAY_MS, FLOW, NAMES, PLATFORMS, START_MS, event_codes, positions, uuids

DAYS = 365
ROUNDS = 5
FUNNEL = ["segment", *(word for step in FLOW for word in ("--step", step)), "--within", "1h"]
QUESTIONS = {
    "funnel": FUNNEL,
    "pattern": ["match", "--pattern", "(home plan){2,} .* finish"],
    "retention": ["retention", "--period", "week"],
    "trend": ["trend"],
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    bytes_read: int
    peak_mib: int
    answer: bytes


def write_days(folder: Path, events: int) -> list[Path]:
    """Each day has sessions of about six events, by people drawn from five times as many as it has events."""
    rng = np.random.default_rng(1)
    ids, names, files = uuids(rng, 5 * events), pa.array(NAMES), []
    for day in range(DAYS):
        lengths = np.diff(np.minimum(np.cumsum(rng.geometric(1 / 6.5, events // 5)), events), prepend=0)
        users = np.repeat((rng.random(len(lengths)) ** 2 * len(ids)).astype(np.int64), lengths)
        millis = np.repeat(rng.integers(0, DAY_MS, len(lengths)), lengths) + 20_000 * positions(lengths)
        micros = (START_MS + day * DAY_MS + millis) * 1000 + rng.integers(0, 10_000_000, len(millis))
        order = np.argsort(micros)
        columns = {
            "user_id": ids.take(users[order]),
            "time": pa.array(micros[order], pa.timestamp("us", "UTC")),
            "event": names.take(event_codes(rng, lengths)[order]),
            "platform": pa.array(PLATFORMS).take(users[order] % len(PLATFORMS)),
        }
        files.append(folder / f"{day:03}.parquet")
        pq.write_table(pa.table(columns), files[-1], compression="zstd")
    return files


def bytes_read() -> int:
    """By this process and by the children that it has waited for."""
    return int(Path("/proc/self/io").read_text().split()[1])


def measure(command: list[str | Path]) -> Cost:
    before, start = bytes_read(), time.perf_counter()
    child = subprocess.Popen([*command, "--format", "csv", "--quiet"], stdout=subprocess.PIPE)
    assert child.stdout is not None
    answer = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command[:4]}")
    return Cost(time.perf_counter() - start, bytes_read() - before, usage.ru_maxrss // 1024, answer)


def show(what: str, own: float, other: float, unit: str, most: float) -> None:
    verdict = "" if own <= most * other else "  missed"
    print(f"{what:52} {own:8.3f} / {other:8.3f} {unit:2} = {own / other:5.2f}; at most {most}{verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Eventrail's release binaries")
    parser.add_argument("--events", type=int, default=100_000, help="in each day")
    parser.add_argument("--days", type=Path, help="a folder that keeps the daily files from one run to the next")
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()

    def run(*words: str | Path) -> Cost:
        return measure([args.bin / "eventrail", *words, *args.flags])

    def middle(*words: str | Path) -> Cost:
        return sorted(run(*words) for _ in range(ROUNDS))[ROUNDS // 2]

    with tempfile.TemporaryDirectory() as folder:
        days = args.days or Path(folder)
        days.mkdir(exist_ok=True)
        files = sorted(days.glob("*.parquet"))
        files = files if len(files) == DAYS else write_days(days, args.events)
        store, copy, plain = (Path(folder, name) for name in ("store", "copy", "plain"))
        nights = [run("sessionize", file, "--state", store) for file in files[:29]]
        tries = []
        for _ in range(ROUNDS):
            shutil.copytree(store, copy, copy_function=os.link)
            tries.append(run("sessionize", files[29], "--state", copy))
            shutil.rmtree(copy)
        day_30, month = sorted(tries)[ROUNDS // 2].seconds, middle("sessionize", *files[:30], "-o", plain).seconds
        show("adding day 30 / one run over 30 days", day_30, month, "s", 0.1)

        run("sessionize", *files[29:-45], "--state", store)
        nights += [run("sessionize", file, "--state", store) for file in files[-45:]]
        show("adding days 336 to 365, mean / day 30", mean(night.seconds for night in nights[-30:]), day_30, "s", 2)

        year = run("sessionize", *files, "-o", plain)
        for name, question in QUESTIONS.items():
            stored, fresh = middle(*question, store), middle(*question, plain)
            if stored.answer != fresh.answer:
                sys.exit(f"the store's {name} differs from that of one run")
            show(f"{name} on the store / on a fresh sessionize -o", stored.seconds, fresh.seconds, "s", 1.5)

        start = datetime.datetime.fromtimestamp((START_MS + (DAYS - 3) * DAY_MS) / 1000, datetime.UTC)
        last_days = ["--from", start.date().isoformat()]
        recent, whole = run(*FUNNEL, store, *last_days), run(*FUNNEL, store)
        if recent.answer != run(*FUNNEL, plain, *last_days).answer:
            sys.exit("the store's funnel over the last 3 days differs from that of one run")
        show("read by a funnel: last 3 days / the year", recent.bytes_read / 1e6, whole.bytes_read / 1e6, "MB", 0.1)
        print(f"one run over the year: {year.seconds:.2f} s; the slowest night: {max(nights).seconds:.2f} s")
        print(f"peak MiB: {max(night.peak_mib for night in nights)} in a night, {whole.peak_mib} in a funnel")


if __name__ == "__main__":
    main()
