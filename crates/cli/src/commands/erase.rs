use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray};
use eventrail_core::Fault;
use eventrail_core::words::{counted, excerpt};
use eventrail_engine::{EraseOptions, Erased, erase};
use eventrail_schema::AGGREGATE;

use crate::args::{FormatArgs, RunArgs};
use crate::console::Console;

/// Remove people from stores, states and the stages' folders
///
/// Every row goes, under all of a person's linked ids, and a store or state keeps them out from then on. Results, sketches and
/// reports are made again if what they were made from is given too; otherwise they are named, and it exits 1. Raw files
/// are named, and never changed.
#[derive(clap::Args)]
#[command(after_help = "Example:
  eventrail erase store out/shop --user ann@example.com
  eventrail erase store --users requests.csv")]
pub struct Args {
    /// Folders that Eventrail wrote, folders that hold such, and reports
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    options: EraseOptions,
    #[command(flatten)]
    printing: FormatArgs,
    #[command(flatten)]
    running: RunArgs,
}

pub fn run(args: Args) -> Result<()> {
    let console = Console::start(args.running)?;
    let erasure = erase(&console.run, &args.folders, &args.options)?;
    let mut stale: Vec<&Path> = erasure.folders.iter().filter(|it| it.is_stale).map(|it| it.folder.as_path()).collect();
    let results = erasure.folders.iter().filter(|it| it.kind == AGGREGATE && !it.is_stale);
    let results: Vec<&Path> = results.map(|it| it.folder.as_path()).collect();
    console.say(&format!("erased {}", counted(erasure.ids as u64, "id")));
    let mut unchanged = Vec::new();
    for file in &erasure.untouched {
        match eventrail_report::sources(file, &results)?.map(|fitting| chosen(file, fitting)) {
            None => unchanged.push(file.as_path()),
            Some(None) => stale.push(file),
            Some(Some(results)) => {
                eventrail_report::write(&results, file)?;
                console.say(&format!("wrote {}", file.display()));
            }
        }
    }
    if !unchanged.is_empty() {
        console.warn(&format!("not changed, and may still have them: {}", by_folder(&unchanged)));
    }
    erasure.unseen.iter().for_each(|id| console.warn(&format!("no folder had the id `{}`", excerpt(id))));
    for id in &erasure.ordinary {
        console.warn(&format!("other people's rows keep `{}`, which seems to be an ordinary value there", excerpt(id)));
    }
    console.rows(args.printing, &table(&erasure.folders)?.into())?;
    if stale.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = stale.iter().map(|path| path.to_string_lossy()).collect();
    Err(Fault::data(format!("these may still count the people: {}", names.join(", ")))
        .cause("they hold results or sketches, and what they were made from was not given")
        .help("erase again with those folders too, or make these again, or remove them")
        .into())
}

/// Files in order. No folder goes unnamed, but many files of one are counted.
fn by_folder(files: &[&Path]) -> String {
    const MOST_NAMED: usize = 3;
    let of_folder = |files: &[&Path]| {
        let named: Vec<_> = files.iter().take(MOST_NAMED).map(|file| file.to_string_lossy()).collect();
        match files.len() - named.len() {
            0 => named.join(", "),
            more => format!("{} and {} beside them", named.join(", "), counted(more as u64, "more file")),
        }
    };
    files.chunk_by(|a, b| a.parent() == b.parent()).map(of_folder).collect::<Vec<_>>().join("; ")
}

/// The one folder for each analysis of a report. Of several that fit, it is the one under the report's own folder.
fn chosen(report: &Path, fitting: Vec<Vec<&Path>>) -> Option<Vec<PathBuf>> {
    let only = |mut folders: Vec<&Path>| {
        if folders.len() > 1 {
            folders.retain(|folder| report.parent().is_some_and(|home| folder.starts_with(home)));
        }
        (folders.len() == 1).then(|| folders[0].into())
    };
    fitting.into_iter().map(only).collect()
}

fn table(folders: &[Erased]) -> Result<RecordBatch> {
    let columns: [(&str, ArrayRef); 4] = [
        ("folder", Arc::new(StringArray::from_iter_values(folders.iter().map(|it| it.folder.to_string_lossy())))),
        ("kind", Arc::new(StringArray::from_iter_values(folders.iter().map(|it| &it.kind)))),
        ("rows_removed", Arc::new(Int64Array::from_iter_values(folders.iter().map(|it| it.rows_removed as i64)))),
        ("done", Arc::new(BooleanArray::from_iter(folders.iter().map(|it| Some(!it.is_stale))))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}
