//! Makes the rules from the options, and refuses those that make no sense.

use eventrail_core::{Duration, Fault, Scope};
use eventrail_scan::Enrolment;
use eventrail_stage::{Measure, MetricKind};

use super::flags::{add_field, add_selector, pair};
use super::{ContextRules, Deadline, Exclusion, Limit, Link, MAX_STEPS_IN_ANY_ORDER, Rules};
use crate::options::{Count, Entry, FunnelOptions, Sequence, Ties};

const MAX_STEPS: usize = 1_000;

impl Rules {
    pub fn new(options: &FunnelOptions) -> Result<Self, Fault> {
        let mut rules = Self {
            options: FunnelOptions { at_step: None, outcome: None, ..options.clone() },
            steps: options.step.len() + usize::from(options.assigned),
            within: options.within.map(Duration::micros),
            by_session: options.count == Some(Count::Sessions) || options.scope == Some(Scope::Session),
            sequence: options.sequence.unwrap_or_default(),
            entry: options.entry.unwrap_or_default(),
            count: options.count.unwrap_or_default(),
            ..Self::default()
        };
        rules.add_steps(options)?;
        rules.add_limits(options)?;
        rules.hold = options.hold.iter().map(|column| add_field(&mut rules.needs, column)).collect();
        rules.add_groups(options)?;
        rules.refuse_contradictions(options)?;
        if let Some(metric) = options.metric.iter().find(|it| !matches!(it.kind, MetricKind::Count | MetricKind::Sum)) {
            let fault = Fault::usage(format!("a funnel cannot work out --metric {metric}"));
            return Err(fault.help("use count or sum; trend has the other kinds"));
        }
        rules.measures = Measure::all(&options.metric, &mut rules.needs)?;
        // Any row keeps a session open, and breaks a strict sequence.
        rules.needs.every_row |= rules.by_session || rules.sequence == Sequence::Strict;
        (rules.needs.sessions, rules.needs.by_session) = (rules.by_session, rules.by_session);
        rules.context = ContextRules::new(options, &rules.needs)?;
        Ok(rules)
    }

    fn refuse_contradictions(&self, options: &FunnelOptions) -> Result<(), Fault> {
        if options.count == Some(Count::Sessions) && options.scope == Some(Scope::User) {
            let fault = Fault::usage("--count sessions contradicts --scope user");
            return Err(fault.cause("a session's steps must lie in that session").help("leave out --scope"));
        }
        if options.assigned && self.by_session {
            let fault = Fault::usage("--assigned cannot go with --scope session or --count sessions");
            return Err(fault.cause("an assignment lies in no session").help("limit the time with --within"));
        }
        if self.sequence != Sequence::Any {
            return Ok(());
        }
        let ordering = [
            ("--step-within", !options.step_within.is_empty()),
            ("--exclude-between", !options.exclude_between.is_empty()),
            ("--optional", !options.optional.is_empty()),
            ("--by COL@K", self.by.iter().any(|by| by.is_at_step)),
            ("--entry restart", self.entry == Entry::Restart),
            ("--context", !options.context.is_empty()),
            ("--assigned", options.assigned),
        ];
        if let Some((flag, _)) = ordering.iter().find(|(_, is_given)| *is_given) {
            let fault = Fault::usage(format!("{flag} cannot go with --sequence any"));
            return Err(fault.cause("it rests on the order of the steps").help("leave out one of the two"));
        }
        if self.steps > MAX_STEPS_IN_ANY_ORDER {
            return Err(Fault::usage(format!("--sequence any takes at most {MAX_STEPS_IN_ANY_ORDER} steps"))
                .cause("where steps share events, the time for each entry grows with the cube of their number")
                .help("join steps with a|b, or count them in order"));
        }
        Ok(())
    }

