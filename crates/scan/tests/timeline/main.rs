//! Holds the scan to a slow reference, on raw files and on what `sessionize` wrote from them, however the rows are
//! ordered, split and written, and whatever the threads and the budget.

mod flags;
mod folders;
mod log;
mod people;
mod reference;
mod seen;
mod store;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use eventrail_core::{DAY, Input, Run, Zone};
use eventrail_scan::{Needs, sessionize};
use eventrail_store::{Folder, Output};
use fastrand::Rng;
use flags::Flags;
use log::{Format, MINUTE, Row, START, made_up_log, save};
use reference::{Expected, expected};
use seen::{Seen, made_up_needs, scan, should_see};
use tempfile::tempdir;

const FORMATS: [Format; 3] = [Format::Csv, Format::Json, Format::Parquet];

fn prepare(run: &Run, input: &Input, folder: &Path) -> Result<Folder> {
    let output = Output::create(run, folder)?;
    let (mut manifest, _) = sessionize(run, input, &output)?;
    Ok(output.commit(run, &mut manifest)?.unwrap())
}

fn check(run: &Run, input: &Input, expected: &Expected, flags: &Flags, needs: &[Needs], case: &str) {
    let case = format!("{case}: {}\n{needs:?}", serde_json::to_string(input).unwrap());
    let (seen, mut receipt, end) = scan(run, input, needs).unwrap_or_else(|error| panic!("{case}\n{error:#}"));
    assert_eq!(end, expected.end, "{case}");
    for (seen, needs) in seen.iter().zip(needs) {
        let due = should_see(expected, flags, needs);
        if let Some(user) = seen.keys().chain(due.keys()).find(|&user| seen.get(user) != due.get(user)) {
            let [seen, due] = [seen, &due].map(|all| all.get(user).map_or(&[][..], |rows| rows));
            let row = seen.iter().zip(due).take_while(|(seen, due)| seen == due).count();
            panic!("{case}\nrow {row} of {user} is\n{:?}, and should be\n{:?}", seen.get(row), due.get(row));
        }
    }
    let (set_aside, events) = (receipt.rows_set_aside(), expected.users.values().map(Vec::len).sum::<usize>() as u64);
    assert_eq!(receipt.rows_read, set_aside + receipt.rows_filtered() + receipt.duplicates + receipt.events, "{case}");
    assert_eq!(
        receipt.rows_read,
        expected.set_aside + expected.filtered.values().sum::<u64>() + expected.duplicates + events,
        "{case}"
    );
    assert_eq!(receipt.duplicates, expected.duplicates, "{case}");
    if receipt.filtered.contains_key("--from") {
        return;
    }
    // Row groups past --as-of are not read, so nothing in them is counted under an earlier cause.
    if flags.as_of.is_none() {
        receipt.filtered.retain(|_, rows| *rows > 0);
        assert_eq!((set_aside, &receipt.filtered), (expected.set_aside, &expected.filtered), "{case}");
    }
    assert_eq!(receipt.events, events, "{case}");
    let sessions = expected.users.values().map(|rows| BTreeSet::from_iter(rows.iter().map(|it| it.session)).len());
    assert!(receipt.users.is_none_or(|users| users == expected.users.len() as u64), "{case}\n{receipt:?}");
    assert!(receipt.sessions.is_none_or(|counted| counted == sessions.sum::<usize>() as u64), "{case}\n{receipt:?}");
}

