//! Raw input as a user meets it: pipes, samples, damaged files and `inspect`.

use serde_json::{Value, json};

use crate::support::Sandbox;

const SHOP: &str = "fixtures/input/shop.csv";

fn with_fixtures() -> Sandbox {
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
fn inspect_counts_what_the_fixture_holds() {
    let sandbox = with_fixtures();
    let table = |name: &str| sandbox.run(&format!("eventrail inspect {SHOP} --table {name} --format json"));
    let summary = &table("summary").json()[0];
    let expected = json!({
        "rows_read": 14, "rows_set_aside": 2, "users": 4, "first_time": "1970-01-01T00:00:12Z",
        "repeated": 1, "tied": 4, "far_past": 1, "far_future": 0, "holes": 1,
    });
    expected.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&summary[name], value, "{name}"));
    assert_eq!(table("properties").column("nulls"), json!([0, 0, 0, 8, 0]));
    assert_eq!(table("events").column("events"), json!([6, 3, 1, 1, 1]));
    assert_eq!(table("events").column("users"), json!([3, 2, 1, 1, 1]));
    assert_eq!(table("days").column("events"), json!([1, 5, 1, 0, 4, 1]));
    assert_eq!(table("days").column("mark"), json!(["far past", null, null, "hole", null, null]));
    assert_eq!(table("users").column("user_id"), json!(["007", "u1", "u2", "7"]));
    assert_eq!(table("rejects").column("row"), json!([2, 9]));
}

#[test]
fn inspect_says_the_same_on_any_threads_and_of_prepared_input() {
    let sandbox = Sandbox::new();
    sandbox.run("eventrail demo demo").ok();
    sandbox.run("sessionize demo/events/week-01.csv -o prepared").ok();
    let tables = |input: &str| {
        let view = sandbox.run(&format!("eventrail inspect {input}")).ok().stdout;
        view[view.find("times:").unwrap()..view.find("Try next").unwrap()].to_owned()
    };
    let expected = tables("demo/events/week-01.csv --threads 1");
    assert_eq!(tables("demo/events/week-01.csv --threads 4 --memory 1MiB"), expected);
    assert_eq!(tables("prepared"), expected);
}

#[test]
fn the_command_that_inspect_suggests_runs_whatever_the_names() {
    let sandbox = Sandbox::new();
    sandbox.write("my log.csv", "who,time,event\nu,2025-01-01,a|b\nu,2025-01-02,$(false) it's\nu,2025-01-03,-x\n");
    let view = sandbox.run("eventrail inspect 'my log.csv' --user who").ok().stdout;
    let command = view.lines().last().unwrap();
    assert_eq!(sandbox.shell(&format!("{command} --format json")).column("count"), json!([1, 1, 1]));
}

#[test]
fn inspect_points_out_a_bot_and_a_time_far_ahead() {
    let sandbox = Sandbox::new();
    let bot: String = (0..1_500).map(|second| format!("bot,{},a\n", 1_735_689_600 + second)).collect();
    sandbox.write("log.csv", format!("user,time,event\n{bot}u,2025-01-01,a\nv,2085-01-01,a\n"));
    let view = sandbox.run("eventrail inspect log.csv").ok().stdout;
    assert!(view.contains("--max-user-events 1000") && view.contains("--as-of 2025-01-01"), "{view}");
}

#[test]
fn inspect_shows_the_columns_when_it_cannot_tell_their_roles() {
    let sandbox = Sandbox::new();
    sandbox.write("log.txt", " customer_id  date  cds\n 00001 19970101  1\n");
    let ran = sandbox.run("eventrail inspect log.txt").fails(2, &["--event-name"]);
    assert!(ran.stdout.lines().any(|line| line.split_whitespace().eq(["date", "text", "19970101"])), "{}", ran.stdout);
}

#[test]
fn inspect_prints_no_control_character_and_bears_an_empty_log() {
    let sandbox = Sandbox::new();
    sandbox
        .write("log\x1b.csv", "user,time,event,p\x1b[2J\nu\x07,2025-01-01,\"a\x1b[31m\rb\",\u{9b}x\nv,2025-01-01,c,\n");
    let ran = sandbox.run("eventrail inspect log\x1b.csv").ok();
    assert!(!(ran.stdout + &ran.stderr).contains(|it: char| it.is_control() && it != '\n'));
    sandbox.write("empty.csv", "user,time,event\n");
    sandbox.run("eventrail inspect empty.csv").fails(0, &["no events"]);
    assert_eq!(sandbox.run("eventrail inspect empty.csv --format json").column("first_time"), json!([null]));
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
