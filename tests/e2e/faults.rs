//! Damaged folders, rival runs, signals and closed pipes. `tests/integration/test_faults.py` injects disk faults.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::every_stage::{EVENTS, STAGES};
use crate::store;
use crate::support::{Ran, Sandbox, files_under};

/// Each reader must name the harmed file. Only a flipped bit in what it does not read may leave its answer as it was.
fn check_damage_is_named(sandbox: &Sandbox, folder: &str, readers: &[String]) {
    let answers: Vec<String> = readers.iter().map(|reader| sandbox.run(reader).ok().stdout).collect();
    let refused = |name: &str| readers.iter().for_each(|reader| drop(sandbox.run(reader).fails(1, &[name, "help:"])));
    for path in files_under(&sandbox.path(folder)) {
        let (whole, name) = (fs::read(&path).unwrap(), path.strip_prefix(sandbox.path(folder)).unwrap());
        let name = name.to_str().unwrap();
        fs::write(&path, &whole[..whole.len() / 2]).unwrap();
        refused(name);
        if name == "_manifest.json" {
            for remains in [&[][..], &whole[..30], &vec![0; whole.len()]] {
                fs::write(&path, remains).unwrap();
                refused(name);
            }
        }

        let mut flipped = whole.clone();
        flipped[whole.len() / 3] ^= 1;
        fs::write(&path, flipped).unwrap();
        sandbox.run(&format!("eventrail show {folder} --verify")).fails(1, &[name]);
        for (reader, answer) in readers.iter().zip(&answers) {
            let ran = sandbox.run(reader);
            if ran.code != Some(0) || ran.stdout != *answer {
                ran.fails(1, &[name]);
            }
        }

        if name.ends_with(".parquet") {
            fs::remove_file(&path).unwrap();
            refused(name);
            fs::write(&path, &whole).unwrap();
            fs::write(path.with_file_name("copy.parquet"), &whole).unwrap();
            refused("copy.parquet");
            fs::remove_file(path.with_file_name("copy.parquet")).unwrap();
        }
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn damage_to_any_file_is_named_by_whatever_reads_its_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", EVENTS);
    for (stage, folder) in STAGES.iter().zip(["sessions", "funnel", "flows", "cohorts", "series"]) {
        sandbox.run(&format!("{stage} events.csv -o {folder}")).ok();
        let readers = match folder {
            "sessions" => STAGES.map(|stage| format!("{stage} sessions")).to_vec(),
            _ => vec![format!("aggregate {folder}")],
        };
        check_damage_is_named(&sandbox, folder, &readers);
    }
    sandbox.run("aggregate funnel -o results").ok();
    let readers = ["eventrail report results -o page.html", "eventrail export results sqlite:results.db"];
    check_damage_is_named(&sandbox, "results", &readers.map(String::from));
}

#[test]
fn a_damaged_part_of_a_store_is_rebuilt_from_its_source_or_else_named() {
    let sandbox = store::days(5);
    sandbox.run("sessionize logs/1.csv logs/2.csv logs/3.csv logs/4.csv --state store").ok();
    sandbox.run("sessionize logs --state store").ok();
    let harms: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, &fs::read(path).unwrap()[..100]).unwrap(),
        |path| {
            let mut bytes = fs::read(path).unwrap();
            bytes[10] ^= 1;
            fs::write(path, bytes).unwrap();
        },
    ];
    let harm_a_part = |harm: fn(&Path)| harm(&files_under(&sandbox.path("store/rows"))[0]);
    for harm in harms {
        harm_a_part(harm);
        sandbox.run("segment store --step view -o out").fails(1, &["store/rows/part-", "`sessionize --state store`"]);
        sandbox.run("eventrail erase store --user ann").fails(1, &["store/rows/part-", "`sessionize --state store`"]);
        sandbox.run("sessionize --state store").fails(0, &["was rebuilt"]);
        assert_eq!(store::funnel(&sandbox), json!([10, 5]));
    }
    harms[2](&files_under(&sandbox.path("store/event_names"))[0]);
    sandbox.run("segment store --step view").fails(1, &["store/event_names/part-", "`sessionize --state store`"]);
    sandbox.run("sessionize --state store").ok();
    assert_eq!(store::funnel(&sandbox), json!([10, 5]));

    files_under(&sandbox.path("store/rows")).iter().for_each(|part| harms[0](part));
    fs::remove_file(sandbox.path("logs/2.csv")).unwrap();
    sandbox.run("sessionize logs --state store").fails(1, &["cannot be rebuilt", "logs/2.csv", "--forget"]);
    sandbox.run("sessionize --state store --forget logs/2.csv").ok();
    assert_eq!(store::funnel(&sandbox), json!([8, 4]));
    harms[2](&sandbox.path("store/store.json"));
    sandbox.run("sessionize logs --state store").fails(1, &["store.json is damaged", "help:"]);
    assert_eq!(store::funnel(&sandbox), json!([8, 4]));
}

