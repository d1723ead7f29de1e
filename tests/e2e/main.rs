//! The binaries, end to end. One test binary, because each takes long to link.

mod cases;
mod commands;
mod compatibility;
mod docs;
mod funnel;
mod every_stage;
mod faults;
mod input;
mod patterns;
mod retention;
mod pipelines;
mod support;
