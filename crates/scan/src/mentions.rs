//! Takes ids out of values that only mention them, such as another user's `invited_by` or a page's address.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use eventrail_core::arrays::with_children;
use eventrail_core::{Column, Value};
use eventrail_schema::events::DETAIL;
use percent_encoding::percent_decode_str;

const SHORT_ID: usize = 3;
/// Only an id of such a length, or a number of so many digits, is looked for inside a word, as in `avatar_ID.png`.
const EMBEDDED_ID: Range<usize> = 16..65;
const EMBEDDED_DIGITS: usize = 10;
/// How many layers of escapes are undone, as in a URL within JSON within JSON.
const LAYERS: usize = 3;

/// Holds what tells whether a text is one of the ids.
pub struct Mentions<'a>(pub &'a (dyn Fn(&str) -> bool + Sync));

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_joint(letter: char) -> bool {
    "-_.@+".contains(letter)
}

/// `0` stands for a number, so that JSON stays JSON.
fn stand_in(id: &str) -> Cow<'static, str> {
    if is_number(id) { "0" } else { "erased" }.into()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !is_joint(it)).map(|word| word.trim_matches(is_joint))
}

fn whole(number: f64) -> Option<i128> {
    (number.fract() == 0.0).then_some(number as i128)
}

/// The stretches between a word's joints that may be ids. An email address is one whole, and so is a decimal.
fn embedded(word: &str) -> impl Iterator<Item = &str> {
    let can_split = !word.contains('@') && word.parse::<f64>().is_err();
    let joints = word.match_indices(is_joint).map(|(at, _)| at).filter(move |_| can_split);
    let rests = joints.map(|at| &word[at + 1..]).chain(can_split.then_some(word));
    let starts = rests.flat_map(|rest| {
        let near = &rest[..rest.floor_char_boundary(EMBEDDED_ID.end)];
        near.match_indices(is_joint).map(|(at, _)| &rest[..at]).chain([rest])
    });
    let is_long = |it: &str| EMBEDDED_ID.contains(&it.len()) || (it.len() >= EMBEDDED_DIGITS && is_number(it));
    starts.filter(move |it| it.len() < word.len() && is_long(it))
}

