//! Writes `attempts` and `segments`.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, StringArray};
use eventrail_scan::{Facts, Timeline};
use eventrail_schema::events::{TIME, USER_ID};
use eventrail_schema::hash::record_id;
use eventrail_stage::{Context, Grouper};
use eventrail_store::{Part, Table};

use crate::context::Cutter;
use crate::find::{Funnel, Unit};
use crate::options::Count;
use crate::records::{
    ATTEMPT_ID, ATTEMPTS, AttemptRows, Columns, ENTRY_PREFIX, POSITION, SEGMENT, SEGMENTS, SegmentRows, time_column,
};

/// `aggregate` reads a file on one thread, so files are kept to about so many rows.
const ATTEMPTS_IN_FILE: u64 = 128 << 10;
const SEGMENT_ROWS_IN_FILE: u64 = 512 << 10;

/// The tables that are wanted.
pub struct Tables {
    attempts: Option<Table>,
    segments: Option<Table>,
    /// The properties that `attempts` has of the entry.
    entry_properties: Vec<usize>,
}

impl Tables {
    pub fn begin(Context { facts, output, .. }: Context<'_>, Funnel { rules, layout, .. }: &Funnel) -> Self {
        let is_kept = |&property: &usize| rules.context.is_some() && facts.event_id != Some(property);
        let entry_properties: Vec<usize> = (0..facts.properties.len()).filter(is_kept).collect();
        let names =
            entry_properties.iter().map(|&property| format!("{ENTRY_PREFIX}{}", facts.properties[property].name));
        let (entered, columns) = (time_column(1), Columns::of_attempts(layout));
        let order = [USER_ID, &entered].into_iter().chain(columns.groups().iter().map(|group| group.name.as_str()));
        let attempts = output.table(ATTEMPTS, columns.schema(names), &order.chain([ATTEMPT_ID]).collect::<Vec<_>>());
        let segments = rules.context.as_ref().and_then(|_| {
            let schema = Columns::of_segments(layout).schema(rules.options.context_keep.iter().cloned());
            output.table(SEGMENTS, schema, &[USER_ID, TIME, ATTEMPT_ID, SEGMENT, POSITION])
        });
        Self { attempts, segments, entry_properties }
    }

    /// One thread's writer, if any table is wanted.
    pub fn writer<'a>(&'a self, funnel: &'a Funnel, facts: &'a Facts) -> Option<Writer<'a>> {
        let (layout, entry_properties) = (&funnel.layout, &self.entry_properties[..]);
        let attempts =
            self.attempts.as_ref().map(|it| (AttemptRows::new(layout, it.schema(), entry_properties.len()), it.part()));
        let segments =
            self.segments.as_ref().zip(Cutter::new(&funnel.rules, facts.names.len())).map(|(table, cutter)| {
                let rows = SegmentRows::new(layout, table.schema(), cutter.kept_fields().len());
                (
                    cutter,
                    SegmentWriter { rows, part: table.part(), raw_names: &facts.names, names: facts.names.clone() },
                )
            });
        let (entries, looked_at, chain) = Default::default();
        (attempts.is_some() || segments.is_some()).then_some(Writer {
            funnel,
            attempts,
            segments,
            entry_properties,
            entries,
            looked_at,
            chain,
        })
    }
}

pub struct Writer<'a> {
    funnel: &'a Funnel,
    attempts: Option<(AttemptRows<'a>, Part)>,
    segments: Option<(Cutter<'a>, SegmentWriter<'a>)>,
    entry_properties: &'a [usize],
    /// This user's rows that could begin an attempt, among the first so many.
    entries: Vec<usize>,
    looked_at: usize,
    chain: Vec<usize>,
}

impl Writer<'_> {
    pub fn write(&mut self, user: &Timeline<'_>, unit: &mut Unit<'_>, grouper: &Grouper<'_>) -> Result<()> {
        let rules = &self.funnel.rules;
        let could_begin = |&row: &usize| (0..rules.entry_selectors()).any(|selector| user.fits(row, selector));
        let latest = unit.attempts.iter().fold(self.looked_at, |latest, attempt| latest.max(attempt.entry.place));
        self.entries.extend((std::mem::replace(&mut self.looked_at, latest)..latest).filter(could_begin));
        for (attempt, rows) in unit.attempts.iter_mut().zip(unit.rows) {
            // A row's number depends on which rows the scan kept, and its place among those does not.
            let (entry, place) = (attempt.entry.place, |row| self.entries.partition_point(|&entry| entry < row));
            (attempt.entry.place, attempt.first.place) = (place(entry), place(attempt.first.place));
            attempt.unit =
                if rules.count == Count::Sessions { user.sessions[entry] as usize } else { place(attempt.unit) };
            attempt.id = record_id(user.id, grouper.groups().get(attempt.group), attempt.entry.place as u64);
            if let Some((batch, part)) = &mut self.attempts {
                let properties = self.entry_properties.iter().map(|&property| user.property(property, entry));
                batch.push(user.id, user.times.len() > 1, attempt, properties);
                if batch.is_full() {
                    part.write(&batch.take(grouper)?)?;
                }
            }
            let Some((cutter, writer)) = &mut self.segments else { continue };
            self.chain.clear();
            self.chain.extend(rules.links.iter().map_while(|link| rows[link.selector]));
            cutter.cut(user, &self.chain, |cutter, index, row| {
                writer.rows.push(
                    user.id,
                    attempt,
                    row,
                    cutter.kept_fields().iter().map(|&field| user.field(field, index)),
                );
                if writer.rows.is_full() { writer.flush(cutter, grouper) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    /// Ends each file that has so many rows.
    fn end_files(&mut self, grouper: &Grouper<'_>, [attempts, segments]: [u64; 2]) -> Result<()> {
        if let Some((batch, part)) = self.attempts.as_mut().filter(|(_, part)| part.file_rows() >= attempts) {
            part.write(&batch.take(grouper)?)?;
            part.end_file()?;
        }
        if let Some((cutter, writer)) = self.segments.as_mut().filter(|(_, it)| it.part.file_rows() >= segments) {
            writer.flush(cutter, grouper)?;
            writer.part.end_file()?;
        }
        Ok(())
    }

    /// Files end only here, so that a reader of one has whole users.
    pub fn end_user(&mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.entries.clear();
        self.looked_at = 0;
        self.end_files(grouper, [ATTEMPTS_IN_FILE, SEGMENT_ROWS_IN_FILE])
    }

    pub fn close(mut self, grouper: &Grouper<'_>) -> Result<()> {
        self.end_files(grouper, [0; 2])
    }
}

struct SegmentWriter<'a> {
    rows: SegmentRows<'a>,
    part: Part,
    raw_names: &'a StringArray,
    /// The raw names, and then the cutter's labels.
    names: ArrayRef,
}

impl SegmentWriter<'_> {
    fn flush(&mut self, cutter: &Cutter<'_>, grouper: &Grouper<'_>) -> Result<()> {
        if self.names.len() < self.raw_names.len() + cutter.labels().len() {
            let labels = cutter.labels().iter().map(|label| Some(label.as_str()));
            self.names = Arc::new(self.raw_names.iter().chain(labels).collect::<StringArray>());
        }
        self.part.write(&self.rows.take(grouper, self.names.clone())?)
    }
}
