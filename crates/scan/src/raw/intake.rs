//! One thread's intake of batches: names become numbers, values are packed, and rows go to their shuffles.

use std::hash::BuildHasher;

use anyhow::Result;
use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use eventrail_core::{Calendar, Column, Rows, Value, ValueList, Values};
use eventrail_source::{Batch, Reject, Sink};
use foldhash::quality::FixedState;

use super::aliases::push_link;
use super::bursts;
use super::identity::{ACCOUNT, ACCOUNT_ROW, DEVICE_ROW, KIND_BITS, SEEN_WITH};
use super::marks::Marks;
use super::order::Slots;
use super::screen::screened;
use super::side_tables::{SideTable, reject_rows};
use crate::cells::{EVENT_ID, ID, SESSION, USER, push_cell};
use crate::extent::Extent;
use crate::names::{NameCache, Numbering};
use crate::plan::Plan;
use crate::shuffle::{Key, Placed, Scatter, Shuffle, key_of};
use crate::sieve::{Seen, Sieve, Unsifted, narrow};
use crate::tally::Tally;

const RECENT_PAIRS: usize = 1 << 14;

/// Where ids are kept apart, this begins the id of rows that have only an anonymous one.
pub const DEVICE: &str = "\0device:";

pub type Tap<'a> = &'a (dyn Fn(&Batch<'_>) -> Result<()> + Sync);

fn ids_apart(users: &Column, devices: &Column) -> Column {
    let (mut ids, mut text) = (ValueList::default(), String::from(DEVICE));
    for (user, device) in users.iter().zip(devices.iter()) {
        match device.as_text().filter(|_| user.is_null()) {
            Some(device) => {
                text.replace_range(DEVICE.len().., device);
                ids.push(Value::Text(&text));
            }
            None => ids.push(user),
        }
    }
    Column::plain(Values::Listed(ids))
}

/// A column's codes, unless they only pick among values of its rows' own.
fn dictionary_codes(ids: &Column) -> Option<&[u32]> {
    ids.codes().filter(|codes| codes.len() != ids.values().len()).map(|codes| &codes[..])
}

/// What all threads' intakes share.
pub struct Shared<'a> {
    pub plan: &'a Plan,
    pub seen: &'a Seen,
    pub slots: Slots,
    pub names: Numbering,
    pub properties: Numbering,
    pub by_user: Shuffle,
    /// Given where there are anonymous ids or aliases, and where there are aliases.
    pub by_id: Option<Shuffle>,
    pub claims: Option<Shuffle>,
    pub reads_names: bool,
    /// Whether rows can have any cells.
    pub has_cells: bool,
    /// Given in a second reading.
    pub marks: Option<&'a Marks>,
    /// Given where ids are kept apart.
    pub tap: Option<Tap<'a>>,
}

/// What an intake learnt beside the rows.
#[derive(Default)]
pub struct Taken {
    pub extent: Extent,
    pub tally: Tally,
    pub lacks_tie_columns: bool,
}

pub struct Intake<'a> {
    shared: &'a Shared<'a>,
    sieve: Sieve<'a>,
    by_user: Scatter<'a>,
    by_id: Option<Scatter<'a>>,
    claims: Option<Scatter<'a>>,
    rejects: SideTable,
    names: NameCache,
    numbers: Vec<u32>,
    links: Vec<u32>,
    placed: Vec<(Placed, Key)>,
    /// Hashes of pairs of ids that were just reported, and need not be again.
    recent: Vec<u64>,
    calendar: Calendar,
    taken: Taken,
}

impl<'a> Intake<'a> {
    pub fn new(shared: &'a Shared<'a>, rejects: SideTable) -> Self {
        let [by_id, claims] =
            [&shared.by_id, &shared.claims].map(|shuffle| shuffle.as_ref().map(|it| Scatter::new(it, true)));
        let (sieve, by_user, calendar) = (
            Sieve::new(shared.plan),
            Scatter::new(&shared.by_user, shared.has_cells),
            Calendar::of_days(&shared.plan.zone),
        );
        let (names, numbers, links, placed, taken) = Default::default();
        Self {
            shared,
            sieve,
            by_user,
            by_id,
            claims,
            rejects,
            names,
            numbers,
            links,
            placed,
            recent: vec![0; RECENT_PAIRS],
            calendar,
            taken,
        }
    }

    pub fn finish(self) -> Result<Taken> {
        self.rejects.close()?;
        [self.by_user].into_iter().chain(self.by_id).chain(self.claims).try_for_each(Scatter::finish)?;
        Ok(Taken { tally: self.sieve.tally, ..self.taken })
    }

    fn is_news(&mut self, pair: impl std::hash::Hash) -> bool {
        let hash = FixedState::default().hash_one(pair);
        std::mem::replace(&mut self.recent[hash as usize % RECENT_PAIRS], hash) != hash
    }

