//! Finds the flows in one scope's rows, in O(rows × states) whatever the time limits.
//!
//! Restarting an automaton at each row is quadratic, and one thread per state loses matches under time limits. So a
//! backward pass first finds, for each position and state, the earliest end that a match can reach. A forward walk
//! then takes the preferred branch whose end meets the deadline, and never has to turn back.
//!
//! Nothing here knows about users, files or event names.

mod column;
mod ends;
mod filter;
mod gap;
pub mod partial;
mod program;
pub mod rows;

use std::ops::Range;

use anyhow::{Result, ensure};
use eventrail_core::{Fault, Run};

use self::column::{NEVER, Stepper};
use self::ends::Ends;
use self::filter::Filter;
use self::partial::Partial;
use self::program::Program;
use self::rows::Rows;
use crate::compiled::{Flow, Pattern};
use crate::nfa::{Closure, State};

/// The 32-bit words that the filter, and a block of columns, may each take.
pub const WORDS: usize = 1 << 18;

/// One thread's scratch space for one pattern and one growing alphabet.
pub struct Search<'a> {
    pub program: Program<'a>,
    pub partial: Partial,
    filter: Filter<'a>,
    ends: Ends,
    closure: Closure,
    /// Whether the filter's columns serve for the scope in hand.
    untimed: bool,
}

impl<'a> Search<'a> {
    pub fn new(pattern: &'a Pattern, run: Option<&'a Run>, words: usize) -> Self {
        let nfa = &pattern.nfa;
        Self {
            program: Program { pattern, stepper: Stepper::new(nfa), words, run },
            partial: Partial::new(nfa),
            filter: Filter::new(nfa, words),
            ends: Ends::default(),
            closure: Closure::new(nfa),
            untimed: false,
        }
    }

    /// Gives `each` the flows that start at row `from` or later, in order. Says whether a row could have ended one.
    #[inline]
    pub fn flows(
        &mut self,
        rows: &Rows<'_>,
        from: usize,
        incomplete: bool,
        each: &mut dyn FnMut(Flow) -> Result<()>,
    ) -> Result<bool> {
        let last = rows.last_possible_end();
        if last.is_some() || incomplete {
            self.search(rows, from, last, incomplete, each)?;
        }
        Ok(last.is_some())
    }

    /// Whether some match, preferred or not, takes only rows among these.
    pub fn has_match(&mut self, rows: &Rows<'_>, among: Range<usize>) -> Result<bool> {
        let Some(last) = among.clone().rfind(|&row| rows.role(row).can_end) else { return Ok(false) };
        let starts = self.pass_backwards(rows, among.start, last)?;
        Ok(self.next_start(rows, starts)?.is_some())
    }

    fn search(
        &mut self,
        rows: &Rows<'_>,
        from: usize,
        last: Option<usize>,
        incomplete: bool,
        each: &mut dyn FnMut(Flow) -> Result<()>,
    ) -> Result<()> {
        let mut starts = last.map_or(Ok(0..0), |last| self.pass_backwards(rows, from, last))?;
        let mut done = from;
        loop {
            let start = self.next_start(rows, starts.clone())?;
            if incomplete {
                self.incomplete_flows(rows, done..start.unwrap_or(rows.len()), each)?;
            }
            let Some(start) = start else { return Ok(()) };
            done = self.walk(rows, start)? + 1;
            starts.start = done;
            each(Flow { rows: start..done, stop: None })?;
        }
    }

    /// Readies the columns, and returns the rows at which a match may start.
    fn pass_backwards(&mut self, rows: &Rows<'_>, from: usize, last: usize) -> Result<Range<usize>> {
        ensure!(rows.len() < NEVER as usize, "a pattern cannot run over more than {NEVER} rows of one user");
        let to = rows.position_from(last + 1);
        let first = self.filter.first_start(&self.program.stepper, rows, to).map(|first| first.max(from));
        let Some(first) = first.filter(|&first| first < to) else { return Ok(0..0) };
        let pattern = self.program.pattern;
        self.untimed = pattern.within.is_none() && pattern.nfa.gaps.is_empty() && self.filter.has_columns();
        if !self.untimed {
            self.ends.fill(&self.program, rows, first..=to)?;
        }
        Ok(first..to)
    }

    /// The column at a position, beside the scratch that a walk needs with it.
    #[inline]
    fn column(&mut self, rows: &Rows<'_>, position: usize) -> Result<(&[u32], &mut Closure), Fault> {
        let column = match self.untimed {
            true => self.filter.column(position),
            false => self.ends.column(&self.program, rows, position)?,
        };
        Ok((column, &mut self.closure))
    }

    fn next_start(&mut self, rows: &Rows<'_>, among: Range<usize>) -> Result<Option<usize>, Fault> {
        let pattern = self.program.pattern;
        for row in among.filter(|&row| rows.role(row).can_begin) {
            if meets(rows, self.column(rows, row)?.0[pattern.nfa.start], pattern.deadline(rows.times[row])) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// The last row of the preferred match from a row at which one is known to start.
    fn walk(&mut self, rows: &Rows<'_>, start: usize) -> Result<usize, Fault> {
        let nfa = &self.program.pattern.nfa;
        let deadline = self.program.pattern.deadline(rows.times[start]);
        let (mut state, mut position, mut last) = (nfa.start, start, start);
        loop {
            let (column, closure) = self.column(rows, position)?;
            closure.clear();
            closure.add(state);
            let chosen = closure.next(nfa, |state| meets(rows, column[state], deadline));
            state = match nfa.states[chosen.expect("a state with an end leads to another")] {
                State::Take { next, .. } => {
                    last = position;
                    position = rows.position_from(position + 1);
                    next
                }
                State::Gap { index, next } => {
                    // Some exit inside the upper limit meets the deadline, so the first that does is inside it too.
                    let (earliest, _) = nfa.gaps[index].limits.after(rows.times[last]);
                    while rows.times[position] < earliest
                        || !meets(rows, self.column(rows, position)?.0[next], deadline)
                    {
                        position = rows.position_from(position + 1);
                    }
                    next
                }
                _ => return Ok(last),
            };
        }
    }

    fn incomplete_flows(
        &mut self,
        rows: &Rows<'_>,
        mut among: Range<usize>,
        each: &mut dyn FnMut(Flow) -> Result<()>,
    ) -> Result<()> {
        while let Some(start) = among.find(|&row| rows.role(row).can_begin) {
            if let Some((last, stop)) = self.partial.run(&self.program, rows, start, among.end)? {
                among.start = last + 1;
                each(Flow { rows: start..last + 1, stop: Some(stop) })?;
            }
        }
        Ok(())
    }
}

#[inline]
fn meets(rows: &Rows<'_>, end: u32, deadline: i64) -> bool {
    end != NEVER && rows.times[end as usize] <= deadline
}
