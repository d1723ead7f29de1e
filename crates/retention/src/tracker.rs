//! One user's rows to their memberships of cohorts, and to their history.

use anyhow::Result;
use eventrail_schema::retention::amount::{self, Amount};
use eventrail_schema::retention::{GroupRef, History, Member};
use eventrail_schema::{Group, Groups};
use eventrail_spec::retention::Grid;
use eventrail_spec::{DAY, Span};
use eventrail_timeline::Timeline;
use hashbrown::HashSet;

use crate::Rules;
use crate::days::Days;

/// A start that comes from a table of users.
#[derive(Clone, Copy, Debug)]
pub struct Install<'a> {
    pub time: i64,
    pub group: &'a Group,
}

pub trait Sink {
    fn member(&mut self, member: &Member<'_>) -> Result<()>;
    /// Called only if histories are wanted.
    fn history(&mut self, history: &History<'_>) -> Result<()>;
}

#[derive(Clone, Copy)]
struct Start {
    time: i64,
    day: i32,
    /// The number of its `--by` values.
    by: u32,
}

/// One thread's scratch. It takes O(rows) for a user, and O(days) more for each further cohort that they are in.
pub struct Tracker<'r> {
    rules: &'r Rules,
    grid: Grid,
    span: Span,
    reach: i32,
    tier_names: Vec<String>,
    by_values: Groups,
    /// The `--by` values and the tier, if there are tiers.
    tiered: Groups,
    dates: Days,
    rolling_days: Days,
    joined: HashSet<(i32, u32)>,
    periods: Vec<i32>,
    /// For each of `periods`, every metric.
    metrics: Vec<Amount>,
    events: Vec<i64>,
    active: Vec<bool>,
}

impl<'r> Tracker<'r> {
    pub fn new(rules: &'r Rules, grid: &Grid, span: Span) -> Result<Self> {
        let options = &rules.options;
        let mut by_values = Groups::default();
        // Number 0 is the group of nulls, which is everyone's where there is no `--by`.
        by_values.number(options.by.iter().map(|_| None))?;
        Ok(Self {
            rules,
            grid: grid.clone(),
            span,
            // Stored sketches must serve whichever cells are asked for later.
            reach: if options.approx { i32::MAX } else { grid.reach() },
            tier_names: [0].iter().chain(&options.tiers).map(u32::to_string).collect(),
            by_values,
            tiered: Groups::default(),
            dates: Days::default(),
            rolling_days: Days::default(),
            joined: HashSet::new(),
            periods: Vec::new(),
            metrics: Vec::new(),
            events: Vec::new(),
            active: Vec::new(),
        })
    }

