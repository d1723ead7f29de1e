//! The temporary file that holds a copy of an input.

use std::fs::File;
use std::io;

use eventrail_core::{Fault, Run};

pub fn cannot_spool(run: &Run, error: io::Error) -> Fault {
    Fault::data(format!("cannot copy the input to {}", run.temp_dir.display()))
        .cause(error)
        .help("give --temp-dir a folder with room for it")
}

/// A file with no name, which no exit can leave behind.
pub fn spool_file(run: &Run) -> Result<File, Fault> {
    tempfile::tempfile_in(&run.temp_dir).map_err(|error| cannot_spool(run, error))
}
