//! One pass over an input, shared by any number of analyses.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use arrow::array::{Array, StringArray};
use eventrail_core::arrays::free_name;
use eventrail_core::number::Decimal;
use eventrail_core::{Input, Kind, Moment, Remark, Run, StreamOptions, Values, format_time, lock};
use eventrail_expr::{Expr, Input as Column};
use eventrail_schema::events::EventFacts;
use eventrail_schema::{Manifest, Receipt};
use eventrail_source::Property;

use crate::budget::Budget;
use crate::lane::Lane;
use crate::names::Numbering;
use crate::needs::Needs;
use crate::opening::{Extras, Opened, Opening, Rows};
use crate::origin::Origin;
use crate::people::person_of;
use crate::review;
use crate::sieve::MOST_SEEN;
use crate::tally::{BY_AS_OF, Tally};
use crate::user_table::UserTable;
use crate::view::{Facts, Visitor};
use crate::walker::{Course, Renaming, Walker};

/// How many users with no rows are visited at a time.
const IDLE_USERS: usize = 8 << 10;

pub struct Scan {
    input: Input,
    is_raw: bool,
    opened: Opened,
    budget: Budget,
    tables: Vec<UserTable>,
    /// The input's own names.
    names: Arc<Values>,
    /// Those that `--derive event=` gives, if an analysis needs them all.
    renamed: Option<Arc<StringArray>>,
    facts: Vec<Facts>,
}

/// The same input from any working folder.
fn anchored(input: &Input) -> Result<Input> {
    let mut input = input.clone();
    input.sources.iter_mut().for_each(|source| _ = source.home.get_or_insert(".".into()));
    let paths = input
        .sources
        .iter_mut()
        .flat_map(|it| it.paths.iter_mut().chain(&mut it.home))
        .chain(input.stream.tables_mut());
    for path in paths {
        *path = eventrail_source::absolute(path).context("cannot find the working folder")?;
    }
    Ok(input)
}

impl Scan {
    /// Opens an input. Raw files are read here, since what analyses need to know of them comes from every row.
    pub fn open(run: &Run, given: &Input, needs: &[Needs], extras: &Extras<'_>) -> Result<Self> {
        let (mut input, budget) = (anchored(given)?, Budget::new(run));
        let opening = Opening { run, budget: &budget, needs, extras };
        let origin = Origin::of(run, given)?;
        let is_raw = matches!(origin, Origin::Raw);
        let mut opened = match origin {
            Origin::Store(store) => opening.store(*store, &mut input)?,
            Origin::Prepared(folder) => {
                extras.outputs.iter().try_for_each(|output| output.check_spares([folder.path()].into_iter()))?;
                opening.prepared(*folder, &input)?
            }
            Origin::Foreign(source) => opening.raw(&[*source], &given.stream, true, &mut input)?,
            Origin::Raw => opening.raw(&given.sources, &given.stream, false, &mut input)?,
        };
        let Opened { stream, plan, found, .. } = &mut opened;
        let is_whole = !needs.iter().all(|it| it.partial);
        review::check_rejects(&found.receipt, stream, is_whole)?;
        let is_cut = input.stream.cut().is_some() || found.receipt.filtered.contains_key(BY_AS_OF);
        (stream.timezone, stream.as_of) = (Some(plan.zone.clone()), found.end.map(Moment::at));
        stream.complete_through = stream.as_of.filter(|_| !is_cut);
        found.receipt.as_of = found.end.map(format_time);
        if let Some(share) = stream.sample {
            found.receipt.retain(|earlier| !earlier.to_string().starts_with("This is a sample of"));
            found.receipt.remark([share.as_sample_warning()]);
        }
        let mut tables = Vec::new();
        for (index, rows) in plan.names.tables.iter().enumerate() {
            let used =
                plan.names.attributes.iter().filter(|it| it.table == index).map(|it| rows.columns[it.path.column()].1);
            tables.push(rows.settle(run, &budget, found.people.as_ref(), &used.collect::<Vec<_>>())?);
            found.inputs.push(rows.input.clone());
            found.receipt.remark(tables[index].remarks.iter().cloned());
        }
        if let Some((people, id)) = found.people.take().zip(plan.only_user.as_mut()) {
            *id = person_of(&mut people.0.finder(), id)?.to_owned();
        }
        let lacking = plan.names.fields.iter().zip(&found.field_kinds).find(|(_, kind)| kind.is_none());
        if let Some((field, _)) = lacking.filter(|_| is_whole && found.facts.first_time.is_some()) {
            let attributes = plan.names.attributes_table.iter().flat_map(|&table| &plan.names.tables[table].columns);
            let added = attributes
                .map(|(it, ..)| it.name.to_string())
                .chain(plan.names.derived.iter().map(|(name, _)| name.clone()));
            return Err(review::no_field(field, &found.columns.iter().cloned().chain(added).collect::<Vec<_>>()).into());
        }
        let names = Arc::new(Values::Texts((*found.names).clone()));
        let mut scan = Self { input, is_raw, opened, budget, tables, names, renamed: None, facts: Vec::new() };
        if scan.opened.plan.event.is_some() && needs.iter().any(|it| it.names) {
            let renamed = Numbering::default();
            let course = scan.course(Renaming::Collected(&renamed));
            course
                .plan
                .names
                .uncounted(|| scan.walk(run, course, &|| Ok(Walker::new(course, Vec::new()))).map(drop))?;
            scan.renamed = Some(Arc::new(renamed.into_sorted().0));
        }
        scan.facts = scan.all_facts();
        Ok(scan)
    }

