//! Replacing the rows of some analyses, all at once or not at all.

use std::path::PathBuf;

use anyhow::{Context, Result};
use eventrail_core::{Fault, FaultKind, Run};
use eventrail_database::{Address, cause_of};

use crate::analyses::{Analysis, ExportOptions, analyses};
use crate::catalog::{CATALOG, Catalog};
use crate::columns::table_name;
use crate::copy::Placed;
use crate::database::Database;
use crate::drivers::connect;

/// One table of one analysis, as it now stands in the database.
pub struct Exported {
    pub analysis: String,
    pub table: String,
    pub rows: u64,
    /// What is not where a query would look for it, a sentence each.
    pub warnings: Vec<String>,
}

pub fn export(run: &Run, folders: &[PathBuf], address: &Address, options: &ExportOptions) -> Result<Vec<Exported>> {
    let catalog = table_name(&options.prefix, CATALOG)?;
    let analyses = analyses(folders, options)?;
    let asked: Vec<String> = options.tables.iter().map(|table| format!("{}{table}", options.prefix)).collect();
    let mut database = connect(address)?;
    let exported =
        replace(run, &mut *database, &catalog, &analyses, &asked).map_err(|error| match error.downcast::<Fault>() {
            Ok(fault) => fault,
            Err(error) if Fault::kind_of(&error) == FaultKind::Interrupted => Fault::interrupted(),
            Err(error) => Fault::data(format!("cannot export to {address}")).cause(cause_of(&error)).help(
                "no row was changed: check the connection, the free space and this user's rights, then export again",
            ),
        })?;
    // The server may have committed, and only its answer be lost.
    database.execute("COMMIT").map_err(|error| {
        Fault::data(format!("cannot confirm the export to {address}"))
            .cause(cause_of(&error))
            .help("it holds either all the earlier rows or all the new ones: export again")
    })?;
    Ok(exported)
}

/// Does all but commit. `asked` has the tables to which the export is narrowed, if it is.
fn replace(
    run: &Run,
    database: &mut dyn Database,
    catalog: &str,
    analyses: &[Analysis],
    asked: &[String],
) -> Result<Vec<Exported>> {
    database.lock()?;
    let catalog = Catalog::open(database, catalog)?;
    let mut placed = Vec::new();
    for analysis in analyses {
        let tables = analysis.tables.iter().map(|(table, stored)| {
            Placed::new(run, database, table, stored).with_context(|| format!("in the table {table}"))
        });
        placed.push(tables.collect::<Result<Vec<_>>>()?);
    }

    database.begin_rows()?;
    let mut exported = Vec::new();
    for (Analysis { heading, tables }, placed) in analyses.iter().zip(&placed) {
        catalog.clear(database, heading, asked, &placed.iter().flat_map(Placed::parts).collect::<Vec<_>>())?;
        for ((table, _), placed) in tables.iter().zip(placed) {
            let analysis = heading.analysis.clone();
            let rows = placed.copy(run, database, &analysis).with_context(|| format!("in the table {table}"))?;
            placed.parts().iter().try_for_each(|part| catalog.add(database, heading, part, rows))?;
            exported.push(Exported { warnings: placed.warnings(&analysis), analysis, table: table.clone(), rows });
        }
    }
    run.check()?;
    Ok(exported)
}
