//! Every write, sync and rename of an output, each failing with its place, cause and remedy.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use eventrail_core::Fault;

/// Words an I/O error as "cannot ACTION PATH".
pub fn fault(action: &str, path: &Path, error: &io::Error) -> Fault {
    let help = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some space there, or use another disk",
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => "check its permissions, or use another folder",
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::AlreadyExists | ErrorKind::InvalidFilename => {
            "check the path"
        }
        ErrorKind::ResourceBusy | ErrorKind::CrossesDevices => "a mount point cannot be replaced: name a folder in it",
        _ => "check the disk, and run the command again",
    };
    Fault::data(format!("cannot {action} {}", path.display())).cause(error).help(help)
}

/// A file being written.
pub(crate) struct NewFile {
    file: File,
    path: PathBuf,
}

impl NewFile {
    pub fn create(path: &Path) -> Result<Self, Fault> {
        if let Some(parent) = path.parent() {
            create_folder(parent)?;
        }
        let file = File::create(path).map_err(|error| fault("create", path, &error))?;
        Ok(Self { file, path: path.into() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.file.write_all(bytes).map_err(|error| fault("write", &self.path, &error))
    }

    /// Lets the disk work while we do. [`sync`] still waits for the file, and reports any failure.
    pub fn begin_sync(&self) {
        eventrail_system::begin_sync(&self.file);
    }
}

pub fn create_folder(path: &Path) -> Result<(), Fault> {
    eventrail_place::require_disk(path, "this command")?;
    fs::create_dir_all(path).map_err(|error| fault("create the folder", path, &error))
}

/// Puts a file's contents, or a folder's entries, on the disk.
pub(crate) fn sync(path: &Path) -> Result<(), Fault> {
    eventrail_system::sync(path).map_err(|error| fault("sync", path, &error))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<(), Fault> {
    eventrail_system::rename(from, to).map_err(|error| fault("move a folder to", to, &error))
}

/// Gives a file, or all in a folder, a second name; a copy where the file system has no links.
pub(crate) fn link(from: &Path, to: &Path) -> Result<(), Fault> {
    if from.is_dir() && !from.is_symlink() {
        create_folder(to)?;
        return entries(from)?.iter().try_for_each(|name| link(&from.join(name), &to.join(name)));
    }
    if let Some(parent) = to.parent() {
        create_folder(parent)?;
    }
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop)).map_err(|error| fault("keep", from, &error))
}

pub(crate) fn remove_folder(path: &Path) -> Result<(), Fault> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(fault("remove", path, &error)),
        _ => Ok(()),
    }
}

/// The names in a folder, in order.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let names = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect());
    let mut names: Vec<PathBuf> = names.map_err(|error| fault("list", folder, &error))?;
    names.sort();
    Ok(names)
}

/// Whether readers pass over a file or a folder of this name.
pub(crate) fn is_hidden(name: &Path) -> bool {
    name.to_string_lossy().starts_with(['_', '.'])
}
