//! The commonest routes, loops, origins, destinations and stops, counted exactly in bounded memory.
//!
//! Nearly every flow may have a route of its own. So a pass counts only the entries whose hashes lie in a range, which
//! it halves whenever they outgrow its memory. It keeps the commonest, and the next pass takes the next range.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{BooleanArray, ListBuilder, RecordBatch, StringBuilder};
use eventrail_schema::flows::{COMPLETE, Flow, LAST_EVENT, ROUTE, STOP, STOPPED_BY};
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::Counts;
use crate::table::Table;
use crate::{Fold, MultiPass};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum List {
    Routes,
    Loops,
    Origins,
    Destinations,
    Stops,
}

impl List {
    pub const ALL: [Self; 5] = [Self::Routes, Self::Loops, Self::Origins, Self::Destinations, Self::Stops];

    /// Of its table.
    pub fn name(self) -> &'static str {
        ["routes", "loops", "origins", "destinations", "stops"][self as usize]
    }
}

/// Ends each text of an entry. No text has this byte.
const END: u8 = 0xff;
const HASHES: u64 = 1 << 32;

/// A list, a group, and whether the flows are complete.
type Place = (List, u32, bool);

struct Entry {
    hash: u64,
    place: Place,
    texts: Box<[u8]>,
    flows: u64,
    turns: u64,
    max_turns: u64,
}

impl Entry {
    fn texts(&self) -> impl Iterator<Item = &str> {
        let each = self.texts.split_inclusive(|&byte| byte == END);
        each.map(|text| str::from_utf8(&text[..text.len() - 1]).expect("it was text"))
    }

    fn add(&mut self, flows: u64, turns: u64, max_turns: u64) {
        (self.flows, self.turns) = (self.flows + flows, self.turns + turns);
        self.max_turns = self.max_turns.max(max_turns);
    }

    fn bytes(&self) -> usize {
        2 * size_of::<Self>() + self.texts.len()
    }
}

/// The bits of a hash that the hash table itself does not use.
fn share_of(hash: u64) -> u64 {
    (hash >> 25) % HASHES
}

pub struct Ranked<'c> {
    counts: &'c Counts,
    lists: Vec<List>,
    max_rows: usize,
    memory: usize,
    hasher: DefaultHashBuilder,
    /// The hashes of this pass.
    range: std::ops::Range<u64>,
    entries: HashTable<Entry>,
    bytes: usize,
    /// The commonest of earlier passes, in order.
    kept: HashMap<Place, Vec<Entry>>,
    texts: Vec<u8>,
}

impl<'c> Ranked<'c> {
    /// Each list's cells share `max_rows`. The fold, and each fork, holds about `memory` bytes at most.
    pub fn new(counts: &'c Counts, lists: &[List], max_rows: usize, memory: usize) -> Self {
        Self {
            counts,
            lists: lists.into(),
            max_rows,
            memory,
            hasher: DefaultHashBuilder::default(),
            range: 0..HASHES,
            entries: HashTable::new(),
            bytes: 0,
            kept: HashMap::new(),
            texts: Vec::new(),
        }
    }

    fn count(&mut self, place: Place, texts: &[&str], turns: u64) {
        self.texts.clear();
        for text in texts {
            self.texts.extend_from_slice(text.as_bytes());
            self.texts.push(END);
        }
        let hash = self.hasher.hash_one((place, &self.texts));
        match self.entries.find_mut(hash, |entry| entry.place == place && *entry.texts == self.texts) {
            Some(entry) => entry.add(1, turns, turns),
            None if self.range.contains(&share_of(hash)) => {
                self.insert(Entry { hash, place, texts: self.texts[..].into(), flows: 1, turns, max_turns: turns });
            }
            None => {}
        }
    }

    fn insert(&mut self, entry: Entry) {
        self.bytes += entry.bytes();
        self.entries.insert_unique(entry.hash, entry, |entry| entry.hash);
        while self.bytes > self.memory && self.entries.len() > 1 && self.range.end - self.range.start > 1 {
            self.end_range_at(self.range.start.midpoint(self.range.end));
        }
    }

    fn end_range_at(&mut self, end: u64) {
        self.range.end = end;
        self.entries.retain(|entry| share_of(entry.hash) < end);
        self.bytes = self.entries.iter().map(Entry::bytes).sum();
    }

