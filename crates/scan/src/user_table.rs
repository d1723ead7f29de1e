//! A table with a row for each user, of any size: `--attributes`, `--users`, `--only-users` and `--except-users`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use eventrail_core::arrays::free_name;
use eventrail_core::words::{excerpt, unguarded};
use eventrail_core::{Fault, Remark, Rows, Run, SourceOptions, Value, Zone, format_time};
use eventrail_schema::InputFile;
use eventrail_schema::events::RESERVED;
use eventrail_source::{Batch, NO_TIME, NO_USER, Properties, Property, Reader, Request, Sink};
use twox_hash::XxHash3_128;

use crate::budget::Budget;
use crate::cells::{FIRST_FREE, ID, SESSION, USER, end_cells, push_cell};
use crate::keyed::{Keyed, KeyedWriter};
use crate::names::{Numbering, place_of};
use crate::people::{People, person_of};
use crate::shuffle::{Group, Row, Scatter, Shuffle, key_of};
use crate::state::Erased;

/// In a record, the slot of the user's time.
pub const TIME: u16 = SESSION;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Of several rows for an id, the earliest holds.
    Attributes,
    /// An id's rows must agree in their time and in the columns that are used.
    Starts,
    /// Only its ids matter.
    List,
}

/// A table that has been read, and waits to hear which ids are one person's.
pub struct TableRows {
    pub flag: &'static str,
    pub name: String,
    purpose: Purpose,
    pub reader: Arc<Reader>,
    /// Each with its slot, and its name in the file.
    pub columns: Vec<(Property, u16, Arc<str>)>,
    rows: Shuffle,
    pub is_timed: bool,
    pub input: InputFile,
    pub remarks: Vec<Remark>,
}

struct Intake<'a> {
    scatter: Scatter<'a>,
    columns: &'a Numbering,
    purpose: Purpose,
    erased: &'a Erased,
    is_timed: bool,
    untimed: u64,
    of_erased: u64,
}

impl Sink for Intake<'_> {
    fn batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        let columns = batch.properties(Rows::All(batch.times.len()))?.into_iter();
        let columns = columns
            .map(|(name, column)| Ok((FIRST_FREE + self.columns.number(&name)? as u16, column)))
            .collect::<Result<Vec<_>>>()?;
        for row in batch.usable.set_indices() {
            let (id, time) = (batch.users.text(row).unwrap_or_default(), batch.times[row]);
            if self.is_timed && time == NO_TIME {
                self.untimed += 1;
                continue;
            }
            let plain = unguarded(id);
            if !self.erased.is_empty() && self.erased.account(plain).is_some() {
                self.of_erased += 1;
                continue;
            }
            // The events may have the `'` too, but a table of starts must not enrol one person twice.
            let guarded = Some(id).filter(|&id| id != plain && self.purpose != Purpose::Starts);
            for id in [plain].into_iter().chain(guarded) {
                self.scatter.push(key_of(id), time, 0, |cells| {
                    push_cell(cells, ID, Value::Text(id));
                    columns.iter().for_each(|(slot, column)| push_cell(cells, *slot, column.get(row)));
                })?;
            }
        }
        Ok(())
    }
}

/// A folder's fingerprint is made from those of its files.
pub fn as_one(path: &Path, mut files: Vec<InputFile>) -> Result<InputFile> {
    if files.len() == 1 && !eventrail_place::is_folder(path) {
        return Ok(files.remove(0));
    }
    let all: String = files.into_iter().map(|file| file.fingerprint).collect();
    Ok(InputFile {
        path: eventrail_place::absolute(path)?,
        fingerprint: format!("{:032x}", XxHash3_128::oneshot(all.as_bytes())),
    })
}

/// Where a table is, and how it is read.
pub struct TableFile<'a> {
    pub flag: &'static str,
    pub purpose: Purpose,
    pub path: &'a Path,
    pub id: Option<&'a str>,
    pub time: Option<&'a str>,
}

