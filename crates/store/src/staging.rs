//! Builds a folder in a hidden sibling under a lock, and swaps it in.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use eventrail_core::Fault;
use eventrail_schema::MANIFEST;

use crate::claim::Claim;
use crate::disk::is_hidden;
use crate::{disk, manifest_file};

pub(crate) struct Staging {
    pub target: PathBuf,
    pub building: PathBuf,
    /// Where the earlier output waits, on file systems that need two renames.
    earlier: PathBuf,
    _claim: Claim,
}

/// Removes what a failed run left beside an output that need not be written again, unless a run is at work there.
pub fn tidy(output: &Path) {
    drop(Staging::claim(output));
}

impl Staging {
    fn claim(target: &Path) -> Result<Self, Fault> {
        let claim = Claim::take(target)?;
        let (building, earlier) = (claim.sibling("building"), claim.sibling("earlier"));
        Ok(Self { target: claim.target.clone(), building, earlier, _claim: claim })
    }

    pub fn begin(target: &Path) -> Result<Self, Fault> {
        check_movable(target)?;
        let staging = Self::claim(target)?;
        staging.repair()?;
        check_replaceable(target)?;
        staging.check_tables()?;
        disk::create_folder(&staging.building)?;
        eventrail_system::keep_access(&staging.target, &staging.building);
        Ok(staging)
    }

    /// Undoes what a killed run left.
    fn repair(&self) -> Result<(), Fault> {
        if self.earlier.exists() && !self.target.exists() {
            disk::rename(&self.earlier, &self.target)?;
        }
        disk::remove_folder(&self.earlier)?;
        disk::remove_folder(&self.building)
    }

    /// Refuses an output that holds one of its inputs.
    pub fn check_spares<'a>(&self, mut inputs: impl Iterator<Item = &'a Path>) -> Result<(), Fault> {
        let target = fs::canonicalize(&self.target).ok();
        let is_held = |input: &&Path| {
            // A link inside the output would be kept, and what it leads to is elsewhere.
            fs::canonicalize(input).ok().zip(target.as_ref()).is_some_and(|(input, target)| input.starts_with(target))
        };
        inputs.find(is_held).map_or(Ok(()), |input| Err(holds_input(&self.target, input)))
    }

    /// Makes what was built, and synced, the output.
    pub fn swap_in(&self) -> Result<PathBuf, Fault> {
        check_replaceable(&self.target)?;
        self.keep_strangers()?;
        disk::sync(&self.building)?;
        if !self.target.exists() {
            disk::rename(&self.building, &self.target)?;
        } else if !eventrail_system::exchange(&self.building, &self.target)
            .map_err(|error| disk::fault("replace", &self.target, &error))?
        {
            disk::rename(&self.target, &self.earlier)?;
            disk::rename(&self.building, &self.target)?;
        }
        self.target.parent().map_or(Ok(()), disk::sync)?;
        Ok(self.target.clone())
    }

    /// What a user put among our files is not ours to delete.
    fn keep_strangers(&self) -> Result<(), Fault> {
        let (own, mut folders) = (disk::entries(&self.building)?, HashSet::new());
        for stranger in self.strangers()? {
            let (from, to) = (self.target.join(&stranger), self.building.join(&stranger));
            let is_folder = from.is_dir() && !from.is_symlink();
            if is_folder && to.is_dir() {
                continue;
            }
            let is_in_table = !is_folder && is_seen(&stranger) && own.iter().any(|own| stranger.starts_with(own));
            if is_in_table || stranger.ancestors().any(|path| self.building.join(path).is_file()) || to.exists() {
                return Err(self.in_the_way(&stranger));
            }
            disk::link(&from, &to)?;
            folders.extend(stranger.ancestors().skip(usize::from(!is_folder)).map(Path::to_owned));
        }
        folders
            .iter()
            .for_each(|folder| eventrail_system::keep_access(&self.target.join(folder), &self.building.join(folder)));
        Ok(())
    }

    /// The files that the earlier manifest does not list, and the empty folders, as paths from the output.
    fn strangers(&self) -> Result<Vec<PathBuf>, Fault> {
        let ours = manifest_file::listed_files(&self.target);
        let (mut strangers, mut folders) = (Vec::new(), Vec::from_iter(self.target.exists().then(PathBuf::new)));
        while let Some(folder) = folders.pop() {
            for path in disk::entries(&self.target.join(&folder))?.iter().map(|name| folder.join(name)) {
                let whole = self.target.join(&path);
                if whole.is_dir() && !whole.is_symlink() && !disk::entries(&whole)?.is_empty() {
                    folders.push(path);
                } else if !ours.contains(&path) {
                    strangers.push(path);
                }
            }
        }
        Ok(strangers)
    }

    /// Spares the work of a run that would be refused at its end, since it will most likely write the same tables again.
    fn check_tables(&self) -> Result<(), Fault> {
        let ours = manifest_file::listed_files(&self.target);
        let tables: HashSet<_> = ours.iter().filter_map(|file| file.iter().next()).collect();
        let is_in_table = |path: &PathBuf| path.iter().next().is_some_and(|first| tables.contains(first));
        let in_the_way =
            self.strangers()?.into_iter().find(|it| is_seen(it) && is_in_table(it) && !self.target.join(it).is_dir());
        in_the_way.map_or(Ok(()), |stranger| Err(self.in_the_way(&stranger)))
    }

    fn in_the_way(&self, stranger: &Path) -> Fault {
        Fault::usage(format!("cannot write the output to {}", self.target.display()))
            .cause(format!("{} is in the way, and {MANIFEST} does not list it as ours", stranger.display()))
            .help("move it elsewhere, or name another folder")
    }
}

