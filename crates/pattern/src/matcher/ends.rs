//! The backward pass in full: for every position and state, the earliest end within the gaps' limits.
//!
//! Only one block of columns is held. The pass leaves a checkpoint at each block, from which the forward walk has the
//! block worked out again. So no row is stepped more than twice, and memory grows with the square root of the rows.

use std::ops::RangeInclusive;

use eventrail_core::Fault;

use super::column::{NEVER, Place, SOMEWHERE};
use super::gap::{Backlog, Crossing, Window};
use super::program::Program;
use super::rows::Rows;
use crate::tree::Edge;

/// All that the pass carries from one position to the one before.
#[derive(Clone, Debug, Default)]
struct Checkpoint {
    later: Vec<u32>,
    windows: Vec<Window>,
}

#[derive(Debug, Default)]
pub struct Ends {
    from: usize,
    to: usize,
    block_length: usize,
    /// The first position of the block that `columns` holds.
    held: usize,
    columns: Vec<u32>,
    carried: Checkpoint,
    /// What was carried into each block but the first, the last block first.
    checkpoints: Vec<Checkpoint>,
    backlogs: Vec<Backlog>,
}

impl Ends {
    /// Runs the pass over these positions, at the last of which no match can take a row.
    pub fn fill(&mut self, program: &Program<'_>, rows: &Rows<'_>, over: RangeInclusive<usize>) -> Result<(), Fault> {
        let nfa = &program.pattern.nfa;
        (self.from, self.to) = over.into_inner();
        let positions = self.to + 1 - self.from;
        let affordable = program.words / nfa.states.len();
        self.block_length = if positions <= affordable { positions } else { affordable.max(positions.isqrt()) };
        if self.columns.len() < self.block_length * nfa.states.len() {
            self.columns.resize(self.block_length * nfa.states.len(), NEVER);
        }
        self.checkpoints.clear();
        self.carried.later.resize(nfa.states.len(), NEVER);
        self.carried.windows.resize_with(nfa.gaps.len(), Window::default);
        self.backlogs.resize_with(nfa.gaps.len(), Backlog::default);
        for ((window, backlog), gap) in self.carried.windows.iter_mut().zip(&mut self.backlogs).zip(&nfa.gaps) {
            window.reset(self.to);
            backlog.reset(gap.limits, self.to, program.pattern.within.is_some());
        }
        for block in (0..positions.div_ceil(self.block_length)).rev() {
            if block > 0 {
                self.checkpoints.push(self.carried.clone());
            }
            self.work_out(program, rows, block)?;
        }
        Ok(())
    }

    /// Positions must come in rising order.
    #[inline]
    pub fn column(&mut self, program: &Program<'_>, rows: &Rows<'_>, position: usize) -> Result<&[u32], Fault> {
        if position >= self.held + self.block_length {
            let block = (position - self.from) / self.block_length;
            let checkpoint = self.checkpoints.len() - block;
            self.carried = std::mem::take(&mut self.checkpoints[checkpoint]);
            self.work_out(program, rows, block)?;
        }
        let width = program.pattern.nfa.states.len();
        Ok(&self.columns[(position - self.held) * width..][..width])
    }

    fn work_out(&mut self, program: &Program<'_>, rows: &Rows<'_>, block: usize) -> Result<(), Fault> {
        program.check()?;
        let (nfa, exact) = (&program.pattern.nfa, program.pattern.within.is_some());
        let Checkpoint { later: carried, windows } = &mut self.carried;
        self.held = self.from + block * self.block_length;
        let positions = self.held..(self.held + self.block_length).min(self.to + 1);
        let mut later: &[u32] = carried;
        let mut earliest = None;
        for (position, column) in positions.zip(self.columns.chunks_exact_mut(nfa.states.len())).rev() {
            if position < self.to && !rows.role(position).kept {
                continue;
            }
            let before = rows.row_before(position);
            let place = Place {
                ahead: (position < self.to).then(|| (rows.passes(position), later)),
                edge: if position == rows.len() { Some(Edge::End) } else { before.is_none().then_some(Edge::Start) },
                end: before.filter(|_| exact).map_or(SOMEWHERE, |row| row as u32),
            };
            program.stepper.step(column, &place, |gap, leaving| {
                let Some(before) = before else { return NEVER };
                let at = Crossing { times: rows.times, position, entered: rows.times[before], leaving };
                windows[gap].slide(nfa.gaps[gap].limits, &mut self.backlogs[gap], &at)
            });
            later = column;
            earliest = Some(position);
        }
        if let Some(position) = earliest {
            carried.copy_from_slice(&self.columns[(position - self.held) * nfa.states.len()..][..nfa.states.len()]);
        }
        Ok(())
    }
}
