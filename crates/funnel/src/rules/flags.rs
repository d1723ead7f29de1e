//! From the text of a flag to what a scan must supply.

use eventrail_core::{Fault, selector_names};
use eventrail_scan::Needs;

pub fn add_selector(needs: &mut Needs, flag: &str, text: &str) -> Result<usize, Fault> {
    needs.selectors.push(selector_names(flag, text)?);
    Ok(needs.selectors.len() - 1)
}

pub fn add_field(needs: &mut Needs, column: &str) -> usize {
    needs.fields.iter().position(|field| field == column).unwrap_or_else(|| {
        needs.fields.push(column.into());
        needs.fields.len() - 1
    })
}

pub fn pair<'a>(flag: &str, text: &'a str, mark: &str, example: &str) -> Result<(&'a str, &'a str), Fault> {
    let fault = || Fault::usage(format!("cannot read {flag} `{text}`")).help(format!("write it like {flag} {example}"));
    text.split_once(mark).ok_or_else(fault)
}
