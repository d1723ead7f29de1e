//! A funnel for a terminal: a bar and percentages for each step.

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use eventrail_core::cell::shown;
use eventrail_core::grid::{Align, Grid};
use eventrail_core::words::{bar, count, decimal, percent};
use eventrail_stage::Outcome;

use crate::layout::Layout;
use crate::rules::Rules;

const BAR_WIDTH: usize = 20;
/// A longer funnel is left to the plain table, which keeps no text in memory.
const MOST_ROWS: usize = 30_000;

/// One row of the headline. That of format 1 lacks some columns.
#[derive(Clone, Copy)]
struct Row<'a>(&'a RecordBatch, usize);

impl Row<'_> {
    fn integer(self, name: &str) -> Option<i64> {
        let column = self.0.column_by_name(name)?.as_primitive_opt::<Int64Type>()?;
        column.is_valid(self.1).then(|| column.value(self.1))
    }

    fn float(self, name: &str) -> Option<f64> {
        let column = self.0.column_by_name(name)?.as_primitive_opt::<Float64Type>()?;
        column.is_valid(self.1).then(|| column.value(self.1))
    }

    fn count(self, name: &str) -> String {
        self.integer(name).map(count).unwrap_or_default()
    }

    fn worded(self, name: &str, word: fn(f64) -> String) -> String {
        self.float(name).map(word).unwrap_or_default()
    }

    /// Empty where there is none.
    fn interval(self, name: &str, word: fn(f64) -> String, between: &str) -> String {
        let ends = self.float(&format!("{name}_low")).zip(self.float(&format!("{name}_high")));
        ends.map(|(low, high)| format!("{}{between}{}", word(low), word(high))).unwrap_or_default()
    }
}

/// A difference of rates, in percentage points.
fn points(difference: f64) -> String {
    format!("{:+.1}", difference * 100.0)
}

fn amount(amount: f64) -> String {
    decimal(amount, 2)
}

fn signed_amount(difference: f64) -> String {
    format!("{}{}", if difference < 0.0 { "" } else { "+" }, amount(difference))
}

/// A row's cells, each with its column's header.
fn cells(rules: &Rules, layout: &Layout, row: Row<'_>, by_maturity: bool) -> Vec<(String, Align, String)> {
    let step = row.integer("step").unwrap_or(0) as usize;
    let of_step = |other: usize| Row(row.0, row.1 + other - step);
    let (is_first, mature) = (step == layout.first_step, of_step(layout.first_step).integer("mature"));
    let uses_mature = by_maturity && mature.is_some_and(|mature| mature > 0);
    let rate = if uses_mature { "rate_mature" } else { "rate_from_first" };
    let mature_before = of_step(layout.before(step).max(layout.first_step)).integer("mature").filter(|&it| it > 0);
    let from_previous = match uses_mature {
        true => row.integer("mature").zip(mature_before).map(|(own, before)| own as f64 / before as f64),
        false => row.float("rate_from_previous"),
    };
    let right = |header: &str, cell: String| (header.to_owned(), Align::Right, cell);
    let later = |header: &str, cell: String| right(header, if is_first { String::new() } else { cell });

    let mut left = vec![later("dropped", row.count("dropped"))];
    left.extend(rules.within.map(|_| later("pending", row.count("pending"))));
    let mut cells = vec![right(rules.units(), row.count("count"))];
    // The rates of groups are of the mature, so they stand after that count, and apart from the counts of all.
    if by_maturity {
        cells.append(&mut left);
        cells.push(right("mature", row.count("mature")));
    }
    cells.push((String::new(), Align::Left, bar(row.float(rate).unwrap_or(0.0), BAR_WIDTH)));
    cells.push(right("of first", percent(row.float(rate))));
    if !layout.is_compared() {
        cells.push(later("95% interval", row.interval(rate, |rate| percent(Some(rate)), "–")));
    }
    cells.push(later("of previous", percent(from_previous)));
    cells.append(&mut left);
    if layout.is_compared() {
        cells.push(right("points", row.worded("difference", points)));
        cells.push(right("95% interval", row.interval("difference", points, " to ")));
    }
    for name in &layout.metrics {
        cells.push(right(name, row.worded(&format!("{name}_total"), amount)));
        if layout.is_compared() {
            let difference = format!("{name}_difference");
            cells.push(right("mean", row.worded(&format!("{name}_mean"), amount)));
            cells.push(right("difference", row.worded(&difference, signed_amount)));
            cells.push(right("95% interval", row.interval(&difference, signed_amount, " to ")));
        }
    }
    let is_unfinished = by_maturity && is_first && !uses_mature && row.integer("count") != Some(0);
    cells.push((String::new(), Align::Left, if is_unfinished { "unfinished".into() } else { String::new() }));
    cells
}

pub fn view(outcome: &Outcome) -> Result<Option<String>> {
    let (rows, rules) = (&outcome.headline, Rules::new(&outcome.manifest.settings()?)?);
    let (schema, layout) = (rows.schema(), rules.layout([]));
    let groups = schema.index_of("step").context("a funnel has steps")?;
    if !(1..=MOST_ROWS).contains(&rows.num_rows()) {
        return Ok(None);
    }
    let by_maturity = groups > 0 && Row(rows, 0).integer("mature").is_some();
    let names = schema.fields()[..=groups].iter().map(|field| (field.name().clone(), Align::Left));
    let headers =
        cells(&rules, &layout, Row(rows, 0), by_maturity).into_iter().map(|(header, align, _)| (header, align));
    let mut grid = Grid::new(names.chain(headers));
    for index in 0..rows.num_rows() {
        let (step, mut line) = (Row(rows, index).integer("step").unwrap_or(0) as usize, Vec::new());
        if step == layout.first_step && index > 0 {
            grid.push(Vec::new());
        }
        for column in &rows.columns()[..groups] {
            line.push(if step == layout.first_step { shown(column, index)? } else { String::new() });
        }
        let (label, mark) = (shown(&rows["label"], index)?, if layout.is_required(step) { "" } else { " (optional)" });
        line.push(if rules.entry_selectors() > 1 { label } else { format!("{step} {label}{mark}") });
        line.extend(cells(&rules, &layout, Row(rows, index), by_maturity).into_iter().map(|(.., cell)| cell));
        grid.push(line);
    }
    Ok(Some(grid.render()))
}
