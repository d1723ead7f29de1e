//! The loops that every row goes through, with no files: one group for each stage.

mod funnel;
mod pattern;
mod retention;

use criterion::{criterion_group, criterion_main};
use eventrail_timeline::Values;

/// For timelines whose rows have no properties.
struct NoValues;

impl Values for NoValues {
    fn field(&self, _field: usize, _row: usize) -> Option<&str> {
        None
    }

    fn properties<'a>(&'a self, _row: usize, _each: &mut dyn FnMut(usize, &'a str)) {}
}

criterion_group!(hot_loops, funnel::bench, pattern::bench, retention::bench);
criterion_main!(hot_loops);
