//! The fuzz targets. Each takes any bytes, and panics only on a fault of ours. `fuzz/run` drives them.

use std::sync::Arc;

use eventrail_core::time::Clocks;
use eventrail_core::{Column, Duration, Moment, Rows, Run, Source, Spelling, Zone};
use eventrail_engine::{Pipeline, pipeline_tasks};
use eventrail_expr::{Evaluator, Expr, Frame, Input, Names, parse, parse_condition};
use eventrail_pattern::Pattern;
use eventrail_source::{Batch, FieldPath, MetAnonymousId, Properties, Reader, Reject, Request, Sink};
use serde_json::{Value, json};

pub type Target = fn(&[u8]);

/// Each has a folder of its name in `seeds`.
pub const TARGETS: [(&str, Target); 9] = [
    ("file", file),
    ("access_log", access_log),
    ("xes", xes),
    ("manifest", manifest),
    ("time", time),
    ("path", path),
    ("condition", condition),
    ("pattern", pattern),
    ("pipeline", pipeline),
];

/// A whole file in any format. The first byte picks the flags.
fn file(bytes: &[u8]) {
    let Some((choice, contents)) = bytes.split_first() else { return };
    let options = match choice % 10 {
        0 => json!({}),
        1 => json!({"skip_bad_rows": true}),
        2 => json!({"skip_bad_rows": true, "columns": ["user", "time", "event"]}),
        3 => json!({"skip_bad_rows": true, "delimiter": "space", "encoding": "windows-1252"}),
        4 => json!({"skip_bad_rows": true, "preset": "mixpanel"}),
        5 => json!({"skip_bad_rows": true, "user": ["user", "p.k"], "order": ["n"], "session_id": "n"}),
        6 => json!({"skip_bad_rows": true, "time": ["date", "time"], "event_id": ["n"], "anonymous_id": "device"}),
        7 => json!({"skip_bad_rows": true, "time_unit": "s", "epoch_timezone": "Pacific/Apia", "alias": ["device"]}),
        8 => json!({"skip_bad_rows": true, "time_format": "%d/%m/%y %H:%M", "received_time": "n", "max_skew": "1d"}),
        _ => json!({"skip_bad_rows": true, "time": ["none"], "order": ["n"], "delimiter": ";"}),
    };
    read("events", contents, options, Zone::default());
}

fn access_log(bytes: &[u8]) {
    let options = json!({"input_format": "access-log", "user": ["ip"], "event": "path", "skip_bad_rows": true});
    read("access.log", bytes, options, Zone::default());
}

/// What is inside a log, since the fuzzer would seldom keep its first tag whole.
fn xes(bytes: &[u8]) {
    read("log.xes", &[b"<log>", bytes, b"</log>"].concat(), json!({"skip_bad_rows": true}), Zone::default());
}

/// That of a Redshift `UNLOAD`.
fn manifest(bytes: &[u8]) {
    read("manifest", bytes, json!({}), Zone::default());
}

fn zone_with_clock_changes() -> Zone {
    "America/New_York".parse().expect("it is a zone")
}

/// A time on each line, as a log or a flag has it.
fn time(bytes: &[u8]) {
    let (text, zone) = (String::from_utf8_lossy(bytes), zone_with_clock_changes());
    for line in text.lines() {
        if let Ok(moment) = line.parse::<Moment>() {
            assert!(moment.start(&zone) <= moment.end(&zone).saturating_add(1));
            assert_eq!(moment.to_string().parse().ok(), Some(moment));
        }
        if let Ok(duration) = line.parse::<Duration>() {
            assert_eq!(duration.to_string().parse().ok(), Some(duration));
        }
    }
    let row = |time: &str| json!({"user": "u", "time": time, "event": "a"}).to_string() + "\n";
    let rows: String = text.lines().map(row).collect();
    read("events", rows.as_bytes(), json!({"skip_bad_rows": true}), zone);
}

/// A dotted path on the first line, and after it the JSON to follow it into.
fn path(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (path, value) = text.split_once('\n').unwrap_or((&text, ""));
    if let Some(path) = FieldPath::resolve(&format!("c.{path}"), &["c"]) {
        path.extract(&Column::constant(Some(value).into(), 1)).map_or_else(|error| check(&error), drop);
    }
}

/// An expression on the first line, and after it the values of one user's rows.
fn condition(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (expression, values) = text.split_once('\n').unwrap_or((&text, "1"));
    let zone = zone_with_clock_changes();
    let mut user = User::new(values);
    let rows = Rows::All(user.values.len());
    if let Ok(condition) = parse_condition("--where", expression, &zone, &mut user) {
        let mut evaluator = Evaluator::new(&zone);
        match (evaluator.holds(&condition, &user, rows), evaluator.values(&condition, &user, rows)) {
            (Ok(holds), Ok(truths)) => assert!(holds.set_indices().all(|row| !truths.get(row).is_null())),
            (Err(error), _) | (_, Err(error)) => check(&error),
        }
    }
    let Ok(derived) = parse("--derive", expression, &zone, &mut user) else { return };
    match Evaluator::new(&zone).values(&derived, &user, rows) {
        Ok(values) => assert_eq!(values.len(), rows.len()),
        Err(error) => check(&error),
    }
}

