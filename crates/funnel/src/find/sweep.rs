//! One pass over a scope with no branch on the data, which settles it if only `--within` limits its chains.
//!
//! For each depth it keeps the end of the window of the latest entry that has got that far. Chains are found
//! afterwards, where they are wanted.

use std::hint::select_unpredictable;

use eventrail_core::Span;
use eventrail_scan::Timeline;

use super::funnel::Funnel;
use crate::options::{Entry, Sequence, Ties};

const SLOTS: usize = 16;
/// The slot of rows that fill no link. No deadline is ever put in it.
const NO_LINK: u8 = SLOTS as u8 - 2;
/// Marks rows that fit several links, or one that has no slot.
const UNCLEAR: u8 = 0x80;
const EXCLUDED: u8 = 0x40;
/// Longer than any two times are apart.
const FOR_EVER: i64 = i64::MAX / 2;
/// Clocks and queues put events out of order by up to about this much.
const SLIP: i64 = 2_000_000;
/// How many rows back a swap is looked for.
const SLIP_ROWS: usize = 8;

/// Whether any rows of different steps have one time, or are the wrong way round by less than a slip.
#[derive(Clone, Copy, Debug, Default)]
pub struct Closeness {
    pub is_tied: bool,
    pub is_swapped: bool,
}

/// Depths count links.
pub struct Swept<'a> {
    /// Whether the rest holds. Where other rules apply too, no depth is then greater than these.
    pub is_clear: bool,
    pub has_excluded: bool,
    pub entries: &'a [u32],
    pub depth: usize,
    pub first_depth: usize,
    marks: &'a [u8],
}

impl Swept<'_> {
    /// The earliest chain of a depth that the sweep found, where only `--within` limits chains.
    pub fn chain(&self, funnel: &Funnel, scope: &Timeline<'_>, depth: usize, chain: &mut Vec<usize>) {
        chain.clear();
        chain.resize(depth, 0);
        // A later entry's rows are no earlier, so no link goes back, and none passes those of the chain that there is.
        for &entry in self.entries {
            chain[0] = entry as usize;
            for link in 1..depth {
                let mut row = chain[link].max(chain[link - 1] + 1);
                while usize::from(self.marks[scope.classes[row] as usize]) % SLOTS != link {
                    row += 1;
                }
                chain[link] = row;
            }
            if funnel.rules.within.is_none_or(|within| scope.times[chain[depth - 1]] - scope.times[chain[0]] <= within)
            {
                return;
            }
        }
    }
}

/// Scratch space, for users of one class table.
#[derive(Default)]
pub struct Sweep {
    marks: Vec<u8>,
    entries: Vec<u32>,
}

impl Sweep {
    #[cold]
    fn learn_classes(&mut self, funnel: &Funnel, user: &Timeline<'_>) {
        let rules = &funnel.rules;
        for class in self.marks.len()..user.class_table.count() {
            let fits = |selector| user.class_table.fits(class as u32, selector);
            let mut links = (0..rules.links.len()).filter(|&link| fits(rules.links[link].selector));
            let mark = match (links.next(), links.next()) {
                (None, _) => NO_LINK,
                (Some(link), None) if link + 1 < usize::from(NO_LINK) => link as u8,
                _ => NO_LINK | UNCLEAR,
            };
            let is_excluded = rules.exclusions.iter().any(|exclusion| fits(exclusion.selector));
            self.marks.push(mark | if is_excluded { EXCLUDED } else { 0 });
        }
    }

