//! What our own encoder writes, the Parquet library reads as the same text, and so does our own decoder.

use std::fs::File;
use std::sync::Arc;

use arrow::array::{AsArray, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use eventrail_core::arrays::coded_text_type;
use eventrail_core::{Column, Run, Value, Values};
use eventrail_schema::Manifest;
use eventrail_store::{Cells, Columns, Output, StoredFile, varied_text};
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

type Texts = Vec<Option<String>>;

/// Long ones differ only in their middle.
fn text(number: usize) -> String {
    let end = "é".repeat(number % 13);
    if number == 0 { String::new() } else { format!("{end}{number}{end}") }
}

/// One batch, whose values list some that no row has, and whose nulls are among its values or past them.
fn column(rng: &mut Rng, texts: &[Option<String>]) -> Column {
    if rng.bool() {
        return texts.iter().map(|text| Value::from(text.as_deref())).collect();
    }
    let listed: StringArray = texts.iter().map(Option::as_deref).chain([Some("unused")]).collect();
    let firsts = texts.chunk_by(|a, b| a == b).scan(0, |start, run| {
        *start += run.len();
        let code = if run[0].is_none() && rng.bool() { Column::NULL } else { (*start - run.len()) as u32 };
        Some(std::iter::repeat_n(code, run.len()))
    });
    Column::coded(Vec::from_iter(firsts.flatten()), Arc::new(Values::Texts(listed)))
}

fn by_library(file: &StoredFile) -> Texts {
    let batches = ParquetRecordBatchReaderBuilder::try_new(File::open(&file.path).unwrap()).unwrap().build().unwrap();
    let own = |text: Option<&str>| text.map(String::from);
    batches.flat_map(|batch| Vec::from_iter(batch.unwrap().column(0).as_string::<i32>().iter().map(own))).collect()
}

fn by_ourselves(file: &StoredFile) -> Texts {
    let mut texts = Texts::new();
    let read = file.read_with_codes(Columns::default(), &["t"], |batch, coded| {
        let plain = || Column::plain(Values::Texts(batch["t"].as_string().clone()));
        let column = coded.first().map_or_else(plain, |(_, column)| column.clone());
        assert!(column.values().iter().all(|value| value != Value::Text("unused")));
        texts.extend(column.iter().map(|value| value.as_text().map(String::from)));
        Ok(())
    });
    read.map(|()| texts).unwrap()
}

#[test]
fn text_comes_back_however_it_repeats_and_is_stored() {
    let (rng, run) = (&mut Rng::with_seed(1), Run::default());
    let small = [(1, 1), (2, 129), (5, 3_000), (300, 3_000), (5_000, 9_000)].into_iter().flat_map(|size| {
        [(0.0, 0.0), (0.0, 0.97), (0.3, 0.0), (0.8, 0.95), (1.0, 0.0)].map(move |shares| (size, shares))
    });
    // This has several pages, codes of over 16 bits, and more than the dictionary of plain text may hold.
    for ((kinds, rows), (nulls, repeats)) in small.chain([((1 << 40, 70_000), (0.01, 0.0))]) {
        let mut texts = Texts::new();
        for _ in 0..rows {
            let last = texts.last().filter(|_| rng.f64() < repeats).cloned();
            texts.push(last.unwrap_or_else(|| (rng.f64() >= nulls).then(|| text(rng.usize(..kinds)))));
        }
        let typed = |data_type| Field::new("t", data_type, nulls > 0.0);
        for field in [typed(DataType::Utf8), typed(coded_text_type()), varied_text("t")] {
            let output = Output::scratch(&run, vec!["t".into()]).unwrap();
            let mut part = output.table("t", Arc::new(Schema::new(vec![field.clone()])), &[]).unwrap().part();
            for batch in texts.chunks(rng.usize(1..5_000)) {
                part.write_cells(&[Cells::Text(column(rng, batch))], batch.len()).unwrap();
            }
            part.close().unwrap();
            let folder = output.commit(&run, &mut Manifest::new("test")).unwrap().unwrap();
            let file = &folder.table("t").unwrap().files[0];
            assert!(by_library(file) == texts && by_ourselves(file) == texts, "{kinds} {nulls} {repeats} {field}");
        }
    }
}

#[test]
fn a_null_is_refused_in_a_column_that_may_have_none() {
    let output = Output::scratch(&Run::default(), vec!["t".into()]).unwrap();
    let schema = Schema::new(vec![Field::new("t", DataType::Utf8, false)]);
    let mut part = output.table("t", Arc::new(schema), &[]).unwrap().part();
    part.write_cells(&[Cells::Text(Column::nulls(2))], 2).unwrap();
    assert_eq!(part.close().unwrap_err().to_string(), "column `t` has a null");
}
