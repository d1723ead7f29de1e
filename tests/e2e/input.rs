//! Raw input as a user meets it: pipes, samples, damaged files and vendors' exports.

use serde_json::{Value, json};

use crate::support::Sandbox;

pub const SHOP: &str = "fixtures/input/shop.csv";

pub fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("fixtures/input");
    sandbox
}

#[test]
fn pipes_give_the_files_answer_and_leave_nothing_behind() {
    let sandbox = with_fixtures();
    let expected = sandbox.run(&format!("sessionize {SHOP} --table events")).ok().stdout;
    for command in [format!("gzip -c {SHOP} | sessionize -"), format!("sessionize <(cat {SHOP}) -o out")] {
        assert_eq!(sandbox.shell(&format!("{command} --table events")).ok().stdout, expected);
    }
    assert_eq!(sandbox.temp_dir().read_dir().unwrap().count(), 0);
}

#[test]
fn a_failed_read_leaves_the_earlier_output_whole() {
    let sandbox = with_fixtures();
    sandbox.run(&format!("sessionize {SHOP} -o out")).ok();
    let manifest = sandbox.read("out/_manifest.json");
    sandbox.shell(&format!("gzip -c {SHOP} > whole.gz; head -c 150 whole.gz > cut.gz")).ok();
    sandbox.run("sessionize cut.gz --skip-bad-rows -o out").fails(1, &["cut.gz", "cut short"]);
    sandbox.run("sessionize whole.gz --max-rejects 5% -o out").fails(1, &["2 of 14 rows"]);
    assert_eq!(sandbox.read("out/_manifest.json"), manifest);
}

#[test]
fn a_sample_is_the_same_whole_users_in_every_format_and_stage() {
    let sandbox = Sandbox::new();
    let rows = || (0..2_000).flat_map(|user| [(user, "a"), (user, "b")]);
    let lines: String = rows().map(|(user, event)| format!("{user},2025-01-01,{event}\n")).collect();
    sandbox.write("log.csv", format!("user,time,event\n{lines}"));
    let records = rows().rev().map(|(user, event)| json!({"user": user, "time": 1_735_689_600, "event": event}));
    sandbox.write("log.json", records.collect::<Value>().to_string());
    sandbox.run("sessionize log.csv -o prepared").ok();

    let users = |command: &str| sandbox.run(&format!("{command} --format json")).column("user_id");
    let tenth = users("sessionize log.csv --sample 10% --table sessions");
    let size = tenth.as_array().unwrap().len();
    assert!((150..250).contains(&size), "{size}");
    assert_eq!(users("sessionize log.json --sample 10% --threads 1 --table sessions"), tenth);
    assert_eq!(users("segment prepared --step a --step b --sample 10% --table attempts"), tenth);
    let hundredth = users("sessionize log.csv --sample 1% --table sessions");
    assert!(hundredth.as_array().unwrap().iter().all(|user| tenth.as_array().unwrap().contains(user)));
    let funnel = sandbox.run("segment log.json --step a --step b --sample 10% --quiet --format json");
    assert_eq!(funnel.fails(0, &["sample of 10%"]).column("count"), json!([size, size]));
}

#[test]
fn prepared_input_says_where_it_cannot_answer_as_raw_files_do() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\nu,2025-03-01 01:00,a\nu,2025-03-03 12:00,b\nv,2025-03-01 01:00,b\n");
    sandbox.run("sessionize log.csv --as-of 2025-03-02 -o cut").ok();
    sandbox.run("segment cut --step a --max-user-events 1").fails(2, &["--max-user-events", "--as-of"]);
    sandbox.run("retention cut --timezone America/New_York").fails(0, &["only the calendar", "in UTC"]);
    sandbox.write("plans.csv", "user,plan\nu,pro\n");
    for input in ["log.csv", "cut"] {
        sandbox.run(&format!("segment {input} --step a --attributes plans.csv")).fails(0, &["no row for 1 user"]);
    }
}

/// Each fixture's preset, the flags for one user to an id, as version 0.1 read it, and the users that those find.
const EXPORTS: [(&str, &str, &str, u64); 9] = [
    ("ga4.jsonl", "ga4", "--user user_pseudo_id --order none", 3),
    ("snowplow.csv", "snowplow", "--user domain_userid --event event_name --event-id event_id", 3),
    ("segment.jsonl", "segment", "--alias none", 2),
    ("segment-warehouse", "segment", "--alias none", 3),
    ("amplitude.jsonl", "amplitude", "--user amplitude_id", 3),
    ("mixpanel.jsonl", "mixpanel", "--user properties.distinct_id", 4),
    ("mixpanel-original.jsonl", "mixpanel", "--user properties.distinct_id", 4),
    ("posthog.jsonl", "posthog", "--user distinct_id", 4),
    ("umami.csv", "umami", "--user session_id", 3),
];

