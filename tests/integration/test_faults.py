"""A kill, a full disk or an I/O error at each call that changes the disk, injected from outside by strace.

After each, every output is the old one or the new one, whole, and the next run succeeds and leaves nothing behind.
Each test draws FAULT_RUNS faults (default 6) with FAULT_SEED from all that its job can meet; `all` tries every one.
"""

import json
import os
import random
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

CALLS = "/^(p?writev?(64)?|f(data)?sync|rename(at2?)?|mkdir(at)?|(un)?link(at)?|rmdir|ftruncate|flock|openat)$"
FUNNEL = "--step view --step buy --context all"
NEW_STORE = "sessionize new-days --state store"
PIPELINE = "sources: [{path: %s}]\nfunnels: {buy: {step: [view, buy]}}\n"


@dataclass(frozen=True)
class Job:
    """A command in which `{}` is `old` for the earlier run and `new` for the one that meets the fault."""

    command: str
    outputs: tuple[str, ...] = ("out",)
    #: For a job that only changes what these have made, and that has no earlier run of its own.
    before: tuple[str, ...] = ()


JOBS = {
    "sessionize": Job("sessionize {}.csv -o out"),
    "spill": Job("sessionize {}.csv -o out --memory 1KiB"),
    "segment": Job(f"segment {{}}-sessions {FUNNEL} -o out"),
    "match": Job("match {}.csv --pattern 'view .* buy' -o out"),
    "retention": Job("retention {}.csv -o out"),
    "state": Job("retention {}.csv --state state -o out", ("state", "out")),
    # Eight small runs are merged, so the first compacts, and the second writes the merged part again.
    "store": Job("sessionize {}-days --state store", ("store",)),
    "forget": Job("sessionize old-days --state store --forget {}-days/4.csv", ("store",), (NEW_STORE,)),
    "erase": Job(
        "eventrail erase store sessions funnel results out.html --user u1",
        ("store", "sessions", "funnel", "results", "out.html"),
        (
            f"{NEW_STORE} -o sessions",
            f"segment store {FUNNEL} -o funnel",
            "aggregate funnel -o results",
            "eventrail report results -o out.html",
        ),
    ),
    "aggregate": Job("aggregate {}-funnel -o out"),
    "export": Job("eventrail export {}-results sqlite:out.db --name buy", ("out.db",)),
    "report": Job("eventrail report {}-results -o out.html", ("out.html",)),
    "run": Job(
        "eventrail run {}.yaml -o run", ("run/sessions", "run/analyses/buy", "run/results/buy", "run/report.html")
    ),
}


@dataclass(frozen=True)
class Fault:
    call: str
    number: int
    #: `KILL`, `EIO`, or `ENOSPC`, which lasts from that call on.
    kind: str

    def injection(self) -> str:
        if self.kind == "KILL":
            return f"inject={self.call}:signal=KILL:when={self.number}"
        return f"inject={self.call}:error={self.kind}:when={self.number}{'+' if self.kind == 'ENOSPC' else ''}"


def run(folder: Path, command: str, *strace: str) -> subprocess.CompletedProcess[str]:
    # strace counts each thread's calls apart, so only one thread makes "the nth" mean one call.
    words = shlex.split(command) + ([] if " report " in command else ["--threads", "1"])
    if strace:
        words = ["strace", "-qq", "-o", str(folder.parent / "trace"), *strace, *words]
    environment = {**os.environ, "TMPDIR": str(folder / "tmp")}
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)


def succeed(folder: Path, command: str, *strace: str) -> None:
    done = run(folder, command, *strace)
    assert done.returncode == 0, f"{command}: {done.stderr}"


