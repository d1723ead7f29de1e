//! Which rows of a database are wanted.

use std::fmt;
use std::io::Write;

use eventrail_core::Fault;
use eventrail_core::words::harmless;
use percent_encoding::percent_decode_str;

use crate::address::{Address, Passwords};
use crate::drivers;
use crate::faults::cause_of;

pub struct Query {
    address: Address,
    table: Option<String>,
    sql: String,
}

impl Query {
    /// The URL may name the table itself, as `?table=NAME`.
    pub fn new(url: &str, table: Option<&str>, sql: Option<&str>, passwords: Passwords) -> Result<Self, Fault> {
        let (url, own_table) = without_table(url);
        let address = Address::parse(&url, passwords)?;
        let quote = if matches!(address, Address::MySql(_)) { "`" } else { "\"" };
        let quoted = |part: &str| format!("{quote}{}{quote}", part.replace(quote, &quote.repeat(2)));
        let sql = match (own_table.as_deref(), table, sql) {
            (Some(table), None, None) | (None, Some(table), None) => {
                format!("SELECT * FROM {}", table.split('.').map(quoted).collect::<Vec<_>>().join("."))
            }
            (None, None, Some(sql)) => sql.trim_end().trim_end_matches(';').into(),
            _ => {
                return Err(Fault::usage(format!("cannot tell which rows to read from {address}"))
                    .help("give one of --from-table NAME, --query SQL and ?table=NAME in the URL; a table of users takes the last"));
            }
        };
        Ok(Self { address, table: own_table.or(table.map(Into::into)), sql })
    }

    /// Runs it where it can change nothing, and writes its rows as Arrow streams, one after another.
    pub fn copy(&self, out: &mut dyn Write) -> Result<(), Fault> {
        drivers::copy(&self.address, &self.sql, out)?.map_err(|error| {
            Fault::data(format!("cannot read {self}"))
                .cause(harmless(&cause_of(&error).replace('\n', " ")))
                .help("check the table's name or the query, which must be one SELECT, and this user's rights")
        })
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.table.as_ref().map_or("the query".into(), |table| format!("the table `{table}`"));
        f.write_str(&harmless(&format!("{rows} in {}", self.address)))
    }
}

/// Refuses a URL that holds a password, before any message or file can repeat it.
pub fn check_url(url: &str) -> Result<(), Fault> {
    Address::parse(&without_table(url).0, Passwords::default()).map(drop)
}

fn without_table(url: &str) -> (String, Option<String>) {
    let Some(at) = url.find("?table=").or_else(|| url.find("&table=")) else { return (url.into(), None) };
    let rest = &url[at + "?table=".len()..];
    let (table, url) = match rest.split_once('&') {
        Some((table, after)) => (table, format!("{}{after}", &url[..=at])),
        None => (rest, url[..at].into()),
    };
    (url, Some(percent_decode_str(table).decode_utf8_lossy().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_may_stand_anywhere_among_a_urls_parameters() {
        let cases = [
            ("mysql://u@h/d?table=a.b%60", "SELECT * FROM `a`.`b```"),
            ("postgres://u@h/d?table=a%22&sslmode=disable", r#"SELECT * FROM "a""""#),
            ("postgres://u@h/d?sslmode=disable&table=A", r#"SELECT * FROM "A""#),
        ];
        for (url, sql) in cases {
            assert_eq!(Query::new(url, None, None, Passwords::default()).unwrap().sql, sql);
        }
    }
}
