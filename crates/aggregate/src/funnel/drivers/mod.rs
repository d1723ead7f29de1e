//! The `drivers` table: the events and entry properties that set those who dropped at a step apart from those who
//! went on. It shows association, not cause.
//!
//! Those who dropped have had longer to do anything, so events are compared over equal exposure, counted in rows.
//! The first pass finds the share of each side that has an Nth row in the segment. In the second, an event that
//! first comes in an Nth row is weighed down on the side where more have one. The result is the share that would
//! have the event if both sides' segments were cut to the same lengths.
//!
//! The segment of those who dropped stops at a session's edge and at a step-1 row, so it never has what follows
//! those. The other side's is therefore cut there too: only rows in reach are looked at.

mod verdict;

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_schema::funnel::Outcome;
use hashbrown::HashMap;

use super::Setup;
use super::aggregator::{Aggregator, FirstSeen, Record, add_counts, add_lists};
use super::trails::Segment;
use crate::{Fold, MultiPass};

/// Only so many rows after a step are looked at.
const LONGEST: usize = 100;
/// A property with more values than this is an id or an amount, and is not tried.
const MOST_VALUES: usize = 1_000;
/// Weights are whole parts of this, so that their sums do not depend on order.
const WHOLE: u64 = 1 << 20;

const WENT_ON: usize = 0;
const DROPPED: usize = 1;

/// A group, and the step after which its units went on or dropped.
type Crossing = (u32, u32);
/// For each value of a property, its units on each side of each crossing.
type Values = HashMap<String, HashMap<Crossing, [u64; 2]>>;

pub struct Drivers {
    setup: Arc<Setup>,
    /// None for a property with too many values.
    properties: Vec<Option<Values>>,
    /// The segments on each side, by their length.
    lengths: HashMap<(Crossing, u32), [u64; 2]>,
    /// After the first pass: each side's weight for 0 rows, 1 row and so on.
    weights: Option<Arc<HashMap<Crossing, Vec<[u64; 2]>>>>,
    /// By event: each side's weighted units, and then the same with the weights of one row earlier.
    events: HashMap<(Crossing, u32), [u64; 4]>,
    /// The rows in reach, by segment and then by event.
    rows: Vec<Vec<u64>>,
    first_seen: FirstSeen,
}

impl Aggregator for Drivers {
    const NAME: &'static str = "drivers";

    fn new(setup: &Arc<Setup>) -> Self {
        let properties = vec![Some(Values::new()); setup.properties.len()];
        let (lengths, weights, events, first_seen) = Default::default();
        let rows = vec![Vec::new(); setup.shape().steps() + 1];
        Self { setup: setup.clone(), properties, lengths, weights, events, rows, first_seen }
    }
}

/// The side of a unit at the crossing after this step, if there is one and the unit has taken it.
fn side(setup: &Setup, step: usize, depth: usize, is_pending: bool) -> Option<usize> {
    let is_crossing =
        (setup.shape().first_step..setup.shape().steps()).contains(&step) && setup.shape().is_required(step);
    (is_crossing && (depth > step || !is_pending)).then_some(if depth > step { WENT_ON } else { DROPPED })
}

impl Drivers {
    fn units(&self, (group, step): Crossing) -> [u64; 2] {
        let (counts, step) = (&self.setup.counts, step as usize);
        let tally = counts.tally(group, step);
        [counts.reached(group, step) - tally.ended, tally.ended - tally.pending]
    }

    fn take_segment(&mut self, segment: &Segment<'_>) {
        let (cell, events) = (self.setup.cells[segment.cell], &segment.events[..segment.in_reach]);
        if self.weights.is_none() {
            let rows = &mut self.rows[cell.segment];
            rows.resize(self.setup.events.len(), 0);
            events.iter().for_each(|&event| rows[event as usize] += 1);
        }
        let Some(side) = side(&self.setup, cell.segment, cell.depth, segment.is_pending) else { return };
        let crossing = (cell.group, cell.segment as u32);
        let Some(weights) = &self.weights else {
            return self.lengths.entry((crossing, events.len().min(LONGEST) as u32)).or_default()[side] += 1;
        };
        let Some(weights) = weights.get(&crossing) else { return };
        let events = &events[..events.len().min(weights.len() - 1)];
        for (before, event) in self.first_seen.among(events, &self.setup) {
            let sums = self.events.entry((crossing, event)).or_default();
            sums[side] += weights[before + 1][side];
            sums[2 + side] += weights[before][side];
        }
    }

    fn weigh(&self) -> HashMap<Crossing, Vec<[u64; 2]>> {
        let mut at_least = HashMap::<Crossing, Vec<[u64; 2]>>::new();
        for (&(crossing, length), counts) in &self.lengths {
            let rows = at_least.entry(crossing).or_default();
            rows.resize(rows.len().max(length as usize + 1), [0; 2]);
            rows[..=length as usize].iter_mut().for_each(|row| *row = [row[0] + counts[0], row[1] + counts[1]]);
        }
        at_least.retain(|&crossing, _| !self.units(crossing).contains(&0));
        for (&crossing, rows) in &mut at_least {
            let units = self.units(crossing);
            rows[0] = units;
            for row in rows {
                let shares = [WENT_ON, DROPPED].map(|side| row[side] as f64 / units[side] as f64);
                let common = shares[WENT_ON].min(shares[DROPPED]);
                *row = shares.map(|share| if share > 0.0 { (common / share * WHOLE as f64).round() as u64 } else { 0 });
            }
        }
        at_least
    }
}

impl MultiPass for Drivers {
    fn fork(&self) -> Self {
        Self { weights: self.weights.clone(), ..Self::new(&self.setup) }
    }

    fn another_pass(&mut self) -> bool {
        self.weights.is_none() && {
            let weights = self.weigh();
            !self.weights.insert(Arc::new(weights)).is_empty()
        }
    }
}

impl Fold for Drivers {
    type Record<'a> = Record<'a>;
    type Output = Result<RecordBatch>;

    #[inline]
    fn update(&mut self, record: &Record<'_>) {
        let (attempt, own) = match record {
            Record::Segment(segment) => return self.take_segment(segment),
            Record::Attempt(attempt, own) => (attempt, own),
        };
        for (property, value) in self.properties.iter_mut().zip(*own) {
            let (Some(values), Some(value)) = (property.as_mut(), value) else { continue };
            let crossings = values.entry_ref(*value).or_default();
            for step in 1..=attempt.depth {
                if let Some(side) = side(&self.setup, step, attempt.depth, attempt.outcome == Outcome::Pending) {
                    crossings.entry((attempt.group, step as u32)).or_default()[side] += 1;
                }
            }
            property.take_if(|values| values.len() > MOST_VALUES);
        }
    }

    fn merge(&mut self, other: Self) {
        add_counts(&mut self.lengths, other.lengths);
        add_counts(&mut self.events, other.events);
        add_lists(&mut self.rows, other.rows);
        for (own, more) in self.properties.iter_mut().zip(other.properties) {
            *own = own.take().zip(more).and_then(|(mut own, more)| {
                more.into_iter().for_each(|(value, crossings)| add_counts(own.entry(value).or_default(), crossings));
                (own.len() <= MOST_VALUES).then_some(own)
            });
        }
    }

    fn finish(self) -> Result<RecordBatch> {
        verdict::table(&self)
    }
}
