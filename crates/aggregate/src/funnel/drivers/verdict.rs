//! Which of the things tried are reported as drivers, and in what order.
//!
//! Rows alone cannot show an error that comes *instead* of a step: those who went on have no row there to set against
//! it. Counting the step as their row shows it, but would also show any browsing that fills the same place. So that
//! looser test is kept for events that are rare in other segments, and must find a large difference.

use anyhow::Result;
use arrow::array::{BooleanArray, RecordBatch};

use super::{Crossing, DROPPED, Drivers, WENT_ON, WHOLE};
use crate::intervals::{Interval, Proportion, newcombe, wilson, z_for_many};
use crate::table::{Table, keep_first};

/// For the looser test: how many times commoner an event must be here than elsewhere, and among those who dropped.
const MANY_TIMES: f64 = 3.0;

/// One comparison of the two sides.
#[derive(Clone, Copy)]
struct Trial<'a> {
    crossing: Crossing,
    name: &'a str,
    /// None for an event.
    value: Option<&'a str>,
    /// On each side: the units, and those that have it, weighted.
    units: [u64; 2],
    hits: [f64; 2],
    is_instead: bool,
}

impl Trial<'_> {
    /// A unit weighs at most 1, so a plain count's interval is wide enough for the weighted one.
    fn share(&self, side: usize) -> Proportion {
        Proportion::new((self.hits[side].round() as u64).min(self.units[side]), self.units[side])
    }

    fn rate(&self, side: usize) -> f64 {
        (self.hits[side] / self.units[side] as f64).min(1.0)
    }

    /// With the interval of its difference, if that leaves out zero.
    fn passed(self, z: f64) -> Option<(Self, Interval)> {
        let interval = newcombe(self.share(DROPPED), self.share(WENT_ON), z)?;
        (interval.low > 0.0 || interval.high < 0.0).then_some((self, interval))
    }
}

fn is_surely_many_times(more: Proportion, less: Proportion, z: f64) -> bool {
    wilson(more, z).zip(wilson(less, z)).is_some_and(|(more, less)| more.low >= MANY_TIMES * less.high)
}

fn property_trials(drivers: &Drivers) -> Vec<Trial<'_>> {
    let mut trials = Vec::new();
    for (name, values) in drivers.setup.properties.iter().zip(&drivers.properties) {
        for (value, crossings) in values.iter().flatten() {
            for (&crossing, counts) in crossings {
                let (units, hits) = (drivers.units(crossing), counts.map(|count| count as f64));
                let trial = Trial { crossing, name, value: Some(value), units, hits, is_instead: false };
                trials.extend((!units.contains(&0)).then_some(trial));
            }
        }
    }
    trials
}

/// The drivers, and the number of things tried.
fn judge(drivers: &Drivers) -> (Vec<(Trial<'_>, Interval)>, u64) {
    let properties = property_trials(drivers);
    let tried = (properties.len() + 2 * drivers.events.len()) as u64;
    let z = z_for_many(tried);
    let mut found: Vec<_> = properties.into_iter().filter_map(|trial| trial.passed(z)).collect();

    let totals: Vec<u64> = drivers.rows.iter().map(|rows| rows.iter().sum()).collect();
    let is_rare_elsewhere = |step: usize, event: usize| {
        let here = Proportion::new(drivers.rows[step][event], totals[step]);
        let everywhere: u64 = drivers.rows.iter().filter_map(|rows| rows.get(event)).sum();
        is_surely_many_times(here, Proportion::new(everywhere - here.hits, totals.iter().sum::<u64>() - here.total), z)
    };
    for (&(crossing, event), sums) in &drivers.events {
        let (name, units) = (&drivers.setup.events[event as usize], drivers.units(crossing));
        let [strict, loose] = [false, true].map(|is_instead| {
            let hits = [WENT_ON, DROPPED].map(|side| sums[2 * usize::from(is_instead) + side] as f64 / WHOLE as f64);
            Trial { crossing, name, value: None, units, hits, is_instead }
        });
        // Where those who go on have few rows, whatever they do fills a large part of them, and looks like a help.
        // So the strict difference must keep its sign when going on, or leaving, is itself counted as a row.
        let lean = |trial: Trial<'_>| trial.rate(DROPPED).total_cmp(&trial.rate(WENT_ON));
        if loose.rate(DROPPED) >= MANY_TIMES * loose.rate(WENT_ON)
            && is_rare_elsewhere(crossing.1 as usize, event as usize)
        {
            found.extend(loose.passed(z));
        } else if lean(strict) == lean(loose) {
            found.extend(strict.passed(z));
        }
    }
    (found, tried)
}

pub(super) fn table(drivers: &Drivers) -> Result<RecordBatch> {
    let (setup, (mut rows, tried)) = (&*drivers.setup, judge(drivers));
    let place = |trial: &Trial<'_>| (setup.ranks[trial.crossing.0 as usize], trial.crossing.1);
    // The strongest is the one whose interval stays furthest from zero. A property of two values gives two that
    // are as strong, but for rounding: the one that goes with dropping comes first.
    let rank = |(trial, interval): &(Trial<'_>, Interval)| {
        (-(interval.low.max(-interval.high) * 1e9).round() as i64, interval.high < 0.0, place(trial))
    };
    keep_first(&mut rows, setup.limits.max_rows, |a, b| {
        (rank(a), a.0.name, a.0.value).cmp(&(rank(b), b.0.name, b.0.value))
    });
    rows.sort_by_key(|(trial, _)| place(trial));
    let is_instead: BooleanArray = rows.iter().map(|(trial, _)| Some(trial.is_instead)).collect();
    Table::of(&rows)
        .integer("step", |(trial, _)| setup.shape().after(trial.crossing.1 as usize).unwrap_or_default() as u64)
        .text("kind", |(trial, _)| Some(if trial.value.is_some() { "property" } else { "event" }))
        .text("name", |(trial, _)| Some(trial.name))
        .text("value", |(trial, _)| trial.value)
        .integer("went_on", |(trial, _)| trial.units[WENT_ON])
        .integer("dropped", |(trial, _)| trial.units[DROPPED])
        .float("rate_went_on", |(trial, _)| Some(trial.rate(WENT_ON)))
        .float("rate_dropped", |(trial, _)| Some(trial.rate(DROPPED)))
        .float("lift", |(trial, _)| Some(trial.rate(DROPPED) / trial.rate(WENT_ON)).filter(|lift| lift.is_finite()))
        .float("difference", |(trial, _)| Some(trial.rate(DROPPED) - trial.rate(WENT_ON)))
        .interval("difference", |(_, interval)| Some(*interval))
        .column("is_instead", std::sync::Arc::new(is_instead))
        .integer("tried", |_| tried)
        .finish(&setup.shape().groups, |(trial, _)| setup.groups().get(trial.crossing.0))
}
