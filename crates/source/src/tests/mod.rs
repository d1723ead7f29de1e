//! Tests that read whole files, as a stage does.

mod access_logs;
mod columnar;
mod csv;
mod folders;
mod ids;
mod json;
mod keys;
mod live_files;
mod presets;
mod times;
mod typed;
mod workbooks;
mod xes;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, RecordBatch};
use eventrail_core::{Rows, Run, Source, Zone, format_time};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::{Batch, MetAnonymousId, Properties, Reader, Reading, Reject, Request, Sink};

/// Everything that a reader handed over.
#[derive(Debug, Default)]
struct Read {
    /// Sorted, each as `user time event`, then the fields, then `name=value` for each property.
    rows: Vec<String>,
    event_ids: Vec<Option<i64>>,
    /// How many fields were asked for.
    fields: usize,
    /// Each row's number and reason, in order.
    rejects: Vec<(u64, &'static str)>,
    reading: Reading,
}

impl Sink for Read {
    fn batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        let all = Rows::All(batch.usable.len());
        let fields = (0..self.fields).map(|field| batch.field(field, all)).collect::<Result<Vec<_>>>()?;
        let properties = batch.properties(all)?;
        for row in batch.usable.set_indices() {
            let anonymous = || format!("~{}", batch.anonymous_ids.as_ref().unwrap().text(row).unwrap());
            let mut words =
                vec![batch.users.text(row).map_or_else(anonymous, Into::into), format_time(batch.times[row])];
            words.extend(batch.names.iter().map(|names| names.text(row).unwrap().into()));
            words.extend(fields.iter().map(|it| it.get(row).spelt().map_or("-".into(), |it| it.to_string())));
            words.extend(properties.iter().filter_map(|(name, it)| Some(format!("{name}={}", it.get(row).spelt()?))));
            self.rows.push(words.join(" "));
            self.event_ids.extend(batch.event_ids.iter().map(|ids| ids.is_valid(row).then(|| ids.value(row))));
        }
        Ok(())
    }

    fn wants_rejects(&self) -> bool {
        true
    }

    fn rejects(&mut self, rejects: &[Reject]) -> Result<()> {
        self.rejects.extend(rejects.iter().map(|reject| (reject.row, &*reject.reason.to_string().leak())));
        Ok(())
    }
}

impl Read {
    fn remarks(&self) -> String {
        [&self.reading.receipt.notes[..], &self.reading.receipt.warnings].concat().join("\n")
    }

    #[track_caller]
    fn warning(&self, code: &str) -> String {
        let found = self.reading.receipt.remarks().into_iter().find(|it| it.is_warning && it.code == code);
        found.unwrap_or_else(|| panic!("no {code} in: {}", self.remarks())).to_string()
    }
}

/// A folder of files, and how to read it.
struct Files {
    folder: tempfile::TempDir,
    paths: Vec<PathBuf>,
    options: Value,
    request: Request,
    run: Run,
    zone: Zone,
    home: Option<PathBuf>,
}

fn file(contents: impl AsRef<[u8]>) -> Files {
    files().with("events", contents)
}

fn files() -> Files {
    let folder = tempfile::Builder::new().prefix("events").tempdir().unwrap();
    let request = Request { names: true, properties: Properties::All, ..Request::default() };
    let mut run = Run::default();
    run.threads = 3;
    Files {
        paths: vec![folder.path().into()],
        folder,
        options: json!({}),
        request,
        run,
        zone: Zone::default(),
        home: None,
    }
}

impl Files {
    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    fn options(self, options: Value) -> Self {
        Self { options, ..self }
    }

    /// Asks for these in place of the properties.
    fn fields(mut self, fields: &[&str]) -> Self {
        self.request.fields = fields.iter().map(|&field| field.into()).collect();
        self.request.properties = Properties::None;
        self
    }

    fn try_read(&self) -> Result<Read> {
        let mut source = Source::new(&self.paths, serde_json::from_value(self.options.clone()).unwrap());
        source.home = self.home.clone();
        let reader = Reader::open(&self.run, &[source], &self.zone)?;
        let read = || {
            reader.read(&self.run, &self.request, || Ok(Read { fields: self.request.fields.len(), ..Read::default() }))
        };
        let (sinks, reading) =
            read().or_else(|error| if error.is::<MetAnonymousId>() { read() } else { Err(error) })?;
        let mut all = Read { reading, ..Read::default() };
        for sink in sinks {
            all.rows.extend(sink.rows);
            all.event_ids.extend(sink.event_ids);
            all.rejects.extend(sink.rejects);
        }
        all.rows.sort();
        all.rejects.sort();
        let receipt = &all.reading.receipt;
        assert_eq!(receipt.rows_set_aside(), all.rejects.len() as u64);
        assert_eq!(receipt.rows_read, all.rows.len() as u64 + receipt.rows_set_aside() + receipt.rows_filtered());
        Ok(all)
    }

    #[track_caller]
    fn read(&self) -> Read {
        self.try_read().unwrap()
    }

    #[track_caller]
    fn rows(&self) -> Vec<String> {
        self.read().rows
    }

    #[track_caller]
    fn fails(&self, words: &[&str]) {
        let message = format!("{:#}", self.try_read().unwrap_err());
        assert!(words.iter().all(|word| message.contains(word)), "wanted {words:?} in: {message}");
        assert!(!message.contains(|it: char| it.is_control() && it != '\n'), "{message:?}");
    }
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn parquet(columns: Vec<(&str, ArrayRef)>, group_rows: usize) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}
