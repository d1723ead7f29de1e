//! Reads the files of any number of sources on all threads.

mod keys;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use eventrail_core::time::{ProvenOrder, Written};
use eventrail_core::words::harmless;
use eventrail_core::{Evidence, Fault, Preset, Rows, Run, Source, SourceOptions, Zone, lock};
use eventrail_database::is_database;
use eventrail_place::is_remote;
use eventrail_schema::InputFile;

pub use self::keys::Keys;
use crate::batch::Sink;
use crate::block::Block;
use crate::copies::copies;
use crate::database::{absolute, check_flags, fetch};
use crate::doubts::{LEAST_ROWS, RowCounts};
use crate::files::{RawFile, partitions};
use crate::findings::{Findings, Reading};
use crate::identity::Texts;
use crate::ids::Oddity;
use crate::listing::{Listing, Reason, find_source, normalised, shared_parts};
use crate::object_file::Shelf;
use crate::origin::{MetAnonymousId, Origin, Pass};
use crate::presets::{ga4_day, likely_preset};
use crate::request::Request;
use crate::roles::Role;
use crate::rows::Delivery;
use crate::rules::Rules;
use crate::schedule::{each_block, each_block_in_order};
use crate::typed::{Dictionaries, to_text};

/// Raw files that have been found, and can be read any number of times.
pub struct Reader {
    rules: Vec<Arc<Rules>>,
    /// Each with its source's index.
    files: Vec<(usize, RawFile)>,
    unread: Vec<(RawFile, Reason)>,
    met_anonymous_ids: AtomicBool,
    orders: Vec<OnceLock<ProvenOrder>>,
    are_doubts_settled: AtomicBool,
}

/// A source taken apart, for a state that reads each file alone.
#[derive(Default)]
pub struct Pieces {
    /// Each has one path.
    pub files: Vec<Source>,
    /// The Delta tables, with their ids. What is in one and is not among the files has left it.
    pub tables: Vec<(PathBuf, Arc<str>)>,
    /// Those that another file has taken the place of.
    pub superseded: Vec<PathBuf>,
    /// Those that are still being written.
    pub unfinished: Vec<PathBuf>,
}

impl Reader {
    /// Reads no file, but for a vendor's that may hold no events.
    pub fn pieces(run: &Run, source: &Source, zone: &Zone) -> Result<Pieces> {
        let listing = find_source(source)?;
        let is_file = |path: &PathBuf| is_remote(path) || path.is_file() || listing.listed.contains_key(path);
        if let Some(path) = listing.files.iter().find(|path| !is_file(path)) {
            return Err(Fault::usage(format!(
                "--state cannot take {}, which is not a file",
                absolute(path)?.display()
            ))
            .cause("it knows each file again by its path and its contents")
            .help("save its rows to a file, and give that")
            .into());
        }
        let tables = listing.tables.clone();
        if listing.files.is_empty() {
            return Ok(Pieces { tables, ..Pieces::default() });
        }
        let mut reader = Self::of_listings(run, std::slice::from_ref(source), zone, std::iter::once(Ok(listing)))?;
        reader.pass_over_vendors_repeats(run);
        let piece = |file: &RawFile| {
            let mut piece = Source::new([&file.path], source.options.clone());
            if piece.options.columns.is_empty() {
                piece.options.columns = file.columns.to_vec();
            }
            piece.listed = file.listed.clone();
            piece
        };
        let unread = |code| reader.unread.iter().filter(|it| it.1.1 == code).map(|it| it.0.path.clone()).collect();
        let files = reader.files().map(piece).collect();
        Ok(Pieces { files, tables, superseded: unread("intraday"), unfinished: unread("unfinished_file") })
    }

