//! Goes through a user's scopes, and hands over each unit as it ends.

use anyhow::Result;
use eventrail_scan::Timeline;

use super::best::{Best, Offer, Unit};
use super::chains::Chains;
use super::funnel::{Funnel, narrowed};
use super::grouping::Grouping;
use super::sweep::{Closeness, Sweep};
use crate::options::{Count, Entry, Sequence, Ties};
use crate::records::Entered;

/// Finds units under every mix of rules. It holds one thread's scratch space, for users of one class table.
pub struct Finder<'a> {
    funnel: &'a Funnel,
    wants_chains: bool,
    /// Whether no rule limits a chain but `--within` and the exclusions.
    is_plain: bool,
    sweep: Sweep,
    chains: Chains,
    best: Best,
    chain: Vec<usize>,
    rows: Vec<Option<usize>>,
}

impl<'a> Finder<'a> {
    /// Without `wants_chains`, an attempt may lack its rows and times, and its `entry` may be its first.
    pub fn new(funnel: &'a Funnel, wants_chains: bool) -> Self {
        let rules = &funnel.rules;
        let wants_chains = wants_chains || !rules.optional.is_empty() || !rules.measures.is_empty();
        let is_plain = rules.options.step_within.is_empty()
            && rules.hold.is_empty()
            && rules.entry != Entry::Restart
            && rules.sequence == Sequence::Loose;
        let (sweep, chains, best, chain, rows) = Default::default();
        Self { funnel, wants_chains, is_plain, sweep, chains, best, chain, rows }
    }

    /// Calls `each` with every unit of this user, in no order.
    #[inline(always)]
    pub fn find(
        &mut self,
        user: &Timeline<'_>,
        grouping: &mut Grouping<'_>,
        mut each: impl FnMut(Unit<'_>, &mut Grouping<'_>) -> Result<()>,
    ) -> Result<Closeness> {
        let (funnel, mut closeness) = (self.funnel, Closeness::default());
        for rows in user.scopes(funnel.rules.by_session) {
            let (start, is_last) = (rows.start, rows.end == user.times.len());
            let scope = &narrowed(user, rows);
            if !self.settle_by_sweep(scope, start, grouping, &mut closeness)? {
                self.search(user, scope, grouping, &mut each)?;
            }
            if (is_last || funnel.rules.count != Count::Users)
                && let Some(unit) = self.best.take(funnel)
            {
                hand_over(user, unit, self.wants_chains, grouping, &mut each)?;
            }
        }
        Ok(closeness)
    }

    /// False if the scope needs the search.
    #[inline(always)]
    fn settle_by_sweep(
        &mut self,
        scope: &Timeline<'_>,
        start: usize,
        grouping: &mut Grouping<'_>,
        closeness: &mut Closeness,
    ) -> Result<bool> {
        let (funnel, rules, times) = (self.funnel, &self.funnel.rules, scope.times);
        let swept = self.sweep.over(funnel, scope, closeness);
        let (true, Some(&first), Some(&last)) = (swept.is_clear, swept.entries.first(), swept.entries.last()) else {
            return Ok(swept.is_clear);
        };
        let (entered, latest) = (times[first as usize], times[last as usize]);
        let is_pending = funnel.has_time_left(times, latest);
        // Under `--ties later`, each step to come needs a microsecond of its own.
        let is_tight = || latest + rules.within.unwrap_or(0) - funnel.end < rules.links.len() as i64;
        let is_exact = if self.is_plain && !swept.has_excluded {
            !(funnel.ties == Ties::Later && is_pending && is_tight())
        } else {
            swept.depth == 1 && !is_pending
        };
        if !is_exact
            || !rules.optional.is_empty()
            || rules.grouped_link() > 0
            || rules.count == Count::Attempts && first != last
            || !funnel.layout.shape.columns.is_empty() && !grouping.is_shared(scope, swept.entries)
        {
            return Ok(false);
        }
        let place = start + first as usize;
        let offer = Offer {
            unit: unit_of(rules.count, start, place),
            entry: Entered { time: entered, place },
            depth: swept.depth,
            mature_depth: if funnel.is_mature(times, entered) { swept.first_depth } else { 0 },
            is_pending,
        };
        let groups = grouping.of(scope, &[first as usize])?;
        if !self.wants_chains {
            for &group in groups {
                self.best.offer(funnel, group, offer, &[]);
            }
            return Ok(true);
        }
        // The first entry, and then the earliest of the deepest if that is another.
        for depth in std::iter::once(swept.first_depth).chain((swept.depth > swept.first_depth).then_some(swept.depth))
        {
            swept.chain(funnel, scope, depth, &mut self.chain);
            self.rows.clear();
            self.rows.extend((0..rules.steps).map(|step| self.chain.get(step).map(|row| start + row)));
            let entry = Entered { time: times[self.chain[0]], place: start + self.chain[0] };
            for &group in groups {
                self.best.offer(funnel, group, Offer { entry, depth, ..offer }, &self.rows);
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn search(
        &mut self,
        user: &Timeline<'_>,
        scope: &Timeline<'_>,
        grouping: &mut Grouping<'_>,
        each: &mut dyn FnMut(Unit<'_>, &mut Grouping<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { funnel, wants_chains, ref mut chains, ref mut best, ref mut rows, .. } = *self;
        let (rules, start, grouped_link) = (&funnel.rules, scope.first - user.first, funnel.rules.grouped_link());
        chains.each(funnel, scope, &mut |index, chain, is_pending| {
            if chain.len() <= grouped_link {
                return Ok(());
            }
            let entry = Entered { time: scope.times[chain[0]], place: start + chain[0] };
            let (unit, depth) = (unit_of(rules.count, start, entry.place), rules.links[chain.len() - 1].selector + 1);
            let mature_depth = if funnel.is_mature(scope.times, entry.time) { depth } else { 0 };
            if wants_chains {
                index.step_rows(funnel, scope, chain, rows);
                rows.iter_mut().flatten().for_each(|row| *row += start);
            }
            for &group in grouping.of(scope, chain)? {
                best.offer(funnel, group, Offer { unit, entry, depth, mature_depth, is_pending }, rows);
            }
            match (rules.count == Count::Attempts).then(|| best.take(funnel)).flatten() {
                Some(unit) => hand_over(user, unit, wants_chains, grouping, &mut *each),
                None => Ok(()),
            }
        })
    }

    /// The times of the user just seen, where rows that could have been swapped are tied.
    pub(crate) fn blur(&self, user: &Timeline<'_>, times: &mut Vec<i64>) {
        self.sweep.blur(user, self.funnel.rules.by_session, times);
    }
}

/// A unit's number is the first row of its session, or the row of its entry.
#[inline]
fn unit_of(count: Count, scope: usize, entry: usize) -> usize {
    match count {
        Count::Users => 0,
        Count::Sessions => scope,
        Count::Attempts => entry,
    }
}

#[inline(always)]
fn hand_over(
    user: &Timeline<'_>,
    unit: Unit<'_>,
    has_chains: bool,
    grouping: &mut Grouping<'_>,
    each: &mut (impl FnMut(Unit<'_>, &mut Grouping<'_>) -> Result<()> + ?Sized),
) -> Result<()> {
    if has_chains {
        for (attempt, rows) in unit.attempts.iter_mut().zip(unit.rows) {
            attempt.times.clear();
            attempt.times.extend(rows.iter().map(|row| row.map(|row| user.times[row])));
        }
    }
    each(unit, grouping)
}
