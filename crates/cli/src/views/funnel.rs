//! A funnel for a terminal: a bar and percentages for each step.

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use eventrail_engine::Outcome;

use crate::print::{Align, Grid, bar, count, percent, shown};

const BAR_WIDTH: usize = 20;

/// One row of the headline.
struct Row<'a>(&'a RecordBatch, usize);

impl Row<'_> {
    fn integer(&self, name: &str) -> i64 {
        self.0[name].as_primitive::<Int64Type>().value(self.1)
    }

    fn rate(&self, name: &str) -> Option<f64> {
        self.0[name].is_valid(self.1).then(|| self.0[name].as_primitive::<Float64Type>().value(self.1))
    }

    /// Empty where there is none.
    fn interval(&self, name: &str, word: fn(f64) -> String, between: &str) -> String {
        let ends = self.rate(&format!("{name}_low")).zip(self.rate(&format!("{name}_high")));
        ends.map(|(low, high)| format!("{}{between}{}", word(low), word(high))).unwrap_or_default()
    }
}

/// A difference of rates, in percentage points.
fn points(difference: f64) -> String {
    format!("{:+.1}", difference * 100.0)
}

pub fn view(outcome: &Outcome) -> Result<Option<String>> {
    let (rows, settings) = (&outcome.headline, &outcome.manifest.settings);
    let schema = rows.schema();
    let groups = schema.index_of("step").context("a funnel has steps")?;
    let (has_window, is_compared) = (!settings["within"].is_null(), !settings["compare"].is_null());
    let is_optional = |step: i64| settings["optional"].as_array().is_some_and(|steps| steps.contains(&step.into()));

    let names = schema.fields()[..groups].iter().map(|field| (field.name().as_str(), Align::Left));
    let mut columns: Vec<(&str, Align)> = names.collect();
    columns.extend([("step", Align::Left), (settings["count"].as_str().unwrap_or("users"), Align::Right)]);
    columns.extend([("", Align::Left), ("of first", Align::Right)]);
    columns.extend((!is_compared).then_some(("95% interval", Align::Right)));
    columns.extend([("of previous", Align::Right), ("dropped", Align::Right)]);
    columns.extend(has_window.then_some(("pending", Align::Right)));
    columns.extend([("points", Align::Right), ("95% interval", Align::Right)].into_iter().filter(|_| is_compared));
    let mut grid = Grid::new(columns);

    for index in 0..rows.num_rows() {
        let (row, mut cells) = (Row(rows, index), Vec::new());
        let step = row.integer("step");
        let is_first = step == Row(rows, 0).integer("step");
        if is_first && index > 0 {
            grid.push(Vec::new());
        }
        for column in &rows.columns()[..groups] {
            cells.push(if is_first { shown(column, index)? } else { String::new() });
        }
        let (label, mark) = (shown(&rows["label"], index)?, if is_optional(step) { " (optional)" } else { "" });
        let from_first = row.rate("rate_from_first");
        cells.extend([format!("{step} {label}{mark}"), count(row.integer("count"))]);
        cells.extend([bar(from_first.unwrap_or(0.0), BAR_WIDTH), percent(from_first)]);
        if !is_first {
            cells.extend((!is_compared).then(|| row.interval("rate_from_first", |rate| percent(Some(rate)), "–")));
            cells.extend([percent(row.rate("rate_from_previous")), count(row.integer("dropped"))]);
            cells.extend(has_window.then(|| count(row.integer("pending"))));
            if is_compared {
                let difference = row.rate("difference").map(points).unwrap_or_default();
                cells.extend([difference, row.interval("difference", points, " to ")]);
            }
        }
        grid.push(cells);
    }
    Ok(Some(grid.render()))
}
