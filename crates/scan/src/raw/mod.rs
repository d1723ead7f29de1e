//! Raw files, read into a shuffle by user.
//!
//! The columns that settle ties are not decoded unless they are needed. A user with tied rows that the question can
//! tell apart is put off, and the files are then read again for just such users.

mod aliases;
mod bursts;
mod identity;
mod intake;
mod marks;
pub mod order;
mod pass;
mod screen;
pub mod side_tables;
mod users;

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use eventrail_core::Run;
use eventrail_schema::events::{BY_ERASE, EventFacts, IDENTITIES, REJECTS, identities_schema, rejects_schema};
use eventrail_source::{Properties, Request};
use eventrail_store::{Output, Table};

pub use self::intake::{DEVICE, Tap};
use self::marks::Marks;
use self::pass::{Findings, Pass, Shuffled};
use self::users::{Former, Undecided};
use crate::budget::Budget;
use crate::extent::Extent;
use crate::feed::Feed;
use crate::found::Found;
use crate::plan::{Plan, Way};
use crate::review;
use crate::sessions::Sessions;
use crate::shuffle::Grouped;
use crate::sieve::Seen;
use crate::walker::{Course, Walker};

/// Raw input that has been read, and waits to be handed out by user.
pub struct Raw {
    reader: Arc<Feed>,
    request: Request,
    shuffled: Shuffled,
    sessions: Sessions,
    lacks_tie_columns: bool,
    keeps_ids_apart: bool,
}

/// How raw files are to be read.
pub struct Reading<'a> {
    pub reader: &'a Arc<Feed>,
    pub sources: usize,
    /// Whether the sources are the `events` table of another program's folder.
    pub is_prepared: bool,
    /// The time through which the flags say that the data is complete.
    pub end: Option<i64>,
    pub outputs: &'a [&'a Output],
    pub writes_identities: bool,
    pub lists_inputs: bool,
    pub tap: Option<Tap<'a>>,
}

impl Reading<'_> {
    pub fn way(&self) -> Way {
        let knows_users = !self.reader.has_anonymous_ids() && !self.reader.has_links();
        Way { knows_users, has_no_repeats: !self.reader.has_event_ids(), has_sessions: false }
    }

    pub fn sessions(&self) -> Sessions {
        match (self.is_prepared, (0..self.sources).any(|source| self.reader.options(source).session_id.is_some())) {
            (true, _) => Sessions::Numbered,
            (false, true) => Sessions::ById,
            (false, false) => Sessions::ByGap,
        }
    }

    pub fn request(&self, plan: &Plan) -> Request {
        // Tied rows that differ only in what is not carried give the same answer in either order.
        let order_matters = !plan.early.cells.is_empty() || (self.sessions() != Sessions::ByGap && plan.wants.sessions);
        let may_skip = plan.early.cuts && self.way().knows_users;
        Request {
            names: plan.wants.names || plan.wants.properties || order_matters || self.reader.has_event_ids(),
            fields: plan.names.fields.iter().map(|field| field.name.clone()).collect(),
            properties: match (plan.wants.properties, order_matters) {
                (true, _) => Properties::All,
                (false, true) => Properties::DecidingIfCheap,
                (false, false) => Properties::None,
            },
            skip_after: plan.cut.filter(|_| may_skip),
            skip_before: plan.wants.from.filter(|_| may_skip && plan.early.drops),
        }
    }

    pub fn read(&self, run: &Run, budget: &Budget, plan: &Plan, seen: &Seen) -> Result<(Raw, Found)> {
        let (reader, request) = (&**self.reader, self.request(plan));
        let rejects: Vec<Table> =
            self.outputs.iter().filter_map(|it| it.table(REJECTS, rejects_schema(), &["file", "row"])).collect();
        let outputs = self.outputs.iter().filter(|_| self.writes_identities && !self.way().knows_users);
        let identities: Vec<Table> =
            outputs.filter_map(|output| output.table(IDENTITIES, identities_schema(), &["anonymous_id"])).collect();
        let pass = Pass {
            run,
            budget,
            reader,
            plan,
            seen,
            request: &request,
            marks: None,
            rejects: &rejects,
            identities: &identities,
            tap: self.tap,
        };
        let (shuffled, Findings { reading, taken, joined, names, people }) = pass.read()?;
        let lacks_tie_columns = taken.lacks_tie_columns && request.properties != Properties::None;
        let raw = Raw {
            reader: self.reader.clone(),
            request,
            shuffled,
            sessions: self.sessions(),
            lacks_tie_columns,
            keeps_ids_apart: self.tap.is_some(),
        };
        let (mut receipt, mut end) = (reading.receipt, self.end);
        receipt.remark(joined.remarks());
        if joined.erased > 0 {
            *receipt.filtered.entry(BY_ERASE.into()).or_default() += joined.erased;
        }
        review::warn_of_rejects(&mut receipt, reader.has_anonymous_ids());
        let unread = receipt.filtered.get("--from").copied().unwrap_or(0);
        if let Some((last, strays)) = taken.extent.end(unread).filter(|_| end.is_none()) {
            let last = if reader.has_event_ids() { raw.last_delivery(run, budget, plan, last)? } else { last };
            receipt.remark((strays > 0).then(|| Extent::strays(last, strays)));
            end = Some(last);
        }
        let facts = EventFacts {
            first_time: taken.extent.first(),
            start: taken.extent.start(),
            ordered: reading.is_ordered,
            sessions_by_gap: raw.sessions == Sessions::ByGap,
            event_id: reading.event_id,
            ..EventFacts::default()
        };
        let inputs = if self.lists_inputs { reader.fingerprints(run)? } else { Vec::new() };
        let properties = if plan.wants.properties { reading.properties } else { Vec::new() };
        let (field_kinds, columns, tally) = (reading.fields, reading.columns, taken.tally);
        Ok((
            raw,
            Found {
                facts,
                end,
                names: Arc::new(names),
                properties,
                field_kinds,
                columns,
                receipt,
                tally,
                people,
                inputs,
            },
        ))
    }
}

