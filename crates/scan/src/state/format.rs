//! A store as it is on users' disks. A change here must keep earlier stores readable.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use eventrail_core::{Fault, is_default};
use eventrail_schema::Manifest;
use eventrail_schema::events::{BY_ERASE, EVENT, REJECTS, TIME, USER_ID, is_helper, rejects_schema};
use eventrail_source::Strength;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::extent::Extent;
use crate::shuffle::Key;

/// Raised only when an earlier release would misread a store.
pub const VERSION: u64 = 1;

/// The usable rows. `user_id` is as the file gave it, and may be null. Each part has the columns that its rows need,
/// and those of its [`super::index`].
pub const ROWS: &str = "rows";
/// What is known of ids beside those rows.
pub const LINKS: &str = "links";
/// Those that are kept in parts. `event_names` is written whole each time.
pub const TABLES: [&str; 3] = [ROWS, LINKS, REJECTS];

/// In every table, the number of the file that a row came from.
pub const FILE: &str = "_own_file";
pub const DEVICE: &str = "_own_device";
pub const EVENT_ID: &str = "_own_event_id";
pub const SESSION_ID: &str = "_own_session";
/// With a number after it.
pub const ORDER: &str = "_own_order_";
pub const OTHER_ID: &str = "_own_other";
/// Those that say whose a row or a link is.
pub const ID_COLUMNS: [&str; 3] = [USER_ID, DEVICE, OTHER_ID];
/// A place in this list: how far a link holds, or that the user was only seen, perhaps with that device.
pub const STRENGTH: &str = "_own_strength";
pub const STRENGTHS: [Option<Strength>; 5] =
    [None, Some(Strength::Alias), Some(Strength::Unless), Some(Strength::SignIn), Some(Strength::Merge)];

pub fn is_property(column: &str) -> bool {
    !is_helper(column) && ![USER_ID, TIME, EVENT].contains(&column)
}

/// The columns that every part of a table has.
pub fn schema(table: &str) -> SchemaRef {
    let text = |name| Field::new(name, DataType::Utf8, true);
    let mut fields = match table {
        ROWS => vec![text(USER_ID), Field::new(TIME, eventrail_core::arrays::time_type(), false), text(EVENT)],
        LINKS => vec![text(USER_ID), text(OTHER_ID), Field::new(STRENGTH, DataType::Int8, false)],
        _ => rejects_schema().fields().iter().map(|field| Field::clone(field)).collect(),
    };
    fields.push(Field::new(FILE, DataType::Int32, false));
    Arc::new(Schema::new(fields))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub path: String,
    /// The parts of one run were sorted together, and so have different users.
    pub run: u64,
    pub rows: u64,
    /// About what it takes in memory.
    pub bytes: u64,
    pub files: BTreeSet<i32>,
    /// Only in `rows`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub span: Option<Span>,
}

/// Where some rows lie, among users and in time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The high words of the first and the last key.
    pub keys: (u64, u64),
    pub times: (i64, i64),
    /// A time near the median, which no stray moves.
    pub middle: i64,
    /// The user of the last time.
    pub latest: Key,
}

impl Span {
    /// Of users with these keys, whose rows start at these places among some times.
    pub fn of(keys: &[Key], starts: &[usize], times: &[i64]) -> Self {
        let (first, last) = times.iter().fold((i64::MAX, i64::MIN), |all, &time| (all.0.min(time), all.1.max(time)));
        let row = times.iter().position(|&time| time == last).unwrap_or(0);
        let mut sample = Vec::from_iter(times.iter().copied().step_by(times.len().div_ceil(255)));
        sample.sort_unstable();
        Self {
            keys: (keys[0][0], keys[keys.len() - 1][0]),
            times: (first, last),
            middle: sample[sample.len() / 2],
            latest: keys[starts.partition_point(|&start| start <= row) - 1],
        }
    }
}

impl Part {
    pub fn table(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    pub fn span(&self) -> Span {
        self.span.unwrap_or_default()
    }
}

/// The most that some parts weigh at once, if each is held from its first key to its last.
pub fn most_held<'p>(parts: impl Iterator<Item = &'p Part>, weight: impl Fn(&Part) -> u64) -> u64 {
    let ends = |part: &Part| [(part.span().keys.0, false, weight(part)), (part.span().keys.1, true, weight(part))];
    let (mut ends, mut held, mut most) = (Vec::from_iter(parts.flat_map(ends)), 0, 0);
    ends.sort_unstable();
    for (_, is_last, weight) in ends {
        held = if is_last { held - weight } else { held + weight };
        most = most.max(held);
    }
    most
}

/// What reading some files showed, beside their rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Traits {
    pub rows_read: u64,
    pub set_aside: BTreeMap<String, u64>,
    pub erased: u64,
    pub has_anonymous_ids: bool,
    pub has_event_ids: bool,
    pub has_links: bool,
    pub order_columns: usize,
    pub has_unordered_rows: bool,
    /// The property that holds `--event-id`.
    pub event_id: Option<String>,
    /// Of the rows that are stored, in the store's zone.
    pub days: Extent,
}

impl Traits {
    pub fn merge(&mut self, other: &Self) {
        self.rows_read += other.rows_read;
        self.erased += other.erased;
        self.days.merge(&other.days);
        other.set_aside.iter().for_each(|(reason, rows)| *self.set_aside.entry(reason.clone()).or_default() += rows);
        self.has_anonymous_ids |= other.has_anonymous_ids;
        self.has_event_ids |= other.has_event_ids;
        self.has_links |= other.has_links;
        self.has_unordered_rows |= other.has_unordered_rows;
        self.order_columns = self.order_columns.max(other.order_columns);
        self.event_id = self.event_id.take().into_iter().chain(other.event_id.clone()).min();
    }

    /// With no count of events, which only a question can tell from repeats.
    pub fn receipt(&self) -> eventrail_schema::Receipt {
        let mut receipt = eventrail_schema::Receipt::default();
        (receipt.rows_read, receipt.set_aside) = (self.rows_read, self.set_aside.clone());
        receipt.filtered.extend((self.erased > 0).then(|| (BY_ERASE.into(), self.erased)));
        receipt
    }
}

/// The manifest's facts: all that a question needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    pub store_version: u64,
    pub files: u64,
    pub traits: Traits,
    /// Each that a file has, in the files' order.
    pub layouts: Vec<Layout>,
    pub parts: Vec<Part>,
}

impl Contents {
    pub fn of(manifest: &Manifest, name: impl std::fmt::Display) -> Result<Self> {
        match manifest.facts.get("store_version").and_then(|version| version.as_u64()) {
            Some(VERSION) => manifest.facts(),
            version => Err(Fault::data(format!("the store {name} has version {}", version.unwrap_or(0)))
                .cause(format!("this release reads version {VERSION}"))
                .help("upgrade Eventrail, or build a new store in another folder")
                .into()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRecord {
    pub number: i32,
    /// Its source's index and its path, which give the order of a run over all the files.
    pub place: (usize, String),
    pub traits: Traits,
    pub layout: Layout,
    /// Each flag that names a column which it lacks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lacking: Vec<String>,
}
