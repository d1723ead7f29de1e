//! Our CSV splitter beside the `csv` crate, and our JSON scanner beside `serde_json`.
//!
//! Each adds up the lengths of every field's text. The libraries are used in their quickest forms, which allocate
//! nothing for a row, and JSON values stay as they were written.

use std::fmt;

use criterion::{Criterion, Throughput};
use eventrail_core::json::Scanner;
use eventrail_source::{Delimiter, Dialect};
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const ROWS: usize = 20_000;

fn event(random: &mut fastrand::Rng) -> Value {
    json!({
        "user_id": format!("{:032x}", random.u128(..)),
        "time": format!("2025-03-{:02}T{:02}:15:{:02}.250Z", random.u8(1..29), random.u8(..24), random.u8(..60)),
        "event": format!("screen_{}", random.u8(..40)),
        "amount": random.u32(..1_000),
        "page": if random.u8(..10) == 0 { "Plans, prices" } else { "/docs/getting-started" },
        "properties": { "browser": "Firefox", "width": random.u32(300..2_000) },
    })
}

/// With no nested column, which few CSV files have.
fn csv_of(events: &[Value]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for event in events {
        let flat = event.as_object().unwrap().values().filter(|value| !value.is_object());
        writer.write_record(flat.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn our_csv(text: &str) -> usize {
    let dialect = Dialect { delimiter: Delimiter(b','), newline: b'\n', has_quotes: true, is_padded: false };
    let (mut cells, mut position, mut length) = (Vec::new(), 0, 0);
    while position < text.len() {
        position = dialect.split(text.as_bytes(), position, &mut cells).end;
        length += cells.drain(..).map(|cell| cell.text(text).len()).sum::<usize>();
    }
    length
}

fn library_csv(text: &str) -> usize {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    let (mut record, mut length) = (csv::ByteRecord::new(), 0);
    while reader.read_byte_record(&mut record).unwrap() {
        length += record.iter().map(<[u8]>::len).sum::<usize>();
    }
    length
}

fn our_json(text: &str) -> usize {
    let mut length = 0;
    for line in text.lines() {
        Scanner::new(line).object(|key, value| length += key.text().unwrap().len() + value.written.len()).unwrap();
    }
    length
}

struct Lengths;

impl<'de> Visitor<'de> for Lengths {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<Members: MapAccess<'de>>(self, mut members: Members) -> Result<usize, Members::Error> {
        let mut length = 0;
        while let Some((key, value)) = members.next_entry::<&str, &RawValue>()? {
            length += key.len() + value.get().len();
        }
        Ok(length)
    }
}

fn library_json(text: &str) -> usize {
    text.lines().map(|line| serde_json::Deserializer::from_str(line).deserialize_map(Lengths).unwrap()).sum()
}

type Parser = fn(&str) -> usize;

fn compare(criterion: &mut Criterion, format: &str, text: &str, parsers: [(&str, Parser); 2]) {
    assert_eq!(parsers[0].1(text), parsers[1].1(text));
    let mut group = criterion.benchmark_group(format);
    group.throughput(Throughput::Bytes(text.len() as u64));
    for (name, parse) in parsers {
        group.bench_function(name, |timer| timer.iter(|| parse(std::hint::black_box(text))));
    }
    group.finish();
}

pub fn bench(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(1);
    let events: Vec<Value> = (0..ROWS).map(|_| event(&mut random)).collect();
    let lines: String = events.iter().map(|event| event.to_string() + "\n").collect();
    compare(criterion, "parsing CSV", &csv_of(&events), [("ours", our_csv), ("the csv crate", library_csv)]);
    compare(criterion, "parsing JSON", &lines, [("ours", our_json), ("serde_json", library_json)]);
}
