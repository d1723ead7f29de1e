//! All the ids of the people who are erased.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use anyhow::Result;
use arrow::array::AsArray;
use eventrail_core::{Input, Preset, Run, lock};
use eventrail_scan::{Mentions, store_identities};
use eventrail_schema::Manifest;
use eventrail_schema::events::{ANONYMOUS, ANONYMOUS_ID, ERASED, IDENTITIES, STATE_IDS, USER_ID};
use eventrail_stage::Destination;
use eventrail_store::{Columns, Folder, Output, StoredFile};

use super::places::{Place, Role};

pub struct People {
    /// As `identities` spells them.
    pub ids: BTreeSet<String>,
    /// Those that are ordinary values too, and stay in other people's rows.
    pub ordinary: BTreeSet<String>,
    met: Mutex<HashSet<String>>,
}

/// A folder that has the table `identities` if the place joins any ids.
fn identities(run: &Run, place: &Place) -> Result<Option<Folder>> {
    match place.role {
        Role::Events => Folder::open(&place.path).map(Some),
        Role::Store => {
            let output = Output::scratch(run, vec![IDENTITIES.into()])?;
            store_identities(run, &place.path, &output)?;
            output.commit(run, &mut Manifest::default())
        }
        Role::State if !state_ids(place)?.is_empty() => {
            let mut input = Input::new(state_ids(place)?.into_iter().map(|file| file.path));
            let options = &mut input.sources[0].options;
            (options.preset, options.null) = (Some(Preset::State), vec!["none".into()]);
            Ok(crate::sessionize(run, &input, &Destination::Table(IDENTITIES.into()))?.folder)
        }
        _ => Ok(None),
    }
}

/// The files in which a state keeps which ids belong together.
pub fn state_ids(place: &Place) -> Result<Vec<StoredFile>> {
    let folder = Folder::open(&place.path)?;
    let mut files = if folder.has_table(STATE_IDS) { folder.table(STATE_IDS)?.files } else { Vec::new() };
    files.retain(|file| file.entry.as_ref().is_some_and(|entry| entry.rows > 0));
    Ok(files)
}

impl People {
    /// These ids, and all that any of the places joins to them, or to someone who was erased before.
    pub fn linked(run: &Run, given: &BTreeSet<String>, places: &[Place]) -> Result<Self> {
        let folders = places.iter().filter_map(|place| identities(run, place).transpose());
        let (folders, mut files) = (folders.collect::<Result<Vec<_>>>()?, Vec::new());
        for folder in folders.iter().filter(|folder| folder.has_table(IDENTITIES)) {
            files.extend(folder.table(IDENTITIES)?.files);
        }
        let mut people = Self { ids: given.clone(), ordinary: BTreeSet::new(), met: Mutex::default() };
        loop {
            let look = |(): &mut (), index: usize| {
                files[index].read(Columns::default(), |batch| {
                    let [ids, users] = [ANONYMOUS_ID, USER_ID].map(|name| batch[name].as_string::<i32>());
                    let pairs = ids.iter().flatten().zip(users.iter().flatten()).map(<[&str; 2]>::from);
                    let theirs =
                        pairs.filter(|pair| pair.iter().any(|id| people.ids.contains(*id) || id.starts_with(ERASED)));
                    theirs.flatten().filter(|id| !id.starts_with(ERASED)).for_each(|id| people.meet(id));
                    Ok(run.check()?)
                })
            };
            run.parallel(files.len(), || Ok(()), look)?;
            let known = people.ids.len();
            people.ids.extend(lock(&people.met).iter().cloned());
            if people.ids.len() == known {
                return Ok(people);
            }
        }
    }

    /// Whether a `user_id` is one of them.
    pub fn has(&self, id: &str) -> bool {
        let device = id.strip_prefix(ANONYMOUS).filter(|device| Mentions::is_distinctive(device));
        self.ids.contains(id) || device.is_some_and(|device| self.ids.contains(device))
    }

    /// Notes that a folder had this id.
    pub fn meet(&self, id: &str) {
        let met = &mut *lock(&self.met);
        if !met.contains(id) {
            met.insert(id.into());
        }
    }

    pub fn was_met(&self, id: &str) -> bool {
        lock(&self.met).contains(id)
    }
}