    /// A stage's manifest, as far as the scan knows it.
    pub fn manifest(&self, stage: &str, receipt: Receipt) -> Manifest {
        let mut manifest = Manifest::new(stage);
        (manifest.input, manifest.stream) = (self.input.clone(), self.opened.stream.clone());
        (manifest.inputs, manifest.receipt) = (self.opened.found.inputs.clone(), receipt);
        manifest
    }

    /// The options in force, with what was inherited or left to its default filled in.
    pub fn stream(&self) -> &StreamOptions {
        &self.opened.stream
    }

    /// Whether the input takes the flags for raw files.
    pub fn is_raw(&self) -> bool {
        self.is_raw
    }

    pub fn facts(&self, analysis: usize) -> &Facts {
        &self.facts[analysis]
    }

    /// What `sessionize` stores of the input, and how many rows it has at most.
    pub(crate) fn event_facts(&self) -> (EventFacts, u64) {
        let Opened { plan, found, .. } = &self.opened;
        let mut facts = found.facts.clone();
        if let Some(table) = plan.names.attributes_table {
            facts.attributes = plan.names.tables[table].columns.iter().map(|(it, ..)| it.name.to_string()).collect();
        }
        (facts, found.receipt.rows_read)
    }

    fn course<'a>(&'a self, renaming: Renaming<'a>) -> Course<'a> {
        Course {
            plan: &self.opened.plan,
            budget: &self.budget,
            tables: &self.tables,
            names: &self.names,
            renaming,
            seen: &self.opened.seen,
        }
    }

