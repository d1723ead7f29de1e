//! The rows of some whole users, as columns.

use std::ops::Range;

use anyhow::Result;
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use eventrail_core::{Column, Rows, Values};

use crate::budget::Budget;
use crate::buffer::Buffer;

/// Each user's rows are together and in stored order. What no analysis needs is empty.
///
/// For a user larger than the budget the columns are mapped spill files.
#[derive(Clone, Default)]
pub struct Block {
    /// Where each user's rows end.
    pub ends: Vec<u32>,
    /// A value for each user: their id, their time of assignment, and their attributes.
    pub ids: Option<Column>,
    pub assigned: Option<Column>,
    pub attributes: Vec<Column>,
    pub times: ScalarBuffer<i64>,
    pub names: ScalarBuffer<u32>,
    pub sessions: ScalarBuffer<u32>,
    pub cells: Vec<Column>,
    pub properties: Vec<Column>,
}

/// For each place, in rising order, how many bits before it are set.
pub fn ranks<'a>(mask: &BooleanBuffer, places: impl Iterator<Item = u32> + 'a) -> impl Iterator<Item = u32> + 'a {
    let mut before = 0;
    let counted = |word: u64| {
        before += word.count_ones();
        (word, before - word.count_ones())
    };
    let words: Vec<(u64, u32)> = mask.bit_chunks().iter_padded().chain([0]).map(counted).collect();
    places.map(move |place| {
        let (word, before) = words[place as usize / 64];
        before + (word & ((1 << (place % 64)) - 1)).count_ones()
    })
}

impl Block {
    pub fn rows(&self) -> usize {
        self.times.len()
    }

    #[inline]
    pub fn range(&self, user: usize) -> Range<usize> {
        user.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[user] as usize
    }

    #[inline]
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        [0].iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| start as usize..end as usize)
    }

    #[inline]
    pub fn id(&self, user: usize) -> &str {
        self.ids.as_ref().and_then(|ids| ids.text(user)).unwrap_or_default()
    }

    /// A value for each user as one for each of their rows.
    pub fn spread(&self, column: &Column, budget: &Budget) -> Result<Column> {
        let codes = self
            .ranges()
            .enumerate()
            .flat_map(|(user, rows)| std::iter::repeat_n(column.code(user) as u32, rows.len()));
        Ok(Column::coded(budget.collect(self.rows(), codes)?, column.values().clone()))
    }

    /// Other rows for the same users, ending at `ends`. A row of [`Column::NULL`] has zeros and nulls.
    pub fn with_rows(&self, ends: Vec<u32>, rows: &[u32], budget: &Budget) -> Result<Self> {
        fn taken<T: bytemuck::Pod + arrow::datatypes::ArrowNativeType>(
            all: &[T],
            rows: &[u32],
            budget: &Budget,
        ) -> Result<ScalarBuffer<T>> {
            budget.collect(rows.len(), rows.iter().map(|&row| all.get(row as usize).copied().unwrap_or_default()))
        }
        let optional = |all: &[u32]| taken(all, if all.is_empty() { &[] } else { rows }, budget);
        let column = |column: &Column| {
            let code = |&row: &u32| {
                column.codes().map_or(row, |codes| codes.get(row as usize).copied().unwrap_or(Column::NULL))
            };
            anyhow::Ok(Column::coded(budget.collect(rows.len(), rows.iter().map(code))?, column.values().clone()))
        };
        Ok(Self {
            ends,
            ids: self.ids.clone(),
            assigned: self.assigned.clone(),
            attributes: self.attributes.clone(),
            times: taken(&self.times, rows, budget)?,
            names: optional(&self.names)?,
            sessions: optional(&self.sessions)?,
            cells: self.cells.iter().map(column).collect::<Result<_>>()?,
            properties: self.properties.iter().map(column).collect::<Result<_>>()?,
        })
    }

    /// Leaves out the users who have no rows.
    #[must_use]
    pub(crate) fn without_empty_users(mut self) -> Self {
        let (mut users, mut count, mut before) = (vec![0; self.ends.len()], 0, 0);
        for user in 0..users.len() {
            let end = self.ends[user];
            (users[count], self.ends[count]) = (user as u32, end);
            count += usize::from(end > std::mem::replace(&mut before, end));
        }
        if count < users.len() {
            self.ends.truncate(count);
            let columns = self.ids.iter_mut().chain(&mut self.assigned).chain(&mut self.attributes);
            columns.for_each(|column| *column = column.take(Rows::These(&users[..count])));
        }
        self
    }

    /// The rows that are set in a mask, of the users who have any.
    pub fn filtered(self, mask: &BooleanBuffer, budget: &Budget) -> Result<Self> {
        let count = mask.count_set_bits();
        if count == self.rows() {
            return Ok(self);
        }
        let (ends, rows) =
            (ranks(mask, self.ends.iter().copied()).collect(), budget.collect(count, mask.set_indices_u32())?);
        Ok(self.with_rows(ends, &rows, budget)?.without_empty_users())
    }

    /// Some users, uncopied.
    #[must_use]
    pub fn slice(&self, users: Range<usize>) -> Self {
        let (start, end) = (self.range(users.start).start, self.ends[users.end - 1] as usize);
        let optional =
            |all: &ScalarBuffer<u32>| if all.is_empty() { all.clone() } else { all.slice(start, end - start) };
        let of_users = |column: &Column| column.slice(users.clone());
        Self {
            ends: self.ends[users.clone()].iter().map(|end| end - start as u32).collect(),
            ids: self.ids.as_ref().map(of_users),
            assigned: self.assigned.as_ref().map(of_users),
            attributes: self.attributes.iter().map(of_users).collect(),
            times: self.times.slice(start, end - start),
            names: optional(&self.names),
            sessions: optional(&self.sessions),
            cells: self.cells.iter().map(|column| column.slice(start..end)).collect(),
            properties: self.properties.iter().map(|column| column.slice(start..end)).collect(),
        }
    }
}