/// Tries each set of needs on the raw files and on their folder, which it returns.
fn check_both(
    rng: &mut Rng,
    work: &Path,
    log: &[Row],
    formats: &[Format],
    flags: &Flags,
    needs: &[Vec<Needs>],
    memory: usize,
) -> Folder {
    let (expected, mut run) = (expected(log, flags), Run::default());
    (run.threads, run.memory) = (rng.usize(1..4), memory);
    let case = format!("state {}, {formats:?}, {} threads, memory {memory}", rng.get_seed(), run.threads);
    save(rng, log, formats, &work.join("raw"));
    let (raw, prepared) = (flags.with_stream(flags.raw(work), work), Input::new([work.join("prepared")]));
    // The flags go to sessionize, to the later stage, or to both, as a pipeline's do.
    let (early, late) = match rng.usize(..3) {
        0 => (raw.clone(), prepared),
        1 => (flags.raw(work), flags.with_stream(prepared, work)),
        _ => (raw.clone(), flags.with_stream(prepared, work)),
    };
    let folder =
        prepare(&run, &early, &work.join("prepared")).unwrap_or_else(|error| panic!("{case} {early:?}\n{error:#}"));
    for needs in needs {
        check(&run, &raw, &expected, flags, needs, &case);
        check(
            &run,
            &late,
            &expected,
            flags,
            needs,
            &format!("{case}, after {}", serde_json::to_string(&early).unwrap()),
        );
    }
    if early == raw {
        folders::check_sessions(&folder, &expected, &case);
    }
    folder
}

fn check_seeds(formats: &[Format], first: u64) {
    let count = std::env::var("EVENTRAIL_SEEDS").map_or(30, |count| count.parse().unwrap());
    for seed in (first..).step_by(4).take(count) {
        let (rng, work) = (&mut Rng::with_seed(seed), tempdir().unwrap());
        let (users, rows) = (rng.usize(2..10), if rng.bool() { rng.usize(12..45) } else { rng.usize(130..170) });
        let mut log = made_up_log(rng, users, rows);
        log[0].time += rng.i64(0..2) * 30 * DAY;
        let flags = Flags::made_up(rng, users, rows);
        let needs = [1, 2].map(|analyses| (0..analyses).map(|_| made_up_needs(rng, &flags, work.path())).collect());
        let memory = rng.choice([0, 100_000, 1 << 30, 1 << 30]).unwrap();
        check_both(rng, work.path(), &log, formats, &flags, &needs, memory);
    }
}

#[test]
fn any_flags_and_needs_give_the_references_rows_from_csv() {
    check_seeds(&[Format::Csv], 0);
}

#[test]
fn any_flags_and_needs_give_the_references_rows_from_json() {
    check_seeds(&[Format::Json], 1);
}

#[test]
fn any_flags_and_needs_give_the_references_rows_from_parquet() {
    check_seeds(&[Format::Parquet], 2);
}

#[test]
fn any_flags_and_needs_give_the_references_rows_from_a_mix_of_formats() {
    check_seeds(&FORMATS, 3);
}

fn with_fields(fields: &[&str]) -> Needs {
    let (selectors, fields) = (vec![vec!["a".into(), "b".into()]], fields.iter().map(|&it| it.into()).collect());
    Needs { selectors, ids: true, sessions: true, fields, ..Needs::default() }
}

#[test]
fn a_user_larger_than_the_budget_and_than_a_batch_comes_whole() {
    let rng = &mut Rng::with_seed(1);
    let mut log = made_up_log(rng, 30, 300);
    let cells = |row: i64| {
        [("user", "huge"), ("event", ["a", "c", "c"][row as usize % 3]), ("colour", ["red", "blue"][row as usize % 2])]
    };
    log.extend((0..34_000).map(|row| Row {
        time: START + row / 4 * MINUTE,
        cells: cells(row).map(|(a, b)| (a.into(), b.into())).into(),
    }));
    check_both(
        rng,
        tempdir().unwrap().path(),
        &log,
        &[Format::Parquet],
        &Flags::default(),
        &[vec![with_fields(&["colour"])]],
        1 << 20,
    );
}

#[test]
fn rows_whose_properties_repeat_keep_their_own() {
    let rng = &mut Rng::with_seed(3);
    let mut log: Vec<Row> = (0..1_500).map(|_| Row::made_up(rng, 5, 1_500)).collect();
    log.iter_mut().for_each(|row| row.cells.retain(|name, _| ["user", "event", "colour", "zed"].contains(&&**name)));
    let needs = [vec![Needs { every_row: true, ids: true, names: true, properties: true, ..Needs::default() }]];
    for memory in [0, 1 << 30] {
        check_both(rng, tempdir().unwrap().path(), &log, &[Format::Csv], &Flags::default(), &needs, memory);
    }
}

