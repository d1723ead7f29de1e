//! Columns of values: the one form in which ids, names and properties travel from a file to a result.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, Float64Array, Int64Array, StringArray, StringViewArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, Buffer, ScalarBuffer};

use crate::{Distinct, Value, ValueList};

/// What a column's rows refer to. All but the first are a decoder's or a shuffle's own bytes, uncopied.
#[derive(Debug)]
pub enum Values {
    Listed(ValueList),
    Texts(StringArray),
    Views(StringViewArray),
    Integers(Int64Array),
    Floats(Float64Array),
    Times(Int64Array),
    /// Where each value starts among some bytes, as [`Value::pack`] wrote it. A start past them is null.
    Packed(ScalarBuffer<u64>, Buffer),
}

impl Values {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Listed(values) => values.len(),
            Self::Texts(values) => values.len(),
            Self::Views(values) => values.len(),
            Self::Integers(values) | Self::Times(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Packed(starts, _) => starts.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Null past the end.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Value<'_> {
        fn has(array: &impl Array, index: usize) -> bool {
            index < array.len() && array.is_valid(index)
        }
        match self {
            Self::Listed(values) => values.get(index),
            Self::Texts(values) if has(values, index) => Value::Text(values.value(index)),
            Self::Views(values) if has(values, index) => Value::Text(values.value(index)),
            Self::Integers(values) if has(values, index) => Value::Integer(values.value(index)),
            Self::Floats(values) if has(values, index) => Value::Float(values.value(index)),
            Self::Times(values) if has(values, index) => Value::Time(values.value(index)),
            Self::Packed(starts, bytes) => {
                starts.get(index).and_then(|&start| bytes.get(start as usize..)).map_or(Value::Null, Value::unpack)
            }
            _ => Value::Null,
        }
    }

    /// The bytes of [`Value::spelt`], for which packed text need not be checked.
    #[inline(always)]
    pub fn spelt(&self, index: usize) -> Option<Cow<'_, [u8]>> {
        if let Self::Packed(starts, bytes) = self
            && let Some(text) = Value::packed_text(bytes.get(*starts.get(index)? as usize..)?)
        {
            return Some(text.into());
        }
        Some(match self.get(index).spelt()? {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        })
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }
}

/// Some rows of a batch, in order.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// So many, from the first.
    All(usize),
    These(&'a [u32]),
}

impl<'a> Rows<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::All(rows) => rows,
            Self::These(rows) => rows.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, index: usize) -> usize {
        match self {
            Self::All(_) => index,
            Self::These(rows) => rows[index] as usize,
        }
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = usize> + Clone + use<'a> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// Those at the places where `mask` is set.
    pub fn among(self, mask: &BooleanBuffer) -> Vec<u32> {
        // Places are written eight at a time, whether or not there are so many, as a word's count cannot be foreseen.
        let (mut rows, mut count) = (vec![0; mask.count_set_bits() + 8], 0);
        for (mut word, first) in mask.bit_chunks().iter_padded().zip((0..).step_by(64)) {
            let end = count + word.count_ones() as usize;
            while count < end {
                for row in &mut rows[count..count + 8] {
                    (*row, word) = (first + word.trailing_zeros(), word & word.wrapping_sub(1));
                }
                count += 8;
            }
            count = end;
        }
        rows.truncate(count);
        if let Self::These(all) = self {
            rows.iter_mut().for_each(|row| *row = all[*row as usize]);
        }
        rows
    }
}

/// A value for each row. Clones and selections of rows share the values, so that what has been worked out for one
/// of them serves wherever it comes again.
#[derive(Clone, Debug)]
pub struct Column {
    /// Each row's index among the values, unless that is the row's own.
    codes: Option<ScalarBuffer<u32>>,
    values: Arc<Values>,
}

static BOOLEANS: LazyLock<Arc<Values>> =
    LazyLock::new(|| Arc::new(Values::Listed([false, true].map(Value::Boolean).into_iter().collect())));

impl Column {
    /// The code of a null. Any code past the values is one too.
    pub const NULL: u32 = u32::MAX;

    pub fn plain(values: Values) -> Self {
        Self { codes: None, values: Arc::new(values) }
    }

    pub fn coded(codes: impl Into<ScalarBuffer<u32>>, values: Arc<Values>) -> Self {
        Self { codes: Some(codes.into()), values }
    }

