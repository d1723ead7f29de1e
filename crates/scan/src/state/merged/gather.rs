//! Makes a block of whole users from their stretches in several runs: ties are settled and repeats dropped.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use eventrail_core::{Column, Rows, Value, ValueList, Values, lock};

use super::Merged;
use super::load::Chunk;
use crate::block::Block;
use crate::repeats::{Repeats, without};
use crate::sessions::Sessions;
use crate::shuffle::Key;
use crate::state::sorting::Ties;
use crate::walker::Course;

/// The users of a chunk who belong in the block.
struct Share<'a> {
    chunk: &'a Chunk,
    users: Range<usize>,
    rows: Range<usize>,
    /// The rows of the shares before it.
    before: usize,
}

/// One user's rows in one share.
#[derive(Clone, Copy, Default)]
struct Stretch {
    key: Key,
    share: u32,
    user: u32,
    start: u32,
    end: u32,
}

/// In order of their keys, and those of one key in order of their shares. Keys are hashes, and so counting them into
/// even slots leaves few out of place.
fn stretches(shares: &[Share<'_>], keys: &Range<u128>) -> Vec<Stretch> {
    let count: usize = shares.iter().map(|share| share.users.len()).sum();
    let (first, width) = (keys.start as u64, (keys.end - 1 - keys.start) as u64);
    let shift = (u64::BITS - width.leading_zeros()).saturating_sub(count.ilog2() + 1);
    let slot = |key: &Key| ((key[0] - first) >> shift) as usize;
    let (mut next, mut all, mut before) =
        (vec![0_u32; (width >> shift) as usize + 1], vec![Stretch::default(); count], 0);
    for share in shares {
        share.chunk.keys[share.users.clone()].iter().for_each(|key| next[slot(key)] += 1);
    }
    next.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    for (Share { chunk, users, rows, .. }, share) in shares.iter().zip(0..) {
        let (own, mut start) =
            (chunk.keys[users.clone()].iter().zip(&chunk.block.ends[users.clone()]), rows.start as u32);
        for ((&key, &end), user) in own.zip(users.start as u32..) {
            let place = &mut next[slot(&key)];
            all[*place as usize] = Stretch { key, share, user, start, end };
            (*place, start) = (*place + 1, end);
        }
    }
    let wide = |stretch: &Stretch| u128::from(stretch.key[0]) << 64 | u128::from(stretch.key[1]);
    for mut place in 1..count {
        while place > 0 && wide(&all[place - 1]) > wide(&all[place]) {
            all.swap(place - 1, place);
            place -= 1;
        }
    }
    all
}

/// One column of all the shares, one after another.
fn joined<'a>(shares: &[Share<'a>], of: impl Fn(&'a Block) -> &'a Column) -> Column {
    let (mut codes, mut values) = (Vec::new(), ValueList::default());
    for Share { chunk, rows, .. } in shares {
        let (column, before) = (of(&chunk.block), values.len() as u32);
        if let Some(own) = column.codes().filter(|_| column.values().len() <= rows.len()) {
            column.values().iter().for_each(|value| values.push(value));
            let count = column.values().len() as u32;
            codes.extend(own[rows.clone()].iter().map(|&code| if code < count { before + code } else { Column::NULL }));
        } else {
            rows.clone().for_each(|row| values.push(column.get(row)));
            codes.extend(before..values.len() as u32);
        }
    }
    Column::coded(codes, Arc::new(Values::Listed(values)))
}

/// Most stretches are no longer than this.
const SHORT: usize = 16;

/// A copy of a fixed length takes no branch on the stretch's own, which could not be foreseen.
#[inline(always)]
fn append<T: Copy>(all: &mut Vec<T>, from: &[T], rows: &Range<usize>) {
    match from[rows.start..].first_chunk::<SHORT>().filter(|_| rows.len() <= SHORT) {
        Some(with_more) => {
            all.extend_from_slice(with_more);
            all.truncate(all.len() - SHORT + rows.len());
        }
        None => all.extend_from_slice(&from[rows.clone()]),
    }
}

