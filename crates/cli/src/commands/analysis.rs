//! The command of any analysis: its own flags, beside those that all share.

use anyhow::Result;
use clap::{Args as _, FromArgMatches};
use eventrail_core::Fault;
use eventrail_core::words::counted;
use eventrail_engine::Kind;
use eventrail_schema::events::REJECTS;
use eventrail_stage::{About, Outcome};

use crate::args::{InputArgs, OutputArgs, RunArgs};
use crate::console::{Console, Printed};
use crate::exit::FailedCheck;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Shared {
    #[command(flatten)]
    output: OutputArgs,
    /// With --table, only this group's rows, such as plan=free; the column alone for null; repeatable
    #[arg(long, value_name = "COL=VALUE", help_heading = "Output")]
    group: Vec<String>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    running: RunArgs,
}

pub fn define(kind: &Kind, command: clap::Command) -> clap::Command {
    let About { help, examples, needs_no_input, .. } = kind.about;
    let command = Shared::augment_args((kind.flags)(command)).after_help(*examples);
    // Whoever wants a funnel tries `eventrail funnel` first.
    let command = command.aliases((kind.about.kind != kind.about.program).then_some(kind.about.kind));
    let command =
        command.about(help.lines().next().unwrap_or_default()).long_about(help.contains('\n').then_some(*help));
    command.mut_arg("paths", |paths| paths.required_unless_present_any(needs_no_input.iter()))
}

pub fn run(kind: &Kind, found: &clap::ArgMatches) -> Result<()> {
    let Shared { output, group, input, running } = Shared::from_arg_matches(found)?;
    let (console, (input, question)) = (Console::start(running)?, input.asked(kind, (kind.parse)(found)?)?);
    let (analysis, about) = (question.analysis(), kind.about);
    if let Some(text) = analysis.without_input()? {
        return console.text(&(text + "\n"));
    }
    if !group.is_empty() && output.table.as_deref().is_none_or(|table| table == about.tables[0]) {
        return Err(Fault::usage("--group narrows only a table other than the headline")
            .help(format!("add --table {}", about.listed))
            .into());
    }
    let is_later = |table: &&str| !about.tables.contains(table) && (about.aggregators)().contains(table);
    if let Some(table) = output.table.as_deref().filter(is_later) {
        return Err(Fault::usage(format!(
            "--table: `aggregate` makes the table `{table}`, and `{}` does not",
            about.program
        ))
        .help(format!("put -o DIR in place of --table, and then run `aggregate DIR --table {table}`"))
        .into());
    }
    let narrow = analysis.narrowing(output.table.as_deref())?;
    let tables: Vec<&str> =
        about.tables.iter().copied().chain((!about.tables.contains(&REJECTS)).then_some(REJECTS)).collect();
    let printed = Printed { tables: &tables, view: about.view, group: &group, narrow: narrow.as_ref() };
    passed(&console.answer(&output, printed, |run, destination| analysis.answer(run, &input, destination))?)
}

/// Fails, once all is written and printed, if `--check` did.
pub fn passed(outcome: &Outcome) -> Result<()> {
    match outcome.failed_checks() {
        0 => Ok(()),
        failures => Err(FailedCheck(format!("--check found {}", counted(failures, "failure"))).into()),
    }
}
