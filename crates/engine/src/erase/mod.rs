//! Takes people out of the folders that Eventrail wrote.
//!
//! Each folder is replaced whole, in an order that lets a second run finish what a failed one began: the analyses go
//! first, while the events still tell which ids are one person's.

mod derived;
mod folders;
mod ordinary;
mod people;
mod places;
mod rows;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use eventrail_core::{Fault, Run};
use eventrail_scan::{erase_from_store, ids_in};

use self::people::People;
use self::places::{Place, Places, Role};

/// Who is erased.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct EraseOptions {
    /// Any one id of a person; repeatable
    #[arg(long, value_name = "ID", allow_hyphen_values = true, required_unless_present = "users")]
    pub user: Vec<String>,
    /// A table of such ids
    #[arg(long, value_name = "FILE")]
    pub users: Option<PathBuf>,
    /// The id's column in --users [default: a usual name]
    #[arg(long, value_name = "COL", requires = "users")]
    pub users_id: Option<String>,
}

/// What became of one folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Erased {
    pub folder: PathBuf,
    /// `store`, `state`, or the stage that wrote it.
    pub kind: String,
    /// Of all its tables together.
    pub rows_removed: u64,
    /// Whether it still counts the people, since what it was made from was not given.
    pub is_stale: bool,
}

/// What [`erase`] did, and what it left.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Erasure {
    /// How many ids the people have.
    pub ids: usize,
    /// Those that were given, and that no folder has.
    pub unseen: Vec<String>,
    /// Those that other people's rows have as ordinary values, and keep.
    pub ordinary: Vec<String>,
    pub folders: Vec<Erased>,
    /// The inputs of folders that had the people, and the files among the folders that are not ours.
    pub untouched: BTreeSet<PathBuf>,
}

/// Removes every row of some people, under all their linked ids, from these folders and from those within them.
pub fn erase(run: &Run, folders: &[PathBuf], options: &EraseOptions) -> Result<Erasure> {
    let mut given = BTreeSet::from_iter(options.user.iter().cloned());
    if let Some(table) = &options.users {
        given.extend(ids_in(run, table, options.users_id.as_deref())?);
    }
    if given.is_empty() || given.contains("") {
        return Err(Fault::usage("an id to erase is missing").help("give --user ID, or a --users with rows").into());
    }
    let places = Places::find(folders)?;
    let mut people = People::linked(run, &given, &places.ours)?;
    let ordinary = ordinary::find(run, &people, &places.ours)?;
    people.ordinary = ordinary.keys().cloned().collect();
    let ordinary = ordinary.into_iter().filter_map(|(id, is_a_value)| is_a_value.then_some(id)).collect();
    let (mut done, mut untouched) = (Vec::<Erased>::new(), places.others.clone());
    let within = |place: &Place| format!("cannot erase from {}", place.path.display());
    for place in &places.ours {
        let (rows_removed, sources) = remove(run, place, &people).with_context(|| within(place))?;
        untouched.extend(sources.into_iter().filter(|source| places.holding(source).is_none()));
        done.push(Erased { folder: place.path.clone(), kind: place.kind.clone(), rows_removed, is_stale: false });
    }
    let mut waiting = Vec::from_iter(0..done.len());
    while !waiting.is_empty() {
        let is_waiting = |source: &PathBuf| places.holding(source).is_some_and(|index| waiting.contains(&index));
        let ready = waiting.iter().position(|&index| !places.ours[index].sources.iter().any(is_waiting));
        let index = waiting.remove(ready.unwrap_or(0));
        let is_fresh = |source: &Path| places.holding(source).is_some_and(|own| own != index && !done[own].is_stale);
        let place = &places.ours[index];
        done[index].is_stale = !folders::rebuild(run, place, &people, &is_fresh).with_context(|| within(place))?;
    }
    let unseen = given.into_iter().filter(|id| !people.was_met(id)).collect();
    Ok(Erasure { ids: people.ids.len(), unseen, ordinary, folders: done, untouched })
}

/// Returns how many rows there were, and the inputs that they may have come from.
fn remove(run: &Run, place: &Place, people: &People) -> Result<(u64, Vec<PathBuf>)> {
    match place.role {
        Role::Store => {
            let removed = erase_from_store(run, &place.path, &people.ids, &people.ordinary)?;
            removed.met.iter().for_each(|id| people.meet(id));
            Ok((removed.rows, removed.sources))
        }
        Role::Results => Ok((0, Vec::new())),
        Role::Analysis | Role::Events | Role::State => folders::remove(run, place, people),
    }
}
