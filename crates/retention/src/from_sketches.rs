//! Answers from a stored `sketches` table alone: roll-ups and filters of its attributes, and sets of users.

use anyhow::{Context, Result};
use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use eventrail_core::flags::{flag_of, keys};
use eventrail_core::time::Clocks;
use eventrail_core::{
    Column, Fault, GroupColumn, Input, Kind, Moment, Remark, Rows, Run, Spelling, StreamOptions, Zone, format_time,
};
use eventrail_expr::{Evaluator, Frame, parse_condition};
use eventrail_schema::{InputFile, Manifest};
use eventrail_source::{fingerprint, to_column};
use eventrail_stage::{Destination, GroupFacts, Outcome};
use eventrail_store::{Folder, StoredFile};

use crate::grid::{Coverage, Grid};
use crate::layout::Layout;
use crate::named::Named;
use crate::options::RetentionOptions;
use crate::results::{Findings, Results};
use crate::sketches::{Sketches, Unordered, attributes, basis_of, batches, stored_columns, user_set};
use crate::tables::{CELLS, CURVE, PROGRAM, SKETCHES};

/// The keys that were settled when the sketches were made, or that need each user's rows.
const NEED_EVENTS: [&str; 12] = [
    "start",
    "start_where",
    "return",
    "min_returns",
    "cohort",
    "tiers",
    "compare",
    "metric",
    "users",
    "cell",
    "state",
    "check",
];
const STREAM_KEYS: [&str; 3] = ["where", "as_of", "timezone"];

fn refuse_what_needs_events(input: &Input, options: &RetentionOptions, destination: &Destination) -> Result<(), Fault> {
    let mut wrong: Vec<String> = keys(options).into_iter().map(|(key, _)| key).collect();
    wrong.retain(|key| NEED_EVENTS.contains(&key.as_str()));
    wrong
        .extend(keys(&input.stream).into_iter().map(|(key, _)| key).filter(|key| !STREAM_KEYS.contains(&key.as_str())));
    wrong.extend(input.sources.iter().flat_map(|source| keys(&source.options)).map(|(key, _)| key));
    let asked = match destination {
        Destination::Table(name) if ![CELLS, CURVE, SKETCHES].contains(&name.as_str()) => {
            Some(format!("table `{name}`"))
        }
        _ => wrong.first().map(|key| flag_of(key)),
    };
    asked.map_or(Ok(()), |asked| {
        Err(Fault::usage(format!("{asked} needs events, and the input is a table of sketches"))
            .help("ask it of the events; sketches take --by, --where, --among and the flags for periods and kinds"))
    })
}

/// The kind of an attribute that a flag names.
fn attribute(attributes: &[GroupColumn], flag: &str, name: &str) -> Result<Kind, Fault> {
    attributes.iter().find(|column| column.name == name).map(|column| column.kind).ok_or_else(|| {
        let names: Vec<&str> = attributes.iter().map(|column| column.name.as_str()).collect();
        Fault::usage(format!("{flag}: the sketches have no attribute `{name}`"))
            .cause(if names.is_empty() { "they have none".into() } else { format!("they have {}", names.join(", ")) })
            .help(format!("sketch the events again with --by {name}"))
    })
}

struct Attributes(Vec<Column>);

impl Frame for Attributes {
    fn column(&self, input: eventrail_expr::Input, rows: Rows<'_>) -> Result<Column> {
        let eventrail_expr::Input::Field(field) = input else { return Ok(Column::nulls(rows.len())) };
        Ok(self.0[field].take(rows))
    }
}

/// Keeps the rows that fit a condition.
fn narrow(rows: &mut [RecordBatch], text: &str, attributes: &[GroupColumn], zone: &Zone) -> Result<()> {
    let mut named =
        Named(Vec::new(), Spelling::alone("--where", None, Clocks { zone: zone.clone(), ..Clocks::default() }));
    let condition = parse_condition("--where", text, zone, &mut named)?;
    if condition.has_window() {
        return Err(
            Fault::usage("--where over a user's rows needs events, and the input is a table of sketches").into()
        );
    }
    named.0.iter().try_for_each(|name| attribute(attributes, "--where", name).map(drop))?;
    for batch in rows {
        let column =
            |name: &String| to_column(batch.column_by_name(name).with_context(|| format!("a file has no `{name}`"))?);
        let frame = Attributes(named.0.iter().map(column).collect::<Result<_>>()?);
        let holds = Evaluator::new(zone).holds(&condition, &frame, Rows::All(batch.num_rows()))?;
        *batch = filter_record_batch(batch, &BooleanArray::new(holds, None))?;
    }
    Ok(())
}

/// The manifest of each file's folder, where it is still in one.
fn manifests(files: &[StoredFile]) -> Result<Vec<Option<Manifest>>> {
    let manifest = |file: &StoredFile| {
        let path = eventrail_place::real(&file.path)?;
        let folder = path.ancestors().nth(2).filter(|folder| Folder::is_ours(folder));
        Ok(folder.map(Folder::open).transpose()?.and_then(|folder| folder.manifest().cloned()))
    };
    files.iter().map(manifest).collect()
}

