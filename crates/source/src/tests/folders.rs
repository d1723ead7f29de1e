use std::sync::Arc;

use arrow::array::{Int32Array, Int64Array, StringArray};
use arrow::datatypes::DataType;
use eventrail_core::{Rows, Source, Zone};
use serde_json::json;

use super::{Read, file, files, gzip, parquet, zip};
use crate::{Batch, NO_TIME, Reader, Request, Sink};

const LOG: &str = "user,time,event\nu1,2025-01-01,a\n";
const ROW: &str = "u1 2025-01-01T00:00:00Z a";

#[test]
fn one_run_takes_mixed_formats_with_columns_that_drift() {
    let typed = parquet(
        vec![
            ("n", Arc::new(Int32Array::from(vec![5]))),
            ("event", Arc::new(StringArray::from(vec!["c"]))),
            ("ts", Arc::new(Int64Array::from(vec![1_735_862_400_000]))),
            ("user_id", Arc::new(Int64Array::from(vec![7]))),
            ("only_here", Arc::new(Int32Array::from(vec![1]))),
        ],
        10,
    );
    let read = files()
        .with("a.csv.gz", gzip("user,time,event,n\n7,2025-01-01,a,five\n"))
        .with("b.json.zst", zstd::encode_all(&br#"{"user":7,"time":"2025-01-02","event":"b"}"#[..], 1).unwrap())
        .with("c.parquet", typed)
        .with("empty.csv", "")
        .read();
    let expected =
        ["7 2025-01-01T00:00:00Z a n=five", "7 2025-01-02T00:00:00Z b", "7 2025-01-03T00:00:00Z c n=5 only_here=1"];
    assert_eq!(read.rows, expected);
    let types: Vec<_> = read.reading.properties.iter().map(|it| (&*it.name, it.data_type.clone())).collect();
    assert_eq!(types, [("n", DataType::Utf8), ("only_here", DataType::Int32)]);
}

#[test]
fn partition_keys_are_properties_and_can_fill_a_role() {
    let input = files()
        .with("event=sign%20up/country=NA/a.csv", "user,time\nu1,2025-01-01\n")
        .with("event=buy/country=__HIVE_DEFAULT_PARTITION__/a.csv", "user,time\nu2,2025-01-01\n");
    assert_eq!(input.rows(), ["u1 2025-01-01T00:00:00Z sign up country=NA", "u2 2025-01-01T00:00:00Z buy"]);
}

#[test]
fn hidden_files_are_passed_over_and_no_file_is_read_twice() {
    let mut input = files().with("a.csv", LOG).with("_SUCCESS", "x").with(".a.csv.crc", "x").with("_tmp/b.csv", LOG);
    input.paths.extend(["a.csv", "**/*.csv"].map(|name| input.folder.path().join(name)));
    assert_eq!(input.rows(), [ROW]);
}

#[cfg(unix)]
#[test]
fn links_neither_repeat_a_file_nor_loop() {
    let input = files().with("b/log.csv", LOG);
    for (link, target) in [("a.csv", "b/log.csv"), ("b/up", ".."), ("c", "b")] {
        std::os::unix::fs::symlink(target, input.folder.path().join(link)).unwrap();
    }
    assert_eq!(input.rows(), [ROW]);
}

#[test]
fn a_path_that_gives_no_file_is_an_error() {
    files().with("_SUCCESS", "").fails(&["no files"]);
    for (path, word) in [("absent.csv", "cannot open"), ("*.absent", "no file matches"), ("ftp://", "not a place")] {
        let mut input = files();
        input.paths = vec![path.into()];
        input.fails(&[path, word]);
    }
}

#[test]
fn a_zip_of_gzipped_files_is_read_member_by_member() {
    let archive = zip(&[("1/a.csv.gz", &gzip(LOG)), ("__MACOSX/._a", b"\0\0"), ("1/b.csv", LOG.as_bytes())]);
    assert_eq!(file(archive).rows(), [ROW, ROW]);
    file(zip(&[("b.csv", b"user,time,event\nu1,never,a\n")])).fails(&["events/b.csv, line 2"]);
}

#[test]
fn gzip_files_joined_end_to_end_are_read_to_the_end() {
    assert_eq!(file([gzip(LOG), gzip(LOG)].concat()).rows(), [ROW, ROW]);
}

#[test]
fn a_compressed_file_cut_anywhere_is_an_error_that_names_it() {
    for whole in [gzip(LOG), zstd::encode_all(LOG.as_bytes(), 1).unwrap(), zip(&[("a.csv", LOG.as_bytes())])] {
        for length in 1..whole.len() {
            files().with("cut", &whole[..length]).options(json!({"skip_bad_rows": true})).fails(&["cut"]);
        }
    }
    files().with("a.csv", LOG).with("cut.csv.gz", "").fails(&["cut.csv.gz", "empty"]);
}

#[test]
fn a_fingerprint_is_the_whole_files_hash_however_it_was_read() {
    let typed = parquet(
        vec![("user", Arc::new(Int64Array::from(vec![7]))), ("time", Arc::new(Int64Array::from(vec![1 << 30])))],
        1,
    );
    for bytes in [LOG.into(), gzip(LOG), zip(&[("a", LOG.as_bytes())]), typed, Vec::new()] {
        let input = files().with("event=a/log", &bytes);
        let reader =
            Reader::open(&input.run, &[Source::new(&input.paths, Default::default())], &Zone::default()).unwrap();
        for _ in 0..2 {
            reader.read(&input.run, &Request::default(), || Ok(Read::default())).unwrap();
            let expected = format!("{:032x}", twox_hash::XxHash3_128::oneshot(&bytes));
            assert_eq!(reader.fingerprints(&input.run).unwrap()[0].fingerprint, expected);
        }
    }
}

#[test]
fn a_format_that_is_not_read_is_named() {
    file(b"\xfd7zXZ\0\0\x04").fails(&["xz"]);
    file(zip(&[("[Content_Types].xml", b"")])).fails(&["save it as CSV"]);
}

#[test]
fn a_table_of_users_keeps_its_order_and_its_rows_with_no_time() {
    let input = file("user_id,installed,time\nb,2025-01-01,x\n,2025-01-01,y\na,,z\n");
    let like = Default::default();
    let reader = Reader::open_table(&input.run, &input.paths[0], &like, &input.zone, None, Some("installed")).unwrap();
    let (tables, reading) = reader.read(&input.run, &input.request, || Ok(Users::default())).unwrap();
    let rows: Vec<_> = tables.into_iter().flat_map(|table| table.0).collect();
    let row = |id: &str, time, value: &str| (id.to_owned(), time, format!("time={value}"));
    assert_eq!(rows, [row("b", 1_735_689_600_000_000, "x"), row("a", NO_TIME, "z")]);
    assert_eq!(reading.receipt.rows_set_aside(), 1);
}

/// Each one's id, time and last property.
#[derive(Default)]
struct Users(Vec<(String, i64, String)>);

impl Sink for Users {
    fn batch(&mut self, batch: &Batch<'_>) -> anyhow::Result<()> {
        let (name, last) = batch.properties(Rows::All(batch.usable.len()))?.pop().unwrap();
        let user = |row| (batch.users.get(row).to_string(), batch.times[row], format!("{name}={}", last.get(row)));
        self.0.extend(batch.usable.set_indices().map(user));
        Ok(())
    }
}
