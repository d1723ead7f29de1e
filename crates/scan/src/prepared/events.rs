//! Streams one file of `events`. Most users lie within a batch; one that may not is carried over to the next.

use anyhow::{Context, Result};
use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::Int32Type;
use eventrail_core::{Column, Rows, Run};
use eventrail_schema::events::{ASSIGNED, EVENT, SESSION, TIME, USER_ID};
use eventrail_source::{Dictionaries, FieldPath};
use eventrail_store::{CodedColumns, Columns, StoredFile};

use super::by_event::{ByEvent, Sparse};
use super::columns::{firsts, times};
use crate::block::{Block, Carried, ranks};
use crate::names::{NameCache, place_of};
use crate::sieve::{Sieve, Unsifted};
use crate::walker::{Course, Walker};

/// What is read from every file.
pub struct Layout {
    pub columns: Vec<String>,
    /// Those that blocks have.
    pub properties: Vec<String>,
    /// Each field's column, and its path there.
    pub fields: Vec<Option<(String, FieldPath)>>,
    pub by_event: Option<ByEvent>,
}

/// Where each stretch of one user's rows starts, and then the batch's end. The first stretch, which may be empty, goes
/// on from the batch before.
pub fn bounds(firsts: &BooleanBuffer) -> Vec<u32> {
    let mut bounds = Rows::All(firsts.len()).among(firsts);
    bounds.insert(0, 0);
    bounds.push(firsts.len() as u32);
    bounds
}

/// Walks a block of such stretches.
pub fn hand_over(block: Block, carried: &mut Carried, walker: &mut Walker<'_>) -> Result<()> {
    let users = block.ends.len();
    carried.add(block.slice(0..1))?;
    if users > 1 {
        carried.take().map_or(Ok(()), |user| walker.walk(user))?;
        if users > 2 {
            walker.walk(block.slice(1..users - 1).without_empty_users())?;
        }
        carried.add(block.slice(users - 1..users))?;
    }
    Ok(())
}

/// One thread's.
pub struct EventReader<'a> {
    course: Course<'a>,
    pub layout: &'a Layout,
    all_names: &'a StringArray,
    pub sieve: Sieve<'a>,
    dictionaries: std::cell::RefCell<Dictionaries>,
    names: NameCache,
    /// Stands for the times where none is needed.
    zeros: ScalarBuffer<i64>,
    /// Whether the user in hand has a row that counts.
    has_passed: bool,
}

impl<'a> EventReader<'a> {
    pub fn new(course: Course<'a>, layout: &'a Layout, all_names: &'a StringArray) -> Self {
        let (sieve, (dictionaries, names, zeros)) = (Sieve::new(course.plan), Default::default());
        Self { course, layout, all_names, sieve, dictionaries, names, zeros, has_passed: false }
    }

    pub fn read(&mut self, run: &Run, file: &StoredFile, walker: &mut Walker<'_>) -> Result<()> {
        let mut carried = Carried::new(self.course.budget);
        self.each_block(run, file, |block| hand_over(block, &mut carried, walker))?;
        carried.take().map_or(Ok(()), |user| walker.walk(user))
    }

    /// Sifts each batch into a block, whose users are the stretches of [`bounds`].
    pub fn each_block(
        &mut self,
        run: &Run,
        file: &StoredFile,
        mut each: impl FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let mut listed = self.layout.by_event.as_ref().map(|it| it.rows_of(file)).transpose()?.flatten();
        let is_read = |name: &&str| listed.is_none() || ![EVENT, TIME].contains(name);
        let columns = Vec::from_iter(self.layout.columns.iter().map(String::as_str).filter(is_read));
        file.read_with_codes(Columns { only: Some(&columns), coded: &columns }, &columns, |batch, coded| {
            run.check()?;
            run.progress.advance(batch.num_rows() as u64);
            each(self.block(&batch, coded, listed.as_mut().map(|listed| listed.next(batch.num_rows())))?)
        })
    }

