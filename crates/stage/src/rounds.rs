//! `aggregate` over shards that lie on many machines: tasks fold their own, and a driver merges only the folds.
//!
//! Every process runs the analysis's `aggregate` from its start. The rounds that are over are read back from a file,
//! so each knows all that they settled; then a task folds the next round, or the driver merges it, and stops.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, fs};

use anyhow::Result;
use eventrail_core::{Fault, Merge, Remark};
use eventrail_store::{Folder, disk, replace_file};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The part that one process plays.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Shards on many machines", about = None, long_about = None)]
#[non_exhaustive]
pub struct Rounds {
    /// The rounds so far. Without --fold-to, each DIR is a task's fold: merge them into this file, and exit 4 if another round is due
    #[arg(long, value_name = "FILE")]
    pub rounds: Option<PathBuf>,
    /// Fold the folders for the next round into this file, and print nothing
    #[arg(long, value_name = "FILE", requires = "rounds")]
    pub fold_to: Option<PathBuf>,
    /// A [`Whole`], in JSON
    #[arg(long, value_name = "FILE", requires = "rounds", hide = true)]
    pub whole: Option<PathBuf>,
}

/// What was found of the whole input before it was sharded, and that no shard can tell.
#[derive(Default, Serialize, Deserialize)]
pub struct Whole {
    /// The earliest time that is not far in the past.
    pub start: Option<i64>,
    pub remarks: Vec<Remark>,
}

impl Rounds {
    pub(crate) fn read_whole(&self) -> Result<Whole> {
        let Some(path) = &self.whole else { return Ok(Whole::default()) };
        Ok(serde_json::from_slice(&fs::read(path).map_err(|error| disk::fault("read", path, &error))?)?)
    }
}

/// Not a fault: this process has done its part, and there is no answer yet.
#[derive(Debug)]
pub struct RoundEnded {
    /// Whether it was the driver's part, so that the tasks must now do the next round.
    pub is_another_due: bool,
}

impl fmt::Display for RoundEnded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the round has ended, and the answer needs another")
    }
}

impl std::error::Error for RoundEnded {}

/// Folds are never kept, so only the release that wrote one reads it.
#[derive(Serialize, Deserialize)]
struct Packed {
    release: String,
    /// The number of the first of them.
    first: usize,
    rounds: Vec<Vec<u8>>,
}

impl Packed {
    fn read(path: &Path) -> Result<Self, Fault> {
        let bytes = fs::read(path).map_err(|error| disk::fault("read", path, &error))?;
        let packed =
            postcard::from_bytes(&bytes).ok().filter(|packed: &Self| packed.release == env!("CARGO_PKG_VERSION"));
        packed.ok_or_else(|| {
            Fault::data(format!("{} is no fold of this release", path.display()))
                .help("begin the rounds again, with one release on every machine")
        })
    }

    fn write(path: &Path, first: usize, rounds: Vec<Vec<u8>>) -> Result<()> {
        Ok(replace_file(
            path,
            &postcard::to_stdvec(&Self { release: env!("CARGO_PKG_VERSION").into(), first, rounds })?,
        )?)
    }
}

/// One process's way through the rounds.
pub struct Course {
    options: Rounds,
    paths: Vec<PathBuf>,
    pub folders: Vec<Folder>,
    settled: Vec<Vec<u8>>,
    next: AtomicUsize,
}

impl Course {
    pub fn open(paths: &[PathBuf], options: &Rounds) -> Result<Self> {
        options.rounds.iter().try_for_each(|path| eventrail_place::require_disk(path, "--rounds"))?;
        let settled = options.rounds.as_deref().filter(|path| path.exists()).map(Packed::read).transpose()?;
        let has_folders = options.rounds.is_none() || options.fold_to.is_some();
        let folders = paths.iter().filter(|_| has_folders).map(|path| Folder::open(path)).collect::<Result<_>>()?;
        Ok(Self {
            options: options.clone(),
            paths: paths.into(),
            folders,
            settled: settled.map_or(Vec::new(), |it| it.rounds),
            next: 0.into(),
        })
    }

    /// Whether this process sees every shard.
    pub fn is_whole(&self) -> bool {
        self.options.rounds.is_none()
    }

    pub fn round<T: Merge + Default + Serialize + DeserializeOwned>(
        &self,
        fold: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (round, Some(file)) = (self.next.fetch_add(1, Relaxed), &self.options.rounds) else { return fold() };
        if let Some(bytes) = self.settled.get(round) {
            return Ok(postcard::from_bytes(bytes)?);
        }
        if let Some(fold_to) = &self.options.fold_to {
            Packed::write(fold_to, round, vec![postcard::to_stdvec(&fold()?)?])?;
            return Err(RoundEnded { is_another_due: false }.into());
        }
        if round > self.settled.len() {
            return Err(RoundEnded { is_another_due: true }.into());
        }
        let mut all = T::default();
        for path in &self.paths {
            let packed = Packed::read(path)?;
            let stale = || {
                Fault::data(format!("{} is a fold of another round", path.display()))
                    .help("fold each shard again, with the latest --rounds")
            };
            all.merge(postcard::from_bytes(
                packed.rounds.first().filter(|_| packed.first == round).ok_or_else(stale)?,
            )?);
        }
        Packed::write(file, 0, [&self.settled[..], &[postcard::to_stdvec(&all)?]].concat())?;
        Ok(all)
    }
}
