//! The binaries, end to end. One test binary, because each takes long to link.

mod cases;
mod commands;
mod docs;
mod funnel;
mod input;
mod patterns;
mod retention;
mod support;
