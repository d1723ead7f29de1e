//! Takes delimited text apart into records and fields, without copying.
//!
//! A quote opens a quoted field only at the field's start, and `""` within one is a quote. Unlike the usual
//! libraries, this says when a quote is never closed: otherwise it would swallow the rows after it.

use std::borrow::Cow;

use eventrail_core::search::first_of;

use crate::delimiter::Delimiter;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: Delimiter,
    pub newline: u8,
    pub has_quotes: bool,
    /// Whether spaces around a field are only there for the eye.
    pub is_padded: bool,
}

/// A field's place in the text, inside its quotes if it has them.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    start: u32,
    end: u32,
    has_doubled_quotes: bool,
}

impl Cell {
    #[inline]
    fn new(start: usize, end: usize, has_doubled_quotes: bool) -> Self {
        Self { start: start as u32, end: end as u32, has_doubled_quotes }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline(always)]
    pub fn text(self, text: &str) -> Cow<'_, str> {
        let written = &text[self.start as usize..self.end as usize];
        if self.has_doubled_quotes { undoubled(written).into() } else { written.into() }
    }
}

#[inline(never)]
fn undoubled(written: &str) -> String {
    written.replace("\"\"", "\"")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    UnclosedQuote,
    TextAfterQuote,
}

pub struct Record {
    /// Where the next one starts.
    pub end: usize,
    /// Line ends within quoted fields.
    pub inner_lines: u64,
    pub flaw: Option<Flaw>,
}

impl Dialect {
    #[inline]
    fn skips_spaces(self) -> bool {
        self.is_padded || self.delimiter == Delimiter::SPACES
    }

    /// Adds the cells of the record at `start`.
    #[inline]
    pub fn split(self, bytes: &[u8], start: usize, cells: &mut Vec<Cell>) -> Record {
        let mut record = Record { end: start, inner_lines: 0, flaw: None };
        let first_cell = cells.len();
        loop {
            let mut start = record.end;
            while self.skips_spaces() && bytes.get(start) == Some(&b' ') {
                start += 1;
            }
            let end = if self.has_quotes && bytes.get(start) == Some(&b'"') {
                self.split_quoted(bytes, start, cells, &mut record)
            } else {
                let end = self.field_end(bytes, start);
                let cell = Cell::new(start, self.trimmed_end(bytes, start, end), false);
                // Spaces at a line's end separate nothing.
                if self.delimiter != Delimiter::SPACES || !cell.is_empty() || cells.len() == first_cell {
                    cells.push(cell);
                }
                end
            };
            record.end = (end + 1).min(bytes.len());
            if bytes.get(end) != Some(&self.delimiter.0) {
                return record;
            }
        }
    }

    #[inline]
    fn field_end(self, bytes: &[u8], start: usize) -> usize {
        first_of(bytes, start, self.delimiter.0, self.newline).unwrap_or(bytes.len())
    }

    #[inline]
    fn trimmed_end(self, bytes: &[u8], start: usize, mut end: usize) -> usize {
        while end > start && (bytes[end - 1] == b'\r' || (self.is_padded && bytes[end - 1] == b' ')) {
            end -= 1;
        }
        end
    }

    /// Returns the position of what ends the field.
    fn split_quoted(self, bytes: &[u8], start: usize, cells: &mut Vec<Cell>, record: &mut Record) -> usize {
        let Some(quoted) = self.quoted(bytes, start) else {
            record.flaw = Some(Flaw::UnclosedQuote);
            return bytes.len();
        };
        record.inner_lines += quoted.lines;
        let end = self.field_end(bytes, quoted.close + 1);
        if bytes[quoted.close + 1..end].trim_ascii().is_empty() {
            cells.push(Cell::new(start + 1, quoted.close, quoted.has_doubled_quotes));
        } else if self.delimiter == Delimiter::TAB && memchr::memchr2(b'\t', self.newline, &bytes[start..end]).is_none()
        {
            // Many writers of tab-separated text never quote, so this field merely starts with a quote.
            cells.push(Cell::new(start, self.trimmed_end(bytes, start, end), false));
        } else {
            record.flaw = Some(Flaw::TextAfterQuote);
        }
        end
    }

    #[inline]
    fn quoted(self, bytes: &[u8], open: usize) -> Option<Quoted> {
        let mut quoted = Quoted { close: open, lines: 0, has_doubled_quotes: false };
        loop {
            quoted.close = first_of(bytes, quoted.close + 1, b'"', self.newline)?;
            if bytes[quoted.close] != b'"' {
                quoted.lines += 1;
            } else if bytes.get(quoted.close + 1) == Some(&b'"') {
                quoted.has_doubled_quotes = true;
                quoted.close += 1;
            } else {
                return Some(quoted);
            }
        }
    }

    /// The length of the whole records at the start of the text. It looks only at quotes, so it is far quicker than
    /// splitting them.
    pub(crate) fn whole_records(self, bytes: &[u8]) -> Option<usize> {
        let (mut position, mut end) = (0, None);
        loop {
            let quote = if self.has_quotes { first_of(bytes, position, b'"', b'"') } else { None };
            let unquoted = &bytes[position..quote.unwrap_or(bytes.len())];
            end = unquoted.iter().rposition(|&byte| byte == self.newline).map(|last| position + last + 1).or(end);
            let Some(quote) = quote else { return end };
            let before = bytes[..quote]
                .iter()
                .rev()
                .find(|&&byte| !(self.is_padded && byte == b' ' && self.delimiter != Delimiter::SPACES));
            position = quote + 1;
            if before.is_none_or(|&byte| byte == self.delimiter.0 || byte == self.newline) {
                let Some(quoted) = self.quoted(bytes, quote) else { return end };
                position = quoted.close + 1;
            }
        }
    }
}

struct Quoted {
    close: usize,
    lines: u64,
    has_doubled_quotes: bool,
}
