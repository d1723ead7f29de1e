//! The command line: flags, printing, progress and exit codes. Nothing below this crate prints or exits.

mod args;
mod commands;
mod console;
mod demo;
mod exit;
mod flags_page;
mod from_pipeline;
mod messages;
mod print;
mod progress;
mod sealing;
mod signals;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The whole of the binary of this name.
pub fn launch(name: &str) -> ExitCode {
    let program = commands::Program::named(name);
    exit::launch(sealing::sealing_paths(program.definition()), program.run)
}

/// `eventrail`, or the stage whose name a link to it has.
pub fn launch_as_called() -> ExitCode {
    let called = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    launch(called.file_stem().and_then(|name| name.to_str()).unwrap_or(commands::EVENTRAIL))
}
