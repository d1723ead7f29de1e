//! What a fold keeps for each group and cohort.

use eventrail_schema::retention::GroupRef;
use eventrail_schema::{Group, GroupColumn};
use hashbrown::HashMap;

/// Found by a group's number while one thread fills it, and merged by the group's values.
pub(super) struct Keyed<T> {
    places: HashMap<(u32, i32), u32>,
    entries: Vec<(Group, i32, T)>,
}

impl<T> Default for Keyed<T> {
    fn default() -> Self {
        Self { places: HashMap::new(), entries: Vec::new() }
    }
}

impl<T> Keyed<T> {
    #[inline]
    pub fn entry(&mut self, group: GroupRef<'_>, key: i32, new: impl FnOnce() -> T) -> &mut T {
        let place = *self.places.entry((group.number, key)).or_insert_with(|| {
            self.entries.push((group.values.clone(), key, new()));
            self.entries.len() as u32 - 1
        });
        &mut self.entries[place as usize].2
    }

    pub fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
    }

    /// In order of group and key, with what different threads kept for the same two merged.
    pub fn settle(mut self, columns: &[GroupColumn], merge: impl Fn(&mut T, T)) -> Vec<(Group, i32, T)> {
        self.entries.sort_by(|a, b| GroupColumn::compare(columns, &a.0, &b.0).then(a.1.cmp(&b.1)));
        let mut settled: Vec<(Group, i32, T)> = Vec::new();
        for (group, key, value) in self.entries {
            match settled.last_mut() {
                Some(last) if last.1 == key && last.0 == group => merge(&mut last.2, value),
                _ => settled.push((group, key, value)),
            }
        }
        settled
    }
}

/// The entry at an index, in a list that grows to hold it.
#[inline]
pub(super) fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if index >= list.len() {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}