/// Rows with text in their fields. A name's first letter says at which of the values its column starts.
struct User<'a> {
    values: Vec<&'a str>,
    end: [u32; 1],
    sessions: Vec<u32>,
}

impl<'a> User<'a> {
    fn new(lines: &'a str) -> Self {
        let values: Vec<_> = lines.split('\n').take(8).collect();
        let rows = values.len() as u32;
        Self { values, end: [rows], sessions: (0..rows).map(|row| 1 + row / 3).collect() }
    }
}

impl Names for User<'_> {
    fn resolve(&mut self, name: &str, _: &dyn Fn() -> String) -> Arc<Expr> {
        let field = name.bytes().next().map_or(0, usize::from);
        Expr::input(Input::Field(field), &Spelling::alone(name, None, Clocks::default()))
    }
}

impl Frame for User<'_> {
    fn column(&self, input: Input, rows: Rows<'_>) -> anyhow::Result<Column> {
        let first = if let Input::Field(first) = input { first } else { 0 };
        let text = |row: usize| self.values[(first + row) % self.values.len()];
        Ok(rows.iter().map(|row| Some(text(row)).filter(|text| !text.is_empty()).into()).collect())
    }

    fn users(&self) -> (&[u32], &[u32]) {
        (&self.end, &self.sessions)
    }
}

fn pattern(bytes: &[u8]) {
    if let Ok(pattern) = Pattern::new(&String::from_utf8_lossy(bytes)) {
        let events = (0..).step_by(20_000_000).zip(["a", "b", "a", "a", "c", "b"]);
        let flows = pattern.incomplete(true).matcher().flows(events).expect("the events are in order");
        assert!(flows.iter().all(|flow| !flow.rows.is_empty()));
        assert!(flows.is_sorted_by(|earlier, later| earlier.rows.end <= later.rows.start));
    }
}

/// A pipeline file, and with it the value of every flag. It is planned, and never run.
fn pipeline(bytes: &[u8]) {
    let folder = folder_with("pipeline.yaml", bytes);
    let Ok(pipeline) = Pipeline::load(folder.path().join("pipeline.yaml"), &[]) else { return };
    assert!(pipeline.document().is_object());
    for task in pipeline_tasks(&pipeline, &[]).unwrap_or_default() {
        assert_eq!(task.plain_command(&pipeline)[0], task.program());
    }
}

struct RowCount(u64);

impl Sink for RowCount {
    fn batch(&mut self, batch: &Batch<'_>) -> anyhow::Result<()> {
        self.0 += batch.usable.count_set_bits() as u64;
        batch.properties(Rows::All(batch.usable.len())).map(drop)
    }

    fn wants_rejects(&self) -> bool {
        true
    }

    fn rejects(&mut self, rejects: &[Reject]) -> anyhow::Result<()> {
        self.0 += rejects.len() as u64;
        Ok(())
    }
}

fn folder_with(name: &str, contents: &[u8]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("the temporary folder can be written");
    std::fs::write(folder.path().join(name), contents).expect("the temporary folder has room");
    folder
}

fn read(name: &str, contents: &[u8], options: Value, zone: Zone) {
    let folder = folder_with(name, contents);
    let source = Source::new([folder.path()], serde_json::from_value(options).expect("the options are sound"));
    let request = Request { names: true, properties: Properties::All, ..Request::default() };
    thread_local!(static RUN: Run = Run::default());
    let mut run = RUN.with(Run::clone);
    run.threads = 1;
    let read = |reader: Reader| {
        let read = || reader.read(&run, &request, || Ok(RowCount(0)));
        read().or_else(|error| if error.is::<MetAnonymousId>() { read() } else { Err(error) })
    };
    match Reader::open(&run, &[source], &zone).and_then(read) {
        Ok((counts, reading)) => assert_eq!(counts.iter().map(|count| count.0).sum::<u64>(), reading.receipt.rows_read),
        Err(error) => check(&error),
    }
}

/// A refusal is fine, unless it is a caught panic or would send control characters to a terminal.
fn check(error: &anyhow::Error) {
    let message = format!("{error:#}");
    assert!(!message.starts_with("an internal check failed"), "{message}");
    assert!(!message.contains(|character: char| character.is_control() && character != '\n'), "{message:?}");
}

#[test]
fn every_seed_passes() {
    for (name, target) in TARGETS {
        let seeds = std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let tried = seeds.map(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap())).count();
        assert!(tried > 0, "{name} has no seeds");
    }
}
