//! What an analysis is called, and which tables it has.

use anyhow::Result;
use serde_json::Value;

use crate::Outcome;

/// What the programs around an analysis must know of it.
pub struct About {
    /// Its name in a summary and in JSON, such as `funnel`.
    pub kind: &'static str,
    /// The binary that answers it, such as `segment`.
    pub program: &'static str,
    /// The key of a pipeline file under which it stands, such as `funnels`.
    pub section: &'static str,
    /// A line, and perhaps a paragraph after it.
    pub help: &'static str,
    pub examples: &'static str,
    /// All that its stage can write, the headline first.
    pub tables: &'static [&'static str],
    /// The further tables that `aggregate` can make.
    pub aggregators: fn() -> Vec<&'static str>,
    /// Those of its stage that `aggregate` reads. The first that a folder has lists the users who counted.
    pub records: &'static [&'static str],
    /// The table of the users behind a number.
    pub listed: &'static str,
    /// The keys that only pick what is printed, and so stand in no pipeline file.
    pub flags_only: &'static [&'static str],
    /// The keys with which no input need be given.
    pub needs_no_input: &'static [&'static str],
    /// The settings of a first question about a log, given its main events in their usual order, if it has one to offer.
    pub suggest: fn(&[&str]) -> Option<Value>,
    /// The headline as a person should see it on a terminal. None leaves it to the plain table.
    pub view: fn(&Outcome) -> Result<Option<String>>,
}
