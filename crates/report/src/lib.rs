//! Summaries to one self-contained web page.
//!
//! The page is built from `web/` by `make web` and committed as `page.html`, so that installing needs no Node.
//! The explorer serves the same page, with other data in it.

mod destination;
mod file_paths;
mod rare_values;
mod sources;
mod summaries;

use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::Fault;
use serde_json::{Map, Value, json};
#[doc(hidden)]
pub use summaries::read_summary;

use crate::file_paths::Author;
#[doc(hidden)]
pub use crate::sources::sources;

const PAGE: &str = include_str!("../page.html");
/// The largest integer that a script holds exactly.
const SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Writes a report of these folders of `aggregate`, in order. The file appears whole or not at all, and
/// replaces nothing but an earlier report.
pub fn write(folders: &[PathBuf], file: &Path) -> Result<()> {
    if folders.is_empty() {
        return Err(Fault::usage("a report needs an analysis").help("name a folder that aggregate wrote").into());
    }
    let summaries = folders.iter().map(|folder| read_summary(folder)).collect::<Result<_>>()?;
    destination::check(file, folders)?;
    Ok(eventrail_store::replace_file_or_object(file, report_page(summaries, Map::new()).as_bytes())?)
}

/// A report's text. The page may make no request, and does not say where its author keeps their files.
/// `view` is what it opens at, under the keys of its address.
#[doc(hidden)]
pub fn report_page(mut summaries: Vec<Value>, view: Map<String, Value>) -> String {
    let author = Author::here();
    summaries.iter_mut().for_each(|summary| file_paths::shorten(summary, &author));
    summaries.iter_mut().for_each(rare_values::remove);
    page("'none'", json!({ "summaries": summaries, "view": view }))
}

/// The explorer's page, which may call the server that it came from and no other.
#[doc(hidden)]
pub fn explorer_page(catalog: Value, kept: Value) -> String {
    page("'self'", json!({ "catalog": catalog, "kept": kept }))
}

/// JSON that a script reads without loss, and that cannot end the element that holds it.
#[doc(hidden)]
pub fn script_json(mut value: Value) -> String {
    quote_large_integers(&mut value);
    value.to_string().replace('<', "\\u003c")
}

fn quote_large_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.as_i128().is_some_and(|whole| whole.unsigned_abs() > SAFE_INTEGER.into()) => {
            *value = number.to_string().into();
        }
        Value::Array(items) => items.iter_mut().for_each(quote_large_integers),
        Value::Object(fields) => fields.values_mut().for_each(quote_large_integers),
        _ => {}
    }
}

fn page(may_connect_to: &str, data: Value) -> String {
    // The data goes in last, so that nothing in it is taken for a place to fill.
    PAGE.replacen("{{connect}}", may_connect_to, 1).replacen("{{data}}", &script_json(data), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_end_its_element_or_fill_a_place() {
        let name = "</script><!-- {{connect}} {{data}}";
        let text = page("'none'", json!([name]));
        let (_, rest) = text.split_once(r#"<script id="data" type="application/json">"#).unwrap();
        let (data, _) = rest.split_once('<').unwrap();
        assert_eq!(serde_json::from_str::<Value>(data).unwrap(), json!([name]));
        assert!(text.contains("connect-src 'none'"));
    }

    #[test]
    fn integers_that_a_script_would_round_become_text() {
        let numbers = json!([9_007_199_254_740_991_i64, { "group": -9_007_199_254_740_993_i64 }, 0.5]);
        assert_eq!(script_json(numbers), r#"[9007199254740991,{"group":"-9007199254740993"},0.5]"#);
    }
}
