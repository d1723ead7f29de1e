//! A temporary folder that is removed on any exit, or by the next run after a kill.

use std::fs::{self, File};
use std::path::Path;

use eventrail_core::Fault;
use eventrail_system::{Lock, private_folder, try_lock_folder};
use tempfile::TempDir;

use crate::disk;

const PREFIX: &str = "eventrail-scratch-";

pub struct Scratch {
    folder: TempDir,
    /// A lock on the folder says that its run is alive.
    _lock: File,
}

impl Scratch {
    pub fn new(temp_dir: &Path) -> Result<Self, Fault> {
        Self::sweep(temp_dir);
        let fault = |error| disk::fault("make a temporary folder in", temp_dir, &error);
        loop {
            let folder = private_folder(temp_dir, PREFIX).map_err(fault)?;
            // Another run's sweep may have come between the making and the locking.
            if let Some(locked) = try_lock_folder(folder.path(), Lock::Shared).transpose()
                && folder.path().exists()
            {
                return Ok(Self { folder, _lock: locked.map_err(fault)? });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes the folders of runs that were killed.
    fn sweep(temp_dir: &Path) {
        for entry in fs::read_dir(temp_dir).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Ok(Some(_lock)) = try_lock_folder(&entry.path(), Lock::Exclusive)
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}
