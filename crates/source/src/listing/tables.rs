//! Folders whose log decides which files count. They keep files that the table has removed or never took in.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use eventrail_core::{Fault, Listed};
use eventrail_database::is_database;
use eventrail_delta::latest;
use eventrail_place::{Object, is_bucket, is_folder, is_remote};

use super::logs::Log;
use super::{Listing, normalised};
use crate::files::{STANDARD_INPUT, listed};

/// What a listing would now tell of a file that an earlier one found.
pub fn listed_again(file: &Path) -> Result<Option<Arc<Listed>>> {
    let is_table = |above: &&Path| is_folder(&above.join(eventrail_delta::LOG));
    let Some(table) = file.ancestors().skip(1).find(is_table) else {
        return Ok(if is_remote(file) { Object::find(file)?.map(listed) } else { None });
    };
    Ok(latest(table)?.files.into_iter().find(|(path, _)| path == file).map(|(_, listed)| listed.into()))
}

impl Listing {
    pub(super) fn add_table(&mut self, table: &Path) -> Result<()> {
        if !self.tables.iter().any(|(known, _)| known == table) {
            let found = latest(table)?;
            for (path, listed) in found.files {
                self.listed.insert(path.clone(), listed.into());
                self.files.push(path);
            }
            self.tables.push((table.into(), found.id));
        }
        Ok(())
    }

    fn log_of(&self, folder: &Path) -> Result<Option<Log>, Fault> {
        match self.searched.iter().find(|(searched, _)| folder.starts_with(searched)) {
            Some((_, logs)) => Ok(logs.get(folder).copied()),
            None if is_bucket(folder) => Log::in_bucket(folder),
            None => Ok(Log::on_disk(folder)),
        }
    }

    /// Fails on a file of a table that was not reached through its log.
    pub(super) fn refuse_parts_of_tables(&self) -> Result<()> {
        let (mut checked, mut files) = (HashSet::new(), HashSet::new());
        for file in self.files.iter().filter(|file| file.as_os_str() != STANDARD_INPUT && !is_database(file)) {
            // One that comes twice was named beside its table.
            let is_live = self.listed.get(file).is_some_and(|listed| listed.table.is_some()) && files.insert(file);
            if is_live || (is_remote(file) && !is_bucket(file)) {
                continue;
            }
            // A table keeps Parquet in folders of any name. Other files are its own only in folders that look like partitions.
            let is_parquet = file.extension().is_some_and(|ending| ending == "parquet");
            let is_new =
                |it: &&Path| is_bucket(it) == is_bucket(file) && checked.insert((it.to_path_buf(), is_parquet));
            for folder in normalised(file)?.ancestors().skip(1).take_while(is_new) {
                if let Some(log) = self.log_of(folder)? {
                    return Err(log.refusal(folder).into());
                }
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                let is_partition = name.contains('=') || name.starts_with(|it: char| it.is_ascii_digit());
                if !(is_parquet || is_partition || name == "data") {
                    break;
                }
            }
        }
        Ok(())
    }
}
