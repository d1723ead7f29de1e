use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::Fault;
use eventrail_core::words::counted;
use eventrail_export::{Address, ExportOptions, Passwords, export};

use crate::args::RunArgs;
use crate::console::Console;

/// Put result tables into PostgreSQL, MySQL or SQLite
///
/// It is one transaction, and each row names its analysis, so a rerun replaces its own rows and nobody sees half.
/// The password comes from PGPASSWORD or MYSQL_PWD. Beyond loopback it uses TLS and checks the certificate: add
/// ?sslrootcert=FILE to the URL for a private authority, or ?sslmode=disable to do without.
#[derive(clap::Args)]
#[command(override_usage = "eventrail export [OPTIONS] <DIR>... <URL>")]
#[command(after_help = "Example:
  eventrail export out/shop sqlite:results.db
  PGPASSWORD=... eventrail export out/shop/results/checkout postgres://analyst@db.example/metrics")]
pub struct Args {
    /// Folders that a stage wrote, or a pipeline's output for all its results; then postgres://USER@HOST:PORT/DATABASE,
    /// mysql://USER@HOST:PORT/DATABASE or sqlite:FILE
    // One list, since clap would refuse a flag between two, in an error that repeats the URL.
    #[arg(value_name = "DIR|URL", required = true)]
    places: Vec<PathBuf>,
    /// The name in the rows' `analysis` column [default: the analysis's, or the folder's]
    #[arg(long, value_name = "ANALYSIS")]
    name: Option<String>,
    /// Export only this table, and leave the others as they are; repeatable [default: all]
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// What the names of the database's tables start with
    #[arg(long, value_name = "TEXT", default_value = "eventrail_")]
    prefix: String,
    #[command(flatten)]
    running: RunArgs,
}

pub fn run(args: Args) -> Result<()> {
    let console = Console::start(args.running)?;
    let order = "give the folders, then the URL";
    let Some((url, folders @ [_, ..])) = args.places.split_last() else {
        return Err(Fault::usage("export needs a folder and a database").help(order).into());
    };
    // An error about a folder would print its name, and this one might hold a password.
    if folders.iter().any(|folder| folder.to_string_lossy().contains("://") && !eventrail_place::is_bucket(folder)) {
        return Err(Fault::usage("a URL stands where a folder should").help(order).into());
    }
    let address = Address::parse(&url.to_string_lossy(), Passwords::from_environment())?;
    let options = ExportOptions { name: args.name, tables: args.tables, prefix: args.prefix };
    for table in export(&console.run, folders, &address, &options)? {
        console.say(&format!("{}: {} of {}", table.table, counted(table.rows, "row"), table.analysis));
        table.warnings.iter().for_each(|warning| console.warn(warning));
    }
    Ok(())
}
