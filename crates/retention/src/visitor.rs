//! One thread's share of a scan: each user's records go to the folds, and to the tables that are wanted.

use anyhow::Result;
use eventrail_core::{Fault, Gathered, merge_fields};
use eventrail_scan::{Timeline, Visitor};
use eventrail_stage::{Context, Grouper, MeterNotes, Top};
use eventrail_store::Output;

use crate::folds::{Counter, Folds, Wanted};
use crate::layout::Layout;
use crate::records::activity::{self, ActivityRows};
use crate::records::{GroupDateRows, GroupDates, History, HistoryRows, Member, MemberRows, UserRows, Writer};
use crate::sketches::{Sketching, Unordered};
use crate::tables::{GROUP_DATES, HISTORIES, MEMBERS, USERS};
use crate::track::{Activity, Days, Rules, Sink, Tracker, Weights};
use crate::values::Bracket;

/// What the threads of one pass over the users share. Tables and sketches are made in the first.
pub struct Pass<'a> {
    pub context: Context<'a>,
    pub rules: Rules,
    pub layout: Layout,
    pub wanted: Wanted,
    pub is_first: bool,
    pub top: Option<Top>,
    pub counted: Gathered<Counted>,
}

#[derive(Default)]
pub struct Counted {
    pub folds: Folds,
    pub sketches: Option<Unordered>,
    pub notes: MeterNotes,
    /// Users with events whom `--users` gives no start.
    pub strangers: u64,
    /// If the rules want them.
    pub events: u64,
}

merge_fields!(Counted { folds, sketches, notes, strangers, events });

/// The cohort of `--cell`, and its periods; none for period 0 among brackets, which names the whole cohort.
fn chosen_cell(layout: &Layout) -> Result<Option<(i32, Option<Bracket>)>, Fault> {
    let Some(name) = layout.options.cell else { return Ok(None) };
    let (grid, periods) = (&layout.grid, layout.grid.cell_of(name.period.into()));
    if periods.is_none() && name.period > 0 {
        return Err(Fault::usage(format!("--cell {name} is in no period that is shown"))
            .help("raise --periods, or name a period inside one of the brackets"));
    }
    Ok(Some((grid.calendar.first_day(grid.calendar.period_of(name.day)), periods)))
}

struct Tables {
    members: Option<Writer<MemberRows>>,
    histories: Option<Writer<HistoryRows>>,
    group_dates: Option<Writer<GroupDateRows>>,
    users: Option<Writer<UserRows>>,
    cell: Option<(i32, Option<Bracket>)>,
}

impl Tables {
    fn begin(output: &Output, layout: &Layout, has_group_dates: bool) -> Result<Self> {
        let group_dates = has_group_dates.then(|| Writer::begin(output, GROUP_DATES, GroupDateRows::default(), layout));
        Ok(Self {
            members: Writer::begin(output, MEMBERS, MemberRows::new(&layout.options.metric), layout)?,
            histories: Writer::begin(output, HISTORIES, HistoryRows::default(), layout)?,
            group_dates: group_dates.transpose()?.flatten(),
            users: Writer::begin(output, USERS, UserRows::default(), layout)?,
            cell: chosen_cell(layout)?,
        })
    }

    fn is_empty(&self) -> bool {
        self.members.is_none() && self.histories.is_none() && self.group_dates.is_none() && self.users.is_none()
    }

    fn member(&mut self, member: &Member<'_>, layout: &Layout) {
        self.members.iter_mut().for_each(|rows| rows.row(member.subject, member.periods.len()).push(member));
        let (Some(users), grid, periods) = (&mut self.users, &layout.grid, member.active_periods()) else { return };
        let mut list = |period| users.row(member.subject, 0).push(member.cohort, period);
        match self.cell {
            None => grid.each_cell(periods, |cell, _| list(grid.cells()[cell].first)),
            Some((cohort, _)) if cohort != member.cohort => {}
            Some((_, None)) => list(0),
            Some((_, Some(Bracket { first, last }))) => {
                periods.iter().find(|period| (first..=last).contains(period)).into_iter().for_each(|_| list(first));
            }
        }
    }

    fn end_user(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.members.iter_mut().try_for_each(|rows| rows.end_user(grouper))?;
        self.histories.iter_mut().try_for_each(|rows| rows.end_user(grouper))?;
        self.group_dates.iter_mut().try_for_each(|rows| rows.end_user(grouper))?;
        self.users.iter_mut().try_for_each(|rows| rows.end_user(grouper))
    }

    fn close(self, grouper: &Grouper<'_>) -> Result<()> {
        self.members.into_iter().try_for_each(|rows| rows.close(grouper))?;
        self.histories.into_iter().try_for_each(|rows| rows.close(grouper))?;
        self.group_dates.into_iter().try_for_each(|rows| rows.close(grouper))?;
        self.users.into_iter().try_for_each(|rows| rows.close(grouper))
    }
}