    fn add_steps(&mut self, options: &FunnelOptions) -> Result<(), Fault> {
        let steps = self.steps;
        if options.step.is_empty() {
            let fault = Fault::usage("a funnel needs at least one --step");
            return Err(fault.help("name its events in order, such as --step view --step buy"));
        }
        if steps > MAX_STEPS {
            return Err(Fault::usage(format!("a funnel has at most {MAX_STEPS} steps")).help("split it in parts"));
        }
        if let Some(step) = options.optional.iter().find(|step| !(2..steps).contains(step)) {
            let fault = Fault::usage(format!("--optional {step} is out of range for a funnel of {steps} steps"));
            return Err(fault.help("name a step between the first and the last, counting from 1"));
        }
        if options.assigned {
            self.needs.enrolment = Some(Enrolment { table: None, selector: 0, drops_earlier: true });
            self.needs.selectors.push(Vec::new());
            self.links.push(Link::default());
        }
        for step in &options.step {
            let (selector, all) = (add_selector(&mut self.needs, "--step", step)?, &self.needs.selectors);
            let restarts = self.entry == Entry::Restart && all[selector].iter().all(|name| all[0].contains(name));
            if options.optional.contains(&(selector + 1)) {
                self.optional.push((selector, self.links.len() - 1));
            } else {
                self.links.push(Link { selector, is_lost: restarts && selector > 0, ..Link::default() });
            }
        }
        Ok(())
    }

    fn limit(&mut self, from: usize, to: usize, deadline: Deadline) {
        for link in &mut self.links[from + 1..=to] {
            if from == 0 { &mut link.from_entry } else { &mut link.from_between }.push(Limit { from, deadline });
        }
    }

    fn add_limits(&mut self, options: &FunnelOptions) -> Result<(), Fault> {
        let last = self.links.len() - 1;
        for rule in &options.exclude {
            self.exclude(0, last, "--exclude", rule)?;
        }
        for rule in &options.exclude_between {
            let (flag, example) = ("--exclude-between", "2..3=cancel");
            let (stretch, name) = pair(flag, rule, "=", example)?;
            let (from, to) = pair(flag, stretch, "..", example)?;
            let (from, to) = (self.link(flag, rule, from, 1)?, self.link(flag, rule, to, 1)?);
            if from >= to {
                let fault = Fault::usage(format!("{flag} {rule} has nothing between its steps"));
                return Err(fault.help(format!("name the earlier step first, as in {example}")));
            }
            self.exclude(from, to, flag, name)?;
        }
        if options.entry == Some(Entry::Restart) {
            self.limit(0, last, Deadline::Restart);
        }
        if self.sequence == Sequence::Strict {
            (1..=last).for_each(|link| self.limit(link - 1, link, Deadline::Strict));
        }
        if let Some(within) = self.within {
            self.limit(0, last, Deadline::Within(within));
        }
        let mut shortest = self.within.filter(|_| last > 0);
        let mut is_limited = vec![false; last + 1];
        for rule in &options.step_within {
            let flag = "--step-within";
            let (step, length) = pair(flag, rule, "=", "3=5m")?;
            let link = self.link(flag, rule, step, 2)?;
            let length: Duration = length.parse().map_err(|cause| Fault::usage(format!("{flag} {rule}: {cause}")))?;
            if std::mem::replace(&mut is_limited[link], true) {
                let fault = Fault::usage(format!("{flag} {rule} contradicts an earlier limit on step {step}"));
                return Err(fault.help("give each step one limit"));
            }
            self.limit(link - 1, link, Deadline::StepWithin(length.micros()));
            shortest = Some(shortest.unwrap_or(i64::MAX).min(length.micros()));
        }
        if shortest == Some(0) && options.ties == Some(Ties::Later) {
            let fault = Fault::usage("a limit of 0s contradicts --ties later");
            return Err(fault.cause("each step would need a later time").help("allow more time, or use --ties either"));
        }
        Ok(())
    }

    fn exclude(&mut self, from: usize, to: usize, flag: &str, text: &str) -> Result<(), Fault> {
        let selector = add_selector(&mut self.needs, flag, text)?;
        (from + 1..=to).for_each(|link| self.limit(link - 1, link, Deadline::Exclude(selector)));
        self.exclusions.push(Exclusion { from, to, selector });
        Ok(())
    }
}
