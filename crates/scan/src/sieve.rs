//! What is done to a batch where it is read: the filters that a row alone settles, and the cells that travel with it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow::array::Int64Array;
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use eventrail_core::{Column, Distinct, Rows, Value, Values, lock, mask_by, mask_by_code, mask_of};
use eventrail_expr::{Evaluator, Frame, Input};

use crate::plan::Plan;
use crate::tally::Tally;

/// Past this many derived names, one that seems to be missing goes unmentioned.
pub const MOST_SEEN: usize = 100_000;

/// What the threads have seen, for the warnings of names that fit nothing.
pub struct Seen {
    /// For each field, whether it was looked for in some row, and whether it had a value.
    fields: Vec<[AtomicBool; 2]>,
    /// The names that `--derive event=` gave.
    pub names: Mutex<Distinct>,
}

impl Seen {
    pub fn new(plan: &Plan) -> Self {
        Self { fields: plan.names.fields.iter().map(|_| Default::default()).collect(), names: Mutex::default() }
    }

    pub fn has_only_nulls(&self, field: usize) -> bool {
        self.fields[field][0].load(Relaxed) && !self.fields[field][1].load(Relaxed)
    }

    pub fn note_names(&self, names: &Column) {
        let seen = &mut *lock(&self.names);
        for name in names.values().iter().take(if seen.values().len() < MOST_SEEN { usize::MAX } else { 0 }) {
            name.spelt().iter().for_each(|name| _ = seen.number(Value::Text(name)));
        }
    }
}

/// A batch of any origin.
pub struct Unsifted<'a> {
    pub times: &'a ScalarBuffer<i64>,
    pub names: Option<&'a Column>,
    pub field: &'a dyn Fn(usize, Rows<'_>) -> Result<Column>,
    pub seen: &'a Seen,
}

impl Frame for Unsifted<'_> {
    fn column(&self, input: Input, rows: Rows<'_>) -> Result<Column> {
        Ok(match (input, self.names) {
            (Input::Name, Some(names)) => names.take(rows),
            (Input::Time, _) => Column::plain(Values::Times(Int64Array::new(self.times.clone(), None))).take(rows),
            (Input::Field(field), _) => {
                let (column, [is_sought, is_met]) = ((self.field)(field, rows)?, &self.seen.fields[field]);
                if !is_met.load(Relaxed) && !rows.is_empty() {
                    is_sought.store(true, Relaxed);
                    is_met.fetch_or(column.iter().any(|value| !value.is_null()), Relaxed);
                }
                column
            }
            _ => Column::nulls(rows.len()),
        })
    }
}

pub struct Sifted {
    /// The rows that count, whether or not an analysis needs them.
    pub passing: BooleanBuffer,
    /// Those that go on, unless all do: as bits, and listed.
    pub kept: Option<BooleanBuffer>,
    rows: Option<Vec<u32>>,
    /// For each of those.
    pub cells: Vec<Column>,
}

impl Sifted {
    pub fn rows(&self) -> Rows<'_> {
        self.rows.as_deref().map_or(Rows::All(self.passing.len()), Rows::These)
    }
}

/// One thread's.
pub struct Sieve<'a> {
    plan: &'a Plan,
    evaluator: Evaluator,
    /// The last dictionary of names, and which of them are selected.
    selected: Option<(Arc<Values>, Vec<bool>)>,
    /// Those of the names that are selected.
    marks: u128,
    pub tally: Tally,
}

/// Most names differ from all that are wanted in their length or their ends, and need no hashing.
fn mark(name: &str) -> u128 {
    let end = |byte: Option<u8>| usize::from(byte.unwrap_or(0));
    1 << ((name.len() + 16 * end(name.bytes().next()) + 5 * end(name.bytes().next_back())) % 128)
}

/// Unsets the rows that do not pass, and counts them.
pub fn narrow(open: &mut BooleanBuffer, passing: &BooleanBuffer) -> u64 {
    let before = open.count_set_bits();
    *open = &*open & passing;
    (before - open.count_set_bits()) as u64
}

fn rows_of(mask: &BooleanBuffer) -> Option<Vec<u32>> {
    (mask.count_set_bits() < mask.len()).then(|| Rows::All(mask.len()).among(mask))
}