impl Mentions<'_> {
    /// A shorter id is not looked for inside other text, nor at all if it is a number: `7` is more often an amount.
    pub const LONG_ID: usize = 8;

    /// Whether a text that equals this id can be taken to mean it.
    pub fn is_distinctive(id: &str) -> bool {
        id.len() >= Self::LONG_ID || (id.len() >= SHORT_ID && !is_number(id))
    }

    fn is_id(&self, piece: &str) -> bool {
        Self::is_distinctive(piece) && self.0(piece)
    }

    /// With a stand-in in place of each id.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.cleaned(text, LAYERS).map_or(text.into(), Into::into)
    }

    /// None if it mentions no id.
    fn cleaned(&self, text: &str, layers: usize) -> Option<String> {
        if self.is_id(text) {
            return Some(stand_in(text).into());
        }
        let words = words(text).filter(|word| word.len() >= Self::LONG_ID);
        let words = words.flat_map(|word| embedded(word).chain([word]));
        let ids = text.split('"').chain(words).filter(|piece| piece.len() < text.len() && self.is_id(piece));
        let mut found = Vec::from_iter(ids.map(|id| (id, stand_in(id))));
        if layers > 0 {
            self.find_escaped(text, layers - 1, &mut found);
        }
        let start = |piece: &str| piece.as_ptr().addr() - text.as_ptr().addr();
        found.sort_by_key(|(piece, _)| (start(piece), usize::MAX - piece.len()));
        let (mut clean, mut done) = (String::new(), 0);
        for (piece, other) in &found {
            if start(piece) >= done {
                clean.extend([&text[done..start(piece)], other]);
                done = start(piece) + piece.len();
            }
        }
        (!found.is_empty()).then(|| clean + &text[done..])
    }

    /// Adds the pieces of JSON or of a URL whose escapes hide an id, each with what takes its place.
    fn find_escaped<'t>(&self, text: &'t str, layers: usize, found: &mut Vec<(&'t str, Cow<'static, str>)>) {
        let pieces = text.contains('\\').then(|| text.split('"'));
        for piece in pieces.into_iter().flatten().filter(|piece| piece.contains('\\')) {
            let read = |piece: &'t str| Some((piece, serde_json::from_str::<String>(&format!("\"{piece}\"")).ok()?));
            // The last backslash may be that of the next quote.
            let Some((piece, plain)) = read(piece).or_else(|| read(piece.strip_suffix('\\')?)) else { continue };
            if let Some(clean) = self.cleaned(&plain, layers).map(|it| serde_json::Value::from(it).to_string()) {
                found.push((piece, clean[1..clean.len() - 1].to_owned().into()));
            }
        }
        let pieces =
            text.contains('%').then(|| text.split(|it: char| !it.is_alphanumeric() && !is_joint(it) && it != '%'));
        for piece in pieces.into_iter().flatten().filter(|piece| piece.contains('%')) {
            if self.cleaned(&percent_decode_str(piece).decode_utf8_lossy(), layers).is_some() {
                found.push((piece, stand_in(piece)));
            }
        }
    }

    fn is_long_number(&self, number: Option<i128>) -> bool {
        let least = 10_i128.pow(Self::LONG_ID as u32 - 1);
        number.is_some_and(|it| it >= least && self.0(itoa::Buffer::new().format(it)))
    }

    pub(crate) fn column(&self, column: &Column) -> Column {
        let Ok(clean) = column.map::<Infallible>(|value, clean| {
            match value {
                Value::Text(text) => clean.push(Value::Text(&self.text(text))),
                Value::Integer(number) if self.is_long_number(Some(number.into())) => clean.push(Value::Integer(0)),
                Value::Float(number) if self.is_long_number(whole(number)) => clean.push(Value::Float(0.0)),
                other => clean.push(other),
            }
            Ok(())
        });
        clean
    }

    /// `whole` gives a value as a whole number, if it is one.
    fn numbers<T: ArrowPrimitiveType>(
        &self,
        array: &ArrayRef,
        whole: impl Fn(T::Native) -> Option<i128>,
    ) -> Option<ArrayRef> {
        let is_id = |value| self.is_long_number(whole(value));
        let numbers = array.as_primitive::<T>();
        let clean = || numbers.unary::<_, T>(|value| if is_id(value) { T::default_value() } else { value });
        numbers.iter().flatten().any(is_id).then(|| Arc::new(clean().with_data_type(array.data_type().clone())) as _)
    }

    /// None if it mentions no id. `has_numbers` says whether its numbers could be ids.
    fn array(&self, array: &ArrayRef, has_numbers: bool) -> Result<Option<ArrayRef>> {
        Ok(match *array.data_type() {
            DataType::Utf8 => {
                let texts = array.as_string::<i32>();
                let is_found = texts.iter().flatten().any(|text| self.text(text) != text);
                is_found
                    .then(|| Arc::new(StringArray::from_iter(texts.iter().map(|it| it.map(|it| self.text(it))))) as _)
            }
            DataType::Int64 if has_numbers => self.numbers::<Int64Type>(array, |it| Some(it.into())),
            DataType::Float64 if has_numbers => self.numbers::<Float64Type>(array, whole),
            DataType::Decimal128(_, 0) if has_numbers => self.numbers::<Decimal128Type>(array, Some),
            ref nested if nested.is_nested() => with_children(array, |child| self.array(child, has_numbers))?,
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

    /// A batch of `rejects`. A line that has an id may be that person's row, so all of it goes.
    pub fn rejects(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let is_theirs = |line: &str| self.text(line) != line || words(line).any(|word| self.is_id(word));
        let (at, mut columns) = (batch.schema_ref().index_of(DETAIL)?, batch.columns().to_vec());
        let lines = columns[at].as_string::<i32>().iter().map(|line| line.filter(|line| !is_theirs(line)));
        columns[at] = Arc::new(StringArray::from_iter(lines));
        self.batch(RecordBatch::try_new(batch.schema(), columns)?, &["reason"], false)
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Decimal128Array, Float64Array};

    use super::*;

    const IDS: [&str; 8] =
        ["ann@shop.test", "12345678", "4815162342", "7", "bob", "a b|c", "zoë@shop.test", "5f0c-41d2-9b7e-aa10"];
    const MENTIONS: Mentions<'_> = Mentions(&|id| IDS.contains(&id));

    #[test]
    fn an_id_is_taken_out_only_where_it_stands_alone() {
        for (text, clean) in [
            ("ann@shop.test", "erased"),
            ("/u/ann@shop.test?from=12345678.", "/u/erased?from=0."),
            (r#"{"by":"a b|c","n":12345678,"to":["bob"]}"#, r#"{"by":"erased","n":0,"to":["erased"]}"#),
            ("jo.ann@shop.test 123456789 0.12345678", "jo.ann@shop.test 123456789 0.12345678"),
            ("7", "7"),
            ("bob cut", "bob cut"),
            ("/a/user_5f0c-41d2-9b7e-aa10.png", "/a/user_erased.png"),
            ("to-4815162342 sku-12345678", "to-0 sku-12345678"),
            ("5f0c-41d2-9b7e-aa101 5f0c-41d2-9b7e-aa10-é", "5f0c-41d2-9b7e-aa101 erased-é"),
            ("/?to=ann%40shop.test&cc=jo.ann%40shop.test&off=5%", "/?to=erased&cc=jo.ann%40shop.test&off=5%"),
            (r#"{"to":"zo\u00eb@shop.test","note":"hi\nann@shop.test"}"#, r#"{"to":"erased","note":"hi\nerased"}"#),
            (r#"{"inner":"{\"to\":\"bob\"}","at":"C:\\"}"#, r#"{"inner":"{\"to\":\"erased\"}","at":"C:\\"}"#),
        ] {
            assert_eq!(MENTIONS.text(text), clean);
        }
    }

    #[test]
    fn a_long_number_is_found_in_any_type() {
        let floats = |values: [f64; 3]| Arc::new(Float64Array::from(values.to_vec())) as ArrayRef;
        let decimals = |value| Arc::new(Decimal128Array::from(vec![value]).with_precision_and_scale(20, 0).unwrap());
        for (given, clean) in [
            (floats([12_345_678.0, 12_345_678.5, 7.0]), floats([0.0, 12_345_678.5, 7.0])),
            (decimals(12_345_678), decimals(0)),
        ] {
            assert_eq!(MENTIONS.array(&given, true).unwrap(), Some(clean));
        }
    }
}
