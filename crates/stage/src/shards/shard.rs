//! What is known of a shard without reading its records: the first round.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::{Fault, Kind, Merge, Run};
use eventrail_schema::events::USER_ID;
use eventrail_schema::{MANIFEST, Manifest};
use eventrail_store::Folder;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::replay::{pieces, users_of};
use crate::rounds::Course;
use crate::{About, Records, SEEN};

/// About how many users are remembered, to find one who is in two folders; and how many of each on many machines.
const WATCHED_USERS: usize = 1 << 20;
const WATCHED_IN_TASK: usize = 1 << 12;

#[derive(Serialize, Deserialize)]
pub struct Shard {
    /// As it was named.
    pub path: PathBuf,
    pub absolute: PathBuf,
    /// With links followed, where all shards are on one machine.
    pub place: Option<PathBuf>,
    pub fingerprint: String,
    #[serde(with = "as_json")]
    pub manifest: Manifest,
    /// The tables of records that it has, with their columns.
    pub tables: BTreeMap<String, BTreeMap<String, Kind>>,
    /// The one that lists its users, and whether that has no rows.
    pub users_table: Option<String>,
    pub is_empty: bool,
    /// Its users whose ids have the lowest hashes.
    pub watched: Vec<String>,
}

/// A manifest holds values that only a format with field names can read back.
mod as_json {
    use eventrail_schema::Manifest;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(manifest: &Manifest, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(manifest).map_err(serde::ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Manifest, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Described(pub Vec<Shard>);

impl Merge for Described {
    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Described {
    pub fn of(
        run: &Run,
        course: &Course,
        asked: Option<&Manifest>,
        about: &dyn Fn(&str) -> Option<&'static About>,
    ) -> Result<Self> {
        let watched = match course.folders.len() {
            _ if !course.is_whole() => WATCHED_IN_TASK,
            0 | 1 => 0,
            shards => WATCHED_USERS.min(run.memory / 512) / shards,
        };
        let shard = |folder: &Folder| {
            let path = folder.path();
            let unlisted = || {
                Fault::usage(format!("{} has no {MANIFEST}", path.display()))
                    .help("if another program wrote it, give its settings with --pipeline FILE --name ANALYSIS")
            };
            let mut manifest = folder.manifest().or(asked).ok_or_else(unlisted)?.clone();
            let refusal = || {
                Fault::usage(format!("cannot aggregate {}", path.display()))
                    .cause(format!("{} wrote it", manifest.stage))
            };
            let about = about(&manifest.stage)
                .ok_or_else(|| refusal().help("name a folder that segment, match, retention or trend wrote with -o"))?;
            manifest.tables.clear();
            let (held, mut tables) = (about.records.iter().filter(|table| folder.has_table(table)), BTreeMap::new());
            for &table in held.clone() {
                let schema = folder.table(table)?.schema()?;
                tables.insert(
                    table.into(),
                    schema.fields().iter().map(|field| (field.name().clone(), Kind::of(field.data_type()))).collect(),
                );
            }
            let users_table = held.copied().next();
            let lists_users = |table: &&str| {
                watched > 0 && tables.get(*table).is_some_and(|columns: &BTreeMap<_, _>| columns.contains_key(USER_ID))
            };
            Ok(Shard {
                path: path.into(),
                absolute: eventrail_place::absolute(path)?,
                place: course.is_whole().then(|| eventrail_place::real(path)).transpose()?,
                fingerprint: folder.fingerprint().unwrap_or_default().into(),
                is_empty: users_table.map_or(Ok(None), |table| folder.table(table).map(|table| table.rows()))?
                    == Some(0),
                watched: users_table
                    .filter(lists_users)
                    .map_or(Ok(Vec::new()), |table| lowest_users(run, folder, table, watched, course.is_whole()))?,
                users_table: users_table.map(String::from),
                manifest,
                tables,
            })
        };
        course.folders.iter().map(shard).collect::<Result<_>>().map(Self)
    }
}

/// Shards may share the users who come only from a table, if one process sees them all and can count each once.
fn lowest_users(run: &Run, folder: &Folder, table: &str, most: usize, may_share: bool) -> Result<Vec<String>> {
    let (records, mut lowest) = (Records { table, columns: &[USER_ID, SEEN], ..Records::default() }, BTreeMap::new());
    for piece in pieces(std::slice::from_ref(folder), records)? {
        piece.read(run, records, None, |batch| {
            users_of(batch, |user, is_seen| {
                let hash = XxHash3_64::oneshot(user.as_bytes());
                if (is_seen || !may_share)
                    && (lowest.len() < most || lowest.last_key_value().is_some_and(|(last, _)| hash < *last))
                {
                    lowest.entry(hash).or_insert_with(|| user.to_owned());
                    if lowest.len() > most {
                        lowest.pop_last();
                    }
                }
            })
        })?;
    }
    Ok(lowest.into_values().collect())
}
