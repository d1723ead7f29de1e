//! Folders whose log decides which files count. They keep files that the table has removed or never took in.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use eventrail_core::words::harmless;
use eventrail_core::{Fault, Listed};
use eventrail_database::is_database;
use eventrail_delta::live_files;
use eventrail_place::{Object, bucket, is_bucket, is_folder, is_remote};

use super::{Listing, normalised};
use crate::files::{STANDARD_INPUT, listed};

#[derive(Clone, Copy, PartialEq)]
pub struct Log {
    folder: &'static str,
    /// What it makes of the folder above it.
    kind: &'static str,
}

impl Log {
    pub const DELTA: Self = Self { folder: eventrail_delta::LOG, kind: "a Delta table" };
    const ICEBERG: Self = Self { folder: "metadata", kind: "an Iceberg table" };
    const ALL: [Self; 4] = [
        Self::DELTA,
        Self { folder: ".hoodie", kind: "a Hudi table" },
        Self { folder: "_spark_metadata", kind: "the output of a Spark stream" },
        Self::ICEBERG,
    ];

    /// The table and the log that this file is part of.
    pub fn holding(file: &Path) -> Option<(PathBuf, Self)> {
        // Iceberg's folder has a name that anyone might use.
        let name = file.file_name()?.to_string_lossy();
        let is_icebergs = name.contains(".metadata.json") || name.ends_with("-m0.avro");
        file.ancestors().skip(1).enumerate().find_map(|(depth, above)| {
            let log = Self::ALL.into_iter().find(|log| above.ends_with(log.folder))?;
            (log != Self::ICEBERG || (depth == 0 && is_icebergs)).then_some((above.parent()?.into(), log))
        })
    }

    fn on_disk(table: &Path) -> Option<Self> {
        let mut metadata = fs::read_dir(table.join(Self::ICEBERG.folder)).into_iter().flatten().flatten();
        let is_iceberg = metadata.any(|entry| Self::holding(&entry.path()).is_some_and(|it| it.1 == Self::ICEBERG));
        Self::ALL
            .into_iter()
            .find(|log| if *log == Self::ICEBERG { is_iceberg } else { table.join(log.folder).is_dir() })
    }

    fn in_bucket(table: &Path) -> Result<Option<Self>, Fault> {
        let files = bucket::peek(&Self::ALL.map(|log| table.join(log.folder)))?.concat();
        Ok(files.iter().filter_map(|file| Self::holding(file)).find(|(own, _)| own == table).map(|(_, log)| log))
    }

    fn refusal(self, table: &Path) -> Fault {
        let (table, Self { folder, kind }) = (harmless(&table.to_string_lossy()).into_owned(), self);
        Fault::data(format!("{table} is {kind}, which cannot be read as plain files"))
            .cause(format!("its `{folder}` says which files count, and reading them all could count rows twice"))
            .help(if self == Self::DELTA {
                "name the table's own folder, and narrow it with --where or --from"
            } else {
                "export the table's rows as plain Parquet, with the program that wrote it"
            })
    }
}

pub fn is_delta_table(folder: &Path) -> Result<bool, Fault> {
    Ok(!bucket::peek(&[folder.join(Log::DELTA.folder)])?.concat().is_empty())
}

/// What a listing would now tell of a file that an earlier one found.
pub fn listed_again(file: &Path) -> Result<Option<Arc<Listed>>> {
    let is_table = |above: &&Path| is_folder(&above.join(Log::DELTA.folder));
    let Some(table) = file.ancestors().skip(1).find(is_table) else {
        return Ok(if is_remote(file) { Object::find(file)?.map(listed) } else { None });
    };
    Ok(live_files(table)?.into_iter().find(|(path, _)| path == file).map(|(_, listed)| listed.into()))
}

impl Listing {
    pub(super) fn add_table(&mut self, table: &Path) -> Result<()> {
        if !self.tables.iter().any(|known| known == table) {
            for (path, listed) in live_files(table)? {
                self.listed.insert(path.clone(), listed.into());
                self.files.push(path);
            }
            self.tables.push(table.into());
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
