//! `sessionize`'s tables, their fixed columns, and the facts in its manifest.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use eventrail_core::arrays::{coded_text_type, time_type};
use serde::{Deserialize, Serialize};

pub const SESSIONIZE: &str = "sessionize";

/// The stage of a folder that `sessionize --state` keeps, and the document in it that lists its files.
pub const STORE: &str = "store";
pub const STORE_RECORDS: &str = "store.json";
/// The document of a folder that an analysis keeps with `--state`, and its table of the ids that belong together.
pub const STATE_RECORDS: &str = "state.json";
pub const STATE_IDS: &str = "user_ids";
pub const STATE_OTHER_ID: &str = "other_id";
/// Begins the `user_id` of a person who is only a device, where an account has the same text.
pub const ANONYMOUS: &str = "anonymous:";
/// Begins what stands for an erased id in a store. Rows that are joined to it are left out, and counted by this cause.
pub const ERASED: &str = "\u{1}erased:";
pub const BY_ERASE: &str = "erase";

pub const EVENTS: &str = "events";
pub const SESSIONS: &str = "sessions";
pub const EVENT_NAMES: &str = "event_names";
pub const IDENTITIES: &str = "identities";
pub const BOTS: &str = "bots";
pub const REJECTS: &str = "rejects";
/// Its column of the value or the line at fault.
pub const DETAIL: &str = "detail";
/// For a file of `events`, one of the same name may list its rows in order of their events.
pub const BY_EVENT: &str = "_by_event";
/// There, a row's place in its file of `events`, from 0.
pub const EVENT_ROW: &str = "_own_event_row";

pub const USER_ID: &str = "user_id";
pub const TIME: &str = "time";
pub const EVENT: &str = "event";
pub const SESSION: &str = "session";
pub const START: &str = "start";
pub const END: &str = "end";
pub const ANONYMOUS_ID: &str = "anonymous_id";
/// True on each user's first row, which spares a reader the ids.
pub const FIRST: &str = "_first";
/// The user's time of assignment, from `--attributes-time`.
pub const ASSIGNED: &str = "_assigned";

/// With a number after it, a column that repeats one key of a nested property.
pub const KEY: &str = "_key_";

/// Begins the name of any other column that only a later stage needs.
const OWN: &str = "_own_";

pub fn is_helper(column: &str) -> bool {
    column.starts_with(OWN)
        || [FIRST, ASSIGNED].contains(&column)
        || column.strip_prefix(KEY).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// A property of one of these names becomes `raw_NAME`.
pub const RESERVED: [&str; 6] = [USER_ID, TIME, EVENT, SESSION, FIRST, ASSIGNED];

/// What a later stage needs to know of prepared events before it reads them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct EventFacts {
    /// The earliest time in the input, before any filter.
    pub first_time: Option<i64>,
    /// The same, leaving out days far before the rest.
    pub start: Option<i64>,
    /// Whether `--order` settled ties.
    pub ordered: bool,
    /// Whether `--gap` cut the sessions, and not `--session-id`.
    pub sessions_by_gap: bool,
    /// The property that holds `--event-id`.
    pub event_id: Option<String>,
    /// How many rows share their time with the row before and differ from it in name.
    pub name_ordered_ties: Option<u64>,
    /// The properties that are stored as text though some file types them as numbers.
    pub mixed: Vec<String>,
    /// The properties that came from `--attributes`.
    pub attributes: Vec<String>,

    pub keys: Vec<Key>,
}

/// A key of a nested property whose values a helper column holds too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub property: String,
    pub key: String,
    pub column: String,
    /// Whether a path that goes on inside the key's value can start from that column.
    pub leads_on: bool,
}

fn required<const N: usize>(columns: [(&str, DataType); N]) -> Vec<Field> {
    columns.into_iter().map(|(name, data_type)| Field::new(name, data_type, false)).collect()
}

pub fn events_schema(properties: Vec<Field>, has_assignments: bool) -> SchemaRef {
    let text = coded_text_type;
    let mut fields = required([(USER_ID, text()), (TIME, time_type()), (EVENT, text()), (SESSION, DataType::Int32)]);
    fields.extend(properties);
    fields.extend(required([(FIRST, DataType::Boolean)]));
    fields.extend(has_assignments.then(|| Field::new(ASSIGNED, time_type(), true)));
    Arc::new(Schema::new(fields))
}

pub fn sessions_schema() -> SchemaRef {
    Arc::new(Schema::new(required([
        (USER_ID, coded_text_type()),
        (SESSION, DataType::Int32),
        (START, time_type()),
        (END, time_type()),
        (EVENTS, DataType::Int32),
        ("first_event", coded_text_type()),
        ("last_event", coded_text_type()),
        (FIRST, DataType::Boolean),
    ])))
}

pub fn by_event_schema() -> SchemaRef {
    Arc::new(Schema::new(required([(EVENT, coded_text_type()), (EVENT_ROW, DataType::Int32), (TIME, time_type())])))
}

/// In order of the names' bytes.
pub fn event_names_schema() -> SchemaRef {
    Arc::new(Schema::new(required([(EVENT, DataType::Utf8), (EVENTS, DataType::Int64)])))
}

/// Each anonymous id or alias that was joined to a user.
pub fn identities_schema() -> SchemaRef {
    Arc::new(Schema::new(required([(ANONYMOUS_ID, DataType::Utf8), (USER_ID, DataType::Utf8)])))
}

/// The users whom `--max-user-events` left out.
pub fn bots_schema() -> SchemaRef {
    Arc::new(Schema::new(required([(USER_ID, DataType::Utf8)])))
}

pub fn rejects_schema() -> SchemaRef {
    let mut fields = required([("file", DataType::Utf8), ("row", DataType::Int64), ("reason", DataType::Utf8)]);
    fields.push(Field::new(DETAIL, DataType::Utf8, true));
    Arc::new(Schema::new(fields))
}
