//! From a partition's groups to blocks: ties are settled, repeats dropped, sessions numbered and cells unpacked.

use std::sync::Arc;

use anyhow::Result;
use eventrail_core::{Column, Value, Values};

use super::marks::Marks;
use super::order::StoredOrder;
use crate::block::Block;
use crate::budget::Budget;
use crate::buffer::Buffer;
use crate::cells::{Cells, EVENT_ID, SESSION};
use crate::plan::Plan;
use crate::repeats::{Repeats, without};
use crate::sessions::Sessions;
use crate::shuffle::{Grouped, Row};

/// A block ends with the user who takes it past so many rows, or so many bytes of values and their starts.
const BLOCK_ROWS: usize = 32 << 10;
const BLOCK_BYTES: usize = 4 << 20;

/// What is done with the users who have a tie that only their properties can settle.
#[derive(Clone, Copy)]
pub enum Undecided<'a> {
    /// There are none, as the properties are here.
    Settled,
    Deferred(&'a Marks),
    /// They are the only users wanted.
    Taken,
}

pub struct Former<'a> {
    pub plan: &'a Plan,
    pub budget: &'a Budget,
    pub order: &'a StoredOrder,
    /// For each property's number, its index among those that blocks have; empty if they have none.
    pub property_indices: &'a [usize],
    pub has_event_ids: bool,
    pub sessions: Sessions,
    pub undecided: Undecided<'a>,
}

/// The users who are left of a partition: where each one's rows end, and where their id starts.
pub struct Settled {
    ends: Vec<u32>,
    ids: Vec<u64>,
    pub duplicates: u64,
}

impl Settled {
    pub fn rows<'a>(&self, grouped: &'a Grouped) -> &'a [Row] {
        &grouped.rows.as_slice()[..self.ends.last().map_or(0, |&end| end as usize)]
    }
}

fn cells_of<'a>(row: &Row, starts: &[u64], packed: &'a [u8]) -> Cells<'a> {
    Cells { packed, at: starts.get(row.entry as usize).map_or(0, |&start| start as usize) }
}

