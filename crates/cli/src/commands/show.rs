use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::Fault;
use eventrail_core::flags::keys;
use eventrail_core::words::{counted, harmless};
use eventrail_schema::{MANIFEST, Manifest};
use eventrail_store::Folder;

use crate::args::{Format, FormatArgs, RunArgs};
use crate::console::Console;
use crate::print::receipt_lines;

const FIRST_ROWS: usize = 5;
const LISTED_INPUTS: usize = 3;

/// Print what an output folder holds: how it was made, and the first rows of each table
#[derive(clap::Args)]
#[command(after_help = "Example:
  eventrail show out/sessions
  eventrail show out/funnel --table attempts --format csv")]
pub struct Args {
    /// A folder that a stage wrote with -o
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Print only this table, whole and in order
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// How many rows of a table to print [default: 5, or all with --table]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    /// First check every byte of every file against the manifest
    #[arg(long)]
    verify: bool,
    /// Print only the tables' names, as JSON
    #[arg(long, hide = true)]
    names: bool,
    #[command(flatten)]
    printing: FormatArgs,
}

pub fn run(args: Args) -> Result<()> {
    let console = Console::start(RunArgs::default())?;
    crate::signals::nothing_to_tidy();
    let folder = Folder::open(&args.folder)?;
    if args.verify {
        folder.verify(&console.run)?;
        console.say("every file matches the manifest");
    }
    if let Some(name) = &args.table {
        folder.check_is_one_output()?;
        let mut rows = folder.table(name)?.in_order(&console.run, |batch| Ok(batch.clone()))?;
        rows.truncate(args.rows.unwrap_or(usize::MAX));
        return console.rows(args.printing, &rows);
    }
    let names = folder.table_names()?;
    if args.names {
        return console.text(&serde_json::to_string(&names)?);
    }
    if names.is_empty() && folder.manifest().is_none() {
        let fault = Fault::usage(format!("{} has no {MANIFEST} and no tables", args.folder.display()));
        let help = if Folder::is_ours(&args.folder.join("..")) {
            "name the folder above it, and this one with --table"
        } else {
            "name a folder that a stage wrote with -o; `eventrail inspect` reads raw files"
        };
        return Err(fault.help(help).into());
    }
    folder.check_is_one_output()?;
    if args.printing.format != Format::Table {
        let fault = Fault::usage("--format csv and json print one table");
        return Err(fault.help(format!("add --table with one of {}", names.join(", "))).into());
    }
    let about = folder.manifest().map_or_else(|| vec![format!("no {MANIFEST}")], describe);
    about.iter().try_for_each(|line| console.text(&harmless(line)))?;
    for name in names {
        let table = folder.table(&name)?;
        let rows = table.rows().map(|rows| counted(rows, "row") + " in ").unwrap_or_default();
        console.text(&format!("\n{}: {rows}{}", harmless(&name), counted(table.files.len() as u64, "file")))?;
        console.rows(args.printing, &table.first_rows(&console.run, args.rows.unwrap_or(FIRST_ROWS))?)?;
    }
    Ok(())
}

fn describe(manifest: &Manifest) -> Vec<String> {
    let mut lines = vec![format!("written by {}, in format version {}", manifest.stage, manifest.format_version)];
    let mut inputs: Vec<String> =
        manifest.inputs.iter().take(LISTED_INPUTS).map(|input| input.path.display().to_string()).collect();
    inputs.extend(manifest.inputs.len().checked_sub(LISTED_INPUTS + 1).map(|more| format!("and {} more", more + 1)));
    lines.extend((!inputs.is_empty()).then(|| format!("from {}", inputs.join(", "))));
    for (key, value) in manifest.settings.iter().chain(&keys(&manifest.stream)) {
        lines.push(format!("  {key}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
    }
    lines.extend(receipt_lines(&manifest.receipt));
    lines.extend(manifest.receipt.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines.extend(manifest.documents.iter().map(|(name, entry)| format!("{name}: {}", counted(entry.size, "byte"))));
    lines
}
