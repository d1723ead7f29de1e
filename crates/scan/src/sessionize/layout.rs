//! How `events` is laid out, from a look at some users. Nothing in it changes a documented column or an answer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;
use arrow::array::Array;
use arrow::datatypes::{DataType, Field, SchemaRef};
use eventrail_core::arrays::coded_text_type;
use eventrail_core::{Distinct, Run, Value, lock};
use eventrail_schema::events::events_schema;
use eventrail_source::KeyReader;
use eventrail_store::varied_text;

use super::keys::Nested;
use crate::scan::Scan;
use crate::view::{Timeline, Visitor};

const SAMPLE_VALUES: usize = 200_000;
const SAMPLE_ROWS: usize = 8 << 10;
const SAMPLE_BYTES: usize = 8 << 20;
/// A smaller log is read in no time, however it is laid out.
const LEAST_ROWS: u64 = 1_000;
const MOST_KEYS: usize = 256;
/// A file is one task for a later scan, so there must be enough of them to keep its threads evenly busy. But each has
/// its own dictionaries, which every question must go through.
const FILE_ROWS: std::ops::Range<u64> = 1 << 19..1 << 21;
const FILES: u64 = 256;

pub struct Layout {
    pub schema: SchemaRef,
    pub nested: Vec<Nested>,
    pub has_assignments: bool,
    pub file_rows: u64,
    pub is_listed_by_event: bool,
}

#[derive(Default)]
struct Spread {
    values: usize,
    distinct: Distinct,
}

impl Spread {
    fn add(&mut self, text: &str) {
        self.values += 1;
        self.distinct.number(Value::Text(text));
    }

    fn is_varied(&self) -> bool {
        self.values > 1_000 && self.distinct.values().len() * 4 > self.values * 3
    }
}

/// Each property's values, and those of each of its keys.
#[derive(Default)]
struct Sample {
    properties: Vec<(Spread, BTreeMap<String, Spread>)>,
    rows: usize,
    bytes: usize,
}

#[derive(Debug)]
struct Enough;

impl std::fmt::Display for Enough {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the sample is large enough")
    }
}

impl std::error::Error for Enough {}

impl Visitor for &Mutex<Sample> {
    fn visit(&mut self, user: &Timeline<'_>) -> Result<()> {
        let Sample { properties, rows, bytes } = &mut *lock(self);
        properties.resize_with(user.properties.len(), Default::default);
        for row in 0..user.times.len() {
            for (property, (spread, keys)) in properties.iter_mut().enumerate() {
                let Some(text) = user.property(property, row).as_text() else { continue };
                spread.add(text);
                *bytes += text.len();
                let note = |key: &str, value: Option<Cow<'_, str>>, _| {
                    value.map(|value| keys.entry(key.into()).or_default().add(&value))
                };
                KeyReader::default().read(text, note, drop);
            }
            *rows += 1;
            if *rows >= SAMPLE_ROWS || *rows * properties.len() >= SAMPLE_VALUES || *bytes >= SAMPLE_BYTES {
                return Err(Enough.into());
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

fn text_field(name: &str, is_varied: bool) -> Field {
    if is_varied { varied_text(name) } else { Field::new(name, coded_text_type(), true) }
}

impl Layout {
    pub fn new(run: &Run, scan: &Scan, is_kept: bool, rows: u64) -> Result<Self> {
        let (properties, sample, mut alone) = (&scan.facts(0).properties, Mutex::new(Sample::default()), run.quiet());
        alone.threads = 1;
        let has_helpers = is_kept && rows >= LEAST_ROWS;
        if has_helpers && !properties.is_empty() {
            let visited = scan.uncounted(|| scan.visit(&alone, |_| Ok(Box::new(&sample))).map(drop));
            visited.or_else(|error| if error.is::<Enough>() { Ok(()) } else { Err(error) })?;
        }
        let mut sampled = std::mem::take(&mut lock(&sample).properties);
        sampled.resize_with(properties.len(), Default::default);
        let field = |(property, (spread, _)): (&eventrail_source::Property, &(Spread, _))| match property.data_type {
            DataType::Utf8 => text_field(&property.name, spread.is_varied()),
            _ => Field::new(&*property.name, property.data_type.clone(), true),
        };
        let mut fields: Vec<Field> = properties.iter().zip(&sampled).map(field).collect();
        // A struct's members are columns already.
        let holds_keys = |(property, _): &(usize, _)| !matches!(properties[*property].data_type, DataType::Struct(_));
        let all_keys = sampled
            .iter()
            .enumerate()
            .filter(holds_keys)
            .flat_map(|(property, (_, keys))| keys.iter().map(move |key| (property, key)));
        let mut common: Vec<_> = all_keys.filter(|(_, (key, spread))| !key.is_empty() && spread.values > 1).collect();
        common.sort_by_key(|(_, (_, spread))| std::cmp::Reverse(spread.values));
        common.truncate(MOST_KEYS);
        common.sort_by_key(|(property, _)| *property);
        let mut nested = Vec::new();
        for own in common.chunk_by(|a, b| a.0 == b.0) {
            let keys = own.iter().map(|(_, (key, _))| (*key).clone()).collect();
            let new = Nested::new(own[0].0, fields.len() - properties.len(), keys);
            let spreads = own.iter().map(|(_, (_, spread))| spread).enumerate();
            fields.extend(spreads.map(|(key, spread)| text_field(&new.column_name(key), spread.is_varied())));
            nested.push(new);
        }
        let (has_assignments, file_rows) =
            (scan.stream().attributes_time.is_some(), (rows / FILES).clamp(FILE_ROWS.start, FILE_ROWS.end));
        let is_listed_by_event = has_helpers && scan.facts(0).names.len() as u64 <= FILE_ROWS.start / 4;
        Ok(Self {
            schema: events_schema(fields, has_assignments),
            nested,
            has_assignments,
            file_rows,
            is_listed_by_event,
        })
    }
}
