//! Pipeline files through `eventrail run`, the separate binaries and Make; and shards through `aggregate`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, project};

const EVENTS: &str = "user_id,time,event,plan
a,2025-01-01T09:00:00Z,view,free
a,2025-01-01T09:10:00Z,buy,free
b,2025-01-01T09:00:00Z,view,pro
b,2025-01-03T09:00:00Z,buy,pro
c,2025-01-02T09:00:00Z,view,pro
";
const PIPELINE: &str = "variables: {window: 1h}
sources: events.csv
funnels:
  quick:
    step: [view, buy]
    within: ${window}
  pro:
    step: [view, buy]
    where: plan = 'pro'
patterns:
  next: {pattern: view buy}
";
const MAKE: &str = "make -j4 -f pipelines/pipeline.mk";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", EVENTS);
    sandbox.write("p.yaml", PIPELINE);
    ["fixtures/pipelines", "pipelines"].iter().for_each(|folder| sandbox.copy_from_project(folder));
    sandbox
}

/// The rows of every table in a folder that `aggregate` wrote.
fn tables(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, Vec<Value>> {
    let manifest: Value = serde_json::from_str(&sandbox.read(format!("{folder}/_manifest.json"))).unwrap();
    let rows = |name: &String| sandbox.run(&format!("eventrail show {folder} --table {name} --format json")).json();
    manifest["tables"].as_object().unwrap().keys().map(|name| (name.clone(), rows(name))).collect()
}

fn counts(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.run(&format!("eventrail show out/p/results/{name} --table funnel --format json")).column("count")
}

/// The tasks that a run did not skip.
fn written(ran: Ran) -> String {
    let ran = ran.ok();
    let tasks = ran.stderr.lines().filter_map(|line| line.strip_prefix("wrote out/p/"));
    tasks.filter(|task| *task != "report.html").collect::<Vec<_>>().join(" ")
}

#[test]
fn only_what_changed_runs_again() {
    let sandbox = sandbox();
    let all = "sessions analyses/quick analyses/next analyses/pro results/quick results/pro results/next";
    assert_eq!(written(sandbox.run("eventrail run p.yaml")), all);
    assert_eq!([counts(&sandbox, "quick"), counts(&sandbox, "pro")], [json!([3, 1]), json!([2, 1])]);
    assert!(sandbox.read("out/p/report.html").contains("quick"));
    sandbox.write("p.yaml", format!("# A comment changes nothing.\n{PIPELINE}"));
    assert_eq!(written(sandbox.run("eventrail run p.yaml")), "");
    assert_eq!(written(sandbox.run("eventrail run p.yaml --set window=7d")), "analyses/quick results/quick");
    assert_eq!(counts(&sandbox, "quick"), json!([3, 2]));

    sandbox.run("segment events.csv --step buy -o out/p/analyses/pro").ok();
    fs::remove_dir_all(sandbox.path("out/p/results/next")).unwrap();
    assert_eq!(written(sandbox.run("eventrail run p.yaml --set window=7d")), "analyses/pro results/pro results/next");
    sandbox.write("events.csv", EVENTS.replace("c,", "b,"));
    assert_eq!(written(sandbox.run("eventrail run p.yaml")), all);
    assert_eq!(counts(&sandbox, "quick"), json!([2, 1]));
    assert_eq!(written(sandbox.run("eventrail run p.yaml --force --name pro")), "sessions analyses/pro results/pro");
}

#[test]
fn a_mistake_stops_the_run_and_leaves_the_earlier_output() {
    let sandbox = sandbox();
    sandbox.run("eventrail run p.yaml").ok();
    let mistakes = [
        (("within", "withn"), 2, ["p.yaml, line 6, column 5", "did you mean `within`?"]),
        (("events.csv", "absent.csv"), 1, ["p.yaml, line 2, column 10", "absent.csv"]),
        (("events.csv", "out"), 2, ["p.yaml, line 2, column 10", "own output"]),
        (("view buy", "view (buy"), 2, ["p.yaml, line 11, column 3", "pattern `next`"]),
        (("plan = ", "plna = "), 2, ["analyses/pro", "plna"]),
    ];
    for ((right, wrong), code, words) in mistakes {
        sandbox.write("p.yaml", PIPELINE.replace(right, wrong));
        sandbox.run("eventrail run p.yaml").fails(code, &words);
        assert_eq!(counts(&sandbox, "pro"), json!([2, 1]));
    }
}

#[test]
fn a_name_with_a_comma_stays_one_item_in_the_file_and_in_its_commands() {
    let sandbox = sandbox();
    sandbox.write("events.csv", format!("{EVENTS}a,2025-01-01T09:05:00Z,\"Add, then pay\",free\n"));
    sandbox.write("p.yaml", "sources: events.csv\npatterns:\n  next: {pattern: view buy, ignore: ['Add, then pay']}\n");
    sandbox.shell("eventrail run p.yaml -o run && eventrail run p.yaml -o hand --dry-run | sh -e").ok();
    for way in ["run", "hand"] {
        assert_eq!(tables(&sandbox, &format!("{way}/results/next"))["flow_counts"][0]["complete"], 2);
    }
}

#[test]
fn flags_win_over_the_file() {
    let sandbox = sandbox();
    let counts = |flags: &str| sandbox.run(&format!("segment --pipeline p.yaml --format json {flags}")).column("count");
    assert_eq!(counts("--name quick"), json!([3, 1]));
    assert_eq!(counts("--name quick --within 7d"), json!([3, 2]));
    assert_eq!(counts("--name pro --step buy"), json!([1]));
    sandbox.write("other.csv", EVENTS.replace("free", "pro"));
    assert_eq!(counts("--name pro other.csv"), json!([3, 2]));
    assert_eq!(sandbox.run("match --pipeline p.yaml --format json").column("complete"), json!([2]));
    assert_eq!(sandbox.run("sessionize --pipeline p.yaml --gap 5m --format json").column("sessions"), json!([5]));
    sandbox.run("segment --pipeline p.yaml").fails(2, &["--name with one of: quick, pro"]);
    sandbox.run("segment --pipeline p.yaml --name quik").fails(2, &["did you mean `quick`?"]);
    sandbox.run("retention --pipeline p.yaml --name next").fails(2, &["run it with `match`"]);
}

#[test]
fn the_dry_runs_commands_and_make_give_the_same_tables() {
    let sandbox = sandbox();
    for (file, names) in [
        ("shop", &["checkout", "big_orders", "second_thoughts", "weekly", "revenue"][..]),
        ("ab_test", &["conversion"]),
        ("mobile", &["daily"]),
    ] {
        sandbox.shell(&format!("eventrail run pipelines/{file}.yaml -o hand/{file} --dry-run | sh -e")).ok();
        sandbox.run(&format!("{MAKE} PIPELINE=pipelines/{file}.yaml OUT=made/{file}")).ok();
        sandbox.run(&format!("eventrail run pipelines/{file}.yaml")).ok();
        for name in names {
            let [by_hand, made, run] =
                ["hand", "made", "out"].map(|way| tables(&sandbox, &format!("{way}/{file}/results/{name}")));
            assert!(by_hand == run && made == run && !run.is_empty(), "{name}");
        }
    }
}

#[test]
fn make_reruns_only_what_changed() {
    let sandbox = sandbox();
    let made = |variables: &str| {
        let printed = sandbox.run(&format!("{MAKE} PIPELINE=p.yaml {variables}")).ok().stdout;
        printed
            .lines()
            .filter_map(|line| line.split_once("-o 'out/p/")?.1.split('\'').next())
            .collect::<Vec<_>>()
            .join(" ")
    };
    made("");
    assert_eq!(made(""), "");
    assert_eq!(made("SET=window=7d"), "analyses/quick results/quick report.html");
    sandbox.run("eventrail run p.yaml").ok();
    made("SET=window=7d");
    assert_eq!(counts(&sandbox, "quick"), json!([3, 2]), "Make notices what `eventrail run` wrote over");
    sandbox.run(&format!("{MAKE} PIPELINE=p.yaml SEGMENT=false")).fails(2, &["Error 1"]);
    sandbox.run(&format!("{MAKE} PIPELINE=absent.yaml")).fails(2, &["cannot read the pipeline file"]);
}

#[test]
fn the_published_schema_is_current() {
    let published = fs::read_to_string(project().join("pipelines/pipeline.schema.json")).unwrap();
    assert!(Sandbox::new().run("eventrail plan --schema").ok().stdout == published, "run `make generated`");
}

#[test]
fn shards_of_users_merge_to_one_run() {
    let sandbox = Sandbox::new();
    let log = fs::read_to_string(project().join("fixtures/pipelines/signup.csv")).unwrap();
    let (header, rows) = log.split_once('\n').unwrap();
    // The first shard is empty.
    for (shard, last_digits) in ["", "0", "1234", "56789"].into_iter().enumerate() {
        let own = rows.lines().filter(|row| last_digits.contains(&row[3..4]));
        sandbox.write(format!("in/{shard}.csv"), [header].into_iter().chain(own).collect::<Vec<_>>().join("\n"));
    }
    for stage in [
        "segment --step visit --step form --step signup --within 1d --per day --context all",
        "match --pattern '(form form_error)+ form signup' --incomplete --per day",
        "retention --periods 3 --tiers 3,5 --metric errors=count:form_error",
        "retention --periods 3 --approx",
        "trend --by event --top 2 --metric users=users --metric sessions=sessions:form",
    ] {
        let shards = format!("for n in 0 1 2 3; do {stage} in/$n.csv --as-of 2025-03-07 -o shards/$n; done");
        let whole = format!("{stage} in --as-of 2025-03-07 -o whole; aggregate whole -o one");
        sandbox.shell(&format!("set -e; {shards}; aggregate shards/* -o merged; {whole}")).ok();
        assert_eq!(tables(&sandbox, "merged"), tables(&sandbox, "one"), "{stage}");
    }
}

#[test]
fn a_warning_of_some_shards_is_not_said_of_the_whole() {
    let sandbox = sandbox();
    sandbox.write("a.csv", format!("{EVENTS},2025-01-01,view,\n"));
    sandbox.write("b.csv", "user_id,time,event\nz,2025-01-01,view\n,2025-01-01,view\n,2025-01-01,view\n");
    sandbox
        .shell("for n in a b; do segment $n.csv --step view --step buy --step bye --as-of 2025-01-09 -o $n; done")
        .ok();
    let merged = sandbox.run("aggregate a b").ok().stderr;
    let ending = |start: &str| -> Vec<bool> {
        merged.lines().filter(|line| line.contains(start)).map(|line| line.contains("of the 2 shards")).collect()
    };
    assert_eq!(
        [ending("no event `buy`"), ending("no event `bye`"), ending("warning: Set aside")],
        [[true], [false], [false]]
    );
    assert!(merged.contains("Set aside 3 rows (no user: 3)"));
}

#[test]
fn folders_that_cannot_be_summed_are_refused() {
    let sandbox = sandbox();
    sandbox.write("late.csv", "user_id,time,event\nz,2025-01-05T00:00:00Z,view\n");
    sandbox.write("again.csv", "user_id,time,event\nb,2025-01-03T09:00:00Z,view\n");
    sandbox.run("segment events.csv --step view --step buy -o first").ok();
    let cases = [
        ("cp -r first second", "the same input"),
        ("ln -s first second", "the same folder"),
        ("segment late.csv --step view --step buy -o second", "again with --complete-through 2025-01-05T00:00:00Z"),
        ("segment late.csv --step view --step buy --within 1h -o second", "second again with no --within"),
        ("segment late.csv --step view -o second", "second again with --step view --step buy"),
        ("segment late.csv --step view --step buy --timezone Asia/Tokyo -o second", "again with --timezone UTC"),
        ("match late.csv --pattern view -o second", "segment wrote the first, and match the second"),
        ("segment again.csv --step view --step buy -o second", "\"b\" is in both"),
    ];
    for (second, cause) in cases {
        sandbox.shell(&format!("rm -rf second; {second}")).ok();
        sandbox.run("aggregate first second").fails(2, &[cause]);
    }
    sandbox.run("aggregate first ./first").fails(2, &["twice"]);
}

#[test]
fn folders_with_no_manifest_take_their_settings_from_the_file() {
    let sandbox = sandbox();
    sandbox.write(
        "p.yaml",
        format!("{PIPELINE}retention:\n  back: {{periods: 2}}\ntrends:\n  daily:\nevents: {{as_of: 2025-01-04}}\n"),
    );
    sandbox.run("eventrail run p.yaml").ok();
    for (name, column, expected) in [
        ("quick", "count", json!([3, 1])),
        ("next", "complete", json!([2])),
        ("back", "retained", json!([2, 0, 1, 1, 0, 0])),
        ("daily", "events", json!([3, 1, 1, 0])),
    ] {
        fs::remove_file(sandbox.path(format!("out/p/analyses/{name}/_manifest.json"))).unwrap();
        let aggregate = format!("aggregate out/p/analyses/{name} --format json");
        sandbox.run(&aggregate).fails(2, &["--pipeline FILE --name ANALYSIS"]);
        assert_eq!(sandbox.run(&format!("{aggregate} --pipeline p.yaml --name {name}")).column(column), expected);
    }
}

#[test]
fn a_pipeline_takes_no_setting_from_its_store_or_state() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\nann,2025-01-01,view\nbob,2025-01-01,view\n");
    let file = "variables: {where: ''}\nsources: log.csv\nstate: store\nevents: {where: '${where}'}\n";
    sandbox.write("p.yaml", format!("{file}trends: {{t: {{}}}}\nretention: {{r: {{state: state}}}}\n"));
    sandbox.run("eventrail run p.yaml --set \"where=user_id = 'ann'\"").ok();
    assert_eq!(sandbox.run("trend store --format json").column("users"), json!([1]));
    assert_eq!(sandbox.run("trend store --pipeline p.yaml --format json").column("users"), json!([2]));
    for command in ["eventrail run p.yaml", "retention --pipeline p.yaml"] {
        sandbox.run(command).fails(2, &["was made with --where", "has no --where"]);
    }
}

#[test]
fn an_analysis_derives_from_what_the_events_have_derived() {
    for state in ["", "state: store"] {
        let sandbox = Sandbox::new();
        sandbox.write("log.csv", "user,time,event,n\nann,2025-01-01,view,4\n");
        let analysis = "trends: {t: {by: q, derive: {q: q + 1}}}";
        sandbox.write("p.yaml", format!("sources: log.csv\n{state}\nevents: {{derive: {{q: n * 2}}}}\n{analysis}\n"));
        sandbox.run("eventrail run p.yaml -o out").ok();
        for command in ["eventrail show out/results/t --table series", "trend --pipeline p.yaml"] {
            assert_eq!(sandbox.run(&format!("{command} --format json")).column("q"), json!([9.0]), "{state}");
        }
    }
}
