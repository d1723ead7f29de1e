//! Excel's `.xlsx`. One sheet is copied out as delimited text, so that its header and title are found as a CSV's are.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use anyhow::Result;
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use eventrail_core::words::{excerpt, listed};
use eventrail_core::{DAY, Fault};
use zip::ZipArchive;

use super::chunks::Chunks;
use super::csv::{self, SHEET};
use super::feed::{Feed, empty, guarded};
use crate::handle::{Handle, HandleReader};
use crate::limits::{HEADER_ROWS, SHEET_ROWS, WORKBOOK_BYTES};
use crate::origin::Origin;
use crate::spool_file::{cannot_spool, spool_file};

type Workbook = Xlsx<HandleReader>;

pub fn open(handle: &Handle, mut parts: ZipArchive<HandleReader>, origin: &Origin) -> Result<Box<dyn Feed>> {
    for index in 0..parts.len() {
        let part = guarded(origin, || parts.by_index_raw(index))?;
        // The library holds all but the sheets in memory.
        if part.size() > WORKBOOK_BYTES && !part.name_raw().starts_with(b"xl/worksheets/") {
            let fault = Fault::data(format!("{} holds more than {} MiB of texts", origin.name, WORKBOOK_BYTES >> 20));
            return Err(fault.help("save the sheet as CSV").into());
        }
    }
    let mut workbook = guarded(origin, || Xlsx::new(handle.reader(0)))?;
    let Some(sheet) = chosen_sheet(&mut workbook, origin)? else { return Ok(empty(origin)) };
    let mut chunks = Chunks::new(Box::new(copy_out(&mut workbook, &sheet, origin)?.reader(0)), origin)?;
    chunks.newline = SHEET.newline;
    csv::open(chunks, origin, Some(&sheet))
}

fn chosen_sheet(workbook: &mut Workbook, origin: &Origin) -> Result<Option<String>> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = &origin.rules.options.sheet {
        let names = || sheets.iter().map(|sheet| &sheet.name);
        let missing = || {
            Fault::usage(format!("{}: there is no sheet `{}`", origin.name, excerpt(wanted)))
                .help(format!("give --sheet one of {}", listed(names())))
        };
        return Ok(Some(
            names().find(|name| name.to_lowercase() == wanted.to_lowercase()).ok_or_else(missing)?.clone(),
        ));
    }
    let (mut filled, mut logs) = (Vec::new(), Vec::new());
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let rows = first_rows(workbook, &sheet.name, origin)?;
        let is_header = |row: &Vec<String>| {
            let names = origin.with_partitions(row.iter().map(|cell| cell.trim()));
            origin.wanted.iter().filter(|it| it.role.is_essential()).all(|it| it.is_among(&names))
        };
        logs.extend(rows.values().any(is_header).then(|| sheet.name.clone()));
        filled.extend((!rows.is_empty()).then_some(sheet.name));
    }
    if filled.len() < 2 {
        return Ok(filled.pop());
    }
    if let [log] = &logs[..] {
        let others = listed(filled.iter().filter(|&name| name != log));
        origin.warn("other_sheets", format!("passed over the sheets that lack the columns: {others}"));
        return Ok(logs.pop());
    }
    let help = if origin.rules.is_table { "save the table in a file of its own" } else { "name one with --sheet" };
    Err(Fault::usage(format!("{} has several sheets: {}", origin.name, listed(filled))).help(help).into())
}

/// The texts of the first rows that have any, by their numbers.
fn first_rows(workbook: &mut Workbook, sheet: &str, origin: &Origin) -> Result<BTreeMap<u32, Vec<String>>> {
    let (mut cells, mut rows) = (guarded(origin, || workbook.worksheet_cells_reader(sheet))?, BTreeMap::new());
    while rows.len() <= HEADER_ROWS
        && let Some(cell) = guarded(origin, || cells.next_cell())?
    {
        let text = text(cell.get_value());
        if !text.is_empty() {
            let row: &mut Vec<String> = rows.entry(cell.get_position().0).or_default();
            row.push(text);
            origin.check_width(row.len())?;
        }
    }
    Ok(rows)
}

/// A line for each row, empty ones too, and each with as many fields as any before it.
fn copy_out(workbook: &mut Workbook, sheet: &str, origin: &Origin) -> Result<Handle> {
    let run = &origin.pass.run;
    let mut copy = BufWriter::new(spool_file(run)?);
    let mut cells = guarded(origin, || workbook.worksheet_cells_reader(sheet))?;
    let (mut row, mut fields) = (0, Vec::<String>::new());
    loop {
        run.check()?;
        let cell = guarded(origin, || cells.next_cell())?;
        let (next_row, column) = cell.as_ref().map_or((row + 1, 0), |cell| cell.get_position());
        if cell.is_some() && !(row..SHEET_ROWS).contains(&next_row) {
            return Err(origin.damaged("its rows are out of order, or more than a sheet can have").into());
        }
        if next_row > row {
            let mut line = fields.join(&char::from(SHEET.delimiter.0).to_string()).into_bytes();
            line.extend((row..next_row).map(|_| SHEET.newline));
            copy.write_all(&line).map_err(|error| cannot_spool(run, error))?;
            fields.iter_mut().for_each(String::clear);
            row = next_row;
        }
        let Some(cell) = cell else { break };
        let (text, column) = (text(cell.get_value()), column as usize);
        if !text.is_empty() {
            origin.check_width(column + 1)?;
            fields.resize(fields.len().max(column + 1), String::new());
            fields[column] = text.replace([SHEET.delimiter.0, SHEET.newline].map(char::from), "\u{fffd}");
        }
    }
    Ok(Handle::new(copy.into_inner().map_err(|error| cannot_spool(run, error.into_error()))?)?)
}

/// The value that is stored, whatever its display format. An error such as `#N/A` is none.
fn text(value: &DataRef<'_>) -> String {
    /// A spreadsheet keeps 15 digits. Written as it would save them, longer numbers are refused as ids.
    const ROUNDED: f64 = 1e15;
    match value {
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(number) if number.abs() >= ROUNDED => format!("{number:E}").replace('E', "E+"),
        DataRef::Float(number) => number.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) => time_text(time),
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}

/// A date, a time of day or a length of time, or a date and a time; to the millisecond, as Excel has them.
fn time_text(time: &ExcelDateTime) -> String {
    /// 10000-01-01.
    const END: f64 = 2_958_466.0;
    let (days, (year, month, day, hour, minute, second, milli)) = (time.as_f64(), time.to_ymd_hms_milli());
    let clock = |hour: i64| match milli {
        0 => format!("{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{hour:02}:{minute:02}:{second:02}.{milli:03}"),
    };
    if !(0.0..END).contains(&days) {
        days.to_string()
    } else if days < 1.0 || time.is_duration() {
        clock((days * (DAY / 1_000) as f64).round() as i64 / 3_600_000)
    } else if (hour, minute, second, milli) == (0, 0, 0, 0) {
        format!("{year:04}-{month:02}-{day:02}")
    } else {
        format!("{year:04}-{month:02}-{day:02} {}", clock(hour.into()))
    }
}
