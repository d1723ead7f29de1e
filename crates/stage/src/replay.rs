//! Tables of records: how a batch is made, and how one is read from every shard at hand.

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{SortColumn, concat_batches, filter_record_batch, lexsort_to_indices, take_record_batch};
use arrow::datatypes::{DataType, Field, Schema};
use eventrail_core::Run;
use eventrail_core::arrays::column_as;
use eventrail_schema::events::USER_ID;
use eventrail_store::{Columns, Folder, StoredFile, varied_text};
use hashbrown::HashMap;
use twox_hash::XxHash3_128;

/// In a table of records: false for a user who has no event in that shard, and is there only from a table of users.
/// Shards may share that table, so such a record counts only if no shard has the user's events, and then once.
pub const SEEN: &str = "_own_seen";

/// A batch of records from its columns.
pub fn records_of(columns: impl IntoIterator<Item = (String, ArrayRef)>) -> Result<RecordBatch> {
    let field = |(name, array): (String, ArrayRef)| match name.as_str() {
        USER_ID => (varied_text(USER_ID), array),
        _ => (Field::new(name, array.data_type().clone(), true), array),
    };
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().map(field).unzip();
    Ok(RecordBatch::try_new(Schema::new(fields).into(), arrays)?)
}

/// Which records are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Records<'a> {
    pub table: &'a str,
    /// All if it is empty. A name that a file lacks is passed over.
    pub columns: &'a [&'a str],
    /// Text columns that repeat, and so are quicker as codes.
    pub coded: &'a [&'a str],
    /// Our files have each user's records together and in order. Another program's are sorted by these columns.
    pub order: &'a [&'a str],
}

/// Some whole users' records: one file of ours, or all of another program's.
pub struct Piece {
    shard: usize,
    files: Vec<StoredFile>,
}

pub fn pieces(folders: &[Folder], records: Records<'_>) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for (shard, folder) in folders.iter().enumerate() {
        let files = folder.table(records.table)?.files;
        match folder.manifest().is_some() || records.order.is_empty() {
            true => pieces.extend(files.into_iter().map(|file| Piece { shard, files: vec![file] })),
            false => pieces.push(Piece { shard, files }),
        }
    }
    Ok(pieces)
}

/// For each user of a table that shards share, by a hash of their id: whether no shard has their events, and the shard
/// that counts them.
pub struct Owners(HashMap<u128, (bool, u32)>);

/// Each row's user, and whether the shard has their events.
pub fn users_of(batch: &RecordBatch, mut each: impl FnMut(&str, bool)) -> Result<()> {
    let users = column_as(batch, USER_ID, &DataType::Utf8)?;
    let seen = batch.column_by_name(SEEN).and_then(|seen| seen.as_boolean_opt());
    for (row, user) in users.as_string::<i32>().iter().enumerate() {
        each(user.unwrap_or_default(), seen.is_none_or(|seen| seen.value(row)));
    }
    Ok(())
}

impl Owners {
    /// None if no user of `table` comes from a table of users.
    pub fn of(run: &Run, folders: &[Folder], table: &str) -> Result<Option<Self>> {
        if !folders
            .iter()
            .all(|folder| folder.table(table).and_then(|it| it.schema()).is_ok_and(|it| it.index_of(SEEN).is_ok()))
        {
            return Ok(None);
        }
        let (records, mut owners) =
            (Records { table, columns: &[USER_ID, SEEN], ..Records::default() }, HashMap::new());
        for piece in pieces(folders, records)? {
            piece.read(run, records, None, |batch| {
                users_of(batch, |user, is_seen| {
                    let claim = (!is_seen, piece.shard as u32);
                    let owner = owners.entry(XxHash3_128::oneshot(user.as_bytes())).or_insert(claim);
                    *owner = claim.min(*owner);
                })
            })?;
        }
        Ok(Some(Self(owners)))
    }

    fn owned(&self, shard: usize, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut is_owned = Vec::new();
        users_of(batch, |user, _| {
            is_owned
                .push(self.0.get(&XxHash3_128::oneshot(user.as_bytes())).is_none_or(|owner| owner.1 as usize == shard))
        })?;
        Ok(filter_record_batch(batch, &is_owned.into())?)
    }
}

impl Piece {
    pub fn read(
        &self,
        run: &Run,
        records: Records<'_>,
        owners: Option<&Owners>,
        mut each: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (first, mut held) = (&self.files[0], Vec::new());
        let is_in_order = first.entry.is_some() || records.order.is_empty();
        let only = [
            records.columns,
            if is_in_order { &[] } else { records.order },
            if owners.is_some() { &[USER_ID] } else { &[] },
        ]
        .concat();
        let columns = Columns {
            only: (!records.columns.is_empty()).then_some(&only),
            coded: if is_in_order { records.coded } else { &[] },
        };
        let mut take = |batch: RecordBatch| {
            let batch = match owners.filter(|_| batch.column_by_name(USER_ID).is_some()) {
                Some(owners) => owners.owned(self.shard, &batch)?,
                None => batch,
            };
            each(&batch).with_context(|| format!("cannot read {}", first.path.display()))
        };
        for file in &self.files {
            file.read(columns, |batch| {
                run.check()?;
                if is_in_order {
                    return take(batch);
                }
                held.push(batch);
                Ok(())
            })?;
        }
        let Some(schema) = held.first().map(RecordBatch::schema) else { return Ok(()) };
        let rows = concat_batches(&schema, &held)?;
        let keys = records
            .order
            .iter()
            .filter_map(|name| Some(SortColumn { values: rows.column_by_name(name)?.clone(), options: None }));
        let keys: Vec<_> = keys.collect();
        take(if keys.is_empty() { rows } else { take_record_batch(&rows, &lexsort_to_indices(&keys, None)?)? })
    }
}
