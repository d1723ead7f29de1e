//! A command's dealings with its user: the run that it is given, its answer on stdout and its receipt on stderr.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, Result};
use eventrail_core::words::harmless;
use eventrail_core::{Fault, Remark, Run, did_you_mean};
use eventrail_schema::Receipt;
use eventrail_stage::{Destination, Narrow, Outcome};
use eventrail_store::{OrderedRows, Scratch};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::args::{Format, FormatArgs, OutputArgs, RunArgs};
use crate::print::to_stderr;
use crate::progress::Bar;
use crate::{messages, print, signals};

/// A headline as a person should see it, for `--format table`. None leaves it to the plain table.
pub type View = fn(&Outcome) -> Result<Option<String>>;

/// What a stage can print.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    /// The headline and then the others, so that a wrong name is refused before the work. It is empty where they depend
    /// on the input.
    pub tables: &'a [&'a str],
    pub view: View,
    /// These two keep some rows of the table that was asked for.
    pub group: &'a [String],
    pub narrow: Option<&'a Narrow>,
}

impl<'a> Printed<'a> {
    pub fn plainly(tables: &'a [&'a str]) -> Self {
        Self { tables, view: |_| Ok(None), group: &[], narrow: None }
    }
}

pub struct Console {
    pub run: Run,
    is_quiet: bool,
    bar: Option<Arc<Bar>>,
}

impl Console {
    pub fn start(args: RunArgs) -> Result<Self> {
        let mut run = Run::default();
        run.threads = args.threads.map_or(run.threads, usize::from);
        run.memory = args.memory.or_else(half_of_memory).unwrap_or(run.memory);
        if let Some(folder) = args.temp_dir {
            if !folder.is_dir() {
                let fault = Fault::usage(format!("--temp-dir {} is not a folder", folder.display()));
                return Err(fault.help("make the folder first, or name another").into());
            }
            run.temp_dir = folder;
        }
        signals::cancel_on_signal(&run.cancel).context("cannot listen for Ctrl-C")?;
        let bar = (!args.quiet && std::io::stderr().is_terminal()).then(|| Arc::new(Bar::new()));
        if let Some(bar) = &bar {
            run.progress = bar.clone();
        } else if messages::are_wanted() {
            run.progress = Arc::new(messages::Percents::default());
        }
        Ok(Self { run, is_quiet: args.quiet, bar })
    }

    /// Runs a stage, and prints its receipt and then its headline or the table that was asked for.
    pub fn answer(
        &self,
        args: &OutputArgs,
        Printed { tables, view, group, narrow }: Printed<'_>,
        stage: impl FnOnce(&Run, &Destination) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let wanted = args.table.as_deref().filter(|name| tables.first() != Some(name));
        if let Some(name) = wanted.filter(|name| !tables.is_empty() && !tables.contains(name)) {
            return Err(no_such_table(name, tables).into());
        }
        let mut scratch = None;
        let destination = match (&args.output, wanted) {
            (Some(folder), _) => Destination::Folder(folder.clone()),
            (None, None) => Destination::Headline,
            (None, Some(name)) if !tables.is_empty() => Destination::Table(name.into()),
            (None, Some(_)) => {
                Destination::Folder(scratch.insert(Scratch::new(&self.run.temp_dir)?).path().join("tables"))
            }
        };
        let mut outcome = stage(&self.run, &destination)?;
        self.receipt(outcome.receipt());
        let made: Vec<&str> = outcome.manifest.table_names().collect();
        if let Some(folder) = &args.output {
            self.say(&format!("wrote {}: {}", folder.display(), made.join(", ")));
            if std::env::current_dir().is_err() {
                self.warn("the output has replaced the folder that you are in: run `cd .` to see it");
            }
        }
        let table = match (wanted, &outcome.folder) {
            (None, _) => None,
            (Some(name), Some(folder)) if folder.has_table(name) => Some(outcome.rows(&self.run, name, group, narrow)?),
            (Some(name), _) if tables.is_empty() => {
                return Err(no_such_table(name, &made)
                    .cause("some tables need flags of the stage before, such as --context all")
                    .into());
            }
            (Some(name), _) => {
                let fault = Fault::usage(format!("these flags make no table `{name}`"));
                return Err(fault.help("--help says which flag makes it").into());
            }
        };
        outcome.folder = None;
        drop(scratch);
        if !group.is_empty() && table.as_ref().is_some_and(|table| table.batches().next().is_none()) {
            self.warn("no row fits: check the value of --group against the headline's groups");
        }
        signals::nothing_to_tidy();
        match table {
            Some(table) => self.rows(args.printing, &table)?,
            None => self.headline(args.printing, &outcome, view)?,
        }
        Ok(outcome)
    }

    pub fn headline(&self, printing: FormatArgs, outcome: &Outcome, view: View) -> Result<()> {
        match if printing.format == Format::Table { view(outcome)? } else { None } {
            Some(text) => self.text(&text),
            None => self.rows(printing, &outcome.headline.clone().into()),
        }
    }

    /// Prints a table on stdout.
    pub fn rows(&self, printing: FormatArgs, rows: &OrderedRows) -> Result<()> {
        self.clear_bar();
        print::rows(&self.run, printing, rows)
    }

    /// Prints lines on stdout.
    pub fn text(&self, lines: &str) -> Result<()> {
        self.clear_bar();
        print::to_stdout(lines)
    }

    /// Prints a line on stderr, unless `--quiet`.
    pub fn say(&self, line: &str) {
        if !self.is_quiet {
            self.clear_bar();
            to_stderr(&harmless(line));
        }
    }

    pub fn warn(&self, line: &str) {
        self.clear_bar();
        to_stderr(&format!("warning: {}", harmless(line)));
    }

    /// Says a remark that is a warning, after these words.
    pub fn remark(&self, before: &str, remark: &Remark) {
        match format!("{before}{remark}") {
            _ if !remark.is_warning => {}
            words if messages::are_wanted() => messages::warn(&harmless(&words), remark),
            words => self.warn(&words),
        }
    }

    pub fn receipt(&self, receipt: &Receipt) {
        print::receipt_lines(receipt).iter().for_each(|line| self.say(line));
        receipt.remarks().iter().for_each(|remark| self.remark("", remark));
    }

    fn clear_bar(&self) {
        if let Some(bar) = &self.bar {
            bar.clear();
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.clear_bar();
    }
}

fn no_such_table(name: &str, tables: &[&str]) -> Fault {
    let listed = format!("the tables are {}", tables.join(", "));
    let help = did_you_mean(name, tables.iter().copied()).map_or(listed.clone(), |near| format!("{near} {listed}"));
    Fault::usage(format!("--table: there is no table `{name}`")).help(help)
}

/// Of the machine's, or of the limit on this process's control group if that is less.
fn half_of_memory() -> Option<usize> {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let (mut system, own) = (System::new_with_specifics(ram).ok()?, sysinfo::get_current_pid().ok()?);
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let limits = system.process(own).and_then(sysinfo::Process::cgroup_limits);
    let total = limits.map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory());
    usize::try_from(total / 2).ok().filter(|&half| half > 0)
}