    #[inline(always)]
    pub fn over(&mut self, funnel: &Funnel, scope: &Timeline<'_>, closeness: &mut Closeness) -> Swept<'_> {
        if self.marks.len() < scope.class_table.count() {
            self.learn_classes(funnel, scope);
        }
        if self.entries.len() < scope.times.len() {
            self.entries.resize(scope.times.len(), 0);
        }
        let (only_first, within) = (funnel.rules.entry == Entry::First, funnel.rules.within.unwrap_or(FOR_EVER));
        let span = if only_first { Span::ALL } else { funnel.span };
        let (from, to) = (span.from.max(scope.assigned.unwrap_or(i64::MIN)), span.to);
        let (mut deadlines, mut first_deadline) = ([i64::MIN; SLOTS], i64::MAX);
        let (mut depth, mut first_depth, mut entries, mut marks) = (0, 0, 0, 0);
        let (mut before, mut shortest) = (-FOR_EVER, i64::MAX);
        let (mark_of, entry_rows) = (&self.marks[..], &mut self.entries[..]);
        for (row, (&time, &class)) in scope.times.iter().zip(scope.classes).enumerate() {
            let mark = mark_of[class as usize];
            let (link, next) = (usize::from(mark) % SLOTS, (usize::from(mark) + 1) % SLOTS);
            deadlines[0] = select_unpredictable((from <= time) & (time <= to), time + within, i64::MIN);
            let deadline = deadlines[link];
            let goes_on = time <= deadline;
            let is_entry = goes_on & (link == 0);
            deadlines[next] = select_unpredictable(goes_on, deadline, deadlines[next]);
            depth = depth.max(select_unpredictable(goes_on, next, 0));
            first_deadline = first_deadline.min(select_unpredictable(is_entry, deadline, i64::MAX));
            first_depth += usize::from(goes_on & (link == first_depth) & (time <= first_deadline));
            entry_rows[entries] = row as u32;
            entries += usize::from(is_entry);
            marks |= mark;
            shortest = shortest.min(time - before);
            before = time;
        }
        let mut is_clear = marks & UNCLEAR == 0 && funnel.rules.sequence != Sequence::Any;
        if shortest < SLIP {
            is_clear &= self.look_closely(funnel.ties, scope, closeness);
        }
        if only_first {
            entries = usize::from(entries > 0 && funnel.span.contains(scope.times[self.entries[0] as usize]));
            depth = first_depth;
        }
        let (has_excluded, entries) = (marks & EXCLUDED != 0, &self.entries[..entries]);
        Swept { is_clear, has_excluded, entries, depth, first_depth, marks: &self.marks }
    }

    /// The link of a row that fills any; greater than all others if it is unclear.
    fn link(&self, user: &Timeline<'_>, row: usize) -> Option<u8> {
        Some(self.marks[user.classes[row] as usize] & !EXCLUDED).filter(|&mark| mark != NO_LINK)
    }

    /// Whether stored order serves for the scope's tied rows.
    #[inline(never)]
    fn look_closely(&self, ties: Ties, scope: &Timeline<'_>, closeness: &mut Closeness) -> bool {
        let (mut before, mut serves) = ((-FOR_EVER, 0), true);
        for (row, &time) in scope.times.iter().enumerate() {
            let Some(link) = self.link(scope, row) else { continue };
            let (pause, is_unclear) = (time - before.0, (link | before.1) & UNCLEAR != 0);
            let (is_tied, goes_back) = (pause == 0 && (link != before.1 || is_unclear), link < before.1 || is_unclear);
            closeness.is_tied |= is_tied;
            closeness.is_swapped |= goes_back && (1..SLIP).contains(&pause);
            serves &= !is_tied || ties == Ties::Sorted || ties == Ties::Either && !goes_back;
            before = (time, link);
        }
        serves
    }

    /// The times of a user whom it has swept, where rows that could have been swapped are given the earlier's.
    pub fn blur(&self, user: &Timeline<'_>, by_session: bool, times: &mut Vec<i64>) {
        times.clear();
        times.extend_from_slice(user.times);
        for rows in user.scopes(by_session) {
            for (row, link) in rows.clone().filter_map(|row| Some((row, self.link(user, row)?))) {
                let is_swapped = |&earlier: &usize| {
                    (1..SLIP).contains(&(user.times[row] - times[earlier]))
                        && self.link(user, earlier).is_some_and(|other| other > link || link & UNCLEAR != 0)
                };
                if let Some(earlier) = (rows.start.max(row.saturating_sub(SLIP_ROWS))..row).find(is_swapped) {
                    let time = times[earlier];
                    times[earlier..=row].fill(time);
                }
            }
        }
    }
}
