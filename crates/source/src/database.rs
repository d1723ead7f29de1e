//! A database as an input. Its query runs once, into a temporary file, so that every pass sees the same rows.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::{Fault, Run, SourceOptions};
use eventrail_database::{Passwords, Query, is_database};
use eventrail_place::sealed;

use crate::files::{STANDARD_INPUT, spool};
use crate::handle::Handle;
use crate::pipe::Pipe;

/// A path or a URL as it would be meant in the folder `base`, with no secret in it.
pub fn resolved(text: &str, base: &Path) -> PathBuf {
    sealed(&eventrail_database::resolved(text, base))
}

/// The same input from any working folder.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    match path.to_str() {
        Some(STANDARD_INPUT | "") => Ok(path.into()),
        Some(url) if is_database(path) || url.contains("://") => Ok(resolved(url, &std::env::current_dir()?)),
        _ => Ok(std::path::absolute(path)?.components().collect()),
    }
}

pub fn check_flags(paths: &[PathBuf], options: &SourceOptions) -> Result<(), Fault> {
    if (options.query.is_none() && options.from_table.is_none()) || paths.iter().any(|path| is_database(path)) {
        return Ok(());
    }
    Err(Fault::usage("--query and --from-table need a database as the input")
        .help("write postgres://USER@HOST:PORT/DATABASE, mysql://USER@HOST:PORT/DATABASE or sqlite:FILE"))
}

/// What to call the rows, and the rows as Arrow.
pub fn fetch(run: &Run, url: &Path, options: &SourceOptions) -> Result<(String, Handle)> {
    let (table, sql) = (options.from_table.as_deref(), options.query.as_deref());
    let query = Query::new(&url.to_string_lossy(), table, sql, Passwords::from_environment())?;
    let (name, (reader, mut writer)) = (query.to_string(), io::pipe()?);
    // A cancelled run does not wait for a server that is silent.
    let copying = std::thread::Builder::new().spawn(move || query.copy(&mut writer))?;
    let rows = spool(run, Pipe::new(|| Ok(reader))?)?;
    copying.join().map_err(|panic| Fault::from_panic(&*panic))??;
    Ok((name, rows))
}
