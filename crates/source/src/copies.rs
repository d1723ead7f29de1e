//! Finds the files that repeat another, as a download that was saved twice does.

use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;
use eventrail_core::{Run, SourceOptions};

use crate::files::RawFile;

/// Enough to tell most files apart.
const HEAD_BYTES: u64 = 4 << 10;

/// Splits groups of files by a key, and leaves out those that are then alone or have no key.
fn refined<Key: Hash + Eq + Send>(
    run: &Run,
    groups: Vec<Vec<usize>>,
    key: impl Fn(usize) -> Option<Key> + Sync,
) -> Result<Vec<Vec<usize>>> {
    let files: Vec<(usize, usize)> =
        groups.iter().enumerate().flat_map(|(group, files)| files.iter().map(move |&file| (group, file))).collect();
    let keyed = run.parallel(
        files.len(),
        || Ok(Vec::new()),
        |keyed, index| {
            keyed.extend(key(files[index].1).map(|key| (key, files[index])));
            Ok(())
        },
    )?;
    let mut split: HashMap<_, Vec<usize>> = HashMap::new();
    keyed.into_iter().flatten().for_each(|(key, (group, file))| split.entry((group, key)).or_default().push(file));
    Ok(split.into_values().filter(|files| files.len() > 1).collect())
}

/// Each copy's index and that of the file which is read in its place. A file that cannot be read is no copy: it fails
/// the run when its turn comes.
pub fn copies(run: &Run, files: &[(&SourceOptions, &RawFile)]) -> Result<Vec<(usize, usize)>> {
    let is_compressed =
        |file: usize| [".gz", ".zst", ".gzip", ".zstd"].iter().any(|ending| files[file].1.name.ends_with(ending));
    let by_size = |groups: Vec<Vec<usize>>| {
        let (mut compressed, plain): (Vec<_>, _) =
            groups.into_iter().partition(|group| group.iter().any(|&file| is_compressed(file)));
        compressed.extend(refined(run, plain, |file| Some(files[file].1.size))?);
        anyhow::Ok(compressed)
    };
    let digest = |file: usize, most| files[file].1.digest(run, most).ok().filter(|(length, _)| *length > 0);
    let mut ways: Vec<&SourceOptions> = files.iter().map(|(options, _)| *options).collect();
    ways.dedup();
    let reading = |file: usize| Some((ways.iter().position(|&way| way == files[file].0), &files[file].1.partitions));
    // A table's log says which of its files count.
    let loose = (0..files.len()).filter(|&file| files[file].1.in_table().is_none());
    let groups = by_size(refined(run, vec![loose.collect()], reading)?)?;
    let groups = by_size(refined(run, groups, |file| digest(file, HEAD_BYTES))?)?;
    let mut copies = Vec::new();
    for mut group in refined(run, groups, |file| digest(file, u64::MAX))? {
        // `day.csv` is more likely the first than `day (1).csv`.
        group.sort_by_key(|&file| (files[file].1.name.len(), &files[file].1.name));
        copies.extend(group[1..].iter().map(|&copy| (copy, group[0])));
    }
    copies.sort_unstable();
    Ok(copies)
}
