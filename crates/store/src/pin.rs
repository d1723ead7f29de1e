//! Keeps a store from being replaced while it is read, by a lock on the folder itself.
//!
//! Where folders cannot be locked nobody waits, and a reader that loses a file fails on its checksum.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use eventrail_core::{Fault, Run};
use eventrail_schema::events::STORE_RECORDS;
use eventrail_system::{Lock, is_at, try_lock_folder};

const PAUSE: Duration = Duration::from_millis(10);

pub struct Pin {
    _folder: Option<File>,
}

impl Pin {
    /// For a reader. Any number may hold one.
    pub fn shared(run: &Run, folder: &Path) -> Result<Self, Fault> {
        Self::take(run, folder, Lock::Shared)
    }

    pub(crate) fn exclusive(run: &Run, folder: &Path) -> Result<Self, Fault> {
        if folder.join(STORE_RECORDS).is_file() {
            Self::take(run, folder, Lock::Exclusive)
        } else {
            Ok(Self { _folder: None })
        }
    }

    fn take(run: &Run, path: &Path, lock: Lock) -> Result<Self, Fault> {
        loop {
            let Ok(folder) = try_lock_folder(path, lock) else { return Ok(Self { _folder: None }) };
            // The folder may have been replaced between our opening and our locking it.
            if let Some(folder) = folder.filter(|folder| is_at(folder, path).unwrap_or(true)) {
                return Ok(Self { _folder: Some(folder) });
            }
            run.check()?;
            std::thread::sleep(PAUSE);
        }
    }
}
