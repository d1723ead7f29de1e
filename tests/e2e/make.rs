//! Make on awkward paths, and what it may replace.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, binaries, project};

const EVENTS: &str = "user_id,time,event\na,2025-01-01,view\na,2025-01-02,buy\nb,2025-01-02,view\n";
const PIPELINE: &str = "variables: {log: events.csv}\nsources: ${log}\nfunnels: {f: {step: [view, buy]}}\n";
const AWKWARD: [&str; 9] =
    ["my  files", "copy (1)", "#1", "a$b $(c)", "it's \"so\"", "9:30;a=b,c", "5%20\t`é`", "-a|b&c", "a\\b"];
/// As `sessionize`, with no manifest, under the name in the file `part`. It fails after writing if that is `bad`.
const SWAP: &str = r#"set -e; for out; do :; done; part=$(cat part)
sessionize "$@"; cd "$out"; rm _manifest.json; mv events "$part"; mkdir events; mv "$part" events; test "$part" != bad"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", EVENTS);
    sandbox.write("p.yaml", PIPELINE);
    sandbox.write("swap.sh", SWAP);
    sandbox.write("part", "first");
    sandbox
}

fn make(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let mut command = sandbox.command("make -j2 PIPELINE=p.yaml OUT=out -f");
    Ran::new(
        &arguments.join(" "),
        command.arg(project().join("pipelines/pipeline.mk")).args(arguments).output().unwrap(),
    )
}

fn counts(sandbox: &Sandbox, out: &str) -> Value {
    let mut show = sandbox.command("eventrail show --table funnel --format json");
    Ran::new(out, show.arg(sandbox.path(out).join("results/f")).output().unwrap()).column("count")
}

#[test]
fn paths_may_hold_awkward_characters() {
    for name in AWKWARD {
        let sandbox = sandbox();
        sandbox.write(format!("{name}/{name}.yaml"), PIPELINE);
        std::os::unix::fs::symlink(binaries(), sandbox.path(name).join("bin")).unwrap();
        let (file, bin) = (format!("PIPELINE={name}/{name}.yaml"), format!("BIN=./{name}/bin/"));
        let log = format!("{}.csv", name.replace('\t', ""));
        sandbox.write(format!("{name}/{log}"), EVENTS);
        let set = format!("SET=log={}", log.replace(' ', "\\ "));
        let out = format!("OUT={}/out", name.replace('\t', ""));
        for swap in ["FLAGS=", "SESSIONIZE=sh swap.sh"] {
            make(&sandbox, &[&file, &bin, &set, &out, swap]).ok();
            assert_eq!(counts(&sandbox, &out[4..]), json!([2, 1]), "{name}");
            make(&sandbox, &[&file, &bin, &set, &out, swap, "--question"]).ok();
        }
    }
}

#[test]
fn a_path_that_make_cannot_take_is_refused() {
    let sandbox = sandbox();
    make(&sandbox, &["OUT=a\nb"]).fails(2, &["line break"]);
    make(&sandbox, &["OUT=a\tb"]).fails(2, &["control character"]);
    let mut demo = sandbox.command("make --dry-run demo 'OUT=my out' -C");
    Ran::new("make demo", demo.arg(project()).output().unwrap()).fails(2, &["Make cannot name the folder my out"]);
}

#[test]
fn the_top_makefile_hands_paths_on_unchanged() {
    let sandbox = sandbox();
    sandbox.write("it's $5 (1).yaml", PIPELINE);
    sandbox.shell(&format!("mkdir crates && ln -s '{}/pipelines' .", project().display())).ok();
    let mut command = sandbox.command("make --assume-old=build \"PIPELINE=it's $5 (1).yaml\" OUT=out -f");
    command.arg(project().join("Makefile")).arg(format!("BIN={}", binaries().display()));
    Ran::new("make", command.output().unwrap()).ok();
    assert_eq!(counts(&sandbox, "out"), json!([2, 1]));
}