impl TableFile<'_> {
    pub fn read(
        &self,
        run: &Run,
        budget: &Budget,
        like: &SourceOptions,
        zone: &Zone,
        erased: &Erased,
    ) -> Result<TableRows> {
        let reader = Reader::open_table(run, self.path, like, zone, self.id, self.time)?;
        let (rows, numbering) =
            (Shuffle::new(budget, 2 * reader.files().map(|file| file.size).sum::<u64>()), Numbering::default());
        let properties = if self.purpose == Purpose::List { Properties::None } else { Properties::All };
        let (purpose, is_timed, columns) = (self.purpose, self.time.is_some(), &numbering);
        let intake = || {
            Ok(Intake {
                scatter: Scatter::new(&rows, true),
                columns,
                purpose,
                erased,
                is_timed,
                untimed: 0,
                of_erased: 0,
            })
        };
        let (intakes, reading) = reader.read(run, &Request { properties, ..Request::default() }, intake)?;
        let untimed = intakes.iter().map(|intake| intake.untimed).sum();
        let of_erased = intakes.iter().map(|intake| intake.of_erased).sum();
        let note = Remark::note("erased_table_rows", "Left out {rows:row} of {flag}, whose people were erased.");
        let erased = (of_erased > 0).then(|| note.count("rows", of_erased).text("flag", self.flag));
        intakes.into_iter().try_for_each(|intake| intake.scatter.finish())?;
        let unusable = [(reading.receipt.set_aside.get(NO_USER).copied().unwrap_or(0), "id"), (untimed, "time")];
        let ignored =
            Remark::warning("ignored_table_rows", "Ignored {rows} of {flag} with no {what}.").text("flag", self.flag);
        let remarks = unusable.into_iter().filter(|(rows, _)| *rows > 0);
        let remarks = remarks.map(|(rows, what)| {
            ignored.clone().text("rows", eventrail_core::words::counted(rows, "row")).text("what", what)
        });
        let slots = reading
            .properties
            .iter()
            .map(|it| Ok(FIRST_FREE + numbering.number(&it.name)? as u16))
            .collect::<Result<Vec<_>>>()?;
        let (names, _) = numbering.into_sorted();
        let columns = reading.properties.into_iter().zip(slots).map(|(mut column, slot)| {
            let own = column.name.clone();
            if self.purpose == Purpose::Attributes && RESERVED.contains(&&*own) {
                column.name = free_name(&own, |name| place_of(&names, name).is_some()).into();
            }
            (column, slot, own)
        });
        let (flag, purpose, name, input) =
            (self.flag, self.purpose, self.path.display().to_string(), as_one(self.path, reader.fingerprints(run)?)?);
        Ok(TableRows {
            flag,
            name,
            purpose,
            reader: Arc::new(reader),
            columns: columns.collect(),
            rows: rows.filled(),
            is_timed,
            input,
            remarks: remarks.chain(erased).collect(),
        })
    }
}

/// Each person's record: their id, their time, and the columns that are used.
pub struct UserTable {
    pub records: Keyed,
    /// A bit for each record whose user a walker has dealt with.
    met: Vec<AtomicU64>,
    pub remarks: Vec<Remark>,
}

impl UserTable {
    pub fn meet(&self, record: usize) {
        self.met[record / 64].fetch_or(1 << (record % 64), Relaxed);
    }

    pub fn is_met(&self, record: usize) -> bool {
        self.met[record / 64].load(Relaxed) >> (record % 64) & 1 == 1
    }
}

impl TableRows {
    /// The name of a column in which two rows differ.
    fn difference(&self, group: &Group<'_>, rows: [&Row; 2], used: &[u16]) -> Option<&str> {
        let value = |row: &Row, wanted: u16| {
            group.cells(row).values().find(|(slot, _)| *slot == wanted).and_then(|(_, value)| value.spelt())
        };
        let mut columns =
            self.columns.iter().filter(|(_, slot, _)| self.purpose == Purpose::Attributes || used.contains(slot));
        columns.find(|(_, slot, _)| value(rows[0], *slot) != value(rows[1], *slot)).map(|(column, ..)| &*column.name)
    }

