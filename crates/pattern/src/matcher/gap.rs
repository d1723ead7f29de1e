//! The earliest end through a timed gap: a minimum over a window of time that slides backwards.

use std::collections::VecDeque;

use super::column::{NEVER, SOMEWHERE};
use crate::tree::Gap;

/// The rows in reach at which a match can leave the gap. It is small, so checkpoints copy it.
#[derive(Clone, Debug, Default)]
pub struct Window {
    /// Times and ends, the latest time and the earliest end first. An exit that lasts longer and ends no later takes
    /// the place of others.
    exits: VecDeque<(i64, u32)>,
    /// Rows from this one on have been let in from the backlog, and so many of its ends with them.
    next_row: usize,
    next_end: usize,
}

/// The exits of a gap with a lower limit, which are found before they come in reach. Checkpoints share it.
#[derive(Clone, Debug, Default)]
pub struct Backlog {
    /// A bit for each row.
    is_exit: Vec<u64>,
    /// From the last exit back. Empty where every end is [`SOMEWHERE`].
    ends: Vec<u32>,
    exact: bool,
}

impl Backlog {
    pub fn reset(&mut self, limits: Gap, to: usize, exact: bool) {
        self.is_exit.clear();
        self.is_exit.resize(if limits.min.micros() > 0 { to / 64 + 1 } else { 0 }, 0);
        self.ends.clear();
        self.exact = exact;
    }

    #[inline]
    fn has(&self, row: usize) -> bool {
        self.is_exit[row / 64] >> (row % 64) & 1 == 1
    }

    /// A block that is worked out again meets its exits again.
    #[inline]
    fn note(&mut self, row: usize, end: u32) {
        if !self.has(row) {
            self.is_exit[row / 64] |= 1 << (row % 64);
            self.ends.extend(self.exact.then_some(end));
        }
    }
}

/// A position, as a gap sees it.
pub struct Crossing<'a> {
    pub times: &'a [i64],
    pub position: usize,
    /// The time of the row that leads to it.
    pub entered: i64,
    /// The end of a match that leaves the gap for the row here.
    pub leaving: u32,
}

impl Window {
    pub fn reset(&mut self, to: usize) {
        self.exits.clear();
        (self.next_row, self.next_end) = (to, 0);
    }

    /// The earliest end of a match that enters the gap here. Positions must come in falling order.
    #[inline]
    pub fn slide(&mut self, limits: Gap, backlog: &mut Backlog, at: &Crossing<'_>) -> u32 {
        let (earliest, latest) = limits.after(at.entered);
        if limits.min.micros() > 0 {
            if at.leaving != NEVER {
                backlog.note(at.position, at.leaving);
            }
            while self.next_row > at.position && at.times[self.next_row - 1] >= earliest {
                self.next_row -= 1;
                if backlog.has(self.next_row) {
                    let end = if backlog.exact { backlog.ends[self.next_end] } else { SOMEWHERE };
                    self.next_end += 1;
                    self.let_in(at.times[self.next_row], end);
                }
            }
        } else if at.leaving != NEVER {
            self.let_in(at.times[at.position], at.leaving);
        }
        while self.exits.front().is_some_and(|&(time, _)| time > latest) {
            self.exits.pop_front();
        }
        self.exits.front().map_or(NEVER, |&(_, end)| end)
    }

    #[inline]
    fn let_in(&mut self, time: i64, end: u32) {
        while self.exits.back().is_some_and(|&(_, other)| other >= end) {
            self.exits.pop_back();
        }
        self.exits.push_back((time, end));
    }
}