/// Brings values into the cache in one pass. Taken a stretch at a time from many runs, each would wait for memory.
fn fetch<T: Copy + Into<i64>>(values: &[T]) {
    const LINE_BYTES: usize = 64;
    std::hint::black_box(values.iter().step_by(LINE_BYTES / size_of::<T>()).fold(0, |all, &it| all ^ it.into()));
}

/// The block's rows so far. What is not needed is empty.
#[derive(Default)]
struct Gathered {
    times: Vec<i64>,
    names: Vec<u32>,
    event_ids: Vec<i64>,
    /// Each row's place in the joined columns.
    places: Vec<u32>,
}

impl Gathered {
    /// Keeps just these of the rows from `start` on, in this order.
    fn arrange(&mut self, start: usize, rows: &[u32]) {
        fn arrange<T: Copy>(all: &mut Vec<T>, start: usize, rows: &[u32]) {
            if !all.is_empty() {
                let own = all.split_off(start);
                all.extend(rows.iter().map(|&row| own[row as usize - start]));
            }
        }
        arrange(&mut self.times, start, rows);
        arrange(&mut self.names, start, rows);
        arrange(&mut self.event_ids, start, rows);
        arrange(&mut self.places, start, rows);
    }

    /// Of the rows from `start` on, drops and counts each whose event id and name an earlier one has.
    fn drop_repeats(&mut self, start: usize, repeats: &mut Repeats) -> Result<u64> {
        let (ids, names) = (&self.event_ids[start..], &self.names[start..]);
        let repeats = repeats.among(ids.len(), |row| (ids[row] != 0).then(|| (ids[row], names[row])))?;
        if !repeats.is_empty() {
            self.arrange(start, &Vec::from_iter(without(ids.len(), repeats).map(|row| (start + row) as u32)));
        }
        Ok(repeats.len() as u64)
    }
}

pub struct Gatherer<'a> {
    merged: &'a Merged,
    course: Course<'a>,
    /// Whether chunks have all the columns that settle ties.
    settles_ties: bool,
    /// How many repeats were dropped, and the users who were put off.
    left_out: Mutex<(u64, Vec<Key>)>,
}

impl<'a> Gatherer<'a> {
    pub fn new(merged: &'a Merged, course: Course<'a>, settles_ties: bool) -> Self {
        Self { merged, course, settles_ties, left_out: Mutex::default() }
    }

    pub fn finish(self) -> (u64, Vec<Key>) {
        std::mem::take(&mut *lock(&self.left_out))
    }