#[test]
fn in_each_vendors_export_one_person_browses_on_two_devices_and_buys_once() {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("fixtures/presets");
    for (file, preset, apart, users_apart) in EXPORTS {
        let run = |flags: &str| sandbox.run(&format!("sessionize fixtures/presets/{file} {flags} --format json"));
        let view = if preset == "umami" { "pageview" } else { "view" };
        for flags in [String::new(), format!("--preset {preset}")] {
            let events = run(&format!("{flags} --table events")).fails(0, &[&format!("--preset {preset}")]).json();
            let story = events.iter().map(|row| (row["user_id"] == "u1", row["event"].as_str().unwrap()));
            let story: Vec<_> = story.filter(|(_, event)| [view, "search", "buy"].contains(event)).collect();
            assert_eq!(story, [(false, view), (true, view), (true, "search"), (true, "buy")], "{file}");
            assert_eq!(run(&flags).column("users"), json!([2]), "{file}");
        }
        assert_eq!(run(&format!("--preset {preset} {apart}")).column("users"), json!([users_apart]), "{file}");
    }
}

#[test]
fn the_answer_does_not_depend_on_where_the_working_folder_lies() {
    let sandbox = Sandbox::new();
    sandbox.write("env=dev/logs/day=1/a.csv", "user,time,event\nu,2025-01-01,a\n");
    for input in ["logs", "\"$PWD/logs\"", "../env=dev/logs"] {
        let events = sandbox.shell(&format!("cd env=dev && sessionize {input} --table events --format json")).json();
        assert_eq!((&events[0]["day"], events[0].get("env")), (&json!("1"), None), "{input}");
    }
}

/// openpyxl wrote it from the CSV, with typed times and amounts under a title.
#[test]
fn a_workbook_gives_the_events_of_its_csv() {
    let sandbox = with_fixtures();
    let events = |file: &str| {
        let flags = "--keep country --where \"amount IS NULL OR amount > 10\" --table events";
        sandbox.run(&format!("sessionize {file} {flags}")).ok().stdout
    };
    assert_eq!(events("fixtures/input/shop.xlsx"), events(SHOP));
}

#[test]
fn a_stray_file_among_logs_is_named_with_the_way_to_leave_it_out() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.csv", "user,time,event\nann,2025-01-01,view\n");
    sandbox.write("logs/prices.csv", "plan,price\npro,5\n");
    sandbox.run("trend logs").fails(2, &["logs/prices.csv", "name a subfolder or a glob"]);
    assert!(!sandbox.run("trend logs/prices.csv").fails(2, &["--user COL"]).stderr.contains("glob"));
}

/// A Parquet file of one user's rows, with one more column.
fn write_parquet(sandbox: &Sandbox, values: arrow::array::ArrayRef) {
    let text = |text| std::sync::Arc::new(arrow::array::StringArray::from(vec![text; values.len()])) as _;
    let columns = [("user", text("u")), ("time", text("2025-01-01")), ("event", text("a")), ("v", values.clone())];
    let rows = arrow::array::RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    sandbox.write("log.parquet", writer.into_inner().unwrap());
}

#[test]
fn long_whole_decimals_are_exact_groups() {
    let (sandbox, ids) = (Sandbox::new(), [120_210_000_000_000_001_i64, 120_210_000_000_000_002]);
    let decimals = arrow::array::Decimal128Array::from_iter_values(ids.map(i128::from));
    write_parquet(&sandbox, std::sync::Arc::new(decimals.with_precision_and_scale(38, 0).unwrap()));
    sandbox.run("sessionize log.parquet -o sessions").ok();
    for input in ["log.parquet", "sessions"] {
        assert_eq!(sandbox.run(&format!("trend {input} --by v -o out --format json")).column("v"), json!(ids));
        assert_eq!(sandbox.run("aggregate out --format json").column("v"), json!(ids));
    }
}

#[test]
fn a_time_with_no_zone_is_placed_in_the_inputs_zone_inside_a_struct_too() {
    let sandbox = Sandbox::new();
    let half_past_midnight =
        std::sync::Arc::new(arrow::array::TimestampMillisecondArray::from(vec![1_735_691_400_000]));
    let member = arrow::array::StructArray::try_from(vec![("at", half_past_midnight as _)]).unwrap();
    write_parquet(&sandbox, std::sync::Arc::new(member));
    sandbox.run("sessionize log.parquet --timezone America/New_York -o sessions").ok();
    for input in ["log.parquet --timezone America/New_York", "sessions"] {
        let ran = sandbox.run(&format!("trend {input} --by v.at --format json"));
        assert_eq!(ran.column("v.at"), json!(["2025-01-01T05:30:00Z"]));
    }
}
