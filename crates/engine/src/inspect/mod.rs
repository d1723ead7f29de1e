//! What is in an input, and what could mislead a question about it.

mod advice;
mod census;
mod days;
mod ids;
mod paths;
mod tables;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use arrow::datatypes::DataType;
use eventrail_core::{Field, Input, Remark, Run, Zone, lock};
use eventrail_scan::{Extras, Facts, Needs, Scan};
use eventrail_schema::Receipt;
pub use eventrail_source::{Glimpse, survey};

use self::census::{Census, Counter};
pub use self::days::{Day, DayKind};
pub use self::ids::LikelyId;
use self::ids::{IdKind, likeliest};

pub struct Inspection {
    pub receipt: Receipt,
    pub zone: Zone,
    /// The first time and the last.
    pub times: Option<(i64, i64)>,
    pub properties: Vec<Property>,
    /// The dotted paths inside them, each with an example.
    pub paths: Vec<(String, String)>,
    /// None where one is in use already, or the input is not raw.
    pub likely_anonymous_id: Option<LikelyId>,
    pub likely_event_id: Option<LikelyId>,
    /// The commonest first.
    pub events: Vec<EventCount>,
    /// In order.
    pub days: Vec<Day>,
    /// The users with the most events, the largest first.
    pub largest_users: Vec<(String, u64)>,
    /// Apart from the largest, 99 in 100 users have at most this many events.
    pub usual_events: Option<u64>,
    /// Events that equal an earlier one of their user in time, name and every property.
    pub repeated_rows: u64,
    /// Events that share their time with another of their user.
    pub tied_rows: u64,
}

pub struct Property {
    pub name: String,
    pub data_type: DataType,
    pub nulls: u64,
    pub example: Option<String>,
}

pub struct EventCount {
    pub name: String,
    pub events: u64,
    pub users: u64,
    /// The mean of how many other names a user had before this one.
    mean_rank: f64,
}

/// Reads the whole input, within the run's memory budget.
pub fn inspect(run: &Run, input: &Input) -> Result<Inspection> {
    let needs = Needs { every_row: true, ids: true, names: true, sessions: true, properties: true, ..Needs::default() };
    let scan = Scan::open(run, input, &[needs], &Extras::default())?;
    let facts = scan.facts(0);
    let all = Mutex::new(Census::new(facts));
    let receipt = scan.visit(run, |_| Ok(Box::new(Counter::new(facts, &all))))?.remove(0);
    let census = std::mem::take(&mut *lock(&all));
    let likely = |kind, flag: &str, is_given: bool| {
        let is_found =
            |remark: &Remark| matches!(remark.fields.get("flags"), Some(Field::Text(flags)) if flags.contains(flag));
        let is_open = scan.is_raw() && !is_given && !receipt.remarks().iter().any(is_found);
        likeliest(&census.candidates, census.repeated_rows, facts, kind).filter(|_| is_open)
    };
    let options = || input.sources.iter().map(|source| &source.options);
    let likely_anonymous_id =
        likely(IdKind::Anonymous, "--anonymous-id", options().any(|it| it.anonymous_id.is_some()));
    let likely_event_id = likely(IdKind::Event, "--event-id", options().any(|it| !it.event_id.is_empty()));
    Ok(Inspection { likely_anonymous_id, likely_event_id, ..Inspection::new(census, facts, receipt) })
}

/// A pipe is used up by one reading.
pub fn can_be_read_again(input: &Input) -> bool {
    let is_pipe = |path: &Path| path == "-" || (path.exists() && !path.is_file() && !path.is_dir());
    !input.sources.iter().flat_map(|source| &source.paths).any(|path| is_pipe(path))
}

/// From how many users have each number of events.
fn usual_events(sizes: &BTreeMap<u64, u64>) -> Option<u64> {
    let others = sizes.values().sum::<u64>().checked_sub(1).filter(|&others| others > 0)?;
    let mut so_far = 0;
    sizes.iter().find_map(|(&events, users)| {
        so_far += users;
        (100 * so_far >= 99 * others).then_some(events)
    })
}

impl Inspection {
    fn new(census: Census, facts: &Facts, receipt: Receipt) -> Self {
        let properties = facts.properties.iter().zip(census.properties).map(|(property, seen)| Property {
            name: property.name.to_string(),
            data_type: property.data_type.clone(),
            nulls: receipt.events - seen.values,
            example: seen.example.map(|(_, value)| value),
        });
        let events = facts.names.iter().flatten().zip(census.names).filter(|(_, seen)| seen.events > 0);
        let events = events.map(|(name, seen)| EventCount {
            name: name.into(),
            events: seen.events,
            users: seen.users,
            mean_rank: seen.ranks as f64 / seen.users as f64,
        });
        let mut events: Vec<_> = events.collect();
        events.sort_by_key(|event| std::cmp::Reverse(event.events));
        Self {
            zone: facts.zone.clone(),
            times: census.times,
            properties: properties.collect(),
            paths: census.paths.into_examples(),
            likely_anonymous_id: None,
            likely_event_id: None,
            usual_events: usual_events(&census.sizes),
            events,
            days: days::marked(census.days),
            largest_users: census.largest.into_iter().map(|(events, id)| (id, events.0)).collect(),
            repeated_rows: census.repeated_rows,
            tied_rows: census.tied_rows,
            receipt,
        }
    }

    pub fn days_of(&self, kind: DayKind) -> impl Iterator<Item = &Day> {
        self.days.iter().filter(move |day| day.kind == kind)
    }

    fn events_on(&self, kind: DayKind) -> u64 {
        self.days_of(kind).map(|day| day.events).sum()
    }

    /// Of all events; none if there are none.
    pub fn share(&self, events: u64) -> Option<f64> {
        (self.receipt.events > 0).then(|| events as f64 / self.receipt.events as f64)
    }
}

/// A type in a word or two.
pub fn type_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Boolean => "boolean",
        DataType::Date32 => "date",
        DataType::Timestamp(..) => "time",
        DataType::Struct(_) => "struct",
        DataType::List(_) => "list",
        DataType::Map(..) => "map",
        whole if whole.is_integer() => "integer",
        other if other.is_numeric() => "number",
        _ => "text",
    }
}
