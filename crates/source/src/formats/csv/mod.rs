//! CSV and its kin. Every column is text, and an empty cell is null.

mod header;
pub mod split;

use std::sync::Arc;

use anyhow::Result;
use eventrail_core::words::{counted, excerpt};

use self::header::Header;
use self::split::{Cell, Dialect, Flaw, Record};
use super::chunks::{Chunk, Chunks, Text, bad_row, block_rows, text_array};
use super::feed::{CELL_BYTES, Feed, Piece, empty};
use crate::block::{BadRow, Block, RowNumbers};
use crate::delimiter::Delimiter;
use crate::origin::Origin;
use crate::plan::Plan;

/// How a workbook's sheet is copied out: with separators that XML cannot hold, so that each row is one line.
pub const SHEET: Dialect = Dialect { delimiter: Delimiter(0x1f), newline: 0x1e, has_quotes: false, is_padded: false };

/// What the header says of the rows.
struct Layout {
    plan: Arc<Plan>,
    dialect: Dialect,
    /// One for each column, as written.
    header: Vec<String>,
}

struct CsvFile {
    chunks: Chunks,
    layout: Arc<Layout>,
    is_announced: bool,
}

/// `sheet` names the sheet that the text was copied from.
pub fn open(mut chunks: Chunks, origin: &Origin, sheet: Option<&str>) -> Result<Box<dyn Feed>> {
    let head = Text::new(chunks.head().to_vec());
    let mut header = Header::find(&head.text, chunks.newline, origin, sheet.map(|_| SHEET));
    let line = 1 + super::chunks::count(chunks.newline, &chunks.head()[..header.row.start]);
    if header.row.end == head.text.len() && !chunks.is_whole() {
        let fault = origin.at_line(line, "the header does not end within the first MiB");
        return Err(fault.help("look for a quote that is never closed, or for a file that is not a log").into());
    }
    if let Some(bad) = head.check(header.row.clone(), origin, line) {
        return Err(bad.fault.into());
    }
    origin.check_width(header.cells.len())?;
    let names = header.names(origin);
    if names.is_empty() {
        return Ok(empty(origin));
    }
    origin.found_format(match sheet {
        Some(sheet) => format!("Excel, from the sheet `{}`", excerpt(sheet)),
        None => format!("CSV separated by {}", header.dialect.delimiter.name()),
    });
    let names = || names.iter().map(String::as_str);
    let plan = Plan::of_text(&origin.settled(names(), true)?, names())?;
    chunks.skip(header.row.end);
    header.cells.truncate(plan.uses.len());
    let layout = Arc::new(Layout { plan, dialect: header.dialect, header: header.cells });
    Ok(Box::new(CsvFile { chunks, layout, is_announced: false }))
}

impl Feed for CsvFile {
    fn next(&mut self) -> Result<Option<Piece>> {
        let layout = self.layout.clone();
        let is_announced = std::mem::replace(&mut self.is_announced, true);
        Ok(match self.chunks.next(|bytes| layout.dialect.whole_records(bytes))? {
            Some(chunk) => Some(Box::new(std::iter::once(chunk).flat_map(move |chunk| blocks(layout.clone(), chunk)))),
            None if is_announced => None,
            // The columns of a file with no rows are still columns.
            None => Some(Box::new(std::iter::once(Ok(layout.block("", &[], Vec::new(), Vec::new()))))),
        })
    }
}

fn blocks(layout: Arc<Layout>, chunk: Chunk) -> impl Iterator<Item = Result<Block>> {
    let (mut position, mut line) = (0, chunk.first_line);
    let text = chunk.into_text();
    std::iter::from_fn(move || (position < text.text.len()).then(|| Ok(layout.read(&text, &mut position, &mut line))))
}

