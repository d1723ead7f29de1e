//! `match`, as the programs around it know it.

use anyhow::Result;
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Int64Type};
use eventrail_core::arrays::column_as;
use eventrail_core::{Fault, Run};
use eventrail_schema::Manifest;
use eventrail_schema::events::REJECTS;
use eventrail_stage::{About, AggregatorOptions, Analysis, Checked, Narrow, Shards, Tables};

use crate::options::{FlowOutcome, PatternOptions};
use crate::query::Query;
use crate::records::{COMPLETE, FLOW_COUNTS, FLOW_EVENTS, FLOW_USERS, FLOWS, INCOMPLETE};

#[doc(hidden)]
pub static ABOUT: About = About {
    kind: "pattern",
    program: "match",
    section: "patterns",
    help: "Find flows with a regular expression over each user's events

Prints the count of users and of flows. Its tables are flows, flow_events and flow_users, from which aggregate works \
out rates, routes, loops, origins and where incomplete flows stopped.",
    examples: "Syntax:
  home, \"Add to cart\"    one row of that event      a b        b is the very next row
  .  [a b]  [^a b]       any row, one of, none of   a | b, ( ) either; grouping
  * + ? {n} {n,} {n,m}   repeats                    *? +? ??   repeats, as few as can be
  a ~10m b, a ~1d..7d b  b later, in that time      ^  $       the scope's start and end

Example:
  match events/ --pattern '(home plan){2,} .* finish' --within 1h --incomplete -o out/loops",
    tables: &[FLOW_COUNTS, FLOWS, FLOW_EVENTS, FLOW_USERS, REJECTS],
    aggregators: crate::folds::aggregators,
    records: &[FLOW_USERS, FLOWS],
    listed: FLOW_USERS,
    flags_only: &["outcome", "show_plan"],
    needs_no_input: &["show_plan"],
    suggest: |_| None,
    view: |_| Ok(None),
};

impl Analysis for PatternOptions {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn checked(&self, _: &Run) -> Result<Box<dyn Checked>> {
        Ok(Box::new(Query::new(self)?))
    }

    fn aggregate(
        &self,
        run: &Run,
        shards: &Shards,
        limits: &AggregatorOptions,
        manifest: &mut Manifest,
    ) -> Result<Tables> {
        crate::folds::aggregate(run, &Query::new(self)?, shards, limits, manifest)
    }

    fn narrowing(&self, table: Option<&str>) -> Result<Option<Narrow>> {
        let Some(outcome) = self.outcome else { return Ok(None) };
        let is_complete = outcome == FlowOutcome::Complete;
        if !is_complete && !self.incomplete {
            return Err(Fault::usage("--outcome incomplete needs --incomplete").help("add --incomplete").into());
        }
        let picked: fn(&RecordBatch, bool) -> Result<BooleanArray> = match table {
            Some(FLOWS | FLOW_EVENTS) => |batch, is_complete| {
                let flows = column_as(batch, COMPLETE, &DataType::Boolean)?;
                Ok(BooleanArray::from_unary(flows.as_boolean(), |flow| flow == is_complete))
            },
            Some(FLOW_USERS) => |batch, is_complete| {
                let counts = column_as(batch, if is_complete { COMPLETE } else { INCOMPLETE }, &DataType::Int64)?;
                Ok(BooleanArray::from_unary(counts.as_primitive::<Int64Type>(), |flows| flows > 0))
            },
            _ => {
                let fault = Fault::usage("--outcome picks among flows, their rows or their users");
                return Err(fault.help("add --table flows, flow_events or flow_users").into());
            }
        };
        Ok(Some(Box::new(move |batch| Ok(filter_record_batch(batch, &picked(batch, is_complete)?)?))))
    }

    fn without_input(&self) -> Result<Option<String>> {
        self.show_plan.then(|| Ok(Query::new(self)?.pattern.plan())).transpose()
    }
}
