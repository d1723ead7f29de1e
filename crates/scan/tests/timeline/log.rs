//! Made-up logs and tables of users, and their files in each format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use eventrail_core::arrays::time_array;
use eventrail_core::format_time;
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Map, Value};

pub const MINUTE: i64 = 60_000_000;
pub const START: i64 = 1_735_689_600_000_000;
/// In order of their names.
pub const PROPERTIES: [&str; 8] = ["alias", "colour", "device", "id", "props", "seq", "visit", "zed"];
pub const PLACEHOLDERS: [&str; 5] = ["\\N", "NULL", "undefined", "(not set)", "00000000-0000-0000-0000-000000000000"];

/// The values that are not null, by their columns.
pub type Cells = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Row {
    pub time: i64,
    pub cells: Cells,
}

fn user_id(number: usize) -> String {
    if number == 1 { "17".into() } else { format!("u{number}") }
}

impl Row {
    pub fn get(&self, column: &str) -> Option<&str> {
        self.cells.get(column).map(String::as_str)
    }

    /// At one of so many times, twenty minutes apart.
    pub fn made_up(rng: &mut Rng, users: usize, times: usize) -> Self {
        let (user, [other, event_id]) = (rng.usize(..users), [rng.usize(..users + 2), rng.usize(..6)]);
        let device = match rng.usize(..30) {
            0 => format!("d{other}"),
            1 => user_id(other),
            _ => format!("d{user}"),
        };
        let alias = (rng.usize(..2 * times) < users).then(|| user_id(other));
        let mut id = |id: String| match rng.usize(..10) {
            0 => None,
            1 => rng.choice(PLACEHOLDERS).map(Into::into),
            _ => Some(id),
        };
        let ids = [("user", id(user_id(user))), ("device", id(device)), ("id", id(format!("e{event_id}")))];
        let ids = ids.into_iter().chain([("alias", alias.and_then(id))]);
        let props = ["", r#"{"page":"home"}"#, r#"{"deep":{"n":1},"page":"cart"}"#, r#"{"page":null,"deep":{"n":2}}"#];
        let choices: [(&str, &[&str]); 6] = [
            ("event", &["a", "b", "B", "ab", "a", "b", "B", "ab", "a", "b", ""]),
            ("colour", &["", "red", "blue"]),
            ("props", &props),
            ("seq", &["", "9", "10"]),
            ("visit", &["", "v1", "v1", "v2", "v3", "-1", "NULL"]),
            ("zed", &["", "x", "é"]),
        ];
        let chosen =
            choices.map(|(name, all)| (name, rng.choice(all).filter(|it| !it.is_empty()).map(|&it| it.into())));
        let cells = ids.chain(chosen).filter_map(|(name, value)| Some((name.into(), value?))).collect();
        Self { time: START + rng.usize(..times) as i64 * 20 * MINUTE, cells }
    }
}

pub fn made_up_log(rng: &mut Rng, users: usize, rows: usize) -> Vec<Row> {
    (0..rows).map(|_| Row::made_up(rng, users, rows / 8 + 2)).collect()
}

/// Rows for some of the users, and for some who have no events. Its `visit` takes the name of a property.
pub fn made_up_table(rng: &mut Rng, users: usize) -> Vec<Row> {
    let row = |user| {
        let time = START + rng.i64(-3..12) * 20 * MINUTE;
        let cells = [
            ("user", user_id(user)),
            ("at", format_time(time)),
            ("arm", rng.char('x'..='y').into()),
            ("visit", "own".into()),
        ];
        (user == 0 || rng.usize(..4) > 0).then(|| Row { time, cells: cells.map(|(name, it)| (name.into(), it)).into() })
    };
    (0..users + 4).filter_map(row).collect()
}

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Csv,
    Json,
    Parquet,
}

fn columns() -> impl DoubleEndedIterator<Item = &'static str> {
    ["user", "event"].into_iter().chain(PROPERTIES.into_iter().rev())
}

fn csv_line<'a>(row: &Row, columns: impl Iterator<Item = &'a str>) -> String {
    let quoted =
        |text: &str| if text.contains('"') { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into() };
    columns.map(|name| row.get(name).map(quoted).unwrap_or_default()).collect::<Vec<_>>().join(",")
}

pub fn save_table(table: &[Row], path: &Path) {
    let lines = table.iter().map(|row| csv_line(row, ["user", "at", "arm", "visit"].into_iter()) + "\n");
    fs::write(path, format!("user_id,at,arm,visit\n{}", lines.collect::<String>())).unwrap();
}

pub fn save_file(rows: &[Row], format: Format, path: &Path) {
    match format {
        Format::Csv => {
            let lines = rows.iter().map(|row| format!("{},{}\n", row.time / 1_000_000, csv_line(row, columns())));
            let text = format!("time,{}\n{}", Vec::from_iter(columns()).join(","), lines.collect::<String>());
            fs::write(path.with_extension("csv"), text).unwrap();
        }
        Format::Json => {
            let typed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| text.into());
            let line = |row: &Row| {
                let cells = columns().rev().map(|name| (name.into(), row.get(name).map_or(Value::Null, typed)));
                let cells = cells.chain([("time".into(), format_time(row.time).into())]);
                Value::Object(Map::from_iter(cells)).to_string() + "\n"
            };
            fs::write(path.with_extension("jsonl"), rows.iter().map(line).collect::<String>()).unwrap();
        }
        Format::Parquet => {
            let array = |name| -> ArrayRef {
                let texts = rows.iter().map(|row| row.get(name));
                match name {
                    "seq" => Arc::new(texts.map(|text| text?.parse::<i64>().ok()).collect::<Int64Array>()),
                    _ => Arc::new(texts.collect::<StringArray>()),
                }
            };
            let times = time_array(Vec::from_iter(rows.iter().map(|row| row.time)));
            let batch =
                RecordBatch::try_from_iter(columns().map(|it| (it, array(it))).chain([("time", times)])).unwrap();
            let groups = WriterProperties::builder().set_max_row_group_row_count(Some(rows.len() / 2 + 1)).build();
            let file = fs::File::create(path.with_extension("parquet")).unwrap();
            let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(groups)).unwrap();
            writer.write(&batch).unwrap();
            writer.close().unwrap();
        }
    }
}

/// In a few files, shuffled or in order of time.
pub fn save(rng: &mut Rng, log: &[Row], formats: &[Format], folder: &Path) {
    let mut rows = log.to_vec();
    rng.shuffle(&mut rows);
    if rng.bool() {
        rows.sort_by_key(|row| row.time);
    }
    fs::create_dir(folder).unwrap();
    for (index, rows) in rows.chunks(log.len().div_ceil(rng.usize(formats.len()..4))).enumerate() {
        save_file(rows, formats[index % formats.len()], &folder.join(index.to_string()));
    }
}