#[test]
fn flags_and_a_swapped_script_count_as_settings() {
    let sandbox = sandbox();
    make(&sandbox, &["FLAGS=--quiet", "SEGMENT=segment --within 1h"]).ok();
    assert_eq!(counts(&sandbox, "out"), json!([2, 0]));
    make(&sandbox, &["FLAGS=--quiet"]).ok();
    assert_eq!(counts(&sandbox, "out"), json!([2, 1]));
    make(&sandbox, &["--question"]).fails(1, &[]);
    assert!(make(&sandbox, &["FLAGS=--quiet", "--always-make"]).ok().stdout.contains("sessionize"));
    sandbox.write("segment.sh", r#"segment "$@""#);
    make(&sandbox, &["SEGMENT=sh segment.sh"]).ok();
    sandbox.write("segment.sh", r#"segment "$@" --within 1h"#);
    make(&sandbox, &["SEGMENT=sh segment.sh"]).ok();
    assert_eq!(counts(&sandbox, "out"), json!([2, 0]));
}

#[test]
fn with_a_store_a_night_reads_only_its_own_file() {
    let (sandbox, store) = (sandbox(), "it's 5%20 $a #1");
    sandbox.write("p.yaml", format!("state: \"{store}\"\n{PIPELINE}"));
    sandbox.write("later.csv", "user_id,time,event\nb,2025-01-03,buy\n");
    make(&sandbox, &[]).ok();
    std::fs::remove_file(sandbox.path("events.csv")).unwrap();
    make(&sandbox, &["SET=log=later.csv"]).fails(0, &["read 1 row"]);
    assert!(counts(&sandbox, "out") == json!([2, 2]) && !sandbox.path("out/sessions").exists());
    make(&sandbox, &["SET=log=later.csv", "--question"]).ok();

    assert!(sandbox.command("eventrail erase --user a").arg(store).output().unwrap().status.success());
    make(&sandbox, &["SET=log=later.csv"]).ok();
    assert_eq!(counts(&sandbox, "out"), json!([1, 1]));
    make(&sandbox, &["SET=log=later.csv", "SEGMENT=segment --within 1h"]).ok();
    assert!(counts(&sandbox, "out") == json!([1, 0]) && sandbox.path("out/sessions/events").exists());
}

#[test]
fn a_swapped_folder_is_replaced_whole_or_not_at_all() {
    let sandbox = sandbox();
    let again = |part: &str| {
        sandbox.write("part", part);
        sandbox.write("events.csv", format!("{EVENTS}{part},2025-01-02,view\n"));
        make(&sandbox, &["SESSIONIZE=sh swap.sh"])
    };
    again("first").ok();
    again("second").ok();
    again("bad").fails(2, &["Error 1"]);
    assert_eq!(sandbox.run("ls out/sessions.swapped/events").stdout, "second\n");
    assert_eq!(counts(&sandbox, "out"), json!([3, 1]));
    make(&sandbox, &["AGGREGATE=aggregate"]).ok();
    assert_eq!(sandbox.run("ls out/results").stdout, "f\nf.swapped\n");
    make(&sandbox, &[]).ok();
    assert_eq!(sandbox.run("ls out/results").stdout, "f\n");
}

#[test]
fn a_renamed_analysis_leaves_no_results_behind() {
    let sandbox = sandbox();
    sandbox.write("p.yaml", format!("{PIPELINE}trends: {{daily: {{}}}}\n"));
    make(&sandbox, &[]).ok();
    make(&sandbox, &["TREND=trend", "AGGREGATE=aggregate"]).ok();
    assert_eq!(
        sandbox.run("eventrail show out/results/daily --table series --format json").column("events"),
        json!([1, 2])
    );
    sandbox.write("out/results/mine/notes.txt", "mine");
    sandbox.write("p.yaml", format!("{PIPELINE}trends: {{days: {{}}}}\n"));
    make(&sandbox, &[]).ok();
    assert_eq!(
        sandbox.run("ls out/analyses out/results").stdout,
        "out/analyses:\ndays\nf\n\nout/results:\ndays\nf\nmine\n"
    );
    make(&sandbox, &["--question"]).ok();
}

#[test]
fn what_make_did_not_write_stays() {
    for has_run in [false, true] {
        let sandbox = sandbox();
        if has_run {
            make(&sandbox, &["SESSIONIZE=sh swap.sh"]).ok();
        }
        let mine = ["out/sessions.swapped/events/mine.parquet", "out/.stamps/sessions/mine"];
        mine.iter().for_each(|file| sandbox.write(file, "mine"));
        sandbox.write("events.csv", EVENTS);
        make(&sandbox, &["SESSIONIZE=sh swap.sh"]).fails(2, &["out/sessions.swapped", "Make did not put there"]);
        sandbox.write("out/report.html", "mine");
        make(&sandbox, &[]).fails(2, &["other than an earlier report"]);
        assert!(mine.iter().chain(&["out/report.html"]).all(|file| sandbox.read(file) == "mine"));
    }
}

#[test]
fn a_failed_check_fails_each_run_but_only_after_everything_is_written() {
    let sandbox = sandbox();
    sandbox.write("p.yaml", format!("{PIPELINE}retention: {{r: {{check: true, periods: 1}}}}\n"));
    make(&sandbox, &[]).ok();
    sandbox.write("events.csv", format!("{EVENTS}c,2025-01-06,view\n"));
    let report = sandbox.read("out/report.html");
    for _ in 0..2 {
        make(&sandbox, &[]).fails(2, &["a check failed"]);
    }
    assert_eq!(counts(&sandbox, "out"), json!([3, 1]));
    assert!(sandbox.read("out/report.html") != report);
    make(&sandbox, &["analyses/r"]).fails(2, &["missing_day"]);
}

#[test]
fn a_report_that_another_command_wrote_is_made_again() {
    let sandbox = sandbox();
    sandbox.write("p.yaml", format!("{PIPELINE}trends: {{t: {{}}}}\n"));
    make(&sandbox, &[]).ok();
    let report = sandbox.read("out/report.html");
    sandbox.run("eventrail report out/results/t -o out/report.html").ok();
    make(&sandbox, &[]).ok();
    assert!(sandbox.read("out/report.html") == report);
}
