//! Folders written, read back, replaced and damaged.

mod ordering;
mod strangers;
mod text;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use eventrail_core::{Fault, FaultKind, Run};
use eventrail_schema::{MANIFEST, Manifest};
use eventrail_store::{Folder, Output, Scratch, replace_file};
use tempfile::TempDir;

/// Each number beside the user `u` and its last digit.
fn rows(numbers: &[i64]) -> RecordBatch {
    let users = StringArray::from_iter_values(numbers.iter().map(|number| format!("u{}", number % 10)));
    let columns: [(&str, ArrayRef); 2] =
        [("user_id", Arc::new(users)), ("n", Arc::new(Int64Array::from(numbers.to_vec())))];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// An output whose table `t` has one file for each list of numbers.
fn begun(path: &Path, files: &[&[i64]]) -> Result<Output> {
    let output = Output::create(&Run::default(), path)?;
    let table = output.table("t", rows(&[]).schema(), &["user_id"]).unwrap();
    for numbers in files {
        let mut part = table.part();
        part.write(&rows(numbers))?;
        part.close()?;
    }
    output.document("summary.json", b"{}")?;
    Ok(output)
}

fn write(path: &Path, files: &[&[i64]]) -> Result<()> {
    begun(path, files)?.commit(&Run::default(), &mut Manifest::new("segment")).map(drop)
}

fn read(path: &Path) -> Result<Vec<i64>> {
    let folder = Folder::open(path)?;
    folder.document("summary.json")?;
    Ok(folder.table("t")?.read_in_order()?["n"].as_primitive::<Int64Type>().values().to_vec())
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn place() -> (TempDir, PathBuf) {
    let parent = TempDir::new().unwrap();
    let path = parent.path().join("out");
    (parent, path)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let message = format!("{:#}", outcome.err().expect("it was accepted"));
    assert!(message.contains(words) && message.contains("help:"), "{message}");
}

#[test]
fn an_empty_table_keeps_its_columns() {
    let (_parent, path) = place();
    write(&path, &[]).unwrap();
    assert_eq!(read(&path).unwrap(), [0; 0]);
}

#[test]
fn a_private_folder_or_file_stays_private_when_it_is_replaced() {
    let (parent, folder) = place();
    let file = parent.path().join("page.html");
    fs::create_dir(&folder).unwrap();
    fs::write(&file, "earlier").unwrap();
    fs::set_permissions(&folder, PermissionsExt::from_mode(0o710)).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o620)).unwrap();
    write(&folder, &[&[1]]).unwrap();
    replace_file(&file, b"new").unwrap();
    assert_eq!([folder, file].map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777), [0o710, 0o620]);
}

#[test]
fn a_reader_never_mixes_an_output_with_the_one_that_replaces_it() {
    let (_parent, path) = place();
    write(&path, &[&[1], &[2]]).unwrap();
    let opened = Folder::open(&path).unwrap();
    write(&path, &[&[1], &[3]]).unwrap();
    assert_refused(opened.table("t").unwrap().read_in_order(), "part-00001.parquet");
}

#[test]
fn an_abandoned_or_cancelled_output_leaves_the_earlier_one() {
    let (parent, path) = place();
    write(&path, &[&[1]]).unwrap();
    drop(begun(&path, &[&[2]]).unwrap());
    let cancelled = Run::default();
    cancelled.cancel.store(true, Ordering::Relaxed);
    let error = begun(&path, &[&[3]]).unwrap().commit(&cancelled, &mut Manifest::new("segment")).err().unwrap();
    assert_eq!(Fault::kind_of(&error), FaultKind::Interrupted);
    assert_eq!(read(&path).unwrap(), [1]);
    assert_eq!(names(parent.path()), ["out"]);
}

#[test]
fn a_second_writer_is_refused_even_through_a_link() {
    let (parent, path) = place();
    write(&path, &[&[1]]).unwrap();
    let link = parent.path().join("link");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    let first = begun(&path, &[&[2]]).unwrap();
    assert_refused(write(&path, &[&[3]]), "another run is writing");
    assert_refused(write(&link, &[&[3]]), "another run is writing");
    first.commit(&Run::default(), &mut Manifest::new("segment")).unwrap();
    assert_eq!(read(&link).unwrap(), [2]);
}

