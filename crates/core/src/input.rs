//! Where events come from, and which of them count.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::number::Decimal;
use crate::text_value::one_or_more;
use crate::{Duration, Listed, Moment, Share, Zone, is_default};

/// One stream of events: raw files from any number of sources, or folders that `sessionize` wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    pub sources: Vec<Source>,
    pub stream: StreamOptions,
    /// Whether a pipeline file gave these, so that what they leave out is not taken from a store or a state.
    #[serde(skip)]
    #[doc(hidden)]
    pub inherits_nothing: bool,
}

impl Input {
    /// These files, folders or globs, with every option at its default.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self::joining(vec![Source::new(paths, SourceOptions::default())], StreamOptions::default())
    }

    pub fn joining(sources: Vec<Source>, stream: StreamOptions) -> Self {
        Self { sources, stream, inherits_nothing: false }
    }
}

/// Files that are read with the same options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// Files, folders, globs and URLs; `-` is standard input.
    pub paths: Vec<PathBuf>,
    pub options: SourceOptions,
    /// No `key=value` folder at or above this one is a partition. By default it is the working folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub home: Option<PathBuf>,
    /// Of the one file of a source that an earlier listing was taken apart into.
    #[doc(hidden)]
    #[serde(skip)]
    pub listed: Option<Arc<Listed>>,
}

impl Source {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>, options: SourceOptions) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), options, home: None, listed: None }
    }
}

/// How raw files become events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Raw files", about = None, long_about = None)]
#[non_exhaustive]
pub struct SourceOptions {
    /// The user's column, or a dotted path; repeat it for an id of several columns [default: a usual name]
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub user: Vec<String>,
    /// The time's column; twice for a date and a time of day; `none` if only --order orders [default: a usual name]
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default", deserialize_with = "one_or_more")]
    pub time: Vec<String>,
    /// The event name's column [default: a usual name]
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub event: Option<String>,
    /// Give every row this event name, for a log with no event column
    #[arg(long, value_name = "NAME", conflicts_with = "event")]
    #[serde(skip_serializing_if = "is_default")]
    pub event_name: Option<String>,
    /// A column that orders rows of equal time, digits as numbers; repeatable
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub order: Vec<String>,
    /// Keep only these properties [default: all]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    #[serde(skip_serializing_if = "is_default")]
    pub keep: Vec<String>,
    /// The unit of a numeric time [default: the one that puts it in 1990-2100]
    #[arg(long, value_name = "UNIT")]
    #[serde(skip_serializing_if = "is_default")]
    pub time_unit: Option<TimeUnit>,
    /// The layout of a time, as in strftime, such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "LAYOUT", conflicts_with = "time_unit")]
    #[serde(skip_serializing_if = "is_default")]
    pub time_format: Option<String>,
    /// The zone in which the files write times with no offset [default: --timezone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    #[serde(skip_serializing_if = "is_default")]
    pub input_timezone: Option<Zone>,
    /// The zone on whose clocks the files' epochs were written [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    #[serde(skip_serializing_if = "is_default")]
    pub epoch_timezone: Option<Zone>,
    /// Fill in the flags for a vendor's export, or `none` [default: found from the columns, if there is no --user]
    #[arg(long, value_name = "VENDOR")]
    #[serde(skip_serializing_if = "is_default")]
    pub preset: Option<Preset>,
    /// The files' format [default: found from their contents]
    #[arg(long, value_name = "FORMAT")]
    #[serde(skip_serializing_if = "is_default")]
    pub input_format: Option<InputFormat>,
    /// What separates a CSV's fields: a character, `tab`, or `space` for runs of spaces
    #[arg(long, value_name = "CHAR")]
    #[serde(skip_serializing_if = "is_default")]
    pub delimiter: Option<String>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Option<String>,
    /// The names of the columns of a CSV that has no header
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[serde(skip_serializing_if = "is_default")]
    pub columns: Vec<String>,
    /// The sheet of a workbook to read [default: the only one that has the columns]
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "is_default")]
    pub sheet: Option<String>,
    /// The table to read, where the input is a database's URL
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "is_default")]
    pub from_table: Option<String>,
    /// The SELECT whose rows to read, where the input is a database's URL
    #[arg(long, value_name = "SQL", conflicts_with = "from_table")]
    #[serde(skip_serializing_if = "is_default")]
    pub query: Option<String>,
    /// Drop a user's repeats of an event with this id; the earliest stays; repeat it for an id of several columns
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default", deserialize_with = "one_or_more")]
    pub event_id: Vec<String>,
    /// Give a row with no user to the one user whom this id is seen with
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub anonymous_id: Option<String>,
    /// A value here is another id of the row's user; repeatable
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub alias: Vec<String>,
    /// This text is no id, as `NULL` and its kin are not; `none` keeps every id as it is written; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[serde(skip_serializing_if = "is_default")]
    pub null: Vec<String>,
    /// This text is a real id, however it looks and however many rows it has; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[serde(skip_serializing_if = "is_default")]
    pub real_id: Vec<String>,
    /// A user's rows with one value here are one session, in place of --gap
    #[arg(long, value_name = "COL", conflicts_with = "gap")]
    #[serde(skip_serializing_if = "is_default")]
    pub session_id: Option<String>,
    /// Set aside rows from before this time
    #[arg(long, value_name = "TIME")]
    #[serde(skip_serializing_if = "is_default")]
    pub valid_from: Option<Moment>,
    /// The column of the time at which a row was received, for --max-skew
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub received_time: Option<String>,
    /// Set aside rows whose time is further than this from --received-time
    #[arg(long, value_name = "DURATION")]
    #[serde(skip_serializing_if = "is_default")]
    pub max_skew: Option<Duration>,
    /// Set aside rows that cannot be read, where the run would fail
    #[arg(long)]
    #[serde(skip_serializing_if = "is_default")]
    pub skip_bad_rows: bool,
}

