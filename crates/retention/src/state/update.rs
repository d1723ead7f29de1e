//! Brings a state up to date with the files of a run.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use eventrail_core::number::Decimal;
use eventrail_core::{Fault, Input, Remark, Run, Source};
use eventrail_place::{is_file, is_folder};
use eventrail_scan::ledger::{HeldFile, Marker, Offer};
use eventrail_schema::Manifest;
use eventrail_schema::events::{EVENTS, STORE_RECORDS};
use eventrail_source::Reader;
use eventrail_store::{Folder, Output, StoredFile};

use super::fixed::Fixed;
use super::index::{INDEX, Index, Part};
use super::parts::Tables;
use super::refusals::{check_expressions, check_prepared};
use crate::options::RetentionOptions;
use crate::tables::PROGRAM;

/// Whether `sessionize` wrote it, with `-o` or with `--state`.
fn is_prepared(path: &Path) -> bool {
    Folder::is_ours(path) && (is_folder(&path.join(EVENTS)) || is_file(&path.join(STORE_RECORDS)))
}

/// What a new state fixes. It takes the zone and the sample of prepared input, and the preset that raw input shows.
fn settle(run: &Run, input: &Input, options: &RetentionOptions, path: &Path) -> Result<Fixed> {
    let Some(first) = input.sources.iter().flat_map(|source| &source.paths).next() else {
        let fault = Fault::usage(format!("there is no state in {}, and no file to make one from", path.display()));
        return Err(fault.help("check the folder's name, or give the files of events").into());
    };
    let mut fixed = Fixed::given(input, options);
    if options.users.is_none() {
        fixed.question.by = options.grouping()?.by;
    }
    let folder = is_prepared(first).then(|| Folder::open(first)).transpose()?;
    let inherited = folder.as_ref().and_then(Folder::manifest).map(|it| it.stream.clone()).unwrap_or_default();
    let zone = fixed.stream.timezone.get_or_insert(inherited.timezone.unwrap_or_default()).clone();
    fixed.stream.sample = fixed.stream.sample.or(inherited.sample);
    for (own, source) in fixed.sources.iter_mut().zip(&input.sources) {
        let mut raw = source.clone();
        raw.paths.retain(|path| !is_prepared(path) && path.as_os_str() != "-");
        own.preset = Reader::open(&run.quiet(), &[raw], &zone)?.options(0).preset;
    }
    Ok(fixed)
}

/// The fingerprints of the parts that have a file which is not as it was written.
fn damaged_parts(run: &Run, folder: &Folder, index: &Index) -> Result<(Vec<String>, bool)> {
    let tables = folder.table_names()?.into_iter().map(|name| Ok(folder.table(&name)?.files));
    let files: Vec<StoredFile> = tables.collect::<Result<Vec<_>>>()?.concat();
    let check = |damaged: &mut Vec<String>, index: usize| {
        let (file, size) = (&files[index], files[index].path.metadata().map(|found| found.len()).ok());
        let entry = file.entry.as_ref().filter(|entry| size != Some(entry.size) || file.verify().is_err());
        damaged.extend(entry.map(|entry| entry.path.clone()));
        Ok(())
    };
    let damaged: HashSet<String> = run.parallel(files.len(), || Ok(Vec::new()), check)?.into_iter().flatten().collect();
    let parts = index.parts.iter().filter(|(_, part)| part.paths.iter().any(|path| damaged.contains(path)));
    Ok((parts.map(|(fingerprint, _)| fingerprint.clone()).collect(), !damaged.is_empty()))
}

struct Update<'a> {
    run: &'a Run,
    input: &'a Input,
    options: &'a RetentionOptions,
    path: &'a Path,
    remarks: Vec<Remark>,
}

