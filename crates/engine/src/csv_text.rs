//! A table as CSV, for the command line and the explorer's downloads.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use arrow::array::{ArrayRef, RecordBatch};
use eventrail_core::Run;
use eventrail_core::cell::{Wrote, write_text};
use eventrail_core::words::{harmless, is_formula};
use eventrail_store::OrderedRows;

pub fn each_row(run: &Run, rows: &OrderedRows, mut visit: impl FnMut(&[ArrayRef], usize) -> Result<()>) -> Result<()> {
    for batch in rows.batches() {
        run.check()?;
        let batch: RecordBatch = batch?;
        (0..batch.num_rows()).try_for_each(|row| visit(batch.columns(), row))?;
    }
    Ok(())
}

/// Unless it is verbatim, text that a spreadsheet would run as a formula gets a leading `'`.
pub fn write_csv(
    run: &Run,
    rows: &OrderedRows,
    is_verbatim: bool,
    is_terminal: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let guarded = |text: &mut String| {
        if !is_verbatim && is_formula(text) {
            text.insert(0, '\'');
        }
        if is_terminal && let Cow::Owned(spelt) = harmless(text) {
            *text = spelt;
        }
    };
    let mut cells: Vec<String> = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
    cells.iter_mut().for_each(guarded);
    writer.write_record(&cells).map_err(as_io)?;
    each_row(run, rows, |columns, row| {
        for (column, cell) in columns.iter().zip(&mut cells) {
            cell.clear();
            if write_text(column, row, cell)? == Wrote::Text {
                guarded(cell);
            }
        }
        Ok(writer.write_record(&cells).map_err(as_io)?)
    })?;
    Ok(writer.flush()?)
}

/// `csv`'s own conversion hides the error's kind, by which a closed pipe is known.
fn as_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
