//! What a listing told of a file, where its path and its bytes do not tell all.

use std::sync::Arc;

use arrow::datatypes::DataType;

/// An object, or a file of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub size: u64,
    /// It changes whenever the file's rows do.
    pub tag: String,
    pub table: Option<TableFile>,
}

/// What a table's log says of one of its files.
#[derive(Clone, Debug, PartialEq)]
pub struct TableFile {
    /// The table's own, which it keeps wherever it is moved or copied.
    pub id: Arc<str>,
    pub partitions: Vec<(String, Option<String>)>,
    /// For each of those, unless it is read as text.
    pub partition_types: Arc<[Option<DataType>]>,
    /// The rows that no longer count, in order and counted from 0.
    pub deleted: Vec<u64>,
    /// The file's other columns do not count.
    pub columns: Arc<[TableColumn]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    pub name: String,
    pub stored: StoredAs,
    /// None if all within it is as the file has it.
    pub members: Vec<Self>,
}

/// How a column is found in a file.
#[derive(Clone, Debug, PartialEq)]
pub enum StoredAs {
    Name(String),
    Id(i64),
    /// By its place among its siblings. It keeps the name that the file gives it.
    Place,
}
