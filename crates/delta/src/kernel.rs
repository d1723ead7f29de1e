//! All that needs the feature `delta`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Component, Path};
use std::sync::Arc;

use delta_kernel::arrow::datatypes::DataType as ArrowType;
use delta_kernel::engine::arrow_conversion::TryFromKernel;
use delta_kernel::object_store::ObjectStore;
use delta_kernel::object_store::local::LocalFileSystem;
use delta_kernel::scan::state::ScanFile;
use delta_kernel::schema::{DataType, StructField};
use delta_kernel::table_features::ColumnMappingMode as Mode;
use delta_kernel::{KernelError, KernelResult, Snapshot};
use delta_kernel_default_engine::DefaultEngineBuilder;
use eventrail_core::words::harmless;
use eventrail_core::{Fault, Listed, StoredAs, TableColumn, TableFile};
use eventrail_place::cloud::{cause_of, client_for};
use eventrail_place::is_bucket;
use eventrail_schema::hash::checksum;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::Table;

pub fn latest(table: &Path) -> Result<Table, Fault> {
    let store = if is_bucket(table) { client_for(table)? } else { Arc::new(LocalFileSystem::new()) };
    let fault = Fault::data(format!("cannot read the Delta table {}", harmless(&table.to_string_lossy())));
    let help = "if its log is whole and can be read, export its rows as plain Parquet, with the program that wrote it";
    match catch_unwind(AssertUnwindSafe(|| replay(table, store))) {
        Ok(Ok(found)) => Ok(found),
        Ok(Err(error)) => Err(fault.cause(harmless(&cause_of(&without_backtrace(error)))).help(help)),
        Err(_) => Err(fault.cause("its log contradicts itself").help(help)),
    }
}

fn without_backtrace(error: KernelError) -> KernelError {
    match error {
        KernelError::Backtraced { source, .. } => *source,
        other => other,
    }
}

fn url_of(table: &Path) -> KernelResult<Url> {
    let no_url = |()| KernelError::generic("its path makes no URL");
    if !is_bucket(table) {
        return Url::from_directory_path(table.canonicalize()?).map_err(no_url);
    }
    let text = table.to_string_lossy();
    let mut parts = text.split(std::path::is_separator).filter(|part| !part.is_empty());
    let mut url = Url::parse(&format!("{}/", parts.by_ref().take(2).collect::<Vec<_>>().join("//")))?;
    url.path_segments_mut().map_err(no_url)?.pop_if_empty().extend(parts).push("");
    Ok(url)
}

fn replay(table: &Path, store: Arc<dyn ObjectStore>) -> KernelResult<Table> {
    let (root, engine) = (url_of(table)?, DefaultEngineBuilder::new(store).build());
    let snapshot = Snapshot::builder_for(&root).build(&engine)?;
    let (schema, configuration) = (snapshot.schema(), snapshot.table_configuration());
    let (mode, keys) = (configuration.column_mapping_mode(), configuration.logical_partition_columns());
    let keys: Vec<&StructField> = keys.iter().filter_map(|key| schema.field(key)).collect();
    let id: Arc<str> = configuration.metadata().id().into();
    let partition_types: Arc<[_]> = keys.iter().map(|key| partition_type(key)).collect();
    let stored = schema.fields().filter(|field| !keys.contains(field));
    let columns: Arc<[TableColumn]> = stored.map(|field| column(field, mode)).collect();
    // With no mapping a column can only be added, which changes nothing in the files that were there.
    let mapping = if mode == Mode::None { String::new() } else { mapping_text(&columns) };

    let mut found = Vec::new();
    for batch in snapshot.clone().scan_builder().without_row_transforms().build()?.scan_metadata(&engine)? {
        found = batch?.visit_scan_files(found, |found, file: ScanFile| found.push(file))?;
    }
    let mut files = Vec::new();
    for file in found {
        let name = name_within(&root, &file.path)?;
        let partitions: Vec<_> = keys.iter().map(|key| partition(key, mode, &file)).collect();
        let deleted = file.dv_info.get_row_indexes(&engine, &root)?.unwrap_or_default();
        let values = partitions.iter().flat_map(|(key, value)| [key.as_str(), value.as_deref().unwrap_or_default()]);
        let texts = [name.as_str(), &mapping].into_iter().chain(values).flat_map(|text| text.bytes().chain([0]));
        let numbers = [file.size as u64, file.modification_time as u64].into_iter().chain(deleted.iter().copied());
        let tag = checksum(&texts.chain(numbers.flat_map(u64::to_le_bytes)).collect::<Vec<u8>>());
        let (id, partition_types, columns) = (id.clone(), partition_types.clone(), columns.clone());
        let in_table = TableFile { id, partitions, partition_types, deleted, columns };
        files.push((table.join(name), Listed { size: file.size as u64, tag, table: Some(in_table) }));
    }
    files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(Table { id, files })
}

/// A log gives a file as a URL, which is nearly always relative.
fn name_within(root: &Url, path: &str) -> KernelResult<String> {
    let decoded = |url: &Url| percent_decode_str(url.as_str()).decode_utf8_lossy().into_owned();
    let whole = decoded(&root.join(path)?);
    let is_below = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let name = whole.strip_prefix(&decoded(root)).filter(is_below).map(String::from);
    name.ok_or_else(|| KernelError::unsupported("it has files outside its own folder, as a shallow clone does"))
}

fn partition(key: &StructField, mode: Mode, file: &ScanFile) -> (String, Option<String>) {
    let mut value = file.partition_values.get(key.physical_name(mode)).filter(|value| !value.is_empty()).cloned();
    // An instant with no offset would be placed in --timezone.
    if let Some(time) = value.as_mut().filter(|time| *key.data_type() == DataType::TIMESTAMP && !time.contains('T')) {
        time.push('Z');
    }
    (key.name().clone(), value)
}

/// A time stays text, which is read by the usual rules for zones.
fn partition_type(key: &StructField) -> Option<ArrowType> {
    ArrowType::try_from_kernel(key.data_type()).ok().filter(|it| it.is_numeric() || *it == ArrowType::Boolean)
}

fn column(field: &StructField, mode: Mode) -> TableColumn {
    let stored = match field.column_mapping_id() {
        Some(id) if mode == Mode::Id => StoredAs::Id(id),
        _ => StoredAs::Name(field.physical_name(mode).into()),
    };
    TableColumn { name: field.name().clone(), stored, members: members(field.data_type(), mode) }
}

/// Parquet keeps a list or a map as a group with one repeated group in it, which holds the element, or the key and value.
fn members(data_type: &DataType, mode: Mode) -> Vec<TableColumn> {
    let unnamed = |members| TableColumn { name: String::new(), stored: StoredAs::Place, members };
    let parts = match data_type {
        _ if mode == Mode::None => return Vec::new(),
        DataType::Struct(fields) => return fields.fields().map(|field| column(field, mode)).collect(),
        DataType::Array(list) => vec![members(&list.element_type, mode)],
        DataType::Map(map) => vec![members(&map.key_type, mode), members(&map.value_type, mode)],
        _ => Vec::new(),
    };
    if parts.iter().all(Vec::is_empty) { Vec::new() } else { vec![unnamed(parts.into_iter().map(unnamed).collect())] }
}

fn mapping_text(columns: &[TableColumn]) -> String {
    let text = |column: &TableColumn| {
        let stored = match &column.stored {
            StoredAs::Name(name) => name.clone(),
            StoredAs::Id(id) => id.to_string(),
            StoredAs::Place => String::new(),
        };
        format!("{}\0{stored}\0({})", column.name, mapping_text(&column.members))
    };
    columns.iter().map(text).collect()
}
