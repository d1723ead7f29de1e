//! Opens an input of either kind for some analyses.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use eventrail_core::{Duration, Input, Remark, Run, Source, SourceOptions, StreamOptions};
use eventrail_source::{MetAnonymousId, Reader, clocks};
use eventrail_store::{Folder, Output};

use crate::budget::Budget;
use crate::feed::Feed;
use crate::found::Found;
use crate::needs::Needs;
use crate::plan::Plan;
use crate::prepared::{Prepared, Stored};
use crate::raw::{Raw, Reading, Tap};
use crate::resolve::Resolver;
use crate::sieve::Seen;
use crate::state::{Erased, Merged, Store};

/// What a scan is told beside its analyses' needs.
#[derive(Default)]
pub struct Extras<'a> {
    /// Each that wants it is given the `rejects` table of raw input.
    pub outputs: Vec<&'a Output>,
    /// Whether they are also given `identities`.
    pub writes_identities: bool,
    /// Whether the manifest must list the raw files, though no output is kept.
    pub lists_inputs: bool,
    /// Any of their ids.
    pub only_user: Option<&'a str>,
    /// Given by a state, which joins people only when it answers: no id is joined, and this is shown every raw batch.
    pub tap: Option<Tap<'a>>,
    /// Given by a state too: the people whom no raw file may bring back.
    pub erased: Option<Arc<Erased>>,
}

pub enum Rows {
    Raw(Box<Raw>),
    Prepared(Box<Prepared>),
    Merged(Box<Merged>),
}

/// An input that is open, with the options in force.
pub struct Opened {
    pub stream: StreamOptions,
    pub plan: Plan,
    pub seen: Seen,
    pub rows: Rows,
    pub found: Found,
}

#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub run: &'a Run,
    pub budget: &'a Budget,
    pub needs: &'a [Needs],
    pub extras: &'a Extras<'a>,
}