    /// The walker cannot count users whose rows it is spared.
    fn count_users(&mut self, passing: &BooleanBuffer, bounds: &[u32]) {
        let mut before = 0;
        for (stretch, end) in ranks(passing, bounds[1..].iter().copied()).enumerate() {
            let (passes, had_passed) = (end > std::mem::replace(&mut before, end), stretch == 0 && self.has_passed);
            self.sieve.tally.users += u64::from(passes && !had_passed);
            self.has_passed = passes || had_passed;
        }
    }

    fn block(&mut self, batch: &RecordBatch, coded: &CodedColumns<'_>, sparse: Option<Sparse>) -> Result<Block> {
        let (Course { plan, seen, .. }, all, bounds) = (self.course, batch.num_rows(), bounds(firsts(batch)?));
        let (layout, dictionaries) = (self.layout, &self.dictionaries);
        let read = |name: &str, path: &FieldPath, rows: Rows<'_>| {
            let decoded = |array| path.read(array, rows, &mut dictionaries.borrow_mut());
            let coded = coded.iter().find(|it| it.0 == name).map(|(_, column)| path.extract(&column.take(rows)));
            coded.or_else(|| batch.column_by_name(name).map(decoded)).transpose()
        };
        let column = |name: &str, rows: Rows<'_>| read(name, &FieldPath::within(0, ""), rows);
        let field = |field: usize, rows: Rows<'_>| {
            let values = layout.fields[field].as_ref().map(|(name, path)| read(name, path, rows)).transpose()?;
            Ok(values.flatten().unwrap_or_else(|| Column::nulls(rows.len())))
        };
        let (names, times, known) = match sparse {
            Some(Sparse { known, names, times }) => (Some(names), times, Some(known)),
            None => {
                let times = times(batch, TIME)?.unwrap_or_else(|| zeros(&mut self.zeros, all));
                (column(EVENT, Rows::All(all))?, times, None)
            }
        };
        let unsifted = Unsifted { times: &times, names: names.as_ref(), field: &field, seen };
        let mut sifted = self.sieve.sift_among(&unsifted, BooleanBuffer::new_set(all), known.as_ref())?;
        let (cells, rows, starts) =
            (std::mem::take(&mut sifted.cells), sifted.rows(), Rows::These(&bounds[..bounds.len() - 1]));
        let sessions = batch.column_by_name(SESSION).and_then(AsArray::as_primitive_opt::<Int32Type>);
        let sessions: ScalarBuffer<u32> =
            sessions.map(|sessions| sessions.values().inner().clone().into()).unwrap_or_default();
        let mut codes = vec![0; names.as_ref().map_or(0, |_| rows.len())];
        if let Some(names) = &names {
            self.names.fill(names, rows, &mut codes, |name| Ok(place_of(self.all_names, name).unwrap_or(0)))?;
        }
        let property = |name: &String| column(name, rows)?.with_context(|| format!("no column `{name}`"));
        let block = Block {
            ends: sifted
                .kept
                .as_ref()
                .map_or_else(|| bounds[1..].to_vec(), |kept| ranks(kept, bounds[1..].iter().copied()).collect()),
            ids: column(USER_ID, starts)?,
            assigned: column(ASSIGNED, starts)?,
            attributes: Vec::new(),
            times: taken(times, rows),
            names: codes.into(),
            sessions: taken(sessions, rows),
            cells,
            properties: layout.properties.iter().map(property).collect::<Result<_>>()?,
        };
        if plan.passes_over_rows() && plan.narrows() {
            self.count_users(&sifted.passing, &bounds);
        }
        Ok(block)
    }
}

fn zeros(kept: &mut ScalarBuffer<i64>, count: usize) -> ScalarBuffer<i64> {
    if kept.len() < count {
        *kept = vec![0; count].into();
    }
    kept.slice(0, count)
}

fn taken<T: arrow::datatypes::ArrowNativeType>(all: ScalarBuffer<T>, rows: Rows<'_>) -> ScalarBuffer<T> {
    match rows {
        Rows::These(rows) if !all.is_empty() => Vec::from_iter(rows.iter().map(|&row| all[row as usize])).into(),
        _ => all,
    }
}
