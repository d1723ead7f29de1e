//! Daily runs against one full run.

use eventrail_store::Output;

use super::*;

const HEADER: &str = "user,time,event,amount,os,page";
const NO_FILES: &[PathBuf] = &[];
const TABLES: [&str; 8] = ["cells", "curve", "lifecycle", "stickiness", "activity", "members", "histories", "users"];

/// Few users and few distinct times, so that start rows tie across files. Paris changes its clock in the middle.
fn random_rows(random: &mut Rng) -> Vec<String> {
    let row = |random: &mut Rng| {
        let time = FIRST_DAY + random.i64(84..92) * DAY + pick(random, &[0, 22, 23]) * DAY / 24;
        let (event, amount) = (pick(random, &["a", "b", "c"]), pick(random, &["3", "-2.5", "0.1", ""]));
        let (os, page) = (pick(random, &["ios", "web", ""]), pick(random, &["x", "y", "z"]));
        format!("u{},{},{event},{amount},{os},{page}", random.u8(..4), format_time(time))
    };
    (0..random.usize(1..25)).map(|_| row(random)).collect()
}

fn some_of(random: &mut Rng, keys: Value) -> Value {
    Value::Object(keys.as_object().unwrap().clone().into_iter().filter(|_| random.u8(..5) < 2).collect())
}

#[test]
fn any_order_with_repeats_changes_and_late_rows_equals_one_full_run() {
    for seed in 0..24 {
        let (random, bench) = (&mut Rng::with_seed(seed), Bench::new());
        let fixed = json!({
            "timezone": "Europe/Paris", "start": pick(random, &["a", "b|big"]), "by": ["os"], "where": ["page <> 'z'"],
            "metric": ["n=count:c", "spend=sum:amount", "top=max:amount", "pages=distinct:page"],
        });
        let asked = json!({
            "return": pick(random, &["b|c", "big", "a|big"]), "period": pick(random, &["week", "month"]), "kind": "after",
            "cohort": "every", "tiers": [2, 4], "as_of": "2025-03-31", "from": "2025-03-27", "lag": "1d",
        });
        let fixed = with(some_of(random, fixed), json!({ "define": ["big=amount > 1"] }));
        let (asked, state) = (with(fixed.clone(), some_of(random, asked)), json!({ "state": bench.path("state") }));
        let mut files = std::collections::BTreeSet::new();
        for _ in 0..4 {
            let mut given: Vec<PathBuf> = files.iter().filter(|_| random.u8(..3) == 0).cloned().collect();
            given.push(bench.write(&format!("{}.csv", random.u8(..4)), HEADER, &random_rows(random)));
            // Each answer takes the unchanged dates of `activity` over from the one before.
            ask(&given, &with(fixed.clone(), state.clone()), &bench.folder("daily")).unwrap();
            files.extend(given);
        }
        let full = ask(&Vec::from_iter(files), &asked, &bench.folder("full")).unwrap();
        let daily = ask(NO_FILES, &with(asked.clone(), state.clone()), &bench.folder("daily")).unwrap();
        for table in TABLES {
            let [daily, full] = [&daily, &full].map(|outcome| rows(&outcome.table(table).unwrap()));
            assert_eq!(daily, full, "seed {seed}, `{table}` of {asked}");
        }
        assert_eq!(cells(NO_FILES, &with(asked, state)), rows(&full.headline), "seed {seed}");
        let counts = |outcome: &Outcome| {
            (outcome.receipt().rows_read, outcome.receipt().events, outcome.receipt().as_of.clone())
        };
        assert_eq!(counts(&daily), counts(&full), "seed {seed}");
    }
}

struct Daily {
    bench: Bench,
    keys: Value,
}

impl Daily {
    fn new(keys: Value) -> Self {
        let bench = Bench::new();
        Self { keys: with(keys, json!({ "state": bench.path("state") })), bench }
    }

    fn file(&self, name: &str, rows: &[&str]) -> PathBuf {
        self.bench.write(name, "user,time,event", rows)
    }

    fn run(&self, files: &[PathBuf], more: Value) -> Result<Outcome> {
        ask(files, &with(self.keys.clone(), more), &Destination::Headline)
    }

    /// Events in all, given the metric `n`.
    fn events(&self, files: &[PathBuf], more: Value) -> f64 {
        rows(&self.run(files, more).unwrap().headline).iter().map(|row| row["n_total"].as_f64().unwrap()).sum()
    }
}

#[test]
fn a_late_first_event_moves_its_users_cohort() {
    let daily = Daily::new(json!({}));
    daily.run(&[daily.file("3.csv", &["u,2025-01-03,open"])], json!({})).unwrap();
    let cells = rows(&daily.run(&[daily.file("late.csv", &["u,2025-01-01,open"])], json!({})).unwrap().headline);
    assert_eq!(column(&cells, "cohort"), json!(["2025-01-01", "2025-01-01", "2025-01-01"]));
    assert_eq!(column(&cells, "retained"), json!([1, 0, 1]));
}

#[test]
fn copies_are_skipped_and_a_moved_file_is_still_replaced() {
    let daily = Daily::new(json!({ "metric": ["n=count"] }));
    let [a, copy] = ["a.csv", "copy.csv"].map(|name| daily.file(name, &["u,2025-01-01,open"]));
    assert_eq!(daily.events(std::slice::from_ref(&a), json!({})), 1.0);
    assert_eq!(daily.events(&[daily.bench.0.path().into()], json!({})), 1.0);
    assert_eq!(daily.events(NO_FILES, json!({ "forget": [copy] })), 0.0);

    assert_eq!(daily.events(std::slice::from_ref(&a), json!({})), 1.0);
    std::fs::rename(a, daily.bench.path("moved.csv")).unwrap();
    assert_eq!(daily.events(&[daily.bench.path("moved.csv")], json!({})), 1.0);
    assert_eq!(daily.events(&[daily.file("moved.csv", &["u,2025-01-01,open", "u,2025-01-02,open"])], json!({})), 2.0);
}

