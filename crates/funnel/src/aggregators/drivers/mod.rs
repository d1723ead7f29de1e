//! The `drivers` table: the events and entry properties that set those who dropped at a step apart from those who
//! went on. It shows association, not cause.
//!
//! The first pass counts each property's values, and the lengths of each side's segments. The second counts each
//! event, with what its rows say of `exposure`. The `verdict` then tests them all.
//!
//! The segment of those who dropped stops at a session's edge and at a step-1 row, so it never has what follows
//! those. The other side's is therefore cut there too: only rows in reach are looked at.

mod exposure;
mod sums;
mod verdict;

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::Merge;
use eventrail_stage::each_leaf;
use hashbrown::HashMap;

use self::exposure::{DROPPED, Exposure, LONGEST, WENT_ON};
use self::sums::{Crossing, FEWEST_USERS, Sums, units};
use super::aggregator::{Aggregator, Counted, FirstSeen, Wants};
use super::setup::Setup;
use super::trails::Segment;
use crate::options::AttemptOutcome;

#[derive(Default)]
pub struct Drivers {
    sums: Sums,
    /// Known after the first pass.
    exposures: Option<HashMap<Crossing, Exposure>>,
}

#[derive(Default)]
pub struct Scratch {
    first_seen: FirstSeen,
    /// Changes between users.
    user: u64,
    attempts: u64,
    path: String,
    sides: Vec<(Crossing, usize)>,
}

/// The side of a unit at a crossing, if it has taken it and there are enough there to compare.
fn side(setup: &Setup<'_>, crossing: Crossing, depth: usize, is_pending: bool) -> Option<usize> {
    let (layout, step) = (setup.layout, crossing.1 as usize);
    let is_crossing = (layout.first_step..layout.steps()).contains(&step) && layout.is_required(step);
    let has_enough = || {
        let [went_on, dropped] = units(setup, crossing);
        went_on > 0 && dropped > 0 && went_on + dropped > FEWEST_USERS
    };
    (is_crossing && (depth > step || !is_pending) && has_enough()).then_some(if depth > step {
        WENT_ON
    } else {
        DROPPED
    })
}

impl Aggregator for Drivers {
    const NAME: &'static str = "drivers";
    type Counts = Sums;
    type Scratch = Scratch;

    fn new(_: &Setup<'_>) -> (Self, Wants) {
        (Self::default(), Wants { attempts: true, properties: true, segments: true })
    }

    fn count_attempt(&self, setup: &Setup<'_>, sums: &mut Sums, scratch: &mut Scratch, counted: Counted<'_>) {
        let Counted { group, attempt, properties } = counted;
        sums.properties.resize_with(properties.len(), Default::default);
        let (is_pending, user) = (attempt.outcome == AttemptOutcome::Pending, scratch.user);
        let crossings = (1..=attempt.depth as u32).map(|step| (group, step));
        let sides = &mut scratch.sides;
        sides.clear();
        sides.extend(crossings.filter_map(|at| Some((at, side(setup, at, attempt.depth, is_pending)?))));
        sides.iter().for_each(|&(crossing, side)| sums.everyone.entry(crossing).or_default().add(side, user));
        scratch.attempts += 1;
        for ((paths, name), text) in sums.properties.iter_mut().zip(&setup.properties).zip(properties) {
            let Some(text) = text.filter(|_| !sides.is_empty() && !paths.has_too_many) else { continue };
            scratch.path.clone_from(name);
            each_leaf(&mut scratch.path, text, &mut |name, value| {
                let Some(path) = paths.entry(name).filter(|path| path.latest != scratch.attempts) else { return };
                path.latest = scratch.attempts;
                let Some(holders) = path.values.entry(value) else { return };
                sides.iter().for_each(|&(crossing, side)| holders.entry(crossing).or_default().add(side, user));
            });
        }
    }

    fn count_segment(&self, setup: &Setup<'_>, sums: &mut Sums, scratch: &mut Scratch, segment: Segment<'_>) {
        let (cell, events) = (setup.cells[segment.cell], &segment.events[..segment.in_reach.min(LONGEST)]);
        let crossing = (cell.group, cell.segment.into());
        let side = side(setup, crossing, cell.depth.into(), segment.is_pending);
        let Some(exposures) = &self.exposures else {
            sums.rows.resize_with(setup.layout.steps() + 1, Vec::new);
            let rows = &mut sums.rows[usize::from(cell.segment)];
            rows.resize(setup.events.len(), 0);
            events.iter().for_each(|&event| rows[event as usize] += 1);
            if let Some(side) = side {
                let lengths = sums.lengths.entry(crossing).or_default();
                lengths.resize(lengths.len().max(events.len() + 1), [0; 2]);
                lengths[events.len()][side] += 1;
            }
            return;
        };
        let Some((side, exposure)) = side.zip(exposures.get(&crossing)) else { return };
        for (row, event) in scratch.first_seen.among(events, setup) {
            let (holders, places) = sums.events.entry((crossing, event)).or_default();
            holders.add(side, scratch.user);
            exposure.add_first(places, side, row, events.len());
        }
        for (row, &event) in events.iter().enumerate().skip(exposure.late_from(side)) {
            exposure.add_late(&mut sums.events.entry((crossing, event)).or_default().1, side, row);
        }
    }

    fn end_user(&self, _: &Setup<'_>, _: &mut Sums, scratch: &mut Scratch) {
        scratch.user += 1;
    }

    fn bytes(sums: &Sums) -> usize {
        sums.events.allocation_size()
    }

    fn settle(&mut self, setup: &Setup<'_>, sums: Sums) -> Wants {
        self.sums.merge(sums);
        if self.exposures.is_some() {
            return Wants::NOTHING;
        }
        let lengths = std::mem::take(&mut self.sums.lengths).into_iter();
        let exposures = lengths.map(|(crossing, lengths)| (crossing, Exposure::new(units(setup, crossing), &lengths)));
        if self.exposures.insert(exposures.collect()).is_empty() { Wants::NOTHING } else { Wants::SEGMENTS }
    }

    fn table(self, setup: &Setup<'_>) -> Result<RecordBatch> {
        verdict::table(setup, &self.sums, &self.exposures.unwrap_or_default())
    }
}
