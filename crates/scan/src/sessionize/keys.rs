//! Copies the common keys of a nested property into helper columns, so that a path reads one small column.
//!
//! A key is listed in the manifest only if, in every row, its column holds just what a path would have found.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use eventrail_core::search::is_same;
use eventrail_core::{Column, Distinct, Value, ValueList, Values};
use eventrail_schema::events::{KEY, Key};
use eventrail_source::{KeyReader, same_first_part};
use hashbrown::HashMap;

use crate::view::Facts;

/// The code of a row that lacks a key, and so is null there too.
const UNSET: u32 = Column::NULL - 1;

pub struct Nested {
    /// Its index among the properties.
    pub property: usize,
    /// The number in the name of its first helper column.
    pub first_column: usize,
    keys: Vec<String>,
    places: HashMap<String, usize>,
    /// For each key, whether a path that starts like it could lead elsewhere.
    is_unsound: Vec<AtomicBool>,
    has_lists: AtomicBool,
}

impl Nested {
    pub fn new(property: usize, first_column: usize, keys: Vec<String>) -> Self {
        let places = keys.iter().enumerate().map(|(place, key)| (key.clone(), place)).collect();
        let own = Self {
            property,
            first_column,
            is_unsound: keys.iter().map(|_| false.into()).collect(),
            keys,
            places,
            has_lists: false.into(),
        };
        own.keys.iter().for_each(|key| own.meet(key));
        own
    }

    /// Paths match keys in any letter case, and a key may hold a dot.
    fn meet(&self, other: &str) {
        let rivals =
            self.keys.iter().zip(&self.is_unsound).filter(|(key, _)| *key != other && same_first_part(key, other));
        rivals.for_each(|(_, is_unsound)| is_unsound.store(true, Relaxed));
    }

    pub fn column_name(&self, key: usize) -> String {
        format!("{KEY}{}", self.first_column + key)
    }

    /// A column for each key. `others` has keys that this thread has met and that have no column.
    pub fn columns(&self, values: &Column, others: &mut Distinct) -> Vec<Column> {
        let mut lists = vec![ValueList::default(); self.keys.len()];
        let mut codes = vec![vec![UNSET; values.len()]; self.keys.len()];
        let mut reader = KeyReader::<(usize, u32)>::default();
        for (row, text) in (0..values.len()).filter_map(|row| Some((row, values.text(row)?))) {
            let list = |key: &str, value: Option<Cow<'_, str>>, last: Option<(usize, u32)>| {
                // Rows mostly have their keys in one order, which spares hashing them.
                let expected = last.map(|(place, _)| place).filter(|&place| is_same(&self.keys[place], key));
                let Some(place) = expected.or_else(|| self.places.get(key).copied()) else {
                    self.meet_other(key, others);
                    return None;
                };
                let Some(value) = value else { return Some((place, Column::NULL)) };
                lists[place].push(Value::Text(&value));
                Some((place, lists[place].len() as u32 - 1))
            };
            let set = |(place, code): (usize, u32)| {
                // Of a key that a value has twice, a path finds the first.
                let own = &mut codes[place][row];
                *own = if *own == UNSET { code } else { *own };
            };
            match reader.read(text, list, set) {
                None => self.is_unsound.iter().for_each(|is_unsound| is_unsound.store(true, Relaxed)),
                Some(true) if !self.has_lists.load(Relaxed) => self.has_lists.store(true, Relaxed),
                Some(_) => {}
            }
        }
        codes.into_iter().zip(lists).map(|(codes, list)| Column::coded(codes, Arc::new(Values::Listed(list)))).collect()
    }

    fn meet_other(&self, key: &str, others: &mut Distinct) {
        const MOST_REMEMBERED: usize = 10_000;
        if others.find(Value::Text(key)).is_none() {
            self.meet(key);
            if others.values().len() < MOST_REMEMBERED {
                others.number(Value::Text(key));
            }
        }
    }

    pub fn sound_keys<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = Key> {
        let has_lists = self.has_lists.load(Relaxed);
        let is_sound = move |&key: &usize| {
            !self.is_unsound[key].load(Relaxed) && (!has_lists || eventrail_source::is_plain_key(&self.keys[key]))
        };
        (0..self.keys.len()).filter(is_sound).map(move |key| Key {
            property: facts.properties[self.property].name.to_string(),
            key: self.keys[key].clone(),
            column: self.column_name(key),
            leads_on: !has_lists,
        })
    }
}
