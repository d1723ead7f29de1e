//! `eventrail erase`, proved by a search of every byte and every decoded column for long random ids.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use arrow::util::display::array_value_to_string;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;

use crate::support::{Sandbox, files_under};

const READING: &str = "--anonymous-id device --alias was --skip-bad-rows";
/// Each with a table that holds no user.
const ANALYSES: [(&str, &str, &str); 5] = [
    ("funnel", "segment --step view --step buy --context all", "funnel"),
    ("flows", "match --pattern 'view .* buy'", "flow_counts"),
    ("cohorts", "retention --periods 3", "cells"),
    ("sketched", "retention --periods 3 --approx", "cells"),
    ("daily", "trend --metric inviters=distinct:invited_by", "series"),
];

/// A log in which Ann has an account, an earlier one and a phone, and shares a tablet with Bob, who mentions her.
struct Log {
    sandbox: Sandbox,
    /// Her account first.
    ids: [String; 3],
}

impl Log {
    fn new() -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let ids = [(); 3].map(|()| std::iter::repeat_with(|| random.alphanumeric()).take(24).collect::<String>());
        let ([ann, earlier, phone], sandbox) = (&ids, Sandbox::new());
        let header = "user_id,device,was,time,event,invited_by,page\n";
        for day in 1..=3 {
            let at = |minute: u32| format!("2025-01-0{day}T10:{minute:02}:00Z");
            let hers = [
                format!(",{phone},,{},view,,/\n", at(1)),
                format!("{earlier},,,{},cart,,/\n", at(2)),
                format!("{ann},{phone},{earlier},{},buy,,/u/{ann}\n", at(3)),
                format!("{ann},tablet,,{},view,,/\n", at(4)),
                format!("{ann},{phone},,too,few\n"),
            ];
            let others = [
                format!("bob,tablet,,{},view,{ann},/profile?of={ann}&tab=1\n", at(5)),
                format!("bob,,,{},cart,{ann},\"{{\"\"to\"\":[\"\"{earlier}\"\"]}}\"\n", at(6)),
                format!("bob,,,{},buy,,/\n", at(7)),
                format!(",tablet,,{},view,,/\n", at(8)),
                format!("c{day},,,{},view,,/\n", at(9)),
            ];
            sandbox.write(format!("logs/{day}.csv"), [header, &hers.concat(), &others.concat()].concat());
            // Without her, and with the tablet still nobody's.
            let others = others.concat().replace("bob,tablet", "bob,");
            sandbox.write(format!("without/{day}.csv"), header.to_owned() + &others);
        }
        Self { sandbox, ids }
    }

    fn files_that_have_her(&self, folder: &str) -> Vec<PathBuf> {
        let has_her = |file: &PathBuf| {
            let text = everything_in(file);
            self.ids.iter().any(|id| text.contains(id))
        };
        files_under(&self.sandbox.path(folder)).into_iter().filter(has_her).collect()
    }

    #[track_caller]
    fn assert_gone(&self, folder: &str) {
        assert_eq!(self.files_that_have_her(folder), Vec::<PathBuf>::new());
        assert_eq!(files_under(&self.sandbox.temp_dir()), Vec::<PathBuf>::new());
    }

    /// The command on a folder says what the other says of the log without her.
    #[track_caller]
    fn assert_same(&self, on_folder: &str, on_log: &str) {
        let expected = self.sandbox.run(&format!("{on_log} without {READING} --format json")).json();
        assert_eq!(self.sandbox.run(&format!("{on_folder} --format json")).json(), expected, "{on_folder}");
    }
}

/// A file's name, its bytes, and each value of its columns.
fn everything_in(file: &Path) -> String {
    let mut text = format!("{} {}", file.display(), String::from_utf8_lossy(&fs::read(file).unwrap()));
    if file.extension().is_some_and(|extension| extension == "parquet") {
        for batch in ParquetRecordBatchReaderBuilder::try_new(File::open(file).unwrap()).unwrap().build().unwrap() {
            for column in batch.unwrap().columns() {
                // Writing a time needs the rules of its zone, and no time is an id.
                let rows = (0..column.len()).filter(|_| !column.data_type().is_temporal());
                text.extend(rows.map(|row| array_value_to_string(column, row).unwrap()));
            }
        }
    }
    text
}

