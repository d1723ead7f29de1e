//! What `std::fs` does for the disk, for any path. As there, a test that cannot be made is false.

use std::path::{Path, PathBuf};
use std::{fs, io};

use eventrail_core::Fault;

use crate::address::{is_bucket, is_remote, sealed, shown};
use crate::bucket;
use crate::object::Object;

/// The same from any working folder, and with no secret in it.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    if is_remote(path) { Ok(sealed(path)) } else { std::path::absolute(path) }
}

/// Absolute, and with its links followed.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    if is_remote(path) { Ok(sealed(path)) } else { fs::canonicalize(path) }
}

/// None for all but a plain file.
pub fn file_size(path: &Path) -> Option<u64> {
    if is_remote(path) {
        return Some(Object::find(path).ok()??.size);
    }
    Some(path.metadata().ok().filter(fs::Metadata::is_file)?.len())
}

pub fn is_file(path: &Path) -> bool {
    file_size(path).is_some()
}

pub fn is_folder(path: &Path) -> bool {
    if is_bucket(path) { bucket::peek(&[path.into()]).is_ok_and(|found| !found[0].is_empty()) } else { path.is_dir() }
}

pub fn exists(path: &Path) -> bool {
    if is_remote(path) { is_file(path) || is_folder(path) } else { path.exists() }
}

/// Those directly in a folder, in order.
pub fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    if is_bucket(folder) {
        return bucket::folders_in(folder);
    }
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|error| on_disk("list", folder, &error))?;
    paths.retain(|path| path.is_dir());
    paths.sort();
    Ok(paths)
}

/// A small file, unless there is none.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>, Fault> {
    if is_remote(path) {
        return Ok(bucket::get(path)?.map(|(bytes, _)| bytes));
    }
    path.exists().then(|| fs::read(path)).transpose().map_err(|error| on_disk("read", path, &error))
}

fn on_disk(action: &str, path: &Path, error: &io::Error) -> Fault {
    Fault::data(format!("cannot {action} {}", shown(path))).cause(error).help("check its permissions, and the disk")
}

/// For what needs locks and renames. `user` is the flag or the command that does.
pub fn require_disk(path: &Path, user: &str) -> Result<(), Fault> {
    if !is_remote(path) {
        return Ok(());
    }
    Err(Fault::usage(format!("{user} cannot work in {}", shown(path)))
        .cause("it needs a file system's locks and renames")
        .help("name a folder on a disk"))
}
