//! The logs by which a folder is known to be a table.

use std::fs;
use std::path::{Path, PathBuf};

use eventrail_core::Fault;
use eventrail_core::words::harmless;
use eventrail_place::bucket;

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

    pub fn on_disk(table: &Path) -> Option<Self> {
        let mut metadata = fs::read_dir(table.join(Self::ICEBERG.folder)).into_iter().flatten().flatten();
        let is_iceberg = metadata.any(|entry| Self::holding(&entry.path()).is_some_and(|it| it.1 == Self::ICEBERG));
        Self::ALL
            .into_iter()
            .find(|log| if *log == Self::ICEBERG { is_iceberg } else { table.join(log.folder).is_dir() })
    }

    pub fn in_bucket(table: &Path) -> Result<Option<Self>, Fault> {
        let files = bucket::peek(&Self::ALL.map(|log| table.join(log.folder)))?.concat();
        Ok(files.iter().filter_map(|file| Self::holding(file)).find(|(own, _)| own == table).map(|(_, log)| log))
    }

    pub fn refusal(self, table: &Path) -> Fault {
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