#[test]
fn what_is_not_ours_is_never_replaced() {
    let (parent, path) = place();
    fs::write(&path, "a file").unwrap();
    assert_refused(write(&path, &[]), "it is a file");
    assert_refused(write(parent.path(), &[]), "holds other files");
    fs::write(parent.path().join(MANIFEST), r#"{"written_by": "another program"}"#).unwrap();
    assert_refused(write(parent.path(), &[]), "holds other files");
    assert_eq!(names(parent.path()), [MANIFEST, "out"]);
}

#[test]
fn a_run_killed_between_two_renames_is_undone_by_the_next() {
    let (parent, path) = place();
    write(&path, &[&[1]]).unwrap();
    fs::rename(&path, parent.path().join(".out.earlier")).unwrap();
    fs::create_dir_all(parent.path().join(".out.building/t")).unwrap();
    drop(begun(&path, &[&[2]]).unwrap());
    assert_eq!(read(&path).unwrap(), [1]);
    assert_eq!(names(parent.path()), ["out"]);
}

#[test]
fn a_flipped_bit_in_any_byte_is_named() {
    let (_parent, path) = place();
    write(&path, &[&[1, 2, 3]]).unwrap();
    for name in ["t/part-00000.parquet", "summary.json", MANIFEST] {
        let whole = fs::read(path.join(name)).unwrap();
        for at in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << (at % 8);
            fs::write(path.join(name), bytes).unwrap();
            assert_refused(read(&path), name);
            assert_refused(Folder::open(&path).and_then(|folder| folder.verify(&Run::default())), name);
        }
        fs::write(path.join(name), whole).unwrap();
    }
    assert_eq!(read(&path).unwrap(), [1, 2, 3]);
}

#[test]
fn a_truncated_missing_or_swapped_file_is_named_and_writing_again_mends_it() {
    let (_parent, path) = place();
    let (first, second) = (path.join("t/part-00000.parquet"), path.join("t/part-00001.parquet"));
    let harms: [(&dyn Fn() -> std::io::Result<()>, &str); 4] = [
        (&|| fs::write(&second, &fs::read(&second)?[..100]), "part-00001.parquet"),
        (&|| fs::remove_file(&second), "part-00001.parquet"),
        (&|| fs::copy(&first, &second).map(drop), "part-00001.parquet"),
        (
            &|| fs::write(path.join(MANIFEST), fs::read_to_string(path.join(MANIFEST))?.replace("segment", "x")),
            MANIFEST,
        ),
    ];
    write(&path, &[&[1], &[2]]).unwrap();
    for (harm, name) in harms {
        harm().unwrap();
        assert_refused(read(&path), name);
        write(&path, &[&[1], &[2]]).unwrap();
        assert_eq!(read(&path).unwrap(), [1, 2]);
    }
}

#[test]
fn a_dead_runs_scratch_folder_is_swept_and_a_live_ones_is_not() {
    let temp = TempDir::new().unwrap();
    let (dead, other) = (temp.path().join("eventrail-scratch-dead"), temp.path().join("other"));
    [&dead, &other].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let live = Scratch::new(temp.path()).unwrap();
    drop(Scratch::new(temp.path()).unwrap());
    assert!(live.path().exists() && !dead.exists());
    drop(live);
    assert_eq!(names(temp.path()), ["other"]);
}

#[test]
fn a_single_file_is_replaced_through_its_link_and_tidies_after_a_killed_run() {
    let (parent, path) = place();
    let link = parent.path().join("link");
    replace_file(&path, b"old").unwrap();
    std::os::unix::fs::symlink(&path, &link).unwrap();
    fs::write(parent.path().join(".out.building"), "half of a longer file").unwrap();
    replace_file(&link, b"new").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(names(parent.path()), ["link", "out"]);
    let socket = parent.path().join("socket");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    assert_refused(replace_file(&socket, b"new").map_err(Into::into), "name a file");
}
