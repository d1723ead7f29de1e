//! What every other crate builds on: values and columns, times, groups, statistics, remarks, faults and the options
//! for input. Nothing here opens a file or prints.
//!
//! Each options type is at once a set of flags, a block of YAML keys and the settings in a manifest, so the three
//! cannot drift apart.

pub mod amount;
pub mod arrays;
mod calendar;
pub mod cell;
mod column;
mod duration;
mod fault;
pub mod flags;
pub mod grid;
mod groups;
mod input;
pub mod json;
mod listed;
mod merge;
pub mod number;
mod remark;
mod run;
pub mod search;
mod selector;
mod share;
mod spelling;
pub mod stats;
pub mod table;
mod text_value;
pub mod time;
mod value;
pub mod words;

pub use calendar::{Calendar, DAY, Moment, Period, Span, Weekday, Zone, format_date, format_time};
pub use column::{Column, Memo, Rows, Values, has_any, mask_by, mask_by_code, mask_of};
pub use duration::Duration;
pub use fault::{Fault, FaultKind, did_you_mean};
pub use groups::{Group, GroupColumn, Grouped, Groups, MAX_GROUPS};
pub use input::{Input, InputFormat, Preset, Scope, Source, SourceOptions, StreamOptions, TimeUnit};
pub use listed::{Listed, StoredAs, TableColumn, TableFile};
pub use merge::{Gathered, Merge};
pub use remark::{Field, Remark};
pub use run::{Progress, Run, lock};
pub use selector::selector_names;
pub use share::Share;
pub use spelling::{Evidence, Spelling};
pub use text_value::is_default;
pub use value::{Distinct, Kind, Value, ValueList};
