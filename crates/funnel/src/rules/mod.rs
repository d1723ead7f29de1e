//! A funnel's options, checked once and put in the form that the search uses.
//!
//! Users number steps from 1, the optional ones included. A chain has only the required steps, and a *link* is a
//! place in it, from 0. Step K is also selector K-1.

mod checking;
mod context;
mod flags;
mod groups;

use eventrail_core::Fault;
use eventrail_scan::Needs;
use eventrail_stage::{Grouping, Measure};

pub(crate) use self::context::ContextRules;
use crate::options::{Count, Entry, FunnelOptions, Sequence};

/// Under `--sequence any`, the steps that a row fits are the bits of one word.
pub const MAX_STEPS_IN_ANY_ORDER: usize = 32;

/// Every rule on time is a deadline that one row of a chain sets for some rows after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deadline {
    Within(i64),
    StepWithin(i64),
    /// The next row of this selector.
    Exclude(usize),
    /// The next step-1 row.
    Restart,
    /// The next row of any kind.
    Strict,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    /// The link whose row sets the deadline.
    pub from: usize,
    pub deadline: Deadline,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Link {
    pub selector: usize,
    /// The limits that the entry sets on this link.
    pub from_entry: Vec<Limit>,
    /// Those that later links set, which a later row for those links may meet.
    pub from_between: Vec<Limit>,
    /// Whether every row that fits it also fits step 1, and so begins a new attempt under `--entry restart`.
    pub is_lost: bool,
}

impl Link {
    pub fn limits(&self) -> impl Iterator<Item = &Limit> {
        self.from_entry.iter().chain(&self.from_between)
    }
}

/// No row of a selector, but for the chain's own, may lie between two links.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exclusion {
    pub from: usize,
    pub to: usize,
    pub selector: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct By {
    name: String,
    pub field: usize,
    /// The link whose row has the value.
    pub link: usize,
    pub is_at_step: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub(crate) options: FunnelOptions,
    /// With the one that `--assigned` adds.
    pub(crate) steps: usize,
    /// What the headline needs. Its selectors are the steps, then the exclusions, then those of the metrics.
    pub(crate) needs: Needs,
    pub(crate) links: Vec<Link>,
    pub(crate) exclusions: Vec<Exclusion>,
    /// Each optional step's selector, and the link before it.
    pub(crate) optional: Vec<(usize, usize)>,
    pub(crate) within: Option<i64>,
    pub(crate) by_session: bool,
    pub(crate) sequence: Sequence,
    pub(crate) entry: Entry,
    pub(crate) count: Count,
    pub(crate) hold: Vec<usize>,
    pub(crate) by: Vec<By>,
    pub(crate) grouping: Grouping,
    pub(crate) measures: Vec<Measure>,
    pub(crate) context: Option<ContextRules>,
}

impl Rules {
    /// The link of a step that another rule names, which must be `lowest` or later.
    fn link(&self, flag: &str, rule: &str, step: &str, lowest: usize) -> Result<usize, Fault> {
        let steps = self.steps;
        let Some(step) = step.trim().parse().ok().filter(|step| (lowest..=steps).contains(step)) else {
            let fault = Fault::usage(format!("{flag} {rule}: step `{step}` is out of range"));
            let fault = fault.cause(format!("the funnel has {steps} steps, counted from 1"));
            return Err(fault.help(format!("name a step from {lowest} to the last")));
        };
        self.links.iter().position(|link| link.selector + 1 == step).ok_or_else(|| {
            Fault::usage(format!("{flag} {rule} names step {step}, which is optional"))
                .help(format!("name a required step, or leave out --optional {step}"))
        })
    }

    /// The selectors below this are steps and exclusions.
    pub(crate) fn chain_selectors(&self) -> usize {
        self.steps + self.exclusions.len()
    }

    /// The selectors below this begin an attempt.
    pub(crate) fn entry_selectors(&self) -> usize {
        if self.sequence == Sequence::Any { self.steps } else { 1 }
    }

    /// Whether a unit can be too young to judge.
    pub(crate) fn has_limit(&self) -> bool {
        self.within.is_some() || self.by_session
    }

    /// What is counted, in the plural.
    pub(crate) fn units(&self) -> &'static str {
        match self.count {
            Count::Users => "users",
            Count::Sessions => "sessions",
            Count::Attempts => "attempts",
        }
    }

    /// Whether every attempt has the same time in which to finish, however early it began.
    pub(crate) fn is_bounded(&self) -> bool {
        let is_timed = |limit: &Limit| matches!(limit.deadline, Deadline::Within(_) | Deadline::StepWithin(_));
        self.by_session || self.links[1..].iter().all(|link| link.limits().any(is_timed))
    }
}
