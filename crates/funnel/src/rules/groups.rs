//! `--by`, `--per`, `--compare` and `--top`, and the layout of the tables that follows from all the rules.

use eventrail_core::{Fault, GroupColumn, Kind};
use eventrail_stage::{ENTERED, Grouping};

use super::flags::add_field;
use super::{By, Rules};
use crate::layout::Layout;
use crate::options::{FunnelOptions, Sequence};

impl Rules {
    pub(super) fn add_groups(&mut self, options: &FunnelOptions) -> Result<(), Fault> {
        for rule in &options.by {
            self.add_group("--by", rule)?;
        }
        let mut compare = options.compare.clone();
        if let Some((column, baseline)) = options.compare.as_ref().and_then(|rule| rule.split_once('='))
            && !(column.is_empty() || column == ENTERED && options.per.is_some())
            && self.by.iter().all(|by| by.name != column)
        {
            let index = self.add_group("--compare", column)?;
            compare = Some(format!("{}={baseline}", self.by[index].name));
        }
        let names: Vec<String> = self.by.iter().map(|by| by.name.clone()).collect();
        let entered = options.per.map(|_| GroupColumn::new(ENTERED, Kind::Date));
        self.grouping = Grouping::new(&names, entered, compare.as_deref(), options.top)?;
        if options.expect_split.is_some() && names.is_empty() {
            return Err(Fault::usage("--expect-split has no arms to check").help("add --compare arm=control"));
        }
        Ok(())
    }

    fn add_group(&mut self, flag: &str, rule: &str) -> Result<usize, Fault> {
        let at_step = rule.rsplit_once('@').filter(|(_, step)| step.parse::<i64>().is_ok());
        let (column, step) = at_step.unwrap_or((rule, "1"));
        let (field, link) = (add_field(&mut self.needs, column), self.link(flag, rule, step, 1)?);
        Ok(self.by.iter().position(|by| (by.field, by.link) == (field, link)).unwrap_or_else(|| {
            let is_taken = self.by.iter().any(|by| by.field == field);
            let name = if is_taken { format!("{column}@{step}") } else { column.into() };
            self.by.push(By { name, field, link, is_at_step: at_step.is_some() });
            self.by.len() - 1
        }))
    }

    /// The link from which groups are known.
    pub(crate) fn grouped_link(&self) -> usize {
        self.by.iter().map(|by| by.link).max().unwrap_or(0)
    }

    /// Given the kind of each `--by`; those not given are text.
    pub(crate) fn layout(&self, kinds: impl IntoIterator<Item = Kind>) -> Layout {
        let (options, steps) = (&self.options, self.steps);
        Layout {
            labels: match self.sequence {
                Sequence::Any => (1..=steps).map(|filled| format!("{filled} of {steps} steps")).collect(),
                _ => options.assigned.then(|| "assigned".into()).into_iter().chain(options.step.clone()).collect(),
            },
            optional: self.optional.iter().map(|(selector, _)| selector + 1).collect(),
            first_step: self.links[self.grouped_link()].selector + 1,
            shape: self.grouping.shape(kinds),
            metrics: options.metric.iter().map(|metric| metric.name.clone()).collect(),
            count: self.count,
            has_limit: self.has_limit(),
            is_mature_only: options.mature,
            is_assigned: options.assigned,
        }
    }
}
