//! Listing, writing and removing objects. A folder is all the keys that start with its own and a slash.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use eventrail_core::Fault;

use crate::address::{is_bucket, shown};
use crate::object::Object;
use crate::reached::Reached;
use crate::storage::{Failure, Kind};
pub use crate::storage::{Replacing, Version};

/// Larger files are sent in parts.
const ONE_REQUEST_BYTES: u64 = 16 << 20;

/// The files below a folder, however deep, in the order of their paths.
pub fn list(folder: &Path) -> Result<Vec<Object>, Fault> {
    let reached = Reached::at(folder)?;
    let entries = reached.storage.list(reached.key()).map_err(|failure| reached.fault("list", &failure))?;
    let mut objects: Vec<Object> = entries.into_iter().map(|entry| Object::of(&reached, entry)).collect();
    // Consoles and Hadoop stand an empty object in for a folder.
    let above = objects.iter().flat_map(|object| object.path.ancestors().skip(1));
    let folders: HashSet<PathBuf> = above.chain([folder]).map(Into::into).collect();
    objects
        .retain(|it| it.size > 0 || !(folders.contains(&it.path) || it.path.to_string_lossy().ends_with("_$folder$")));
    objects.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(objects)
}

/// The first few paths below each of some folders of one bucket; none where listing is denied.
pub fn peek(folders: &[PathBuf]) -> Result<Vec<Vec<PathBuf>>, Fault> {
    let all = folders.iter().map(|folder| Reached::at(folder)).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = all.first() else { return Ok(Vec::new()) };
    let found = first.storage.peek(&all.iter().map(|reached| reached.key().into()).collect::<Vec<_>>());
    (all.iter().zip(found))
        .map(|(reached, entries)| match entries {
            Ok(entries) => Ok(entries.iter().map(|entry| reached.address.path_of(&entry.key)).collect()),
            Err(failure) if failure.kind == Kind::Denied => Ok(Vec::new()),
            Err(failure) => Err(reached.fault("list", &failure)),
        })
        .collect()
}

pub(crate) fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let reached = Reached::at(folder)?;
    let keys = reached.storage.folders_in(reached.key()).map_err(|failure| reached.fault("list", &failure))?;
    Ok(keys.iter().map(|key| reached.address.path_of(key)).collect())
}

/// A small object, unless there is none.
pub fn get(path: &Path) -> Result<Option<(Vec<u8>, Version)>, Fault> {
    get_unless(path, &[Kind::Absent])
}

/// As [`get`], of one that may well be absent. Without the right to list, an absent key is denied.
pub fn probe(path: &Path) -> Result<Option<(Vec<u8>, Version)>, Fault> {
    get_unless(path, &[Kind::Absent, Kind::Denied])
}

fn get_unless(path: &Path, as_absent: &[Kind]) -> Result<Option<(Vec<u8>, Version)>, Fault> {
    let (reached, mut bytes) = (Reached::at(path)?, Vec::new());
    let version = reached.storage.stream(reached.key()).and_then(|(entry, mut stream)| {
        let read = stream.read_to_end(&mut bytes);
        read.map(|_| entry.version).map_err(|error| Failure { kind: Kind::Other, cause: error.to_string() })
    });
    match version {
        Ok(version) => Ok(Some((bytes, version))),
        Err(failure) if as_absent.contains(&failure.kind) => Ok(None),
        Err(failure) => Err(reached.fault("read", &failure)),
    }
}

pub fn check_writable(path: &Path) -> Result<(), Fault> {
    if is_bucket(path) {
        return Ok(());
    }
    Err(Fault::usage(format!("cannot write to {}", shown(path)))
        .help("name a place on disk, or in s3://, gs:// or az://"))
}

/// The object appears whole or not at all. False if what is there is not what it may replace.
pub fn put(path: &Path, bytes: &[u8], replacing: Replacing<'_>) -> Result<bool, Fault> {
    check_writable(path)?;
    let reached = Reached::at(path)?;
    match reached.storage.put(reached.key(), bytes.to_vec().into(), replacing) {
        Ok(()) => Ok(true),
        Err(failure) if failure.kind == Kind::Overtaken && !matches!(replacing, Replacing::Anything) => Ok(false),
        Err(failure) => Err(reached.fault("write", &failure)),
    }
}

/// Copies a file from the disk.
pub fn upload(from: &Path, to: &Path) -> Result<(), Fault> {
    let unreadable = |error| Fault::data(format!("cannot read {}", from.display())).cause(error);
    let (reached, mut file) = (Reached::at(to)?, File::open(from).map_err(unreadable)?);
    let sent = if file.metadata().map_err(unreadable)?.len() <= ONE_REQUEST_BYTES {
        reached.storage.put(reached.key(), std::fs::read(from).map_err(unreadable)?.into(), Replacing::Anything)
    } else {
        reached.storage.put_stream(reached.key(), &mut file)
    };
    sent.map_err(|failure| reached.fault("write", &failure))
}

/// Removes objects of one bucket, if they are there.
pub fn remove(paths: &[PathBuf]) -> Result<(), Fault> {
    let all = paths.iter().map(|path| Reached::at(path)).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = all.first() else { return Ok(()) };
    let keys: Vec<String> = all.iter().map(|reached| reached.key().into()).collect();
    first.storage.delete(&keys).map_err(|failure| first.fault("remove", &failure))
}
