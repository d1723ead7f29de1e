//! Every result table of a question, and what its manifest says.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::flags::keys;
use eventrail_core::{Group, Remark};
use eventrail_schema::Manifest;
use eventrail_stage::{GroupFacts, MeterNotes, MetricKind, Outcome};
use eventrail_store::Output;

use super::cells::CellColumns;
use super::checks::Observations;
use super::cohorts::Cohort;
use super::{curve, daily};
use crate::folds::{Folds, OfGroup, Wanted};
use crate::layout::Layout;
use crate::tables::{CELLS, CHECKS, CURVE, DAYS_ACTIVE, LIFECYCLE, STICKINESS};

/// The table has them all.
const FAILURES_SHOWN: usize = 10;

/// What records of format 1 do not have.
#[derive(Clone, Copy, Default)]
pub struct Lacks {
    /// The number of distinct values over more than a day.
    pub distinct_values: bool,
    /// The groups of rows other than starts.
    pub group_dates: bool,
}

/// All that was counted.
#[derive(Default)]
pub struct Findings {
    pub folds: Folds,
    pub wanted: Wanted,
    /// The cohorts from sketches: those that were asked for, and everyone's if they are to be checked.
    pub sketched: Option<(Vec<Cohort>, Option<Vec<Cohort>>)>,
    pub notes: MeterNotes,
    pub lacks: Lacks,
}

pub struct Results {
    /// The headline first.
    pub tables: Vec<(&'static str, RecordBatch)>,
    remarks: Vec<Remark>,
    failures: usize,
    notes: MeterNotes,
}

fn unknown(what: &str) -> Remark {
    let wording = "What was stored cannot give {what} exactly, so that is null. Run again from the events to have it.";
    Remark::warning("not_stored", wording).text("what", what)
}

fn remarks_on_cells(columns: &CellColumns<'_>, cohorts: &[Cohort]) -> Vec<Remark> {
    let Layout { options, shape, coverage, span, .. } = columns.layout;
    let cells = || cohorts.iter().flat_map(|cohort| &cohort.cells);
    let has_distinct = options.metric.iter().any(|metric| metric.kind == MetricKind::Distinct);
    let lacks_distinct =
        has_distinct && cells().any(|it| it.retained.is_some() && !columns.knows(MetricKind::Distinct, it));
    let is_first_seen = options.start.is_none() && options.users.is_none() && !options.is_recurring();
    let old_users = "The earliest cohorts hold old users too, who began before the data did. --from leaves those \
                     cohorts out, and --start or --users says who is really new.";
    let can_rise = "An unbounded cell can still rise after it is complete, when a user comes back later. \
                    --horizon N makes it final.";
    let remarks = [
        span.misses(coverage.start, coverage.end),
        (is_first_seen && coverage.start.is_some_and(|start| span.contains(start)))
            .then(|| Remark::warning("old_users", old_users)),
        (options.is_unbounded() && options.horizon.is_none()).then(|| Remark::warning("unbounded_cells", can_rise)),
        shape.lacks_baseline(cohorts.iter().map(|cohort| &cohort.group)),
        cells().any(|cell| cell.retained.is_none()).then(|| unknown("who came back in period 0")),
        cells().any(|cell| cell.accrued.is_none()).then(|| unknown("a metric's lifetime")),
        lacks_distinct.then(|| unknown("the distinct values of more than a day")),
    ];
    remarks.into_iter().flatten().collect()
}

impl Results {
    pub fn of(layout: &Layout, findings: Findings) -> Result<Self> {
        let Findings { folds: Folds { mut groups, observed }, wanted, sketched, notes, lacks } = findings;
        sketched.iter().flat_map(|it| &it.0).try_for_each(|cohort| groups.groups.number_of(&cohort.group).map(drop))?;
        groups.groups.check()?;
        groups.fill();
        let columns = layout.shape.counted_columns(&groups.groups);
        let (order, mut exact) = (groups.groups.in_order(&columns), Vec::new());
        for &number in &order {
            let tallies = std::mem::take(&mut groups.at(number).cohorts);
            exact.extend(Cohort::all(groups.groups.get(number), tallies, layout));
        }
        let cohorts = sketched.as_ref().map_or(&exact, |it| &it.0);
        let cells = CellColumns { layout, groups: &columns, adds_distinct_days: lacks.distinct_values };
        let mut tables = vec![(CELLS, cells.table(cohorts)?), (CURVE, curve::table(&cells, cohorts, &groups)?)];
        let mut remarks = [notes.remarks(&layout.options.metric)?, remarks_on_cells(&cells, cohorts)].concat();

        let of_group = |&number: &u32| (groups.groups.get(number), &groups.values[number as usize]);
        let ordered: Vec<(&Group, &OfGroup)> = order.iter().map(of_group).collect();
        if wanted.lifecycle {
            tables.push((LIFECYCLE, daily::lifecycle(layout, &columns, &ordered)?));
        }
        if wanted.stickiness {
            let both = daily::stickiness(layout, &columns, &ordered, !lacks.group_dates)?;
            tables.extend([STICKINESS, DAYS_ACTIVE].into_iter().zip(both));
            remarks.extend(lacks.group_dates.then(|| unknown("stickiness by the groups of each day's rows")));
        }
        let mut failures = 0;
        if wanted.checks {
            let observations = Observations::new(layout, observed)?;
            let findings = observations.findings(&exact, sketched.as_ref().and_then(|it| it.1.as_deref()));
            tables.push((CHECKS, observations.table(&findings)?));
            let failed = findings.iter().filter(|finding| !finding.passed);
            let failure = Remark::warning("failed_check", "Failed check {check}: {detail}.");
            let shown = failed.clone().take(FAILURES_SHOWN);
            remarks.extend(shown.map(|it| failure.clone().text("check", it.check.name()).text("detail", &it.detail)));
            failures = failed.count();
            let more = Remark::warning("failed_checks", "Failed {checks:more check}: see --table checks.");
            remarks
                .extend((failures > FAILURES_SHOWN).then(|| more.count("checks", (failures - FAILURES_SHOWN) as u64)));
        }
        Ok(Self { tables, remarks, failures, notes })
    }

    /// Puts the settings, the facts and the remarks in the manifest.
    pub fn describe(&self, layout: &Layout, manifest: &mut Manifest) -> Result<()> {
        manifest.receipt.remark(self.remarks.iter().cloned().map(Remark::of_answer));
        manifest.facts = keys(&GroupFacts { groups: layout.shape.columns.clone(), start: layout.coverage.start });
        manifest.facts.insert(Outcome::FAILED_CHECKS.into(), self.failures.into());
        if !layout.options.metric.is_empty() {
            manifest.facts.insert(Self::METRICS.into(), serde_json::to_value(&self.notes)?);
        }
        let mut settings = layout.options.clone();
        settings.forget.clear();
        for path in [&mut settings.users, &mut settings.among, &mut settings.state].into_iter().flatten() {
            *path = eventrail_source::absolute(path)?;
        }
        manifest.settings = keys(&settings);
        Ok(())
    }

    /// The key among a manifest's facts of what was seen of the metrics' values.
    pub const METRICS: &str = "metrics";

    /// Writes the tables that are wanted, and returns the headline.
    pub fn write(mut self, output: &Output) -> Result<RecordBatch> {
        self.tables.iter().try_for_each(|(name, rows)| output.write(name, rows))?;
        Ok(self.tables.swap_remove(0).1)
    }
}