    /// A user from a table may have no rows.
    #[inline]
    pub fn visit(&mut self, user: &Timeline<'_>, install: Option<Install<'_>>, sink: &mut impl Sink) -> Result<()> {
        let rules = self.rules;
        self.dates.part(user.times, 0..user.times.len(), |time| self.grid.calendar.day_and_end(time));
        self.dates.measure(user, rules.returning, &rules.measures)?;
        let first = match install {
            Some(Install { time, group }) => Some(Start {
                time,
                day: self.grid.calendar.day_of(time),
                by: self.by_values.number(group.iter().map(Option::as_deref))?,
            }),
            None if rules.options.users.is_some() => None,
            None => rules.start_rows(user).next().map(|row| self.start_at(user, row)).transpose()?,
        };
        if rules.wants.histories {
            self.tell_history(user, first, sink)?;
        }
        if !rules.options.is_recurring() {
            return first
                .filter(|start| self.span.contains(start.time))
                .map_or(Ok(()), |start| self.join(user, start, sink));
        }
        self.joined.clear();
        self.joined.shrink_to(64);
        let (span, mut latest) = (self.span, None);
        for row in rules.start_rows(user).filter(|&row| span.contains(user.times[row])) {
            let start = self.start_at(user, row)?;
            let is_another = latest.replace((start.day, start.by)) != Some((start.day, start.by));
            if is_another && self.joined.insert((self.grid.calendar.period_of(start.day), start.by)) {
                self.join(user, start, sink)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn start_at(&mut self, user: &Timeline<'_>, row: usize) -> Result<Start> {
        let by = match self.rules.by.as_slice() {
            [] => 0,
            fields => self.by_values.number(fields.iter().map(|&field| user.values.field(field, row)))?,
        };
        Ok(Start { time: user.times[row], day: self.grid.calendar.day_of(user.times[row]), by })
    }

    #[inline]
    fn join(&mut self, user: &Timeline<'_>, start: Start, sink: &mut impl Sink) -> Result<()> {
        let cohort = self.grid.calendar.first_day(self.grid.calendar.period_of(start.day));
        let events = self.follow(user, start, self.reach)?;
        let number = self.group_number(start.by, Some(events))?;
        let (group, periods, metrics) = (self.group(number), &self.periods, &self.metrics);
        sink.member(&Member { user: user.id, group, cohort, start: start.time, periods, metrics })
    }

    /// Fills `periods` and `metrics` from a start up to period `reach`. Returns the events of period 0, if counted.
    #[inline]
    fn follow(&mut self, user: &Timeline<'_>, start: Start, reach: i32) -> Result<Amount> {
        let Self { rules, grid, dates, rolling_days, periods, metrics, .. } = self;
        let Some(length) = grid.rolling_days else {
            let cohort = grid.calendar.period_of(start.day);
            let first_day = grid.calendar.first_day(cohort);
            let from = dates.numbers.partition_point(|&day| day < first_day);
            return Ok(gather(
                rules,
                dates,
                from,
                |day| grid.calendar.period_of(day) - cohort,
                reach,
                periods,
                metrics,
            ));
        };
        let elapsed_days = |time: i64| (time - start.time).div_euclid(DAY);
        let from = user.times.partition_point(|&time| time < start.time);
        let to = user.times.partition_point(|&time| elapsed_days(time) / i64::from(length) <= i64::from(reach));
        rolling_days.part(user.times, from..to, |time| {
            let day = elapsed_days(time);
            (day as i32, start.time + (day + 1) * DAY)
        });
        rolling_days.measure(user, rules.returning, &rules.measures)?;
        Ok(gather(rules, rolling_days, 0, |day| day / length, reach, periods, metrics))
    }

    #[inline]
    fn group_number(&mut self, by: u32, events: Option<Amount>) -> Result<u32> {
        let tiers = &self.rules.options.tiers;
        if tiers.is_empty() {
            return Ok(by);
        }
        let tier = events.map(|events| tiers.partition_point(|&least| Amount::from(least) * amount::ONE <= events));
        let values = self.by_values.get(by).iter().map(Option::as_deref);
        self.tiered.number(values.chain([tier.map(|tier| self.tier_names[tier].as_str())]))
    }

    #[inline]
    fn group(&self, number: u32) -> GroupRef<'_> {
        let groups = if self.rules.options.tiers.is_empty() { &self.by_values } else { &self.tiered };
        GroupRef { number, values: groups.get(number) }
    }

    fn tell_history(&mut self, user: &Timeline<'_>, first: Option<Start>, sink: &mut impl Sink) -> Result<()> {
        let tiered = first.filter(|_| !self.rules.options.tiers.is_empty());
        let first_events = tiered.map(|start| self.follow(user, start, 0)).transpose()?;
        let number = self.group_number(first.map_or(0, |start| start.by), first_events)?;
        let (days, measures) = (0..self.dates.numbers.len(), self.rules.measures.len());
        self.events.clear();
        self.events.extend(days.clone().map(|day| amount::to_count(self.dates.values(day, measures)[measures - 1])));
        self.active.clear();
        self.active.extend(days.map(|day| self.dates.is_active(day)));
        sink.history(&History {
            user: user.id,
            group: self.group(number),
            started: first.map(|start| start.day),
            dates: &self.dates.numbers,
            events: &self.events,
            active: &self.active,
        })
    }
}

impl Rules {
    #[inline]
    pub fn starts_at(&self, user: &Timeline<'_>, row: usize) -> bool {
        self.start.is_none_or(|selector| user.fits(row, selector))
    }

    pub fn returns_at(&self, user: &Timeline<'_>, row: usize) -> bool {
        self.returning.is_none_or(|selector| user.fits(row, selector))
    }

    #[inline]
    fn start_rows(&self, user: &Timeline<'_>) -> impl Iterator<Item = usize> {
        let from = user.assigned.map_or(0, |assigned| user.times.partition_point(|&time| time < assigned));
        (from..user.times.len()).filter(move |&row| self.starts_at(user, row))
    }
}

/// Gathers the days from index `from` on into period 0 and the later periods that have a return event.
/// Returns the number of events in period 0, if the rules count them.
#[inline]
fn gather(
    rules: &Rules,
    days: &Days,
    from: usize,
    period_of: impl Fn(i32) -> i32,
    reach: i32,
    periods: &mut Vec<i32>,
    metrics: &mut Vec<Amount>,
) -> Amount {
    let (measures, count) = (rules.measures.len(), rules.options.metric.len());
    let in_periods = (from..days.numbers.len()).map(|index| (index, period_of(days.numbers[index])));
    let in_reach = in_periods.take_while(|&(_, period)| period <= reach);
    periods.clear();
    periods.push(0);
    for (index, period) in in_reach.clone() {
        if periods.last() != Some(&period) && days.is_active(index) {
            periods.push(period);
        }
    }
    if measures == 0 {
        return 0;
    }
    metrics.clear();
    metrics.extend(periods.iter().flat_map(|_| rules.measures[..count].iter().map(|measure| measure.empty())));
    let mut first_events = 0;
    for (index, period) in in_reach {
        let (Ok(slot), values) = (periods.binary_search(&period), days.values(index, measures)) else { continue };
        for ((total, &value), measure) in metrics[slot * count..][..count].iter_mut().zip(values).zip(&rules.measures) {
            *total = measure.combine(*total, value);
        }
        first_events += values.get(count).filter(|_| period == 0).unwrap_or(&0);
    }
    first_events
}
