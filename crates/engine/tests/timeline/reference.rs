//! The stream's rules, written slowly and plainly, and made-up logs to try them on.

use std::collections::{BTreeMap, BTreeSet};

use eventrail_schema::hash::is_sampled;
use fastrand::Rng;

pub const NAMES: [&str; 4] = ["a", "b", "B", "ab"];
pub const HEADER: &str = "user,time,event,zed,seq,id,device,visit,colour";
pub const START: i64 = 1_735_689_600;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub user: Option<String>,
    /// In seconds.
    pub time: i64,
    pub event: &'static str,
    pub zed: Option<&'static str>,
    pub seq: Option<u32>,
    pub id: Option<String>,
    pub device: Option<String>,
    pub visit: Option<&'static str>,
    pub colour: Option<&'static str>,
}

impl Row {
    pub fn made_up(rng: &mut Rng, users: usize, rows: usize) -> Self {
        let seldom_null = |rng: &mut Rng, text: String| (rng.usize(..5) > 0).then_some(text);
        let user = rng.usize(..users);
        let device = format!("d{}", if rng.usize(..20) == 0 { rng.usize(..users) } else { user });
        let id = format!("e{}", rng.usize(..rows * 2));
        Self {
            user: seldom_null(rng, format!("u{user}")),
            time: START + rng.i64(..).rem_euclid(rows as i64 / 4 + 2) * 1200,
            event: NAMES[rng.usize(..NAMES.len())],
            zed: rng.choice([None, Some("x"), Some("é")]).unwrap(),
            seq: rng.choice([None, Some(9), Some(10)]).unwrap(),
            id: seldom_null(rng, id),
            device: seldom_null(rng, device),
            visit: rng.choice([None, Some("v1"), Some("v1"), Some("v2")]).unwrap(),
            colour: rng.choice([None, Some("red"), Some("blue")]).unwrap(),
        }
    }

    /// In order of their names.
    pub fn properties(&self) -> [(&'static str, Option<String>); 6] {
        [
            ("colour", self.colour.map(Into::into)),
            ("device", self.device.clone()),
            ("id", self.id.clone()),
            ("seq", self.seq.map(|seq| seq.to_string())),
            ("visit", self.visit.map(Into::into)),
            ("zed", self.zed.map(Into::into)),
        ]
    }

    pub fn line(&self) -> String {
        let [colour, device, id, seq, visit, zed] = self.properties().map(|(_, value)| value.unwrap_or_default());
        let user = self.user.clone().unwrap_or_default();
        format!("{user},{},{},{zed},{seq},{id},{device},{visit},{colour}", self.time, self.event)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub order: bool,
    pub event_id: bool,
    pub anonymous_id: bool,
    pub session_id: bool,
    pub sample: bool,
    pub max_user_events: Option<usize>,
    pub as_of: Option<i64>,
    /// `colour <> 'red' OR event = 'a'`
    pub filter: bool,
}

#[derive(Debug, Default)]
pub struct Expected {
    /// Each user's rows, with their sessions.
    pub users: BTreeMap<String, Vec<(Row, u32)>>,
    pub as_of: Option<i64>,
    pub set_aside: u64,
    pub duplicates: u64,
    pub filtered: u64,
}

fn null_last<T>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

fn tie_key(row: &Row, flags: Flags) -> impl Ord + use<> {
    (null_last(row.seq.filter(|_| flags.order)), row.event, row.properties().map(|(_, value)| null_last(value)))
}

pub fn expected(log: &[Row], flags: Flags) -> Expected {
    let device = |row: &Row| row.device.clone().filter(|_| flags.anonymous_id);
    let mut rows: Vec<Row> = log.iter().filter(|row| row.user.is_some() || device(row).is_some()).cloned().collect();
    let mut all = Expected { set_aside: (log.len() - rows.len()) as u64, ..Expected::default() };

    rows.sort_by_cached_key(|row| (row.time, null_last(row.user.clone()), null_last(device(row)), tie_key(row, flags)));
    let (usable, mut delivered) = (rows.len(), BTreeSet::new());
    rows.retain(|row| !flags.event_id || row.id.is_none() || delivered.insert(row.id.clone()));
    all.duplicates = (usable - rows.len()) as u64;

    let mut owners: BTreeMap<Option<String>, BTreeSet<String>> = BTreeMap::new();
    rows.iter().for_each(|row| owners.entry(device(row)).or_default().extend(row.user.clone()));
    let mut users: BTreeMap<String, Vec<Row>> = BTreeMap::new();
    for row in &rows {
        let owner = Some(&owners[&device(row)]).filter(|owners| owners.len() == 1).and_then(BTreeSet::first);
        users.entry(row.user.clone().or(owner.cloned()).or(device(row)).unwrap()).or_default().push(row.clone());
    }
    all.as_of = flags.as_of.or(rows.iter().map(|row| row.time).max());

    for (user, mut own) in users {
        if (flags.sample && !is_sampled(user.as_bytes(), 0.6)) || flags.max_user_events.is_some_and(|it| own.len() > it)
        {
            continue;
        }
        own.retain(|row| Some(row.time) <= all.as_of);
        own.sort_by_cached_key(|row| (row.time, tie_key(row, flags)));
        let mut session = 0;
        for (index, row) in own.iter().enumerate() {
            let starts = index.checked_sub(1).map(|before| &own[before]).is_none_or(|before| {
                let by_id = flags.session_id && (before.visit.is_some() || row.visit.is_some());
                if by_id { before.visit != row.visit } else { row.time - before.time > 1800 }
            });
            session += u32::from(starts);
            if !flags.filter || row.colour == Some("blue") || row.event == "a" {
                all.users.entry(user.clone()).or_default().push((row.clone(), session));
            }
        }
    }
    all.filtered = (rows.len() - all.users.values().map(Vec::len).sum::<usize>()) as u64;
    all
}
