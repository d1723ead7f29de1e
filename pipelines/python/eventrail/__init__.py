"""Funnels, event patterns and retention over raw event logs.

Each function runs one of Eventrail's binaries. It takes paths, or a pandas, Polars or Arrow table, and returns an
Arrow table. Its keywords are the binary's flags, with `_` for `-`.
"""

from eventrail._binaries import CheckFailed, EventrailError, EventrailWarning, UsageError
from eventrail._pipelines import Results, run
from eventrail._stages import Events, aggregate, match, read, retention, segment, sessionize

__all__ = [
    "CheckFailed",
    "EventrailError",
    "EventrailWarning",
    "Events",
    "Results",
    "UsageError",
    "aggregate",
    "match",
    "read",
    "retention",
    "run",
    "segment",
    "sessionize",
]