impl Layout {
    fn read(&self, text: &Text, position: &mut usize, next_line: &mut u64) -> Block {
        let (origin, width, bytes) = (&self.plan.origin, self.header.len(), text.text.as_bytes());
        let most_rows = block_rows(origin, width * (CELL_BYTES + size_of::<Cell>()));
        let mut cells = Vec::with_capacity((most_rows * width).min(bytes.len() - *position + 1));
        let (mut lines, mut bad) = (Vec::new(), Vec::new());
        while *position < bytes.len() && lines.len() + bad.len() < most_rows {
            let (first_cell, line) = (cells.len(), *next_line);
            let record = self.dialect.split(bytes, *position, &mut cells);
            let span = std::mem::replace(position, record.end)..record.end;
            *next_line += 1 + record.inner_lines;
            let row = &cells[first_cell..];
            if record.flaw.is_none() && self.is_filler(row, &text.text) {
                cells.truncate(first_cell);
                continue;
            }
            let fits = row.len() >= width && self.can_drop(&row[width..]);
            let fault = match record.flaw.is_none() && fits {
                true => text.check(span, origin, line),
                false => Some(self.bad_row(&text.text[span], line, &record, row.len())),
            };
            cells.truncate(first_cell + if fault.is_some() { 0 } else { width });
            match fault {
                Some(fault) => bad.push(fault),
                None => lines.push(line),
            }
        }
        self.block(&text.text, &cells, lines, bad)
    }

    /// In a CSV, fields past the last column show that others are out of place. A sheet's cells never are.
    #[inline]
    fn can_drop(&self, beyond: &[Cell]) -> bool {
        let (are_empty, is_sheet) = (beyond.iter().all(|cell| cell.is_empty()), self.dialect.newline == SHEET.newline);
        if is_sheet && !are_empty {
            self.plan.origin.warn("beside_table", "passed over cells beside the table, which have no header");
        }
        are_empty || is_sheet
    }

    /// Whether the row is empty, or is the header again, as where files were joined end to end.
    #[inline]
    fn is_filler(&self, row: &[Cell], text: &str) -> bool {
        let is_name =
            |(cell, name): (&Cell, &String)| cell.text(text).trim_ascii().trim_start_matches('\u{feff}') == name;
        if row.len() >= self.header.len() && row.iter().zip(&self.header).all(is_name) {
            self.plan.origin.note("repeated_header", "passed over a line that repeats the header");
            return true;
        }
        row.iter().all(|cell| cell.text(text).trim_ascii().is_empty())
    }

    #[cold]
    fn bad_row(&self, written: &str, line: u64, record: &Record, fields: usize) -> BadRow {
        let origin = &self.plan.origin;
        let fault = match record.flaw {
            Some(Flaw::UnclosedQuote) => origin.at_line(line, "a quote is never closed"),
            Some(Flaw::TextAfterQuote) => origin
                .at_line(line, "a quoted field has more text after its closing quote")
                .cause("a quote is never closed, or one within the field is not doubled"),
            None => origin
                .at_line(
                    line,
                    format!(
                        "the row has {}, and there are {}",
                        counted(fields as u64, "field"),
                        counted(self.header.len() as u64, "column")
                    ),
                )
                .cause(format!(
                    "fields are separated by {}, and one that holds that must be quoted",
                    self.dialect.delimiter.name()
                )),
        };
        // A stray quote may have swallowed whole rows, which would then go uncounted.
        let can_be_skipped = !written.trim_end().contains(char::from(self.dialect.newline));
        let help =
            if can_be_skipped { "correct it, or set such rows aside with --skip-bad-rows" } else { "correct it" };
        bad_row(line, written, fault.help(help), can_be_skipped)
    }

    fn block(&self, text: &str, cells: &[Cell], lines: Vec<u64>, bad: Vec<BadRow>) -> Block {
        let column = |column: usize| {
            let cells = cells.iter().skip(column).step_by(self.header.len());
            text_array(lines.len(), cells.map(|cell| (!cell.is_empty()).then(|| cell.text(text))))
        };
        let columns =
            self.plan.uses.iter().enumerate().map(|(index, uses)| (!uses.is_empty()).then(|| column(index))).collect();
        Block { bad, ..Block::new(&self.plan, columns, lines.len(), RowNumbers::Lines(lines)) }
    }
}
