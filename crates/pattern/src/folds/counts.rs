//! The tables `flow_counts` and `flow_rates`, and where their differences could mislead.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::stats::{Clustered, Proportion, Z_95, newcombe, wilson};
use eventrail_core::table::Table;
use eventrail_core::{Calendar, Group, GroupColumn, Grouped, Groups, Remark, Span, Weekday, Zone};
use eventrail_stage::{Exposure, periods_to_list};

use super::tally::Tally;
use crate::options::PatternOptions;
use crate::records::Layout;

/// The time that the data covers.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub zone: &'a Zone,
    pub start: Option<i64>,
    pub end: i64,
}

/// Who a rate is of.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    AllUsers,
    Users,
    Flows,
    Mature,
}

/// One group's rate in one unit.
struct Row {
    group: u32,
    unit: Unit,
    /// None where the records cannot tell.
    own: Option<Clustered>,
    /// The baseline's, where it is fair to hold this one against it.
    baseline: Option<Clustered>,
}

/// The finished tallies of the counted groups.
pub struct Counts<'a> {
    pub layout: &'a Layout,
    tallies: Grouped<Tally>,
    columns: Vec<GroupColumn>,
    /// The groups, as they are printed.
    order: Vec<u32>,
    /// Whether the records said when each user entered.
    knows_entries: bool,
    outside: Option<Remark>,
}

impl<'a> Counts<'a> {
    pub fn new(
        options: &PatternOptions,
        layout: &'a Layout,
        mut tallies: Grouped<Tally>,
        extent: Extent<'_>,
        knows_entries: bool,
    ) -> Result<Self> {
        if layout.shape.columns.is_empty() {
            // With no groups there is a row even for no users.
            tallies.groups.number_of(&Group::new())?;
        }
        let span = Span::new(options.from, options.to, extent.zone)?;
        if let Some((period, start)) = options.per.zip(extent.start) {
            let mut calendar = Calendar::new(extent.zone, period, Weekday::Monday);
            layout.shape.fill(&mut tallies.groups, &periods_to_list(&mut calendar, span, start, extent.end))?;
        }
        tallies.groups.check()?;
        tallies.fill();
        let columns = layout.shape.counted_columns(&tallies.groups);
        let outside = span.misses(extent.start, extent.end);
        Ok(Self { layout, order: tallies.groups.in_order(&columns), columns, tallies, knows_entries, outside })
    }

    pub fn groups(&self) -> &Groups {
        &self.tallies.groups
    }

    fn tally(&self, group: u32) -> &Tally {
        &self.tallies.values[group as usize]
    }

    pub fn flows(&self, group: u32, complete: bool) -> u64 {
        if complete { self.tally(group).complete } else { self.tally(group).incomplete }
    }

    /// Puts in each group's complete and incomplete flows, where adding up its users' would count some twice.
    pub fn recount_flows(&mut self, flows: impl Fn(u32, bool) -> u64) {
        for (group, tally) in (0..).zip(&mut self.tallies.values) {
            (tally.complete, tally.incomplete) = (flows(group, true), flows(group, false));
        }
    }

    /// Each group's complete flows and its incomplete ones, where it has any, in the order in which they are printed.
    pub fn cells(&self) -> Vec<(u32, bool)> {
        let all = self.order.iter().flat_map(|&group| [(group, true), (group, false)]);
        all.filter(|&(group, complete)| self.flows(group, complete) > 0).collect()
    }