impl<'a> Sieve<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let marks =
            plan.early.selection.iter().flat_map(|(wanted, _)| wanted).fold(0, |marks, name| marks | mark(name));
        Self { plan, evaluator: Evaluator::new(&plan.zone), selected: None, marks, tally: Tally::default() }
    }

    fn select(&mut self, names: &Column, wanted: &hashbrown::HashSet<String>) -> BooleanBuffer {
        let marks = self.marks;
        let is_wanted =
            |name: Value<'_>| name.spelt().is_some_and(|name| marks & mark(&name) != 0 && wanted.contains(&*name));
        let Some(codes) = names.codes() else { return names.mask(is_wanted) };
        self.selected.take_if(|(known, _)| !Arc::ptr_eq(known, names.values()));
        let all = || (names.values().clone(), names.values().iter().map(is_wanted).chain([false]).collect());
        mask_by_code(codes, &self.selected.get_or_insert_with(all).1)
    }

    /// `open` has the rows that are events.
    pub fn sift(&mut self, batch: &Unsifted<'_>, open: BooleanBuffer) -> Result<Sifted> {
        self.sift_among(batch, open, None)
    }

    /// As [`Self::sift`], where only the `candidates` can be needed. The others' names and times may be any.
    pub fn sift_among(
        &mut self,
        batch: &Unsifted<'_>,
        mut open: BooleanBuffer,
        candidates: Option<&BooleanBuffer>,
    ) -> Result<Sifted> {
        let (plan, early, times) = (self.plan, &self.plan.early, &batch.times[..]);
        if let Some(cut) = plan.cut.filter(|_| early.cuts) {
            self.tally.too_late += narrow(&mut open, &mask_by(times, |time| time <= cut));
        }
        for filter in &early.filters {
            let passing = self.evaluator.holds_among(filter, batch, &open)?;
            self.tally.unfitting += narrow(&mut open, &passing);
        }
        let passing = open.clone();
        if let Some(candidates) = candidates {
            self.tally.events += narrow(&mut open, candidates);
        } else if let Some(from) = plan.wants.from.filter(|_| early.drops) {
            self.tally.events += narrow(&mut open, &mask_by(times, |time| time >= from));
        }
        let (mut rows, mut cells) = (rows_of(&open), vec![None; early.cells.len()]);
        if let Some((wanted, definitions)) = &early.selection {
            let (mask, open) = (&mut open, rows.as_deref().map_or(Rows::All(times.len()), Rows::These));
            let names = early
                .event
                .as_ref()
                .map_or_else(|| batch.column(Input::Name, open), |event| self.evaluator.values(event, batch, open))?;
            let truths =
                definitions.iter().map(|it| self.evaluator.holds(it, batch, open)).collect::<Result<Vec<_>>>()?;
            let fitting = truths.iter().fold(self.select(&names, wanted), |fitting, truths| &fitting | truths);
            let places = Rows::All(open.len()).among(&fitting);
            // What has been worked out to choose the rows is not worked out again.
            for (index, (cell, expr)) in cells.iter_mut().zip(&early.cells).enumerate() {
                // Another reader may tell false from null, which a custom event does not.
                if let Some(own) = definitions.iter().position(|it| Arc::ptr_eq(it, expr))
                    && !early.shared_cells.contains(&index)
                {
                    *cell = Some(Column::booleans(
                        places.iter().map(|&place| truths[own].value(place as usize).then_some(true)),
                    ));
                } else if early.event.as_ref().is_some_and(|event| Arc::ptr_eq(event, expr)) {
                    *cell = Some(names.take(Rows::These(&places)));
                }
            }
            early.event.iter().for_each(|_| batch.seen.note_names(&names));
            self.tally.events += (open.len() - places.len()) as u64;
            if rows.is_none() {
                (*mask, rows) = (fitting, Some(places));
            } else if places.len() < open.len() {
                let kept = places.iter().map(|&place| open.get(place as usize) as u32).collect::<Vec<_>>();
                (*mask, rows) = (mask_of(Rows::These(&kept).iter(), times.len()), Some(kept));
            }
        }
        let kept = rows.as_deref().map_or(Rows::All(times.len()), Rows::These);
        let cells = cells
            .into_iter()
            .zip(&early.cells)
            .map(|(known, expr)| known.map_or_else(|| self.evaluator.values(expr, batch, kept), Ok));
        Ok(Sifted { passing, cells: cells.collect::<Result<_>>()?, kept: rows.as_ref().map(|_| open), rows })
    }
}