    pub fn open(run: &Run, sources: &[Source], zone: &Zone) -> Result<Self> {
        let mut reader = Self::find(run, sources, zone)?;
        for (index, source) in
            sources.iter().enumerate().filter(|(_, it)| it.options.user.is_empty() && it.options.preset.is_none())
        {
            let columns = reader.first_columns(run, |origin| origin.source == index);
            if let Some((preset, _)) = likely_preset(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>()) {
                let mut options = source.options.clone();
                options.preset = Some(preset);
                reader.rules[index] = Arc::new(Rules { is_guessed: true, ..Rules::new(&options, zone)? });
            }
        }
        reader.pass_over_vendors_repeats(run);
        let files: Vec<_> = reader.files.iter().map(|(source, file)| (&sources[*source].options, file)).collect();
        let copies = copies(run, &files)?;
        let phrase = |first: usize| format!("it is a copy of {}, and was not read again", files[first].1.name);
        let reasons: Vec<_> = (0..files.len())
            .map(|file| {
                copies.binary_search_by_key(&file, |it| it.0).ok().map(|at| (true, "copy", phrase(copies[at].1)))
            })
            .collect();
        reader.pass_over(reasons);
        Ok(reader)
    }

    /// A table with a row for each user, whose times and ids are written as `like` says that the events' are.
    pub fn open_table(
        run: &Run,
        path: &Path,
        like: &SourceOptions,
        zone: &Zone,
        id: Option<&str>,
        time: Option<&str>,
    ) -> Result<Self> {
        let mut options = SourceOptions::default();
        (options.user, options.time) = (Vec::from_iter(id.map(Into::into)), Vec::from_iter(time.map(Into::into)));
        (options.event_name, options.preset) = (Some("user".into()), Some(Preset::None));
        (options.input_timezone, options.time_format) = (like.input_timezone.clone(), like.time_format.clone());
        (options.encoding, options.null, options.real_id) =
            (like.encoding.clone(), like.null.clone(), like.real_id.clone());
        let mut reader = Self::find(run, &[Source::new([path], options)], zone)?;
        let rules = Arc::make_mut(&mut reader.rules[0]);
        rules.is_table = true;
        rules.wanted.retain(|wanted| wanted.role != Role::Time || time.is_some());
        reader.are_doubts_settled = true.into();
        Ok(reader)
    }

    pub(crate) fn find(run: &Run, sources: &[Source], zone: &Zone) -> Result<Self> {
        Self::of_listings(run, sources, zone, sources.iter().map(find_source))
    }

