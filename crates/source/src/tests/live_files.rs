//! Which files count: none that is unfinished, removed or a copy.

use serde_json::json;

use super::{Files, file, files, gzip};

const LOG: &str = "user,time,event\nu1,2025-01-01,a\n";
const ROW: &str = "u1 2025-01-01T00:00:00Z a";

#[test]
fn an_unfinished_file_counts_only_when_it_is_named_alone() {
    let mut input = files().with("a.csv", LOG).with("b.csv._COPYING_", LOG.replace("u1", "u2"));
    let read = input.read();
    assert_eq!(read.rows, [ROW]);
    assert!(read.warning("unfinished_file").contains("b.csv._COPYING_"));
    input.paths = vec![input.folder.path().join("b.csv._COPYING_")];
    assert_eq!(input.rows(), [ROW.replace("u1", "u2")]);
}

#[test]
fn a_partition_may_start_with_an_underscore() {
    let mut input = files().with("_day=2/a.csv", LOG).with("_temporary/b.csv", LOG.replace("u1", "u2")).fields(&[]);
    assert_eq!(input.rows(), [ROW]);
    input.paths = vec![input.folder.path().join("*/*.csv")];
    assert_eq!(input.rows(), [ROW]);
}

#[test]
fn a_folder_at_or_above_home_is_no_partition() {
    let mut input = files().with("env=dev/work/logs/day=1/a.csv", LOG);
    input.paths = vec![input.folder.path().join("env=dev/work/logs")];
    for home in ["env=dev", "env=dev/work", "env=dev/other"] {
        input.home = Some(input.folder.path().join(home));
        assert_eq!(input.rows(), [format!("{ROW} day=1")]);
    }
}

#[test]
fn a_table_whose_log_decides_is_refused_by_name_however_it_is_reached() {
    for (log, data, kind) in [
        ("metadata/v1.metadata.json", "data/day=1/a.parquet", "Iceberg"),
        (".hoodie/hoodie.properties", "americas/brazil/a.parquet", "Hudi"),
        ("_spark_metadata/0", "day=1/a.json", "Spark stream"),
    ] {
        let mut input = files().with(&format!("t/{log}"), "{}").with(&format!("t/{data}"), LOG);
        for path in ["".into(), "t".into(), "t/**/a.*".into(), format!("t/{data}")] {
            input.paths = vec![input.folder.path().join(path)];
            input.fails(&[kind, "plain Parquet"]);
        }
    }
}

#[test]
fn a_delta_table_is_reached_only_by_its_own_folder() {
    for data in ["t/day=1/a.parquet", "t/Xy/a.parquet"] {
        let mut input = files().with("t/_delta_log/0.json", "{}").with(data, LOG);
        for path in ["t/**/a.*", "t/*", data] {
            input.paths = vec![input.folder.path().join(path)];
            input.fails(&["Delta", "the table's own folder"]);
        }
    }
}

#[test]
fn a_copy_counts_once_even_compressed_but_not_in_another_partition() {
    let read = files().with("day (1).csv", LOG).with("day.csv", LOG).with("day.csv.gz", gzip(LOG)).read();
    assert_eq!(read.rows, [ROW]);
    assert!(read.warning("copy").contains("day (1).csv") && read.warning("copy").contains("day.csv.gz"));
    assert_eq!(files().with("p=1/a", LOG).with("p=2/a", LOG).rows(), [format!("{ROW} p=1"), format!("{ROW} p=2")]);
    let long = |last: &str| format!("{LOG}{}{last},2025-01-01,a\n", "u1,2025-01-01,a\n".repeat(500));
    assert_eq!(files().with("a", long("u2")).with("b", long("u3")).rows().len(), 1_004);
}

#[test]
fn an_empty_file_is_named() {
    for contents in [Vec::new(), b" \r\n\n".into(), b"\xef\xbb\xbf".into(), gzip("")] {
        let read = files().with("a.csv", LOG).with("b", contents).read();
        assert_eq!(read.rows, [ROW]);
        assert!(read.warning("empty_file").contains("b: it is empty"));
    }
}

fn unload(lengths: [usize; 3]) -> Files {
    let parts = ["ev_0000_part_00", "ev_0001_part_00", "ev_0002_part_00"];
    let entry = |(part, length)| json!({"url": format!("s3://bucket/out/{part}"), "meta": {"content_length": length}});
    let entries: Vec<_> = parts.into_iter().zip(lengths).map(entry).collect();
    let elements = ["user_id", "ts", "event"].map(|name| json!({"name": name, "type": {"base": "character varying"}}));
    files()
        .with("ev_manifest", json!({"entries": entries, "schema": {"elements": elements}}).to_string())
        .with(parts[0], "u1|2025-01-01|a\n")
        .with(parts[1], "user_id|ts|event\nu2|2025-01-01|a\n")
        .with(parts[2], "")
}

#[test]
fn an_unload_is_the_files_that_its_manifest_lists_under_its_columns() {
    let mut input = unload([16, 33, 0]).with("ev_0003_part_00", "old|2025-01-01|a\n");
    let read = input.read();
    assert_eq!(read.rows, [ROW.into(), ROW.replace("u1", "u2")]);
    assert!(read.warning("unlisted_file").contains("ev_0003_part_00") && !read.remarks().contains("empty"));
    input.paths = vec![input.folder.path().join("ev_manifest")];
    assert_eq!(input.rows(), read.rows);
    assert_eq!(unload([16, 33, 0]).with("other.csv", LOG).rows().len(), 3);
}

#[test]
fn an_unload_that_is_not_whole_is_refused() {
    unload([16, 50, 0]).fails(&["ev_0001_part_00", "should have 50 bytes"]);
    let input = unload([16, 33, 0]);
    std::fs::remove_file(input.folder.path().join("ev_0000_part_00")).unwrap();
    input.fails(&["ev_0000_part_00", "is not here"]);
    unload([16, 33, 0]).with("ev_manifest", r#"{"entries": [{"url"#).fails(&["cannot read the manifest"]);
    assert_eq!(files().with("cargo_manifest", LOG).rows(), file(LOG).rows());
}
