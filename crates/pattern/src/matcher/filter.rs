//! The backward pass with no regard for time, remembered as a lazy DFA: one look-up a row.
//!
//! Without time limits a column only says which states can reach an end, so few columns ever occur. For an untimed
//! pattern they are the whole answer. For a timed one they rule out most users, and bound the rows of the rest.

use hashbrown::HashMap;

use super::column::{NEVER, Place, SOMEWHERE, Stepper};
use super::rows::{Alphabet, Rows};
use crate::nfa::Nfa;
use crate::tree::Edge;

const UNKNOWN: u32 = u32::MAX;

/// A DFA state is the offset of its record in `records`: these two words, then its next state for each class, and
/// then again for each class on a scope's first row.
const CAN_START: usize = 0;
const COLUMN: usize = 1;
const NEXT: usize = 2;

pub struct Filter<'a> {
    nfa: &'a Nfa,
    records: Vec<u32>,
    columns: Vec<u32>,
    known: HashMap<Vec<u32>, u32>,
    /// How many classes a record has room for.
    classes: usize,
    /// The states in which a pass begins: before the scope's end, and at it.
    origins: [u32; 2],
    /// The most words to keep. Past it the DFA starts afresh, which costs a step a row at worst.
    capacity: usize,
    /// The state at each position of the last pass, if `whole`. Its length is a power of two.
    trail: Vec<u32>,
    whole: bool,
}

impl<'a> Filter<'a> {
    pub fn new(nfa: &'a Nfa, capacity: usize) -> Self {
        let (records, columns, known) = (Vec::new(), Vec::new(), HashMap::new());
        let trail = vec![0; (capacity / 16).next_power_of_two()];
        Self { nfa, records, columns, known, classes: 0, origins: [0; 2], capacity, trail, whole: false }
    }

    /// The first row at which a match that ends by position `to` could start, time limits aside.
    #[inline]
    pub fn first_start(&mut self, stepper: &Stepper, rows: &Rows<'_>, to: usize) -> Option<usize> {
        if rows.alphabet.roles.len() > self.classes {
            self.classes = rows.alphabet.roles.len().next_power_of_two();
            self.restart(stepper);
        }
        let wrap = self.trail.len() - 1;
        self.whole = to <= wrap;
        let mut state = self.origins[usize::from(to == rows.len())];
        self.trail[to & wrap] = state;
        let (opening, mut first) = (rows.position_from(0), to);
        let mut visit = |filter: &mut Self, row: usize, class: u32, opens: bool| {
            let symbol = NEXT + class as usize + if opens { filter.classes } else { 0 };
            state = match filter.records[state as usize + symbol] {
                UNKNOWN => filter.learn(stepper, rows.alphabet, state, symbol),
                next => next,
            };
            filter.trail[row & wrap] = state;
            first = std::hint::select_unpredictable(filter.records[state as usize + CAN_START] != 0, row, first);
        };
        for (row, &class) in (opening + 1..to).zip(&rows.classes[opening + 1..to]).rev() {
            visit(self, row, class, false);
        }
        visit(self, opening, rows.classes[opening], true);
        (first < to).then(|| rows.position_from(first))
    }

    /// Whether [`Self::column`] can answer for every position of the last pass.
    pub fn has_columns(&self) -> bool {
        self.whole
    }

    #[inline]
    pub fn column(&self, position: usize) -> &[u32] {
        self.column_of(self.trail[position])
    }

    #[inline]
    fn column_of(&self, state: u32) -> &[u32] {
        &self.columns[self.records[state as usize + COLUMN] as usize..][..self.nfa.states.len()]
    }

    #[cold]
    fn learn(&mut self, stepper: &Stepper, alphabet: &Alphabet, from: u32, symbol: usize) -> u32 {
        let (class, opens) = (((symbol - NEXT) % self.classes) as u32, symbol - NEXT >= self.classes);
        let later = self.column_of(from);
        let mut column = later.to_vec();
        if alphabet.role(class).kept {
            let ahead = Some((alphabet.passes(class), later));
            let place = Place { ahead, edge: opens.then_some(Edge::Start), end: SOMEWHERE };
            // A gap is `.*` here.
            stepper.step(&mut column, &place, |gap, leaving| leaving.min(later[self.nfa.gaps[gap].state]));
        }
        if self.records.len() + 2 * self.columns.len() > self.capacity {
            self.restart(stepper);
            return self.state_of(column);
        }
        let state = self.state_of(column);
        self.records[from as usize + symbol] = state;
        state
    }

    #[cold]
    fn restart(&mut self, stepper: &Stepper) {
        self.records.clear();
        self.columns.clear();
        self.known.clear();
        self.whole = false;
        self.origins = [None, Some(Edge::End)].map(|edge| {
            let mut column = vec![NEVER; self.nfa.states.len()];
            stepper.step(&mut column, &Place { ahead: None, edge, end: SOMEWHERE }, |_, _| NEVER);
            self.state_of(column)
        });
    }

    fn state_of(&mut self, column: Vec<u32>) -> u32 {
        *self.known.entry(column).or_insert_with_key(|column| {
            let state = self.records.len();
            self.records.extend([u32::from(column[self.nfa.start] != NEVER), self.columns.len() as u32]);
            self.records.resize(state + NEXT + 2 * self.classes, UNKNOWN);
            self.columns.extend(column);
            state as u32
        })
    }
}