/// Whether a reader of the table would take it for one of its files.
fn is_seen(path: &Path) -> bool {
    !path.iter().skip(1).any(|name| is_hidden(Path::new(name)))
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be tidied now, the next run tidies.
        let _ = self.repair();
    }
}

/// The swap would fail too, but only after all the work.
fn check_movable(target: &Path) -> Result<(), Fault> {
    if eventrail_system::is_mount_point(target) {
        return Err(Fault::usage(format!("cannot write the output to {}", target.display()))
            .cause("it is a mount point, and an output is replaced whole")
            .help("name a folder inside it"));
    }
    Ok(())
}

fn check_replaceable(target: &Path) -> Result<(), Fault> {
    if !target.exists() {
        if target.is_symlink() { Err(not_ours(target, "it is a link that leads nowhere")) } else { Ok(()) }
    } else if !target.is_dir() {
        Err(not_ours(target, "it is a file"))
    } else if disk::entries(target)?.iter().all(|name| is_hidden(name) && name != Path::new(MANIFEST))
        || manifest_file::is_ours(target)
    {
        Ok(())
    } else {
        Err(not_ours(target, &format!("it holds other files, and no {MANIFEST} of ours")))
    }
}

pub(crate) fn holds_input(target: &Path, input: &Path) -> Fault {
    Fault::usage(format!("cannot write the output to {}", target.display()))
        .cause(format!("it holds its own input, {}", input.display()))
        .help("give each stage a folder of its own")
}

pub(crate) fn not_ours(target: &Path, cause: &str) -> Fault {
    Fault::usage(format!("cannot write the output to {}", target.display()))
        .cause(cause)
        .help("name a folder that is absent, empty or an earlier output")
}

/// Removes the files that a folder's manifest lists, and the folders that this leaves empty. The manifest goes last, so
/// that what a kill leaves is still known as ours.
pub(crate) fn remove(folder: &Path) -> Result<(), Fault> {
    let _claim = Claim::take(folder)?;
    let is_inside = |file: &PathBuf| file.components().all(|part| matches!(part, std::path::Component::Normal(_)));
    let mut files = Vec::from_iter(manifest_file::listed_files(folder).into_iter().filter(is_inside));
    files.sort_by_key(|file| file == Path::new(MANIFEST));
    for file in files {
        let path = folder.join(&file);
        if path.exists() {
            fs::remove_file(&path).map_err(|error| disk::fault("remove", &path, &error))?;
        }
        file.ancestors().skip(1).for_each(|parent| _ = fs::remove_dir(folder.join(parent)));
    }
    Ok(())
}
