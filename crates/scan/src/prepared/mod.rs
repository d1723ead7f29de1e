//! A folder that `sessionize` wrote, whose files hold whole users in stored order and are simply streamed.

mod by_event;
pub mod columns;
mod days;
pub mod events;
mod inherit;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{AsArray, StringArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType, Int64Type};
use eventrail_core::arrays::column_as;
use eventrail_core::{Calendar, Evidence, Fault, Input, Kind, Remark, Rows, Run, SourceOptions, StreamOptions};
use eventrail_schema::events::{
    ANONYMOUS_ID, ASSIGNED, BOTS, EVENT, EVENT_NAMES, EVENTS, EventFacts, FIRST, IDENTITIES, RESERVED, SESSION,
    SESSIONS, TIME, USER_ID, bots_schema, identities_schema, is_helper,
};
use eventrail_schema::{InputFile, Manifest};
use eventrail_source::{Dictionaries, FieldPath, Property, Reader};
use eventrail_store::{Columns, Folder, Output, StoredTable};

use self::by_event::ByEvent;
use self::columns::times;
use self::events::{EventReader, Layout};
use self::inherit::too_late;
use crate::budget::Budget;
use crate::extent::Extent;
use crate::found::Found;
use crate::people::{People, push_pair};
use crate::plan::{Plan, Way};
use crate::shuffle::{Scatter, Shuffle};
use crate::tally::{BY_AS_OF, BY_MAX_USER_EVENTS, BY_WHERE, Tally};
use crate::user_table::as_one;
use crate::walker::{Course, Walker};

/// A folder, opened.
pub struct Stored {
    folder: Folder,
    pub manifest: Manifest,
    facts: EventFacts,
    events: StoredTable,
    properties: Vec<Property>,
    has_assignments: bool,
}

pub struct Prepared {
    table: StoredTable,
    /// None if the table is `sessions`.
    layout: Option<Layout>,
    names: Arc<StringArray>,
    /// The users whom `sessionize` left out, where a table might bring them back.
    bots: Option<StoredTable>,
}

impl Stored {
    pub fn new(folder: Folder) -> Result<Self> {
        let manifest = folder.manifest().context("a prepared folder has a manifest")?.clone();
        let (facts, events): (EventFacts, _) = (manifest.facts()?, folder.table(EVENTS)?);
        let schema = events.schema()?;
        let properties = schema
            .fields()
            .iter()
            .filter(|field| !RESERVED.contains(&field.name().as_str()) && !is_helper(field.name()));
        let properties = properties.map(|field| {
            let kind = if facts.mixed.contains(field.name()) { Kind::Mixed } else { Kind::of(field.data_type()) };
            Property { name: field.name().as_str().into(), data_type: field.data_type().clone(), kind }
        });
        Ok(Self {
            properties: properties.collect(),
            has_assignments: schema.index_of(ASSIGNED).is_ok(),
            folder,
            manifest,
            facts,
            events,
        })
    }

    /// How its raw files were read.
    pub fn like(&self) -> SourceOptions {
        self.manifest.input.sources.first().map(|source| source.options.clone()).unwrap_or_default()
    }

    /// Whether a table of users is as `sessionize` read it. One that has gone since cannot have changed.
    fn is_unchanged(&self, run: &Run, path: &Path) -> bool {
        let now = || {
            as_one(
                path,
                Reader::open_table(run, path, &self.like(), &Default::default(), None, None)?.fingerprints(run)?,
            )
        };
        now().map_or(true, |now| self.manifest.inputs.contains(&now))
    }

    /// Whether its attributes are still those of this table.
    fn has_joined(&self, run: &Run, stream: &StreamOptions) -> bool {
        let Some(path) = &stream.attributes else {
            return stream.attributes_id.is_none() && stream.attributes_time.is_none();
        };
        inherit::table(stream) == inherit::table(&self.manifest.stream) && self.is_unchanged(run, path)
    }

