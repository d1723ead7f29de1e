//! The ids that were erased, known only by salted hashes, and how they are taken out of stored rows.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int8Array, Int32Array, RecordBatch, StringArray, make_array,
};
use arrow::compute::{filter_record_batch, nullif};
use arrow::datatypes::{DataType, Int8Type, Int32Type, Int64Type};
use eventrail_schema::events::{ERASED, USER_ID};
use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_64;

use super::format::{DEVICE, EVENT_ID, FILE, LINKS, OTHER_ID, ROWS, STRENGTH, schema};
use super::index::is_index;

const SHORT_ID: usize = 3;

/// Takes ids out of values that only mention them, such as another user's `invited_by` or a page's address.
pub struct Mentions<'a>(pub &'a (dyn Fn(&str) -> bool + Sync));

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

impl Mentions<'_> {
    /// A shorter id is not looked for inside other text, nor at all if it is a number: `7` is more often an amount.
    pub const LONG_ID: usize = 8;

    /// Whether a text that equals this id can be taken to mean it.
    pub fn is_distinctive(id: &str) -> bool {
        id.len() >= Self::LONG_ID || (id.len() >= SHORT_ID && !is_number(id))
    }

    /// With `erased` in place of each id, or `0` for a number, so that JSON stays JSON.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let is_id = |piece: &str| Self::is_distinctive(piece) && self.0(piece);
        let stand_in = |id: &str| if is_number(id) { "0" } else { "erased" };
        if is_id(text) {
            return stand_in(text).into();
        }
        let is_joint = |it: char| "-_.@+".contains(it);
        let quoted = text.split('"').filter(|piece| piece.len() < text.len());
        let words = text.split(|it: char| !it.is_alphanumeric() && !is_joint(it)).map(|it| it.trim_matches(is_joint));
        let words = words.filter(|word| word.len() >= Self::LONG_ID && word.len() < text.len());
        let start = |piece: &str| piece.as_ptr().addr() - text.as_ptr().addr();
        let mut found: Vec<&str> = quoted.chain(words).filter(|piece| is_id(piece)).collect();
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|id| start(id));
        let (mut clean, mut done) = (String::new(), 0);
        for id in found {
            if start(id) >= done {
                clean.extend([&text[done..start(id)], stand_in(id)]);
                done = start(id) + id.len();
            }
        }
        (clean + &text[done..]).into()
    }

    /// None if it mentions no id. `has_numbers` says whether its integers could be ids.
    pub fn array(&self, array: &ArrayRef, has_numbers: bool) -> Result<Option<ArrayRef>> {
        Ok(match array.data_type() {
            DataType::Utf8 => {
                let texts = array.as_string::<i32>();
                let is_found = texts.iter().flatten().any(|text| self.text(text) != text);
                is_found
                    .then(|| Arc::new(StringArray::from_iter(texts.iter().map(|it| it.map(|it| self.text(it))))) as _)
            }
            DataType::Int64 if has_numbers => {
                let is_id = |number: i64| {
                    number >= 10_i64.pow(Self::LONG_ID as u32 - 1) && self.0(itoa::Buffer::new().format(number))
                };
                let numbers = array.as_primitive::<Int64Type>();
                let is_found = numbers.iter().flatten().any(is_id);
                is_found.then(|| Arc::new(numbers.unary::<_, Int64Type>(|it| if is_id(it) { 0 } else { it })) as _)
            }
            nested if nested.is_nested() => {
                let (data, mut children, mut is_found) = (array.to_data(), Vec::new(), false);
                for child in data.child_data() {
                    let clean = self.array(&make_array(child.clone()), has_numbers)?;
                    is_found |= clean.is_some();
                    children.push(clean.map_or_else(|| child.clone(), |clean| clean.to_data()));
                }
                is_found.then(|| data.into_builder().child_data(children).build()).transpose()?.map(make_array)
            }
            _ => None,
        })
    }

    /// Likewise for each column but those that say whose a row is.
    pub fn batch(&self, batch: RecordBatch, spared: &[&str], has_numbers: bool) -> Result<RecordBatch> {
        let (schema, mut columns, _) = batch.into_parts();
        for (column, _) in
            columns.iter_mut().zip(schema.fields()).filter(|(_, it)| !spared.contains(&it.name().as_str()))
        {
            if let Some(clean) = self.array(column, has_numbers)? {
                *column = clean;
            }
        }
        Ok(RecordBatch::try_new(schema, columns)?)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Erased {
    salt: u64,
    /// A few bits of a quick hash of each id, which spare nearly all other text the slow one.
    hints: HashSet<u32>,
    accounts: BTreeSet<String>,
    devices: BTreeSet<String>,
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

    pub fn add(&mut self, id: &str, as_account: bool, as_device: bool) -> Result<()> {
        if self.is_empty() {
            self.salt = getrandom::u64().map_err(|error| anyhow::anyhow!("cannot make a salt: {error}"))?;
        }
        let hash = self.hash(id);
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

    pub fn has(&self, id: &str) -> bool {
        self.find(id, &[&self.accounts, &self.devices]).is_some()
    }

    /// A batch of a table as it may be stored, and what that adds to `links`.
    pub fn clean(&self, table: &str, batch: RecordBatch) -> Result<(RecordBatch, Option<RecordBatch>)> {
        match table {
            ROWS => self.rows(batch).map(|(kept, seen)| (kept, Some(seen))),
            LINKS => Ok((self.links(batch)?, None)),
            _ => Ok((Mentions(&|id| self.has(id)).batch(batch, &[], false)?, None)),
        }
    }

    /// A batch of `rows` without these people, and the links that keep the devices that they shared shared.
    fn rows(&self, batch: RecordBatch) -> Result<(RecordBatch, RecordBatch)> {
        let (user, device, files) =
            (texts(&batch, USER_ID), texts(&batch, DEVICE), batch[FILE].as_primitive::<Int32Type>());
        let (mut stays, mut unnamed, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            let stand_in = user(row).and_then(|id| self.find(id, &[&self.accounts]));
            let is_theirs = device(row).is_some_and(|id| self.find(id, &[&self.devices]).is_some());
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
        Ok((Mentions(&|id| self.has(id)).batch(kept, &spared, true)?, sightings(&seen)?))
    }

    /// A batch of `links`, in which these people keep their place under other names.
    fn links(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (user, other, strengths) =
            (texts(&batch, USER_ID), texts(&batch, OTHER_ID), batch[STRENGTH].as_primitive::<Int8Type>());
        let renamed = |id: &str, sets: &[&BTreeSet<String>]| self.find(id, sets).unwrap_or_else(|| id.into());
        let users = (0..batch.num_rows()).map(|row| Some(renamed(user(row)?, &[&self.accounts])));
        let others = (0..batch.num_rows()).map(|row| match strengths.value(row) {
            0 => other(row).filter(|id| self.find(id, &[&self.devices]).is_none()).map(String::from),
            _ => Some(renamed(other(row)?, &[&self.accounts, &self.devices])),
        });
        let ids: [ArrayRef; 2] = [Arc::new(StringArray::from_iter(users)), Arc::new(StringArray::from_iter(others))];
        Ok(RecordBatch::try_new(batch.schema(), [&ids[..], &batch.columns()[2..]].concat())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_taken_out_only_where_it_stands_alone() {
        let mentions = Mentions(&|id| ["ann@shop.test", "12345678", "7", "bob", "a b|c"].contains(&id));
        for (text, clean) in [
            ("ann@shop.test", "erased"),
            ("/u/ann@shop.test?from=12345678.", "/u/erased?from=0."),
            (r#"{"by":"a b|c","n":12345678,"to":["bob"]}"#, r#"{"by":"erased","n":0,"to":["erased"]}"#),
            ("jo.ann@shop.test 123456789 0.12345678", "jo.ann@shop.test 123456789 0.12345678"),
            ("7", "7"),
            ("bob cut", "bob cut"),
        ] {
            assert_eq!(mentions.text(text), clean);
        }
    }
}