    /// The users whose keys have a high word in this range, if there are any.
    pub fn block(&self, chunks: &[&Chunk], keys: &Range<u128>) -> Result<Option<Block>> {
        let (mut shares, mut count) = (Vec::new(), 0);
        for (chunk, users) in chunks.iter().map(|&it| (it, it.users(keys))).filter(|(_, users)| !users.is_empty()) {
            let (rows, before) = (chunk.rows(&users), count);
            count += rows.len();
            shares.push(Share { chunk, users, rows, before });
        }
        let Some(Share { chunk: like, .. }) = shares.first() else { return Ok(None) };
        let (Course { plan, budget, .. }, cells) = (self.course, like.block.cells.len());
        let mut columns = Vec::from_iter((0..cells).map(|cell| joined(&shares, |block| &block.cells[cell])));
        columns.extend((0..like.block.properties.len()).map(|extra| joined(&shares, |block| &block.properties[extra])));
        let (has_names, has_event_ids) = (!like.block.names.is_empty(), !like.event_ids.is_empty());

        let (mut all, mut ends, mut ids) = (Gathered::default(), Vec::new(), ValueList::default());
        all.times.reserve(count + SHORT);
        all.names.reserve(if has_names { count + SHORT } else { 0 });
        let (stretches, mut repeats, mut duplicates) = (stretches(&shares, keys), Repeats::new(budget), 0);
        for Share { chunk, rows, .. } in &shares {
            fetch(&chunk.block.times[rows.clone()]);
            fetch(chunk.block.names.get(rows.clone()).unwrap_or_default());
            fetch(chunk.event_ids.get(rows.clone()).unwrap_or_default());
        }
        for user in stretches.chunk_by(|a, b| a.key == b.key) {
            let (start, mut is_in_order, mut last) = (all.times.len(), true, i64::MIN);
            for stretch in user {
                let (share, rows) = (&shares[stretch.share as usize], stretch.start as usize..stretch.end as usize);
                let times = &share.chunk.block.times[..];
                is_in_order &= std::mem::replace(&mut last, times[rows.end - 1]) < times[rows.start];
                append(&mut all.times, times, &rows);
                if has_names {
                    append(&mut all.names, &share.chunk.block.names, &rows);
                }
                if has_event_ids {
                    append(&mut all.event_ids, &share.chunk.event_ids, &rows);
                }
                if !columns.is_empty() {
                    all.places.extend(rows.map(|row| (share.before + row - share.rows.start) as u32));
                }
            }
            if !is_in_order {
                let part = |it: &Stretch| {
                    std::iter::repeat_n(shares[it.share as usize].chunk.part, (it.end - it.start) as usize)
                };
                let rows = self.in_order(&all, &Vec::from_iter(user.iter().flat_map(part)), &columns, cells);
                all.arrange(start, rows.as_deref().unwrap_or_default());
                if rows.is_none() {
                    lock(&self.left_out).1.push(user[0].key);
                    continue;
                }
            }
            if has_event_ids {
                duplicates += all.drop_repeats(start, &mut repeats)?;
            }
            ends.push(all.times.len() as u32);
            if plan.wants.ids {
                ids.push(Value::Text(shares[user[0].share as usize].chunk.block.id(user[0].user as usize)));
            }
        }
        lock(&self.left_out).0 += duplicates;

        let column = |column: &Column| column.take(Rows::These(&all.places));
        let mut block = Block {
            ends,
            ids: plan.wants.ids.then(|| Column::plain(Values::Listed(ids))),
            cells: columns[..cells].iter().map(column).collect(),
            times: all.times.into(),
            names: if plan.wants.names { all.names } else { Vec::new() }.into(),
            ..Block::default()
        };
        if plan.wants.sessions {
            let ids = columns.last().filter(|_| self.merged.sessions != Sessions::ByGap).map(column);
            block.sessions = self.merged.sessions.number(&block, ids.as_ref(), plan.gap, budget)?;
        }
        Ok(Some(block))
    }

    /// The last user's rows, which came from these parts, in stored order. None if that takes columns that are not here.
    fn in_order(&self, all: &Gathered, parts: &[usize], columns: &[Column], cells: usize) -> Option<Vec<u32>> {
        let (start, orders) = (all.times.len() - parts.len(), self.merged.store.order_columns());
        let [name, place] =
            [&all.names, &all.places].map(|of| move |row: u32| of.get(row as usize).copied().unwrap_or(0));
        let (time, part) = (|row: &u32| all.times[*row as usize], |row: &u32| parts[*row as usize - start]);
        let mut rows = Vec::from_iter(start as u32..all.times.len() as u32);
        rows.sort_by_key(time);
        for tied in rows.chunk_by_mut(|a, b| time(a) == time(b)) {
            if tied.iter().all(|row| part(row) == part(&tied[0])) {
                continue;
            }
            if self.settles_ties {
                let (order, others) = columns[cells..].split_at(orders);
                let ties = Ties { order, others };
                tied.sort_by(|&a, &b| ties.compare(place(a) as usize, place(b) as usize, name(a).cmp(&name(b))));
                continue;
            }
            tied.sort_by_key(|&row| name(row));
            let is_undecided = |pair: &[u32]| match name(pair[0]) == name(pair[1]) {
                true => columns.iter().any(|it| it.get(place(pair[0]) as usize) != it.get(place(pair[1]) as usize)),
                false => orders > 0,
            };
            if tied.windows(2).any(is_undecided) {
                return None;
            }
        }
        Some(rows)
    }
}
