"""Running the binaries: keywords to flags, and exit codes to exceptions."""

import datetime
import functools
import importlib.metadata
import inspect
import itertools
import json
import logging
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from eventrail._notebook import Progress
from eventrail._warnings import EventrailWarning, warning

PathLike = str | os.PathLike[str]
# It starts each line of stderr that is JSON.
MESSAGE_MARK = "\x1e"
PROGRAM = "eventrail.exe" if sys.platform == "win32" else "eventrail"
PACKAGES = ("eventrail", "eventrail.spark")
logger = logging.getLogger("eventrail")


class EventrailError(Exception):
    """A stage failed. The message gives the place, the cause and the remedy."""


class UsageError(EventrailError):
    """The settings are wrong."""


class CheckFailed(EventrailError):
    """A `check` failed. The tables were still written."""


class AnotherRound(EventrailError):
    """`aggregate --rounds` needs every shard folded again."""


@functools.cache
def _installed() -> Path:
    # The wheel's record says where its binaries went, which need not be on the PATH.
    files = importlib.metadata.files("eventrail") or []
    return next(Path(file.locate()).resolve() for file in files if file.name == PROGRAM)


def binary() -> Path:
    """The `eventrail` in the folder `EVENTRAIL_BIN`, or else the wheel's."""
    folder = os.environ.get("EVENTRAIL_BIN")
    return Path(folder, PROGRAM) if folder else _installed()


def path_word(path: PathLike) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def is_url(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def absolute(path: PathLike) -> str:
    return os.fspath(path) if is_url(path) else os.path.abspath(path)


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags(options: Mapping[str, object], comma_lists: Container[str] = ()) -> Iterator[str]:
    """`comma_lists` are the keys whose flags split a value at its commas, which an item of a list must escape."""
    for key, value in options.items():
        flag = "--" + key.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={name}={_text(item)}" for name, item in value.items())
        elif isinstance(value, Iterable) and not isinstance(value, str):
            comma = "\\," if key in comma_lists else ","
            yield from (f"{flag}={_text(item).replace(',', comma)}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={_text(value)}"


def start(arguments: Sequence[str], stdout: IO[bytes] | int, stderr: IO[bytes] | int) -> subprocess.Popen[bytes]:
    environment = {**os.environ, "EVENTRAIL_MESSAGES": "json"}
    command = [str(binary()), *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Any earlier output stays whole. It tidies up, but on Windows, where the next run does."""
    process.terminate()
    process.communicate()


def warn_caller(said: EventrailWarning) -> None:
    """Gives the warning the place of the first call from outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own = itertools.takewhile(lambda frame: frame.f_globals.get("__package__", "") in PACKAGES, frames)
    warnings.warn(said, stacklevel=len(list(own)) + 1)


class Said:
    """What a binary wrote to its stderr."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self.warnings: list[EventrailWarning] = []
        self.error = ""
        progress = Progress()
        try:
            for line in (line.decode(errors="replace") for line in lines):
                message = json.loads(line[1:]) if line.startswith(MESSAGE_MARK) else {}
                if "phase" in message:
                    progress.show(message["phase"], message["percent"])
                elif message:
                    self.warnings.append(warning(message["warning"], message["code"], message["fields"]))
                elif self.error or line.startswith("error: "):
                    self.error += line
                elif line.startswith("warning: "):
                    self.warnings.append(warning(line.removeprefix("warning: ").rstrip()))
                else:
                    logger.info(line.rstrip())
        finally:
            progress.clear()

    def pass_on(self, command: str, status: int, warn: bool = True) -> None:
        for said in self.warnings:
            if warn:
                warn_caller(said)
            else:
                logger.info("warning: %s", said)
        if status != 0:
            kind = {2: UsageError, 3: CheckFailed, 4: AnotherRound}.get(status, EventrailError)
            raise kind(self.error.removeprefix("error: ").strip() or f"eventrail {command} ended with status {status}")


def call(arguments: Sequence[str], *, warn: bool = True) -> bytes:
    """Runs `eventrail` and returns its stdout. Its receipt is logged, and its warnings become Python's."""
    with tempfile.TemporaryFile() as printed, start(arguments, printed, subprocess.PIPE) as process:
        try:
            said, status = Said(process.stderr or ()), process.wait()
        except BaseException:
            stop(process)
            raise
        said.pass_on(arguments[0], status, warn)
        printed.seek(0)
        return printed.read()
