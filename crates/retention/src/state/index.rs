//! What a state knows besides its rows: its flags, the files that it has seen, and which part holds each.
//!
//! It is stored as `state.json`, so a change here must keep earlier states readable.

use std::collections::BTreeMap;

use anyhow::Result;
use eventrail_core::{Fault, Kind, Merge, is_default};
use eventrail_scan::ledger::Ledger;
use eventrail_scan::{Day, Erased, Extent};
use eventrail_schema::Receipt;
use eventrail_schema::events::{STATE_IDS, STATE_RECORDS};
use eventrail_stage::MeterNotes;
use eventrail_store::Folder;
use serde::{Deserialize, Serialize};

use super::fixed::Fixed;

pub const INDEX: &str = STATE_RECORDS;
/// Raised only when an earlier release would misread a state.
const VERSION: u64 = 2;

/// The condensed rows; each user's count of each raw event on each date; and the ids that belong together.
pub const DAYS: &str = "user_days";
pub const COUNTS: &str = "user_counts";
pub const IDS: &str = STATE_IDS;

#[derive(Serialize, Deserialize)]
pub struct Index {
    state_version: u64,
    pub fixed: Fixed,
    #[serde(flatten)]
    pub ledger: Ledger,
    /// By the fingerprint of their source.
    pub parts: BTreeMap<String, Part>,
    /// `erase` adds to it.
    #[serde(default, skip_serializing_if = "Erased::is_empty")]
    pub erased: Erased,
}

/// What was made of one source file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Part {
    /// Its files in the state's folder.
    pub paths: Vec<String>,
    /// The counts alone.
    pub receipt: Receipt,
    /// The time through which the source was complete by itself.
    pub latest: Option<i64>,
    /// Of the events that `--where` kept.
    pub days: BTreeMap<i32, KeptDay>,
    /// Of each `--by`, where the source has that column.
    pub kinds: Vec<Option<Kind>>,
    /// The columns that the flags name and the source lacks.
    pub lacking: Vec<String>,
    /// None in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// For each date of a raw source: all its rows, and their first and last times.
    pub extent: BTreeMap<i32, (u64, i64, i64)>,
    pub notes: MeterNotes,
    #[serde(skip_serializing_if = "is_default")]
    pub has_devices: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_event_ids: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KeptDay {
    pub events: u64,
    /// The time of the last of them.
    pub last: i64,
}

impl Part {
    pub fn count(&mut self, date: i32, more: KeptDay) {
        let day = self.days.entry(date).or_insert(KeptDay { events: 0, ..more });
        *day = KeptDay { events: day.events + more.events, last: day.last.max(more.last) };
    }

    pub fn paths_in<'a>(&'a self, table: &'a str) -> impl Iterator<Item = &'a String> {
        self.paths.iter().filter(move |path| path.split('/').next() == Some(table))
    }

    pub fn has_ids(&self) -> bool {
        self.details.as_ref().is_some_and(|it| it.has_devices) || self.paths_in(IDS).next().is_some()
    }
}

impl Index {
    pub fn new(fixed: Fixed) -> Self {
        let (ledger, parts, erased) = Default::default();
        Self { state_version: VERSION, fixed, ledger, parts, erased }
    }

    pub fn read(folder: &Folder) -> Result<Self> {
        let name = folder.path().display();
        let bytes = folder.document(INDEX)?.ok_or_else(|| {
            Fault::usage(format!("{name} is not a state"))
                .help("give --state a folder that is absent, empty or a state")
        })?;
        #[derive(Deserialize)]
        struct Versioned {
            state_version: u64,
        }
        let Versioned { state_version } = serde_json::from_slice(&bytes)?;
        if !(1..=VERSION).contains(&state_version) {
            return Err(Fault::data(format!("the state {name} has version {state_version}"))
                .cause(format!("this release reads up to version {VERSION}"))
                .help("upgrade Eventrail, or build a new state in another folder")
                .into());
        }
        let mut index = Self { state_version: VERSION, ..serde_json::from_slice(&bytes)? };
        index.fixed.reads_as_format_1 |= state_version == 1;
        let zone = index.fixed.zone();
        for (fingerprint, part) in index.parts.iter().filter(|(_, part)| part.details.is_none()) {
            if let Some((&first, last)) = part.days.keys().next().zip(part.latest) {
                index.ledger.bound(fingerprint, zone.start_of(first), last);
            }
        }
        Ok(index)
    }

    /// The days of all the sources together, which tell the strays.
    pub fn extent(&self) -> Extent {
        let (zone, mut extent) = (self.fixed.zone(), Extent::default());
        for part in self.parts.values() {
            match part.details.as_ref().map(|it| &it.extent).filter(|days| !days.is_empty()) {
                Some(days) => days
                    .iter()
                    .for_each(|(&date, &(rows, first, last))| extent.add_day(date, Day { rows, first, last })),
                None => {
                    for (&date, day) in &part.days {
                        extent.add_day(date, Day { rows: day.events, first: zone.start_of(date), last: day.last });
                    }
                    let latest = part.latest.iter();
                    latest.for_each(|&last| extent.add_day(zone.day_of(last), Day { rows: 0, first: last, last }));
                }
            }
        }
        extent
    }

    fn days(&self) -> impl Iterator<Item = (i32, KeptDay)> {
        self.parts.values().flat_map(|part| &part.days).map(|(&date, &day)| (date, day))
    }

    /// A date that has begun by this time, and has a stored event after it.
    pub fn day_cut_after(&self, time: i64) -> Option<i32> {
        let zone = self.fixed.zone();
        self.days().find(|&(date, day)| time < day.last && zone.start_of(date) <= time).map(|(date, _)| date)
    }

    /// Of each `--by`.
    pub fn kinds(&self) -> Vec<Kind> {
        let of_column = |index| self.parts.values().filter_map(|part| *part.kinds.get(index)?).reduce(Kind::with);
        (0..self.fixed.question.by.len()).map(|index| of_column(index).unwrap_or_default()).collect()
    }

    pub fn notes(&self) -> MeterNotes {
        let mut all = MeterNotes::default();
        self.parts.values().flat_map(|part| &part.details).for_each(|details| all.merge(details.notes.clone()));
        all
    }

    /// A column that the flags name, and that every source with any row lacks.
    pub fn unknown_column(&self) -> Option<&str> {
        let parts = || self.parts.values().filter(|part| part.receipt.rows_read > 0);
        let mut lacking = parts().next()?.lacking.iter();
        lacking.find(|column| parts().all(|part| part.lacking.contains(column))).map(String::as_str)
    }

    /// Whether two files that have event ids share a date, and so may hold the same delivery.
    pub fn may_hold_repeats(&self) -> bool {
        let parts = self.parts.values().filter(|part| part.details.as_ref().is_some_and(|it| it.has_event_ids));
        let mut dates = std::collections::HashSet::new();
        parts.flat_map(|part| part.days.keys()).any(|date| !dates.insert(date))
    }

    /// The counts of all the sources, given the time after which rows are ignored.
    pub fn receipt(&self, cut: Option<i64>) -> Receipt {
        let mut receipt = Receipt::default();
        self.parts.values().for_each(|part| receipt.merge(&part.receipt));
        let later = self.days().filter(|(_, day)| cut.is_some_and(|cut| day.last > cut));
        let later: u64 = later.map(|(_, day)| day.events).sum();
        if later > 0 {
            receipt.events -= later;
            *receipt.filtered.entry("--as-of".into()).or_default() += later;
        }
        receipt
    }
}
