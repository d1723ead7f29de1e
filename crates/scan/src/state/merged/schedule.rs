//! The order in which parts are loaded and ranges of keys gathered, worked out from the manifest alone.
//!
//! Threads take the tasks in turn, and never wait for each other but for a part that another is still loading.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use eventrail_core::lock;

use super::load::Chunk;
use crate::state::format::Part;

/// About so many stored rows make one range.
const RANGE_ROWS: u128 = 128 << 10;

pub enum Task {
    Load(usize),
    /// The high words of some keys, and the parts that may have them. Those are in an order in which each user's rows
    /// mostly come in order of time.
    Gather(Range<u128>, Vec<usize>),
}

/// So many equal pieces of a range.
pub fn pieces(keys: &Range<u128>, count: u128) -> impl Iterator<Item = Range<u128>> + use<> {
    let (start, width) = (keys.start, keys.end - keys.start);
    (0..count).map(move |piece| start + width * piece / count..start + width * (piece + 1) / count)
}

/// The parts are in order of their first keys, and each is loaded `ahead` parts before it is needed.
pub fn tasks(parts: &[&Part], ahead: usize) -> Vec<Task> {
    let keys = |place: usize| u128::from(parts[place].span().keys.0)..u128::from(parts[place].span().keys.1) + 1;
    let (mut tasks, mut open) = (Vec::from_iter((0..ahead.min(parts.len())).map(Task::Load)), Vec::new());
    for place in 0..parts.len() {
        tasks.extend((place + ahead < parts.len()).then_some(Task::Load(place + ahead)));
        // Below the next part's first key, every user is whole.
        let whole = keys(place).start..if place + 1 < parts.len() { keys(place + 1).start } else { 1 << 64 };
        open.push(place);
        open.retain(|&own| keys(own).end > whole.start);
        open.sort_by_key(|&own| (parts[own].span().middle, own));
        let rows = |&own: &usize| {
            let Range { start, end } = keys(own);
            u128::from(parts[own].rows) * (end.min(whole.end) - whole.start) / (end - start)
        };
        let ranges = pieces(&whole, open.iter().map(rows).sum::<u128>() / RANGE_ROWS + 1);
        tasks.extend(ranges.filter(|range| !range.is_empty()).map(|range| Task::Gather(range, open.clone())));
    }
    tasks
}

#[derive(Default)]
struct Slot {
    chunks: Option<Arc<Vec<Chunk>>>,
    /// The tasks that have yet to ask for it.
    askers: usize,
}

/// Each part's chunks, from the first task that asks for them until the last has done with them.
pub struct Held(Vec<Mutex<Slot>>);

impl Held {
    pub fn new(parts: usize, tasks: &[Task]) -> Self {
        let slots = Vec::from_iter(std::iter::repeat_with(Mutex::<Slot>::default).take(parts));
        for task in tasks {
            match task {
                Task::Load(place) => lock(&slots[*place]).askers += 1,
                Task::Gather(_, places) => places.iter().for_each(|&place| lock(&slots[place]).askers += 1),
            }
        }
        Self(slots)
    }

    pub fn get(&self, place: usize, load: impl FnOnce() -> Result<Vec<Chunk>>) -> Result<Arc<Vec<Chunk>>> {
        let slot = &mut *lock(&self.0[place]);
        slot.askers = slot.askers.checked_sub(1).context("a part was asked for after its last task")?;
        let chunks = slot.chunks.take().map_or_else(|| load().map(Arc::new), Ok)?;
        slot.chunks = (slot.askers > 0).then(|| chunks.clone());
        Ok(chunks)
    }
}