#[test]
fn no_id_of_theirs_is_left_in_any_folder_and_the_rest_is_as_if_they_had_never_come() {
    let log = Log::new();
    let (sandbox, [ann, _, phone]) = (&log.sandbox, &log.ids);
    sandbox.run(&format!("sessionize logs {READING} --state out/store -o out/sessions")).ok();
    sandbox.run(&format!("retention logs {READING} --state out/state --metric by=distinct:invited_by")).ok();
    sandbox.run(&format!("segment logs {READING} --step view --where \"user_id <> '{ann}'\" -o out/others")).ok();
    for (name, stage, _) in ANALYSES {
        sandbox.run(&format!("{stage} out/sessions -o out/{name}")).ok();
        sandbox.run(&format!("aggregate out/{name} -o out/results/{name}")).ok();
    }
    sandbox.run("aggregate out/funnel --aggregators durations -o out/results/durations").ok();
    sandbox.run("eventrail report out/results/funnel out/results/cohorts -o out/report.html").ok();
    for folder in ["store", "sessions", "state", "others"].into_iter().chain(ANALYSES.map(|it| it.0)) {
        assert!(!log.files_that_have_her(&format!("out/{folder}")).is_empty(), "{folder}");
    }

    let ran = sandbox.run(&format!("eventrail erase out --user {phone} --format json"));
    let removed = ran.fails(0, &["erased 3 ids", "logs/1.csv", "logs/3.csv", "wrote out/report.html"]).json();
    assert_eq!(removed.iter().find(|row| row["kind"] == "store").unwrap()["rows_removed"], 12);
    log.assert_gone("out");
    assert_eq!(log.files_that_have_her("logs").len(), 3);
    for table in ["sessions", "event_names"] {
        let expected = format!("sessionize --table {table}");
        log.assert_same(&format!("sessionize out/store --table {table}"), &expected);
        log.assert_same(&format!("eventrail show out/sessions --verify --table {table}"), &expected);
    }
    log.assert_same("retention --state out/state", "retention --metric by=distinct:invited_by");
    for (name, stage, table) in ANALYSES {
        log.assert_same(&format!("{stage} out/sessions"), stage);
        log.assert_same(&format!("eventrail show out/{name} --verify --table {table}"), stage);
        log.assert_same(&format!("eventrail show out/results/{name} --table {table}"), stage);
    }
    assert!(
        sandbox.path("out/results/durations/durations").exists()
            && !sandbox.path("out/results/durations/paths").exists()
    );
    sandbox.run("eventrail report out/results/funnel out/results/cohorts -o fresh.html").ok();
    assert!(sandbox.read("fresh.html") == sandbox.read("out/report.html"));
    sandbox.run("segment out/sessions --step view").fails(0, &["15 events, 5 users", "12 (erase)"]);
}

#[test]
fn neither_an_old_file_nor_a_new_one_brings_them_back_to_a_store() {
    let log = Log::new();
    let (sandbox, [ann, ..]) = (&log.sandbox, &log.ids);
    sandbox.run(&format!("sessionize logs/1.csv logs/2.csv {READING} --state store")).ok();
    sandbox.run(&format!("eventrail erase store --user {ann}")).ok();
    sandbox.run("sessionize --state store --forget logs/1.csv").ok();
    fs::remove_dir_all(sandbox.path("store/rows")).unwrap();
    sandbox.run("sessionize logs --state store").fails(0, &["was rebuilt"]);
    log.assert_gone("store");
    log.assert_same("sessionize store --table sessions", "sessionize --table sessions");

    // Rows of a new device are nobody's until a later file shows that it is hers.
    let header = "user_id,device,was,time,event\n";
    sandbox.write("4.csv", format!("{header},a-new-laptop,,2025-01-04,view\n"));
    sandbox.write("5.csv", format!("{header}{ann},a-new-laptop,,2025-01-05,view\n"));
    sandbox.run("sessionize 4.csv 5.csv --state store").ok();
    log.assert_same("sessionize store --table sessions", "sessionize --table sessions");
    sandbox.run(&format!("eventrail erase store --user {ann}")).ok();
    assert!(files_under(&sandbox.path("store")).iter().all(|file| !everything_in(file).contains("a-new-laptop")));
}

#[test]
fn no_file_brings_them_back_to_a_retention_state() {
    let log = Log::new();
    let (sandbox, [ann, ..]) = (&log.sandbox, &log.ids);
    let question = "retention --metric by=distinct:invited_by";
    sandbox.run(&format!("{question} logs/1.csv logs/2.csv {READING} --state state")).ok();
    sandbox.run(&format!("eventrail erase state --user {ann}")).ok();
    sandbox.run("retention --state state --forget logs/1.csv").ok();
    sandbox.run("retention logs --state state").fails(0, &["(erase)"]);
    log.assert_gone("state");
    log.assert_same("retention --state state", question);
    log.assert_same("retention --state state --table activity", &format!("{question} --table activity"));
}

