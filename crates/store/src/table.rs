//! A table while it is being written, by any number of threads.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use eventrail_core::lock;
use eventrail_schema::{FileEntry, TableEntry};

use crate::disk;
use crate::open_file::OpenFile;
use crate::row_group::Cells;
use crate::stored_file::StoredFile;

struct SharedTable {
    root: PathBuf,
    name: String,
    /// What comes before the number in a file's name.
    mark: String,
    schema: SchemaRef,
    row_group_bytes: usize,
    is_kept: bool,
    next_file: AtomicUsize,
    entry: Mutex<TableEntry>,
}

/// A table being written. Each thread takes its own [`Part`].
#[derive(Clone)]
pub struct Table(Arc<SharedTable>);

impl Table {
    pub(crate) fn new(
        root: &Path,
        name: &str,
        mark: &str,
        schema: SchemaRef,
        order: &[&str],
        row_group_bytes: usize,
        is_kept: bool,
    ) -> Self {
        let entry = TableEntry {
            columns: schema.fields().iter().map(|field| field.name().clone()).collect(),
            order: order.iter().map(|&column| column.into()).collect(),
            files: Vec::new(),
        };
        let (root, name, next_file) = (root.into(), name.into(), AtomicUsize::new(0));
        Self(Arc::new(SharedTable {
            root,
            name,
            mark: mark.into(),
            schema,
            row_group_bytes,
            is_kept,
            next_file,
            entry: Mutex::new(entry),
        }))
    }

    /// What the manifest says of it, once every part is closed.
    pub(crate) fn finish(&self) -> Result<TableEntry> {
        if lock(&self.0.entry).files.is_empty() {
            // Readers learn an empty table's columns from its one file.
            let mut part = self.part();
            part.file()?;
            part.close()?;
        }
        let mut entry = lock(&self.0.entry).clone();
        entry.files.sort_by(|a, b| (a.path.len(), &a.path).cmp(&(b.path.len(), &b.path)));
        Ok(entry)
    }

    pub fn schema(&self) -> SchemaRef {
        self.0.schema.clone()
    }

    pub fn part(&self) -> Part {
        Part::new(self.clone(), None)
    }

    /// A part in the folder `column=value`. Its batches have that column, and its files do not.
    pub fn part_in(&self, column: &str, value: &str) -> Part {
        Part::new(self.clone(), Some((column.into(), value.into())))
    }

    /// A part whose files have columns of their own. With a path, it writes that one file, even with no rows.
    pub fn part_of(&self, schema: SchemaRef, path: Option<&str>) -> Result<Part> {
        let mut part = Part {
            table: self.clone(),
            partition: None,
            stored: (0..schema.fields().len()).collect(),
            schema,
            open: None,
        };
        if let Some(path) = path {
            part.open =
                Some(OpenFile::create(&self.0.root, path.into(), (*part.schema).clone(), self.0.row_group_bytes)?);
        }
        Ok(part)
    }

    /// As [`Self::carry_over`], under the same name. It must come before any new file is begun.
    pub fn keep(&self, folder: &Path, file: &FileEntry) -> Result<()> {
        let number = file.path.rsplit(['-', '.']).nth(1).and_then(|digits| digits.parse::<usize>().ok());
        self.0.next_file.fetch_max(number.map_or(0, |number| number + 1), Ordering::Relaxed);
        disk::link(&folder.join(&file.path), &self.0.root.join(&file.path))?;
        self.add(file.clone());
        Ok(())
    }

    /// One of its finished files, to be read back.
    pub fn file(&self, path: &str) -> StoredFile {
        let entry = lock(&self.0.entry).files.iter().find(|file| file.path == path).cloned();
        StoredFile::new(&self.0.root, Path::new(path), entry)
    }

    /// Takes a finished file out again.
    pub fn discard(&self, path: &str) -> Result<()> {
        lock(&self.0.entry).files.retain(|file| file.path != path);
        let path = self.0.root.join(path);
        Ok(std::fs::remove_file(&path).map_err(|error| disk::fault("remove", &path, &error))?)
    }

