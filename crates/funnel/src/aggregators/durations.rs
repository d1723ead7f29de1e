//! The `durations` table: the time to each step from the step before, and from the first.
//!
//! Exact quantiles keep every value, so a pass takes only as many groups as fit in a fixed room.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{RecordBatch, StructArray};
use eventrail_core::arrays::lists_of;
use eventrail_core::merge_fields;
use eventrail_core::stats::{Distribution, EXACT_UP_TO};
use eventrail_core::table::Table;
use serde::{Deserialize, Serialize};

use super::aggregator::{Aggregator, Counted, Wants};
use super::setup::Setup;

const SECOND: u64 = 1_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
#[rustfmt::skip]
const EDGES: &[u64] = &[
    SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 20 * SECOND, 30 * SECOND,
    MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 20 * MINUTE, 30 * MINUTE,
    HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, 12 * HOUR,
    DAY, 2 * DAY, 4 * DAY, 7 * DAY, 14 * DAY, 30 * DAY, 60 * DAY, 90 * DAY, 180 * DAY, 365 * DAY,
];
/// It cannot follow `--memory`, as every process must make the same passes.
const PASS_BYTES: usize = 40 << 20;

/// The times to one step in one group.
#[derive(Default, Serialize, Deserialize)]
pub struct Times {
    /// From the step before, and from the first.
    spreads: [Distribution; 2],
    bins: Vec<u64>,
}

merge_fields!(Times { spreads, bins });

struct Row {
    group: u32,
    step: u32,
    count: u64,
    is_exact: bool,
    /// The mean, median and 90th percentile of each spread; of no use if the count is 0.
    seconds: [[f64; 3]; 2],
    bins: u8,
}

#[derive(Default)]
pub struct Durations {
    /// The ranks of the groups that this pass takes.
    ranks: Range<usize>,
    rows: Vec<Row>,
    /// Those of every row, each from the first that holds a time to the last.
    bins: Vec<(u8, u64)>,
}

impl Durations {
    fn plan_pass(&mut self, setup: &Setup<'_>) -> Wants {
        let (layout, mut bytes) = (setup.layout, 0);
        let has_room = |&&group: &&u32| {
            let units = setup.counts(group).reached(layout, 1).min(EXACT_UP_TO as u64) as usize;
            let before = bytes;
            bytes += (layout.steps() - 1) * (2 * size_of::<Times>() + 3 * size_of::<u64>() * units);
            before < PASS_BYTES
        };
        let start = self.ranks.end;
        self.ranks = start..start + setup.groups_in_order[start..].iter().take_while(has_room).count();
        if self.ranks.is_empty() || layout.steps() == 1 { Wants::NOTHING } else { Wants::ATTEMPTS }
    }
}

fn seconds(micros: f64) -> f64 {
    micros / SECOND as f64
}

impl Aggregator for Durations {
    const NAME: &'static str = "durations";
    const NEEDS_CONTEXT: bool = false;
    /// By the group's place in the pass, and by step from the second. Each list may stop short.
    type Counts = Vec<Vec<Times>>;
    type Scratch = ();

    fn new(setup: &Setup<'_>) -> (Self, Wants) {
        let mut durations = Self::default();
        let wants = durations.plan_pass(setup);
        (durations, wants)
    }

    fn count_attempt(&self, setup: &Setup<'_>, counts: &mut Self::Counts, (): &mut (), counted: Counted<'_>) {
        let (rank, times) = (setup.ranks[counted.group as usize] as usize, &counted.attempt.times);
        let Some(first) = times[0].filter(|_| self.ranks.contains(&rank)) else { return };
        counts.resize_with(self.ranks.len(), Vec::new);
        let own = &mut counts[rank - self.ranks.start];
        let reached = times.iter().rposition(Option::is_some).unwrap_or(0);
        if own.len() < reached {
            own.reserve_exact(reached - own.len());
            own.resize_with(reached, Times::default);
        }
        for (Times { spreads, bins }, step) in own.iter_mut().zip(2..=reached + 1) {
            let Some((time, before)) = times[step - 1].zip(times[setup.layout.before(step) - 1]) else { continue };
            let taken = time.abs_diff(before);
            spreads[0].add(taken);
            spreads[1].add(time.abs_diff(first));
            let bin = EDGES.partition_point(|&edge| edge <= taken);
            bins.resize(bins.len().max(bin + 1), 0);
            bins[bin] += 1;
        }
    }

    fn settle(&mut self, setup: &Setup<'_>, counts: Self::Counts) -> Wants {
        let mut counts = counts.into_iter();
        for &group in &setup.groups_in_order[self.ranks.clone()] {
            let mut own = counts.next().unwrap_or_default().into_iter();
            for step in 2..=setup.layout.steps() as u32 {
                let (Times { spreads, bins }, start) = (own.next().unwrap_or_default(), self.bins.len());
                self.bins.extend((0..).zip(bins).skip_while(|&(_, count)| count == 0));
                let figures = |it: &Distribution| {
                    [it.mean(), it.quantile(0.5), it.quantile(0.9)].map(|it| it.map_or(0.0, seconds))
                };
                let (count, is_exact, bins) =
                    (spreads[0].count(), spreads[0].is_exact(), (self.bins.len() - start) as u8);
                self.rows.push(Row { group, step, count, is_exact, seconds: spreads.each_ref().map(figures), bins });
            }
        }
        self.plan_pass(setup)
    }

    fn table(self, setup: &Setup<'_>) -> Result<RecordBatch> {
        let (edge, no_group) = (|bin: usize| Some(seconds(*EDGES.get(bin)? as f64)), Vec::new());
        let bins = Table::of(&self.bins)
            .float("from_seconds", |&(bin, _)| usize::from(bin).checked_sub(1).map_or(Some(0.0), edge))
            .float("to_seconds", |&(bin, _)| edge(bin.into()))
            .integer("count", |&(_, count)| count)
            .finish(&[], |_| &no_group)?;
        let histograms = lists_of(self.rows.iter().map(|row| row.bins.into()))(Arc::new(StructArray::from(bins)));
        let figure =
            |spread: usize, figure: usize| move |row: &Row| (row.count > 0).then_some(row.seconds[spread][figure]);
        Table::of(&self.rows)
            .integer("step", |row| row.step.into())
            .integer("count", |row| row.count)
            .float("mean_seconds", figure(0, 0))
            .float("median_seconds", figure(0, 1))
            .float("p90_seconds", figure(0, 2))
            .boolean("is_exact", |row| row.is_exact)
            .column("histogram", histograms)
            .float("total_mean_seconds", figure(1, 0))
            .float("total_median_seconds", figure(1, 1))
            .float("total_p90_seconds", figure(1, 2))
            .finish(&setup.columns, |row| setup.groups().get(row.group))
    }
}