#[test]
fn what_cannot_be_made_again_is_named_until_its_source_is_given() {
    let log = Log::new();
    let (sandbox, erase) = (&log.sandbox, format!("eventrail erase --user {}", log.ids[0]));
    sandbox.run(&format!("sessionize logs {READING} --state store")).ok();
    sandbox.run("retention store --periods 3 --approx -o sketched").ok();
    sandbox.run("aggregate sketched -o results").ok();
    sandbox.run("eventrail report results -o page.html").ok();
    sandbox.run(&format!("{erase} results page.html")).fails(1, &["the people: results, page.html", "help:"]);
    for _ in 0..2 {
        sandbox.run(&format!("{erase} sketched results")).fails(1, &["the people: sketched, results"]);
    }
    sandbox.run("aggregate sketched").fails(0, &["still count people who were erased"]);
    sandbox.run(&format!("{erase} page.html results sketched store")).ok();
    log.assert_same("eventrail show results --table cells", "retention --periods 3 --approx");
}

#[test]
fn a_short_id_is_not_taken_for_an_amount_or_for_another_persons_device() {
    let sandbox = Sandbox::new();
    let rows = "7,1,2025-01-01,view,7\n,1,2025-01-01,cart,7\n8,7,2025-01-01,view,7\n,7,2025-01-01,cart,7\n";
    sandbox.write("log.csv", format!("user_id,device,time,event,amount\n{rows}"));
    sandbox.run("sessionize log.csv --anonymous-id device --state out/store -o out/sessions").ok();
    sandbox.run("retention log.csv --anonymous-id device --state out/state").ok();
    sandbox.run("eventrail erase out --user 7 --user 99").fails(0, &["no folder had the id `99`"]);
    for folder in ["out/store", "out/sessions"] {
        let column = |name| sandbox.run(&format!("sessionize {folder} --table events --format json")).column(name);
        assert_eq!((column("user_id"), column("amount")), (json!(["8", "8"]), json!(["7", "7"])));
    }
    let activity = sandbox.run("retention --state out/state --table activity --format json");
    assert_eq!(activity.column("user_id"), json!(["8", "8"]));
}

#[test]
fn an_id_that_is_an_ordinary_value_too_stays_in_other_peoples_rows() {
    let (sandbox, header) = (Sandbox::new(), "user_id,device,time,event,role,country,invited_by,amount\n");
    let others = |day| (0..25).map(move |n| format!("u{n},,2025-01-0{day},signup,admin,unknown,,10000000\n"));
    let theirs = "admin,,2025-01-01,view,,,,\nann,unknown,2025-01-01,view,,,,\nbob,,2025-01-01,view,,,ann,\n";
    sandbox.write("1.csv", [header, theirs].concat() + &others(1).collect::<String>());
    sandbox.write("2.csv", header.to_owned() + &others(2).collect::<String>());
    sandbox.run("sessionize 1.csv --anonymous-id device --state out/store -o out/sessions").ok();
    let ran = sandbox.run("eventrail erase out --user admin --user ann --user signup --user 10000000");
    ran.fails(
        0,
        &["keep `admin`", "keep `unknown`", "keep `signup`", "keep `10000000`", "no folder had the id `signup`"],
    );
    sandbox.run("sessionize 2.csv --state out/store").ok();
    for (folder, rows) in [("out/sessions", 25), ("out/store", 50)] {
        let count = |condition| {
            let ran = sandbox.run(&format!("trend {folder} --per all --format json --where \"{condition}\""));
            ran.column("events")
        };
        let intact = "event = 'signup' AND role = 'admin' AND country = 'unknown' AND amount = 10000000";
        assert_eq!([intact, "invited_by = 'erased'", "true"].map(count), [rows, 1, rows + 1].map(|it| json!([it])));
    }
}

#[test]
fn a_line_of_theirs_that_was_set_aside_goes_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\nbob,2025-01-01,view\nann,a,b,secret\nbob,a,b,c\n");
    sandbox.run("sessionize log.csv --skip-bad-rows --state out/store -o out/sessions").ok();
    sandbox.run("eventrail erase out --user ann").ok();
    assert!(files_under(&sandbox.path("out")).iter().all(|file| !everything_in(file).contains("secret")));
    let details = sandbox.run("sessionize out/store --table rejects --format json").column("detail");
    assert_eq!(details, json!([null, "bob,a,b,c"]));
}

