"""One function for each stage. write_stages.py makes this file from the flags: do not edit it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa

from eventrail._asking import Events, Text, Users, answer
from eventrail._binaries import PathLike
from eventrail._explorer import Explorer

# Their flags split a value at its commas.
COMMA_LISTS = {
    "aggregators",
    "brackets",
    "columns",
    "context",
    "context_ignore",
    "context_keep",
    "ignore",
    "keep",
    "only",
    "tiers",
}


def sessionize(
    events: Events | None = None,
    *,
    state: PathLike | None = None,
    forget: PathLike | Sequence[PathLike] | None = None,
    output: PathLike | None = None,
    table: Text | None = None,
    user: Text | Sequence[Text] | None = None,
    time: Text | Sequence[Text] | None = None,
    event: Text | None = None,
    event_name: Text | None = None,
    order: Text | Sequence[Text] | None = None,
    keep: Text | Sequence[Text] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    time_format: Text | None = None,
    input_timezone: Text | None = None,
    epoch_timezone: Text | None = None,
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog", "umami", "none"] | None = None,
    input_format: Literal["parquet", "csv", "json", "arrow", "access-log"] | None = None,
    delimiter: Text | None = None,
    encoding: Text | None = None,
    columns: Text | Sequence[Text] | None = None,
    sheet: Text | None = None,
    from_table: Text | None = None,
    query: Text | None = None,
    event_id: Text | Sequence[Text] | None = None,
    anonymous_id: Text | None = None,
    alias: Text | Sequence[Text] | None = None,
    null: Text | Sequence[Text] | None = None,
    real_id: Text | Sequence[Text] | None = None,
    session_id: Text | None = None,
    valid_from: Text | None = None,
    received_time: Text | None = None,
    max_skew: Text | None = None,
    skip_bad_rows: bool = False,
    gap: Text | None = None,
    as_of: Text | None = None,
    complete_through: Text | None = None,
    timezone: Text | None = None,
    decimal: Literal["point", "comma"] | None = None,
    derive: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    define: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    where: Text | Sequence[Text] | None = None,
    only_users: Users | None = None,
    except_users: Users | None = None,
    sample: Text | None = None,
    max_user_events: int | None = None,
    max_rejects: Text | None = None,
    attributes: Users | None = None,
    attributes_id: Text | None = None,
    attributes_time: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> pa.Table:
    """Orders each user's events, and splits them into sessions.

    state: Add the files that are new to this store, which any stage reads; with -o or --table, go on to read it
    forget: Take a file's rows out of the store: a file, a folder or a quoted glob; repeatable
    output: Write every table as Parquet to this folder: absent, empty or an earlier output
    table: Print this table in place of the headline
    user: The user's column, or a dotted path; repeat it for an id of several columns [default: a usual name]
    time: The time's column; twice for a date and a time of day; `none` if only --order orders [default: a usual name]
    event: The event name's column [default: a usual name]
    event_name: Give every row this event name, for a log with no event column
    order: A column that orders rows of equal time, digits as numbers; repeatable
    keep: Keep only these properties [default: all]
    time_unit: The unit of a numeric time [default: the one that puts it in 1990-2100]
    time_format: The layout of a time, as in strftime, such as '%d/%m/%Y %H:%M'
    input_timezone: The zone in which the files write times with no offset [default: --timezone]
    epoch_timezone: The zone on whose clocks the files' epochs were written [default: UTC]
    preset: Fill in the flags for a vendor's export, or `none` [default: found from the columns, if there is no --user]
    input_format: The files' format [default: found from their contents]
    delimiter: What separates a CSV's fields: a character, `tab`, or `space` for runs of spaces
    encoding: The text encoding, such as windows-1252 [default: UTF-8, or what a byte order mark says]
    columns: The names of the columns of a CSV that has no header
    sheet: The sheet of a workbook to read [default: the only one that has the columns]
    from_table: The table to read, where the input is a database's URL
    query: The SELECT whose rows to read, where the input is a database's URL
    event_id: Drop a user's repeats of an event with this id; the earliest stays; repeat it for an id of several columns
    anonymous_id: Give a row with no user to the one user whom this id is seen with
    alias: A value here is another id of the row's user; repeatable
    null: This text is no id, as `NULL` and its kin are not; `none` keeps every id as it is written; repeatable
    real_id: This text is a real id, however it looks and however many rows it has; repeatable
    session_id: A user's rows with one value here are one session, in place of --gap
    valid_from: Set aside rows from before this time
    received_time: The column of the time at which a row was received, for --max-skew
    max_skew: Set aside rows whose time is further than this from --received-time
    skip_bad_rows: Set aside rows that cannot be read, where the run would fail
    gap: A session ends at a gap of more than this [default: 30m]
    as_of: The time through which the data is complete; later rows are ignored
    complete_through: The time through which the data is complete; no row is ignored [default: the last row that is not
        a stray]
    timezone: The zone of times with no offset, and of calendar periods [default: UTC]
    decimal: The decimal mark of numbers like 1,250 [default: what the column's other values show]
    derive: Make a property, such as "source=first(utm_source)"; `event=` renames events; repeatable
    define: Make a custom event, such as "big=event = 'buy' AND amount >= 100"; repeatable
    where: Keep only the rows that fit this SQL condition; repeatable
    only_users: Keep only the users in this table
    except_users: Leave out the users in this table
    sample: Keep this share of users, the same ones in every run
    max_user_events: Leave out users with more rows than this, as likely bots
    max_rejects: Fail if more than this share of rows is set aside
    attributes: Join this table of users; its columns then serve as properties
    attributes_id: The id's column in --attributes [default: a usual name]
    attributes_time: The column in --attributes of each user's time of assignment; earlier entries are ignored
    pipeline: Take the sources and settings from this pipeline file; flags win
    name: The analysis in that file [default: its only one of this kind]
    set: Give a variable of that file its value; repeatable
    quiet: Print only warnings and errors on stderr
    threads: How many threads work [default: one for each core]
    memory: The memory budget, such as 2GiB; rows past it spill to disk [default: half of the machine's or container's]
    temp_dir: Where spilled rows go [default: $TMPDIR, or /tmp]
    """
    return answer("sessionize", locals(), COMMA_LISTS)


def segment(
    events: Events | None = None,
    *,
    step: Text | Sequence[Text] | None = None,
    within: Text | None = None,
    step_within: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    sequence: Literal["loose", "strict", "any"] | None = None,
    ties: Literal["either", "later", "sorted"] | None = None,
    scope: Literal["user", "session"] | None = None,
    entry: Literal["any", "first", "restart"] | None = None,
    count: Literal["users", "sessions", "attempts"] | None = None,
    mature: bool = False,
    exclude: Text | Sequence[Text] | None = None,
    exclude_between: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    hold: Text | Sequence[Text] | None = None,
    optional: int | Sequence[int] | None = None,
    by: Text | Sequence[Text] | None = None,
    per: Literal["day", "week", "month"] | None = None,
    top: int | None = None,
    compare: Text | Mapping[Any, Text] | None = None,
    assigned: bool = False,
    expect_split: Text | None = None,
    metric: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    from_: Text | None = None,
    to: Text | None = None,
    check_ties: bool = False,
    context: Text | Sequence[Text] | None = None,
    context_within: Text | None = None,
    context_ignore: Text | Sequence[Text] | None = None,
    context_keep: Text | Sequence[Text] | None = None,
    split_event: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    at_step: int | None = None,
    outcome: Literal["completed", "dropped", "pending"] | None = None,
    output: PathLike | None = None,
    table: Text | None = None,
    group: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    user: Text | Sequence[Text] | None = None,
    time: Text | Sequence[Text] | None = None,
    event: Text | None = None,
    event_name: Text | None = None,
    order: Text | Sequence[Text] | None = None,
    keep: Text | Sequence[Text] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    time_format: Text | None = None,
    input_timezone: Text | None = None,
    epoch_timezone: Text | None = None,
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog", "umami", "none"] | None = None,
    input_format: Literal["parquet", "csv", "json", "arrow", "access-log"] | None = None,
    delimiter: Text | None = None,
    encoding: Text | None = None,
    columns: Text | Sequence[Text] | None = None,
    sheet: Text | None = None,
    from_table: Text | None = None,
    query: Text | None = None,
    event_id: Text | Sequence[Text] | None = None,
    anonymous_id: Text | None = None,
    alias: Text | Sequence[Text] | None = None,
    null: Text | Sequence[Text] | None = None,
    real_id: Text | Sequence[Text] | None = None,
    session_id: Text | None = None,
    valid_from: Text | None = None,
    received_time: Text | None = None,
    max_skew: Text | None = None,
    skip_bad_rows: bool = False,
    gap: Text | None = None,
    as_of: Text | None = None,
    complete_through: Text | None = None,
    timezone: Text | None = None,
    decimal: Literal["point", "comma"] | None = None,
    derive: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    define: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    where: Text | Sequence[Text] | None = None,
    only_users: Users | None = None,
    except_users: Users | None = None,
    sample: Text | None = None,
    max_user_events: int | None = None,
    max_rejects: Text | None = None,
    attributes: Users | None = None,
    attributes_id: Text | None = None,
    attributes_time: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> pa.Table:
    """Counts a funnel, such as `step=["view", "buy"], within="1d"`.

    step: An event for the next step; `a|b` is any of them. Give it once for each step
    within: The last step is at most this long after the first
    step_within: Step K is at most this long after the step before, such as 3=5m; repeatable
    sequence: How the steps follow one another [default: loose]
    ties: How rows of equal time fill steps [default: either, or sorted with --order]
    scope: Where a chain of steps must lie [default: user]
    entry: Which rows of the first step start an attempt [default: any]
    count: What counts once [default: users]
    mature: Count only those who have had their full time, each by their first entry
    exclude: This event ends an attempt; repeatable
    exclude_between: This event ends an attempt between two steps, such as 2..3=cancel; repeatable
    hold: All steps have the same value in this column; repeatable
    optional: Step K is counted, but may be skipped; repeatable
    by: Group by this column at the first step, or at step K with COL@K; repeatable
    per: Group by the period of the first step
    top: Keep the N largest groups, and count the rest as one
    compare: Give each group's difference from the one with this value, such as arm=control
    assigned: Make each user's row in --attributes the first step, at --attributes-time
    expect_split: The sizes that the arms should have, such as control=90%,new=10% [default: equal]
    metric: Count or sum the rows in each window, such as revenue=sum:amount@buy; repeatable
    from_: Count attempts that start at or after this time
    to: Count attempts that start at or before this time
    check_ties: Say how many would reach another depth under --ties later
    context: Also write the rows around and between the steps: `all`, or the events of interest
    context_within: Context reaches this far before the first step and after the last [default: to the session's edge]
    context_ignore: Leave these events out of the context
    context_keep: Copy these properties into the context's rows
    split_event: In the context, name this event's rows by a property, such as page_view=page; repeatable
    at_step: Only those who reached step K; with --outcome dropped or pending, those who are so at step K
    outcome: Only those with this outcome
    output: Write every table as Parquet to this folder: absent, empty or an earlier output
    table: Print this table in place of the headline
    group: With --table, only this group's rows, such as plan=free; the column alone for null; repeatable

    `sessionize` explains the other keywords.
    """
    return answer("segment", locals(), COMMA_LISTS)


def match(
    events: Events | None = None,
    *,
    pattern: Text | None = None,
    within: Text | None = None,
    scope: Literal["user", "session"] | None = None,
    incomplete: bool = False,
    only: Text | Sequence[Text] | None = None,
    ignore: Text | Sequence[Text] | None = None,
    by: Text | Sequence[Text] | None = None,
    per: Literal["day", "week", "month"] | None = None,
    top: int | None = None,
    compare: Text | Mapping[Any, Text] | None = None,
    assigned: bool = False,
    expect_split: Text | None = None,
    from_: Text | None = None,
    to: Text | None = None,
    outcome: Literal["complete", "incomplete"] | None = None,
    output: PathLike | None = None,
    table: Text | None = None,
    group: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    user: Text | Sequence[Text] | None = None,
    time: Text | Sequence[Text] | None = None,
    event: Text | None = None,
    event_name: Text | None = None,
    order: Text | Sequence[Text] | None = None,
    keep: Text | Sequence[Text] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    time_format: Text | None = None,
    input_timezone: Text | None = None,
    epoch_timezone: Text | None = None,
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog", "umami", "none"] | None = None,
    input_format: Literal["parquet", "csv", "json", "arrow", "access-log"] | None = None,
    delimiter: Text | None = None,
    encoding: Text | None = None,
    columns: Text | Sequence[Text] | None = None,
    sheet: Text | None = None,
    from_table: Text | None = None,
    query: Text | None = None,
    event_id: Text | Sequence[Text] | None = None,
    anonymous_id: Text | None = None,
    alias: Text | Sequence[Text] | None = None,
    null: Text | Sequence[Text] | None = None,
    real_id: Text | Sequence[Text] | None = None,
    session_id: Text | None = None,
    valid_from: Text | None = None,
    received_time: Text | None = None,
    max_skew: Text | None = None,
    skip_bad_rows: bool = False,
    gap: Text | None = None,
    as_of: Text | None = None,
    complete_through: Text | None = None,
    timezone: Text | None = None,
    decimal: Literal["point", "comma"] | None = None,
    derive: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    define: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    where: Text | Sequence[Text] | None = None,
    only_users: Users | None = None,
    except_users: Users | None = None,
    sample: Text | None = None,
    max_user_events: int | None = None,
    max_rejects: Text | None = None,
    attributes: Users | None = None,
    attributes_id: Text | None = None,
    attributes_time: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> pa.Table:
    """Finds a pattern, such as `pattern="cart ~10m pay"`.

    pattern: A regular expression over events, such as '(home plan){2,} .* finish' or 'cart ~10m pay'
    within: A flow's last row is at most this long after its first
    scope: Where a flow must lie [default: user]
    incomplete: Also find the flows that began and did not complete
    only: Drop the rows of all other events first, which changes what is adjacent
    ignore: Drop the rows of these events first, which changes what is adjacent
    by: Group by this column on a flow's first row; repeatable
    per: Group by the period of a flow's first row
    top: Keep the N groups with the most users, and count the rest as one
    compare: Give each group's difference from the one with this value, such as arm=control
    assigned: Count everyone in --attributes, from their --attributes-time, whether or not they have events
    expect_split: The sizes that the arms of --assigned should have, such as control=90%,new=10% [default: equal]
    from_: Count flows that start at or after this time
    to: Count flows that start at or before this time
    outcome: Print only such flows of --table flows or flow_events, or the users of flow_users who have one
    output: Write every table as Parquet to this folder: absent, empty or an earlier output
    table: Print this table in place of the headline
    group: With --table, only this group's rows, such as plan=free; the column alone for null; repeatable

    `sessionize` explains the other keywords.
    """
    return answer("match", locals(), COMMA_LISTS)


def retention(
    events: Events | None = None,
    *,
    start: Text | None = None,
    start_where: Text | None = None,
    return_: Text | None = None,
    min_returns: int | None = None,
    period: Literal["day", "week", "month"] | None = None,
    week_start: Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] | None = None,
    rolling: bool = False,
    periods: int | None = None,
    kind: Literal["on", "after"] | None = None,
    horizon: int | None = None,
    brackets: Text | Sequence[Text] | None = None,
    cohort: Literal["first", "every"] | None = None,
    from_: Text | None = None,
    to: Text | None = None,
    mature: bool = False,
    lag: Text | None = None,
    by: Text | Sequence[Text] | None = None,
    top: int | None = None,
    compare: Text | Mapping[Any, Text] | None = None,
    tiers: int | Sequence[int] | None = None,
    tier_periods: int | None = None,
    metric: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    users: Users | None = None,
    users_id: Text | None = None,
    users_time: Text | None = None,
    cell: Text | None = None,
    state: PathLike | None = None,
    forget: PathLike | Sequence[PathLike] | None = None,
    check: bool = False,
    check_from: Text | None = None,
    tolerance: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    approx: bool = False,
    precision: int | None = None,
    theta: bool = False,
    among: PathLike | None = None,
    output: PathLike | None = None,
    table: Text | None = None,
    group: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    user: Text | Sequence[Text] | None = None,
    time: Text | Sequence[Text] | None = None,
    event: Text | None = None,
    event_name: Text | None = None,
    order: Text | Sequence[Text] | None = None,
    keep: Text | Sequence[Text] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    time_format: Text | None = None,
    input_timezone: Text | None = None,
    epoch_timezone: Text | None = None,
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog", "umami", "none"] | None = None,
    input_format: Literal["parquet", "csv", "json", "arrow", "access-log"] | None = None,
    delimiter: Text | None = None,
    encoding: Text | None = None,
    columns: Text | Sequence[Text] | None = None,
    sheet: Text | None = None,
    from_table: Text | None = None,
    query: Text | None = None,
    event_id: Text | Sequence[Text] | None = None,
    anonymous_id: Text | None = None,
    alias: Text | Sequence[Text] | None = None,
    null: Text | Sequence[Text] | None = None,
    real_id: Text | Sequence[Text] | None = None,
    session_id: Text | None = None,
    valid_from: Text | None = None,
    received_time: Text | None = None,
    max_skew: Text | None = None,
    skip_bad_rows: bool = False,
    gap: Text | None = None,
    as_of: Text | None = None,
    complete_through: Text | None = None,
    timezone: Text | None = None,
    decimal: Literal["point", "comma"] | None = None,
    derive: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    define: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    where: Text | Sequence[Text] | None = None,
    only_users: Users | None = None,
    except_users: Users | None = None,
    sample: Text | None = None,
    max_user_events: int | None = None,
    max_rejects: Text | None = None,
    attributes: Users | None = None,
    attributes_id: Text | None = None,
    attributes_time: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> pa.Table:
    """Counts who came back in each period.

    start: The event that puts a user in a cohort; a|b is any of them [default: any event]
    start_where: Keep only the users whose start row fits this SQL condition
    return_: The event that counts as coming back; a|b is any of them [default: any event]
    min_returns: Coming back takes this many return events within one period [default: 1]
    period: The length of cohorts and of periods [default: day]
    week_start: The day on which a week begins [default: monday]
    rolling: Count days or weeks as elapsed time from each user's own start
    periods: The last period to show [default: 30]
    kind: When a user counts as retained in period n [default: on]
    horizon: With --kind after, look no further than this period
    brackets: Count users who are active in any period of each range, such as 1-2,3-7
    cohort: Which of a user's starts put them in a cohort [default: first]
    from_: Count only users who started at this time or later
    to: Count only users who started at this time or earlier
    mature: Keep only cohorts whose every period is complete
    lag: Keep a period incomplete for this long after it ends, while late events arrive
    by: Group by this column of the start row, or of --users; repeatable
    top: Keep the N groups with the most users, and count the rest as one
    compare: Add to `curve` the difference of each group from this one, with its 95% interval
    tiers: Group users by their number of events in the first period, with tiers that begin at these numbers
    tier_periods: --tiers counts the events of this many periods from the start [default: 1]
    metric: Measure each cell, such as spend=sum:amount@purchase, orders=count:purchase or pages=distinct:url;
        repeatable
    users: Take starts and groups from this table of users, such as installs
    users_id: The id's column in --users [default: a usual name]
    users_time: The start time's column in --users
    cell: Narrow the `users` table to one cell, such as 2025-01-31:7
    state: Keep daily activity in this folder between runs, and read only files that it has not seen
    forget: Drop from --state the files at this path, under this folder or fitting this glob; repeatable
    check: Validate the data and the answer, write the `checks` table, and exit 3 on a failure
    check_from: Check only days from this one on
    tolerance: How far a check may be off, such as thin_day=70%; repeatable
    approx: Answer from mergeable sketches, with bounds, and store them in the `sketches` table
    precision: A sketch has 2^BITS registers; each two more bits halve its error [default: 12, for 1.6%]
    theta: Store theta sketches too, which --among needs
    among: Count only the users in this theta sketch: a file of its bytes, or the output of a run with --theta
    output: Write every table as Parquet to this folder: absent, empty or an earlier output
    table: Print this table in place of the headline
    group: With --table, only this group's rows, such as plan=free; the column alone for null; repeatable

    `sessionize` explains the other keywords.
    """
    return answer("retention", locals(), COMMA_LISTS)


def trend(
    events: Events | None = None,
    *,
    metric: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    per: Literal["hour", "day", "week", "month", "all"] | None = None,
    week_start: Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] | None = None,
    by: Text | Sequence[Text] | None = None,
    top: int | None = None,
    from_: Text | None = None,
    to: Text | None = None,
    previous: bool = False,
    at: Text | None = None,
    counted_in: Text | None = None,
    output: PathLike | None = None,
    table: Text | None = None,
    group: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    user: Text | Sequence[Text] | None = None,
    time: Text | Sequence[Text] | None = None,
    event: Text | None = None,
    event_name: Text | None = None,
    order: Text | Sequence[Text] | None = None,
    keep: Text | Sequence[Text] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    time_format: Text | None = None,
    input_timezone: Text | None = None,
    epoch_timezone: Text | None = None,
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog", "umami", "none"] | None = None,
    input_format: Literal["parquet", "csv", "json", "arrow", "access-log"] | None = None,
    delimiter: Text | None = None,
    encoding: Text | None = None,
    columns: Text | Sequence[Text] | None = None,
    sheet: Text | None = None,
    from_table: Text | None = None,
    query: Text | None = None,
    event_id: Text | Sequence[Text] | None = None,
    anonymous_id: Text | None = None,
    alias: Text | Sequence[Text] | None = None,
    null: Text | Sequence[Text] | None = None,
    real_id: Text | Sequence[Text] | None = None,
    session_id: Text | None = None,
    valid_from: Text | None = None,
    received_time: Text | None = None,
    max_skew: Text | None = None,
    skip_bad_rows: bool = False,
    gap: Text | None = None,
    as_of: Text | None = None,
    complete_through: Text | None = None,
    timezone: Text | None = None,
    decimal: Literal["point", "comma"] | None = None,
    derive: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    define: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    where: Text | Sequence[Text] | None = None,
    only_users: Users | None = None,
    except_users: Users | None = None,
    sample: Text | None = None,
    max_user_events: int | None = None,
    max_rejects: Text | None = None,
    attributes: Users | None = None,
    attributes_id: Text | None = None,
    attributes_time: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> pa.Table:
    """Works out metrics by period and group, such as `metric={"revenue": "sum:amount@buy"}`.

    metric: Such as buyers=users:buy, revenue=sum:amount@buy or each=ratio:revenue/buyers; repeatable [default:
        events=count and users=users]
    per: The period, on the calendar of --timezone [default: day]
    week_start: The day on which a week begins [default: monday]
    by: Group by this column on each row; repeatable
    top: Keep the N groups with the most counted rows, and count the rest as one
    from_: Count rows at or after this time
    to: Count rows at or before this time
    previous: Add NAME_previous, the value as many periods earlier as are shown; needs --from
    at: With --table users: only the period that holds this date, or the hour that begins at this time
    counted_in: With --table users: only those who count in this metric
    output: Write every table as Parquet to this folder: absent, empty or an earlier output
    table: Print this table in place of the headline
    group: With --table, only this group's rows, such as plan=free; the column alone for null; repeatable

    `sessionize` explains the other keywords.
    """
    return answer("trend", locals(), COMMA_LISTS)


def aggregate(
    folders: PathLike | Sequence[PathLike],
    *,
    aggregators: Text | Sequence[Text] | None = None,
    path_depth: int | None = None,
    pattern_length: int | None = None,
    min_support: Text | None = None,
    max_rows: int | None = None,
    output: PathLike | None = None,
    table: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> pa.Table:
    """Merges the output folders of one analysis.

    aggregators: Make only these tables of a funnel or a pattern, such as paths,drivers or routes [default: all]
    path_depth: Follow paths for this many rows [default: 5]
    pattern_length: Look for patterns of up to this many events [default: 4]
    min_support: Keep the patterns found in this share of attempts [default: 1%]
    max_rows: Cut event_counts, paths, patterns and drivers to about this many rows each [default: 4000]
    output: Write every table as Parquet to this folder: absent, empty or an earlier output
    table: Print this table in place of the headline

    `sessionize` explains the other keywords.
    """
    return answer("aggregate", locals(), COMMA_LISTS)


def explore(
    events: Events | None = None,
    *,
    port: int | None = None,
    user: Text | Sequence[Text] | None = None,
    time: Text | Sequence[Text] | None = None,
    event: Text | None = None,
    event_name: Text | None = None,
    order: Text | Sequence[Text] | None = None,
    keep: Text | Sequence[Text] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    time_format: Text | None = None,
    input_timezone: Text | None = None,
    epoch_timezone: Text | None = None,
    preset: Literal["ga4", "snowplow", "segment", "amplitude", "mixpanel", "posthog", "umami", "none"] | None = None,
    input_format: Literal["parquet", "csv", "json", "arrow", "access-log"] | None = None,
    delimiter: Text | None = None,
    encoding: Text | None = None,
    columns: Text | Sequence[Text] | None = None,
    sheet: Text | None = None,
    from_table: Text | None = None,
    query: Text | None = None,
    event_id: Text | Sequence[Text] | None = None,
    anonymous_id: Text | None = None,
    alias: Text | Sequence[Text] | None = None,
    null: Text | Sequence[Text] | None = None,
    real_id: Text | Sequence[Text] | None = None,
    session_id: Text | None = None,
    valid_from: Text | None = None,
    received_time: Text | None = None,
    max_skew: Text | None = None,
    skip_bad_rows: bool = False,
    gap: Text | None = None,
    as_of: Text | None = None,
    complete_through: Text | None = None,
    timezone: Text | None = None,
    decimal: Literal["point", "comma"] | None = None,
    derive: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    define: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    where: Text | Sequence[Text] | None = None,
    only_users: Users | None = None,
    except_users: Users | None = None,
    sample: Text | None = None,
    max_user_events: int | None = None,
    max_rejects: Text | None = None,
    attributes: Users | None = None,
    attributes_id: Text | None = None,
    attributes_time: Text | None = None,
    pipeline: PathLike | None = None,
    name: Text | None = None,
    set: Text | Sequence[Text] | Mapping[Any, Text] | None = None,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    temp_dir: PathLike | None = None,
) -> Explorer:
    """Starts the explorer, which serves until it is closed or Python ends.

    port: The port to listen on [default: a free one]

    `sessionize` explains the other keywords.
    """
    return Explorer(locals(), COMMA_LISTS)
