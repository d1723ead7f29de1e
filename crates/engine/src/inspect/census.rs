//! Counts over users, which come out the same however the users are shared among threads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::Result;
use eventrail_core::{Calendar, lock};
use eventrail_scan::{Facts, Timeline, Visitor};
use hashbrown::HashMap;

use super::ids::Candidate;
use super::paths::Paths;

const LARGEST_USERS: usize = 100;

#[derive(Default)]
pub struct Census {
    pub times: Option<(i64, i64)>,
    pub names: Vec<NameCensus>,
    pub properties: Vec<PropertyCensus>,
    /// Each day's events and users.
    pub days: HashMap<i32, (u64, u64)>,
    pub largest: BTreeSet<(Reverse<u64>, String)>,
    /// How many users have each number of events.
    pub sizes: BTreeMap<u64, u64>,
    pub paths: Paths,
    pub candidates: Vec<Candidate>,
    pub repeated_rows: u64,
    pub tied_rows: u64,
}

#[derive(Clone, Default)]
pub struct NameCensus {
    pub events: u64,
    pub users: u64,
    /// The sum over those users of how many other names each had first.
    pub ranks: u64,
    last_user: u64,
}

#[derive(Clone, Default)]
pub struct PropertyCensus {
    pub values: u64,
    /// The least id of a user who has a value, and their first.
    pub example: Option<(String, String)>,
    last_user: u64,
}

impl PropertyCensus {
    fn offer(&mut self, user: &str, value: &str) {
        if self.example.as_ref().is_none_or(|(owner, _)| user < owner.as_str()) {
            self.example = Some((user.into(), value.into()));
        }
    }
}

impl Census {
    pub fn new(facts: &Facts) -> Self {
        let names = facts.names.iter().map(|_| NameCensus::default()).collect();
        let candidates =
            facts.properties.iter().enumerate().filter_map(|(index, it)| Candidate::new(index, &it.name)).collect();
        Self {
            names,
            candidates,
            properties: vec![PropertyCensus::default(); facts.properties.len()],
            ..Self::default()
        }
    }

    fn add_times(&mut self, (first, last): (i64, i64)) {
        self.times = Some(self.times.map_or((first, last), |own| (own.0.min(first), own.1.max(last))));
    }

    fn add_day(&mut self, day: i32, (events, users): (u64, u64)) {
        let own = self.days.entry(day).or_default();
        *own = (own.0 + events, own.1 + users);
    }

    fn add_size(&mut self, events: u64, id: &str) {
        let is_full = self.largest.len() == LARGEST_USERS;
        if is_full && self.largest.last().is_some_and(|(least, other)| (*least, other.as_str()) < (Reverse(events), id))
        {
            return;
        }
        self.largest.insert((Reverse(events), id.into()));
        if is_full {
            self.largest.pop_last();
        }
    }

    fn merge(&mut self, other: Self) {
        other.times.into_iter().for_each(|times| self.add_times(times));
        other.days.into_iter().for_each(|(day, counts)| self.add_day(day, counts));
        other.largest.iter().for_each(|(events, id)| self.add_size(events.0, id));
        for (own, more) in self.names.iter_mut().zip(other.names) {
            own.events += more.events;
            own.users += more.users;
            own.ranks += more.ranks;
        }
        for (own, more) in self.properties.iter_mut().zip(other.properties) {
            own.values += more.values;
            more.example.iter().for_each(|(user, value)| own.offer(user, value));
        }
        other.sizes.into_iter().for_each(|(events, users)| *self.sizes.entry(events).or_default() += users);
        self.paths.merge(other.paths);
        self.candidates.iter_mut().zip(other.candidates).for_each(|(own, more)| own.merge(more));
        self.repeated_rows += other.repeated_rows;
        self.tied_rows += other.tied_rows;
    }
}

/// One thread's census.
pub struct Counter<'a> {
    own: Census,
    all: &'a Mutex<Census>,
    facts: &'a Facts,
    calendar: Calendar,
    /// The number of the user in hand, from 1.
    user: u64,
}

impl<'a> Counter<'a> {
    pub fn new(facts: &'a Facts, all: &'a Mutex<Census>) -> Self {
        let calendar = Calendar::of_days(&facts.zone);
        Self { own: Census::new(facts), all, facts, calendar, user: 0 }
    }

    fn count_names(&mut self, user: &Timeline<'_>) {
        let mut rank = 0;
        for (row, &name) in user.names.iter().enumerate() {
            let name = &mut self.own.names[name as usize];
            name.events += 1;
            if std::mem::replace(&mut name.last_user, self.user) != self.user {
                name.users += 1;
                name.ranks += rank;
                rank += 1;
                // Taking every row apart would cost more than all the rest, and rows of one name have much the same paths.
                for (index, property) in self.facts.properties.iter().enumerate() {
                    if let Some(text) = user.property(index, row).as_text().filter(|text| text.starts_with(['{', '[']))
                    {
                        self.own.paths.look_into(&property.name, text, user.id);
                    }
                }
            }
        }
    }

    fn count_days(&mut self, mut times: &[i64]) {
        while let Some(&first) = times.first() {
            let day = self.calendar.day_of(first);
            let events = times.iter().take_while(|&&time| self.calendar.day_of(time) == day).count();
            self.own.add_day(day, (events as u64, 1));
            times = &times[events..];
        }
    }

    /// Stored order puts equal rows side by side.
    fn count_values(&mut self, user: &Timeline<'_>) {
        let (mut values, mut before) = (Vec::new(), Vec::new());
        for row in 0..user.times.len() {
            values.clear();
            values.extend(
                (0..user.properties.len())
                    .map(|property| (property, user.property(property, row)))
                    .filter(|(_, value)| !value.is_null()),
            );
            for &(property, value) in &values {
                let property = &mut self.own.properties[property];
                property.values += 1;
                if std::mem::replace(&mut property.last_user, self.user) != self.user {
                    property.offer(user.id, &value.spelt().unwrap_or_default());
                }
            }
            let is_alike = row > 0 && user.times[row] == user.times[row - 1] && user.names[row] == user.names[row - 1];
            self.own.repeated_rows += u64::from(is_alike && values == before);
            std::mem::swap(&mut values, &mut before);
        }
    }
}

impl Visitor for Counter<'_> {
    fn visit(&mut self, user: &Timeline<'_>) -> Result<()> {
        self.user += 1;
        self.count_names(user);
        self.count_days(user.times);
        self.count_values(user);
        let ties = user.times.chunk_by(i64::eq).map(<[i64]>::len).filter(|&rows| rows > 1);
        self.own.tied_rows += ties.sum::<usize>() as u64;
        self.own.add_times((user.times[0], user.times[user.times.len() - 1]));
        self.own.add_size(user.times.len() as u64, user.id);
        *self.own.sizes.entry(user.times.len() as u64).or_default() += 1;
        self.own.candidates.iter_mut().for_each(|candidate| candidate.count(user));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        lock(self.all).merge(self.own);
        Ok(())
    }
}