    /// The table, with the columns of its rows' groups in front.
    pub fn finish<'r, R>(&'r self, table: Table<'r, R>, group: impl Fn(&R) -> u32 + Clone) -> Result<RecordBatch> {
        table.finish(&self.columns, move |row| self.groups().get(group(row)))
    }

    /// Each group beside its baseline.
    fn pairs(&self) -> impl Iterator<Item = (&Tally, &Tally)> {
        let baseline = |group| Some(self.tally(self.layout.shape.baseline_of(self.groups(), group)?));
        self.order.iter().filter_map(move |&group| Some((self.tally(group), baseline(group)?)))
    }

    /// `flows` has each group's flows by user.
    fn rows(&self, units: &[Unit], flows: &[Clustered]) -> Vec<Row> {
        let rate = |group: u32, unit: Unit| {
            let (tally, users) = (self.tally(group), |hits, total| Clustered::alone(Proportion::new(hits, total)));
            match unit {
                Unit::AllUsers => Some(users(tally.users_complete, tally.users)),
                Unit::Users => Some(users(tally.users_complete, tally.users_started)),
                Unit::Flows => Some(flows.get(group as usize).copied().unwrap_or_default()),
                Unit::Mature => self.knows_entries.then(|| users(tally.mature_complete, tally.mature)),
            }
        };
        let row = |group: u32, unit: Unit| {
            let is_fair = |&other: &u32| {
                unit == Unit::Mature || !self.tally(group).exposure.is_unlike(self.tally(other).exposure)
            };
            let baseline = self.layout.shape.baseline_of(self.groups(), group).filter(is_fair);
            Row { group, unit, own: rate(group, unit), baseline: baseline.and_then(|baseline| rate(baseline, unit)) }
        };
        self.order.iter().flat_map(|&group| units.iter().map(move |&unit| row(group, unit))).collect()
    }

    fn with_differences<'r>(&self, table: Table<'r, Row>) -> Table<'r, Row> {
        if self.layout.shape.baseline.is_none() {
            return table;
        }
        table
            .float("difference", |row| Some(row.own?.of.rate()? - row.baseline?.of.rate()?))
            .interval("difference", |row| newcombe(row.own?.rate(), row.baseline?.rate(), Z_95))
    }

    pub fn headline(&self) -> Result<RecordBatch> {
        let Layout { incomplete, compares, judges, .. } = *self.layout;
        let (rows, tally) =
            (self.rows(&[if judges { Unit::Mature } else { Unit::AllUsers }], &[]), |row: &Row| self.tally(row.group));
        let mut table = Table::of(&rows)
            .integer("users", |row| tally(row).users)
            .integer("complete", |row| tally(row).complete)
            .integer("users_complete", |row| tally(row).users_complete);
        if incomplete {
            table = table
                .integer("incomplete", |row| tally(row).incomplete)
                .integer("users_incomplete", |row| tally(row).users_incomplete);
        }
        if compares {
            table = table.float("rate", |row| Proportion::new(tally(row).users_complete, tally(row).users).rate());
        }
        table = self.with_differences(table);
        if judges {
            table = table
                .integer_or_null("mature", |row| Some(row.own?.of.total))
                .float("rate_mature", |row| row.own?.of.rate());
        }
        self.finish(table, |row| row.group)
    }

    /// `flows` has each group's flows by user.
    pub fn rates(&self, flows: &[Clustered]) -> Result<RecordBatch> {
        let mut units = vec![Unit::AllUsers];
        units.extend(self.layout.incomplete.then_some([Unit::Users, Unit::Flows]).into_iter().flatten());
        units.extend(self.layout.judges.then_some(Unit::Mature));
        let rows = self.rows(&units, flows);
        let table = Table::of(&rows)
            .text("unit", |row| Some(["all_users", "users", "flows", "mature"][row.unit as usize]))
            .integer_or_null("started", |row| Some(row.own?.of.total))
            .integer_or_null("completed", |row| Some(row.own?.of.hits))
            .float("rate", |row| row.own?.of.rate())
            .interval("rate", |row| wilson(row.own?.rate(), Z_95));
        self.finish(self.with_differences(table), |row| row.group)
    }

    pub fn remarks(&self) -> impl Iterator<Item = Remark> {
        let Layout { shape, judges, .. } = self.layout;
        let warning = |code, wording| Some(Remark::warning(code, wording).of_answer());
        let is_unfinished = |(own, baseline): (&Tally, &Tally)| {
            own.users.min(baseline.users) > 0 && own.mature.min(baseline.mature) == 0
        };
        let doubt = match (self.knows_entries, judges) {
            (false, true) => warning(
                "no_maturity",
                "These records do not say when each user entered, so `mature`, `rate_mature` and the headline's \
                 `difference` are null: run match again.",
            ),
            (false, false) if shape.baseline.is_some() => warning(
                "unchecked_time",
                "These records do not say when each user entered, so a difference may come of one group having had \
                 longer to finish: run match again.",
            ),
            (true, true) if self.pairs().any(is_unfinished) => warning(
                "nobody_mature",
                "--compare gives no difference where a group has no mature user, one who began the pattern and whose time \
                 for it has run out.",
            ),
            (true, false) if self.pairs().any(|(own, baseline)| own.exposure.is_unlike(baseline.exposure)) => {
                Some(Exposure::remark())
            }
            _ => None,
        };
        shape.lacks_baseline(self.groups().all().iter()).into_iter().chain(doubt).chain(self.outside.clone())
    }
}