    fn check(&self, group: &Group<'_>, used: &[u16]) -> Result<(), Fault> {
        let (first, twice) = (&group.rows[0], || {
            Fault::data(format!("{} has the id `{}` more than once", self.name, excerpt(group.id())))
        });
        for row in group.rows[1..].iter().take_while(|_| self.purpose != Purpose::List) {
            if row.time != first.time && self.purpose == Purpose::Starts {
                let cause = format!("one row has {}, and another {}", format_time(first.time), format_time(row.time));
                return Err(twice().cause(cause).help("keep one row for each user, such as their earliest"));
            }
            if let Some(column) = self.difference(group, [first, row], used).filter(|_| row.time == first.time) {
                let or_else = if self.purpose == Purpose::Attributes {
                    ", or let --attributes-time pick the earliest"
                } else {
                    ""
                };
                return Err(twice()
                    .cause(format!("its rows differ in `{column}`"))
                    .help(format!("keep one row for each user{or_else}")));
            }
        }
        Ok(())
    }

    /// Each id's one row, under its person. Its name is 1 if that is another id than its own, which follows as a user.
    fn relinked(&self, run: &Run, budget: &Budget, people: &People, used: &[u16]) -> Result<Shuffle> {
        let by_person = Shuffle::new(budget, 2 * self.reader.files().map(|file| file.size).sum::<u64>());
        let start = || Ok((Scatter::new(&by_person, true), people.0.finder()));
        let threads = self.rows.drain(run, "joining a table", start, |(scatter, people), grouped| {
            grouped.groups_by_key().iter().try_for_each(|group| {
                self.check(group, used)?;
                let (row, person) = (&group.rows[0], person_of(people, group.id())?);
                scatter.push(key_of(person), row.time, u32::from(person != group.id()), |cells| {
                    push_cell(cells, ID, Value::Text(person));
                    push_cell(cells, USER, Value::Text(group.id()));
                    cells.extend_from_slice(group.cells(row).rest());
                })
            })
        })?;
        threads.into_iter().try_for_each(|(scatter, _)| scatter.finish())?;
        Ok(by_person.filled())
    }

    /// Of several rows for one person the earliest holds, then the one under their own id, then that of the least id.
    pub fn settle(&self, run: &Run, budget: &Budget, people: Option<&People>, used: &[u16]) -> Result<UserTable> {
        let relinked = people.map(|people| self.relinked(run, budget, people, used)).transpose()?;
        let start = || Ok((KeyedWriter::default(), 0));
        let threads =
            relinked.as_ref().unwrap_or(&self.rows).drain(run, "listing users", start, |(writer, torn), grouped| {
                let mut records = Vec::new();
                for group in grouped.groups_by_key() {
                    let rank = |row: &&Row| (row.time, row.name, group.cells(row).text(USER));
                    let Some(kept) = group.rows.iter().min_by_key(rank) else { continue };
                    match people {
                        Some(_) => {
                            *torn += u64::from(group.rows.iter().any(|row| {
                                row.entry != kept.entry && self.difference(&group, [kept, row], used).is_some()
                            }))
                        }
                        None => self.check(&group, used)?,
                    }
                    let mut cells = Vec::new();
                    push_cell(&mut cells, TIME, if self.is_timed { Value::Time(kept.time) } else { Value::Null });
                    let own = group
                        .cells(kept)
                        .values()
                        .filter(|(slot, _)| (*slot == ID && self.is_timed) || used.contains(slot));
                    own.for_each(|(slot, value)| push_cell(&mut cells, slot, value));
                    end_cells(&mut cells);
                    records.push((group.key, cells));
                }
                writer.add(&records, budget)
            })?;
        let torn: u64 = threads.iter().map(|(_, torn)| torn).sum();
        let disagree = Remark::warning(
            "torn_table_rows",
            "{flag} has rows that disagree under the different ids of {users:user}.",
        );
        let remarks = self
            .remarks
            .iter()
            .cloned()
            .chain((torn > 0).then(|| disagree.text("flag", self.flag).count("users", torn)))
            .collect();
        let records = Keyed::new(threads.into_iter().map(|(writer, _)| writer), budget);
        Ok(UserTable { met: (0..records.records.div_ceil(64)).map(|_| 0.into()).collect(), records, remarks })
    }
}