    /// Takes over, by a link, a file of the same table in another folder of ours, and returns its new path.
    pub fn carry_over(&self, folder: &Path, file: &FileEntry) -> Result<String> {
        let partition = Path::new(&file.path).parent().and_then(Path::file_name).map(|name| name.to_string_lossy());
        let path = self.next_path(partition.as_deref().filter(|name| name.contains('=')));
        disk::link(&folder.join(&file.path), &self.0.root.join(&path))?;
        self.add(FileEntry { path: path.clone(), ..file.clone() });
        Ok(path)
    }

    fn next_path(&self, partition: Option<&str>) -> String {
        let number = self.0.next_file.fetch_add(1, Ordering::Relaxed);
        let partition = partition.map(|folder| format!("{folder}/")).unwrap_or_default();
        format!("{}/{partition}part-{}{number:05}.parquet", self.0.name, self.0.mark)
    }

    fn add(&self, file: FileEntry) {
        lock(&self.0.entry).files.push(file);
    }
}

/// Writes batches to files of one table. Nothing of it counts until it is closed.
pub struct Part {
    table: Table,
    partition: Option<(String, String)>,
    schema: SchemaRef,
    /// The columns that the files hold.
    stored: Vec<usize>,
    open: Option<OpenFile>,
}

impl Part {
    fn new(table: Table, partition: Option<(String, String)>) -> Self {
        let fields = table.0.schema.fields();
        let is_stored = |&index: &usize| partition.as_ref().is_none_or(|(column, _)| column != fields[index].name());
        let stored = (0..fields.len()).filter(is_stored).collect();
        Self { schema: table.schema(), table, partition, stored, open: None }
    }

    fn file(&mut self) -> Result<&mut OpenFile> {
        if let Some(open) = self.open.take() {
            return Ok(self.open.insert(open));
        }
        let shared = &self.table.0;
        let folder = self.partition.as_ref().map(|(column, value)| format!("{column}={value}"));
        let path = self.table.next_path(folder.as_deref());
        let schema = self.schema.project(&self.stored)?;
        Ok(self.open.insert(OpenFile::create(&shared.root, path, schema, shared.row_group_bytes)?))
    }

    /// Coded text is quickest where one batch after another shares the same `Arc` of values.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (_, arrays, rows) = batch.project(&self.stored)?.into_parts();
        self.write_cells(&Vec::from_iter(arrays.into_iter().map(Cells::Array)), rows)
    }

    /// So many rows of each of the columns that its files hold.
    pub fn write_cells(&mut self, columns: &[Cells], rows: usize) -> Result<()> {
        if rows == 0 { Ok(()) } else { self.file()?.write(columns, rows) }
    }

    /// The next rows can then be read without those so far.
    pub fn end_row_group(&mut self) -> Result<()> {
        self.open.as_mut().map_or(Ok(()), OpenFile::end_row_group)
    }

    /// The rows in the file being written.
    pub fn file_rows(&self) -> u64 {
        self.open.as_ref().map_or(0, |open| open.entry.rows)
    }

    /// Ends the file being written, if any, and returns its path in the folder. The next batch begins another.
    /// Files are read in parallel, so a large table should have one for every million rows or so.
    pub fn end_file(&mut self) -> Result<Option<String>> {
        let Some(open) = self.open.take() else { return Ok(None) };
        let entry = open.finish(self.table.0.is_kept)?;
        let path = entry.path.clone();
        self.table.add(entry);
        Ok(Some(path))
    }

    /// Ends the file if it has so many rows.
    pub fn end_file_past(&mut self, rows: u64) -> Result<()> {
        if self.file_rows() >= rows {
            self.end_file()?;
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<()> {
        self.end_file().map(drop)
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        // A reading that starts again leaves parts unfinished, in a folder that will still appear.
        self.open.iter().for_each(|open| _ = std::fs::remove_file(self.table.0.root.join(&open.entry.path)));
    }
}
