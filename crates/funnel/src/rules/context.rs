//! `--context` and the flags that refine it.

use eventrail_core::{Duration, Fault};
use eventrail_scan::Needs;

use super::flags::{add_field, add_selector, pair};
use crate::options::{Count, Entry, FunnelOptions};

#[derive(Clone, Debug, Default)]
pub(crate) struct ContextRules {
    /// What the headline needs, and after that what the segments do.
    pub needs: Needs,
    pub all: bool,
    /// Selectors, each with the name that it gives to its rows.
    pub listed: Vec<(usize, String)>,
    pub ignored: Vec<usize>,
    /// A selector, its name, and the field that tells its rows apart.
    pub split: Vec<(usize, String, usize)>,
    pub within: Option<i64>,
    pub kept_fields: Vec<usize>,
}

impl ContextRules {
    pub fn new(options: &FunnelOptions, needs: &Needs) -> Result<Option<Self>, Fault> {
        if options.context.is_empty() {
            let given = [
                ("--context-within", options.context_within.is_some()),
                ("--context-ignore", !options.context_ignore.is_empty()),
                ("--context-keep", !options.context_keep.is_empty()),
                ("--split-event", !options.split_event.is_empty()),
            ];
            return match given.iter().find(|(_, is_given)| *is_given) {
                Some((flag, _)) => Err(Fault::usage(format!("{flag} needs --context")).help("add --context all")),
                None => Ok(None),
            };
        }
        if options.count == Some(Count::Attempts) && options.entry.unwrap_or_default() == Entry::Any {
            return Err(Fault::usage("--context cannot go with --count attempts and --entry any")
                .cause("attempts would share their rows, so the output could be quadratic")
                .help("add --entry restart or --entry first, or count users or sessions"));
        }
        let mut rules = Self { within: options.context_within.map(Duration::micros), ..Self::default() };
        let mut needs = needs.clone();
        for name in &options.context {
            match name.as_str() {
                "all" => rules.all = true,
                _ => rules.listed.push((add_selector(&mut needs, "--context", name)?, name.replace("\\|", "|"))),
            }
        }
        for name in &options.context_ignore {
            rules.ignored.push(add_selector(&mut needs, "--context-ignore", name)?);
        }
        for rule in &options.split_event {
            let (name, column) = pair("--split-event", rule, "=", "page_view=page")?;
            let selector = add_selector(&mut needs, "--split-event", name)?;
            rules.split.push((selector, name.into(), add_field(&mut needs, column)));
        }
        rules.kept_fields = options.context_keep.iter().map(|column| add_field(&mut needs, column)).collect();
        needs.every_row |= rules.all;
        needs.names |= rules.all;
        needs.sessions |= rules.within.is_none();
        Ok(Some(Self { needs, ..rules }))
    }
}
