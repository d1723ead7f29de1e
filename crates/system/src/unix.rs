//! Linux and macOS.

use std::ffi::c_int;
use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, chown};
use std::path::Path;

use memmap2::{MmapRaw, UncheckedAdvice};
use rustix::fs::{CWD, FallocateFlags, RenameFlags, fallocate, renameat_with};
use rustix::io::Errno;
pub use signal_hook::consts::SIGTERM as TERMINATE;
pub use signal_hook::flag::register_conditional_default as die_of_when;
use tempfile::{Builder, TempDir};

use crate::{Lock, Stamp};

pub fn stamp(_: &Path, file: &Metadata) -> io::Result<Stamp> {
    let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
    Ok(Stamp { inode: file.ino(), size: file.len(), modified, changed })
}

pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(file.metadata()?.ino() == fs::metadata(path)?.ino())
}

pub fn names(path: &Path) -> io::Result<u64> {
    Ok(fs::metadata(path)?.nlink())
}

pub fn device(path: &Path) -> io::Result<u64> {
    Ok(fs::metadata(path)?.dev())
}

pub fn try_lock_folder(folder: &Path, lock: Lock) -> io::Result<Option<File>> {
    let folder = File::open(folder)?;
    let outcome = match lock {
        Lock::Shared => folder.try_lock_shared(),
        Lock::Exclusive => folder.try_lock(),
    };
    match outcome {
        Ok(()) => Ok(Some(folder)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn private_folder(named: &mut Builder<'_, '_>, parent: &Path) -> io::Result<TempDir> {
    named.permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

pub fn keep_access(earlier: &Path, new: &Path) -> io::Result<()> {
    let earlier = fs::metadata(earlier)?;
    let ours = if earlier.is_dir() { 0o700 } else { 0o600 };
    let _ = chown(new, None, Some(earlier.gid()));
    fs::set_permissions(new, Permissions::from_mode(earlier.mode() | ours))
}

pub fn exchange(a: &Path, b: &Path) -> io::Result<bool> {
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the call has no safe wrapper")]
pub fn begin_sync(file: &File) {
    // SAFETY: it takes no pointer, and the file is open.
    unsafe { libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
pub fn begin_sync(_: &File) {}

pub fn sync(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    file.sync_all().or_else(|error| match Errno::from_io_error(&error) {
        // macOS also empties the drive's own cache, which a network disk cannot.
        Some(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL) if cfg!(target_os = "macos") => Ok(rustix::fs::fsync(&file)?),
        _ => Err(error),
    })
}

pub fn reserve(file: &File, bytes: u64) -> io::Result<()> {
    Ok(fallocate(file, FallocateFlags::empty(), 0, bytes)?)
}

#[expect(unsafe_code, reason = "the call has no safe wrapper")]
pub fn release_pages(map: &MmapRaw) {
    // SAFETY: a raw mapping lends no references, and a shared one's pages come back with the same bytes.
    let _ = unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) };
}

pub fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<usize> {
    file.read_at(bytes, start)
}

pub fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<usize> {
    file.write_at(bytes, start)
}

pub fn die_of(signal: c_int) {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