/// The rows that `--where` keeps, rolled up to `--by`.
fn read(
    run: &Run,
    stream: &StreamOptions,
    files: &[StoredFile],
    by: &[String],
    starts_return: bool,
) -> Result<Sketches> {
    let (attributes, mut rows) = (attributes(&*files[0].schema()?), batches(run, files)?);
    let basis = basis_of(&rows)?;
    stream.filter.iter().try_for_each(|text| narrow(&mut rows, text, &attributes, &basis.zone))?;
    let mut columns = stored_columns(&by.iter().map(|name| GroupColumn::new(name, Kind::Text)).collect::<Vec<_>>());
    for column in &mut columns {
        column.kind = attribute(&attributes, "--by", &column.name)?;
    }
    let mut parts = Unordered::default();
    rows.iter()
        .try_for_each(|batch| parts.read(batch, &columns, starts_return))
        .context("cannot read the table of sketches")?;
    Sketches::new(basis, columns, parts)
}

pub fn answer(
    run: &Run,
    input: &Input,
    files: &[StoredFile],
    options: &RetentionOptions,
    destination: &Destination,
) -> Result<Outcome> {
    refuse_what_needs_events(input, options, destination)?;
    let (output, made) = (destination.open(run)?, manifests(files)?);
    output.check_spares(files.iter().map(|file| file.path.as_path()))?;
    // An answer from sketches does not repeat the settings that they were made with.
    let starts_return = |made: &Manifest| {
        made.receipt.rows_read > 0 && made.settings::<RetentionOptions>().is_ok_and(|it| it.starts_return())
    };
    let starts_return = made.iter().all(|made| made.as_ref().is_some_and(starts_return));
    let sketches = read(run, &input.stream, files, &options.grouping()?.by, starts_return)?;
    let (basis, mut stream) = (sketches.basis.clone(), input.stream.clone());
    let is_other_time = stream.as_of.is_some_and(|as_of| as_of.end(&basis.zone) != basis.end);
    if is_other_time || stream.timezone.as_ref().is_some_and(|zone| *zone != basis.zone) {
        return Err(Fault::usage("--as-of and --timezone were settled when the sketches were made")
            .cause(format!("they are as of {}, in {}", format_time(basis.end), basis.zone))
            .help("leave those flags out")
            .into());
    }
    (stream.as_of, stream.timezone) = (Some(Moment::at(basis.end)), Some(basis.zone.clone()));
    stream.sample = made.iter().flatten().find_map(|made| made.stream.sample);

    let mut options = options.clone();
    options.period.get_or_insert(basis.period);
    options.week_start = options.week_start.or(sketches.week_start());
    (options.approx, options.precision) = (true, sketches.bits());
    options.rolling |= basis.rolling;
    options.min_returns = u32::try_from(basis.min_returns).ok().filter(|&least| least > 1);
    let (options, kinds) = (options.resolved()?, sketches.columns.iter().map(|it| it.kind).collect::<Vec<_>>());
    let mut layout = Layout::new(&options, &kinds, Coverage { zone: basis.zone, start: None, end: basis.end })?;
    // Only cohorts that began with an event can be strays.
    let starts = made
        .iter()
        .map(|made| made.as_ref().filter(|it| !it.settings.contains_key("users"))?.facts::<GroupFacts>().ok()?.start);
    let coverage = Coverage { start: starts.min().flatten(), ..layout.coverage.clone() };
    layout.grid = Grid::new(&options, &coverage, !sketches.has_own_period_0);
    let among = options.among.as_deref().map(|path| user_set(run, path)).transpose()?;
    let sketches = sketches.fitted_to(&layout)?;
    let sketched = Some(sketches.answer(&layout, among.as_ref())?);
    let results = Results::of(&layout, Findings { sketched, ..Findings::default() })?;

    let mut manifest = Manifest::new(PROGRAM);
    manifest.receipt.as_of = Some(format_time(basis.end));
    manifest
        .receipt
        .remark([Remark::note("from_sketches", "The answer comes from stored sketches, and no event was read.")]);
    manifest.receipt.remark(stream.sample.map(|share| share.as_sample_warning()));
    (manifest.input, manifest.stream) = (input.clone(), stream);
    for file in files.iter().filter(|_| output.is_kept()) {
        manifest
            .inputs
            .push(InputFile { path: eventrail_place::absolute(&file.path)?, fingerprint: fingerprint(&file.path)? });
    }
    results.describe(&layout, &mut manifest)?;
    if output.wants(SKETCHES) {
        output.write(SKETCHES, &sketches.table()?)?;
    }
    let headline = results.write(&output)?;
    Outcome::commit(run, output, manifest, headline)
}
