//! Scans source files, one at a time, into the parts of a state.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use eventrail_core::number::Decimal;
use eventrail_core::{Input, Merge, Remark, Run, StreamOptions, lock};
use eventrail_scan::ledger::HeldFile;
use eventrail_scan::{Erased, Extras, Scan, Timeline, Visitor};
use eventrail_stage::MeterNotes;
use eventrail_store::{Folder, Output, Table};

use super::condenser::{Condenser, Condensing};
use super::ids::{self, Listener};
use super::index::{COUNTS, DAYS, IDS, Index, Part};

/// A smaller file is read by one thread, so that it makes few files.
const SHARED_BYTES: u64 = 4 << 20;

/// A part that was just made.
#[derive(Clone)]
pub struct Made {
    pub part: Part,
    pub warnings: Vec<Remark>,
    /// The decimal mark, if a value needed it.
    pub decimal: Option<Decimal>,
}

struct Condensed<'a>(Condenser<'a>, &'a Mutex<(Part, MeterNotes)>);

impl Visitor for Condensed<'_> {
    fn visit(&mut self, user: &Timeline<'_>) -> Result<()> {
        self.0.visit(user)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let ((more, more_notes), (part, notes)) = (self.0.finish()?, &mut *lock(self.1));
        part.paths.extend(more.paths);
        more.days.into_iter().for_each(|(date, day)| part.count(date, day));
        notes.merge(more_notes);
        Ok(())
    }
}

pub struct Tables {
    how: Condensing,
    ids: Table,
    erased: Option<Arc<Erased>>,
}

impl Tables {
    pub fn begin(output: &Output, index: &Index) -> Result<Self> {
        let erased = (!index.erased.is_empty()).then(|| Arc::new(index.erased.clone()));
        Ok(Self { how: Condensing::begin(output, &index.fixed)?, ids: ids::table(output)?, erased })
    }

    /// Links the files of these parts into the new state, and gives the parts their new paths.
    pub fn carry_over<'p>(&self, earlier: &Folder, parts: impl Iterator<Item = &'p mut Part>) -> Result<()> {
        let mut files = HashMap::new();
        for (name, table) in [(DAYS, &self.how.days), (COUNTS, &self.how.counts), (IDS, &self.ids)] {
            let entries =
                earlier.manifest().and_then(|manifest| manifest.tables.get(name)).into_iter().flat_map(|it| &it.files);
            files.extend(entries.map(|entry| (&entry.path, (table, entry))));
        }
        for path in parts.flat_map(|part| &mut part.paths) {
            let (table, entry) = files.get(&*path).with_context(|| format!("the state has lost its file {path}"))?;
            *path = table.carry_over(earlier.path(), entry)?;
        }
        Ok(())
    }

    fn condense_one(&self, run: &Run, file: &HeldFile, stream: &StreamOptions) -> Result<Made> {
        let (rules, listener) =
            (&self.how.rules, Listener::new(&self.ids, stream.timezone.clone().unwrap_or_default()));
        let (input, all) = (Input::joining(vec![file.source.clone()], stream.clone()), Mutex::default());
        let extras =
            Extras { tap: Some(&|batch| listener.hear(batch)), erased: self.erased.clone(), ..Extras::default() };
        let scan = Scan::open(run, &input, std::slice::from_ref(&rules.needs), &extras)?;
        let facts = scan.facts(0);
        let mut receipt =
            scan.visit(run, |_| Ok(Box::new(Condensed(Condenser::new(&self.how, facts)?, &all))))?.remove(0);
        let ((mut part, notes), (details, ids)) = (std::mem::take(&mut *lock(&all)), listener.finish()?);
        // Which rows are strays is told from all the files together.
        let warnings = receipt.remarks().into_iter().filter(|it| it.is_warning && it.code != "strays").collect();
        receipt.retain(|_| false);
        let kind =
            |field: usize| (!facts.lacking.contains(&rules.needs.fields[field])).then(|| facts.field_kinds[field]);
        part.paths.extend(ids);
        (part.latest, part.kinds) = (receipt.as_of.as_ref().map(|_| facts.end), (0..rules.by).map(kind).collect());
        (part.receipt, part.lacking) = (receipt, facts.lacking.clone());
        part.details = Some(super::index::Details { notes, ..details });
        Ok(Made { part, warnings, decimal: scan.found_decimal() })
    }

    /// One part for each file. Where there are several, the threads take one each.
    pub fn condense(&self, run: &Run, files: &[HeldFile], stream: &StreamOptions) -> Result<Vec<Made>> {
        let mut share = run.clone();
        if files.len() > 1 {
            let at_once = run.threads.min(files.len());
            share = run.quiet();
            (share.threads, share.memory) = (run.threads / at_once, run.memory / at_once);
            run.progress.begin("folding in files", files.len() as u64);
        }
        let condense = |done: &mut Vec<_>, index: usize| {
            let (file, mut share) = (&files[index], share.clone());
            if file.path.metadata().is_ok_and(|it| it.is_file() && it.len() < SHARED_BYTES) {
                share.threads = 1;
            }
            done.push((index, self.condense_one(&share, file, stream)?));
            run.progress.advance(1);
            Ok(())
        };
        let mut parts = run.parallel(files.len(), || Ok(Vec::new()), condense)?.concat();
        parts.sort_by_key(|(index, _)| *index);
        Ok(parts.into_iter().map(|(_, made)| made).collect())
    }
}
