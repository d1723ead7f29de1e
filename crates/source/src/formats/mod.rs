//! File formats, told apart by their first bytes. Each cuts its file into pieces that any thread can decode.

mod access_log;
mod archive;
mod arrow;
mod chunks;
pub mod csv;
mod feed;
mod json;
mod parquet;
mod workbook;
mod xes;

use std::io::{self, BufReader, Cursor, Read};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use eventrail_core::{Fault, InputFormat};

use self::chunks::Chunks;
use self::feed::empty;
pub use self::feed::{Feed, Piece};
use crate::files::{Stream, decompressed, is_compressed, spool};
use crate::handle::Handle;
use crate::limits::WRAPPINGS;
use crate::origin::Origin;

/// Even with no rows, these have a header.
const NEVER_EMPTY: [&str; 6] = [".xlsx", ".parquet", ".arrow", ".gz", ".zst", ".zip"];

/// Formats that are not read, by their first bytes.
const FOREIGN: [(&[u8], &str, &str); 7] = [
    (b"BZh91AY", "compressed with bzip2", "decompress it, or pipe it in and name it `-`"),
    (b"\xfd7zXZ", "compressed with xz", "decompress it, or pipe it in and name it `-`"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4", "decompress it, or pipe it in and name it `-`"),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook", "save it as CSV, or as .xlsx with no password"),
    (b"Obj\x01", "an Avro file", "convert it to Parquet"),
    (b"ORC\x11", "an ORC file", "convert it to Parquet"),
    (b"SQLite f", "an SQLite database", "name it as sqlite:FILE, with --from-table NAME"),
];

pub fn open(handle: &Handle, origin: &Origin) -> Result<Box<dyn Feed>> {
    open_stream(Box::new(handle.reader(0)), Some(handle), origin, 0)
}

/// `whole` is the file that the stream reads, unless the stream decompresses it.
fn open_stream(mut stream: Stream, whole: Option<&Handle>, origin: &Origin, wrappings: usize) -> Result<Box<dyn Feed>> {
    if wrappings > WRAPPINGS {
        let fault = Fault::data(format!("{} is compressed more than {WRAPPINGS} times over", origin.name));
        return Err(fault.help("decompress it first").into());
    }
    let mut start = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut start).map_err(|error| origin.damaged(error))?;
    let stream: Stream = Box::new(Cursor::new(start.clone()).chain(stream));
    let seekable = |stream: Stream| match whole {
        Some(handle) => Ok(handle.clone()),
        None => spool(&origin.pass.run, stream).map_err(|error| match error.downcast::<io::Error>() {
            Ok(error) => origin.damaged(error).into(),
            Err(error) => error,
        }),
    };

    match (&start[..], origin.rules.options.input_format) {
        ([], _) if wrappings == 0 && NEVER_EMPTY.iter().any(|ending| origin.name.ends_with(ending)) => {
            Err(origin.damaged("it is empty, which a file of its kind never is").into())
        }
        ([], _) => Ok(empty(origin)),
        (start, _) if is_compressed(start) => open_stream(decompressed(start, stream)?, None, origin, wrappings + 1),
        ([b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..], _) => {
            let open_member = move |member, origin: &Origin| open_stream(member, None, origin, wrappings + 1);
            archive::open(&seekable(stream)?, origin, Box::new(open_member))
        }
        ([b'P', b'A', b'R', b'1', ..], None) | (_, Some(InputFormat::Parquet)) => {
            parquet::open(seekable(stream)?, origin)
        }
        ([b'A', b'R', b'R', b'O', b'W', b'1', ..], None | Some(InputFormat::Arrow)) => {
            arrow::open_file(&seekable(stream)?, origin)
        }
        ([0xff, 0xff, 0xff, 0xff, ..], None) | (_, Some(InputFormat::Arrow)) => {
            arrow::open_stream(BufReader::new(stream), origin)
        }
        (_, format) => match FOREIGN.iter().find(|(mark, ..)| format.is_none() && start.starts_with(mark)) {
            Some((_, what, help)) => {
                Err(Fault::data(format!("{} is {what}, which cannot be read as a log", origin.name)).help(*help).into())
            }
            None => open_text(stream, format, origin),
        },
    }
}

fn open_text(stream: Stream, format: Option<InputFormat>, origin: &Origin) -> Result<Box<dyn Feed>> {
    // UTF-8 passes through unchanged: a decoder would turn bad bytes into one character, and so merge ids.
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(origin.rules.encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
    let chunks = Chunks::new(Box::new(decoder.build(stream)), origin)?;
    let head = chunks.head().trim_ascii_start();
    if head.is_empty() && chunks.is_whole() {
        return Ok(empty(origin));
    }
    if head.iter().take(64).any(|&byte| byte == 0) {
        return Err(Fault::data(format!("{} is not text, Parquet or Arrow", origin.name))
            .cause("it has zero bytes at its start")
            .help("if it is UTF-16 with no byte order mark, give --encoding utf-16le; if it is not a log, leave it out")
            .into());
    }
    // A comment or a fence above JSON is then refused as a bad record, which says more than a CSV's missing columns.
    let is_comment = |line: &&[u8]| [&b"#"[..], b"//", b"```"].iter().any(|mark| line.starts_with(mark));
    let comments = head.split_inclusive(|&byte| byte == chunks.newline).take_while(is_comment);
    let head = &head[comments.map(<[u8]>::len).sum()..];
    let after_bracket = head.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    let looks_like_json = head.starts_with(b"{") || matches!(after_bracket, Some([] | [b'{' | b']' | b'[', ..]));
    let has_csv_flags = origin.rules.delimiter.is_some() && !origin.rules.options.columns.is_empty();
    let first_line = head.split(|&byte| byte == chunks.newline).next().unwrap_or_default();
    let is_xml = [&b"<?xml"[..], b"<!--", b"<log ", b"<log>"].iter().any(|mark| head.starts_with(mark));
    let is_access_log = origin.rules.options.columns.is_empty() && access_log::is_entry(first_line);
    match format {
        Some(InputFormat::Json) => json::open(chunks, origin),
        None if looks_like_json && !has_csv_flags => json::open(chunks, origin),
        Some(InputFormat::AccessLog) => access_log::open(chunks, origin),
        None if is_xml => xes::open(chunks.into_stream(), origin),
        None if is_access_log => access_log::open(chunks, origin),
        _ => csv::open(chunks, origin, None),
    }
}