/// The rows so far of a user who is not within one batch.
pub struct Carried {
    /// Their first piece, for what it says of the user.
    user: Option<Block>,
    times: Buffer<i64>,
    names: Buffer<u32>,
    sessions: Buffer<u32>,
    starts: Vec<Buffer<u64>>,
    packed: Buffer<u8>,
    budget: Budget,
}

impl Carried {
    pub fn new(budget: &Budget) -> Self {
        let (times, names, sessions, packed) =
            (Buffer::new(budget), Buffer::new(budget), Buffer::new(budget), Buffer::new(budget));
        Self { user: None, times, names, sessions, starts: Vec::new(), packed, budget: budget.clone() }
    }

    pub fn add(&mut self, piece: Block) -> Result<()> {
        self.times.extend(&piece.times)?;
        self.names.extend(&piece.names)?;
        self.sessions.extend(&piece.sessions)?;
        self.starts.resize_with(piece.cells.len() + piece.properties.len(), || Buffer::new(&self.budget));
        let mut bytes = Vec::new();
        for (starts, column) in self.starts.iter_mut().zip(piece.cells.iter().chain(&piece.properties)) {
            let mut before = (usize::MAX, 0);
            for (row, start) in starts.grow(column.len())?.iter_mut().enumerate() {
                if column.code(row) != before.0 {
                    before = (column.code(row), (self.packed.len() + bytes.len()) as u64);
                    column.get(row).pack(&mut bytes);
                }
                *start = before.1;
            }
        }
        self.user.get_or_insert(piece);
        self.packed.extend(&bytes)
    }

    /// None if the user has no rows.
    pub fn take(&mut self) -> Option<Block> {
        let (user, packed) = (self.user.take()?, self.packed.take().into_inner());
        let mut columns =
            self.starts.iter_mut().map(|starts| Column::plain(Values::Packed(starts.take(), packed.clone())));
        let (cells, properties) = (columns.by_ref().take(user.cells.len()).collect(), columns.collect());
        let (times, names, sessions) = (self.times.take(), self.names.take(), self.sessions.take());
        (!times.is_empty()).then(|| Block {
            ends: vec![times.len() as u32],
            times,
            names,
            sessions,
            cells,
            properties,
            ..user
        })
    }
}