    fn walk<'a>(
        &self,
        run: &Run,
        course: Course<'_>,
        new_walker: &(dyn Fn() -> Result<Walker<'a>> + Sync),
    ) -> Result<Vec<Walker<'a>>> {
        match &self.opened.rows {
            Rows::Raw(rows) => rows.walk(run, course, new_walker),
            Rows::Prepared(rows) => rows.walk(run, course, new_walker),
            Rows::Merged(rows) => rows.walk(run, course, new_walker),
        }
    }

    /// Shows every user to a visitor of each analysis, once, and returns each analysis's receipt. It can be done again.
    pub fn visit<'a>(
        &self,
        run: &Run,
        new_visitor: impl Fn(usize) -> Result<Box<dyn Visitor + 'a>> + Sync,
    ) -> Result<Vec<Receipt>> {
        let (plan, course) =
            (&self.opened.plan, self.course(self.renamed.as_deref().map_or(Renaming::Unwanted, Renaming::Coded)));
        let new_walker = || {
            let lane =
                |(index, asked)| Ok(Lane::new(plan, asked, new_visitor(index)?, self.facts[index].end, &self.budget));
            Ok(Walker::new(course, plan.analyses.iter().enumerate().map(lane).collect::<Result<_>>()?))
        };
        let walkers = Mutex::new(self.walk(run, course, &new_walker)?);
        let some_walker = || lock(&walkers).pop().map_or_else(new_walker, Ok);
        for table in (0..self.tables.len()).filter(|&table| plan.analyses.iter().any(|it| it.table == Some(table))) {
            let (records, properties) =
                (self.tables[table].records.records, self.opened.found.properties.len() + plan.added.len());
            let idle = run.parallel(records.div_ceil(IDLE_USERS), some_walker, |walker, task| {
                walker.walk_idle(table, task * IDLE_USERS..records.min((task + 1) * IDLE_USERS), properties)
            })?;
            lock(&walkers).extend(idle);
        }
        // A visitor's last act is often to encode a file.
        let count = lock(&walkers).len();
        let finished =
            run.parallel(count, || Ok(Vec::new()), |done, _| some_walker()?.finish().map(|it| done.push(it)))?.concat();
        let mut tally = self.opened.found.tally;
        finished.iter().for_each(|(more, _)| tally.merge(more));
        let sightings = |index: usize| finished.iter().map(|(_, lanes)| &lanes[index]).collect::<Vec<_>>();
        Ok((0..plan.analyses.len()).map(|index| self.receipt(&tally, index, &sightings(index))).collect())
    }

    /// Reads as [`Self::visit`] does, and leaves no trace in the counts.
    pub fn uncounted<T>(&self, read: impl FnOnce() -> T) -> T {
        self.opened.plan.names.uncounted(read)
    }

    /// The decimal mark that values have needed, if their columns all told the same.
    pub fn found_decimal(&self) -> Option<Decimal> {
        let mut found = self.opened.plan.names.spellings.iter().filter_map(|spelling| spelling.found_decimal());
        found.next().filter(|first| found.all(|other| other == *first))
    }

    fn receipt(&self, tally: &Tally, analysis: usize, sightings: &[&Vec<bool>]) -> Receipt {
        let Opened { plan, found, rows, seen, .. } = &self.opened;
        let (mut receipt, needs, is_raw) =
            (found.receipt.clone(), &plan.analyses[analysis].needs, !matches!(rows, Rows::Prepared(_)));
        tally.add_to(&mut receipt);
        if is_raw || plan.narrows() {
            receipt.events = tally.events;
            receipt.users = (!is_raw || !plan.passes_over_rows()).then_some(tally.users);
            receipt.sessions = (plan.wants.sessions && !plan.passes_over_rows()).then_some(tally.sessions);
        }
        receipt.remark(review::unfit_values(plan));
        if needs.partial {
            return receipt;
        }
        let why_empty = match receipt.rows_filtered() {
            0 => "The input has no events, so the tables are empty.",
            _ => "The filters left no events, so the tables are empty.",
        };
        receipt.remark((receipt.events == 0).then(|| Remark::warning("no_events", why_empty)));
        let renamed = plan.event.as_ref().map(|_| {
            let seen = lock(&seen.names);
            let names =
                seen.values().iter().filter_map(|name| name.as_text()).filter(|_| seen.values().len() < MOST_SEEN);
            StringArray::from_iter_values(names.collect::<std::collections::BTreeSet<_>>())
        });
        let names = renamed.as_ref().unwrap_or(&found.names);
        receipt.remark(review::unknown_events(plan, needs, names));
        receipt.remark(review::empty_paths(plan, seen));
        if tally.unfitting > 0 && needs.from.is_none() && !names.is_empty() {
            receipt.remark(review::removed_events(plan, needs, names, sightings));
        }
        receipt
    }

    fn kind(&self, expr: &Expr) -> Option<Kind> {
        let Opened { plan, found, .. } = &self.opened;
        expr.kind(&|input| match input {
            Column::Name | Column::User => Some(Kind::Text),
            Column::Time => Some(Kind::Time),
            Column::Session => Some(Kind::Integer),
            Column::Field(field) => found.field_kinds[field],
            Column::Cell(cell) => self.kind(&plan.early.cells[cell]),
            Column::Attribute(attribute) => Some(plan.names.attribute_column(attribute).kind),
        })
    }

    /// The input's own properties, and then those that were added, which keep their names.
    fn properties(&self) -> Vec<Property> {
        let Opened { plan, found, .. } = &self.opened;
        let is_added = |name: &str| plan.added.iter().any(|(added, _)| added == name);
        let mut properties = found.properties.clone();
        for property in properties.iter_mut().filter(|it| is_added(&it.name)) {
            property.name =
                free_name(&property.name, |name| is_added(name) || found.columns.iter().any(|column| column == name))
                    .into();
        }
        properties.extend(plan.added.iter().map(|(name, expr)| {
            let kind = self.kind(expr).unwrap_or_default();
            let attribute = if let Some(Column::Attribute(index)) = expr.as_input() {
                Some(plan.names.attribute_column(index))
            } else {
                None
            };
            Property {
                name: name.as_str().into(),
                data_type: attribute.map_or(kind.data_type(), |it| it.data_type),
                kind,
            }
        }));
        properties
    }

    fn all_facts(&self) -> Vec<Facts> {
        let (Opened { plan, found, .. }, properties) = (&self.opened, self.properties());
        let lacking = plan.names.fields.iter().zip(&found.field_kinds).filter(|(_, kind)| kind.is_none());
        let lacking: Vec<String> = lacking.map(|(field, _)| field.name.clone()).collect();
        let event_id = found.properties.iter().position(|it| found.facts.event_id.as_deref() == Some(&it.name));
        let each = plan.analyses.iter().map(|asked| Facts {
            end: found.end.unwrap_or(0),
            start: found.facts.start,
            zone: plan.zone.clone(),
            ordered: found.facts.ordered,
            gap: found.facts.sessions_by_gap.then_some(plan.gap),
            names: self.renamed.as_ref().unwrap_or(&found.names).clone(),
            field_kinds: asked.fields.iter().map(|field| self.kind(field).unwrap_or_default()).collect(),
            spellings: asked.fields.iter().map(|field| field.spelling().clone()).collect(),
            properties: if asked.needs.properties { properties.clone() } else { Vec::new() },
            event_id: event_id.filter(|_| asked.needs.properties),
            name_ordered_ties: found.facts.name_ordered_ties.filter(|_| plan.event.is_none()),
            lacking: lacking.clone(),
        });
        each.collect()
    }
}
