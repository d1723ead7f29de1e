//! Opens the runs of a store, and sweeps through them in order of their keys.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow::array::StringArray;
use eventrail_core::{Run, Values, lock};
use eventrail_schema::events::{EventFacts, REJECTS, rejects_schema};
use eventrail_store::Columns;

use super::Merged;
use super::gather::Gatherer;
use super::load::Loader;
use super::schedule::{self, Held, Task, pieces};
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
/// In a sweep of only some users, so many tasks for each thread make a round.
const ROUND_TASKS: usize = 8;

/// About what a part takes in memory once it is sifted.
fn weight(part: &Part, plan: &Plan) -> u64 {
    if plan.names.fields.is_empty() && !plan.wants.ids { 16 * part.rows } else { part.bytes }
}

/// Threads' states, which outlast a task or a sweep.
struct Pool<'a, State> {
    idle: Mutex<Vec<State>>,
    start: &'a (dyn Fn() -> Result<State> + Sync),
}

impl<'a, State: Send> Pool<'a, State> {
    fn new(start: &'a (dyn Fn() -> Result<State> + Sync)) -> Self {
        Self { idle: Mutex::default(), start }
    }

    fn some_state(&self) -> Result<State> {
        let idle = lock(&self.idle).pop();
        idle.map_or_else(self.start, Ok)
    }

    fn with<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.some_state()?;
        work(&mut state).inspect(|_| lock(&self.idle).push(state))
    }

    fn parallel(&self, run: &Run, tasks: usize, work: impl Fn(&mut State, usize) -> Result<()> + Sync) -> Result<()> {
        let states = run.parallel(tasks, || self.some_state(), work)?;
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
        let parts = Vec::from_iter((0..self.parts.len()).map(|place| &self.part(place).0));
        let heaviest = parts.iter().map(|part| weight(part, plan)).fold(1, u64::max);
        let tasks = schedule::tasks(&parts, run.threads.min((room(run) / 4 / heaviest) as usize));
        let (readers, held) = (Pool::new(&new_reader), Held::new(parts.len(), &tasks));
        let chunks_of = |place| held.get(place, || readers.with(|reader| loader.load(run, reader, place)));
        let perform = |state: &mut State, task: &Task| match task {
            Task::Load(place) => chunks_of(*place).map(drop),
            Task::Gather(keys, places) => {
                let parts = places.iter().map(|&place| chunks_of(place)).collect::<Result<Vec<_>>>()?;
                let chunks = parts.iter().flat_map(|chunks| chunks.iter());
                let chunks = Vec::from_iter(chunks.filter(|chunk| !chunk.users(keys).is_empty()));
                let rows: usize = chunks.iter().map(|chunk| chunk.rows(&chunk.users(keys)).len()).sum();
                pieces(keys, rows.div_ceil(BLOCK_ROWS) as u128)
                    .try_for_each(|keys| gatherer.block(&chunks, &keys)?.map_or(Ok(()), |block| each(state, block)))
            }
        };
        let perform_all =
            |tasks: &[&Task]| states.parallel(run, tasks.len(), |state, task| perform(state, tasks[task]));
        if only.is_none() {
            perform_all(&Vec::from_iter(&tasks))?;
        } else {
            // The first sweep has counted the values that do not fit, so sifting must be kept apart from walking.
            for round in tasks.chunks(ROUND_TASKS * run.threads) {
                let (loads, gathers): (Vec<_>, Vec<_>) = round.iter().partition(|task| matches!(task, Task::Load(_)));
                plan.names.uncounted(|| perform_all(&loads))?;
                perform_all(&gathers)?;
            }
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
