//! Decodes a dictionary-coded column of our own files to a [`Column`], in which a code past the values is a null.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow::array::{Float64Array, StringArray};
use arrow::buffer::{OffsetBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use eventrail_core::arrays::is_text;
use eventrail_core::{Column, Values};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;

use super::CUT_SHORT;
use super::numbers::{read_bits, read_runs};

/// One column of one row group.
pub struct Codes {
    pages: Box<dyn PageReader>,
    values: Arc<Values>,
    is_optional: bool,
    rows: usize,
    /// Decoded, and not yet handed over.
    pending: ScalarBuffer<u32>,
}

impl Codes {
    pub fn can_read(chunk: &ColumnChunkMetaData, data_type: &DataType) -> bool {
        (is_text(data_type) || *data_type == DataType::Float64)
            && chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_only(Encoding::RLE_DICTIONARY))
    }

    pub fn new(mut pages: Box<dyn PageReader>, chunk: &ColumnChunkMetaData, data_type: &DataType) -> Result<Self> {
        let Some(Page::DictionaryPage { buf, num_values, .. }) = pages.get_next_page()? else {
            bail!("a column lacks its dictionary")
        };
        let values = match data_type {
            DataType::Float64 => Values::Floats(Float64Array::from_iter_values(
                buf.as_chunks().0.iter().copied().map(f64::from_le_bytes),
            )),
            _ => Values::Texts(texts(&buf, num_values as usize)?),
        };
        let (is_optional, rows) = (chunk.column_descr().max_def_level() > 0, usize::try_from(chunk.num_values())?);
        Ok(Self { pages, values: Arc::new(values), is_optional, rows, pending: ScalarBuffer::default() })
    }

    pub fn next(&mut self, rows: usize) -> Result<Column> {
        while self.pending.len() < rows {
            let page = self.next_page().context(CUT_SHORT)?;
            self.pending = if self.pending.is_empty() { page } else { [&self.pending[..], &page].concat() }.into();
        }
        let codes = self.pending.slice(0, rows);
        self.pending = self.pending.slice(rows, self.pending.len() - rows);
        Ok(Column::coded(codes, self.values.clone()))
    }

    fn next_page(&mut self) -> Option<Vec<u32>> {
        let Page::DataPage { buf, num_values, .. } = self.pages.get_next_page().ok()?? else { return None };
        let (rows, mut bytes) = (num_values as usize, &buf[..]);
        self.rows = self.rows.checked_sub(rows)?;
        let present = if self.is_optional { Some(read_bits(sized(&mut bytes)?, rows)?) } else { None };
        let (count, (&width, bytes)) = (present.as_ref().map_or(rows, |it| it.count_set_bits()), bytes.split_first()?);
        let stored = read_runs(bytes, width.into(), count)?;
        let Some(present) = present.filter(|_| count < rows) else { return Some(stored) };
        let mut codes = vec![Column::NULL; rows];
        present.set_indices_u32().zip(stored).for_each(|(row, code)| codes[row as usize] = code);
        Some(codes)
    }
}

/// Takes off the bytes that follow their length.
#[inline]
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
    bytes.split_off(..length as usize)
}

fn texts(mut bytes: &[u8], count: usize) -> Result<StringArray> {
    let (mut joined, mut ends) = (Vec::with_capacity(bytes.len()), Vec::with_capacity(count.min(bytes.len()) + 1));
    ends.push(0);
    for _ in 0..count {
        joined.extend_from_slice(sized(&mut bytes).context(CUT_SHORT)?);
        ends.push(i32::try_from(joined.len())?);
    }
    Ok(StringArray::try_new(OffsetBuffer::new(ends.into()), joined.into(), None)?)
}

#[cfg(test)]
mod tests {
    use arrow::array::{ArrayRef, RecordBatch};
    use eventrail_core::Value;
    use parquet::arrow::ArrowWriter;
    use parquet::file::properties::WriterProperties;
    use parquet::file::reader::{FileReader, SerializedFileReader};

    use super::*;

    #[test]
    fn what_the_library_wrote_comes_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for (kinds, rows) in [(1, 50), (2, 3_000), (5, 3_000), (300, 3_000), (20_000, 30_000), (1 << 30, 70_000)] {
            for (nulls, repeats) in [(0.0, 0.0), (0.0, 0.9), (0.3, 0.0), (0.8, 0.95), (1.0, 0.0)] {
                let mut last = None;
                let mut next = |row| {
                    if row == 0 || random.f64() >= repeats {
                        last = (random.f64() >= nulls).then(|| f64::from(random.u32(..kinds)));
                    }
                    last
                };
                let numbers: Float64Array = (0..rows).map(&mut next).collect();
                let texts: StringArray = numbers.iter().map(|it| Some(format!("é{}", it?))).collect();
                let columns = [("number", Arc::new(numbers.clone()) as ArrayRef), ("text", Arc::new(texts.clone()))];
                let batch = RecordBatch::try_from_iter(columns).unwrap();
                let paging = WriterProperties::builder().set_data_page_row_count_limit(999).set_write_batch_size(333);
                let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(paging.build())).unwrap();
                writer.write(&batch).unwrap();
                let file = SerializedFileReader::new(bytes::Bytes::from(writer.into_inner().unwrap())).unwrap();
                let group = file.get_row_group(0).unwrap();
                let expected: [Vec<Value<'_>>; 2] = [
                    numbers.iter().map(|it| it.map_or(Value::Null, Value::Float)).collect(),
                    texts.iter().map(Value::from).collect(),
                ];
                for (index, expected) in expected.iter().enumerate() {
                    let (chunk, data_type) = (group.metadata().column(index), batch.column(index).data_type());
                    assert!(Codes::can_read(chunk, data_type));
                    let mut codes = Codes::new(group.get_column_page_reader(index).unwrap(), chunk, data_type).unwrap();
                    for part in expected.chunks(random.usize(1..2_500)) {
                        assert!(codes.next(part.len()).unwrap().iter().eq(part.iter().copied()), "{kinds} {nulls}");
                    }
                    assert!(codes.next(1).is_err());
                }
            }
        }
    }
}
