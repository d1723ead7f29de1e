//! The parts of a store's next version, while it is being built.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use eventrail_core::flags::{path_word, shell_line};
use eventrail_core::{Fault, Run, Zone, lock};
use eventrail_store::{Output, StoredFile, Table};

use super::format::{Part, schema};

/// A question holds a part of each run at a time, and pays for each part's dictionaries.
const PART_ROWS: u64 = 256 << 10;
const PART_BYTES: u64 = 16 << 20;
const LEAST_ROWS: u64 = 8;

/// What the parts that are held at once may take. Under the least budgets, the process takes more in any case.
pub fn room(run: &Run) -> u64 {
    run.memory.max(16 << 20) as u64 / 2
}

/// Ends a change that met a damaged part. It can be made again once every part has been checked.
#[derive(Debug)]
pub struct MetDamage;

impl fmt::Display for MetDamage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a part of the store is damaged, which `sessionize --state` with no input rebuilds")
    }
}

pub fn damaged(store: &Path, part: &Path) -> Fault {
    let command = shell_line(&["sessionize".into(), "--state".into(), path_word(store)]);
    Fault::data(format!("{} is damaged", part.display()))
        .cause("it is missing, or does not match the manifest's checksums")
        .help(format!("`{command}` rebuilds it from its raw files"))
}

/// Puts an error down to a part of a store, if that is damaged.
pub fn blamed(store: &Path, part: &StoredFile, error: anyhow::Error) -> anyhow::Error {
    if part.verify().is_ok() { error } else { damaged(store, &part.path).into() }
}

/// The outcome of reading a file, with any error put down to damage if it is damaged.
pub fn if_sound<T>(file: &StoredFile, outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| file.verify().context(MetDamage).and(Err(error)))
}

pub struct Parts<'a> {
    pub run: &'a Run,
    pub output: Output,
    pub list: Mutex<Vec<Part>>,
    pub zone: Zone,
    pub next_run: AtomicU64,
}

impl Parts<'_> {
    pub fn table(&self, name: &str) -> Result<Table> {
        self.output.table(name, schema(name), &[]).context("a store is always kept")
    }

    pub fn all(&self) -> Vec<Part> {
        lock(&self.list).clone()
    }

    /// The run's resources, with so many of its threads and at least one.
    pub fn on_threads(&self, threads: usize) -> Run {
        let mut run = self.run.clone();
        run.threads = threads.min(run.threads).max(1);
        run
    }

    pub fn new_run(&self) -> u64 {
        self.next_run.fetch_add(1, Ordering::Relaxed)
    }

    /// How many parts so many rows and bytes should make.
    pub fn count_for(&self, rows: u64, bytes: u64) -> usize {
        let times = |all: u64, each: u64| (all + each / 2) / each;
        let each_bytes = (self.run.memory as u64 / 128).clamp(1, PART_BYTES);
        times(rows, PART_ROWS).max(times(bytes, each_bytes)).min(rows / LEAST_ROWS).max(1) as usize
    }

    pub fn file(&self, part: &Part) -> Result<StoredFile> {
        Ok(self.table(part.table())?.file(&part.path))
    }

    pub fn discard(&self, part: &Part) -> Result<()> {
        lock(&self.list).retain(|own| own.path != part.path);
        self.table(part.table())?.discard(&part.path)
    }
}