impl Raw {
    fn former<'a>(
        &self,
        plan: &'a Plan,
        budget: &'a Budget,
        shuffled: &'a Shuffled,
        undecided: Undecided<'a>,
    ) -> Former<'a> {
        let (order, property_indices) = (&shuffled.order, &shuffled.property_indices[..]);
        Former {
            plan,
            budget,
            order,
            property_indices,
            has_event_ids: self.reader.has_event_ids(),
            sessions: self.sessions,
            undecided,
        }
    }

    /// The last time up to `bound` of a row that is no repeat. The partitions that could hold it are tried in turn.
    fn last_delivery(&self, run: &Run, budget: &Budget, plan: &Plan, bound: i64) -> Result<i64> {
        let (by_user, former) = (&self.shuffled.by_user, self.former(plan, budget, &self.shuffled, Undecided::Settled));
        let (mut partitions, mut grouped, mut last) =
            (Vec::from_iter(0..by_user.partitions()), Grouped::new(by_user), i64::MIN);
        partitions.sort_by_key(|&partition| Reverse(by_user.latest(partition)));
        for partition in partitions {
            if by_user.latest(partition).min(bound) <= last {
                break;
            }
            by_user.group(run, partition, &mut grouped, &mut |grouped| {
                let times = former.settle(grouped)?.rows(grouped).iter().map(|row| row.time);
                last = times.filter(|&time| time <= bound).fold(last, i64::max);
                Ok(())
            })?;
        }
        Ok(last)
    }

    pub fn walk<'a>(
        &self,
        run: &Run,
        course: Course<'_>,
        new_walker: &(dyn Fn() -> Result<Walker<'a>> + Sync),
    ) -> Result<Vec<Walker<'a>>> {
        let (Course { plan, budget, seen, .. }, marks) = (course, Marks::default());
        let drain = |shuffled: &Shuffled, undecided| {
            let former = self.former(plan, budget, shuffled, undecided);
            shuffled.by_user.drain(run, "grouping", new_walker, |walker, grouped| {
                let settled = former.settle(grouped)?;
                walker.tally.duplicates += settled.duplicates;
                former.each_block(grouped, &settled, |block| walker.walk(block))
            })
        };
        let mut walkers = drain(
            &self.shuffled,
            if self.lacks_tie_columns { Undecided::Deferred(&marks) } else { Undecided::Settled },
        )?;
        if !marks.is_empty() {
            let request = &Request { properties: Properties::Deciding, ..self.request.clone() };
            let pass = Pass {
                run,
                budget,
                reader: &self.reader,
                plan,
                seen,
                request,
                marks: Some(&marks),
                rejects: &[],
                identities: &[],
                tap: self.keeps_ids_apart.then_some(&|_| Ok(())),
            };
            walkers.extend(drain(&plan.names.uncounted(|| pass.read())?.0, Undecided::Taken)?);
        }
        Ok(walkers)
    }
}
