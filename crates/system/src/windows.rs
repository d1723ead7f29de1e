//! Windows.

#![expect(unsafe_code, reason = "the standard library has no stable way to a file's id, change time or access list")]

use std::ffi::c_int;
use std::fs::{self, File, Metadata, OpenOptions};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{io, ptr};

use memmap2::MmapRaw;
use signal_hook::SigId;
pub use signal_hook::consts::SIGBREAK as TERMINATE;
use tempfile::{Builder, TempDir};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, ERROR_SHARING_VIOLATION, LocalFree,
    STATUS_CONTROL_C_EXIT, WIN32_ERROR,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ADD_FILE, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_GENERIC_WRITE,
    FILE_LIST_DIRECTORY, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ, FileBasicInfo,
    GetFileInformationByHandle, GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::Memory::VirtualUnlock;
use windows_sys::core::{BOOL, w};

use crate::{Lock, Stamp};

fn checked(outcome: BOOL) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn is_one_of(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}

/// Opens folders as well as files.
fn with_rights(rights: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.access_mode(rights | FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options
}

/// In its canonical form, a path may be longer than 260 characters.
fn wide(path: &Path) -> io::Result<Vec<u16>> {
    Ok(path.canonicalize()?.as_os_str().encode_wide().chain([0]).collect())
}

fn facts(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the file is open, and the pointer is to the type that the call fills.
    checked(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &raw mut facts) })?;
    Ok(facts)
}

fn index(file: &File) -> io::Result<u64> {
    facts(file).map(|facts| (u64::from(facts.nFileIndexHigh) << 32) | u64::from(facts.nFileIndexLow))
}

pub fn stamp(path: &Path, found: &Metadata) -> io::Result<Stamp> {
    const TICKS_A_SECOND: i64 = 10_000_000;
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let (file, mut times) = (with_rights(0).open(path)?, FILE_BASIC_INFO::default());
    let size = size_of::<FILE_BASIC_INFO>() as u32;
    // SAFETY: the file is open, and the pointer is to the type of that class and size.
    checked(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size)
    })?;
    let time = |ticks: i64| (ticks / TICKS_A_SECOND - SECONDS_FROM_1601_TO_1970, ticks % TICKS_A_SECOND * 100);
    // FAT keeps no time of change.
    let changed = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    Ok(Stamp { inode: index(&file)?, size: found.len(), modified: time(times.LastWriteTime), changed: time(changed) })
}

pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(index(file)? == index(&with_rights(0).open(path)?)?)
}

pub fn names(path: &Path) -> io::Result<u64> {
    Ok(facts(&with_rights(0).open(path)?)?.nNumberOfLinks.into())
}

pub fn device(path: &Path) -> io::Result<u64> {
    Ok(facts(&with_rights(0).open(path)?)?.dwVolumeSerialNumber.into())
}

/// A folder has no bytes to lock, and a lock file inside would keep it from being renamed. So the lock is the way that
/// it is opened: an exclusive holder asks for a right that the others do not share.
pub fn try_lock_folder(folder: &Path, lock: Lock) -> io::Result<Option<File>> {
    let opened = match lock {
        Lock::Shared => with_rights(FILE_LIST_DIRECTORY).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(folder),
        Lock::Exclusive => with_rights(FILE_ADD_FILE).open(folder),
    };
    match opened {
        Err(error) if is_one_of(&error, &[ERROR_SHARING_VIOLATION]) => Ok(None),
        opened => opened.map(Some),
    }
}

pub fn private_folder(named: &mut Builder<'_, '_>, parent: &Path) -> io::Result<TempDir> {
    let folder = named.tempdir_in(parent)?;
    let (path, mut descriptor) = (wide(folder.path())?, ptr::null_mut());
    // Nothing from above; all rights, here and below, for the system, the administrators and the owner.
    let access = w!("D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;OW)");
    // SAFETY: both texts end in zero, and the descriptor is used only between its making and its freeing.
    unsafe {
        checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            access,
            SDDL_REVISION_1,
            &raw mut descriptor,
            ptr::null_mut(),
        ))?;
        // It fails where the file system has no access lists, as a mode is ignored there on Unix.
        SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, descriptor);
        LocalFree(descriptor);
    }
    Ok(folder)
}

pub fn keep_access(earlier: &Path, new: &Path) -> io::Result<()> {
    let (earlier, new, mut size) = (wide(earlier)?, wide(new)?, 0);
    // SAFETY: the paths end in zero. The first call only gives the size, which the buffer of the second then has.
    unsafe {
        GetFileSecurityW(earlier.as_ptr(), DACL_SECURITY_INFORMATION, ptr::null_mut(), 0, &raw mut size);
        let mut buffer = vec![0_u64; (size as usize).div_ceil(8)];
        let descriptor = buffer.as_mut_ptr().cast();
        checked(GetFileSecurityW(earlier.as_ptr(), DACL_SECURITY_INFORMATION, descriptor, size, &raw mut size))?;
        checked(SetFileSecurityW(new.as_ptr(), DACL_SECURITY_INFORMATION, descriptor))
    }
}

pub fn exchange(_: &Path, _: &Path) -> io::Result<bool> {
    Ok(false)
}

/// A virus scanner or an indexer holds each new file open for a moment, and until then it cannot move.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for milliseconds in [10, 30, 100, 300, 1000, 3000] {
        match fs::rename(from, to) {
            Err(error) if is_one_of(&error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]) => {
                std::thread::sleep(Duration::from_millis(milliseconds));
            }
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

pub fn begin_sync(_: &File) {}

/// Flushing takes the right to write.
pub fn sync(path: &Path) -> io::Result<()> {
    let unable = [ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION];
    match with_rights(FILE_GENERIC_WRITE).open(path).and_then(|file| file.sync_all()) {
        // Not every file system flushes folders, and a drive's root may be written to only in part.
        Err(error) if is_one_of(&error, &unable) && path.is_dir() => Ok(()),
        outcome => outcome,
    }
}

/// A file is sparse only on request.
pub fn reserve(file: &File, bytes: u64) -> io::Result<()> {
    file.set_len(bytes)
}

pub fn release_pages(map: &MmapRaw) {
    // SAFETY: the range is mapped. Unlocking pages that are not locked takes them out of the working set.
    unsafe { VirtualUnlock(map.as_ptr().cast(), map.len()) };
}

pub fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<usize> {
    file.seek_read(bytes, start)
}

pub fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<usize> {
    file.seek_write(bytes, start)
}

/// The C library's own way out has the status 3, which is that of a failed check.
pub fn die_of(_: c_int) {
    signal_hook::low_level::exit(STATUS_CONTROL_C_EXIT);
}

pub fn die_of_when(signal: c_int, flag: Arc<AtomicBool>) -> io::Result<SigId> {
    signal_hook::flag::register_conditional_shutdown(signal, STATUS_CONTROL_C_EXIT, flag)
}
