//! What every part of the reader knows about the file in hand, and the errors that name it.

use std::fmt::{self, Display};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use arrow::array::{ArrayRef, StringArray};
use eventrail_core::time::Written;
use eventrail_core::words::{harmless, listed};
use eventrail_core::{Fault, Listed, Run, TableFile, lock};
use eventrail_database::is_database;

use crate::files::RawFile;
use crate::findings::Findings;
use crate::limits::COLUMNS;
use crate::presets::likely_preset;
use crate::request::Request;
use crate::roles::{NamedBy, Role, Wanted};
use crate::rules::{Rules, its_columns, no_column};
use crate::typed::from_text;

/// One pass over the files.
pub struct Pass {
    pub run: Run,
    pub request: Request,
    pub findings: Mutex<Findings>,
    /// Whether the caller is ready for anonymous ids.
    pub expects_anonymous_ids: bool,
}

/// Ends a pass that did not expect a column with the usual name of an anonymous id. The next pass does.
#[derive(Debug)]
pub struct MetAnonymousId;

impl Display for MetAnonymousId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a file has a column of anonymous ids")
    }
}

impl std::error::Error for MetAnonymousId {}

#[derive(Clone)]
pub struct Origin {
    pub pass: Arc<Pass>,
    pub rules: Arc<Rules>,
    /// The places of its source and of the file in the run.
    pub source: usize,
    pub file: usize,
    pub name: Arc<str>,
    /// Whether it is a copy of a database's rows.
    pub is_query: bool,
    pub listed: Option<Arc<Listed>>,
    /// Each key, and its value as an array of one.
    pub partitions: Vec<(Arc<str>, ArrayRef)>,
    /// The names of the columns, if the file has no header; else empty.
    pub columns: Arc<[String]>,
    /// The rules' own, with usual names filled in once the file's columns are known.
    pub wanted: Vec<Wanted>,
    /// What a vendor calls this file's events that have no name.
    pub unnamed_event: Option<&'static str>,
}

impl Origin {
    pub fn new(pass: &Arc<Pass>, rules: &Arc<Rules>, source: usize, file: usize, raw: &RawFile) -> Self {
        let partition = |(place, (key, value)): (usize, &(String, Option<String>))| {
            let text = StringArray::from(vec![value.as_deref()]);
            let typed = raw.in_table().and_then(|table| from_text(&text, table.partition_types[place].as_ref()?).ok());
            (key.as_str().into(), typed.unwrap_or_else(|| Arc::new(text)))
        };
        Self {
            pass: pass.clone(),
            rules: rules.clone(),
            source,
            file,
            name: raw.name.as_str().into(),
            is_query: is_database(&raw.path),
            listed: raw.listed.clone(),
            partitions: raw.partitions.iter().enumerate().map(partition).collect(),
            columns: if rules.options.columns.is_empty() {
                raw.columns.clone()
            } else {
                rules.options.columns[..].into()
            },
            unnamed_event: rules.vendor.and_then(|it| it.unnamed_event(&raw.path)).filter(|name| !name.is_empty()),
            wanted: rules.wanted.clone(),
        }
    }

    pub fn in_table(&self) -> Option<&TableFile> {
        self.listed.as_ref()?.table.as_ref()
    }

    /// A member of this archive.
    pub fn member(&self, name: &str) -> Self {
        Self { name: format!("{}/{}", self.name, harmless(name)).into(), ..self.clone() }
    }

