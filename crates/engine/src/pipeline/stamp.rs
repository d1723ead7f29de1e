//! Whether a task's output is up to date.
//!
//! A key stands for all that a task's answer depends on. Raw files count by their size and times, as for Make, and
//! objects by their tags, so that finding nothing to do reads no data.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use eventrail_core::{Fault, Input};
use eventrail_place::{bucket, is_bucket, real};
use eventrail_schema::hash::checksum;
use eventrail_source::list_tagged;
use eventrail_store::{Folder, disk, replace_file_or_object};
use serde_json::{Value, json};

use crate::pipeline::file::Pipeline;
use crate::pipeline::tasks::{Task, Work};

/// Each task's key. It fails if a file that a task reads is missing.
pub fn task_keys(pipeline: &Pipeline, tasks: &[Task<'_>]) -> Result<Vec<String>> {
    let mut sources = Vec::new();
    for (source, place) in pipeline.input.sources.iter().zip(&pipeline.source_places) {
        let files = list_tagged(&source.paths).with_context(|| place.clone())?;
        refuse_own_output(pipeline, &files).with_context(|| place.clone())?;
        sources.push(marks(&files));
    }
    let tables = |input: &Input| input.stream.clone().tables_mut().map(|path| path.clone()).collect::<Vec<_>>();
    sources.push(marks(&list_tagged(&tables(&pipeline.input))?));
    let mut keys: Vec<String> = Vec::new();
    for task in tasks {
        let own = match &task.work {
            Work::Sessionize(input) | Work::Store(input) => json!([input, sources]),
            // Another run may have changed the state, and only the stage can tell.
            Work::Ask(analysis, _) if analysis.question.analysis().is_alone() => never_the_same(),
            Work::Ask(analysis, input) => {
                let files = list_tagged(&[analysis.question.analysis().files(), tables(input)].concat())
                    .with_context(|| analysis.place.clone())?;
                json!([input, analysis.question, marks(&files)])
            }
            Work::Aggregate(analysis, _) => json!(analysis.aggregate),
        };
        let all = json!([env!("CARGO_PKG_VERSION"), own, task.after.map(|before| &keys[before])]);
        keys.push(checksum(all.to_string().as_bytes()));
    }
    Ok(keys)
}

fn refuse_own_output(pipeline: &Pipeline, files: &[(PathBuf, Option<String>)]) -> Result<(), Fault> {
    let Ok(output) = real(&pipeline.output) else { return Ok(()) };
    let written = ["sessions", "sessions.swapped", "analyses", "results", "report.html"].map(|name| output.join(name));
    let is_written = |file: &&PathBuf| real(file).is_ok_and(|file| written.iter().any(|w| file.starts_with(w)));
    files.iter().map(|(file, _)| file).find(is_written).map_or(Ok(()), |file| {
        Err(Fault::usage(format!("this source takes in the pipeline's own output, such as {}", file.display()))
            .help("narrow its path, or put the output elsewhere"))
    })
}

fn marks(files: &[(PathBuf, Option<String>)]) -> Value {
    let mark = |(file, tag): &(PathBuf, Option<String>)| match (tag, eventrail_system::Stamp::of(file)) {
        (Some(tag), _) => json!([file.to_string_lossy(), tag]),
        (None, Some(it)) => json!([file.to_string_lossy(), it.size, it.modified, it.changed]),
        (None, None) => never_the_same(),
    };
    files.iter().map(mark).collect()
}

fn never_the_same() -> Value {
    fastrand::u64(..).into()
}

pub(super) fn stamp_folder(output: &Path, task: &str) -> PathBuf {
    output.join(".stamps").join(task)
}

/// `pipelines/pipeline.mk` keeps its mark beside ours, and it is as stale.
pub(super) fn clear_stamps(output: &Path, task: &str) -> Result<(), Fault> {
    let folder = stamp_folder(output, task);
    if is_bucket(output) {
        return bucket::remove(&[folder.join("run")]);
    }
    for path in ["run", "make"].map(|name| folder.join(name)).iter().filter(|path| path.exists()) {
        fs::remove_file(path).map_err(|error| disk::fault("remove", path, &error))?;
    }
    // It stays if it holds anything else.
    let _ = fs::remove_dir(folder);
    Ok(())
}

/// The record of each task's last run, in a hidden folder of the output.
pub(super) struct Stamps<'a> {
    pub output: &'a Path,
    pub tasks: &'a [Task<'a>],
    pub keys: Vec<String>,
}

impl Stamps<'_> {
    fn folder(&self, task: usize) -> PathBuf {
        stamp_folder(self.output, &self.tasks[task].id)
    }

    /// The key, and what the task read and wrote as they now stand.
    fn stamp(&self, task: usize) -> Option<String> {
        let fingerprint = |task: usize| Some(Folder::open(&self.tasks[task].output).ok()?.fingerprint()?.to_owned());
        let read = self.tasks[task].after.map_or(Some(String::new()), fingerprint)?;
        Some(format!("{} {read} {}\n", self.keys[task], fingerprint(task)?))
    }

    pub fn is_current(&self, task: usize) -> bool {
        let stored = eventrail_place::read(&self.folder(task).join("run")).ok().flatten();
        stored.is_some() && stored == self.stamp(task).map(String::into_bytes)
    }

    /// For a task that is skipped: the run that did it may have failed just after.
    pub fn tidy(&self, task: usize) {
        eventrail_store::tidy(&self.tasks[task].output);
        eventrail_store::tidy(&self.folder(task).join("run"));
    }

    pub fn clear(&self, task: usize) -> Result<(), Fault> {
        clear_stamps(self.output, &self.tasks[task].id)
    }

    pub fn record(&self, task: usize) -> Result<(), Fault> {
        replace_file_or_object(&self.folder(task).join("run"), self.stamp(task).unwrap_or_default().as_bytes())
    }
}