def database_contents(path: Path) -> object:
    # On a copy, since opening it would roll back a journal that the next run should meet.
    with tempfile.TemporaryDirectory() as folder:
        for file in path.parent.glob(path.name + "*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder, path.name))) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return sorted(line for line in database.iterdump() if line.startswith(("CREATE", "INSERT"))) or None


def contents(path: Path) -> object:
    """What an output holds, as other programs read it."""
    if not path.exists():
        return None
    if path.suffix == ".db":
        return database_contents(path)
    if path.is_file():
        return path.read_bytes()
    checked = subprocess.run(["eventrail", "show", path, "--verify", "--rows", "0"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    rows = Counter(
        (str(file.parent.relative_to(path)), repr(row))
        for file in path.rglob("*.parquet")
        for row in pq.ParquetFile(file).read(use_threads=False).to_pylist()
    )
    return rows, json.loads((path / "_manifest.json").read_text())["stream"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "tmp").mkdir()
    # The two share a day and no row, as a state refuses a file that repeats part of another.
    for version, days, second in [("old", (1, 2), "00"), ("new", (2, 3), "30")]:
        rows = [
            f"u{user},2025-01-0{day}T10:{minute:02}:{second}Z,{'buy' if minute > user + day else 'view'}\n"
            for user in range(8)
            for day in days
            for minute in range(8)
        ]
        (folder / f"{version}.csv").write_text("user_id,time,event\n" + "".join(rows))
        (folder / f"{version}.yaml").write_text(PIPELINE % f"{version}.csv")
        succeed(folder, f"sessionize {version}.csv -o {version}-sessions")
        succeed(folder, f"segment {version}.csv {FUNNEL} -o {version}-funnel")
        succeed(folder, f"aggregate {version}-funnel -o {version}-results")
    for day in range(1, 12):
        file = folder / f"{'old' if day < 4 else 'new'}-days" / f"{day}.csv"
        file.parent.mkdir(exist_ok=True)
        rows = [f"u{row // 2},2025-01-{day:02}T10:0{row}:00Z,{'buy' if row % 2 else 'view'}\n" for row in range(7)]
        file.write_text("user_id,time,event\n" + "".join(rows))
    return folder


class Trial:
    """One job, with or without an earlier output, which is put back as it was before each fault."""

    def __init__(self, inputs: Path, home: Path, job: Job, has_earlier: bool) -> None:
        self.job, self.command = job, job.command.format("new")
        self.folder, self.start = home / "work", home / "start"
        self.folder.mkdir()
        (self.folder / "tmp").mkdir()
        for source in [*inputs.glob("old*"), *inputs.glob("new*")]:
            (self.folder / source.name).symlink_to(source)
        for command in job.before or [job.command.format("old")] * has_earlier:
            succeed(self.folder, command)
        shutil.copytree(self.folder, self.start, symlinks=True)
        self.old = self.outputs()
        succeed(self.folder, self.command, "-f", "-e", f"trace={CALLS}")
        self.calls = re.findall(r"^(\d+) +(\w+)\((.*)", (home / "trace").read_text(), re.MULTILINE)
        assert len({thread for thread, _, _ in self.calls}) == 1, "faults would not reach the other threads"
        self.new, self.names = self.outputs(), self.listing()
        assert all(old != new for old, new in zip(self.old, self.new, strict=True))

    def outputs(self) -> list[object]:
        return [contents(self.folder / name) for name in self.job.outputs]

    def listing(self) -> set[Path]:
        return {*self.folder.glob("*"), *self.folder.glob("tmp/*"), *self.folder.rglob(".*")}

    def faults(self) -> list[Fault]:
        seen: Counter[str] = Counter()
        faults = []
        for _, call, arguments in self.calls:
            seen[call] += 1
            if call != "openat" or re.search("O_CREAT|O_TMPFILE", arguments):
                faults += [Fault(call, seen[call], kind) for kind in ("KILL", "ENOSPC", "EIO")]
        return faults

    def meet(self, fault: Fault, *more: str) -> int:
        """Runs the job into the fault, and returns its exit code."""
        shutil.rmtree(self.folder)
        shutil.copytree(self.start, self.folder, symlinks=True)
        done = run(self.folder, self.command, "-e", fault.injection(), *more)
        if fault.kind == "KILL":
            assert done.returncode == -signal.SIGKILL, done.stderr
        else:
            assert "(INJECTED)" in (self.folder.parent / "trace").read_text()
            assert done.returncode in (0, 1) and "internal" not in done.stderr, done.stderr
            is_stderr_full = (fault.call, fault.kind) == ("write", "ENOSPC")
            assert done.returncode == 0 or is_stderr_full or "help:" in done.stderr, done.stderr
        return done.returncode

    def check_whole(self, must_be_new: bool) -> None:
        for name, found, old, new in zip(self.job.outputs, self.outputs(), self.old, self.new, strict=True):
            is_right = found == new or (found == old and not must_be_new)
            assert is_right, f"{name} is not what it should be"

    def check_next_run(self) -> None:
        succeed(self.folder, self.command)
        self.check_whole(must_be_new=True)
        left = self.listing() ^ self.names
        assert not left, f"left behind: {[str(path.relative_to(self.folder)) for path in left]}"


@pytest.mark.parametrize(
    ("name", "has_earlier"),
    [pytest.param(name, True, id=f"{name}-over-earlier") for name in JOBS]
    + [pytest.param(name, False, id=f"{name}-first") for name in JOBS if not JOBS[name].before],
)
def test_a_fault_leaves_the_old_output_or_the_new(inputs: Path, tmp_path: Path, name: str, has_earlier: bool) -> None:
    trial = Trial(inputs, tmp_path, JOBS[name], has_earlier)
    faults, runs = trial.faults(), os.environ.get("FAULT_RUNS", "6")
    random.Random(os.environ.get("FAULT_SEED", "1") + name).shuffle(faults)
    chosen = faults if runs == "all" else faults[: int(runs)]
    failures = []
    for fault in chosen:
        try:
            trial.check_whole(must_be_new=trial.meet(fault) == 0)
            trial.check_next_run()
        except AssertionError as failure:
            failures.append(f"{fault}: {str(failure)[:300]}")
    print(f"{name}: {len(chosen)} of {len(faults)} faults")
    assert chosen and not failures, "\n".join(failures)


@pytest.mark.parametrize(("name", "discarded"), [("store", 8), ("forget", 1)])
def test_a_stores_jobs_write_parts_again(inputs: Path, tmp_path: Path, name: str, discarded: int) -> None:
    """If they did not, no fault would ever fall in a compaction."""
    calls = Trial(inputs, tmp_path, JOBS[name], has_earlier=True).calls
    assert sum("unlink" in call and ".store.building/rows/" in words for _, call, words in calls) == discarded


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize("kind", ["KILL", "EIO"])
def test_without_an_atomic_exchange_the_next_run_repairs(inputs: Path, tmp_path: Path, number: int, kind: str) -> None:
    """As on NFS. Only a kill between the two renames leaves no output, and then even a failing run brings it back."""
    trial = Trial(inputs, tmp_path, JOBS["sessionize"], has_earlier=True)
    trial.meet(Fault("/^rename(at)?$", number, kind), "-e", "inject=renameat2:error=EINVAL")
    if (number, kind) == (2, "KILL"):
        assert trial.outputs() == [None]
        assert run(trial.folder, "sessionize new.csv --user nobody -o out").returncode != 0
    assert trial.outputs() == trial.old
    trial.check_next_run()
