//! Reads attempts back from a stored batch, whoever wrote it.

use anyhow::{Result, bail, ensure};
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Int32Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, UInt32Type};
use eventrail_core::amount;
use eventrail_core::arrays::{coded_text_type, column_as, filled_column, time_type};
use eventrail_schema::events::USER_ID;

use super::attempt::{Attempt, Entered};
use super::schema::*;
use crate::layout::Layout;
use crate::options::AttemptOutcome;

/// The columns of a batch of `attempts`. Format 1 and other programs lack some, and a pass may leave some unread.
pub struct StoredAttempts<'a> {
    layout: &'a Layout,
    ids: Option<Int64Array>,
    users: Option<StringArray>,
    depths: Int32Array,
    outcomes: ScalarBuffer<u32>,
    /// By their codes: each one's text, and what that is the name of.
    outcome_names: StringArray,
    named: Vec<Option<AttemptOutcome>>,
    times: Vec<Option<TimestampMicrosecondArray>>,
    mature_depths: Option<Int32Array>,
    first_time: Option<TimestampMicrosecondArray>,
    places: Vec<Option<Int64Array>>,
    first_took: Vec<Option<BooleanArray>>,
    amounts: Vec<Option<Decimal128Array>>,
}

#[inline]
fn at<Values: arrow::array::ArrowPrimitiveType>(
    column: &Option<arrow::array::PrimitiveArray<Values>>,
    row: usize,
) -> Option<Values::Native> {
    column.as_ref().filter(|column| column.is_valid(row)).map(|column| column.value(row))
}

impl<'a> StoredAttempts<'a> {
    pub fn new(layout: &'a Layout, batch: &RecordBatch) -> Result<Self> {
        fn each<T: From<arrow::array::ArrayData>>(
            batch: &RecordBatch,
            names: impl IntoIterator<Item = impl AsRef<str>>,
            wanted: &DataType,
        ) -> Result<Vec<Option<T>>> {
            let column = |name: &str| batch.column_by_name(name).map(|_| column_as(batch, name, wanted)).transpose();
            names.into_iter().map(|name| Ok(column(name.as_ref())?.map(|it: ArrayRef| it.to_data().into()))).collect()
        }
        let outcomes = filled_column(batch, OUTCOME, &coded_text_type())?;
        let outcomes = outcomes.as_dictionary::<UInt32Type>();
        let outcome_names: StringArray = outcomes.values().as_string().clone();
        let named = |name| AttemptOutcome::ALL.into_iter().find(|outcome| Some(outcome.name()) == name);
        Ok(Self {
            layout,
            ids: each(batch, [ATTEMPT_ID], &DataType::Int64)?.remove(0),
            users: each(batch, [USER_ID], &DataType::Utf8)?.remove(0),
            depths: filled_column(batch, DEPTH, &DataType::Int32)?.as_primitive().clone(),
            outcomes: outcomes.keys().values().clone(),
            named: outcome_names.iter().map(named).collect(),
            outcome_names,
            times: each(batch, (1..=layout.steps()).map(time_column), &time_type())?,
            mature_depths: each(batch, [MATURE_DEPTH], &DataType::Int32)?.remove(0),
            first_time: each(batch, [FIRST_TIME], &time_type())?.remove(0),
            places: each(batch, PLACES, &DataType::Int64)?,
            first_took: each(batch, layout.optional.iter().copied().map(first_took_column), &DataType::Boolean)?,
            amounts: each(batch, layout.metrics.iter().flat_map(|name| metric_columns(name)), &amount::STORED)?,
        })
    }

    pub fn has_users(&self) -> bool {
        self.users.is_some()
    }

    pub fn user(&self, row: usize) -> Option<&str> {
        self.users.as_ref().filter(|users| users.is_valid(row)).map(|users| users.value(row))
    }

    /// None where the table does not say which of its user's units a row is.
    pub fn unit(&self, row: usize) -> Option<usize> {
        at(&self.places[0], row).map(|unit| unit as usize)
    }

    /// Fills in all but the group.
    pub fn read(&self, row: usize, attempt: &mut Attempt) -> Result<()> {
        let (layout, steps, code) = (self.layout, self.layout.steps(), self.outcomes[row] as usize);
        let depth = usize::try_from(self.depths.value(row)).unwrap_or(0);
        let is_reported = |depth| depth >= layout.first_step && layout.is_required(depth);
        let fits = |outcome: &AttemptOutcome| {
            is_reported(depth) && (*outcome == AttemptOutcome::Completed) == (depth == steps)
        };
        let Some(outcome) = self.named[code].filter(fits) else {
            let name = self.outcome_names.value(code);
            bail!("depth {depth} with outcome {name:?} does not fit a funnel of these {steps} steps");
        };
        let mature_depth = at(&self.mature_depths, row);
        ensure!(
            mature_depth.is_none_or(|depth| is_reported(depth as usize)),
            "{MATURE_DEPTH} {} does not fit a funnel of these {steps} steps",
            mature_depth.unwrap_or(0)
        );
        (attempt.id, attempt.depth, attempt.outcome) = (at(&self.ids, row).unwrap_or(0), depth, outcome);
        attempt.mature_depth = mature_depth.unwrap_or(0) as usize;
        attempt.times.clear();
        attempt.times.extend(self.times.iter().map(|column| at(column, row)));
        let (time, place) = (attempt.times[0].unwrap_or(0), |index| at(&self.places[index], row).unwrap_or(0) as usize);
        (attempt.unit, attempt.entry) = (place(0), Entered { time, place: place(1) });
        attempt.first = Entered { time: at(&self.first_time, row).unwrap_or(time), place: place(2) };
        attempt.first_took.clear();
        attempt.first_took.extend(self.first_took.iter().map(|took| took.as_ref().is_some_and(|took| took.value(row))));
        attempt.amounts.clear();
        attempt.amounts.extend(self.amounts.chunks(2).map(|pair| [0, 1].map(|it| at(&pair[it], row).unwrap_or(0))));
        Ok(())
    }
}
