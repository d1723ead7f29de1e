//! What Linux, macOS and Windows each do in a way of their own. No other crate asks which system it is on.
//!
//! The guarantees are stated here, and `unix` and `windows` each keep them. Only Linux's code is run by tests.

#[cfg(test)]
mod tests;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod this;

use std::ffi::c_int;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use memmap2::MmapRaw;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

/// Tells, without reading a file, that it has not changed. Ledgers store it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    pub size: u64,
    /// Seconds since 1970, and nanoseconds.
    pub modified: (i64, i64),
    /// The last change of any kind, which setting a file's times does not hide.
    pub changed: (i64, i64),
}

impl Stamp {
    /// None for all but a plain file.
    pub fn of(path: &Path) -> Option<Self> {
        this::stamp(path, &path.metadata().ok().filter(Metadata::is_file)?).ok()
    }

    /// For a file that has a version number in place of times.
    pub fn of_version(version: u64, size: u64) -> Self {
        Self { inode: version, size, modified: (0, 0), changed: (0, 0) }
    }
}

/// Whether an open file or folder is still the one that has this path.
pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    this::is_at(file, path)
}

/// Whether this is a file that has another name too.
pub fn is_linked(path: &Path) -> bool {
    path.is_file() && this::names(path).is_ok_and(|names| names > 1)
}

pub fn is_mount_point(folder: &Path) -> bool {
    matches!((this::device(folder), this::device(&folder.join(".."))), (Ok(own), Ok(parent)) if own != parent)
}

#[derive(Clone, Copy)]
pub enum Lock {
    Shared,
    /// It waits for every shared lock, and they for it. Two of these need not exclude each other.
    Exclusive,
}

/// Locks a folder until the file is closed or its process dies. None if another's lock is in the way.
///
/// It needs no file in the folder or beside it, and the holder may still rename or remove the folder.
pub fn try_lock_folder(folder: &Path, lock: Lock) -> io::Result<Option<File>> {
    this::try_lock_folder(folder, lock)
}

/// A new folder that other users cannot enter.
pub fn private_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    this::private_folder(tempfile::Builder::new().prefix(prefix), parent)
}

/// Lets those see `new` who may see `earlier`, as far as the file system and our rights allow.
pub fn keep_access(earlier: &Path, new: &Path) {
    let _ = this::keep_access(earlier, new);
}

/// Swaps two folders at one stroke. False if the system cannot, as Windows and most network disks cannot.
pub fn exchange(a: &Path, b: &Path) -> io::Result<bool> {
    this::exchange(a, b)
}

/// Moves a folder to a free name, or a file onto another, wholly or not at all. No file in the folder may be open.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    this::rename(from, to)
}

/// Starts putting a file on the disk where the system can, and does not wait.
pub fn begin_sync(file: &File) {
    this::begin_sync(file);
}

/// Puts a file's contents, or a folder's entries, on the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    this::sync(path)
}

/// Grows a file to this size, and takes the disk space for it now.
pub fn reserve(file: &File, bytes: u64) -> io::Result<()> {
    this::reserve(file, bytes)
}

/// Stops a shared mapping's pages from counting towards the process's memory. They come back from its file.
pub fn release_pages(map: &MmapRaw) {
    this::release_pages(map);
}

/// Reads from a place in a file that other threads are using too.
///
/// On Windows this moves the file's cursor, so a file that is still growing must be written with [`write_all_at`].
pub fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<usize> {
    this::read_at(file, bytes, start)
}

/// As [`read_at`], until the bytes are full.
pub fn read_exact_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    in_steps(bytes.len(), ErrorKind::UnexpectedEof, |done| read_at(file, &mut bytes[done..], start + done as u64))
}

pub fn write_all_at(file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    in_steps(bytes.len(), ErrorKind::WriteZero, |done| this::write_at(file, &bytes[done..], start + done as u64))
}

fn in_steps(length: usize, stalled: ErrorKind, mut step: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < length {
        match step(done) {
            Ok(0) => return Err(stalled.into()),
            Ok(more) => done += more,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The first place in a sentence where a path from the root could start: a separator, or the drive before it.
pub fn find_root(text: &str) -> Option<usize> {
    let separator = text.find(std::path::is_separator)?;
    let has_drive = matches!(text.as_bytes()[..separator], [.., letter, b':'] if letter.is_ascii_alphabetic());
    Some(if cfg!(windows) && has_drive { separator - 2 } else { separator })
}

/// Where command-line tools keep a user's settings.
pub fn settings_folder() -> Option<PathBuf> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from);
    if cfg!(windows) { named("APPDATA") } else { Some(named("HOME")?.join(".config")) }
}

/// Ctrl-C, and the system's other request to stop: SIGTERM, or Ctrl-Break.
pub const STOP_SIGNALS: [c_int; 2] = [signal_hook::consts::SIGINT, this::TERMINATE];

/// Ends the process so that a shell sees that the signal did, and stops too.
pub fn die_of(signal: c_int) {
    this::die_of(signal);
}

/// Has the signal end the process at once, as [`die_of`] does, whenever the flag is set.
pub fn die_of_when(signal: c_int, flag: &Arc<AtomicBool>) -> io::Result<()> {
    this::die_of_when(signal, Arc::clone(flag)).map(drop)
}
