//! `aggregate` for a pattern: the rounds that make its result tables.

use anyhow::{Result, ensure};
use eventrail_core::flags::keys;
use eventrail_core::{Fault, Remark, Run};
use eventrail_schema::Manifest;
use eventrail_stage::{AggregatorOptions, GroupFacts, Limits, Shards, Tables};

use super::counts::{Counts, Extent};
use super::ranked::{List, Ranked};
use super::replay::{Replay, disagreement};
use super::sizes::Sizes;
use super::tally::{arm_remarks, top_of};
use crate::query::Query;
use crate::records::{COURSE_COLUMNS, FLOW_COUNTS, FLOW_USERS, FLOWS, Layout, SINCE};

const FLOW_RATES: &str = "flow_rates";
const FLOW_SIZES: &str = "flow_sizes";

pub fn aggregate(
    run: &Run,
    query: &Query,
    shards: &Shards,
    options: &AggregatorOptions,
    manifest: &mut Manifest,
) -> Result<Tables> {
    let (asked, max_rows) = (&options.aggregators, Limits::new(options)?.max_rows);
    refuse_unknown(asked)?;
    let wants = |name: &str| asked.is_empty() || asked.iter().any(|asked| asked == name);
    let layout = &query.layout(shards.kinds(FLOWS, &query.layout([]).flow_groups()));
    manifest.facts = keys(&GroupFacts { groups: layout.shape.columns.clone(), start: shards.start() });
    if !shards.have(FLOW_USERS) {
        let wording = "A folder has no `flow_users`, so `users` counts only those with a flow.";
        manifest.receipt.remark([Remark::warning("no_flow_users", wording).of_answer()]);
    }

    let (zone, end) = (manifest.stream.timezone.clone().unwrap_or_default(), manifest.stream.end());
    let knows_entries = shards.have_column(FLOW_USERS, SINCE);
    let (replay, compared_at) = (Replay { run, shards, layout, top: None }, end.filter(|_| knows_entries));
    let tallies = replay.tallies(compared_at)?;
    manifest.receipt.remark(arm_remarks(&query.options, layout, &tallies));
    let top = top_of(layout, &tallies);
    let replay = Replay { top: top.as_ref(), ..replay };
    let tallies = if top.is_some() { replay.tallies(compared_at)? } else { tallies };
    let extent = Extent { zone: &zone, start: end.and(shards.start()), end: end.unwrap_or_default() };
    let mut counts = Counts::new(&query.options, layout, tallies, extent, knows_entries)?;
    manifest.receipt.remark(counts.remarks());

    let groups = counts.groups().all().len();
    let sizes = replay.fold(false, counts.groups(), || Sizes::new(groups))?;
    // Only a group that joins several can have fewer flows than its users' records add up to.
    let agrees = |(group, complete)| match (sizes.flows(group, complete), counts.flows(group, complete)) {
        (found, told) if replay.joins_groups() => found <= told && (found > 0) == (told > 0),
        (found, told) => found == told,
    };
    ensure!((0..groups as u32).flat_map(|group| [(group, true), (group, false)]).all(agrees), disagreement());
    counts.recount_flows(|group, complete| sizes.flows(group, complete));

    let lists = possible_lists(layout, shards, wants, manifest);
    let mut ranked = Ranked::new(&lists, (max_rows / counts.cells().len().max(1)).max(1));
    while !ranked.is_whole() {
        ranked.keep(replay.fold(true, counts.groups(), || ranked.next_pass(run.memory / 2 / (run.threads + 1)))?);
    }

    let mut tables = vec![(FLOW_RATES, counts.rates(&sizes.by_user)), (FLOW_SIZES, sizes.table(&counts))];
    tables.retain(|(name, _)| wants(name));
    tables.insert(0, (FLOW_COUNTS, counts.headline()));
    tables.extend(lists.iter().map(|&list| (list.name(), ranked.table(list, &counts))));
    tables.into_iter().map(|(name, table)| Ok((name.to_owned(), table?))).collect()
}

pub fn aggregators() -> Vec<&'static str> {
    [&[FLOW_RATES, FLOW_SIZES][..], &List::ALL.map(List::name)].concat()
}

fn refuse_unknown(asked: &[String]) -> Result<(), Fault> {
    let known = aggregators();
    asked.iter().find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
        Err(Fault::usage(format!("a pattern has no aggregator `{name}`"))
            .help(format!("choose from {}", known.join(", "))))
    })
}

/// The lists that are wanted, unless the records lack what they are made of.
fn possible_lists(
    layout: &Layout,
    shards: &Shards,
    wants: impl Fn(&str) -> bool,
    manifest: &mut Manifest,
) -> Vec<List> {
    let mut lists = List::ALL.to_vec();
    lists.retain(|&list| wants(list.name()) && (list != List::Stops || layout.incomplete));
    if let Some(name) = COURSE_COLUMNS.iter().find(|name| !lists.is_empty() && !shards.have_column(FLOWS, name)) {
        let left_out = lists.drain(..).map(List::name).collect::<Vec<_>>().join(", ");
        let remark =
            Remark::warning("no_courses", "`flows` has no column `{column}`, so these are left out: {tables}.");
        manifest.receipt.remark([remark.text("column", name).text("tables", left_out).of_answer()]);
    }
    lists
}