    /// The options in force, and those of them that are still to be applied. An enrolment forces a new join.
    pub fn combine(&self, run: &Run, given: &Input, enrols: bool) -> Result<(StreamOptions, StreamOptions)> {
        let (all, to_do) =
            inherit::combine(given, &self.manifest, enrols, |stream| !enrols && self.has_joined(run, stream))?;
        let stored = &self.manifest.stream;
        for (flag, new, old) in [
            ("--only-users", &to_do.only_users, &stored.only_users),
            ("--except-users", &to_do.except_users, &stored.except_users),
        ] {
            if let Some(path) = new.as_ref().filter(|path| new == old && !self.is_unchanged(run, path)) {
                return Err(too_late(flag, format!("its users were picked before {} changed", path.display())));
            }
        }
        let is_used = |name: &&String| stored.filter.iter().chain(&stored.derive).any(|text| text.contains(*name));
        match self
            .facts
            .attributes
            .iter()
            .find(is_used)
            .filter(|_| to_do.attributes.is_some() && !self.has_joined(run, &all))
        {
            Some(name) => Err(too_late("--attributes", format!("it was made from other values of `{name}`"))),
            None => Ok((all, to_do)),
        }
    }

    /// A field's column and its path there, with a helper column in place of the key that it holds.
    fn locate(&self, field: &str, properties: &[&Property]) -> Option<((String, FieldPath), Kind)> {
        let path = FieldPath::resolve(field, &properties.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
        let (property, inside) = (properties[path.column()], path.inside());
        let kind = if inside.is_empty() { property.kind } else { Kind::of(&path.data_type(&property.data_type)) };
        let held = self.facts.keys.iter().filter(|key| *key.property == *property.name).find_map(|key| {
            match inside.strip_prefix(&key.key)? {
                "" => Some((key.column.clone(), FieldPath::within(0, ""))),
                rest => Some((
                    key.column.clone(),
                    FieldPath::within(0, rest.strip_prefix('.').filter(|rest| key.leads_on && !rest.is_empty())?),
                )),
            }
        });
        Some((held.unwrap_or((property.name.to_string(), path)), kind))
    }

    pub fn evidence(&self, run: &Run, field: &str) -> Result<Evidence> {
        let Some(((name, path), _)) = self.locate(field, &Vec::from_iter(&self.properties)) else {
            return Ok(Evidence::default());
        };
        let threads = run.parallel(
            self.events.files.len(),
            || Ok(Evidence::default()),
            |evidence, file| {
                self.events.files[file].read(Columns { only: Some(&[&name]), coded: &[&name] }, |batch| {
                    evidence.note_all(&path.read(
                        batch.column(0),
                        Rows::All(batch.num_rows()),
                        &mut Dictionaries::default(),
                    )?);
                    Ok(run.check()?)
                })
            },
        )?;
        Ok(threads.into_iter().fold(Evidence::default(), Evidence::merged))
    }

    fn bots(&self) -> Result<Option<StoredTable>> {
        match self.manifest.receipt.filtered.contains_key(BY_MAX_USER_EVENTS) {
            true if !self.folder.has_table(BOTS) => Err(Fault::usage(format!(
                "{} does not list the users whom {BY_MAX_USER_EVENTS} left out",
                self.folder.path().display()
            ))
            .cause("a table of users would bring them back, with no rows")
            .help("run sessionize again")
            .into()),
            has_bots => has_bots.then(|| self.folder.table(BOTS)).transpose(),
        }
    }

    /// Gives a folder that is made from this one what only the raw files could tell of ids.
    pub fn hand_on_ids(&self, output: &Output) -> Result<()> {
        for (name, schema, order) in [(IDENTITIES, identities_schema(), ANONYMOUS_ID), (BOTS, bots_schema(), USER_ID)] {
            let Some(entry) = self.manifest.tables.get(name) else { continue };
            let Some(table) = output.table(name, schema, &[order]) else { continue };
            entry.files.iter().try_for_each(|file| table.carry_over(self.folder.path(), file).map(drop))?;
        }
        Ok(())
    }

    fn people(&self, run: &Run, budget: &Budget) -> Result<People> {
        let table = self.folder.table(IDENTITIES)?;
        let pairs = Shuffle::new(budget, 64 * table.rows().unwrap_or(0));
        let threads = run.parallel(
            table.files.len(),
            || Ok(Scatter::new(&pairs, true)),
            |scatter, file| {
                table.files[file].read(Columns::default(), |batch| {
                    let (ids, users) = (
                        column_as(&batch, ANONYMOUS_ID, &DataType::Utf8)?,
                        column_as(&batch, USER_ID, &DataType::Utf8)?,
                    );
                    let mut pairs =
                        ids.as_string::<i32>().iter().flatten().zip(users.as_string::<i32>().iter().flatten());
                    pairs.try_for_each(|(id, person)| push_pair(scatter, id, person))
                })
            },
        )?;
        threads.into_iter().try_for_each(Scatter::finish)?;
        People::new(run, pairs, budget)
    }

    /// Format 1 took the last row for the data's end, stray or not, and kept no other word of the days.
    fn extent(&self, run: &Run, plan: &Plan) -> Result<Extent> {
        let start = || Ok((Extent::default(), Calendar::of_days(&plan.zone)));
        let threads = run.parallel(self.events.files.len(), start, |(extent, calendar), file| {
            self.events.files[file].read(Columns { only: Some(&[TIME]), coded: &[] }, |batch| {
                extent.add(&times(&batch, TIME)?.unwrap_or_default(), calendar);
                Ok(run.check()?)
            })
        })?;
        let mut all = Extent::default();
        threads.iter().for_each(|(extent, _)| all.merge(extent));
        Ok(all)
    }

    /// `given` has the flags of this run, and `stream` the options in force.
    pub fn open(
        &self,
        run: &Run,
        budget: &Budget,
        plan: &mut Plan,
        given: &StreamOptions,
        stream: &StreamOptions,
    ) -> Result<(Prepared, Found)> {
        let (Self { folder, manifest, .. }, mut facts, mut end) = (self, self.facts.clone(), stream.end());
        if plan.wants.windows && manifest.receipt.filtered.contains_key(BY_WHERE) {
            return Err(too_late(
                "--derive",
                "an aggregate or a window sees the rows before --where, which were left out of it",
            ));
        }
        if plan.recalled.has_windows && plan.cut.is_some() {
            return Err(too_late(BY_AS_OF, "it was made with an aggregate or a window, which saw the later rows"));
        }
        let is_rejoined = plan.names.attributes_table.is_some();
        let has_assignments = self.has_assignments && !is_rejoined;
        plan.wants.times |= has_assignments || (!facts.ordered && facts.name_ordered_ties != Some(0));
        plan.split(Way { knows_users: false, has_no_repeats: true, has_sessions: true })?;
        let is_made_anew = |name: &str| {
            let is_among = |names: &[String]| names.iter().any(|own| own == name);
            is_among(&plan.recalled.redone)
                || (is_rejoined && is_among(&facts.attributes) && !is_among(&plan.names.stored))
        };
        let properties: Vec<&Property> = self.properties.iter().filter(|it| !is_made_anew(&it.name)).collect();
        // The input's own property of such a name was stored as `raw_NAME`.
        let locate = |name: &str| match is_made_anew(name.split('.').next().unwrap_or(name)) {
            true => self.locate(&format!("raw_{name}"), &properties),
            false => self.locate(name, &properties),
        };
        let (fields, field_kinds): (Vec<_>, _) =
            plan.names.fields.iter().map(|field| locate(&field.name).unzip()).unzip();
        let bots = if plan.analyses.iter().any(|it| it.table.is_some()) { self.bots()? } else { None };
        let (columns, wants) = (properties.iter().map(|it| it.name.to_string()).collect::<Vec<_>>(), plan.wants);
        let (names, counts) = if wants.names { names(folder)? } else { (StringArray::new_null(0), Default::default()) };
        let names = Arc::new(names);
        let prepared = if !has_assignments && facts.sessions_by_gap && stream.filter.is_empty() && days::can_serve(plan)
        {
            Prepared { table: folder.table(SESSIONS)?, layout: None, names: names.clone(), bots }
        } else {
            let fixed = [
                (USER_ID, wants.ids),
                (TIME, wants.times),
                (EVENT, wants.names),
                (SESSION, wants.sessions),
                (FIRST, true),
                (ASSIGNED, has_assignments),
            ];
            let properties = if wants.properties { columns.clone() } else { Vec::new() };
            let read = fixed
                .into_iter()
                .filter(|it| it.1)
                .map(|it| it.0.to_owned())
                .chain(fields.iter().flatten().map(|it| it.0.clone()));
            let by_event = ByEvent::open(folder, plan, &names, &counts)?;
            let layout = Layout { columns: read.chain(properties.clone()).collect(), properties, fields, by_event };
            Prepared { table: self.events.clone(), layout: Some(layout), names: names.clone(), bots }
        };
        let (mut receipt, placed_in) = (manifest.receipt.clone(), manifest.stream.timezone.clone().unwrap_or_default());
        let is_first_format = manifest.format_version == 1;
        let is_outdated = |remark: &Remark| {
            (remark.code == "strays" && given.end().is_some())
                || (is_first_format && remark.to_string().starts_with("--as-of is"))
        };
        receipt.retain(|remark| {
            remark.is_warning && !is_outdated(remark) && !(is_rejoined && remark.code == "no_attributes")
        });
        let calendar_only = "--timezone sets only the calendar here: sessionize placed times with no offset in {zone}.";
        receipt.remark(
            (placed_in != plan.zone).then(|| Remark::note("calendar_only", calendar_only).text("zone", &placed_in)),
        );
        if is_first_format {
            let (extent, is_told) = (self.extent(run, plan)?, given.end().or(manifest.input.stream.end()).is_some());
            facts.start = extent.start().filter(|&start| Some(start) > extent.first()).or(facts.first_time);
            if let Some((last, strays)) = extent.end(0).filter(|&(_, strays)| strays > 0 && !is_told) {
                receipt.remark([Extent::strays(last, strays)]);
                end = Some(last);
            }
        }
        let people =
            (plan.looks_up_ids() && folder.has_table(IDENTITIES)).then(|| self.people(run, budget)).transpose()?;
        let input = InputFile {
            path: eventrail_place::absolute(folder.path())?,
            fingerprint: folder.fingerprint().unwrap_or_default().into(),
        };
        // A folder made from this one must still know the tables of users that went into it.
        let attributes = stream.attributes.as_ref().filter(|_| !is_rejoined);
        let tables = [attributes, stream.only_users.as_ref(), stream.except_users.as_ref()];
        let joined = manifest.inputs.iter().filter(|it| tables.contains(&Some(&it.path)));
        let inputs = [input].into_iter().chain(joined.cloned()).collect();
        let properties = properties.into_iter().filter(|_| wants.properties).cloned().collect();
        Ok((
            prepared,
            Found {
                facts,
                end,
                names,
                properties,
                field_kinds,
                columns,
                receipt,
                tally: Tally::default(),
                people,
                inputs,
            },
        ))
    }
}

impl Prepared {
    pub fn walk<'a>(
        &self,
        run: &Run,
        course: Course<'_>,
        new_walker: &(dyn Fn() -> Result<Walker<'a>> + Sync),
    ) -> Result<Vec<Walker<'a>>> {
        run.progress.begin("scanning", self.table.rows().unwrap_or(0));
        // The largest first, so that the threads end together.
        let mut files: Vec<_> = self.table.files.iter().collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.entry.as_ref().map(|entry| entry.rows)));
        let start =
            || Ok((new_walker()?, self.layout.as_ref().map(|layout| EventReader::new(course, layout, &self.names))));
        let mut threads = run.parallel(files.len(), start, |(walker, reader), index| match reader {
            Some(reader) => reader.read(run, files[index], walker),
            None => days::read(run, course, files[index], walker),
        })?;
        for file in self.bots.iter().flat_map(|table| &table.files) {
            file.read(Columns::default(), |batch| {
                let ids = column_as(&batch, USER_ID, &DataType::Utf8)?;
                ids.as_string::<i32>().iter().flatten().try_for_each(|id| threads[0].0.meet(id))
            })?;
        }
        let with_tally = |(mut walker, reader): (Walker<'a>, Option<EventReader<'_>>)| {
            walker.tally.users *= u64::from(!course.plan.passes_over_rows());
            reader.iter().for_each(|reader| walker.tally.merge(&reader.sieve.tally));
            walker
        };
        Ok(threads.into_iter().map(with_tally).collect())
    }
}

/// In order, and the rows of each.
fn names(folder: &Folder) -> Result<(StringArray, ScalarBuffer<i64>)> {
    let rows = folder.table(EVENT_NAMES)?.read_in_order()?;
    let (names, counts) = (column_as(&rows, EVENT, &DataType::Utf8)?, column_as(&rows, EVENTS, &DataType::Int64)?);
    Ok((names.as_string().clone(), counts.as_primitive::<Int64Type>().values().clone()))
}
