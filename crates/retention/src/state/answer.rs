//! Answers from a state's rows, as its source files may be gone.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{AsArray, RecordBatch, StringArray};
use eventrail_core::{Fault, Input, Moment, Remark, Run, StreamOptions, format_date};
use eventrail_scan::Extent;
use eventrail_schema::Manifest;
use eventrail_schema::events::EVENT;
use eventrail_stage::{Destination, Explained, Outcome, analyse, explain_user};
use eventrail_store::{Folder, Output};

use super::index::{COUNTS, DAYS};
use super::stored::Stored;
use super::{activity, refusals, update};
use crate::options::RetentionOptions;
use crate::question::{Amend, Condensed, Question};
use crate::tables::{ACTIVITY, PROGRAM};
use crate::track::stored::{MARK, in_plain_words};

/// The remarks of a scan that speak of the state's own files, and not of the user's.
const OF_OWN_FILES: [&str; 8] =
    ["format", "formats", "preset", "columns", "copy", "joined_ids", "removed_event", "empty_file"];

/// Whether writing an output to this folder would destroy a state: the run's own, or any other.
pub fn would_overwrite(output: &Path, state: Option<&Path>) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let is_nested = |state: &Path| real(state).starts_with(real(output)) || real(output).starts_with(real(state));
    state.is_some_and(is_nested) || eventrail_place::is_folder(&output.join(DAYS)) && Folder::is_ours(output)
}

/// A question that a state has admitted.
struct Asked<'a> {
    stored: &'a Stored,
    options: RetentionOptions,
    /// What is done to the stored rows.
    stream: StreamOptions,
    start: Option<i64>,
    strays: Option<Remark>,
}

impl<'a> Asked<'a> {
    /// Refuses a question that would have to part the rows of a day.
    fn new(stored: &'a Stored, given: &StreamOptions, options: &RetentionOptions) -> Result<Self> {
        let (index, mut stream) = (&stored.index, StreamOptions::default());
        let (options, zone, extent) = (index.fixed.completing(options)?, index.fixed.zone(), index.extent());
        (stream.as_of, stream.complete_through) = (given.as_of, given.complete_through);
        (stream.only_users, stream.except_users) = (given.only_users.clone(), given.except_users.clone());
        stream.timezone = Some(zone.clone());
        let refuse = |flag: &str, time: i64| match index.day_cut_after(time) {
            None => Ok(()),
            Some(date) => Err(Fault::usage(format!("{flag} cuts {}, which --state keeps whole", format_date(date)))
                .help("give it a bare date, or run without --state")),
        };
        stream.cut().map(|cut| refuse("--as-of", cut)).transpose()?;
        let from = options.from.filter(|_| options.is_recurring());
        from.map(|from| refuse("with --cohort every, --from", from.start(&zone) - 1)).transpose()?;
        let found = extent.end(0).filter(|_| stream.end().is_none());
        stream.complete_through = stream.complete_through.or(found.map(|(end, _)| Moment::at(end)));
        let strays = found.filter(|(_, strays)| *strays > 0).map(|(end, strays)| Extent::strays(end, strays));
        Ok(Self { stored, options, stream, start: extent.start(), strays })
    }

    /// The flags that leave users out when they have been joined.
    fn picking_flags(&self) -> String {
        let (sample, StreamOptions { only_users, except_users, .. }) =
            (self.stored.index.fixed.stream.sample, &self.stream);
        let flags = [
            ("--sample", sample.is_some()),
            ("--only-users", only_users.is_some()),
            ("--except-users", except_users.is_some()),
        ];
        flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect::<Vec<_>>().join(" or ")
    }

    /// The question, and the rows that it needs for this output.
    fn question(&self, output: &Output, amend: Amend) -> Result<(Question, Input)> {
        let (stored, start, index) = (self.stored, self.start, &self.stored.index);
        let (holdings, picks_users) = (stored.holdings(), !self.picking_flags().is_empty());
        let condensed = Condensed { holdings, kinds: index.kinds(), start, notes: index.notes(), picks_users, amend };
        let question = Question::new(&self.options, Some(condensed))?;
        let reads_counts = question.rules(output)?.stored.is_some_and(|fields| fields.reads_counts);
        let tables = &[DAYS, COUNTS][..1 + usize::from(reads_counts)];
        Ok((question, stored.input(&Vec::from_iter(index.parts.values()), tables, self.stream.clone())))
    }