    /// Reports which ids belong together. Every row does, whether or not it goes on.
    fn report_ids(&mut self, batch: &Batch<'_>) -> Result<()> {
        if let Some(tap) = self.shared.tap {
            return tap(batch);
        }
        for links in &batch.links {
            for (user, other) in
                (0..links.users.len()).filter_map(|row| Some((links.users.text(row)?, links.others.text(row))))
            {
                if self.is_news((links.strength as u8, user, other)) {
                    self.claims.as_mut().map_or(Ok(()), |claims| push_link(claims, links.strength, user, other))?;
                }
            }
        }
        for row in (0..batch.times.len()).take(if self.by_id.is_some() { usize::MAX } else { 0 }) {
            let (Some(user), device) =
                (batch.users.text(row), batch.anonymous_ids.as_ref().and_then(|ids| ids.text(row)))
            else {
                continue;
            };
            let (true, Some(by_id)) = (self.is_news((user, device)), &mut self.by_id) else { continue };
            // A row that was set aside has no time, and any of this batch's keeps the run's rows narrow.
            let time = batch.times[batch.usable.set_indices().next().unwrap_or(row)];
            by_id.push(key_of(user), time, ACCOUNT, |_| {})?;
            if let Some(device) = device {
                by_id.push(key_of(device), time, SEEN_WITH, |cells| {
                    push_cell(cells, ID, Value::Text(device));
                    push_cell(cells, USER, Value::Text(user));
                })?;
            }
        }
        Ok(())
    }

    /// The columns of the rows that go on, with their slots, in the order in which cells are compared.
    fn columns(&mut self, batch: &Batch<'_>, rows: Rows<'_>, cells: Vec<Column>) -> Result<Vec<(u16, Column)>> {
        let Shared { slots, properties, plan, marks, .. } = self.shared;
        let event_ids = batch.event_ids.iter().filter(|ids| ids.null_count() < ids.len());
        let mut columns =
            Vec::from_iter(event_ids.map(|ids| (EVENT_ID, Column::plain(Values::Integers(ids.clone())).take(rows))));
        columns.extend(slots.order.clone().zip(batch.order.iter().map(|column| column.take(rows))));
        self.taken.lacks_tie_columns |= !batch.settles_ties();
        let marked = marks
            .map(|marks| BooleanBuffer::collect_bool(rows.len(), |index| marks.has_time(batch.times[rows.get(index)])));
        let mut places = marked.as_ref().map(|marked| vec![Column::NULL; marked.len()]);
        marked.iter().zip(&mut places).for_each(|(marked, places)| {
            marked.set_indices().zip(0..).for_each(|(index, place)| places[index] = place)
        });
        let marked = marked.map(|marked| rows.among(&marked));
        for (name, column) in batch.properties(marked.as_deref().map_or(rows, Rows::These))? {
            let column = places.as_ref().map_or(column.clone(), |places| column.take(Rows::These(places)));
            columns.push((slots.cells.end + properties.number(&name)? as u16, column));
        }
        columns.extend(slots.cells.clone().zip(cells));
        columns.extend(batch.session_ids.iter().filter(|_| plan.wants.sessions).map(|ids| (SESSION, ids.take(rows))));
        Ok(columns)
    }

    /// A row says nothing new of a user's days if an earlier one of theirs has its day.
    fn without_known_days(&mut self, times: &[i64], rows: Rows<'_>) -> Vec<u32> {
        let mut days: Vec<(i64, i32)> = rows.iter().map(|row| (times[row], self.calendar.day_of(times[row]))).collect();
        let (mut news, mut count) = (vec![0; days.len()], 0);
        for (index, &link) in self.links.iter().enumerate() {
            let link = link as usize;
            let is_news = (link == index) | (days[index].0 < days[link].0) | (days[index].1 != days[link].1);
            // The next row is then held against the one that was kept, which it is less likely to precede.
            days[index] = days[std::hint::select_unpredictable(is_news, index, link)];
            news[count] = rows.get(index) as u32;
            count += usize::from(is_news);
        }
        self.sieve.tally.events += (news.len() - count) as u64;
        news.truncate(count);
        news
    }

