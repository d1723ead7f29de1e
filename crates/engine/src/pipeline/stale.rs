//! What a pipeline's output holds of analyses that its file no longer has.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use eventrail_place::{folders_in, is_folder};
use eventrail_store::{Folder, remove_output};

use super::Pipeline;
use crate::aggregate::NAME;
use crate::pipeline::stamp::{clear_stamps, stamp_folder};
use crate::pipeline::tasks::{ANALYSES, RESULTS};

/// The names under `results` or `analyses` that the file lacks.
fn unnamed(pipeline: &Pipeline) -> BTreeSet<String> {
    let folders = [RESULTS, ANALYSES].into_iter().flat_map(|part| folders_in(&pipeline.output.join(part))).flatten();
    let ours = folders.filter(|folder| Folder::is_ours(folder));
    let names = ours.filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned()));
    names.filter(|name| pipeline.analyses.iter().all(|analysis| analysis.name != *name)).collect()
}

/// Removes what a pipeline wrote for analyses that were since renamed or taken out, so that none is exported or
/// reported as current. Returns those folders. One that a user put there with a command of their own stays.
pub fn remove_stale(pipeline: &Pipeline) -> Result<Vec<PathBuf>> {
    let mut removed = Vec::new();
    for name in unnamed(pipeline) {
        let ids = [ANALYSES, RESULTS].map(|part| format!("{part}/{name}"));
        let results = Folder::open(&pipeline.output.join(&ids[1])).ok();
        let is_named = results
            .as_ref()
            .and_then(Folder::manifest)
            .is_some_and(|it| it.facts.get(NAME).is_some_and(|own| *own == *name));
        for id in ids.iter().filter(|id| is_named || is_folder(&stamp_folder(&pipeline.output, id))) {
            let folder = pipeline.output.join(id);
            if Folder::is_ours(&folder) {
                remove_output(&folder)?;
                removed.push(folder);
            }
            clear_stamps(&pipeline.output, id)?;
        }
    }
    Ok(removed)
}

/// The results that the file does not name, and that no pipeline wrote.
pub(super) fn leftovers(pipeline: &Pipeline) -> Vec<PathBuf> {
    unnamed(pipeline)
        .iter()
        .map(|name| pipeline.output.join(RESULTS).join(name))
        .filter(|path| Folder::is_ours(path))
        .collect()
}
