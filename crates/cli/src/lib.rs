//! The command line: flags, printing, progress and exit codes. Nothing below this crate prints or exits.
//!
//! Each function here is the whole of one binary.

mod args;
mod commands;
mod console;
mod demo;
mod exit;
mod from_pipeline;
mod print;
mod progress;
mod signals;
mod views;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn eventrail() -> ExitCode {
    exit::launch("eventrail", commands::run)
}

pub fn segment() -> ExitCode {
    exit::launch("segment", commands::segment::run)
}

pub fn aggregate() -> ExitCode {
    exit::launch("aggregate", commands::aggregate::run)
}

pub fn sessionize() -> ExitCode {
    exit::launch("sessionize", commands::sessionize::run)
}

pub fn match_pattern() -> ExitCode {
    exit::launch("match", commands::match_pattern::run)
}

pub fn retention() -> ExitCode {
    exit::launch("retention", commands::retention::run)
}