impl Opening<'_> {
    fn plan(
        &self,
        resolver: Resolver,
        like: &SourceOptions,
        stream: &StreamOptions,
        done: &StreamOptions,
    ) -> Result<Plan> {
        let mut plan = Plan::new(self.run, self.budget, resolver, like, stream, done, self.needs)?;
        plan.only_user = self.extras.only_user.map(Into::into);
        plan.erased = self.extras.erased.clone();
        plan.wants.ids |= plan.only_user.is_some();
        Ok(plan)
    }

    pub fn prepared(&self, folder: Folder, input: &Input) -> Result<Opened> {
        let (Self { run, budget, needs, .. }, stored) = (*self, Arc::new(Stored::new(folder)?));
        let enrols = needs.iter().any(|it| it.enrolment.is_some());
        let ((stream, to_do), like) = (stored.combine(run, input, enrols)?, stored.like());
        let (witness, quiet) = (stored.clone(), run.quiet());
        let clocks = clocks(&like, &stored.manifest.stream.timezone.clone().unwrap_or_default());
        let resolver =
            Resolver::new(run, Arc::new(move |field| witness.evidence(&quiet, field)), clocks, stream.decimal);
        let mut plan = self.plan(resolver, &like, &to_do, &stored.manifest.stream)?;
        let (rows, found) = stored.open(run, budget, &mut plan, &input.stream, &stream)?;
        if self.extras.writes_identities {
            self.extras.outputs.iter().try_for_each(|output| stored.hand_on_ids(output))?;
        }
        Ok(Opened { stream, seen: Seen::new(&plan), plan, rows: Rows::Prepared(Box::new(rows)), found })
    }

    /// `input` is told the presets that its columns showed.
    pub fn raw(
        &self,
        sources: &[Source],
        given: &StreamOptions,
        is_prepared: bool,
        input: &mut Input,
    ) -> Result<Opened> {
        let mut reader = Reader::open(self.run, sources, &given.timezone.clone().unwrap_or_default())?;
        if self.extras.tap.is_some() {
            reader.take_as_piece();
        }
        self.extras
            .outputs
            .iter()
            .try_for_each(|output| output.check_spares(reader.files().map(|file| &*file.path)))?;
        let reader = Arc::new(Feed::Files(reader));
        let mut opened = self.fed(&reader, sources.len(), given, is_prepared, input)?;
        if is_prepared {
            let unchecked = "With no _manifest.json, `events` is another program's table: its files are unchecked.";
            opened.found.receipt.remark([Remark::note("foreign_events", unchecked)]);
        } else {
            input
                .sources
                .iter_mut()
                .enumerate()
                .for_each(|(index, source)| source.options.preset = reader.options(index).preset);
        }
        Ok(opened)
    }

    /// `input` is told the options that it inherits.
    pub fn store(&self, store: Store, input: &mut Input) -> Result<Opened> {
        self.extras.outputs.iter().try_for_each(|output| output.check_spares([store.path()].into_iter()))?;
        input.stream = store.inherited(input)?;
        let (sources, placed_in) = (store.input().sources.len(), store.input().stream.timezone.clone());
        let mut opened = self.fed(&Arc::new(Feed::Store(store.into())), sources, &input.stream, false, input)?;
        let wording = "--timezone sets only the calendar here: the store placed times with no offset in {zone}.";
        let other = placed_in.filter(|zone| *zone != opened.plan.zone);
        opened.found.receipt.remark(other.map(|zone| Remark::note("calendar_only", wording).text("zone", zone)));
        Ok(opened)
    }

    fn fed(
        &self,
        reader: &Arc<Feed>,
        sources: usize,
        given: &StreamOptions,
        is_prepared: bool,
        input: &Input,
    ) -> Result<Opened> {
        let (Self { run, budget, extras, .. }, zone) = (*self, given.timezone.clone().unwrap_or_default());
        let (outputs, writes_identities) = (&extras.outputs, extras.writes_identities);
        let reading = Reading {
            reader,
            sources,
            is_prepared,
            end: given.end(),
            outputs,
            writes_identities,
            tap: extras.tap,
            lists_inputs: extras.lists_inputs || outputs.iter().any(|output| output.is_kept()),
        };
        let read = || {
            let (witness, quiet) = (reader.clone(), run.quiet());
            let mut resolver = Resolver::new(
                run,
                Arc::new(move |field| witness.evidence(&quiet, field)),
                clocks(reader.options(0), &zone),
                given.decimal,
            );
            if let Feed::Store(store) = &**reader
                && self.needs.iter().any(|it| it.enrolment.is_some())
            {
                resolver.erased = store.erased()?;
            }
            let mut plan = self.plan(resolver, reader.options(0), given, &StreamOptions::default())?;
            let seen = Seen::new(&plan);
            let (rows, found) = match &**reader {
                Feed::Store(store) if Merged::can_serve(run, store, &plan) => {
                    Merged::open(run, budget, &mut plan, store, &reading).map(|it| (Rows::Merged(it.0.into()), it.1))?
                }
                _ => {
                    plan.split(reading.way())?;
                    reading.read(run, budget, &plan, &seen).map(|it| (Rows::Raw(it.0.into()), it.1))?
                }
            };
            let mut stream = input.stream.clone();
            stream.gap = found.facts.sessions_by_gap.then_some(Duration::from_micros(plan.gap)).or(stream.gap);
            anyhow::Ok(Opened { stream, plan, seen, rows, found })
        };
        read().or_else(|error| if error.is::<MetAnonymousId>() { read() } else { Err(error) })
    }
}

/// Gives an output the `identities` of a store, whatever options that keeps, with the erased people among them.
pub fn store_identities(run: &Run, path: &Path, output: &Output) -> Result<()> {
    let mut store = Store::open(run, path)?.with_context(|| format!("{} is not a store", path.display()))?;
    store.shows_erased = true;
    if store.has_anonymous_ids() || store.has_links() {
        let (extras, input) =
            (Extras { outputs: vec![output], writes_identities: true, ..Extras::default() }, Input::default());
        let opening = Opening { run, budget: &Budget::new(run), needs: &[Needs::default()], extras: &extras };
        opening.fed(&Arc::new(Feed::Store(store.into())), 1, &input.stream, false, &input)?;
    }
    Ok(())
}
