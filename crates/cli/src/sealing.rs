//! Takes the secrets out of URLs as they are parsed, before any message or file can repeat them.

use std::any::TypeId;
use std::path::PathBuf;

use clap::Command;
use clap::builder::{PathBufValueParser, TypedValueParser};

pub fn sealing_paths(command: Command) -> Command {
    let command = command.mut_args(|arg| {
        if arg.get_value_parser().type_id() != TypeId::of::<PathBuf>() {
            return arg;
        }
        arg.value_parser(PathBufValueParser::new().map(|path| eventrail_place::sealed(&path)))
    });
    command.mut_subcommands(sealing_paths)
}