impl Former<'_> {
    /// Puts each user's rows in stored order, and moves those that stay to the front.
    pub fn settle(&self, grouped: &mut Grouped) -> Result<Settled> {
        let (mut settled, mut kept) = (Settled { ends: Vec::new(), ids: Vec::new(), duplicates: 0 }, 0);
        let mut repeats = Repeats::new(self.budget);
        for user in 0..grouped.keys.len() {
            let (range, id) =
                (grouped.range(user), if self.plan.wants.ids { grouped.group(user).id_start() } else { None });
            let (all, starts, packed) = (grouped.rows.as_mut_slice(), grouped.starts.as_slice(), &grouped.packed[..]);
            let (rows, mut is_undecided) = (&mut all[range.clone()], false);
            let tied = |row: &Row| (row.name, cells_of(row, starts, packed));
            for ties in rows
                .chunk_by_mut(|a, b| a.time == b.time)
                .take(if grouped.has_ties[user] { usize::MAX } else { 0 })
                .filter(|it| it.len() > 1)
            {
                ties.sort_unstable_by(|a, b| self.order.settle(tied(a), tied(b)));
                let differ = |pair: &[Row]| {
                    pair[0].entry != pair[1].entry && self.order.needs_properties(tied(&pair[0]), tied(&pair[1]))
                };
                if !matches!(self.undecided, Undecided::Settled) && ties.windows(2).any(differ) {
                    is_undecided = true;
                    if let Undecided::Deferred(marks) = self.undecided {
                        marks.add(grouped.keys[user], ties[0].time);
                    }
                }
            }
            if is_undecided != matches!(self.undecided, Undecided::Taken) {
                continue;
            }
            let count = if self.has_event_ids && rows.len() > 1 {
                drop_repeats(rows, starts, packed, &mut repeats)?
            } else {
                rows.len()
            };
            settled.duplicates += (range.len() - count) as u64;
            if kept < range.start {
                all.copy_within(range.start..range.start + count, kept);
            }
            kept += count;
            settled.ends.push(kept as u32);
            settled.ids.push(id.map_or(u64::MAX, |start| start as u64));
        }
        Ok(settled)
    }

    pub fn each_block(
        &self,
        grouped: &Grouped,
        settled: &Settled,
        mut each: impl FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let (all, columns) = (settled.rows(grouped), self.order.slots.cells.len() + self.property_indices.len());
        let most_rows =
            (BLOCK_BYTES / (1 + 8 * columns + grouped.packed.len() / grouped.rows.len().max(1))).min(BLOCK_ROWS);
        let (mut first, mut start) = (0, 0);
        while first < settled.ends.len() {
            let users = first
                ..settled
                    .ends
                    .len()
                    .min(1 + settled.ends.partition_point(|&end| (end as usize) < start + most_rows.max(1)));
            let rows = &all[start..settled.ends[users.end - 1] as usize];
            let ids = Column::plain(Values::Packed(
                settled.ids[users.clone()].to_vec().into(),
                grouped.packed.inner().clone(),
            ));
            let ends = settled.ends[users.clone()].iter().map(|end| end - start as u32).collect();
            each(self.block(
                grouped,
                rows,
                Block { ends, ids: self.plan.wants.ids.then_some(ids), ..Block::default() },
            )?)?;
            (first, start) = (users.end, start + rows.len());
        }
        Ok(())
    }

    fn block(&self, grouped: &Grouped, rows: &[Row], mut block: Block) -> Result<Block> {
        let (wants, budget, ranks) = (self.plan.wants, self.budget, &self.order.name_ranks[..]);
        block.times = budget.collect(rows.len(), rows.iter().map(|row| row.time))?;
        if wants.names {
            block.names = budget.collect(rows.len(), rows.iter().map(|row| ranks[row.name as usize]))?;
        }
        let (cells, has_ids) = (self.order.slots.cells.clone(), wants.sessions && self.sessions != Sessions::ByGap);
        let mut session_ids = None;
        if !cells.is_empty() || !self.property_indices.is_empty() || has_ids {
            let place = |slot: u16| match slot.checked_sub(cells.end) {
                Some(property) => Some(1 + cells.len() + self.property_indices.get(usize::from(property))?),
                None if slot == SESSION => Some(0),
                None => Some(1 + usize::from(slot.checked_sub(cells.start)?)),
            };
            let mut columns = self.columns(grouped, rows, 1 + cells.len() + self.property_indices.len(), place)?;
            block.properties = columns.split_off(1 + cells.len());
            block.cells = columns.split_off(1);
            session_ids = columns.pop().filter(|_| has_ids);
        }
        if wants.sessions {
            block.sessions = self.sessions.number(&block, session_ids.as_ref(), self.plan.gap, budget)?;
        }
        Ok(block)
    }

    /// Rows in a row that share an entry share its values.
    fn columns(
        &self,
        grouped: &Grouped,
        rows: &[Row],
        count: usize,
        place: impl Fn(u16) -> Option<usize>,
    ) -> Result<Vec<Column>> {
        let (mut entries, mut last) = (0, u32::MAX);
        let code = |row: &Row| {
            entries += u32::from(std::mem::replace(&mut last, row.entry) != row.entry);
            entries - 1
        };
        let codes = self.budget.collect(rows.len(), rows.iter().map(code))?;
        let mut starts: Vec<Buffer<u64>> = std::iter::repeat_with(|| Buffer::new(self.budget)).take(count).collect();
        for (entry, shared) in rows.chunk_by(|a, b| a.entry == b.entry).enumerate() {
            for (slot, start) in cells_of(&shared[0], grouped.starts.as_slice(), &grouped.packed) {
                let Some(starts) = place(slot).map(|place| &mut starts[place]) else { continue };
                if starts.len() == 0 {
                    starts.room(entries as usize)?.fill(u64::MAX);
                }
                starts.as_mut_slice()[entry] = start as u64;
            }
        }
        let column = |mut starts: Buffer<u64>| {
            let is_plain = starts.len() == rows.len();
            let values = Values::Packed(starts.take(), grouped.packed.inner().clone());
            if is_plain { Column::plain(values) } else { Column::coded(codes.clone(), Arc::new(values)) }
        };
        Ok(starts.into_iter().map(column).collect())
    }
}

/// Moves to the front each row that is the first of its event id and name, and counts them.
fn drop_repeats(rows: &mut [Row], starts: &[u64], packed: &[u8], repeats: &mut Repeats) -> Result<usize> {
    let repeats = repeats.among(rows.len(), |row| {
        // It is packed first, but for the user's id.
        let (_, start) = cells_of(&rows[row], starts, packed).take(2).find(|(slot, _)| *slot == EVENT_ID)?;
        let Value::Integer(id) = Value::unpack(&packed[start..]) else { return None };
        Some((id, rows[row].name))
    })?;
    if !repeats.is_empty() {
        without(rows.len(), repeats).enumerate().for_each(|(place, row)| rows[place] = rows[row]);
    }
    Ok(rows.len() - repeats.len())
}
