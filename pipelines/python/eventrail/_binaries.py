"""Running the binaries: keywords to flags, and exit codes to exceptions."""

import datetime
import functools
import importlib.metadata
import logging
import os
import re
import subprocess
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

PathLike = str | os.PathLike[str]
logger = logging.getLogger("eventrail")


class EventrailError(Exception):
    """A stage failed. The message gives the place, the cause and the remedy."""


class UsageError(EventrailError):
    """The settings are wrong."""


class CheckFailed(EventrailError):
    """A `check` failed. The tables were still written."""


class EventrailWarning(UserWarning):
    """Something in the data or the question could mislead."""


@functools.cache
def _installed() -> Path:
    # The wheel's record says where its binaries went, which need not be on the PATH.
    files = importlib.metadata.files("eventrail") or []
    return next(Path(file.locate()).resolve() for file in files if file.name == "eventrail")


def binary() -> Path:
    """The `eventrail` in the folder `EVENTRAIL_BIN`, or else the wheel's."""
    folder = os.environ.get("EVENTRAIL_BIN")
    return Path(folder, "eventrail") if folder else _installed()


def path_word(path: PathLike) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags(options: Mapping[str, object]) -> Iterator[str]:
    for key, value in options.items():
        flag = "--" + key.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={name}={_text(item)}" for name, item in value.items())
        elif isinstance(value, Iterable) and not isinstance(value, str):
            yield from (f"{flag}={_text(item)}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={_text(value)}"


def call(arguments: Sequence[str], *, warn: bool = True) -> bytes:
    """Runs `eventrail` and returns its stdout. Its receipt is logged, and its warnings become Python's."""
    done = subprocess.run([binary(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    said, *error = re.split(r"^error: ", done.stderr.decode(errors="replace"), maxsplit=1, flags=re.MULTILINE)
    for line in said.splitlines():
        if warn and line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), EventrailWarning, stacklevel=4)
        else:
            logger.info(line)
    if done.returncode != 0:
        kind = {2: UsageError, 3: CheckFailed}.get(done.returncode, EventrailError)
        raise kind("".join(error).strip() or f"eventrail {arguments[0]} ended with status {done.returncode}")
    return done.stdout