    pub fn findings(&self) -> MutexGuard<'_, Findings> {
        lock(&self.pass.findings)
    }

    /// Puts a phrase about this file in the receipt.
    pub fn note(&self, code: &'static str, phrase: impl Into<String>) {
        self.findings().remark(false, code, phrase.into(), &self.name);
    }

    pub fn warn(&self, code: &'static str, phrase: impl Into<String>) {
        self.findings().remark(true, code, phrase.into(), &self.name);
    }

    pub fn found_format(&self, format: impl Into<String>) {
        *self.findings().formats.entry(format.into()).or_default() += 1;
    }

    /// The file's own columns, and then the partition keys that are not among them.
    pub fn with_partitions<'a>(&'a self, columns: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let mut columns: Vec<&str> = columns.into_iter().collect();
        for (key, _) in &self.partitions {
            if !columns.contains(&key.as_ref()) {
                columns.push(key);
            }
        }
        columns
    }

    /// Finds the usual names among the file's columns. If they are all that it has, the essential ones must be there.
    pub fn settled<'a>(&'a self, columns: impl IntoIterator<Item = &'a str>, are_all: bool) -> Result<Arc<Self>> {
        let columns = self.with_partitions(columns);
        self.check_width(columns.len())?;
        let mut wanted = if self.rules.is_survey { Vec::new() } else { self.wanted.clone() };
        let anonymous =
            wanted.iter().find(|it| it.role == Role::AnonymousId).map(|it| it.paths(&columns)).unwrap_or_default();
        let is_anonymous = |column: usize| anonymous.iter().any(|path| path.is_whole() && path.column() == column);
        for one in wanted.iter_mut().filter(|one| one.role.is_essential()) {
            let can_do_without = (one.role == Role::User && !anonymous.is_empty())
                || (one.role == Role::Event && self.unnamed_event.is_some());
            let others: Vec<&str> =
                (0..columns.len()).filter(|&column| !is_anonymous(column)).map(|it| columns[it]).collect();
            if one.by == NamedBy::Habit && can_do_without && one.role.usual_columns(&others).is_empty() {
                // A JSON file's first rows may all be from before anyone signed in.
                one.names = vec!["user_id".into(), "userId".into()];
            } else if one.by == NamedBy::Habit {
                one.names = vec![self.usual_name(one.role, &others)?.into()];
            } else if are_all && !one.is_among(&columns) && !can_do_without {
                return Err(no_column(&self.name, &self.rules, one, &columns).into());
            }
        }
        Ok(Arc::new(Self { wanted, ..self.clone() }))
    }

    fn usual_name<'a>(&self, role: Role, columns: &[&'a str]) -> Result<&'a str, Fault> {
        let noun = &role.flag()[2..];
        let fault = match role.usual_columns(columns)[..] {
            [column] => return Ok(columns[column]),
            [] => Fault::usage(format!("{}: cannot tell which column is the {noun}", self.name)),
            ref several => {
                let several = listed(several.iter().map(|&column| columns[column]));
                Fault::usage(format!("{}: the {noun} could be any of {several}", self.name))
            }
        };
        let or_else = match likely_preset(columns).filter(|_| !self.rules.is_table) {
            Some((_, preset)) => format!(", or try --preset {preset}"),
            None if columns.iter().any(|name| is_value(name)) => {
                ", or name all with --columns if there is no header".into()
            }
            None if !self.rules.is_table && ["ip", "path"].iter().all(|name| columns.contains(name)) => {
                ", as in --user ip --event path".into()
            }
            None if role == Role::Event => ", or give every row one name with --event-name NAME".into(),
            None => String::new(),
        };
        let is_prose = ["README", ".md", ".yaml", ".yml"].iter().any(|ending| self.name.ends_with(ending));
        let stray = match !self.rules.is_table && (self.file > 0 || is_prose) {
            true => "; if this file is not events, name a subfolder or a glob that leaves it out",
            false => "",
        };
        Err(fault
            .cause(its_columns(columns))
            .help(format!("name it with {} COL{or_else}{stray}", self.rules.flag(role))))
    }

    pub fn check_width(&self, columns: usize) -> Result<(), Fault> {
        if columns <= COLUMNS {
            return Ok(());
        }
        Err(Fault::data(format!("{}: there are more than {COLUMNS} columns", self.name))
            .help("export fewer columns, or nest the rare ones inside one"))
    }

    /// For a file that its format's reader gave up on.
    pub fn damaged(&self, cause: impl Display) -> Fault {
        Fault::data(format!("cannot read {}", self.name))
            .cause(harmless(&cause.to_string()))
            .help("if it is cut short or damaged, copy or export it again")
    }

    pub fn at_line(&self, line: u64, what: impl Display) -> Fault {
        Fault::data(format!("{}, line {line}: {what}", self.name))
    }
}

/// Whether a name looks more like a time or a number.
fn is_value(name: &str) -> bool {
    name.parse::<u64>().is_ok() || Written::parse(name).is_some()
}