#[test]
fn forgotten_files_give_way_to_their_compaction() {
    let daily = Daily::new(json!({ "metric": ["n=count"] }));
    let all = ["u,2025-01-01,open", "u,2025-01-02,open", "v,2025-01-02,open"];
    let small = [0, 1, 2].map(|row| daily.file(&format!("hourly/{row}.csv"), &all[row..=row]));
    assert_eq!(daily.events(&small, json!({})), 3.0);
    std::fs::remove_dir_all(daily.bench.path("hourly")).unwrap();
    let forget = json!({ "forget": [daily.bench.path("hourly/[01].csv")] });
    assert_eq!(daily.events(&[daily.file("compacted.csv", &all[..2])], forget.clone()), 3.0);
    assert!(daily.run(NO_FILES, forget).unwrap().receipt().warnings.iter().any(|it| it.contains("fits no file")));
    assert_eq!(daily.events(NO_FILES, json!({ "forget": [daily.bench.path("hourly")] })), 2.0);
}

#[test]
fn a_column_may_be_missing_from_some_files_but_not_from_all() {
    let daily = Daily::new(json!({ "by": ["os"] }));
    let old = daily.file("old.csv", &["u,2025-01-01,open"]);
    assert!(refusal(daily.run(std::slice::from_ref(&old), json!({}))).contains("`os`"));
    daily.run(&[daily.bench.write("new.csv", "user,time,event,os", &["v,2025-01-01,open,ios"])], json!({})).unwrap();
    assert_eq!(column(&rows(&daily.run(&[old], json!({})).unwrap().headline), "os"), json!(["ios", null]));
}

#[test]
fn what_days_cannot_hold_is_refused_by_name() {
    let daily = Daily::new(json!({ "start": "open" }));
    daily
        .run(&[daily.file("a.csv", &["u,2025-01-01T08:00:00,open", "u,2025-01-01T20:00:00,open"])], json!({}))
        .unwrap();
    let refused = [
        (json!({ "rolling": true }), "--rolling"),
        (json!({ "max_user_events": 5 }), "--max-user-events"),
        (json!({ "as_of": "2025-01-01T12:00:00" }), "--as-of cuts 2025-01-01"),
        (json!({ "cohort": "every", "from": "2025-01-01T12:00:00" }), "--from cuts 2025-01-01"),
        (json!({ "start": "signup" }), "made with --start open"),
        (json!({ "timezone": "Asia/Tokyo" }), "made with --timezone UTC"),
        (json!({ "by": ["os"] }), "made with no --by"),
    ];
    for (keys, words) in refused {
        let said = refusal(daily.run(NO_FILES, keys));
        assert!(said.contains(words), "{said}");
    }
    daily.run(NO_FILES, json!({ "as_of": "2025-01-01T21:00:00", "timezone": "UTC" })).unwrap();
}

#[test]
fn a_second_writer_is_refused_and_a_bad_file_leaves_the_state_whole() {
    let daily = Daily::new(json!({ "metric": ["n=count"] }));
    daily.run(&[daily.file("a.csv", &["u,2025-01-01,open"])], json!({})).unwrap();
    let (good, bad) = (daily.file("b.csv", &["u,2025-01-02,open"]), daily.file("c.csv", &["u,soon,open"]));
    let first_writer = Output::create(&Run::default(), &daily.bench.path("state")).unwrap();
    assert!(refusal(daily.run(std::slice::from_ref(&good), json!({}))).contains("another run is writing"));
    drop(first_writer);
    assert!(refusal(daily.run(&[good.clone(), bad], json!({}))).contains("c.csv"));
    assert!(refusal(ask(&[good], &json!({}), &daily.bench.folder("state"))).contains("overwrite a state"));
    assert_eq!(daily.events(NO_FILES, json!({})), 1.0);
}

#[test]
fn a_damaged_part_is_refused() {
    let daily = Daily::new(json!({}));
    daily.run(&[daily.file("a.csv", &["u,2025-01-01,open"])], json!({})).unwrap();
    let part = std::fs::read_dir(daily.bench.path("state/user_days")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&part).unwrap();
    bytes[20] ^= 1;
    std::fs::write(part, bytes).unwrap();
    assert!(refusal(daily.run(NO_FILES, json!({}))).contains("damaged"));
}

#[test]
fn activity_keeps_the_files_of_dates_that_did_not_change() {
    use std::os::unix::fs::MetadataExt;

    let daily = Daily::new(json!({}));
    let counts = |files: &[PathBuf]| {
        let outcome = ask(files, &daily.keys, &daily.bench.folder("out")).unwrap();
        column(&rows(&outcome.table("activity").unwrap()), "count")
    };
    let file_of = |day: u8| {
        let folder = daily.bench.path(&format!("out/activity/date=2025-01-0{day}"));
        std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path()
    };
    let inodes = || [1, 2].map(|day| file_of(day).metadata().unwrap().ino());
    counts(&[daily.file("a.csv", &["u,2025-01-01,open", "u,2025-01-02,open"])]);
    let before = inodes();
    assert_eq!(counts(&[daily.file("b.csv", &["u,2025-01-02,open", "u,2025-01-03,open"])]), json!([1, 2, 1]));
    assert!(inodes()[0] == before[0] && inodes()[1] != before[1]);

    let mut bytes = std::fs::read(file_of(1)).unwrap();
    bytes[20] ^= 1;
    std::fs::write(file_of(1), bytes).unwrap();
    assert_eq!(counts(NO_FILES), json!([1, 2, 1]));
}