/// What is done to the events of all sources together, before any analysis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Events", about = None, long_about = None)]
#[non_exhaustive]
pub struct StreamOptions {
    /// A session ends at a gap of more than this [default: 30m]
    #[arg(long, value_name = "DURATION")]
    #[serde(skip_serializing_if = "is_default")]
    pub gap: Option<Duration>,
    /// The time through which the data is complete; later rows are ignored
    #[arg(long, value_name = "TIME")]
    #[serde(skip_serializing_if = "is_default")]
    pub as_of: Option<Moment>,
    /// The time through which the data is complete; no row is ignored [default: the last row that is not a stray]
    #[arg(long, value_name = "TIME", conflicts_with = "as_of")]
    #[serde(skip_serializing_if = "is_default")]
    pub complete_through: Option<Moment>,
    /// The zone of times with no offset, and of calendar periods [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    #[serde(skip_serializing_if = "is_default")]
    pub timezone: Option<Zone>,
    /// The decimal mark of numbers like 1,250 [default: what the column's other values show]
    #[arg(long, value_name = "MARK")]
    #[serde(skip_serializing_if = "is_default")]
    pub decimal: Option<Decimal>,
    /// Make a property, such as "source=first(utm_source)"; `event=` renames events; repeatable
    #[arg(long, value_name = "NAME=EXPRESSION")]
    #[serde(skip_serializing_if = "is_default")]
    pub derive: Vec<String>,
    /// Make a custom event, such as "big=event = 'buy' AND amount >= 100"; repeatable
    #[arg(long, value_name = "NAME=CONDITION")]
    #[serde(skip_serializing_if = "is_default")]
    pub define: Vec<String>,
    /// Keep only the rows that fit this SQL condition; repeatable
    #[arg(long = "where", value_name = "CONDITION")]
    #[serde(rename = "where", skip_serializing_if = "is_default")]
    pub filter: Vec<String>,
    /// Keep only the users in this table
    #[arg(long, value_name = "FILE")]
    #[serde(skip_serializing_if = "is_default")]
    pub only_users: Option<PathBuf>,
    /// Leave out the users in this table
    #[arg(long, value_name = "FILE")]
    #[serde(skip_serializing_if = "is_default")]
    pub except_users: Option<PathBuf>,
    /// Keep this share of users, the same ones in every run
    #[arg(long, value_name = "PERCENT")]
    #[serde(skip_serializing_if = "is_default")]
    pub sample: Option<Share>,
    /// Leave out users with more rows than this, as likely bots
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "is_default")]
    pub max_user_events: Option<u64>,
    /// Fail if more than this share of rows is set aside
    #[arg(long, value_name = "PERCENT")]
    #[serde(skip_serializing_if = "is_default")]
    pub max_rejects: Option<Share>,
    /// Join this table of users; its columns then serve as properties
    #[arg(long, value_name = "FILE")]
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: Option<PathBuf>,
    /// The id's column in --attributes [default: a usual name]
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub attributes_id: Option<String>,
    /// The column in --attributes of each user's time of assignment; earlier entries are ignored
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "is_default")]
    pub attributes_time: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TimeUnit {
    S,
    Ms,
    Us,
    Ns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Preset {
    Ga4,
    Snowplow,
    Segment,
    Amplitude,
    Mixpanel,
    Posthog,
    Umami,
    None,
    /// The table in which a state keeps the ids that belong together.
    #[value(skip)]
    #[doc(hidden)]
    #[serde(skip_deserializing)]
    State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputFormat {
    Parquet,
    Csv,
    /// JSON lines, or one array
    #[value(alias = "jsonl", alias = "ndjson")]
    Json,
    /// Arrow IPC, as a file or a stream
    Arrow,
    /// A web server's log, in the common or the combined format
    #[serde(rename = "access-log")]
    AccessLog,
}

impl StreamOptions {
    /// The tables of users that it names.
    #[doc(hidden)]
    pub fn tables_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.attributes, &mut self.only_users, &mut self.except_users].into_iter().flatten()
    }

    /// The time through which the data is complete, if it says.
    #[doc(hidden)]
    pub fn end(&self) -> Option<i64> {
        Some(self.complete_through.or(self.as_of)?.end(&self.timezone.clone().unwrap_or_default()))
    }

    /// The time after which rows are ignored. In a manifest, `as_of` repeats `complete_through` where none are.
    #[doc(hidden)]
    pub fn cut(&self) -> Option<i64> {
        let as_of = self.as_of.filter(|&as_of| Some(as_of) != self.complete_through)?;
        Some(as_of.end(&self.timezone.clone().unwrap_or_default()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// Anywhere in a user's rows
    #[default]
    User,
    /// Within one session
    Session,
}