impl Update<'_> {
    /// Takes out of the index each part that must be made again, and returns its source.
    fn stale(
        &mut self,
        index: &mut Index,
        offer: Offer<'_>,
        damaged: &[String],
        reads_anew: bool,
    ) -> Result<Vec<HeldFile>> {
        let (mut files, mut gone) = (Vec::new(), 0);
        for fingerprint in
            index.parts.keys().filter(|it| reads_anew || damaged.contains(it)).cloned().collect::<Vec<_>>()
        {
            let name = index.ledger.names(&fingerprint).next().unwrap_or(self.path).display().to_string();
            match (index.ledger.find(self.run, offer, &fingerprint), damaged.contains(&fingerprint)) {
                (Some(file), is_damaged) => {
                    let rebuilt =
                        Remark::warning("rebuilt_part", "The state's part for {file} was damaged, and was made again.");
                    self.remarks.extend(is_damaged.then(|| rebuilt.text("file", name)));
                    index.parts.remove(&fingerprint);
                    files.push(file);
                }
                (None, false) => gone += 1,
                (None, true) => {
                    return Err(Fault::data(format!("the state {} is damaged", self.path.display()))
                        .cause(format!(
                            "its part for {name} is not as it was written, and that file is gone or has changed"
                        ))
                        .help(format!(
                            "give a copy of the file, restore the state, or drop the part with --forget {name}"
                        ))
                        .into());
                }
            }
        }
        let wording = "The new --null, --real-id or decimal mark does not reach the {files:file} that the state holds and that cannot be read again.";
        self.remarks.extend((gone > 0).then(|| Remark::warning("earlier_reading", wording).count("files", gone)));
        Ok(files)
    }

    /// Returns a decimal mark if a file has shown one that other files were not read with, and then stores nothing.
    fn attempt(&mut self, decimal: Option<Decimal>) -> Result<Option<Decimal>> {
        let Self { run, input, options, path, .. } = *self;
        let output = Output::create(run, path)?;
        let earlier = Folder::is_ours(path).then(|| Folder::open_unchecked(path)).transpose()?;
        let mut index =
            earlier.as_ref().map_or_else(|| settle(run, input, options, path).map(Index::new), Index::read)?;
        let before = index.fixed.clone();
        self.remarks.clear();
        if earlier.is_some() {
            self.remarks.extend(index.fixed.admit(
                &Fixed::given(input, options),
                &path.display().to_string(),
                input.inherits_nothing,
            )?);
        }
        index.fixed.stream.decimal = index.fixed.stream.decimal.or(decimal);
        index.fixed.completing(options)?.resolved()?;
        check_expressions(&index.fixed, false)?;
        for folder in input.sources.iter().flat_map(|source| &source.paths).filter(|path| is_prepared(path)) {
            check_prepared(&index.fixed, &Folder::open(folder)?)?;
        }

        let source = |place: usize| {
            let mut source = input.sources.get(place).cloned().unwrap_or_default();
            source.options = index.fixed.reading(place);
            source
        };
        let (sources, zone) =
            ((0..index.fixed.sources.len()).map(source).collect::<Vec<Source>>(), &index.fixed.zone());
        let offer = Offer { state: path, sources: &sources, zone, forget: &options.forget };
        let (damaged, is_damaged) =
            earlier.as_ref().map(|it| damaged_parts(run, it, &index)).transpose()?.unwrap_or_default();
        let mut changes = index.ledger.update(run, offer, &Marker::read)?;
        self.remarks.append(&mut changes.remarks);
        if earlier.is_some() && !changes.is_changed && !is_damaged && index.fixed == before {
            return Ok(None);
        }
        let Index { ledger, parts, fixed, .. } = &mut index;
        parts.retain(|own, _| ledger.holds(own) && changes.new.iter().all(|new| new.fingerprint != *own));
        // With no mark, `1.250` was read as a point has it.
        let reads_anew = fixed.sources != before.sources
            || (fixed.stream.decimal != before.stream.decimal && fixed.stream.decimal == Some(Decimal::Comma));
        let files = [changes.new, self.stale(&mut index, offer, &damaged, reads_anew)?].concat();

        let tables = Tables::begin(&output, &index)?;
        earlier.iter().try_for_each(|earlier| tables.carry_over(earlier, index.parts.values_mut()))?;
        // A sample is of people, and so is taken when they have been joined.
        let mut stream = index.fixed.stream.clone();
        (stream.sample, stream.max_rejects) = (None, input.stream.max_rejects);
        let mut found = None;
        for (file, made) in files.iter().zip(tables.condense(run, &files, &stream)?) {
            self.remarks.extend(made.warnings.into_iter().map(|mut warning| {
                warning.wording =
                    format!("{{source}}: {}", warning.wording.replace(" `--table rejects` lists them.", ""));
                warning.text("source", file.path.display())
            }));
            found = found.or(made.decimal).filter(|_| stream.decimal.is_none());
            index.parts.insert(file.fingerprint.clone(), made.part);
        }
        if found == Some(Decimal::Comma) && index.parts.len() > 1 {
            return Ok(found);
        }
        index.fixed.stream.decimal = stream.decimal.or(found);
        check(&index, input)?;
        output.document(INDEX, &serde_json::to_vec(&index)?)?;
        output.commit(run, &mut Manifest::new(PROGRAM)).map(|_| None)
    }
}

/// Refuses a state that could give no answer, before it is stored.
fn check(index: &Index, input: &Input) -> Result<(), Fault> {
    if let Some(column) = index.unknown_column() {
        let fault = Fault::usage(format!("no file has a column `{column}`"));
        return Err(fault.help("`eventrail inspect` lists a file's columns"));
    }
    let receipt = index.receipt(None);
    if receipt.rows_read > 0 && receipt.rows_set_aside() == receipt.rows_read && input.stream.max_rejects.is_none() {
        let fault =
            Fault::data("every row was set aside").cause(Vec::from_iter(receipt.set_aside.into_keys()).join(", "));
        return Err(fault.help("check --user, --time and --event against `eventrail inspect`"));
    }
    index.notes().remarks(&index.fixed.question.metric)?;
    check_expressions(&index.fixed, index.parts.values().any(Part::has_ids))
}

/// Returns what there is to say of the update. The state is replaced whole, and only if anything changed.
pub fn update(run: &Run, input: &Input, options: &RetentionOptions, path: &Path) -> Result<Vec<Remark>> {
    let mut update = Update { run, input, options, path, remarks: Vec::new() };
    if let Some(decimal) = update.attempt(None)? {
        update.attempt(Some(decimal))?;
    }
    Ok(update.remarks)
}
