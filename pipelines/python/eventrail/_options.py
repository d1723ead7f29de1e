"""The keywords of each stage. write_options.py makes this file from the JSON Schema: do not edit it."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from eventrail._binaries import PathLike

Text = PathLike | int | datetime.date | datetime.timedelta


class CommonOptions(TypedDict, total=False):
    output: PathLike
    table: str
    pipeline: PathLike
    name: str
    set: Mapping[str, Text]
    threads: int
    memory: str
    temp_dir: PathLike


class SessionizeOptions(CommonOptions, total=False):
    user: Text | Sequence[Text]
    time: Text
    event: Text
    event_name: Text
    order: Text | Sequence[Text]
    keep: Text | Sequence[Text]
    time_unit: Literal["s", "ms", "us", "ns"]
    time_format: Text
    input_timezone: Text
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog"]
    input_format: Literal["parquet", "csv", "json", "arrow"]
    delimiter: Text
    encoding: Text
    columns: Text | Sequence[Text]
    event_id: Text
    anonymous_id: Text
    session_id: Text
    valid_from: Text
    received_time: Text
    max_skew: Text
    skip_bad_rows: bool
    gap: Text
    as_of: Text
    timezone: Text
    define: Text | Sequence[Text] | Mapping[Any, Text]
    where: Text | Sequence[Text]
    sample: Text
    max_user_events: int
    max_rejects: Text
    attributes: object
    attributes_id: Text
    attributes_time: Text


class SegmentOptions(SessionizeOptions, total=False):
    step: Text | Sequence[Text]
    within: Text
    step_within: Text | Sequence[Text] | Mapping[Any, Text]
    ties: Literal["either", "later", "sorted"]
    scope: Literal["user", "session"]
    entry: Literal["any", "first", "restart"]
    count: Literal["users", "sessions", "attempts"]
    exclude: Text | Sequence[Text]
    exclude_between: Text | Sequence[Text] | Mapping[Any, Text]
    hold: Text | Sequence[Text]
    optional: int | Sequence[int]
    by: Text | Sequence[Text]
    per: Literal["day", "week", "month"]
    compare: Text | Mapping[Any, Text]
    from_: Text
    to: Text
    check_ties: bool
    context: Text | Sequence[Text]
    context_within: Text
    context_ignore: Text | Sequence[Text]
    context_keep: Text | Sequence[Text]
    split_event: Text | Sequence[Text] | Mapping[Any, Text]


class MatchOptions(SessionizeOptions, total=False):
    pattern: Text
    within: Text
    scope: Literal["user", "session"]
    incomplete: bool
    only: Text | Sequence[Text]
    ignore: Text | Sequence[Text]
    by: Text | Sequence[Text]
    per: Literal["day", "week", "month"]
    compare: Text | Mapping[Any, Text]
    from_: Text
    to: Text


class RetentionOptions(SessionizeOptions, total=False):
    start: Text
    return_: Text
    period: Literal["day", "week", "month"]
    week_start: Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
    rolling: bool
    periods: int
    kind: Literal["on", "after"]
    horizon: int
    brackets: Text | Sequence[Text]
    cohort: Literal["first", "every"]
    from_: Text
    to: Text
    mature: bool
    lag: Text
    by: Text | Sequence[Text]
    tiers: int | Sequence[int]
    metric: Text | Sequence[Text] | Mapping[Any, Text]
    users: object
    users_id: Text
    users_time: Text
    cell: Text
    state: Text
    forget: Text | Sequence[Text]
    check: bool
    check_from: Text
    tolerance: Text | Sequence[Text] | Mapping[Any, Text]
    approx: bool
    precision: int
    theta: bool
    among: Text


class AggregateOptions(CommonOptions, total=False):
    aggregators: Text | Sequence[Text]
    path_depth: int
    pattern_length: int
    min_support: Text
    max_rows: int
