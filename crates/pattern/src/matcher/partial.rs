//! How far any partial match from one row can go: all of them are run forwards at once.
//!
//! Partial matches take every row on their way, so the run ends one row past its flow. Runs never overlap.

use std::collections::VecDeque;

use eventrail_core::Fault;

use super::program::Program;
use super::rows::Rows;
use crate::Stop;
use crate::nfa::{Closure, Nfa, State};
use crate::tree::Edge;

const ROWS_BETWEEN_CHECKS: usize = 1 << 12;

/// The partial matches that are in one timed gap.
#[derive(Clone, Debug, Default)]
pub struct Waiting {
    /// The stretches of time in which one of them may leave, in order and apart.
    exits: VecDeque<(i64, i64)>,
    /// The row after which the latest came in, if any was still in the gap when the last row came.
    pub entered_after: Option<usize>,
}

pub struct Partial {
    closure: Closure,
    /// The states that the last row led to.
    arrived: Vec<usize>,
    /// What could have come where the run ended: rows that pass these tests, or the scope's end.
    pub wanted: Vec<usize>,
    pub wanted_end: bool,
    pub waiting: Vec<Waiting>,
}

impl Partial {
    pub fn new(nfa: &Nfa) -> Self {
        let waiting = vec![Waiting::default(); nfa.gaps.len()];
        Self { closure: Closure::new(nfa), arrived: Vec::new(), wanted: Vec::new(), wanted_end: false, waiting }
    }

    /// The last row that can be taken from `start` before position `limit`, and why no more can.
    pub fn run(
        &mut self,
        program: &Program<'_>,
        rows: &Rows<'_>,
        start: usize,
        limit: usize,
    ) -> Result<Option<(usize, Stop)>, Fault> {
        let nfa = &program.pattern.nfa;
        let deadline = program.pattern.deadline(rows.times[start]);
        self.waiting.iter_mut().for_each(|gap| gap.exits.clear());
        self.arrived.clear();
        self.arrived.push(nfa.start);
        let (mut position, mut last) = (start, None);
        let stop = loop {
            if position % ROWS_BETWEEN_CHECKS == 0 {
                program.check()?;
            }
            let taken = self.offer(nfa, rows, position, last);
            if position == rows.len() {
                break Stop::End;
            } else if !taken {
                let expired = self.waiting.iter().any(|gap| gap.entered_after.is_some());
                break if expired { Stop::Gap } else { Stop::Event };
            } else if rows.times[position] > deadline {
                break Stop::Within;
            } else if position == limit {
                break Stop::NextFlow;
            }
            last = Some(position);
            position = rows.position_from(position + 1);
        };
        Ok(last.map(|last| (last, stop)))
    }

    /// Offers the row at a position to every partial match, and says whether any took it.
    #[inline]
    fn offer(&mut self, nfa: &Nfa, rows: &Rows<'_>, position: usize, last: Option<usize>) -> bool {
        for gap in self.waiting.iter_mut().filter(|gap| gap.exits.is_empty()) {
            gap.entered_after = None;
        }
        self.wanted.clear();
        self.wanted_end = false;
        self.closure.clear();
        self.arrived.drain(..).for_each(|state| self.closure.add(state));
        self.advance(nfa, rows, position, last);
        let Some(&time) = rows.times.get(position) else { return false };
        let mut waits = false;
        for (waiting, gap) in self.waiting.iter_mut().zip(&nfa.gaps) {
            while waiting.exits.front().is_some_and(|&(_, latest)| latest < time) {
                waiting.exits.pop_front();
            }
            waits |= !waiting.exits.is_empty();
            if waiting.exits.front().is_some_and(|&(earliest, _)| earliest <= time) {
                self.closure.add(gap.next);
            }
        }
        self.advance(nfa, rows, position, last);
        waits || !self.arrived.is_empty()
    }

    #[inline]
    fn advance(&mut self, nfa: &Nfa, rows: &Rows<'_>, position: usize, last: Option<usize>) {
        let mut is_open = |state: usize| match nfa.states[state] {
            State::Edge { edge: Edge::Start, .. } => rows.row_before(position).is_none(),
            State::Edge { edge: Edge::End, .. } => {
                self.wanted_end = true;
                position == rows.len()
            }
            _ => true,
        };
        while let Some(state) = self.closure.next(nfa, &mut is_open) {
            match (nfa.states[state], last) {
                (State::Take { test, next }, _) => {
                    self.wanted.push(test);
                    if position < rows.len() && rows.passes(position)[test] {
                        self.arrived.push(next);
                    }
                }
                (State::Gap { index, .. }, Some(last)) => {
                    let (waiting, exit) = (&mut self.waiting[index], nfa.gaps[index].limits.after(rows.times[last]));
                    waiting.entered_after = Some(last);
                    match waiting.exits.back_mut() {
                        Some((_, latest)) if *latest >= exit.0 => *latest = exit.1,
                        _ => waiting.exits.push_back(exit),
                    }
                }
                _ => {}
            }
        }
    }
}
