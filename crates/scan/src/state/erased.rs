//! The ids that were erased, known only by salted hashes, and how they are taken out of stored rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int8Array, Int32Array, RecordBatch, StringArray};
use arrow::compute::{filter_record_batch, nullif};
use arrow::datatypes::{Int8Type, Int32Type};
use eventrail_schema::events::{ERASED, USER_ID};
use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_64;

use super::format::{DEVICE, EVENT_ID, FILE, LINKS, OTHER_ID, ROWS, STRENGTH, schema};
use super::index::is_index;
use crate::mentions::Mentions;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Erased {
    salt: u64,
    /// A few bits of a quick hash of each id, which spare nearly all other text the slow one.
    hints: HashSet<u32>,
    accounts: BTreeSet<String>,
    devices: BTreeSet<String>,
    /// Those of them that are ordinary values too, and stay in other people's rows.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    ordinary: BTreeSet<String>,
}

fn texts<'b>(batch: &'b RecordBatch, name: &str) -> impl Fn(usize) -> Option<&'b str> + use<'b> {
    let column = batch.column_by_name(name).map(|column| column.as_string::<i32>());
    move |row| column.filter(|column| column.is_valid(row)).map(|column| column.value(row))
}

/// Rows of `links` that say only that a user was seen, perhaps with a device.
pub fn sightings<T: AsRef<str>>(seen: &[(T, Option<&str>, i32)]) -> Result<RecordBatch> {
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from_iter_values(seen.iter().map(|it| &it.0))),
        Arc::new(StringArray::from_iter(seen.iter().map(|it| it.1))),
        Arc::new(Int8Array::from_value(0, seen.len())),
        Arc::new(Int32Array::from_iter_values(seen.iter().map(|it| it.2))),
    ];
    Ok(RecordBatch::try_new(schema(LINKS), columns)?)
}

impl Erased {
    pub fn is_empty(&self) -> bool {
        self.hints.is_empty()
    }

    pub fn add(&mut self, id: &str, as_account: bool, as_device: bool, is_ordinary: bool) -> Result<()> {
        if self.is_empty() {
            self.salt = getrandom::u64().map_err(|error| anyhow::anyhow!("cannot make a salt: {error}"))?;
        }
        let hash = self.hash(id);
        // One that was erased before is in no row now, which does not make it ordinary.
        self.ordinary.extend((is_ordinary && !self.is_mention(id)).then(|| hash.clone()));
        self.hints.insert(self.hint(id));
        self.accounts.extend(as_account.then(|| hash.clone()));
        self.devices.extend(as_device.then_some(hash));
        Ok(())
    }

    fn hint(&self, id: &str) -> u32 {
        (XxHash3_64::oneshot_with_seed(self.salt, id.as_bytes()) >> 40) as u32
    }

    fn hash(&self, id: &str) -> String {
        let digest = Sha256::new().chain_update(self.salt.to_le_bytes()).chain_update(id).finalize();
        digest[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// What stands for an id, if it is in one of these sets.
    fn find(&self, id: &str, sets: &[&BTreeSet<String>]) -> Option<String> {
        let hash = self.hints.contains(&self.hint(id)).then(|| self.hash(id))?;
        sets.iter().any(|set| set.contains(&hash)).then(|| format!("{ERASED}{hash}"))
    }

    /// What stands for it, if it is an erased account.
    pub(crate) fn account(&self, id: &str) -> Option<String> {
        self.find(id, &[&self.accounts])
    }

    /// Likewise for an account or a device.
    pub(crate) fn stand_in(&self, id: &str) -> Option<String> {
        self.find(id, &[&self.accounts, &self.devices])
    }

    pub(crate) fn has_device(&self, id: &str) -> bool {
        self.find(id, &[&self.devices]).is_some()
    }

    pub(crate) fn is_mention(&self, text: &str) -> bool {
        self.stand_in(text).is_some() && self.find(text, &[&self.ordinary]).is_none()
    }

    /// A batch of a table as it may be stored, and what that adds to `links`.
    pub(super) fn clean(&self, table: &str, batch: RecordBatch) -> Result<(RecordBatch, Option<RecordBatch>)> {
        match table {
            ROWS => self.rows(batch).map(|(kept, seen)| (kept, Some(seen))),
            LINKS => Ok((self.links(batch)?, None)),
            _ => Ok((Mentions(&|text| self.stand_in(text).is_some()).rejects(batch)?, None)),
        }
    }

    /// A batch of `rows` without these people, and the links that keep the devices that they shared shared.
    fn rows(&self, batch: RecordBatch) -> Result<(RecordBatch, RecordBatch)> {
        let (user, device, files) =
            (texts(&batch, USER_ID), texts(&batch, DEVICE), batch[FILE].as_primitive::<Int32Type>());
        let (mut stays, mut unnamed, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            let stand_in = user(row).and_then(|id| self.account(id));
            let is_theirs = device(row).is_some_and(|id| self.has_device(id));
            stays.push(stand_in.is_none() && (user(row).is_some() || !is_theirs));
            unnamed.push(is_theirs);
            seen.extend(
                stand_in.filter(|_| device(row).is_some() && !is_theirs).map(|it| (it, device(row), files.value(row))),
            );
        }
        seen.sort_unstable();
        seen.dedup();
        let mut columns = batch.columns().to_vec();
        if let Ok(at) = batch.schema_ref().index_of(DEVICE) {
            columns[at] = nullif(&columns[at], &BooleanArray::from(unnamed))?;
        }
        let kept = filter_record_batch(&RecordBatch::try_new(batch.schema(), columns)?, &stays.into())?;
        let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        let spared = Vec::from_iter(names.filter(|name| is_index(name)).chain([USER_ID, DEVICE, EVENT_ID]));
        Ok((Mentions(&|text| self.is_mention(text)).batch(kept, &spared, true)?, sightings(&seen)?))
    }

    /// A batch of `links`, in which these people keep their place under other names.
    fn links(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (user, other, strengths) =
            (texts(&batch, USER_ID), texts(&batch, OTHER_ID), batch[STRENGTH].as_primitive::<Int8Type>());
        let users = (0..batch.num_rows()).map(|row| user(row).map(|id| self.account(id).unwrap_or_else(|| id.into())));
        let others = (0..batch.num_rows()).map(|row| match strengths.value(row) {
            0 => other(row).filter(|id| !self.has_device(id)).map(String::from),
            _ => other(row).map(|id| self.stand_in(id).unwrap_or_else(|| id.into())),
        });
        let ids: [ArrayRef; 2] = [Arc::new(StringArray::from_iter(users)), Arc::new(StringArray::from_iter(others))];
        Ok(RecordBatch::try_new(batch.schema(), [&ids[..], &batch.columns()[2..]].concat())?)
    }
}
