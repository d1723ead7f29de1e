//! Trends: counts, users, sessions, sums, quantiles and ratios, by period and group.
//!
//! A user's rows are cut into *stretches*: runs of rows that bring the same to every metric, in the same period and
//! groups. Stretches come from a scan or from stored records, and either way go through the same `fold`.

mod axis;
mod explain;
mod fold;
mod narrow;
mod options;
mod periods;
mod question;
mod records;
mod replay;
mod running;
mod series;
mod stretches;
mod tally;
#[cfg(test)]
mod tests;
mod view;
mod window;

use anyhow::Result;
use eventrail_core::Run;
use eventrail_schema::Manifest;
use eventrail_stage::{About, AggregatorOptions, Analysis, Checked, Narrow, Shards, Tables};

pub use crate::options::{Per, TrendOptions};
use crate::question::{Question, SERIES, STRETCHES, USERS};

pub static ABOUT: About = About {
    kind: "trend",
    program: "trend",
    section: "trends",
    help: "Count events, users and sessions, or add up values, by period and group",
    examples: "Examples:
  trend events.csv
  trend events.csv --metric users=users --by country --top 5
  trend events.csv --per week --metric revenue=sum:amount@purchase --from 2025-03-03 --previous
  trend events.csv --table users --at 2025-03-04",
    tables: &[SERIES, USERS, STRETCHES],
    aggregators: Vec::new,
    records: &[STRETCHES],
    listed: USERS,
    flags_only: &["at", "counted_in"],
    needs_no_input: &[],
    suggest: |_| None,
    view: view::bars,
};

impl Analysis for TrendOptions {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn checked(&self, _: &Run) -> Result<Box<dyn Checked>> {
        Ok(Box::new(Question::new(self)?))
    }

    fn aggregate(&self, run: &Run, shards: &Shards, _: &AggregatorOptions, manifest: &mut Manifest) -> Result<Tables> {
        Ok(vec![(SERIES.into(), replay::aggregate(&Question::new(self)?, run, shards, manifest)?)])
    }

    fn narrowing(&self, table: Option<&str>) -> Result<Option<Narrow>> {
        narrow::narrowing(self, table)
    }
}
