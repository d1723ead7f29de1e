//! One step of the backward pass, which the filter and the table of ends share.
//!
//! A *column* belongs to one position. For each state it holds the earliest row on which a match can end, going on
//! from that state and position, or [`NEVER`]. It follows from the next position's column and the row between.

use crate::nfa::{ACCEPT, GapState, Nfa, State};
use crate::tree::Edge;

pub const NEVER: u32 = u32::MAX;
/// Stands for every end where it does not matter which.
pub const SOMEWHERE: u32 = 0;

/// All that a step needs to know of its position.
pub struct Place<'a> {
    /// Which tests the row here passes, and the column after it. None if no match can take that row.
    pub ahead: Option<(&'a [bool], &'a [u32])>,
    pub edge: Option<Edge>,
    /// The end of a match that is complete here.
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
struct Take {
    state: usize,
    test: usize,
    next: usize,
}

#[derive(Clone, Copy, Debug)]
struct Move {
    state: usize,
    to: [usize; 2],
    only_at: Option<Edge>,
}

/// An automaton's states, in the order in which their ends can be worked out.
#[derive(Clone, Debug)]
pub struct Stepper {
    takes: Vec<Take>,
    /// Each comes after those that it leads to, as far as cycles allow.
    moves: Vec<Move>,
    /// Whether free moves go round, as in `(a?)+`.
    cyclic: bool,
    gaps: Vec<GapState>,
}

impl Stepper {
    pub fn new(nfa: &Nfa) -> Self {
        let mut stepper = Self { takes: Vec::new(), moves: Vec::new(), cyclic: false, gaps: nfa.gaps.clone() };
        let (mut entered, mut placed) = (vec![false; nfa.states.len()], vec![false; nfa.states.len()]);
        let mut stack: Vec<(usize, bool)> = (0..nfa.states.len()).map(|state| (state, false)).collect();
        while let Some((state, leaving)) = stack.pop() {
            if leaving {
                stepper.cyclic |= nfa.states[state].free_moves().any(|to| !placed[to]);
                placed[state] = true;
                stepper.place(state, nfa.states[state]);
            } else if !std::mem::replace(&mut entered[state], true) {
                stack.push((state, true));
                stack.extend(nfa.states[state].free_moves().map(|to| (to, false)));
            }
        }
        stepper
    }

    fn place(&mut self, state: usize, kind: State) {
        match kind {
            State::Take { test, next } => self.takes.push(Take { state, test, next }),
            State::Split { preferred, other } => self.moves.push(Move { state, to: [preferred, other], only_at: None }),
            State::Edge { edge, next } => self.moves.push(Move { state, to: [next, next], only_at: Some(edge) }),
            State::Accept | State::Gap { .. } => {}
        }
    }

    /// Fills a column. `cross` gives the end through a gap, from its index and the end of a match that leaves it here.
    #[inline]
    pub fn step(&self, column: &mut [u32], place: &Place<'_>, mut cross: impl FnMut(usize, u32) -> u32) {
        column.fill(NEVER);
        column[ACCEPT] = place.end;
        if let Some((passes, later)) = place.ahead {
            for take in &self.takes {
                column[take.state] = if passes[take.test] { later[take.next] } else { NEVER };
            }
        }
        self.follow_moves(column, place.edge);
        if !self.gaps.is_empty() {
            // A row comes between any two gaps, so the state after each is settled by now.
            for (index, gap) in self.gaps.iter().enumerate() {
                column[gap.state] = cross(index, column[gap.next]);
            }
            self.follow_moves(column, place.edge);
        }
    }

    #[inline]
    fn follow_moves(&self, column: &mut [u32], edge: Option<Edge>) {
        loop {
            let mut changed = false;
            for step in self.moves.iter().filter(|step| step.only_at.is_none() || step.only_at == edge) {
                let end = column[step.to[0]].min(column[step.to[1]]);
                changed |= std::mem::replace(&mut column[step.state], end) != end;
            }
            if !(self.cyclic && changed) {
                return;
            }
        }
    }
}