#[test]
fn a_list_that_our_csv_guarded_names_the_same_people() {
    let sandbox = Sandbox::new();
    let rows = ["+4915112345", "@ann", "bob"].map(|id| format!("{id},2025-01-01,view\n{id},2025-01-02,view\n"));
    sandbox.write("log.csv", format!("user,time,event\n{}c,2025-01-01,cart\n", rows.concat()));
    sandbox.shell("segment log.csv --step view --table attempts --format csv > list.csv").ok();
    assert!(sandbox.read("list.csv").contains("'+4915112345"));
    sandbox.run("sessionize log.csv -o sessions").ok();
    let users = |flags| sandbox.run(&format!("trend sessions --per all --format json {flags}")).column("users");
    assert_eq!(["--only-users list.csv", "--except-users list.csv"].map(users), [json!([3]), json!([1])]);
    sandbox.run("eventrail erase sessions --users list.csv").ok();
    assert_eq!(users(""), json!([1]));
}

#[test]
fn no_table_enrols_them_again_on_a_store() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,time,event\nann,2025-01-02,buy\nbob,2025-01-02,buy\n");
    sandbox.write("users.csv", "user_id,at\nann,2025-01-01\nbob,2025-01-01\n");
    sandbox.run("sessionize log.csv --state store").ok();
    sandbox.run("eventrail erase store --user ann").ok();
    let ran = sandbox.run("retention store --users users.csv --users-time at --periods 1 --format json");
    assert_eq!(ran.fails(0, &["1 row of --users, whose people were erased"]).column("size"), json!([1, 1]));
    let assigned = "segment store --step buy --assigned --attributes users.csv --attributes-time at --format json";
    assert_eq!(sandbox.run(assigned).column("count"), json!([1, 1]));
}

#[test]
fn a_state_still_knows_a_file_that_is_named_for_them() {
    let (sandbox, id) = (Sandbox::new(), "5f0c-41d2-9b7e-aa10");
    for other in ["bob", "cat"] {
        sandbox.write(format!("logs/of_{id}.csv"), format!("user,time,event\n{other},2025-01-01,view\n"));
        assert_eq!(sandbox.run("retention logs --state state --format json").column("size"), json!([1]));
        sandbox.run(&format!("eventrail erase state --user {id}")).ok();
    }
}

#[test]
fn a_word_that_stays_in_an_anonymous_row_draws_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "user,device,time,event,by\n,d1,2025-01-01,view,alexander\n");
    sandbox.run("sessionize log.csv --anonymous-id device --state store").ok();
    sandbox.run("eventrail erase store --user alexander").fails(0, &["keep `alexander`"]);
}

#[test]
fn a_mistake_changes_nothing() {
    let log = Log::new();
    let (sandbox, ann) = (&log.sandbox, &log.ids[0]);
    sandbox.run(&format!("sessionize logs {READING} --state store")).ok();
    sandbox.write("none.csv", "user_id\n");
    sandbox.run("eventrail erase store").fails(2, &["--user"]);
    sandbox.run("eventrail erase store --user ''").fails(2, &["an id to erase is missing"]);
    sandbox.run("eventrail erase store --users none.csv").fails(2, &["an id to erase is missing"]);
    sandbox.run(&format!("eventrail erase store logs --user {ann}")).fails(2, &["logs holds no folder"]);
    sandbox.run(&format!("eventrail erase store typo --user {ann}")).fails(1, &["typo"]);
    assert!(!log.files_that_have_her("store").is_empty());
}

#[test]
fn folders_of_format_1_are_erased_from_too() {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("fixtures/compatibility/v1");
    sandbox.shell("mv fixtures/compatibility/v1/* .").ok();
    sandbox.run("eventrail erase sessions funnel flows state --user b").ok();
    let column = |command: &str, name| sandbox.run(&format!("{command} --format json")).column(name);
    assert_eq!(column("segment sessions --step view --step cart", "count"), json!([2, 1]));
    assert_eq!(column("eventrail show funnel --table funnel", "count"), json!([2, 1, 1]));
    assert_eq!(column("aggregate flows", "complete"), json!([1]));
    assert_eq!(column("retention --state state", "retained"), json!([1, 1, 0, 1, 1]));
}

#[test]
fn many_raw_files_draw_one_warning() {
    let sandbox = Sandbox::new();
    for day in 1..=5 {
        sandbox.write(format!("logs/{day}.csv"), format!("user,time,event\nann,2025-01-0{day},view\n"));
    }
    sandbox.run("sessionize logs -o sessions").ok();
    let ran = sandbox.run("eventrail erase sessions --user ann").fails(0, &["logs/3.csv and 2 more files beside them"]);
    assert_eq!(ran.stderr.matches("warning:").count(), 1);
}
