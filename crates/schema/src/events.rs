//! The names of `sessionize`'s tables and of their fixed columns.

pub const EVENTS: &str = "events";
pub const SESSIONS: &str = "sessions";
pub const EVENT_NAMES: &str = "event_names";
pub const IDENTITIES: &str = "identities";
pub const REJECTS: &str = "rejects";

pub const USER_ID: &str = "user_id";
pub const TIME: &str = "time";
pub const EVENT: &str = "event";
pub const SESSION: &str = "session";
/// True on each user's first row, which spares a reader the ids.
pub const FIRST: &str = "_first";
/// The user's time of assignment, from `--attributes-time`.
pub const ASSIGNED: &str = "_assigned";

/// A property of one of these names becomes `raw_NAME`.
pub const RESERVED: [&str; 6] = [USER_ID, TIME, EVENT, SESSION, FIRST, ASSIGNED];
