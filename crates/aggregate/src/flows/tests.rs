//! The folds against plain counting, under any split and any memory.

use std::collections::BTreeMap;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use eventrail_schema::flows::{Course, Flow, FlowUser, Shape};

use super::{Counts, List, Ranked};
use crate::{Fold, MultiPass};

fn commonest(routes: &[Vec<&str>], memory: usize, forks: usize) -> (RecordBatch, usize) {
    let mut counts = Counts::new(&Shape::default());
    counts.update(&FlowUser { group: 0, complete: routes.len() as u64, incomplete: 0 });
    let (mut ranked, mut passes) = (Ranked::new(&counts, &[List::Routes], 25, memory), 0);
    loop {
        let mut parts: Vec<Ranked<'_>> = (0..forks).map(|_| ranked.fork()).collect();
        for (index, route) in routes.iter().enumerate() {
            let course = Course { route, ..Course::default() };
            parts[index % forks].update(&Flow { complete: true, course, ..Flow::default() });
        }
        parts.into_iter().for_each(|part| ranked.merge(part));
        passes += 1;
        if !ranked.another_pass() {
            return (ranked.finish().unwrap().remove(0).1, passes);
        }
    }
}

#[test]
fn the_commonest_routes_are_exact_in_any_memory() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut route = || (0..rng.usize(1..7)).map(|_| ["a", "ab", "b", "é"][rng.usize(..4)]).collect();
    let routes: Vec<Vec<&str>> = (0..3_000).map(|_| route()).collect();
    let mut plain = BTreeMap::new();
    routes.iter().for_each(|route| *plain.entry(route.clone()).or_insert(0) += 1);
    let mut wanted: Vec<(Vec<&str>, i64)> = plain.into_iter().collect();
    wanted.sort_by_key(|&(_, flows)| -flows);
    for (memory, forks, needs_passes) in [(usize::MAX, 1, false), (20_000, 1, true), (9_000, 3, true)] {
        let (table, passes) = commonest(&routes, memory, forks);
        let lists: Vec<_> = table["route"].as_list::<i32>().iter().flatten().collect();
        let texts = lists.iter().map(|list| list.as_string::<i32>().iter().flatten().collect::<Vec<_>>());
        let got: Vec<_> = texts.zip(table["flows"].as_primitive::<Int64Type>().values().iter().copied()).collect();
        assert_eq!((&got[..], passes > 1), (&wanted[..25], needs_passes));
    }
}