#[test]
fn a_reader_sees_a_store_as_it_was_or_as_it_will_be() {
    let sandbox = store::days(12);
    sandbox.run("sessionize logs/1.csv --state store").ok();
    std::thread::scope(|scope| {
        let add = |day| drop(sandbox.run(&format!("sessionize logs/{day}.csv --state store")).ok());
        let (nights, mut days) = (scope.spawn(move || (2..=12).for_each(add)), 1);
        while !nights.is_finished() {
            let counts = store::funnel(&sandbox);
            days = (days..=12).find(|days| counts == json!([2 * days, days])).unwrap_or_else(|| panic!("{counts}"));
        }
    });
    assert_eq!(store::funnel(&sandbox), json!([24, 12]));
}

#[test]
fn a_folder_that_lost_its_manifest_says_so() {
    let sandbox = sandbox_with_output();
    sandbox.run("segment out --step earlier -o funnel").ok();
    sandbox.shell("rm out/_manifest.json funnel/_manifest.json").ok();
    sandbox.run("segment out --step earlier").fails(0, &["no _manifest.json", "unchecked"]);
    sandbox.run("aggregate funnel").fails(2, &["no _manifest.json"]);
}

/// A `sessionize` that has begun its output, and waits for its input.
fn waiting_run(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.command("sessionize - -o out");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !sandbox.path(".out.building").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    child
}

fn events_in_output(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.run("eventrail show out --verify --table events --format json").column("event")
}

fn sandbox_with_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", "user_id,time,event\nu,2025-01-01,earlier\n");
    sandbox.run("sessionize events.csv -o out").ok();
    sandbox
}

fn more_than_a_pipe_holds() -> String {
    let rows: String = (0..10_000).map(|user| format!("u{user},2025-01-01,view\n")).collect();
    format!("user_id,time,event\n{rows}")
}

#[track_caller]
fn assert_tidy(sandbox: &Sandbox) {
    let left: Vec<_> = [sandbox.path(""), sandbox.temp_dir()].iter().flat_map(|at| fs::read_dir(at).unwrap()).collect();
    assert_eq!(left.len(), 2, "more than the input and the output: {left:?}");
}

#[test]
fn a_second_run_at_one_output_is_refused_and_the_first_goes_on() {
    let sandbox = sandbox_with_output();
    let mut first = waiting_run(&sandbox);
    sandbox.run("sessionize events.csv -o out").fails(1, &["another run is writing out"]);
    assert_eq!(events_in_output(&sandbox), json!(["earlier"]));
    first.stdin.take().unwrap().write_all(EVENTS.as_bytes()).unwrap();
    Ran::new("the first run", first.wait_with_output().unwrap()).ok();
    assert_eq!(events_in_output(&sandbox), json!(["view", "buy", "view"]));
    assert_tidy(&sandbox);
}

#[test]
fn a_signal_stops_a_run_that_tidies_up_and_leaves_the_earlier_output() {
    for signal in [2, 15] {
        let sandbox = sandbox_with_output();
        let mut child = waiting_run(&sandbox);
        let mut input = child.stdin.take().unwrap();
        input.write_all(EVENTS.as_bytes()).unwrap();
        sandbox.shell(&format!("kill -{signal} {}", child.id())).ok();
        // The input stays open and silent, so only the signal can end the run.
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.signal(), output.stderr.as_slice()), (Some(signal), &b""[..]));
        assert_eq!(events_in_output(&sandbox), json!(["earlier"]));
        assert_tidy(&sandbox);
    }
}

#[test]
fn a_signal_stops_a_run_that_waits_to_print_and_leaves_no_temporary_table() {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", more_than_a_pipe_holds());
    let mut command = sandbox.command("sessionize events.csv --table events --quiet");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap());
    printed.read_line(&mut String::new()).unwrap();
    sandbox.shell(&format!("kill -INT {}", child.id())).ok();
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(fs::read_dir(sandbox.temp_dir()).unwrap().count(), 0);
}

#[test]
fn the_run_after_a_kill_removes_what_was_left() {
    let sandbox = sandbox_with_output();
    let mut child = waiting_run(&sandbox);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(events_in_output(&sandbox), json!(["earlier"]));
    sandbox.run("sessionize events.csv -o out").ok();
    assert_tidy(&sandbox);
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", more_than_a_pipe_holds());
    sandbox.run("sessionize events.csv -o out").ok();
    for format in ["table", "csv", "json"] {
        let line = format!("eventrail show out --table events --format {format}");
        let mut child = sandbox.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(Ran::new(&line, child.wait_with_output().unwrap()).ok().stderr, "");
        if cfg!(target_os = "linux") {
            sandbox.shell(&format!("{line} > /dev/full")).fails(1, &["standard output", "No space left"]);
        }
    }
}
