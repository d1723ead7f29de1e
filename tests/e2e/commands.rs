//! What all commands share, and the small commands.

use crate::support::{Sandbox, files_under};

#[test]
fn the_demo_follows_its_seed_and_spares_other_files() {
    let sandbox = Sandbox::new();
    let logs = ["a", "a", "b --seed 2"].map(|more| {
        sandbox.run(&format!("eventrail demo {more} --users 200")).ok();
        sandbox.read(format!("{}/events/week-03.csv", &more[..1]))
    });
    assert!(logs[0] == logs[1] && logs[0] != logs[2]);
    assert_eq!(sandbox.read("a/users.csv").lines().count(), 201);
    sandbox.write("mine/users.csv", "mine");
    sandbox.run("eventrail demo mine").fails(2, &["mine", "absent, empty"]);
    assert_eq!(sandbox.read("mine/users.csv"), "mine");
}

#[test]
fn the_demo_replaces_only_files_that_are_as_it_wrote_them() {
    let sandbox = Sandbox::new();
    sandbox.run("eventrail demo d --users 50").ok();
    sandbox.write("d/events/mine.csv", "mine");
    sandbox.run("eventrail demo d --users 60").ok();
    let (week, users) = (sandbox.read("d/events/week-01.csv"), sandbox.read("d/users.csv"));
    assert_eq!(users.lines().count(), 61);
    sandbox.write("d/users.csv", users + "added,,,\n");
    sandbox.run("eventrail demo d --users 70").fails(2, &["d/users.csv is not as the demo wrote it"]);
    assert!(sandbox.read("d/users.csv").ends_with("added,,,\n") && sandbox.read("d/events/week-01.csv") == week);
    assert_eq!(sandbox.read("d/events/mine.csv"), "mine");
}

#[test]
fn man_replaces_its_own_pages_and_no_other_programs() {
    let sandbox = Sandbox::new();
    let theirs = ".TH aggregate 1\n.SH NAME\naggregate \\- join network prefixes\n";
    sandbox.write("pages/aggregate.1", theirs);
    sandbox.run("eventrail man pages").fails(2, &["pages/aggregate.1", "something else is there"]);
    assert_eq!((files_under(&sandbox.path("pages")).len(), sandbox.read("pages/aggregate.1")), (1, theirs.into()));
    sandbox.shell("mv pages/aggregate.1 pages/theirs.1 && eventrail man pages").ok();
    let pages = || ["pages/segment.1", "pages/match.1"].map(|page| sandbox.read(page));
    let first = pages();
    // As other releases wrote them: with another summary, and with no mark.
    sandbox.shell("sed -i '/^segment /s/$/, once/' pages/segment.1 && sed -i 1d pages/match.1").ok();
    assert!(pages().iter().all(|page| !first.contains(page)));
    sandbox.run("eventrail man pages").ok();
    assert_eq!((pages(), sandbox.read("pages/theirs.1")), (first, theirs.into()));
}

#[test]
fn completions_and_man_pages_hold_the_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&format!("eventrail completions {shell}")).ok().stdout.contains("verbatim"));
    }
    sandbox.run("eventrail completions bash nothing").fails(2, &["name one of eventrail"]);
    sandbox.run("eventrail man pages").ok();
    assert!(files_under(&sandbox.path("pages")).len() > 4);
    assert!(sandbox.read("pages/eventrail-show.1").contains(r"\-\-verify"));
}

#[test]
fn an_error_spells_out_control_characters() {
    let sandbox = Sandbox::new();
    for line in ["eventrail show 'a\u{1b}]0;b\u{7}'", "eventrail show a --format '\u{9b}2J\r'"] {
        let said = sandbox.run(line).stderr;
        assert!(said.starts_with("error: ") && !said.contains(|c: char| c.is_control() && c != '\n'), "{said:?}");
    }
}

#[test]
fn an_analysis_answers_to_the_name_of_its_kind() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\nann,2025-01-01,view\nann,2025-01-02,buy\nbob,2025-01-01,view\n");
    let counts = sandbox.run("eventrail funnel log.csv --step view --step buy --format json").column("count");
    assert_eq!(counts, serde_json::json!([2, 1]));
}

#[test]
fn an_empty_answer_blames_the_filter_that_emptied_it() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\nann,2025-01-01,view\n");
    sandbox.run("trend log.csv --where \"event = 'buy'\"").fails(0, &["The filters left no events"]);
}

#[test]
fn a_pipelines_output_is_reported_whole_and_other_commands_name_the_outputs_in_it() {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", "user,time,event\nann,2025-01-01,view\n");
    sandbox.write("p.yaml", "sources: events.csv\nfunnels:\n  first: {step: view}\ntrends:\n  second: {}\n");
    sandbox.run("eventrail run p.yaml -o out").ok();
    for command in ["show out", "show out --table sessions", "explain out ann"] {
        let words = ["folder of outputs", "out/analyses/first", "out/results/second", "out/sessions"];
        sandbox.run(&format!("eventrail {command}")).fails(2, &words);
    }
    for folder in ["out", "out/results"] {
        sandbox.run(&format!("eventrail report {folder} -o page.html")).ok();
        assert!(sandbox.read("page.html") == sandbox.read("out/report.html"));
    }
}
