//! Opens the runs of a store, and sweeps through them in order of their keys.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow::array::StringArray;
use eventrail_core::{Run, Values, lock};
use eventrail_schema::events::{EventFacts, REJECTS, rejects_schema};
use eventrail_store::Columns;

use super::Merged;
use super::gather::Gatherer;
use super::load::{Chunk, Loader};
use crate::block::Block;
use crate::budget::Budget;
use crate::extent::Extent;
use crate::found::Found;
use crate::plan::{Plan, Way};
use crate::raw::Reading;
use crate::raw::side_tables::SideTable;
use crate::review;
use crate::sessions::Sessions;
use crate::shuffle::Key;
use crate::sieve::Seen;
use crate::state::format::{Part, ROWS, most_held};
use crate::state::parts::room;
use crate::state::reader::Store;
use crate::tally::Tally;
use crate::walker::{Course, Renaming, Walker};

/// About so many rows are gathered at a time, which stay in the cache while they are walked.
const BLOCK_ROWS: usize = 32 << 10;
/// A round has about so many parts for each thread, so that the threads end it together.
const ROUND_PARTS: usize = 4;

/// About what a part takes in memory once it is sifted.
fn weight(part: &Part, plan: &Plan) -> u64 {
    if plan.names.fields.is_empty() && !plan.wants.ids { 16 * part.rows } else { part.bytes }
}

/// Threads' states, which last from one round to the next.
struct Pool<'a, State> {
    idle: Mutex<Vec<State>>,
    start: &'a (dyn Fn() -> Result<State> + Sync),
}

impl<'a, State: Send> Pool<'a, State> {
    fn new(start: &'a (dyn Fn() -> Result<State> + Sync)) -> Self {
        Self { idle: Mutex::default(), start }
    }

    fn parallel(&self, run: &Run, tasks: usize, work: impl Fn(&mut State, usize) -> Result<()> + Sync) -> Result<()> {
        let some_state = || lock(&self.idle).pop();
        let states = run.parallel(tasks, || some_state().map_or_else(self.start, Ok), work)?;
        lock(&self.idle).extend(states);
        Ok(())
    }

    fn into_states(self) -> Vec<State> {
        std::mem::take(&mut *lock(&self.idle))
    }
}

impl Merged {
    /// It needs each row to lie under its person's key, and room for a part of every run.
    pub fn can_serve(run: &Run, store: &Store, plan: &Plan) -> bool {
        let parts = store.parts.iter().map(|(part, _)| part).filter(|part| part.table() == ROWS);
        !(store.has_anonymous_ids() || store.has_links() || plan.wants.properties)
            && most_held(parts, |part| weight(part, plan)) <= room(run)
    }

    pub fn open(
        run: &Run,
        budget: &Budget,
        plan: &mut Plan,
        store: &Arc<Store>,
        reading: &Reading<'_>,
    ) -> Result<(Self, Found)> {
        plan.split(Way { knows_users: false, ..reading.way() })?;
        let (request, sessions, days) = (reading.request(plan), reading.sessions(), &store.contents.traits.days);
        let (mut parts, found) = store.survey(&request)?;
        parts.retain(|&index| store.parts[index].0.table() == ROWS);
        parts.sort_by_key(|&index| store.parts[index].0.span().keys);
        let is_own_zone = store.input().stream.timezone.as_ref() == Some(&plan.zone);
        let reads_days = plan.wants.days_only && !plan.narrows() && !store.has_event_ids() && is_own_zone;
        let names = Arc::new(if request.names { store.names()? } else { StringArray::new_null(0) });
        let merged = Self { store: store.clone(), parts, request, names: names.clone(), sessions, reads_days };
        merged.copy_rejects(reading)?;
        let (mut receipt, mut end) = (found.receipt, reading.end);
        review::warn_of_rejects(&mut receipt, false);
        if let Some((last, strays)) = days.end(0).filter(|_| end.is_none()) {
            let last = if store.has_event_ids() { merged.last_delivery(run, budget, plan, last)? } else { last };
            receipt.remark((strays > 0).then(|| Extent::strays(last, strays)));
            end = Some(last);
        }
        let facts = EventFacts {
            first_time: days.first(),
            start: days.start(),
            ordered: found.is_ordered,
            sessions_by_gap: sessions == Sessions::ByGap,
            event_id: found.event_id,
            ..EventFacts::default()
        };
        let (field_kinds, columns, tally) = (found.fields, found.columns, Tally::default());
        let (inputs, properties) = (vec![store.as_input()?], Vec::new());
        Ok((
            merged,
            Found { facts, end, names, properties, field_kinds, columns, receipt, tally, people: None, inputs },
        ))
    }

    fn copy_rejects(&self, reading: &Reading<'_>) -> Result<()> {
        let tables = reading.outputs.iter().filter_map(|it| it.table(REJECTS, rejects_schema(), &["file", "row"]));
        let (mut table, count) = (SideTable::new(&Vec::from_iter(tables)), rejects_schema().fields().len());
        for (part, file) in &self.store.parts {
            if part.table() == REJECTS && table.is_wanted() {
                let read = file.read(Columns::default(), |batch| table.write(|| batch.columns()[..count].to_vec()));
                read.map_err(|error| self.store.blamed(file, error))?;
            }
        }
        table.close()
    }

