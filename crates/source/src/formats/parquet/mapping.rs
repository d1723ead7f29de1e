//! Gives a file the columns of the table that it is part of: under the table's names, and without those it has dropped.

use std::sync::Arc;

use anyhow::{Result, ensure};
use eventrail_core::{StoredAs, TableColumn};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

pub fn mapped(metadata: &ParquetMetaData, columns: &[TableColumn]) -> Result<ParquetMetaData> {
    let (file, mut kept) = (metadata.file_metadata(), Vec::new());
    let fields = members(file.schema().get_fields(), columns, &mut kept)?;
    let root = Type::group_type_builder(file.schema().name()).with_fields(fields).build()?;
    let schema = Arc::new(SchemaDescriptor::new(root.into()));
    let group = |group: &RowGroupMetaData| {
        let chunks = group.columns().iter().zip(&kept).filter(|(_, is_kept)| **is_kept).map(|it| it.0.clone());
        RowGroupMetaData::builder(schema.clone())
            .set_num_rows(group.num_rows())
            .set_column_metadata(chunks.collect())
            .build()
    };
    let groups = metadata.row_groups().iter().map(group).collect::<Result<_, _>>()?;
    Ok(ParquetMetaData::new(FileMetaData::new(file.version(), file.num_rows(), None, None, schema, None), groups))
}

fn leaves(field: &Type) -> usize {
    if field.is_group() { field.get_fields().iter().map(|member| leaves(member)).sum() } else { 1 }
}

/// `kept` is told of each leaf whether it stays.
fn members(fields: &[TypePtr], columns: &[TableColumn], kept: &mut Vec<bool>) -> Result<Vec<TypePtr>> {
    let is_by_place = columns.iter().any(|column| column.stored == StoredAs::Place);
    ensure!(!is_by_place || columns.len() == fields.len(), UNLIKE);
    let mut members = Vec::new();
    for (place, field) in fields.iter().enumerate() {
        let info = field.get_basic_info();
        let is_by_id = columns.iter().any(|column| matches!(column.stored, StoredAs::Id(_)));
        ensure!(!is_by_id || info.has_id(), "its table finds columns by their ids, and it has none");
        let column = columns.iter().enumerate().find(|(own, column)| match &column.stored {
            StoredAs::Name(name) => name.eq_ignore_ascii_case(field.name()),
            StoredAs::Id(id) => *id == i64::from(info.id()),
            StoredAs::Place => *own == place,
        });
        match column {
            Some((_, column)) => members.extend(renamed(field, column, kept)?),
            None => kept.resize(kept.len() + leaves(field), false),
        }
    }
    Ok(members)
}

const UNLIKE: &str = "a column is not laid out as its table says";

/// None if the table has dropped all that the file has of it.
fn renamed(field: &Type, column: &TableColumn, kept: &mut Vec<bool>) -> Result<Option<TypePtr>> {
    let (info, name) =
        (field.get_basic_info(), if column.stored == StoredAs::Place { field.name() } else { &column.name });
    let logical_type = info.logical_type_ref().cloned();
    let renamed = match field {
        Type::PrimitiveType { physical_type, type_length, scale, precision, .. } => {
            ensure!(column.members.is_empty(), UNLIKE);
            kept.push(true);
            let builder = Type::primitive_type_builder(name, *physical_type).with_repetition(info.repetition());
            let builder = builder.with_length(*type_length).with_scale(*scale).with_precision(*precision);
            builder.with_converted_type(info.converted_type()).with_logical_type(logical_type).build()?
        }
        Type::GroupType { fields, .. } => {
            let fields = if column.members.is_empty() {
                kept.resize(kept.len() + leaves(field), true);
                fields.clone()
            } else {
                members(fields, &column.members, kept)?
            };
            if fields.is_empty() {
                return Ok(None);
            }
            let builder = Type::group_type_builder(name).with_repetition(info.repetition()).with_fields(fields);
            builder.with_converted_type(info.converted_type()).with_logical_type(logical_type).build()?
        }
    };
    Ok(Some(renamed.into()))
}
