//! Ids that are also ordinary values, such as `admin`. Taking those out of other people's rows would spoil them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::Result;
use arrow::array::{Array, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use eventrail_core::{Run, lock};
use eventrail_scan::{ID_COLUMNS, Mentions, blamed};
use eventrail_schema::events::{ANONYMOUS_ID, REJECTS, STATE_OTHER_ID, USER_ID};
use eventrail_source::is_doubtful_id;
use eventrail_store::{Columns, Folder};

use super::people::People;
use super::places::{Place, Role};

/// A word or a number that more other people than this have as a value is no mention of anyone.
const MOST_MENTIONERS: usize = 20;
const LONGEST_WORD: usize = 24;
const LONGEST_NUMBER: usize = 11;

/// Where one id has been met.
#[derive(Default)]
struct Sightings {
    is_id: bool,
    /// Some of the other people who have it as a value.
    others: BTreeSet<String>,
}

struct Search<'a> {
    people: &'a People,
    id_columns: Vec<&'a str>,
    found: BTreeMap<&'a str, Mutex<Sightings>>,
}

/// Whether it could be a value by chance.
fn is_plain(id: &str) -> bool {
    let is_word = id.len() <= LONGEST_WORD && id.chars().all(|it| it.is_alphabetic() || " -_".contains(it));
    is_word || is_doubtful_id(id) || (id.len() <= LONGEST_NUMBER && id.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Search<'_> {
    /// The sought ids among some rows' values.
    fn values_in(&self, rows: RecordBatch) -> Result<BTreeSet<&str>> {
        let met = Mutex::new(BTreeSet::new());
        let note = |text: &str| {
            self.found.get_key_value(text).into_iter().for_each(|(&id, _)| _ = lock(&met).insert(id));
            false
        };
        Mentions(&note).batch(rows, &self.id_columns, true)?;
        Ok(std::mem::take(&mut *lock(&met)))
    }

    fn look(&self, run: &Run, batch: RecordBatch) -> Result<()> {
        run.check()?;
        let column = |name: &str| batch.column_by_name(name)?.as_string_opt::<i32>();
        for id in self.id_columns.iter().filter_map(|name| column(name)).flatten().flatten() {
            self.found.get(id).into_iter().for_each(|seen| lock(seen).is_id = true);
        }
        if self.values_in(batch.clone())?.iter().all(|id| lock(&self.found[id]).others.len() > MOST_MENTIONERS) {
            return Ok(());
        }
        // Rows that name no user count as one other person's.
        let user = |row| column(USER_ID).filter(|it| it.is_valid(row)).map_or("", |it| it.value(row));
        let rows = Vec::from_iter((0..batch.num_rows()).map(user).zip(0_u32..));
        for own in rows.chunk_by(|a, b| a.0 == b.0).filter(|own| !self.people.has(own[0].0)) {
            let user = own[0].0;
            let own = take_record_batch(&batch, &UInt32Array::from_iter_values(own.iter().map(|it| it.1)))?;
            for id in self.values_in(own)? {
                let others = &mut lock(&self.found[id]).others;
                others.extend((others.len() <= MOST_MENTIONERS).then(|| user.into()));
            }
        }
        Ok(())
    }
}

/// The words and numbers that are nobody's id here, that stand for a missing id, or that many others have as a value.
/// Each comes with whether any other person has it.
pub fn find(run: &Run, people: &People, places: &[Place]) -> Result<BTreeMap<String, bool>> {
    let sought = people.ids.iter().filter(|id| is_plain(id) && Mentions::is_distinctive(id));
    let id_columns = [&ID_COLUMNS[..], &[ANONYMOUS_ID, STATE_OTHER_ID]].concat();
    let search = Search { people, id_columns, found: sought.map(|id| (id.as_str(), Mutex::default())).collect() };
    for place in places.iter().filter(|_| !search.found.is_empty()) {
        let folder = Folder::open_unchecked(&place.path)?;
        for table in
            folder.manifest().into_iter().flat_map(|manifest| manifest.tables.keys()).filter(|it| *it != REJECTS)
        {
            let files = folder.table(table)?.files;
            let look =
                |(): &mut (), at: usize| match files[at].read(Columns::default(), |batch| search.look(run, batch)) {
                    Err(error) if place.role == Role::Store => Err(blamed(&place.path, &files[at], error)),
                    outcome => outcome,
                };
            run.parallel(files.len(), || Ok(()), look)?;
        }
    }
    let ordinary = search.found.iter().filter_map(|(&id, seen)| {
        let Sightings { is_id, others } = &*lock(seen);
        let is_common = others.len() > MOST_MENTIONERS;
        (!is_id || is_common || is_doubtful_id(id)).then(|| (id.to_owned(), !others.is_empty()))
    });
    Ok(ordinary.collect())
}
