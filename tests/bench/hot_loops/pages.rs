//! Our own Parquet pages beside the library's, for a table with a column of each kind that `events` has.

use std::fs::File;
use std::hint::black_box;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use criterion::{Criterion, Throughput};
use eventrail_core::Run;
use eventrail_core::arrays::{coded, coded_text_type, time_array, time_type};
use eventrail_schema::Manifest;
use eventrail_store::{Columns, Folder, Output};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

const ROWS: usize = 512 << 10;
const BATCH_ROWS: usize = 32 << 10;
const TEXTS: [&str; 3] = ["user_id", "event", "country"];

fn table() -> RecordBatch {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut text = |kinds: usize, run: usize| {
        let values = StringArray::from_iter_values((0..kinds).map(|kind| format!("value number {kind}")));
        let codes = (0..ROWS / run).flat_map(|_| std::iter::repeat_n(random.u32(..kinds as u32), run));
        coded(codes.collect(), Arc::new(values)).unwrap()
    };
    let mut columns: Vec<ArrayRef> = vec![text(30_000, 16), text(10_000, 1), text(12, 16)];
    columns.push(time_array(Vec::from_iter((0..ROWS).map(|_| random.i64(0..1 << 41)))));
    columns.push(Arc::new(BooleanArray::from_iter((0..ROWS).map(|row| Some(row % 16 == 0)))));
    let types = TEXTS.map(|name| (name, coded_text_type())).into_iter();
    let types = types.chain([("time", time_type()), ("_first", DataType::Boolean)]);
    let fields = Vec::from_iter(types.map(|(name, data_type)| Field::new(name, data_type, false)));
    RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap()
}

fn write_ours(run: &Run, rows: &RecordBatch) -> Folder {
    let output = Output::scratch(run, vec!["events".into()]).unwrap();
    let mut part = output.table("events", rows.schema(), &[]).unwrap().part();
    part.write(rows).unwrap();
    part.close().unwrap();
    output.commit(run, &mut Manifest::new("bench")).unwrap().unwrap()
}

fn write_by_library(rows: &RecordBatch) {
    let properties = WriterProperties::builder()
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_dictionary_enabled("time".into(), false)
        .set_column_compression("user_id".into(), Compression::ZSTD(Default::default()))
        .set_column_compression("country".into(), Compression::ZSTD(Default::default()));
    let mut writer =
        ArrowWriter::try_new(tempfile::tempfile().unwrap(), rows.schema(), Some(properties.build())).unwrap();
    writer.write(rows).unwrap();
    writer.close().unwrap();
}

pub fn bench(criterion: &mut Criterion) {
    let (run, rows, mut group) = (Run::default(), table(), criterion.benchmark_group("pages"));
    let folder = write_ours(&run, &rows);
    let file = &folder.table("events").unwrap().files[0];
    group.throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("write, ours", |bencher| bencher.iter(|| write_ours(&run, &rows)));
    group.bench_function("write, library", |bencher| bencher.iter(|| write_by_library(&rows)));
    group.bench_function("read, ours", |bencher| {
        bencher.iter(|| {
            file.read_with_codes(Columns::default(), &TEXTS, |batch, coded| {
                black_box((batch, coded));
                Ok(())
            })
        })
    });
    group.bench_function("read, library", |bencher| {
        bencher.iter(|| {
            let (file, options) =
                (File::open(&file.path).unwrap(), ArrowReaderOptions::new().with_schema(rows.schema()));
            let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).unwrap();
            builder.with_batch_size(BATCH_ROWS).build().unwrap().for_each(|batch| drop(black_box(batch.unwrap())));
        })
    });
}