    fn scatter(&mut self, batch: &Batch<'_>, users: &Column, rows: Rows<'_>, columns: &[(u16, Column)]) -> Result<()> {
        let (Shared { plan, claims, .. }, times) = (self.shared, &batch.times[..]);
        let device = |row| batch.anonymous_ids.as_ref().and_then(|ids| ids.text(row));
        let id_of = |row| users.text(row).or_else(|| device(row)).unwrap_or_default();
        let is_device = batch.anonymous_ids.as_ref().map(|_| !&batch.users.present());
        match (dictionary_codes(users), batch.anonymous_ids.as_ref().map(dictionary_codes).zip(is_device.as_ref())) {
            (Some(users), None) => bursts::link_codes(rows.iter().map(|row| users[row]), &mut self.links),
            (Some(users), Some((Some(devices), is_device))) => {
                let code = |row| if is_device.value(row) { !devices[row] } else { users[row] };
                bursts::link_codes(rows.iter().map(code), &mut self.links);
            }
            _ => bursts::link(&Vec::from_iter(rows.iter().map(id_of)), &mut self.links),
        }
        if plan.wants.days_only && plan.early.drops && self.by_id.is_none() && columns.is_empty() {
            for row in self.without_known_days(times, rows).into_iter().map(|row| row as usize) {
                let id = users.text(row).unwrap_or_default();
                self.by_user.push(key_of(id), times[row], 0, |cells| {
                    push_cell(cells, ID, Some(id).filter(|_| plan.wants.ids).into())
                })?;
            }
            return Ok(());
        }
        // Rows share their cells only where every column shows it by its codes.
        let codes: Option<Vec<&[u32]>> =
            columns.iter().map(|(_, column)| column.codes().map(|codes| &codes[..])).collect();
        let is_device = is_device.filter(|_| self.by_id.is_some());
        let kind = |row| match &is_device {
            Some(is_device) if is_device.value(row) => Some(DEVICE_ROW),
            _ => claims.as_ref().map(|_| ACCOUNT_ROW),
        };
        self.placed.clear();
        for (index, row) in rows.iter().enumerate() {
            let (link, own_kind) = (self.links[index] as usize, kind(row));
            let known = self.placed.get(link).copied().filter(|_| own_kind.is_none() == kind(rows.get(link)).is_none());
            let (scatter, name) = match (own_kind, &mut self.by_id) {
                (Some(kind), Some(by_id)) => (by_id, self.numbers[row] << KIND_BITS | kind),
                _ => (&mut self.by_user, self.numbers[row]),
            };
            let placed = match known {
                Some(known)
                    if codes.as_ref().is_some_and(|all| all.iter().all(|codes| codes[index] == codes[link])) =>
                {
                    known
                }
                _ => {
                    let id = if known.is_none() { id_of(row) } else { "" };
                    let key = known.map_or_else(|| key_of(id), |(_, key)| key);
                    let id = Some(id).filter(|_| known.is_none() && (plan.wants.ids || own_kind.is_some()));
                    let pack = |cells: &mut Vec<u8>| {
                        push_cell(cells, ID, id.into());
                        columns.iter().for_each(|(slot, column)| push_cell(cells, *slot, column.get(index)));
                    };
                    (scatter.entry(key, pack), key)
                }
            };
            scatter.row(placed.0, times[row], name);
            self.placed.push(placed);
        }
        self.by_id.iter_mut().chain([&mut self.by_user]).try_for_each(|scatter| scatter.settle().map(drop))
    }

    fn take(&mut self, batch: &Batch<'_>) -> Result<()> {
        let (Shared { plan, seen, names, marks, .. }, mut open) = (self.shared, batch.usable.clone());
        self.report_ids(batch)?;
        let devices = batch.anonymous_ids.as_ref().filter(|_| self.shared.tap.is_some());
        let users = &devices.map_or_else(|| batch.users.clone(), |devices| ids_apart(&batch.users, devices));
        let usable = (open.count_set_bits() < open.len()).then(|| Rows::All(open.len()).among(&open));
        match &usable {
            Some(rows) => self
                .taken
                .extent
                .add(&Vec::from_iter(rows.iter().map(|&row| batch.times[row as usize])), &mut self.calendar),
            None => self.taken.extent.add(&batch.times, &mut self.calendar),
        }
        self.numbers.clear();
        self.numbers.resize(open.len(), 0);
        if let Some(column) = batch.names.as_ref().filter(|_| self.shared.reads_names) {
            self.names.fill(column, Rows::All(open.len()), &mut self.numbers, |name| Ok(names.number(name)?))?;
        }
        if plan.early.picks {
            self.sieve.tally.unsampled +=
                narrow(&mut open, &batch.users.mask(|id| id.as_text().is_some_and(|id| plan.picks(id))));
        }
        if let Some(marks) = marks.filter(|_| self.by_id.is_none()) {
            narrow(&mut open, &users.mask(|id| id.as_text().is_some_and(|id| marks.has_user(key_of(id)))));
        }
        let field = &|field, rows: Rows<'_>| batch.field(field, rows);
        let mut sifted =
            self.sieve.sift(&Unsifted { times: &batch.times, names: batch.names.as_ref(), field, seen }, open)?;
        let cells = std::mem::take(&mut sifted.cells);
        let columns = self.columns(batch, sifted.rows(), cells)?;
        self.scatter(batch, users, sifted.rows(), &columns)
    }
}

impl Sink for Intake<'_> {
    fn batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        let Some(erased) = &self.shared.plan.erased else { return self.take(batch) };
        let rows = screened(erased, batch, |batch| self.take(batch))?;
        self.sieve.tally.erased += rows;
        Ok(())
    }

    fn wants_rejects(&self) -> bool {
        self.rejects.is_wanted()
    }

    fn rejects(&mut self, rejects: &[Reject]) -> Result<()> {
        self.rejects.write(|| reject_rows(rejects))
    }
}
