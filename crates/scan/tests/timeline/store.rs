//! A store, whose users lie in many runs, held to the same reference.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use eventrail_core::{DAY, Input, Run, Zone};
use eventrail_scan::{Needs, StoreOptions, update_store};
use fastrand::Rng;
use tempfile::tempdir;

use crate::flags::Flags;
use crate::log::{Format, MINUTE, Row, START, made_up_log, save_file};
use crate::people::id;
use crate::reference::expected;
use crate::seen::{Seen, made_up_needs, scan, should_see};
use crate::{FORMATS, check, with_fields};

/// Adds a log to a store in so many files, a few on each night, and returns the store as an input.
fn store_of(
    rng: &mut Rng,
    run: &Run,
    work: &Path,
    log: &[Row],
    flags: &Flags,
    formats: &[Format],
    files: usize,
) -> Input {
    // The ledger refuses files that share many rows, so only a few of those that look alike are parted.
    let mut rows = vec![Vec::new(); files];
    for row in log {
        let mut hasher = DefaultHasher::new();
        (id(row, "user"), row.time, row.get("event")).hash(&mut hasher);
        rows[if rng.usize(..log.len()) < 2 * files { rng.usize(..files) } else { hasher.finish() as usize % files }]
            .push(row.clone());
    }
    let (mut options, mut night) = (StoreOptions::default(), flags.raw(work));
    options.state = work.join("store");
    night.stream.max_rejects = Some("100%".parse().unwrap());
    fs::create_dir(work.join("raw")).unwrap();
    for (index, rows) in rows.iter().enumerate() {
        save_file(rows, formats[index % formats.len()], &work.join("raw").join(index.to_string()));
        if index + 1 == files || rng.usize(..4) == 0 {
            update_store(run, &night, &options).unwrap();
        }
    }
    flags.with_stream(Input::new([options.state]), work)
}

#[test]
fn any_flags_and_needs_give_the_references_rows_from_a_store() {
    for seed in 0..std::env::var("EVENTRAIL_SEEDS").map_or(16, |count| count.parse().unwrap()) {
        let (rng, work, mut run) = (&mut Rng::with_seed(seed), tempdir().unwrap(), Run::default());
        let (work, users, rows, files) = (work.path(), rng.usize(2..30), rng.usize(240..300), rng.usize(2..11));
        let mut log = made_up_log(rng, users, rows);
        log[0].time += rng.i64(0..2) * 30 * DAY;
        let mut flags = Flags::made_up(rng, users, rows);
        if rng.bool() {
            (flags.anonymous_id, flags.alias) = (false, false);
        }
        // The least budgets cut each run into many parts.
        (run.threads, run.memory) = (rng.usize(1..4), rng.choice([0, 400_000, 1 << 30]).unwrap());
        let formats = if rng.bool() { &FORMATS[..] } else { &FORMATS[seed as usize % 3..][..1] };
        let (store, expected) = (store_of(rng, &run, work, &log, &flags, formats, files), expected(&log, &flags));
        for analyses in [1, 1, 2] {
            let needs = Vec::from_iter((0..analyses).map(|_| made_up_needs(rng, &flags, work)));
            check(&run, &store, &expected, &flags, &needs, &format!("seed {seed}"));
        }
    }
}

#[test]
fn a_user_whose_ties_span_batches_comes_whole() {
    let (rng, work, run, flags) = (&mut Rng::with_seed(1), tempdir().unwrap(), Run::default(), Flags::default());
    let mut log = made_up_log(rng, 30, 300);
    let cells =
        |row: usize| [("user", "huge"), ("event", ["a", "c", "c"][row % 3]), ("colour", ["red", "blue"][row % 2])];
    log.extend((0..34_000).map(|row| Row {
        time: START + row as i64 / 5 * MINUTE,
        cells: cells(row).map(|(a, b)| (a.into(), b.into())).into(),
    }));
    let store = store_of(rng, &run, work.path(), &log, &flags, &[Format::Parquet], 1);
    check(&run, &store, &expected(&log, &flags), &flags, &[with_fields(&["colour"])], "one large user");
}

#[test]
fn a_stores_lists_of_days_say_the_same_as_its_rows() {
    let (rng, work, mut run, flags) = (&mut Rng::with_seed(2), tempdir().unwrap(), Run::default(), Flags::default());
    run.memory = 400_000;
    let log = Vec::from_iter((0..900).map(|_| Row::made_up(rng, 12, 500)));
    let mut store = store_of(rng, &run, work.path(), &log, &flags, &[Format::Csv], 9);
    let needs = [Needs { every_row: true, ids: true, days_only: true, ..Needs::default() }];
    let all = should_see(&expected(&log, &flags), &flags, &needs[0]);
    let rows = |seen: &Seen| seen.values().map(Vec::len).sum::<usize>();
    for (zone, has_lists) in [(Zone::default(), true), ("Asia/Kathmandu".parse().unwrap(), false)] {
        let days = |seen: &Seen| {
            let days = |rows: &[(i64, String)]| BTreeSet::from_iter(rows.iter().map(|it| zone.day_of(it.0)));
            Vec::from_iter(seen.iter().map(|(user, rows)| (user.clone(), rows[0].0, days(rows))))
        };
        store.stream.timezone = Some(zone.clone());
        let (seen, receipt, _) = scan(&run, &store, &needs).unwrap();
        assert_eq!(days(&seen[0]), days(&all));
        assert_eq!((receipt.events as usize, rows(&seen[0]) < rows(&all)), (rows(&all), has_lists));
    }
}