    fn of_listings(
        run: &Run,
        sources: &[Source],
        zone: &Zone,
        listings: impl Iterator<Item = Result<Listing>>,
    ) -> Result<Self> {
        let rules =
            sources.iter().map(|source| Rules::new(&source.options, zone).map(Arc::new)).collect::<Result<_>>()?;
        if sources.iter().filter(|source| source.paths.iter().any(|path| path.as_os_str() == "-")).count() > 1 {
            return Err(Fault::usage("standard input can serve only one source").into());
        }
        let (mut files, mut unread, shelf) = (Vec::new(), Vec::new(), Shelf::new(run));
        for (index, (source, listing)) in sources.iter().zip(listings).enumerate() {
            let (mut listing, shared) = (listing?, shared_parts(source)?);
            if let ([], [(table, _), ..]) = (&listing.files[..], &listing.tables[..]) {
                let fault = Fault::data(format!("the Delta table {} has no rows", harmless(&table.to_string_lossy())));
                return Err(fault.help("check that it is the table that you mean").into());
            }
            if let ([], [folder, ..]) = (&listing.files[..], &source.paths[..]) {
                let fault = Fault::data(format!("there are no files in {}", harmless(&folder.to_string_lossy())));
                let help = "names that start with `_` or `.`, or end like `.tmp`, are passed over unless you name the file itself";
                return Err(fault.help(help).into());
            }
            check_flags(&source.paths, &source.options)?;
            for path in listing.files {
                if is_database(&path) {
                    let (name, rows) = fetch(run, &path, &source.options)?;
                    files.push((index, RawFile::spooled(name, absolute(&path)?, rows)));
                    continue;
                }
                let mut file = RawFile::found(run, &path, listing.listed.remove(&path), &shelf)?;
                let shared = if is_remote(&path) { 0 } else { shared };
                file.partitions = match file.in_table() {
                    Some(table) => table.partitions.clone(),
                    None => partitions(normalised(&path)?.parent().into_iter().flatten().skip(shared)),
                };
                file.columns = listing.columns.remove(&path).unwrap_or_default();
                match listing.unread.remove(&path) {
                    Some(reason) => unread.push((file, reason)),
                    None => files.push((index, file)),
                }
            }
            let reason =
                || (true, "unfinished_file", "its name says that it is still being written, so it was not read".into());
            unread.extend(listing.unfinished.iter().filter_map(|path| Some((RawFile::new(run, path).ok()?, reason()))));
        }
        let orders = sources.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { rules, files, unread, met_anonymous_ids: false.into(), orders, are_doubts_settled: false.into() })
    }

    /// Takes a reason, or none, for each file.
    fn pass_over(&mut self, reasons: Vec<Option<Reason>>) {
        for (file, reason) in std::mem::take(&mut self.files).into_iter().zip(reasons) {
            match reason {
                Some(reason) => self.unread.push((file.1, reason)),
                None => self.files.push(file),
            }
        }
    }

    fn pass_over_vendors_repeats(&mut self, run: &Run) {
        let day = |file: &RawFile| ga4_day(file.path.to_str()?).map(|(day, is_early)| (day.to_owned(), is_early));
        let days: std::collections::HashSet<_> =
            self.files.iter().filter_map(|(source, file)| Some((*source, day(file)?))).collect();
        let reasons = self.files.iter().enumerate().map(|(index, (source, file))| {
            let rules = &self.rules[*source];
            // A folder of events may be called `users` too.
            let has_time = || {
                let columns = self.first_columns(run, |it| it.file == index);
                let columns: Vec<&str> = columns.iter().map(AsRef::as_ref).collect();
                rules.wanted.iter().filter(|it| it.role == Role::Time).all(|it| it.is_among(&columns))
            };
            if rules.vendor?.unnamed_event(&file.path) == Some("") && self.files.len() > 1 && !has_time() {
                return Some((false, "no_events", "it holds people and not events, so it was not read".into()));
            }
            let (day, is_early) = day(file).filter(|_| rules.options.preset == Some(Preset::Ga4))?;
            let is_replaced = is_early && days.contains(&(*source, (day, false)));
            is_replaced.then(|| (false, "intraday", "the day's own table is there too, so it was not read".into()))
        });
        self.pass_over(reasons.collect());
    }

    /// The options in force for a source, with the preset that its columns showed.
    pub fn options(&self, source: usize) -> &SourceOptions {
        &self.rules[source].options
    }

    /// Those that are read, in order.
    pub fn files(&self) -> impl Iterator<Item = &RawFile> {
        self.files.iter().map(|(_, file)| file)
    }

    /// Reads only the files that pass.
    pub fn retain(&mut self, mut keeps: impl FnMut(&RawFile) -> bool) {
        self.files.retain(|(_, file)| keeps(file));
    }

    /// Takes the files for one piece of the data, which may lack a column that a flag names and other pieces have.
    pub fn take_as_piece(&mut self) {
        self.rules.iter_mut().for_each(|rules| Arc::make_mut(rules).is_piece = true);
    }

    pub fn has_event_ids(&self) -> bool {
        self.rules.iter().any(|rules| rules.wants(Role::EventId))
    }

    /// It may turn true after a reading has failed with [`MetAnonymousId`].
    pub fn has_anonymous_ids(&self) -> bool {
        self.met_anonymous_ids.load(Relaxed) || self.rules.iter().any(|rules| rules.wants(Role::AnonymousId))
    }

    pub fn has_links(&self) -> bool {
        self.rules.iter().any(|rules| !rules.links.is_empty())
    }

    /// The most columns of order that a batch has.
    pub fn order_columns(&self) -> usize {
        self.rules
            .iter()
            .map(|rules| rules.wanted.iter().filter(|it| it.role == Role::Order).count())
            .max()
            .unwrap_or(0)
    }

    /// Hands every row to one of the sinks, of which each thread makes its own.
    pub fn read<S: Sink>(
        &self,
        run: &Run,
        request: &Request,
        make_sink: impl Fn() -> Result<S> + Sync,
    ) -> Result<(Vec<S>, Reading)> {
        let (pass, origins) = self.pass(run, request.clone(), self.has_anonymous_ids());
        run.progress.begin("reading", self.files().map(|file| file.size).sum());
        let start = || Ok((make_sink()?, Dictionaries::default()));
        let states = each_block(run, &origins, start, |(sink, dictionaries), block| {
            let source = block.plan.origin.source;
            let order = || self.orders[source].get_or_init(|| self.prove_order(run, source));
            Delivery::new(&block, dictionaries, &order).deliver(sink)
        });
        let states =
            states.inspect_err(|error| _ = self.met_anonymous_ids.fetch_or(error.is::<MetAnonymousId>(), Relaxed))?;
        let mut findings = std::mem::take(&mut *lock(&pass.findings));
        if !self.are_doubts_settled.swap(true, Relaxed) {
            self.settle_doubts(run, &findings)?;
        }
        for (file, (is_warning, code, phrase)) in &self.unread {
            findings.remark(*is_warning, code, phrase.clone(), &file.name.as_str().into());
        }
        let sources: Vec<_> = self.rules.iter().enumerate().map(|(index, it)| (&**it, self.place(index))).collect();
        let reading = findings.into_reading(&sources, request.fields.len())?;
        Ok((states.into_iter().map(|(sink, _)| sink).collect(), reading))
    }

    /// Counts the rows of the other ids, for each column that has a doubtful id with many.
    fn settle_doubts(&self, run: &Run, findings: &Findings) -> Result<()> {
        for (&source, found) in &findings.sources {
            let all = &self.rules[source].wanted;
            for (index, wanted) in all.iter().enumerate() {
                let doubtful: Vec<(&str, u64)> = found
                    .odd_ids
                    .iter()
                    .filter(|(id, _)| (id.0, id.1) == (index, Oddity::Doubtful))
                    .map(|(id, rows)| (&*id.2, *rows))
                    .collect();
                if self.rules[source].is_part_of_id(index) || doubtful.iter().all(|(_, rows)| *rows < LEAST_ROWS) {
                    continue;
                }
                let mut origins = self.pass(run, Request::default(), true).1;
                origins.retain(|(_, origin)| origin.source == source);
                let threads = each_block(
                    run,
                    &origins,
                    || Ok(RowCounts::default()),
                    |counts, block| {
                        let mut texts = Texts {
                            block: &block,
                            dictionaries: &mut Dictionaries::default(),
                            found: Vec::new(),
                            odd_ids: [].into(),
                        };
                        texts.ids(index, Rows::All(block.rows))?.iter().for_each(|ids| counts.count(ids));
                        Ok(())
                    },
                )?;
                let mut counts = RowCounts::default();
                threads.into_iter().for_each(|more| counts.merge(more));
                counts.check(wanted.role.flag(), &doubtful)?;
            }
        }
        Ok(())
    }

    /// Looks through all of a field's values for how they are spelt.
    pub fn evidence(&self, run: &Run, field: &str) -> Result<Evidence> {
        let (_, origins) = self.pass(run, Request { fields: vec![field.into()], ..Request::default() }, true);
        let threads = each_block(
            run,
            &origins,
            || Ok(Evidence::default()),
            |evidence, block| {
                let Some(path) = &block.plan.fields[0] else { return Ok(()) };
                evidence.note_all(&block.values(path, Rows::All(block.rows), &mut Dictionaries::default())?);
                Ok(())
            },
        )?;
        Ok(threads.into_iter().fold(Evidence::default(), Evidence::merged))
    }

    /// Of every file that was found, read or not.
    pub fn fingerprints(&self, run: &Run) -> Result<Vec<InputFile>> {
        let unread = self.unread.iter().filter(|(_, reason)| reason.1 != "unfinished_file").map(|(file, _)| file);
        let files: Vec<&RawFile> = self.files().chain(unread).collect();
        let add = |done: &mut Vec<_>, index: usize| {
            done.push((
                index,
                InputFile { path: files[index].path.clone(), fingerprint: files[index].fingerprint(run)? },
            ));
            Ok(())
        };
        let mut all = run.parallel(files.len(), || Ok(Vec::new()), add)?.concat();
        all.sort_by_key(|(index, _)| *index);
        Ok(all.into_iter().map(|(_, file)| file).collect())
    }

    fn pass(&self, run: &Run, request: Request, expects_anonymous_ids: bool) -> (Arc<Pass>, Vec<(&RawFile, Origin)>) {
        let pass = Arc::new(Pass { run: run.clone(), request, findings: Mutex::default(), expects_anonymous_ids });
        let origins = self.files.iter().enumerate();
        let origins = origins
            .map(|(index, (source, file))| (file, Origin::new(&pass, &self.rules[*source], *source, index, file)));
        let origins = origins.collect();
        (pass, origins)
    }

    /// What stops this look at the columns will stop the reading too, and is told then.
    fn first_columns(&self, run: &Run, is_wanted: impl Fn(&Origin) -> bool) -> Vec<Arc<str>> {
        let block = self.first_block(run, is_wanted, Request::default()).ok().flatten();
        block.map_or(Vec::new(), |block| block.plan.columns[..block.columns.len()].to_vec())
    }

    /// The first rows of the first wanted file that has any, with no column in a role.
    pub(crate) fn first_block(
        &self,
        run: &Run,
        is_wanted: impl Fn(&Origin) -> bool,
        request: Request,
    ) -> Result<Option<Block>> {
        for (file, origin) in self.pass(run, request, true).1.into_iter().filter(|(_, origin)| is_wanted(origin)) {
            let mut rules = Rules { is_survey: true, ..Rules::clone(&origin.rules) };
            rules.options.keep.clear();
            rules.wanted.retain(|wanted| wanted.role.is_essential());
            let origin = Origin { wanted: rules.wanted.clone(), rules: Arc::new(rules), ..origin };
            let first =
                |block: Block| Ok(if block.rows == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(block) });
            if let Some(block) = each_block_in_order(file, &origin, first)? {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }

    /// What to call a source's files in a message.
    fn place(&self, source: usize) -> String {
        let mut names = self.files.iter().filter(|(own, _)| *own == source).map(|(_, file)| &file.name);
        match (names.next(), names.next()) {
            (Some(only), None) => only.clone(),
            (Some(first), Some(_)) => format!("{first} and the other files"),
            _ => String::new(),
        }
    }

    /// Looks through a source, in order, for the first date that can be read only one way round.
    fn prove_order(&self, run: &Run, source: usize) -> ProvenOrder {
        let (_, origins) = self.pass(run, Request::default(), true);
        let proof_in = |(file, origin): &(&RawFile, Origin)| {
            let proof = each_block_in_order(file, origin, |block| {
                let times = Delivery::new(&block, &mut Dictionaries::default(), &|| &None)
                    .time_column(Role::Time)?
                    .map(|it| it.0);
                let Some(texts) = times.as_ref().map(to_text).transpose()? else {
                    return Ok(ControlFlow::Continue(()));
                };
                let mut texts = (0..block.rows).filter_map(|row| texts.text(row));
                let proof = texts.find_map(|text| Some((Written::parse(text)?.proven_order()?, text.to_owned())));
                Ok(proof.map_or(ControlFlow::Continue(()), ControlFlow::Break))
            });
            // A file that cannot be read fails the run when its own turn comes.
            proof.ok().flatten()
        };
        origins.iter().filter(|(_, origin)| origin.source == source).find_map(proof_in)
    }
}
