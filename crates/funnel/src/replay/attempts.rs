//! Reads the shards' `attempts` a unit at a time, leaving each unit one attempt in each counted group.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, AsArray, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use eventrail_core::arrays::column_as;
use eventrail_core::{Groups, Merge, Run};
use eventrail_schema::events::USER_ID;
use eventrail_stage::{Grouper, Records, Shards, Top};

use crate::counts::{Counter, Counts};
use crate::headline::Known;
use crate::layout::Layout;
use crate::options::{AttemptOutcome, Count};
use crate::records::{
    ATTEMPT_ID, ATTEMPTS, Attempt, Columns, ENTRY_PREFIX, MATURE_DEPTH, Merger, OUTCOME, StoredAttempts,
    first_took_column, metric_columns, time_column,
};

/// One stored attempt, whose group is a counted one.
pub struct Replayed<'a> {
    pub user: &'a str,
    pub attempt: &'a Attempt,
    pub groups: &'a Groups,
    /// False if another of its unit counts in its place.
    pub counts: bool,
    /// Whether it is pending only for one that does not count.
    pub is_made_pending: bool,
    source: &'a Source,
}

impl<'a> Replayed<'a> {
    pub fn properties(&self) -> impl Iterator<Item = Option<&'a str>> + use<'a> {
        let Source { properties, row, .. } = self.source;
        properties
            .iter()
            .map(|texts| texts.as_ref().filter(|texts| texts.is_valid(*row)).map(|texts| texts.value(*row)))
    }
}

/// Takes one thread's attempts.
pub trait Listener: Send {
    fn take(&mut self, replayed: Replayed<'_>) -> Result<()>;
    fn end_user(&mut self);

    fn end_piece(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Listener for Counter<'_> {
    fn take(&mut self, replayed: Replayed<'_>) -> Result<()> {
        if replayed.counts {
            self.add(replayed.attempt);
        }
        Ok(())
    }

    fn end_user(&mut self) {
        Counter::end_user(self);
    }
}

/// Where an attempt was stored, and with which outcome.
struct Source {
    properties: Arc<Vec<Option<StringArray>>>,
    row: usize,
    outcome: AttemptOutcome,
}

struct Reader<'a, L> {
    layout: &'a Layout,
    grouper: Grouper<'a>,
    merger: Merger,
    user: String,
    /// The unit so far has as many attempts as sources; the rest keep their allocations.
    attempts: Vec<Attempt>,
    sources: Vec<Source>,
    is_kept: Vec<bool>,
    listener: L,
}

impl<L: Listener> Reader<'_, L> {
    fn end_unit(&mut self) -> Result<()> {
        let attempts = &mut self.attempts[..self.sources.len()];
        self.is_kept.clear();
        self.is_kept.resize(attempts.len(), attempts.len() == 1);
        if attempts.len() > 1 {
            self.merger.merge(attempts, self.layout.is_mature_only).iter().for_each(|&kept| self.is_kept[kept] = true);
        }
        for ((attempt, source), &counts) in attempts.iter().zip(&self.sources).zip(&self.is_kept) {
            let (groups, is_made_pending) = (self.grouper.counted_groups(), attempt.outcome != source.outcome);
            self.listener.take(Replayed { user: &self.user, attempt, groups, counts, is_made_pending, source })?;
        }
        self.sources.clear();
        Ok(())
    }

    /// Attempts of which each is a user's only one.
    fn read_lone(&mut self, stored: &StoredAttempts<'_>, groups: &[u32], mut source: Source) -> Result<()> {
        let attempt = &mut Attempt::default();
        for (row, &group) in groups.iter().enumerate() {
            stored.read(row, attempt)?;
            (attempt.group, source.row) = (self.grouper.counted(group)?, row);
            let (groups, source) = (self.grouper.counted_groups(), &source);
            self.listener.take(Replayed { user: "", attempt, groups, counts: true, is_made_pending: false, source })?;
            self.listener.end_user();
        }
        Ok(())
    }

