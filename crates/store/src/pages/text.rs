//! Encodes one column of text in one row group: as codes into a dictionary, or else as it is.

use std::ops::Range;
use std::sync::{Arc, Weak};

use anyhow::{Result, ensure};
use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use eventrail_core::{Column, Rows, Values, has_any, mask_by, mask_of};
use parquet::basic::{Compression, Encoding, PageType, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::numbers::{width_of, write_bits, write_deltas, write_runs};

const PAGE_ROWS: usize = 64 << 10;
/// A page of text is compressed while it is still in the cache.
const PAGE_BYTES: usize = 256 << 10;
const LEVEL: i32 = 1;
/// In place of a code: no row has had the value, or one has and its code is being looked up.
const UNMET: u32 = Column::NULL - 1;
const SOUGHT: u32 = UNMET - 1;

/// What a file's columns share: zstd's tables, and room for the page in hand.
pub struct Compressor {
    zstd: zstd::bulk::Compressor<'static>,
    page: Vec<u8>,
}

impl Compressor {
    pub fn new() -> Result<Self> {
        Ok(Self { zstd: zstd::bulk::Compressor::new(LEVEL)?, page: Vec::new() })
    }
}

pub struct TextChunk {
    column: ColumnDescPtr,
    is_compressed: bool,
    has_bounds: bool,
    /// That of the open page. It starts as the dictionary's, unless the text seldom repeats.
    encoding: Encoding,
    dictionary: Dictionary,
    most_dictionary_bytes: usize,
    /// The values of the last coded column, and our code for each.
    met: (Weak<Values>, Vec<u32>),
    /// For each row of the open page whether it has a value, and for each value its code or else its length.
    present: BooleanBufferBuilder,
    numbers: Vec<u32>,
    text: Vec<u8>,
    /// The pages that are done.
    pages: Vec<u8>,
    kinds: Vec<PageEncodingStats>,
    rows: usize,
    uncompressed_bytes: usize,
}

impl TextChunk {
    pub fn can_write(column: &ColumnDescPtr, properties: &WriterProperties) -> bool {
        matches!(properties.encoding(column.path()), None | Some(Encoding::DELTA_LENGTH_BYTE_ARRAY))
    }

    pub fn new(column: ColumnDescPtr, properties: &WriterProperties) -> Self {
        let path = column.path();
        Self {
            is_compressed: properties.compression(path) != Compression::UNCOMPRESSED,
            has_bounds: properties.statistics_enabled(path) != EnabledStatistics::None,
            encoding: match properties.dictionary_enabled(path) {
                true => Encoding::RLE_DICTIONARY,
                false => properties.encoding(path).unwrap_or(Encoding::PLAIN),
            },
            most_dictionary_bytes: properties.column_dictionary_page_size_limit(path),
            column,
            dictionary: Dictionary::default(),
            met: Default::default(),
            present: BooleanBufferBuilder::new(0),
            numbers: Vec::new(),
            text: Vec::new(),
            pages: Vec::new(),
            kinds: Vec::new(),
            rows: 0,
            uncompressed_bytes: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.pages.len() + self.dictionary.bytes() + self.text.len() + 4 * self.numbers.len() + self.present.len() / 8
    }

    /// A value that is not text is stored as it is spelt. One that no row has is not stored.
    pub fn write(&mut self, column: &Column, mut rows: Range<usize>, compressor: &mut Compressor) -> Result<()> {
        while !rows.is_empty() {
            let fitting = rows.start..rows.end.min(rows.start + PAGE_ROWS - self.present.len());
            let is_coded = self.encoding == Encoding::RLE_DICTIONARY;
            rows.start += if is_coded { self.add_codes(column, fitting) } else { self.add_texts(column, fitting) };
            let is_outgrown = is_coded && self.dictionary.page.len() > self.most_dictionary_bytes;
            if is_outgrown || self.present.len() == PAGE_ROWS || self.text.len() >= PAGE_BYTES {
                self.end_page(compressor)?;
            }
            if is_outgrown {
                self.encoding = Encoding::PLAIN;
            }
        }
        Ok(())
    }

    /// This and the next return how many rows they took.
    fn add_codes(&mut self, column: &Column, rows: Range<usize>) -> usize {
        let (Self { dictionary, met, numbers, present, .. }, values, count) = (self, column.values(), rows.len());
        let mut number = |index: usize| values.spelt(index).map_or(Column::NULL, |text| dictionary.number(&text));
        let (start, mut coded) = (numbers.len(), None);
        match column.codes().map(|codes| &codes[rows.clone()]) {
            None => numbers.extend(rows.map(number)),
            Some(codes) => {
                if !std::ptr::eq(met.0.as_ptr(), Arc::as_ptr(values)) {
                    met.0 = Arc::downgrade(values);
                    met.1.clear();
                    met.1.resize(values.len(), UNMET);
                }
                let listed_count = met.1.len() as u32;
                let is_listed = |code: u32| code < listed_count;
                coded = has_any(codes, |code| !is_listed(code)).then(|| mask_by(codes, is_listed));
                let listed = coded.as_ref().map(|coded| Rows::These(codes).among(coded));
                let (codes, met) = (listed.as_deref().unwrap_or(codes), &mut met.1[..]);
                // New values are listed first, since a branch on each row's could not be foreseen.
                let (mut new, mut found) = (vec![0; codes.len()], 0);
                for &code in codes {
                    let known = met[code as usize];
                    (new[found], met[code as usize]) = (code, if known == UNMET { SOUGHT } else { known });
                    found += usize::from(known == UNMET);
                }
                new[..found].iter().for_each(|&code| met[code as usize] = number(code as usize));
                numbers.extend(codes.iter().map(|&code| met[code as usize]));
            }
        }
        let added = &mut numbers[start..];
        if has_any(added, |code| code == Column::NULL) {
            let valued = mask_by(added, |code| code != Column::NULL);
            valued.set_indices().enumerate().for_each(|(place, index)| added[place] = added[index]);
            numbers.truncate(start + valued.count_set_bits());
            let among = |coded: BooleanBuffer| {
                let rows = Rows::These(&Rows::All(count).among(&coded)).among(&valued);
                mask_of(Rows::These(&rows).iter(), count)
            };
            coded = Some(coded.map_or_else(|| valued.clone(), among));
        }
        match coded {
            Some(coded) => present.append_buffer(&coded),
            None => present.append_n(count, true),
        }
        count
    }

    fn add_texts(&mut self, column: &Column, rows: Range<usize>) -> usize {
        let before = self.present.len();
        for row in rows {
            let text = column.values().spelt(column.code(row));
            self.present.append(text.is_some());
            let Some(text) = text else { continue };
            self.numbers.push(text.len() as u32);
            self.text.extend_from_slice(&text);
            if self.text.len() >= PAGE_BYTES {
                break;
            }
        }
        self.present.len() - before
    }

    fn end_page(&mut self, compressor: &mut Compressor) -> Result<()> {
        let (present, page) = (self.present.finish(), &mut compressor.page);
        page.clear();
        if self.column.max_def_level() > 0 {
            page.resize(4, 0);
            write_bits(&present, page);
            let length = page.len() as u32 - 4;
            page[..4].copy_from_slice(&length.to_le_bytes());
        } else {
            ensure!(self.numbers.len() == present.len(), "column `{}` has a null", self.column.name());
        }
        match self.encoding {
            Encoding::RLE_DICTIONARY => {
                let width = width_of(self.dictionary.count().saturating_sub(1)).max(1);
                page.push(width as u8);
                write_runs(&self.numbers, width, page);
            }
            Encoding::DELTA_LENGTH_BYTE_ARRAY => {
                write_deltas(&self.numbers, page);
                page.extend_from_slice(&self.text);
            }
            _ => {
                let mut start = 0;
                for &length in &self.numbers {
                    page.extend_from_slice(&length.to_le_bytes());
                    page.extend_from_slice(&self.text[start..][..length as usize]);
                    start += length as usize;
                }
            }
        }
        self.numbers.clear();
        self.text.clear();
        self.rows += present.len();
        let (num_values, encoding, levels) = (present.len() as u32, self.encoding, Encoding::RLE);
        self.add_page(compressor, |buf| Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding: levels,
            rep_level_encoding: levels,
            statistics: None,
        })
    }

    /// Adds the compressor's page to those that are done.
    fn add_page(&mut self, Compressor { zstd, page }: &mut Compressor, of: impl FnOnce(Bytes) -> Page) -> Result<()> {
        let bytes = if self.is_compressed { zstd.compress(page)? } else { page.clone() };
        let page = CompressedPage::new(of(bytes.into()), page.len());
        let (page_type, encoding) = (page.page_type(), page.encoding());
        match self.kinds.iter_mut().find(|it| (it.page_type, it.encoding) == (page_type, encoding)) {
            Some(kind) => kind.count += 1,
            None => self.kinds.push(PageEncodingStats { page_type, encoding, count: 1 }),
        }
        let mut sink = TrackedWrite::new(&mut self.pages);
        self.uncompressed_bytes += SerializedPageWriter::new(&mut sink).write_page(page)?.uncompressed_size;
        sink.into_inner()?;
        Ok(())
    }

    /// Its bytes, and what the footer says of them.
    pub fn close(mut self, compressor: &mut Compressor) -> Result<(Bytes, ColumnCloseResult)> {
        if !self.present.is_empty() {
            self.end_page(compressor)?;
        }
        let mut metadata = ColumnChunkMetaData::builder(self.column.clone());
        if self.has_bounds && self.encoding == Encoding::RLE_DICTIONARY {
            let [least, most] = [self.dictionary.texts().min(), self.dictionary.texts().max()]
                .map(|bound| bound.map(|text| text.to_vec().into()));
            metadata = metadata.set_statistics(Statistics::byte_array(least, most, None, None, false));
        }
        // The dictionary is known last, and comes first.
        if self.kinds.iter().any(|kind| kind.encoding == Encoding::RLE_DICTIONARY) {
            let (data, num_values) = (std::mem::take(&mut self.pages), self.dictionary.count());
            std::mem::swap(&mut compressor.page, &mut self.dictionary.page);
            let encoding = Encoding::PLAIN;
            self.add_page(compressor, |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false })?;
            metadata = metadata.set_dictionary_page_offset(Some(0)).set_data_page_offset(self.pages.len() as i64);
            self.pages.extend_from_slice(&data);
            self.kinds.sort_by_key(|kind| kind.page_type != PageType::DICTIONARY_PAGE);
        }
        let zstd = Compression::ZSTD(ZstdLevel::try_new(LEVEL)?);
        let metadata = metadata
            .set_compression(if self.is_compressed { zstd } else { Compression::UNCOMPRESSED })
            .set_encodings(self.kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(self.kinds)
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(self.pages.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .build()?;
        let (bytes_written, rows_written) = (self.pages.len() as u64, self.rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        let close =
            ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index };
        Ok((self.pages.into(), close))
    }
}
