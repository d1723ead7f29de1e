//! One file for each command: its `Args`, whose doc comment is its help, and its `run`.

pub mod aggregate;
pub mod completions;
pub mod demo;
pub mod explain;
pub mod explore;
pub mod export;
pub mod inspect;
pub mod man;
pub mod match_pattern;
pub mod plan;
pub mod report;
pub mod retention;
pub mod run;
pub mod segment;
pub mod sessionize;
pub mod show;

use anyhow::Result;

/// Funnels, paths, event patterns and retention over raw event logs
#[derive(clap::Args)]
#[command(after_help = "Example:
  eventrail demo demo
  eventrail segment demo/events --step visit --step signup --step purchase --within 7d")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, made once")]
enum Command {
    Sessionize(sessionize::Args),
    Segment(segment::Args),
    Run(run::Args),
    Retention(retention::Args),
    Report(report::Args),
    Aggregate(aggregate::Args),
    Match(match_pattern::Args),
    Explore(explore::Args),
    Explain(explain::Args),
    Inspect(inspect::Args),
    Show(show::Args),
    Plan(plan::Args),
    Export(export::Args),
    Demo(demo::Args),
    Completions(completions::Args),
    Man(man::Args),
}

pub fn run(args: Args) -> Result<()> {
    match args.command {
        Command::Sessionize(args) => sessionize::run(args),
        Command::Segment(args) => segment::run(args),
        Command::Run(args) => run::run(args),
        Command::Retention(args) => retention::run(args),
        Command::Report(args) => report::run(args),
        Command::Aggregate(args) => aggregate::run(args),
        Command::Match(args) => match_pattern::run(args),
        Command::Explore(args) => explore::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Show(args) => show::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Export(args) => export::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}

/// The definitions of `eventrail`, and of the stages that are also binaries of their own.
fn binaries() -> Vec<clap::Command> {
    const STAGES: [&str; 5] = ["sessionize", "segment", "match", "retention", "aggregate"];
    let eventrail = crate::exit::definition::<Args>("eventrail");
    let stages = eventrail.get_subcommands().filter(|command| STAGES.contains(&command.get_name()));
    let stages: Vec<_> = stages.map(|stage| stage.clone().version(env!("CARGO_PKG_VERSION"))).collect();
    [vec![eventrail], stages].concat()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        let eventrail = super::binaries().remove(0);
        for command in eventrail.get_subcommands() {
            let example = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(example.contains(command.get_name()) && command.get_about().is_some(), "{}", command.get_name());
        }
        eventrail.debug_assert();
    }
}
