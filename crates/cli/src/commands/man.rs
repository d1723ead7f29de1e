use std::path::PathBuf;

use anyhow::Result;
use eventrail_store::disk;

/// Write a man page for every binary and command
#[derive(clap::Args)]
#[command(after_help = "Example:
  eventrail man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder for the pages
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    disk::create_folder(&args.folder)?;
    for binary in super::binaries() {
        clap_mangen::generate_to(binary, &args.folder)
            .map_err(|error| disk::fault("write in", &args.folder, &error))?;
    }
    Ok(())
}
