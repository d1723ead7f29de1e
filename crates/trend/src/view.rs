//! The series on a terminal, with a bar for its first metric.

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use eventrail_core::arrays::column_as;
use eventrail_core::cell::shown;
use eventrail_core::grid::{Align, Grid};
use eventrail_core::words::{bar, count, decimal};
use eventrail_stage::{IS_OTHER, Outcome};

use crate::options::TrendOptions;
use crate::question::{COMPLETE, Question};

const BAR_WIDTH: usize = 30;

/// A metric's values, all with as many places as suit the largest.
fn numbers(column: &ArrayRef) -> Vec<String> {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    let Some(reals) = column.as_primitive_opt::<Float64Type>() else {
        return column.as_primitive::<Int64Type>().iter().map(|whole| or_dash(whole.map(count))).collect();
    };
    let places = match reals.iter().flatten().fold(0.0, |largest: f64, real| largest.max(real.abs())) {
        _ if reals.iter().flatten().all(|real| real.fract() == 0.0) => 0,
        largest if largest >= 10.0 => 2,
        largest => (3.0 - largest.log10().floor()).clamp(4.0, 12.0) as usize,
    };
    reals.iter().map(|real| or_dash(real.map(|real| decimal(real, places)))).collect()
}

pub fn bars(outcome: &Outcome) -> Result<Option<String>> {
    let (series, question) = (&outcome.headline, Question::new(&outcome.manifest.settings::<TrendOptions>()?)?);
    if series.num_rows() == 0 {
        return Ok(None);
    }
    let (schema, by, drawn) = (series.schema(), question.grouping.by.len(), &question.options.metric[0].name);
    let name = |column: usize| schema.field(column).name().as_str();
    let metrics = schema.index_of(drawn)?..schema.index_of(COMPLETE)?;
    let others = question.options.top.and_then(|_| series.column_by_name(IS_OTHER)).map(|it| it.as_boolean());
    let labels = (0..by).chain(question.period_column().map(|_| metrics.start - 1));
    let heads = labels.clone().map(|column| (name(column), Align::Left));
    let heads = heads.chain(metrics.clone().map(|column| (name(column), Align::Right)));
    let mut grid = Grid::new(heads.chain([(drawn.as_str(), Align::Left)]));
    let values: Vec<Vec<String>> = series.columns()[metrics.clone()].iter().map(numbers).collect();
    let (lengths, complete) = (column_as(series, drawn, &DataType::Float64)?, series.column(metrics.end).as_boolean());
    let lengths = lengths.as_primitive::<Float64Type>();
    let longest = lengths.iter().flatten().fold(f64::MIN_POSITIVE, f64::max);
    for (row, length) in lengths.iter().enumerate() {
        let label = |column: usize| match others {
            Some(others) if column < by && others.value(row) => Ok("(other)".into()),
            _ if series.column(column).is_null(row) => Ok("(null)".into()),
            _ => shown(series.column(column), row),
        };
        let mut cells = labels.clone().map(label).collect::<Result<Vec<_>>>()?;
        cells.extend(values.iter().map(|column| column[row].clone()));
        cells.push(bar(length.unwrap_or(0.0) / longest, BAR_WIDTH) + if complete.value(row) { "" } else { "*" });
        grid.push(cells);
    }
    Ok(Some(grid.render() + if complete.false_count() > 0 { "\n* not complete\n" } else { "" }))
}
