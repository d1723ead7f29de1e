//! The finished cells as the table `series`.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::flags::keys;
use eventrail_core::table::Table;
use eventrail_core::{Group, Kind};
use eventrail_schema::Manifest;
use eventrail_stage::{Measure, MeterNotes, MetricKind};

use crate::axis::check_rows;
use crate::fold::{Cells, Passes};
use crate::question::{COMPLETE, TrendFacts, previous_column};
use crate::records::period_array;
use crate::tally::Tally;

struct Row<'a> {
    group: &'a Group,
    start: i64,
    is_complete: bool,
    /// Its cell, and the one that `--previous` shows beside it.
    cells: [Option<&'a [Tally]>; 2],
}

fn value(measures: &[Measure], cell: &[Tally], index: usize) -> Option<f64> {
    match measures[index].parts {
        Some([above, below]) => {
            Some(value(measures, cell, above)? / value(measures, cell, below).filter(|&below| below != 0.0)?)
        }
        None => cell[index].value(measures[index].metric.kind),
    }
}

/// One group's rows, in order of time.
fn rows_of<'a>(passes: &'a Passes<'_>, group: &'a Group, cells: &'a Cells) -> Vec<Row<'a>> {
    let (axis, width) = (&passes.axis, passes.empty.len());
    let cell = |slot: usize| cells.listed.get(slot * width..(slot + 1) * width).unwrap_or(&passes.empty);
    let listed = (axis.earlier..axis.slots()).map(|slot| Row {
        group,
        start: axis.start_of(slot),
        is_complete: axis.is_complete(slot),
        cells: [Some(cell(slot)), (axis.earlier > 0).then(|| cell(slot - axis.earlier))],
    });
    let strays =
        cells.strays.iter().map(|(&start, cell)| Row { group, start, is_complete: false, cells: [Some(cell), None] });
    let mut rows: Vec<Row<'a>> = listed.chain(strays).collect();
    rows.sort_by_key(|row| row.start);
    rows
}

/// Also gives the manifest its facts, and the remarks on the answer.
pub fn finish(
    mut passes: Passes<'_>,
    start: Option<i64>,
    kinds: Vec<Kind>,
    values: MeterNotes,
    manifest: &mut Manifest,
) -> Result<RecordBatch> {
    let (question, mut totals) = (passes.question, passes.totals.take().unwrap_or_default());
    manifest.receipt.remark(values.remarks(&question.options.metric)?);
    manifest.receipt.remark(passes.axis.end.and_then(|end| passes.axis.span.misses(start, end)));
    manifest.receipt.remark(passes.axis.lacks_earlier());
    manifest.facts = keys(&TrendFacts { groups: passes.shape.columns.clone(), start, kinds, values });
    if passes.shape.by == 0 && passes.axis.end.is_some() {
        totals.groups.number_of(&Group::new())?;
    }
    totals.fill();
    check_rows(totals.values.iter().map(|cells| passes.axis.shown() + cells.strays.len()).sum())?;
    let columns = passes.shape.counted_columns(&totals.groups);
    let own_rows = |number: u32| rows_of(&passes, totals.groups.get(number), &totals.values[number as usize]);
    let rows: Vec<Row<'_>> = totals.groups.in_order(&columns).into_iter().flat_map(own_rows).collect();
    let mut table = Table::of(&rows);
    if let Some((name, periods)) = period_array(&passes, rows.iter().map(|row| row.start).collect()) {
        table = table.column(&name, periods);
    }
    for (index, metric) in question.options.metric.iter().enumerate() {
        let names = [metric.name.clone()].into_iter().chain(question.options.previous.then(|| previous_column(metric)));
        for (which, name) in names.enumerate() {
            let value = |row: &Row<'_>| value(&question.measures, row.cells[which]?, index);
            table = match metric.kind {
                MetricKind::Count | MetricKind::Users | MetricKind::Sessions | MetricKind::Distinct => {
                    table.integer_or_null(&name, |row| Some(value(row)? as u64))
                }
                _ => table.float(&name, value),
            };
        }
    }
    table.boolean(COMPLETE, |row| row.is_complete).finish(&columns, |row| row.group)
}