struct Records<'a> {
    layout: &'a Layout,
    counter: Counter<'a>,
    sketching: Option<Sketching>,
    tables: Option<Tables>,
}

impl Sink for Records<'_> {
    #[inline]
    fn member(&mut self, member: &Member<'_>, grouper: &mut Grouper<'_>) -> Result<()> {
        self.sketching.iter_mut().for_each(|sketching| sketching.add(member));
        self.tables.iter_mut().for_each(|tables| tables.member(member, self.layout));
        Ok(self.counter.member(member, grouper.counted(member.subject.group)?)?)
    }

    fn history(&mut self, history: &History<'_>, grouper: &mut Grouper<'_>) -> Result<()> {
        let rows = self.tables.iter_mut().flat_map(|tables| &mut tables.histories);
        rows.for_each(|rows| rows.row(history.subject, history.dates.len()).push(history));
        self.counter.history(history, grouper.counted(history.subject.group)?);
        Ok(())
    }

    fn group_dates(&mut self, own: &GroupDates<'_>, grouper: &mut Grouper<'_>) -> Result<()> {
        let rows = self.tables.iter_mut().flat_map(|tables| &mut tables.group_dates);
        rows.for_each(|rows| rows.row(own.subject, own.dates.len()).push(own.dates));
        self.counter.group_dates(own.dates, grouper.counted(own.subject.group)?);
        Ok(())
    }
}

/// Writes one thread's rows of `activity`.
pub struct ActivityWriter {
    pub activity: Activity,
    pub rows: ActivityRows,
}

impl ActivityWriter {
    /// For those of a user's days that are wanted.
    pub fn visit(
        &mut self,
        user: &Timeline<'_>,
        weights: &Weights<'_>,
        days: &Days,
        is_wanted: impl Fn(i32) -> bool,
    ) -> Result<()> {
        for (day, &date) in days.numbers().iter().enumerate().filter(|(_, date)| is_wanted(**date)) {
            self.rows.add(user.id, date, |rows| {
                self.activity.count(user, weights, days.rows(day), |it| rows.push(it.name, it.count, it.sums));
            })?;
        }
        Ok(())
    }
}

pub struct UserVisitor<'a> {
    pass: &'a Pass<'a>,
    tracker: Tracker<'a>,
    records: Records<'a>,
    activity: Option<ActivityWriter>,
    strangers: u64,
    events: u64,
}

impl<'a> UserVisitor<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Result<Self> {
        let Pass { context: Context { run, facts, output, .. }, rules, layout, wanted, is_first, top, .. } = pass;
        let only_ranks = *is_first && layout.options.top.is_some();
        let tables = is_first.then(|| Tables::begin(output, layout, wanted.group_dates)).transpose()?;
        let records = Records {
            layout,
            counter: Counter::new(run, layout, if only_ranks { Wanted::default() } else { *wanted })?,
            sketching: Sketching::new(layout).filter(|_| *is_first),
            tables: tables.filter(|tables| !tables.is_empty()),
        };
        let activity = (*is_first && rules.wants.activity).then(|| activity::table(output, &layout.options.metric));
        let activity = activity.flatten().map(|table| ActivityWriter {
            activity: Activity::new(rules, facts),
            rows: ActivityRows::new(run, table, &facts.names),
        });
        Ok(Self {
            pass,
            tracker: Tracker::new(rules, layout, facts, top.as_ref()),
            records,
            activity,
            strangers: 0,
            events: 0,
        })
    }
}

impl Visitor for UserVisitor<'_> {
    #[inline]
    fn visit(&mut self, user: &Timeline<'_>) -> Result<()> {
        let (tracker, rules) = (&mut self.tracker, &self.pass.rules);
        tracker.visit(user, &mut self.records)?;
        self.records.counter.end_user();
        self.strangers += u64::from(rules.needs.enrolment.is_some() && rules.own_rows(user).start == 0);
        if rules.wants.events {
            self.events += rules.own_rows(user).map(|row| tracker.weights.events(row)).sum::<u64>();
        }
        if let Some(tables) = &mut self.records.tables {
            tables.end_user(&tracker.grouper)?;
        }
        self.activity
            .as_mut()
            .map_or(Ok(()), |activity| activity.visit(user, &tracker.weights, &tracker.dates, |_| true))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { pass, tracker, records: Records { counter, sketching, tables, .. }, activity, strangers, events } =
            *self;
        activity.map_or(Ok(()), |mut activity| activity.rows.flush())?;
        tables.map_or(Ok(()), |tables| tables.close(&tracker.grouper))?;
        let sketches = sketching.map(|sketching| sketching.finish(tracker.grouper.groups()));
        let (folds, notes) = (counter.finish(tracker.grouper.into_counted()), tracker.weights.finish());
        pass.counted.add(Counted { folds, sketches, notes, strangers, events });
        Ok(())
    }
}