    /// Puts the account of the sources in place of that of the stored rows.
    fn amend(&self, input: &Input, mut remarks: Vec<Remark>, counts_rows: bool) -> Amend {
        let (index, options, input) = (&self.stored.index, self.options.clone(), input.clone());
        let repeats = "Repeats of an event id are dropped within each file, and not between two, so counts and sums \
                       may hold some. To drop those too, give the output of sessionize, or run without --state.";
        remarks.extend(
            (counts_rows && index.may_hold_repeats()).then(|| Remark::warning("repeats_between_files", repeats)),
        );
        remarks.extend(self.strays.clone());
        let (receipt, fixed, flags) =
            (index.receipt(self.stream.cut()), index.fixed.stream.clone(), self.picking_flags());
        let (inputs, home) =
            (index.ledger.inputs(), std::path::absolute(self.stored.folder.path()).unwrap_or_default());
        Box::new(move |manifest, picked| {
            let scanned = std::mem::replace(&mut manifest.receipt, receipt.clone());
            let is_told =
                |it: &Remark| (it.is_warning || it.code == "shared_ids") && !OF_OWN_FILES.contains(&&*it.code);
            let in_plain_words = |mut remark: Remark| {
                for field in remark.fields.values_mut() {
                    if let eventrail_core::Field::Text(text) = field {
                        *text = in_plain_words(text, &options);
                    }
                }
                remark
            };
            let own = &mut manifest.receipt;
            own.remark(
                remarks.iter().cloned().chain(scanned.remarks().into_iter().filter(is_told).map(in_plain_words)),
            );
            (own.users, own.as_of) = (scanned.users, scanned.as_of);
            if !flags.is_empty() && picked < own.events {
                *own.filtered.entry(flags.clone()).or_default() += std::mem::replace(&mut own.events, picked) - picked;
            }
            manifest.inputs.retain(|file| !file.path.starts_with(&home));
            manifest.inputs.splice(..0, inputs.iter().cloned());
            let (stream, fixed) = (&mut manifest.stream, fixed.clone());
            (stream.filter, stream.define, stream.derive, stream.decimal) =
                (fixed.filter, fixed.define, fixed.derive, fixed.decimal);
            manifest.input.sources.clone_from(&input.sources);
            (manifest.input.stream.filter, manifest.input.stream.complete_through) =
                (input.stream.filter.clone(), input.stream.complete_through);
        })
    }
}

/// Folds the input into the state, and answers from it.
pub fn answer(
    run: &Run,
    input: &Input,
    options: &RetentionOptions,
    path: &Path,
    destination: &Destination,
) -> Result<Outcome> {
    eventrail_place::require_disk(path, "--state")?;
    refusals::check_flags(input, options)?;
    let output = destination.open(run)?;
    let remarks = update::update(run, input, options, path)?;
    // An output that is never committed is the lock that keeps the parts in place while they are read.
    let _lock = Output::create(run, path)?;
    let stored = Stored::open(path)?;
    let asked = Asked::new(&stored, &input.stream, options)?;
    let RetentionOptions { metric, tiers, min_returns, .. } = &asked.options;
    let counts_rows = !metric.is_empty() || !tiers.is_empty() || *min_returns > Some(1) || output.wants(ACTIVITY);
    let (question, rows) = asked.question(&output, asked.amend(input, remarks, counts_rows))?;
    activity::write(run, &stored, &asked.options, &asked.stream, &output, destination)?;
    Ok(analyse(run, &rows, vec![(PROGRAM, &question, output)])?.remove(0))
}

pub fn explain(
    run: &Run,
    input: &Input,
    options: &RetentionOptions,
    path: &Path,
    user: &str,
    made: Option<&Manifest>,
) -> Result<Explained> {
    let stored = Stored::open(path)?;
    stored.folder.verify(run)?;
    let held = stored.index.ledger.inputs();
    let tables = [&options.users, &input.stream.only_users, &input.stream.except_users].into_iter().flatten().count();
    let is_same = |made: &Manifest| {
        let fingerprints = |files: &[eventrail_schema::InputFile]| -> std::collections::HashSet<_> {
            files.iter().map(|file| file.fingerprint.clone()).collect()
        };
        fingerprints(&made.inputs[..made.inputs.len().saturating_sub(tables)]) == fingerprints(&held)
    };
    if !made.is_none_or(is_same) {
        return Err(Fault::data("the input has changed since the folder was made")
            .cause(format!("the state {} holds other files now", path.display()))
            .help("run retention again, and explain its new output")
            .into());
    }
    let asked = Asked::new(&stored, &input.stream, options)?;
    let (question, rows) = asked.question(&Output::nowhere(run), Box::new(|_, _| ()))?;
    let mut explained = explain_user(run, &rows, &question, user, None)?;
    let (schema, mut columns, _) = explained.rows.into_parts();
    let events = &mut columns[schema.index_of(EVENT)?];
    let plain = |name: &str| if name.starts_with(MARK) { in_plain_words(name, &asked.options) } else { name.into() };
    *events = Arc::new(events.as_string::<i32>().iter().map(|name| name.map(plain)).collect::<StringArray>());
    explained.rows = RecordBatch::try_new(schema, columns)?;
    explained.properties.iter_mut().for_each(Vec::clear);
    explained.reasons.push("The rows are the state's, which keeps days and not single events.".into());
    Ok(explained)
}
