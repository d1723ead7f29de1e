//! The right to write one path, which one run holds at a time, and with it the hidden names beside that path.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use eventrail_core::Fault;
use eventrail_place::bucket::{self, Replacing};
use eventrail_place::{is_remote, require_disk};

use crate::disk;

pub(crate) struct Claim {
    /// Absolute, with a link followed, so that the link stays and what it leads to is replaced.
    pub target: PathBuf,
    _lock: File,
}

fn sibling(target: &Path, role: &str) -> PathBuf {
    target.with_file_name(format!(".{}.{role}", target.file_name().unwrap_or_default().display()))
}

impl Claim {
    pub fn take(path: &Path) -> Result<Self, Fault> {
        if path == "-" {
            let fault = Fault::usage("cannot write the output to `-`").cause("it is not a stream");
            return Err(fault.help("give it a name; --table and --format print a stage's tables"));
        }
        require_disk(path, "this command")?;
        let resolved = fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let resolved = resolved.map_err(|error| disk::fault("find", path, &error))?;
        let (Some(parent), Some(name)) = (resolved.parent(), resolved.file_name()) else {
            let fault = Fault::usage(format!("cannot write the output to {}", path.display()));
            return Err(fault.cause("it has no name of its own").help("end the path with a name"));
        };
        disk::create_folder(parent)?;
        let target = parent.join(name);
        Ok(Self { _lock: lock(&sibling(&target, "lock"), path)?, target })
    }

    pub fn sibling(&self, role: &str) -> PathBuf {
        sibling(&self.target, role)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // One that stays behind is unlocked, and does no harm.
        let _ = fs::remove_file(self.sibling("lock"));
    }
}

fn lock(path: &Path, target: &Path) -> Result<File, Fault> {
    loop {
        let file = File::options().write(true).create(true).truncate(false).open(path);
        let file = file.map_err(|error| disk::fault("write beside", target, &error))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Fault::data(format!("another run is writing {}", target.display()))
                    .help("wait for it to end, or write somewhere else"));
            }
            Err(TryLockError::Error(error)) => return Err(disk::fault("lock", path, &error)),
        }
        // The holder before us may have removed the file between our opening and our locking it.
        match eventrail_system::is_at(&file, path) {
            Ok(true) => return Ok(file),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(disk::fault("lock", path, &error)),
            _ => {}
        }
    }
}

/// As [`replace_file`], for a caller whose checks on what is there hold in a bucket too.
pub fn replace_file_or_object(path: &Path, bytes: &[u8]) -> Result<(), Fault> {
    if is_remote(path) { bucket::put(path, bytes, Replacing::Anything).map(drop) } else { replace_file(path, bytes) }
}

/// Writes a single file on a disk, so that it appears whole or not at all.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<(), Fault> {
    if path.exists() && !path.is_file() {
        let fault = Fault::usage(format!("cannot write {}", path.display()));
        return Err(fault.cause("it is a folder, a pipe or a device").help("name a file"));
    }
    let claim = Claim::take(path)?;
    let building = claim.sibling("building");
    let write = || {
        let mut file = File::create(&building)?;
        eventrail_system::keep_access(&claim.target, &building);
        file.write_all(bytes)?;
        drop(file);
        eventrail_system::sync(&building)?;
        eventrail_system::rename(&building, &claim.target)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&building);
        disk::fault("write", path, &error)
    })?;
    claim.target.parent().map_or(Ok(()), disk::sync)
}