#[test]
fn a_path_finds_the_same_in_a_key_that_sessionize_copied_out() {
    for (format, odd, keys) in
        [(0, "page", &["deep", "page"][..]), (1, "Page", &["deep"]), (2, "other", &["deep", "page"])]
    {
        let (rng, work) = (&mut Rng::with_seed(format as u64), tempdir().unwrap());
        let mut log = made_up_log(rng, 20, 1_000);
        log[0].cells = [("user", "u0"), ("event", "a"), ("props", &format!(r#"{{"{odd}":"odd"}}"#))]
            .map(|(a, b)| (a.into(), b.into()))
            .into();
        let needs = [vec![with_fields(&["props.page", "props.deep.n", "props.other"])]];
        let folder = check_both(rng, work.path(), &log, &[FORMATS[format]], &Flags::default(), &needs, 1 << 30);
        let facts: eventrail_schema::events::EventFacts = folder.manifest().unwrap().facts().unwrap();
        assert_eq!(BTreeSet::from_iter(facts.keys.iter().map(|it| &*it.key)), keys.iter().copied().collect());
    }
}

#[test]
fn rows_that_are_listed_by_event_are_those_of_the_whole_columns() {
    for (seed, filter) in [(0, None), (1, Some(flags::BY_PATH)), (2, Some(flags::BY_ROW))] {
        let (rng, work) = (&mut Rng::with_seed(seed), tempdir().unwrap());
        let mut log = made_up_log(rng, 20, 1_600);
        for (row, name) in log.iter_mut().step_by(2).zip(["A", "aa", "c", "c", "c", "d", "e", "f"].iter().cycle()) {
            row.cells.insert("event".into(), (*name).into());
        }
        let flags = Flags { filter, ..Flags::default() };
        let asking = |names: &[&str]| Needs {
            selectors: names.iter().map(|&name| vec![name.into()]).collect(),
            names: true,
            ..with_fields(&["colour"])
        };
        let from = Some(eventrail_core::Moment::at(START + 900 * MINUTE));
        let needs = [
            vec![asking(&["aa", "c", "absent"]), asking(&["B", "f"])],
            vec![Needs { from, properties: true, ..asking(&["a"]) }],
            vec![asking(&["d", "red"])],
        ];
        let folder = check_both(rng, work.path(), &log, &[Format::Csv], &flags, &needs, 1 << 30);
        assert_eq!(folder.table("_by_event").unwrap().rows(), folder.table("events").unwrap().rows());
    }
}

#[test]
fn fewer_rows_say_the_same_where_only_days_matter() {
    let (rng, work, run, flags) = (&mut Rng::with_seed(2), tempdir().unwrap(), Run::default(), Flags::default());
    let mut log: Vec<Row> = (0..900).map(|_| Row::made_up(rng, 40, 500)).collect();
    // One session of six days.
    let cells = [("user", "awake"), ("event", "a")].map(|(a, b)| (a.into(), b.into()));
    log.extend((0..450).map(|step| Row { time: START + step * 20 * MINUTE, cells: cells.clone().into() }));
    save(rng, &log, &FORMATS, &work.path().join("raw"));
    prepare(&run, &flags.raw(work.path()), &work.path().join("out")).unwrap();

    let zone: Zone = "Asia/Kathmandu".parse().unwrap();
    let days = |seen: &Seen| -> Vec<(String, i64, BTreeSet<i32>)> {
        seen.iter()
            .map(|(user, rows)| (user.clone(), rows[0].0, rows.iter().map(|it| zone.day_of(it.0)).collect()))
            .collect()
    };
    let needs = [Needs { every_row: true, ids: true, days_only: true, ..Needs::default() }];
    let all = should_see(&expected(&log, &flags), &flags, &needs[0]);
    for (mut input, most_awake) in [(Input::new([work.path().join("out")]), 20), (flags.raw(work.path()), 450)] {
        input.stream.timezone = Some(zone.clone());
        let (seen, receipt, _) = scan(&run, &input, &needs).unwrap();
        assert_eq!(days(&seen[0]), days(&all));
        assert!(seen[0]["awake"].len() < most_awake);
        assert_eq!(receipt.events as usize, all.values().map(Vec::len).sum::<usize>());
    }
}
