//! An open Parquet file, and what its footer tells of a row group before that is read.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::Int64Array;
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef};
use eventrail_core::time::TimeReader;
use eventrail_core::{DAY, Fault};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;

use crate::handle::Handle;
use crate::limits::RECORD_BYTES;
use crate::plan::Plan;
use crate::roles::Role;
use crate::typed::to_text;

pub struct ParquetFile {
    pub handle: Handle,
    pub metadata: Arc<ParquetMetaData>,
    pub fields: Vec<FieldRef>,
    /// For each column that is not nested, its place among the leaves.
    pub leaves: Vec<Option<usize>>,
    pub plan: Arc<Plan>,
}

impl ParquetFile {
    pub fn chunk<'a>(&self, group: &'a RowGroupMetaData, column: usize) -> Option<&'a ColumnChunkMetaData> {
        group.columns().get((*self.leaves.get(column)?)?)
    }

    /// Those among some rows, which are counted from 1, that the file's table has deleted, counted from 0.
    pub fn deleted(&self, rows: Range<u64>) -> &[u64] {
        let all = self.plan.origin.in_table().map_or(&[][..], |table| &table.deleted);
        let [start, end] = [rows.start, rows.end].map(|number| all.partition_point(|&row| row < number - 1));
        &all[start..end]
    }

    /// A footer gives only a group's total size, so this can refuse only rows that are too long on average.
    pub fn check_size(&self, group: &RowGroupMetaData) -> Result<(), Fault> {
        if group.columns().iter().all(|chunk| chunk.uncompressed_size() / group.num_rows() <= RECORD_BYTES as i64) {
            return Ok(());
        }
        let fault = Fault::data(format!("{}: rows are longer than {} MiB", self.plan.origin.name, RECORD_BYTES >> 20));
        Err(fault.help("export it without its largest column"))
    }

    /// The statistics of a role's column, if they say that it has no nulls.
    fn complete<'a>(&self, group: &'a RowGroupMetaData, role: Role) -> Option<(usize, &'a Statistics)> {
        let column = self.plan.whole_column(role)?;
        let statistics = self.chunk(group, column)?.statistics()?;
        (statistics.null_count_opt() == Some(0)).then_some((column, statistics))
    }

    /// The flag for which the group's times are all too early or all too late.
    pub fn ruled_out_by(&self, group: &RowGroupMetaData) -> Option<&'static str> {
        let (request, rules) = (&self.plan.origin.pass.request, &self.plan.origin.rules);
        request.skip_after.or(request.skip_before)?;
        let (column, statistics) = self.complete(group, Role::Time)?;
        let ends = match statistics {
            Statistics::Int32(ends) => [i64::from(*ends.min_opt()?), i64::from(*ends.max_opt()?)],
            Statistics::Int64(ends) => [*ends.min_opt()?, *ends.max_opt()?],
            _ => return None,
        };
        let data_type = self.fields[column].data_type();
        let is_number = matches!(data_type, DataType::Int32 | DataType::Int64) && rules.options.time_format.is_none();
        let is_clock = matches!(data_type, DataType::Date32 | DataType::Timestamp(_, None));
        if !is_number && !is_clock && !matches!(data_type, DataType::Timestamp(..)) {
            return None;
        }
        let ends = cast(&Int64Array::from(ends.to_vec()), data_type).ok()?;
        let mut reader = TimeReader::new(&rules.clocks, &|| &None);
        let ends = reader
            .read(&ends, &|| to_text(&ends))
            .ok()
            .filter(|ends| ends.nulls.is_none() && reader.units_found.count_ones() <= 1)?;
        // Around a clock change, later clock times can be earlier times.
        let zone = if is_clock { Some(&rules.clocks.zone) } else { rules.clocks.epoch_zone.as_ref() };
        let slack = if zone.is_some_and(|zone| zone.rules().to_fixed_offset().is_err()) { DAY } else { 0 };
        if request.skip_after.is_some_and(|after| ends.values[0] - slack > after) {
            return Some("--as-of");
        }
        request.skip_before.filter(|&before| ends.values[1] + slack < before).map(|_| "--from")
    }

    /// The event's column, if it is needed only to find rows without a name, and the statistics show none.
    pub fn spared_names(&self, group: &RowGroupMetaData) -> Option<usize> {
        let (column, statistics) = self.complete(group, Role::Event)?;
        let is_only_path = self.plan.role(Role::Event).all(|(_, paths)| paths.len() == 1);
        let are_needed = self.plan.origin.pass.request.names || !self.plan.origin.rules.links.is_empty();
        let has_no_empty = statistics.min_bytes_opt().is_some_and(|least| !least.is_empty());
        (!are_needed && self.plan.uses[column].len() == 1 && is_only_path && has_no_empty).then_some(column)
    }
}