    /// The last time up to `bound` of a row that is no repeat. The user of that very time nearly always settles it.
    fn last_delivery(&self, run: &Run, budget: &Budget, plan: &Plan, bound: i64) -> Result<i64> {
        let (names, seen) = (&Arc::new(Values::Texts((*self.names).clone())), &Seen::new(plan));
        let course = Course { plan, budget, tables: &[], names, renaming: Renaming::Unwanted, seen };
        let last_of = |users: Option<&[Key]>| {
            let (times, note) = (Pool::new(&|| Ok(i64::MIN)), |last: &mut i64, block: Block| {
                *last = block.times.iter().copied().filter(|&time| time <= bound).fold(*last, i64::max);
                Ok(())
            });
            plan.names.uncounted(|| self.sweep(&run.quiet(), course, users, &times, &note))?;
            anyhow::Ok(times.into_states().into_iter().fold(i64::MIN, i64::max))
        };
        match (0..self.parts.len()).map(|place| self.part(place).0.span()).find(|span| span.times.1 == bound) {
            Some(span) if last_of(Some(&[span.latest]))? == bound => Ok(bound),
            _ => last_of(None),
        }
    }

    pub fn walk<'a>(
        &self,
        run: &Run,
        course: Course<'_>,
        new_walker: &(dyn Fn() -> Result<Walker<'a>> + Sync),
    ) -> Result<Vec<Walker<'a>>> {
        run.progress.begin("scanning", (0..self.parts.len()).map(|place| self.part(place).0.rows).sum());
        let walkers = Pool::new(new_walker);
        let tally = self.sweep(run, course, None, &walkers, &|walker, block| walker.walk(block))?;
        let mut walkers = walkers.into_states();
        if walkers.is_empty() {
            walkers.push(new_walker()?);
        }
        walkers[0].tally.merge(&tally);
        Ok(walkers)
    }

    /// Hands over all users, or only some whose keys are in order, and returns the count of rows that did not go on.
    fn sweep<State: Send>(
        &self,
        run: &Run,
        course: Course<'_>,
        only: Option<&[Key]>,
        states: &Pool<'_, State>,
        each: &(dyn Fn(&mut State, Block) -> Result<()> + Sync),
    ) -> Result<Tally> {
        let (plan, loader) = (course.plan, Loader::new(run, self, course, only)?);
        let (new_reader, gatherer) = (|| Ok(loader.reader()), Gatherer::new(self, course, only.is_some()));
        let (readers, held) = (Pool::new(&new_reader), Mutex::new(Vec::<Chunk>::new()));
        let (mut loaded, mut from) = (0, 0);
        while loaded < self.parts.len() {
            let (round, mut bytes) = (loaded..self.parts.len().min(loaded + ROUND_PARTS * run.threads), 0);
            let fits = |&place: &usize| {
                bytes += weight(&self.part(place).0, plan);
                bytes <= run.memory as u64 / 8
            };
            let count = round.take_while(fits).count().max(1);
            let load = || {
                readers.parallel(run, count, |reader, task| {
                    loader.load(run, reader, loaded + task).map(|chunks| lock(&held).extend(chunks))
                })
            };
            // The first sweep has counted these rows.
            if only.is_some() { plan.names.uncounted(load) } else { load() }?;
            loaded += count;
            let to = if loaded < self.parts.len() { self.part(loaded).0.span().keys.0.into() } else { 1 << 64 };

            let mut chunks = std::mem::take(&mut *lock(&held));
            // Each user's rows then mostly come in order of time, and those of one part always do.
            chunks.sort_by_key(|chunk| (self.part(chunk.part).0.span().middle, chunk.part));
            let rows: usize = chunks.iter().map(|chunk| chunk.rows(&chunk.users(&(from..to))).len()).sum();
            let blocks = rows.div_ceil(BLOCK_ROWS).max((ROUND_PARTS * run.threads).min(rows >> 10));
            let bound = |block: usize| from + (to - from) * block as u128 / blocks as u128;
            states.parallel(run, blocks, |state, block| {
                gatherer.block(&chunks, &(bound(block)..bound(block + 1)))?.map_or(Ok(()), |block| each(state, block))
            })?;
            chunks.retain(|chunk| !chunk.users(&(to..1 << 64)).is_empty());
            (*lock(&held), from) = (chunks, to);
        }
        let (duplicates, mut put_off) = gatherer.finish();
        let mut tally = Tally { duplicates, ..Tally::default() };
        for reader in readers.into_states().iter().filter(|_| only.is_none()) {
            // A reader counts a user once for each run.
            tally.merge(&Tally { users: 0, ..reader.sieve.tally });
        }
        if !put_off.is_empty() {
            put_off.sort_unstable();
            tally.merge(&self.sweep(&run.quiet(), course, Some(&put_off), states, each)?);
        }
        Ok(tally)
    }
}
