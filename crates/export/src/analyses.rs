//! Which analyses and tables the folders of an export hold.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use arrow::array::timezone::Tz;
use arrow::compute::kernels::cast_utils::string_to_datetime;
use eventrail_core::Fault;
use eventrail_schema::AGGREGATE;
use eventrail_store::{Folder, StoredTable};
use serde_json::Value;

use crate::catalog::Heading;
use crate::columns::table_name;

/// In characters: what MySQL can index.
const LONGEST_ANALYSIS_NAME: usize = 191;

pub struct ExportOptions {
    /// The name of the one folder's analysis, in place of its own.
    pub name: Option<String>,
    /// Only these tables; all if it is empty.
    pub tables: Vec<String>,
    /// What each table's name starts with.
    pub prefix: String,
}

pub(crate) struct Analysis {
    pub heading: Heading,
    /// By their names in the database.
    pub tables: Vec<(String, StoredTable)>,
}

pub(crate) fn analyses(paths: &[PathBuf], options: &ExportOptions) -> Result<Vec<Analysis>> {
    let (mut analyses, mut owners, mut available) = (Vec::new(), HashMap::new(), Vec::new());
    let paths = paths.iter().map(|path| Folder::results_in(path)).collect::<Result<Vec<_>>>()?.concat();
    for path in &paths {
        let folder = Folder::open(path)?;
        let name = options.name.clone().map_or_else(|| own_name(&folder), Ok)?;
        if !(1..=LONGEST_ANALYSIS_NAME).contains(&name.chars().count()) {
            let help = format!("give a --name of 1 to {LONGEST_ANALYSIS_NAME} characters");
            return Err(Fault::usage(format!("{name:?} cannot name an analysis")).help(help).into());
        }
        if let Some(other) = owners.insert(name.clone(), path) {
            let message = format!("{} and {} would both be named {name:?}", other.display(), path.display());
            return Err(Fault::usage(message).help("export each by itself, with its own --name").into());
        }
        let names = folder.table_names()?;
        if names.is_empty() {
            let help = "name a folder that a stage or a pipeline wrote";
            return Err(Fault::usage(format!("{} holds no tables", path.display())).help(help).into());
        }
        let wanted = names.iter().filter(|table| options.tables.is_empty() || options.tables.contains(table));
        let tables = wanted.map(|table| Ok((table_name(&options.prefix, table)?, folder.table(table)?)));
        let as_of =
            folder.manifest().and_then(|manifest| manifest.receipt.as_of.as_deref()).map(instant).transpose()?;
        let is_result = folder.manifest().is_some_and(|manifest| manifest.stage == AGGREGATE);
        let heading = Heading { analysis: name, as_of, is_result };
        analyses.push(Analysis { heading, tables: tables.collect::<Result<_>>()? });
        available.extend(names);
    }
    available.sort();
    available.dedup();
    if let Some(missing) = options.tables.iter().find(|table| !available.contains(table)) {
        let help = format!("the tables are: {}", available.join(", "));
        return Err(Fault::usage(format!("there is no table `{missing}` to export")).help(help).into());
    }
    Ok(analyses)
}

fn own_name(folder: &Folder) -> Result<String> {
    let summary: Option<Value> =
        folder.document("summary.json")?.map(|json| serde_json::from_slice(&json)).transpose()?;
    Ok(match summary.as_ref().and_then(|summary| summary["name"].as_str()) {
        Some(name) => name.into(),
        None => eventrail_place::real(folder.path())?.file_name().unwrap_or_default().display().to_string(),
    })
}

fn instant(rfc_3339: &str) -> Result<i64> {
    Ok(string_to_datetime(&"+00:00".parse::<Tz>()?, rfc_3339)?.timestamp_micros())
}
