//! The account of every row that a run read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// `rows_read` is the sum of the rows set aside, the rows filtered, `duplicates` and `events`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Receipt {
    pub rows_read: u64,
    /// Rows that are not usable events, by reason.
    pub set_aside: BTreeMap<String, u64>,
    /// Rows that a flag left out, by flag.
    pub filtered: BTreeMap<String, u64>,
    pub duplicates: u64,
    pub events: u64,
    /// Unknown where the question let the scan pass over some users' rows.
    pub users: Option<u64>,
    /// Unknown where the question needed no sessions.
    pub sessions: Option<u64>,
    /// In RFC 3339; none when there were no events and it was not given.
    pub as_of: Option<String>,
    /// What was found or assumed, a sentence each.
    pub notes: Vec<String>,
    /// What could mislead, a sentence each. `--quiet` still prints these.
    pub warnings: Vec<String>,
}

impl Receipt {
    pub fn rows_set_aside(&self) -> u64 {
        self.set_aside.values().sum()
    }

    pub fn rows_filtered(&self) -> u64 {
        self.filtered.values().sum()
    }

    /// Adds the receipt of a run over other users.
    pub fn merge(&mut self, other: &Self) {
        self.rows_read += other.rows_read;
        self.duplicates += other.duplicates;
        self.events += other.events;
        self.users = self.users.zip(other.users).map(|(a, b)| a + b);
        self.sessions = self.sessions.zip(other.sessions).map(|(a, b)| a + b);
        for (own, more) in [(&mut self.set_aside, &other.set_aside), (&mut self.filtered, &other.filtered)] {
            for (cause, rows) in more {
                *own.entry(cause.clone()).or_default() += rows;
            }
        }
        for (own, more) in [(&mut self.notes, &other.notes), (&mut self.warnings, &other.warnings)] {
            let unsaid: Vec<String> = more.iter().filter(|line| !own.contains(line)).cloned().collect();
            own.extend(unsaid);
        }
    }
}
