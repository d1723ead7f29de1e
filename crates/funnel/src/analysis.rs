//! The funnel as the programs around it see it.

use anyhow::Result;
use eventrail_core::{Fault, Input, Run};
use eventrail_schema::Manifest;
use eventrail_stage::{
    About, AggregatorOptions, Analysis, Checked, Destination, Narrow, Outcome, Shards, Tables, analyse_one,
};
use serde_json::{Value, json};

use crate::aggregators::Aggregators;
use crate::options::FunnelOptions;
use crate::records::{ATTEMPTS, FUNNEL, SEGMENTS};
use crate::rules::Rules;
use crate::{narrow, replay, view};

pub static ABOUT: About = About {
    kind: FUNNEL,
    program: "segment",
    section: "funnels",
    help: "Count how many get through a funnel's steps, and keep what happens between them",
    examples: "Examples:
  segment events.csv --step visit --step signup --step purchase --within 7d
  segment events.csv --step checkout --step purchase --by platform --context all -o out/checkout
  segment events.csv --step checkout --step purchase --table attempts --at-step 2 --outcome dropped",
    tables: &[FUNNEL, ATTEMPTS, SEGMENTS],
    aggregators: Aggregators::names,
    records: &[ATTEMPTS, SEGMENTS],
    listed: ATTEMPTS,
    flags_only: &["at_step", "outcome"],
    needs_no_input: &[],
    suggest,
    view: view::view,
};

fn suggest(events: &[&str]) -> Option<Value> {
    let steps: Vec<String> = events.iter().map(|name| name.replace('|', "\\|")).collect();
    (steps.len() > 1).then(|| json!({ "step": steps }))
}

impl Analysis for FunnelOptions {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn checked(&self, _run: &Run) -> Result<Box<dyn Checked>> {
        Ok(Box::new(Rules::new(self)?))
    }

    fn aggregate(
        &self,
        run: &Run,
        shards: &Shards,
        limits: &AggregatorOptions,
        manifest: &mut Manifest,
    ) -> Result<Tables> {
        replay::aggregate(run, &Rules::new(self)?, shards, limits, manifest)
    }

    fn answer(&self, run: &Run, input: &Input, destination: &Destination) -> Result<Outcome> {
        if matches!(destination, Destination::Table(name) if name == SEGMENTS) && self.context.is_empty() {
            let fault = Fault::usage("table `segments` needs --context");
            return Err(fault.help("add --context all, or list the events of interest").into());
        }
        analyse_one(run, input, &ABOUT, &Rules::new(self)?, destination)
    }

    fn narrowing(&self, table: Option<&str>) -> Result<Option<Narrow>> {
        narrow::narrowing(self, table)
    }
}