    fn read(&mut self, batch: &RecordBatch, columns: &Columns, properties: &[String]) -> Result<()> {
        let text = |name: &String| {
            batch.column_by_name(name).map(|_| Ok(column_as(batch, name, &DataType::Utf8)?.as_string().clone()))
        };
        let properties = Arc::new(properties.iter().map(|name| text(name).transpose()).collect::<Result<Vec<_>>>()?);
        let (stored, groups) =
            (StoredAttempts::new(self.layout, batch)?, self.grouper.of_records(columns.groups(), batch)?);
        if !stored.has_users() {
            return self.read_lone(&stored, &groups, Source { properties, row: 0, outcome: AttemptOutcome::default() });
        }
        for (row, group) in groups.into_iter().enumerate() {
            let (user, unit) =
                (stored.user(row), stored.unit(row).or((self.layout.count == Count::Users).then_some(0)));
            let is_same_user = user == Some(&self.user);
            if !is_same_user || unit != self.attempts.first().map(|attempt| attempt.unit) {
                self.end_unit()?;
            }
            if !is_same_user {
                self.listener.end_user();
                user.unwrap_or_default().clone_into(&mut self.user);
            }
            self.attempts.resize_with(self.attempts.len().max(self.sources.len() + 1), Attempt::default);
            let attempt = &mut self.attempts[self.sources.len()];
            stored.read(row, attempt)?;
            attempt.group = self.grouper.counted(group)?;
            self.sources.push(Source { properties: properties.clone(), row, outcome: attempt.outcome });
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Attempts<'a> {
    pub run: &'a Run,
    pub shards: &'a Shards,
    pub layout: &'a Layout,
    pub top: Option<&'a Top>,
}

impl Attempts<'_> {
    pub fn known(&self) -> Known {
        let have = |column: &str| self.shards.have_column(ATTEMPTS, column);
        let maturity = have(MATURE_DEPTH) && self.layout.optional.iter().all(|&step| have(&first_took_column(step)));
        let [totals, means] = [0, 1].map(|it| self.layout.metrics.iter().all(|name| have(&metric_columns(name)[it])));
        Known { maturity, totals, means: means && (maturity || self.layout.metrics.is_empty()) }
    }

    /// The entry's properties that any shard has.
    pub fn properties(&self) -> Vec<String> {
        let mut columns = self.shards.columns(ATTEMPTS);
        Columns::of_attempts(self.layout).names().for_each(|own| _ = columns.remove(own));
        columns.iter().filter_map(|name| name.strip_prefix(ENTRY_PREFIX)).map(String::from).collect()
    }

    /// Each thread's listener, with what its groups' numbers stood for. Without `is_timed`, times may be missing.
    pub fn read<L: Listener>(
        &self,
        is_timed: bool,
        properties: &[String],
        listener: impl Fn() -> L + Sync,
    ) -> Result<Vec<(L, Groups)>> {
        let (layout, columns) = (self.layout, &Columns::of_attempts(self.layout));
        let properties: Vec<String> = properties.iter().map(|name| format!("{ENTRY_PREFIX}{name}")).collect();
        let untimed = (2..=layout.steps()).filter(|&step| !is_timed && layout.is_required(step));
        let mut unread: hashbrown::HashSet<String> = untimed.map(time_column).collect();
        // A user then has one attempt in a group, and nothing is asked of a user across groups.
        if layout.count == Count::Users && !layout.may_merge() {
            unread.extend([USER_ID, ATTEMPT_ID].map(String::from));
        }
        let names = columns.names().filter(|name| !unread.contains(*name)).chain(properties.iter().map(String::as_str));
        let names: Vec<&str> = names.collect();
        let records = Records { table: ATTEMPTS, columns: &names, coded: &[OUTCOME], order: &[USER_ID, ATTEMPT_ID] };
        let start = || {
            let (grouper, (merger, user, attempts, sources, is_kept)) =
                (Grouper::new(&layout.shape, self.top), Default::default());
            Ok(Reader { layout, grouper, merger, user, attempts, sources, is_kept, listener: listener() })
        };
        let end_piece = |reader: &mut Reader<'_, L>| {
            reader.end_unit()?;
            reader.listener.end_user();
            reader.listener.end_piece()
        };
        let readers = self.shards.read(
            self.run,
            records,
            start,
            |reader, batch| reader.read(batch, columns, &properties),
            end_piece,
        )?;
        Ok(readers.into_iter().map(|reader| (reader.listener, reader.grouper.into_counted())).collect())
    }

    /// For a round's fold. `end` is the data's.
    pub fn count(&self, end: i64) -> Result<Counts> {
        let mut all = Counts::default();
        for (counter, groups) in self.read(false, &[], || Counter::new(self.layout, end))? {
            all.merge(counter.finish(groups));
        }
        Ok(all)
    }
}
