use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use eventrail_core::{Run, Source, SourceOptions, Zone};

use super::{Changes, Ledger, Marker, Offer};

/// A folder of logs, all of which each run is given.
struct Logs {
    folder: tempfile::TempDir,
    ledger: Ledger,
    options: SourceOptions,
    run: Run,
}

/// Times are scattered over one span, so that they alone tell no two files apart.
fn csv(rows: impl Iterator<Item = u64>) -> String {
    let line = |row| format!("u{},{},view,{row}\n", row % 50, 1_700_000_000 + row * 7_919 % 100_003);
    format!("user_id,time,event,n\n{}", rows.map(line).collect::<String>())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

impl Logs {
    fn with(files: &[(&str, Range<u64>)]) -> Self {
        let mut logs = Self {
            folder: tempfile::tempdir().unwrap(),
            ledger: Ledger::default(),
            options: <_>::default(),
            run: Run::default(),
        };
        files.iter().for_each(|(name, rows)| logs.write(name, csv(rows.clone())));
        logs.update(&[]).unwrap();
        logs
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    fn update(&mut self, forget: &[&str]) -> Result<Changes, String> {
        let mut ledger: Ledger = serde_json::from_str(&serde_json::to_string(&self.ledger).unwrap()).unwrap();
        let (sources, state) = ([Source::new([self.folder.path()], self.options.clone())], self.path("state"));
        let forget: Vec<_> = forget.iter().map(|name| self.path(name)).collect();
        let offer = Offer { state: &state, sources: &sources, zone: &Zone::default(), forget: &forget };
        let changes = ledger.update(&self.run, offer, &Marker::read).map_err(|error| format!("{error:#}"))?;
        self.ledger = ledger;
        Ok(changes)
    }

    /// Runs, and checks how many files are new, which count, and the codes of the warnings.
    #[track_caller]
    fn check(&mut self, forget: &[&str], new: usize, held: &[&str], warnings: &[&str]) {
        let changes = self.update(forget).unwrap();
        let paths: Vec<_> = self.ledger.inputs().into_iter().map(|input| input.path).collect();
        assert_eq!(paths, held.iter().map(|name| self.path(name)).collect::<Vec<_>>());
        assert_eq!(changes.new.len(), new);
        assert_eq!(Vec::from_iter(changes.remarks.iter().filter(|it| it.is_warning).map(|it| &it.code)), warnings);
    }
}

#[test]
fn a_copy_and_a_file_packed_in_place_are_not_read() {
    let mut logs = Logs::with(&[("a.csv", 0..300)]);
    logs.remove("a.csv");
    logs.write("a.csv.gz", gzip(&csv(0..300)));
    logs.check(&[], 0, &["a.csv.gz"], &[]);
    logs.write("b.csv", csv(0..300));
    logs.check(&[], 0, &["a.csv.gz", "b.csv"], &[]);
}

#[test]
fn a_file_that_grew_under_another_name_replaces_its_start() {
    let mut logs = Logs::with(&[("open.csv", 0..300)]);
    logs.remove("open.csv");
    logs.write("day.csv.gz", gzip(&csv(0..400)));
    logs.check(&[], 1, &["day.csv.gz"], &[]);
    logs.write("stale.csv", csv(0..300));
    logs.check(&[], 0, &["day.csv.gz"], &[]);
}

#[test]
fn a_file_that_is_written_anew_replaces_what_had_its_path() {
    let mut logs = Logs::with(&[("a.csv", 0..300), ("b.csv", 300..600)]);
    logs.write("a.csv", csv(100..250));
    logs.check(&[], 1, &["a.csv", "b.csv"], &[]);
    assert_eq!(logs.ledger.contents.len(), 2);
}

#[test]
fn a_compaction_replaces_its_pieces_though_they_are_gone() {
    let mut logs = Logs::with(&[("a.csv", 0..300), ("b.csv", 300..600), ("c.csv", 600..900)]);
    logs.remove("a.csv");
    logs.remove("b.csv");
    logs.write("month.csv", csv((0..600).rev()));
    logs.check(&[], 1, &["c.csv", "month.csv"], &[]);
    logs.write("a.csv", csv(0..300));
    logs.check(&[], 0, &["c.csv", "month.csv"], &[]);
    assert!(logs.update(&["a.csv"]).err().unwrap().contains("month.csv has its rows"));
    logs.check(&["month.csv"], 1, &["a.csv", "c.csv"], &[]);
}

#[test]
fn a_piece_of_a_file_that_is_still_there_is_skipped() {
    let mut logs = Logs::with(&[("month.csv", 0..900), ("part.csv", 100..400)]);
    logs.write("piece.csv", csv(500..800));
    logs.check(&[], 0, &["month.csv"], &[]);
}

#[test]
fn a_piece_too_small_to_have_a_mark_is_skipped_and_a_late_row_is_not() {
    // Only the larger has room for the day's hashes.
    for memory in [64 << 20, 1 << 20] {
        let mut logs = Logs::with(&[("day.csv", 0..20_000)]);
        logs.run.memory = memory;
        logs.write("again.csv", csv(500..503));
        logs.write("late.csv", csv(20_001..20_004));
        logs.write("twice.csv", csv([700, 700].into_iter()));
        logs.check(&[], 2, &["day.csv", "late.csv", "twice.csv"], &[]);
    }
}

#[test]
fn the_same_bytes_in_another_partition_are_a_copy_only_if_they_are_the_same_events() {
    let mut logs = Logs::with(&[("os=ios/a.csv", 0..300)]);
    logs.remove("os=ios/a.csv");
    logs.write("os=web/a.csv", csv(0..300));
    logs.check(&[], 1, &["os=web/a.csv"], &[]);
    logs.write("os=tv/a.csv", csv(0..300));
    logs.check(&[], 0, &["os=web/a.csv"], &["copy_in_other_partition"]);

    let mut logs = Logs::with(&[]);
    let days = [1, 2, 3].map(|day| format!("time=2025-01-0{day}/a.csv"));
    logs.write(&days[0], "user_id,event\nann,view\n");
    logs.check(&[], 1, &[&days[0]], &[]);
    logs.write(&days[1], "user_id,event\nann,view\n");
    logs.write(&days[2], "user_id,event\nann,view\nbob,view\n");
    logs.check(&[], 2, &days.each_ref().map(String::as_str), &[]);
}

#[test]
fn a_file_that_moved_with_the_state_is_replaced_by_what_now_has_its_path() {
    let first = Logs::with(&[("a.csv", 0..300), ("b.csv", 300..600)]);
    let mut logs = Logs { ledger: first.ledger.clone(), ..Logs::with(&[]) };
    drop(first);
    logs.write("a.csv", csv(600..900));
    logs.write("b.csv", csv(300..600));
    logs.check(&[], 1, &["a.csv", "b.csv"], &[]);
}

#[test]
fn a_state_that_moved_alone_keeps_a_file_whose_name_it_meets_again() {
    let first = Logs::with(&[("a.csv", 0..300)]);
    first.remove("a.csv");
    let mut logs = Logs { ledger: first.ledger.clone(), ..Logs::with(&[]) };
    logs.write("a.csv", csv(600..900));
    assert!(logs.update(&[]).unwrap().remarks.iter().any(|it| it.code == "moved_state"));
    assert_eq!(logs.ledger.inputs().len(), 2);
}

#[test]
fn a_compaction_that_lacks_one_row_stops_the_run_until_one_is_forgotten() {
    for lacking in [0, 17, 299] {
        let mut logs = Logs::with(&[("a.csv", 0..300)]);
        logs.remove("a.csv");
        logs.write("month.csv", csv((0..600).rev().filter(|&row| row != lacking)));
        assert!(logs.update(&[]).err().unwrap().contains(&format!("--forget {}", logs.path("a.csv").display())));
        logs.check(&["a.*"], 1, &["month.csv"], &[]);
    }
}

#[test]
fn the_same_events_with_other_properties_stop_the_run() {
    let mut logs = Logs::with(&[("a.csv", 0..300)]);
    logs.write("b.csv", csv(0..300).replace("view,", "view,x"));
    assert!(logs.update(&[]).err().unwrap().contains("--forget"));
}

#[test]
fn a_few_repeats_warn() {
    let mut logs = Logs::with(&[("a.csv", 0..100)]);
    logs.write("b.csv", csv(97..200));
    logs.check(&[], 1, &["a.csv", "b.csv"], &["overlapping_files"]);
}

#[test]
fn repeats_that_have_event_ids_are_left_to_those() {
    let mut logs = Logs::with(&[]);
    logs.options.event_id = vec!["n".into()];
    logs.write("a.csv", csv(0..300));
    logs.write("b.csv", csv(100..400));
    logs.check(&["c.csv"], 2, &["a.csv", "b.csv"], &["nothing_to_forget"]);
}

#[test]
fn format_1_knows_its_packed_files_and_gains_marks() {
    let mut logs = Logs::with(&[]);
    logs.write("a.csv.gz", gzip(&csv(0..300)));
    let (path, fingerprint) = (logs.path("a.csv.gz"), eventrail_source::fingerprint(&logs.path("a.csv.gz")).unwrap());
    let seen = |fingerprint| serde_json::json!({"fingerprint": fingerprint, "stamp": null});
    let files = serde_json::json!({path.to_str().unwrap(): seen(&*fingerprint), logs.path("gone").to_str().unwrap(): seen("0")});
    logs.ledger = serde_json::from_value(serde_json::json!({"state_version": 1, "files": files})).unwrap();
    logs.check(&[], 0, &["a.csv.gz", "gone"], &[]);
    logs.write("b.csv", csv(300..600));
    logs.check(&[], 1, &["a.csv.gz", "b.csv", "gone"], &["uncompared_file"]);
    logs.remove("a.csv.gz");
    logs.write("a.csv", csv(0..300));
    logs.ledger.bound("0", 0, 1);
    logs.write("c.csv", csv(600..700));
    logs.check(&[], 1, &["a.csv", "b.csv", "c.csv", "gone"], &[]);
    assert!(logs.ledger.holds(&fingerprint));
}