    fn table(&self, list: List, cells: &[(u32, bool)]) -> Result<RecordBatch> {
        let kept = cells.iter().filter_map(|&(group, complete)| self.kept.get(&(list, group, complete)));
        let rows: Vec<&Entry> = kept.flatten().collect();
        let complete = Arc::new(BooleanArray::from_iter(rows.iter().map(|row| row.place.2)));
        let table = Table::of(&rows);
        let table = match list {
            List::Routes => {
                let mut routes = ListBuilder::new(StringBuilder::new());
                rows.iter().for_each(|row| routes.append_value(row.texts().map(Some)));
                table.column(COMPLETE, complete).column(ROUTE, Arc::new(routes.finish()))
            }
            List::Loops => table.column(COMPLETE, complete).text("loop", |row| row.texts().next()),
            List::Origins | List::Destinations => {
                table.column(COMPLETE, complete).text("event", |row| row.texts().next())
            }
            List::Stops => table
                .text(LAST_EVENT, |row| row.texts().next())
                .text(STOP, |row| row.texts().nth(1))
                .text(STOPPED_BY, |row| row.texts().nth(2)),
        };
        let share = |row: &&Entry| Some(row.flows as f64 / self.counts.flows(row.place.1, row.place.2) as f64);
        let mut table = table.integer("flows", |row| row.flows).float("share", share);
        if list == List::Loops {
            table = table.integer("turns", |row| row.turns).integer("max_turns", |row| row.max_turns);
        }
        table.finish(&self.counts.shape.groups, |row| self.counts.groups.get(row.place.1))
    }
}

impl Fold for Ranked<'_> {
    type Record<'a> = Flow<'a>;
    type Output = Result<Vec<(List, RecordBatch)>>;

    fn update(&mut self, flow: &Flow<'_>) {
        let course = &flow.course;
        for index in 0..self.lists.len() {
            let place = (self.lists[index], flow.group, flow.complete);
            match (place.0, course.stop, course.stopped_by) {
                (List::Routes, ..) => self.count(place, course.route, 0),
                (List::Loops, ..) => course.loops.iter().for_each(|&(body, turns)| self.count(place, &[body], turns)),
                (List::Origins, ..) => self.count(place, &[course.first_event], 0),
                (List::Destinations, ..) => self.count(place, &[course.last_event], 0),
                (List::Stops, Some(stop), Some(by)) => self.count(place, &[course.last_event, stop, by], 0),
                (List::Stops, Some(stop), None) => self.count(place, &[course.last_event, stop], 0),
                (List::Stops, None, _) => {}
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.end_range_at(self.range.end.min(other.range.end));
        for entry in other.entries {
            match self.entries.find_mut(entry.hash, |own| own.place == entry.place && own.texts == entry.texts) {
                Some(own) => own.add(entry.flows, entry.turns, entry.max_turns),
                None if self.range.contains(&share_of(entry.hash)) => self.insert(entry),
                None => {}
            }
        }
    }

    /// Only once no more passes are wanted.
    fn finish(self) -> Self::Output {
        let cells = self.counts.cells();
        self.lists.iter().map(|&list| Ok((list, self.table(list, &cells)?))).collect()
    }
}

impl MultiPass for Ranked<'_> {
    fn fork(&self) -> Self {
        let fresh = Self::new(self.counts, &self.lists, self.max_rows, self.memory);
        Self { hasher: self.hasher.clone(), range: self.range.clone(), ..fresh }
    }

    fn another_pass(&mut self) -> bool {
        let most = (self.max_rows / self.counts.cells().len().max(1)).max(1);
        for entry in std::mem::take(&mut self.entries) {
            self.kept.entry(entry.place).or_default().push(entry);
        }
        let order =
            |a: &Entry, b: &Entry| Reverse(a.flows).cmp(&Reverse(b.flows)).then_with(|| a.texts().cmp(b.texts()));
        for entries in self.kept.values_mut() {
            crate::table::keep_first(entries, most, order);
            entries.shrink_to_fit();
        }
        (self.range, self.bytes) = (self.range.end..HASHES, 0);
        !self.range.is_empty()
    }
}
