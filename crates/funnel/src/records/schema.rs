//! The names and columns of the tables `attempts` and `segments`.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use eventrail_core::arrays::{coded_text_type, free_name, time_type};
use eventrail_core::{GroupColumn, amount};
use eventrail_schema::events::{EVENT, TIME, USER_ID};
use eventrail_stage::SEEN;
use eventrail_store::{hashes, varied_text};

use crate::layout::Layout;

pub const FUNNEL: &str = "funnel";
pub const ATTEMPTS: &str = "attempts";
pub const SEGMENTS: &str = "segments";

pub const ATTEMPT_ID: &str = "attempt_id";
pub const DEPTH: &str = "depth";
pub const OUTCOME: &str = "outcome";
pub const MATURE_DEPTH: &str = "mature_depth";
pub const SEGMENT: &str = "segment";
pub const POSITION: &str = "position";
pub const IN_REACH: &str = "in_reach";
/// Begins the name of each property of the step-1 row in `attempts`.
pub const ENTRY_PREFIX: &str = "entry_";

/// What merging a unit's attempts needs: when it first entered the group, and the numbers of it and of its entries.
pub const FIRST_TIME: &str = "_own_first_time";
pub const PLACES: [&str; 3] = ["_own_unit", "_own_entry", "_own_first_entry"];

/// The column of a step's time, for a step from 1.
pub fn time_column(step: usize) -> String {
    format!("step_{step}_time")
}

/// The column that says whether a unit's first entry took an optional step.
pub fn first_took_column(step: usize) -> String {
    format!("_own_first_took_{step}")
}

/// The columns of a metric's total from the counted entry, and from the first.
pub fn metric_columns(name: &str) -> [String; 2] {
    [format!("{name}_total"), format!("_own_first_total_{name}")]
}

fn filled(fields: impl IntoIterator<Item = (&'static str, DataType)>) -> impl Iterator<Item = Field> {
    fields.into_iter().map(|(name, data_type)| Field::new(name, data_type, false))
}

fn label_fields(id: Field, user: Field) -> impl Iterator<Item = Field> {
    [id, user.with_nullable(false)].into_iter().chain(filled([(DEPTH, DataType::Int32), (OUTCOME, coded_text_type())]))
}

/// A table's own columns, before and after those of its groups.
pub struct Columns([Vec<Field>; 2], Vec<GroupColumn>);

impl Columns {
    fn new(layout: &Layout, own: [Vec<Field>; 2]) -> Self {
        let names: Vec<&String> = own.iter().flatten().map(Field::name).collect();
        let groups = GroupColumn::beside(&layout.shape.columns, &names);
        Self(own, groups)
    }

    pub fn of_attempts(layout: &Layout) -> Self {
        let times = (1..=layout.steps()).map(|step| Field::new(time_column(step), time_type(), true));
        let mut later = vec![Field::new(MATURE_DEPTH, DataType::Int32, true)];
        let metrics = layout.metrics.iter().flat_map(|name| metric_columns(name));
        later.extend(metrics.map(|name| Field::new(name, amount::STORED, true)));
        later.extend(layout.optional.iter().map(|&step| Field::new(first_took_column(step), DataType::Boolean, false)));
        if layout.may_merge() {
            later.extend(filled([(FIRST_TIME, time_type())]).chain(filled(PLACES.map(|name| (name, DataType::Int64)))));
        }
        later.extend(filled(layout.is_assigned.then_some((SEEN, DataType::Boolean))));
        Self::new(layout, [label_fields(hashes(ATTEMPT_ID), varied_text(USER_ID)).chain(times).collect(), later])
    }

    pub fn of_segments(layout: &Layout) -> Self {
        let own = filled([
            (SEGMENT, DataType::Int32),
            (POSITION, DataType::Int32),
            (TIME, time_type()),
            (EVENT, coded_text_type()),
            (IN_REACH, DataType::Boolean),
        ]);
        let (id, user) =
            (Field::new(ATTEMPT_ID, DataType::Int64, false), Field::new(USER_ID, coded_text_type(), false));
        Self::new(layout, [label_fields(id, user).chain(own).collect(), Vec::new()])
    }

    /// As this table names them.
    pub fn groups(&self) -> &[GroupColumn] {
        &self.1
    }

    /// All but those of properties.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.0.iter().flatten().map(|field| field.name().as_str());
        own.chain(self.1.iter().map(|group| group.name.as_str()))
    }

    /// With these properties last, as text.
    pub fn schema(&self, properties: impl Iterator<Item = String>) -> SchemaRef {
        let Self([before, after], groups) = self;
        let mut fields = [before.clone(), groups.iter().map(GroupColumn::field).collect(), after.clone()].concat();
        for name in properties {
            let name = free_name(&name, |name| fields.iter().any(|field| field.name() == name));
            fields.push(Field::new(name, DataType::Utf8, true));
        }
        Arc::new(Schema::new(fields))
    }
}