    /// From the keys of an Arrow dictionary.
    pub fn of_keys(keys: &UInt32Array, values: Arc<Values>) -> Self {
        let Some(nulls) = keys.nulls().filter(|nulls| nulls.null_count() > 0) else {
            return Self::coded(keys.values().clone(), values);
        };
        let mut codes = keys.values().to_vec();
        for (codes, bits) in codes.chunks_mut(64).zip(nulls.inner().bit_chunks().iter_padded()) {
            let code =
                |(at, code): (usize, &mut u32)| *code = select_unpredictable(bits >> at & 1 == 1, *code, Self::NULL);
            codes.iter_mut().enumerate().for_each(code);
        }
        Self::coded(codes, values)
    }

    pub fn constant(value: Value<'_>, rows: usize) -> Self {
        Self::coded(vec![0; rows], Arc::new(Values::Listed([value].into_iter().collect())))
    }

    pub fn nulls(rows: usize) -> Self {
        Self::constant(Value::Null, rows)
    }

    pub fn booleans(truths: impl Iterator<Item = Option<bool>>) -> Self {
        Self::coded(truths.map(|truth| truth.map_or(Self::NULL, u32::from)).collect::<Vec<_>>(), BOOLEANS.clone())
    }

    pub fn len(&self) -> usize {
        self.codes.as_ref().map_or_else(|| self.values.len(), |codes| codes.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn values(&self) -> &Arc<Values> {
        &self.values
    }

    pub fn codes(&self) -> Option<&ScalarBuffer<u32>> {
        self.codes.as_ref()
    }

    /// Its codes, if its values are few enough that going through them beats going through the rows.
    pub fn repeating_codes(&self) -> Option<&ScalarBuffer<u32>> {
        self.codes.as_ref().filter(|codes| self.values.len() <= codes.len())
    }

    #[inline(always)]
    pub fn code(&self, row: usize) -> usize {
        self.codes.as_ref().map_or(row, |codes| codes[row] as usize)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        self.values.get(self.code(row))
    }

    /// None for null, and for what is not text.
    #[inline(always)]
    pub fn text(&self, row: usize) -> Option<&str> {
        self.get(row).as_text()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }

    /// A row of [`Self::NULL`] gives a null.
    #[must_use]
    pub fn take(&self, rows: Rows<'_>) -> Self {
        let codes = match (rows, &self.codes) {
            (Rows::All(_), _) => return self.clone(),
            (Rows::These(rows), None) => rows.to_vec(),
            (Rows::These(rows), Some(codes)) => {
                rows.iter().map(|&row| codes.get(row as usize).copied().unwrap_or(Self::NULL)).collect()
            }
        };
        Self::coded(codes, self.values.clone())
    }

    #[must_use]
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        match &self.codes {
            Some(codes) => Self::coded(codes.slice(rows.start, rows.len()), self.values.clone()),
            None if rows.len() == self.len() => self.clone(),
            None => Self::coded(Vec::from_iter(rows.start as u32..rows.end as u32), self.values.clone()),
        }
    }

    /// For each row, whether its value passes. Each value that repeats is tested once.
    pub fn mask(&self, passes: impl Fn(Value<'_>) -> bool) -> BooleanBuffer {
        if let Some(codes) = self.repeating_codes() {
            let passing: Vec<bool> = self.values.iter().chain([Value::Null]).map(passes).collect();
            return mask_by_code(codes, &passing);
        }
        // Ids come so. Nulls are put right afterwards, since a branch on them could not be foreseen.
        let (None, Values::Views(texts)) = (&self.codes, &*self.values) else {
            return BooleanBuffer::collect_bool(self.len(), |row| passes(self.get(row)));
        };
        let mask = BooleanBuffer::collect_bool(texts.len(), |row| passes(Value::Text(texts.value(row))));
        match texts.nulls() {
            Some(nulls) if passes(Value::Null) => &mask | &!nulls.inner(),
            Some(nulls) => &mask & nulls.inner(),
            None => mask,
        }
    }

    /// The rows that have a value.
    pub fn present(&self) -> BooleanBuffer {
        let nulls = match (&self.codes, &*self.values) {
            (None, Values::Views(texts)) => texts.nulls(),
            (None, Values::Texts(texts)) => texts.nulls(),
            (Some(codes), Values::Texts(texts)) if texts.null_count() == 0 => {
                let count = texts.len() as u32;
                return match has_any(codes, |code| code >= count) {
                    true => mask_by(codes, |code| code < count),
                    false => BooleanBuffer::new_set(codes.len()),
                };
            }
            _ => return self.mask(|value| !value.is_null()),
        };
        nulls.map_or_else(|| BooleanBuffer::new_set(self.len()), |nulls| nulls.inner().clone())
    }

    /// The same rows with each value listed once.
    #[must_use]
    pub fn distinct(&self) -> Self {
        let mut distinct = Distinct::default();
        let codes: Vec<u32> = self.iter().map(|value| distinct.number(value)).collect();
        Self::coded(codes, Arc::new(Values::Listed(distinct.into_values())))
    }

    /// Puts what `change` adds to a list, or else a null, in place of each value. Each that repeats is changed once.
    pub fn map<E>(&self, mut change: impl FnMut(Value<'_>, &mut ValueList) -> Result<(), E>) -> Result<Self, E> {
        let (codes, mut changed) = (self.repeating_codes().cloned(), ValueList::default());
        for index in 0..if codes.is_some() { self.values.len() } else { self.len() } {
            change(if codes.is_some() { self.values.get(index) } else { self.get(index) }, &mut changed)?;
            if changed.len() == index {
                changed.push(Value::Null);
            }
        }
        Ok(Self { codes, values: Arc::new(Values::Listed(changed)) })
    }
}

/// For each value, whether it passes.
#[inline(always)]
pub fn mask_by<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> BooleanBuffer {
    // With a byte for each answer, the processor works on several at once. A product gathers eight of their bits.
    let word = |values: &[T]| {
        let mut answers = [0_u8; 64];
        answers.iter_mut().zip(values).for_each(|(answer, &value)| *answer = passes(value).into());
        let eights = answers.as_chunks::<8>().0;
        let bits = |at: usize| (u64::from_le_bytes(eights[at]).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        u64::from_le_bytes(std::array::from_fn(bits))
    };
    let words: Vec<u64> = values.chunks(64).map(word).collect();
    BooleanBuffer::new(words.into(), 0, values.len())
}

/// As `any`, with no early end, so that the processor works on several at once.
#[inline(always)]
pub fn has_any<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> bool {
    values.iter().fold(false, |any, &value| any | passes(value))
}

/// For each code, its entry in `passing`, whose last entry is that of every later code.
pub fn mask_by_code(codes: &[u32], passing: &[bool]) -> BooleanBuffer {
    let Some(last) = passing.len().checked_sub(1) else { return BooleanBuffer::new_unset(codes.len()) };
    // Where one code differs from all the others, as in an equality, no table is needed and several are tested at once.
    let (usual, is_short) = (passing[last], passing.len() <= codes.len() / 8);
    let mut others = (0..last as u32).filter(|&code| passing[code as usize] != usual);
    match is_short.then(|| (others.next(), others.next())) {
        Some((Some(other), None)) => mask_by(codes, |code| (code == other) != usual),
        _ => mask_by(codes, |code| passing[last.min(code as usize)]),
    }
}

/// So many bits, of which those of these rows are set.
pub fn mask_of(rows: impl Iterator<Item = usize>, len: usize) -> BooleanBuffer {
    let mut words = vec![0_u64; len.div_ceil(64)];
    rows.for_each(|row| words[row / 64] |= 1 << (row % 64));
    BooleanBuffer::new(words.into(), 0, len)
}

impl<'a> FromIterator<Value<'a>> for Column {
    fn from_iter<Each: IntoIterator<Item = Value<'a>>>(values: Each) -> Self {
        Self::plain(Values::Listed(values.into_iter().collect()))
    }
}

/// Remembers a number for each value of the column that it last saw, and so of any that shares those values.
#[derive(Clone, Default)]
pub struct Memo {
    values: Option<Arc<Values>>,
    /// One more than each number; 0 where there is none yet. The last is null's.
    numbers: Vec<u32>,
}

impl Memo {
    #[inline(always)]
    pub fn get<E>(
        &mut self,
        column: &Column,
        row: usize,
        work_out: impl FnOnce(Value<'_>) -> Result<u32, E>,
    ) -> Result<u32, E> {
        if !self.values.as_ref().is_some_and(|known| Arc::ptr_eq(known, &column.values)) {
            self.begin(column);
        }
        let index = column.code(row).min(self.numbers.len() - 1);
        if self.numbers[index] == 0 {
            self.numbers[index] = work_out(column.values.get(index))? + 1;
        }
        Ok(self.numbers[index] - 1)
    }

    #[cold]
    fn begin(&mut self, column: &Column) {
        self.values = Some(column.values.clone());
        self.numbers.clear();
        self.numbers.resize(column.values.len() + 1, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_table_gives_each_code_its_own_entry() {
        let codes = Vec::from_iter([0, 1, 2, 3, 4, Column::NULL].into_iter().cycle().take(100));
        for table in 0..16 {
            let passing = [0, 1, 2, 3].map(|code| table >> code & 1 == 1);
            let expected = Vec::from_iter(codes.iter().map(|&code| passing[code.min(3) as usize]));
            assert_eq!(Vec::from_iter(&mask_by_code(&codes, &passing)), expected, "{passing:?}");
        }
    }
}
