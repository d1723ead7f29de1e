use std::path::PathBuf;

use anyhow::Result;
use eventrail_store::Folder;

use crate::args::RunArgs;
use crate::console::Console;

/// Draw analyses as one web page to share
///
/// The page is a single file. It makes no network request, and holds no user's id and no absolute path of a file.
#[derive(clap::Args)]
#[command(after_help = "Example:
  segment demo/events --step visit --step signup --step purchase --context all -o signup
  aggregate signup -o results/signup
  eventrail report results/signup -o report.html")]
pub struct Args {
    /// Folders that aggregate wrote, in the order in which the page lists them; or a pipeline's output
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// The page to write; only an earlier report is replaced
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Print nothing
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(args: Args) -> Result<()> {
    let console = Console::start(RunArgs { quiet: args.quiet, ..RunArgs::default() })?;
    let folders = args.folders.iter().map(|folder| Folder::results_in(folder)).collect::<Result<Vec<_>>>()?;
    eventrail_report::write(&folders.concat(), &args.output)?;
    console.say(&format!("wrote {}", args.output.display()));
    Ok(())
}
