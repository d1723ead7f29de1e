//! Reads a column of times or truths that is stored just as it lies in memory.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder, TimestampMicrosecondArray};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;
use eventrail_core::arrays::{time_array, time_type};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;

use super::CUT_SHORT;

pub fn is_plain(chunk: &ColumnChunkMetaData, data_type: &DataType) -> bool {
    (*data_type == DataType::Boolean || (*data_type == time_type() && cfg!(target_endian = "little")))
        && chunk.column_descr().max_def_level() == 0
        && chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_only(Encoding::PLAIN))
}

/// Times that are in one aligned page are not copied.
pub fn read_plain(mut reader: impl PageReader, data_type: &DataType, rows: usize) -> Result<ArrayRef> {
    let mut pages = Vec::new();
    while let Some(page) = reader.get_next_page()? {
        let Page::DataPage { buf, num_values, .. } = page else { bail!("a page is of an unknown kind") };
        pages.push((buf, num_values as usize));
    }
    ensure!(pages.iter().map(|(_, rows)| rows).sum::<usize>() == rows, CUT_SHORT);
    if *data_type == DataType::Boolean {
        let mut bits = BooleanBufferBuilder::new(rows);
        for (bytes, rows) in &pages {
            bits.append_packed_range(0..*rows, bytes.get(..rows.div_ceil(8)).context(CUT_SHORT)?);
        }
        return Ok(Arc::new(BooleanArray::from(bits.finish())));
    }
    ensure!(pages.iter().all(|(bytes, rows)| bytes.len() == 8 * rows), CUT_SHORT);
    let times = match &pages[..] {
        [(bytes, _)] if bytes.as_ptr().cast::<i64>().is_aligned() => Buffer::from(bytes.clone()).into(),
        _ => {
            let mut times = Vec::with_capacity(rows);
            pages
                .iter()
                .for_each(|(bytes, _)| times.extend(bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes)));
            times.into()
        }
    };
    Ok(time_array(TimestampMicrosecondArray::new(times, None)))
}
