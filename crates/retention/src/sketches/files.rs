//! Finds stored sketches: a `sketches` table as input, and the set of `--among`.

use std::io::ErrorKind::NotFound;
use std::path::Path;

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::{Fault, Input, Run};
use eventrail_place::{is_file, is_folder};
use eventrail_schema::events::EVENTS;
use eventrail_source::list_files;
use eventrail_store::{Columns, Folder, StoredFile, disk};

use super::set::{Unordered, WHOLE};
use super::sketch::UserSet;
use super::table::is_table;
use crate::tables::SKETCHES;

/// The files of the table that this path stands for: an output that holds it, its own folder, or one file of it.
fn files_at(path: &Path) -> Result<Option<Vec<StoredFile>>> {
    if is_folder(&path.join(EVENTS)) {
        return Ok(None);
    }
    if is_folder(&path.join(SKETCHES)) && Folder::is_ours(path) {
        return Ok(Some(Folder::open(path)?.table(SKETCHES)?.files));
    }
    // What cannot be listed or read here is left for the scan, which says why.
    let loose = || list_files(&[path.into()]).unwrap_or_default().into_iter().map(StoredFile::loose).collect();
    let files = Folder::table_at(path)?.map_or_else(loose, |table| table.files);
    let schema = files.first().filter(|file| is_file(&file.path)).and_then(|file| file.schema().ok());
    Ok(schema.is_some_and(|schema| is_table(&schema)).then_some(files))
}

/// The files of sketches that an input names, unless it names events.
pub fn find(input: &Input) -> Result<Option<Vec<StoredFile>>> {
    let mut paths = input.sources.iter().flat_map(|source| &source.paths);
    let Some(mut files) = paths.next().map(|path| files_at(path)).transpose()?.flatten() else { return Ok(None) };
    for path in paths {
        files.extend(files_at(path)?.ok_or_else(|| {
            Fault::usage(format!("{} is not a table of sketches, as the first input is", path.display()))
                .help("give only events, or only sketches")
        })?);
    }
    Ok(Some(files))
}

pub fn batches(run: &Run, files: &[StoredFile]) -> Result<Vec<RecordBatch>> {
    let mut batches = Vec::new();
    for file in files {
        file.read(Columns::default(), |batch| {
            batches.push(batch);
            Ok(run.check()?)
        })?;
    }
    Ok(batches)
}

fn everyone_in(run: &Run, files: &[StoredFile]) -> Result<UserSet> {
    let mut all = Unordered::default();
    batches(run, files)?.iter().try_for_each(|batch| all.read(batch, &[], true))?;
    UserSet::of(all.rows.iter().filter(|row| row.period == WHOLE).map(|row| &row.sketch))
}

/// The users of `--among`.
pub fn user_set(run: &Run, path: &Path) -> Result<UserSet> {
    let refusal = |cause: anyhow::Error| {
        Fault::data(format!("--among {} holds no theta sketch", path.display()))
            .cause(format!("{cause:#}"))
            .help("name the output of a run with --theta, or a file of a compact theta sketch's bytes")
    };
    let set = match files_at(path)? {
        Some(files) => everyone_in(run, &files),
        None if is_folder(path) => Err(anyhow::anyhow!("it has no table `{SKETCHES}`")),
        None => UserSet::from_bytes(
            &eventrail_place::read(path)?.ok_or_else(|| disk::fault("read", path, &NotFound.into()))?,
        ),
    };
    Ok(set.map_err(refusal)?)
}
