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

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_schema::funnel::Outcome;
use hashbrown::HashMap;

use super::Setup;
use super::aggregator::{Aggregator, FirstSeen, Record, add_counts};
use super::trails::Segment;
use crate::intervals::{Interval, Proportion, newcombe, z_for_many};
use crate::table::{Table, keep_first};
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
    first_seen: FirstSeen,
}

/// Something that was tried.
struct Candidate<'a> {
    crossing: Crossing,
    name: &'a str,
    value: Option<&'a str>,
    /// Its weighted units on each side.
    hits: [f64; 2],
    /// Whether it may be reported.
    is_steady: bool,
}

struct Driver<'a> {
    crossing: Crossing,
    name: &'a str,
    /// None for an event.
    value: Option<&'a str>,
    rates: [f64; 2],
    units: [u64; 2],
    interval: Interval,
}

impl Aggregator for Drivers {
    const NAME: &'static str = "drivers";

    fn new(setup: &Arc<Setup>) -> Self {
        let properties = vec![Some(Values::new()); setup.properties.len()];
        let (lengths, weights, events, first_seen) = Default::default();
        Self { setup: setup.clone(), properties, lengths, weights, events, first_seen }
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
        let cell = self.setup.cells[segment.cell];
        let Some(side) = side(&self.setup, cell.segment, cell.depth, segment.is_pending) else { return };
        let crossing = (cell.group, cell.segment as u32);
        let events = &segment.events[..segment.in_reach];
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

    fn candidates(&self) -> Vec<Candidate<'_>> {
        let mut tried = Vec::new();
        for (&(crossing, event), sums) in self.events.iter().filter(|(_, sums)| sums[..2] != [0, 0]) {
            // Where those who go on have few rows, whatever they do fills a large part of them, and looks like a help.
            // So the difference must keep its sign when going on, or leaving, is itself counted as a row.
            let units = self.units(crossing).map(u128::from);
            let lean = |sums: &[u64]| (u128::from(sums[0]) * units[1]).cmp(&(u128::from(sums[1]) * units[0]));
            let hits = [sums[WENT_ON], sums[DROPPED]].map(|sum| sum as f64 / WHOLE as f64);
            let (name, is_steady) = (&self.setup.events[event as usize], lean(sums) == lean(&sums[2..]));
            tried.push(Candidate { crossing, name, value: None, hits, is_steady });
        }
        for (name, values) in self.setup.properties.iter().zip(&self.properties) {
            for (value, crossings) in values.iter().flatten() {
                for (&crossing, counts) in crossings.iter().filter(|(crossing, _)| !self.units(**crossing).contains(&0))
                {
                    let hits = counts.map(|count| count as f64);
                    tried.push(Candidate { crossing, name, value: Some(value), hits, is_steady: true });
                }
            }
        }
        tried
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
        for (own, more) in self.properties.iter_mut().zip(other.properties) {
            *own = own.take().zip(more).and_then(|(mut own, more)| {
                more.into_iter().for_each(|(value, crossings)| add_counts(own.entry(value).or_default(), crossings));
                (own.len() <= MOST_VALUES).then_some(own)
            });
        }
    }

    fn finish(self) -> Result<RecordBatch> {
        let (setup, candidates) = (&*self.setup, self.candidates());
        let (tried, mut rows) = (candidates.len() as u64, Vec::new());
        let z = z_for_many(tried);
        for Candidate { crossing, name, value, hits, is_steady } in candidates {
            // A unit weighs at most 1, so a plain count's interval is wide enough for the weighted one.
            let units = self.units(crossing);
            let share = |side: usize| Proportion::new((hits[side].round() as u64).min(units[side]), units[side]);
            let interval = newcombe(share(DROPPED), share(WENT_ON), z);
            let rates = [WENT_ON, DROPPED].map(|side| (hits[side] / units[side] as f64).min(1.0));
            let interval = interval.filter(|interval| is_steady && (interval.low > 0.0 || interval.high < 0.0));
            rows.extend(interval.map(|interval| Driver { crossing, name, value, rates, units, interval }));
        }
        // The strongest is the one whose interval stays furthest from zero. A property of two values gives two
        // that are as strong, but for rounding: the one that goes with dropping comes first.
        let strength = |driver: &Driver<'_>| (driver.interval.low.max(-driver.interval.high) * 1e9).round() as i64;
        let place = |driver: &Driver<'_>| (setup.ranks[driver.crossing.0 as usize], driver.crossing.1);
        keep_first(&mut rows, setup.limits.max_rows, |a, b| {
            let key = |driver: &Driver<'_>| (-strength(driver), driver.interval.high < 0.0, place(driver));
            (key(a), a.name, a.value).cmp(&(key(b), b.name, b.value))
        });
        rows.sort_by_key(place);
        Table::of(&rows)
            .integer("step", |driver| setup.shape().after(driver.crossing.1 as usize).unwrap_or_default() as u64)
            .text("kind", |driver| Some(if driver.value.is_some() { "property" } else { "event" }))
            .text("name", |driver| Some(driver.name))
            .text("value", |driver| driver.value)
            .integer("went_on", |driver| driver.units[WENT_ON])
            .integer("dropped", |driver| driver.units[DROPPED])
            .float("rate_went_on", |driver| Some(driver.rates[WENT_ON]))
            .float("rate_dropped", |driver| Some(driver.rates[DROPPED]))
            .float("lift", |driver| Some(driver.rates[DROPPED] / driver.rates[WENT_ON]).filter(|lift| lift.is_finite()))
            .float("difference", |driver| Some(driver.rates[DROPPED] - driver.rates[WENT_ON]))
            .interval("difference", |driver| Some(driver.interval))
            .integer("tried", |_| tried)
            .finish(&setup.shape().groups, |driver| setup.groups().get(driver.crossing.0))
    }
}
