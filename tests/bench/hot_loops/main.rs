//! The loops that every row goes through, with no files: the parsers, and one group for each stage.

mod funnel;
mod pages;
mod parsers;
mod pattern;
mod retention;
mod users;

use criterion::{criterion_group, criterion_main};

criterion_group!(hot_loops, funnel::bench, pages::bench, parsers::bench, pattern::bench, retention::bench);
criterion_main!(hot_loops);
