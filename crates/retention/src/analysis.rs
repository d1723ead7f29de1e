//! Retention as the programs around it see it: from events, from a state of daily activity, or from stored sketches.

use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::{Fault, Input, Run};
use eventrail_schema::Manifest;
use eventrail_schema::events::REJECTS;
use eventrail_stage::{
    About, AggregatorOptions, Analysis, Checked, Destination, Explained, Outcome, Shards, Tables, analyse_one,
    explain_user,
};

use crate::options::RetentionOptions;
use crate::question::Question;
use crate::tables::*;
use crate::{shards, sketches, state, view};

pub static ABOUT: About = About {
    kind: "retention",
    program: PROGRAM,
    section: "retention",
    help: "Put users in cohorts, and count how many come back",
    examples: "retention events.csv --start signup --period week
retention sessions --start signup --return purchase --metric spend=sum:amount@purchase -o cohorts
retention 'logs/*.csv' --state state --check",
    tables: &[
        CELLS,
        CURVE,
        LIFECYCLE,
        STICKINESS,
        DAYS_ACTIVE,
        CHECKS,
        SKETCHES,
        ACTIVITY,
        MEMBERS,
        HISTORIES,
        GROUP_DATES,
        USERS,
        REJECTS,
    ],
    aggregators: Vec::new,
    records: &[HISTORIES, MEMBERS, GROUP_DATES, SKETCHES],
    listed: USERS,
    flags_only: &[],
    needs_no_input: &["state"],
    suggest: |events| (!events.is_empty()).then(|| serde_json::json!({})),
    view: view::view,
};

fn check_destination(options: &RetentionOptions, destination: &Destination) -> Result<(), Fault> {
    let needs =
        |table: &str, flag: &str| Fault::usage(format!("table `{table}` needs {flag}")).help(format!("add {flag}"));
    match destination {
        Destination::Table(name) if name == CHECKS && !options.check => Err(needs(name, "--check")),
        Destination::Table(name) if name == SKETCHES && !options.approx => Err(needs(name, "--approx")),
        Destination::Table(name) if name == GROUP_DATES && !options.has_groups_of_rows() => {
            Err(needs(name, "--by, without --users"))
        }
        Destination::Folder(path) if state::would_overwrite(path, options.state.as_deref()) => {
            let fault = Fault::usage(format!("the output {} would overwrite a state", path.display()));
            Err(fault.help("give -o and --state folders of their own, neither inside the other"))
        }
        _ => Ok(()),
    }
}

impl Analysis for RetentionOptions {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn checked(&self, _run: &Run) -> Result<Box<dyn Checked>> {
        Ok(Box::new(Question::new(self, None)?))
    }

    fn aggregate(&self, run: &Run, shards: &Shards, _: &AggregatorOptions, manifest: &mut Manifest) -> Result<Tables> {
        shards::aggregate(run, &self.resolved()?, shards, manifest)
    }

    fn answer(&self, run: &Run, input: &Input, destination: &Destination) -> Result<Outcome> {
        if let Some(files) = sketches::find(input)? {
            return crate::from_sketches::answer(run, input, &files, self, destination);
        }
        check_destination(&self.resolved()?, destination)?;
        match &self.state {
            Some(folder) => state::answer(run, input, self, folder, destination),
            None => analyse_one(run, input, &ABOUT, &*self.checked(run)?, destination),
        }
    }

    fn explain(&self, run: &Run, input: &Input, user: &str, made: Option<&Manifest>) -> Result<Explained> {
        if sketches::find(input)?.is_some() {
            let fault = Fault::usage("this answer came from sketches, which hold no users");
            return Err(fault.help("explain the output of the run that stored them").into());
        }
        match &self.state {
            Some(folder) => state::explain(run, input, self, folder, user, made),
            None => explain_user(run, input, &*self.checked(run)?, user, made),
        }
    }

    fn is_alone(&self) -> bool {
        self.state.is_some()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.users.iter().chain(&self.among).cloned().collect()
    }
}
