//! Tells what an input is: raw files, a store, a folder that `sessionize` wrote, or another program's stand-in for one.

use std::path::Path;

use anyhow::Result;
use eventrail_core::{Fault, Input, Run, Source, SourceOptions};
use eventrail_schema::events::{EVENT, EVENTS, SESSION, SESSIONIZE, TIME, USER_ID};
use eventrail_store::{Folder, StoredFile};

use crate::state::Store;

pub enum Origin {
    Raw,
    Store(Box<Store>),
    Prepared(Box<Folder>),
    /// An `events` table with no manifest, to be read as raw files are.
    Foreign(Box<Source>),
}

impl Origin {
    pub fn of(run: &Run, input: &Input) -> Result<Self> {
        let paths: Vec<_> = input.sources.iter().flat_map(|it| it.paths.iter().map(move |path| (it, path))).collect();
        let Some(&(source, first)) = paths.first() else {
            return Err(Fault::usage("there is no input").help("name a file, a folder or a glob").into());
        };
        for (_, ours) in paths.iter().filter(|(source, _)| source.listed.is_none()) {
            if !Folder::is_surely_ours(ours)? {
                continue;
            }
            if paths.len() > 1 {
                let fault = Fault::usage(format!("{} cannot be read together with other input", ours.display()));
                let fault = fault.cause("it is a stage's output, and a user's rows must all be in one such folder");
                let help = "sessionize all the raw files in one run; or, if the folders hold different users, \
                    run the stage on each and give the results to aggregate";
                return Err(fault.help(help).into());
            }
            return Ok(match Store::open(run, ours)? {
                Some(store) => Self::Store(store.into()),
                None => Self::Prepared(Box::new(prepared(ours)?)),
            });
        }
        if source.listed.is_some() {
            return Ok(Self::Raw);
        }
        paths.iter().try_for_each(|(_, path)| verify_if_our_table(path))?;
        Ok(foreign(first, &source.options).filter(|_| paths.len() == 1).unwrap_or(Self::Raw))
    }
}

fn prepared(path: &Path) -> Result<Folder> {
    let folder = Folder::open(path)?;
    match folder.manifest().map(|manifest| &manifest.stage) {
        Some(stage) if stage != SESSIONIZE => {
            let fault = Fault::usage(format!("{} holds the output of {stage}, and not events", path.display()));
            Err(fault
                .help("name raw files or sessionize's output; to read one table here as events, name its folder")
                .into())
        }
        _ => Ok(folder),
    }
}

/// The readers of raw files know nothing of our checksums.
fn verify_if_our_table(path: &Path) -> Result<()> {
    Folder::table_at(path)?.iter().flat_map(|table| &table.files).try_for_each(StoredFile::verify)
}

/// None unless the folder holds a Parquet table `events` with the documented columns, and no flag names others.
fn foreign(path: &Path, given: &SourceOptions) -> Option<Origin> {
    const FIXED: [&str; 4] = [USER_ID, TIME, EVENT, SESSION];
    let schema =
        eventrail_place::is_folder(&path.join(EVENTS)).then(|| Folder::open(path)?.table(EVENTS)?.schema())?.ok()?;
    if !FIXED.iter().all(|name| schema.index_of(name).is_ok()) {
        return None;
    }
    // Flags that describe the raw files, as a pipeline's do, say nothing of this table.
    let mut options = SourceOptions::default();
    (options.user, options.time, options.event) = (vec![USER_ID.into()], vec![TIME.into()], Some(EVENT.into()));
    (options.session_id, options.null) = (Some(SESSION.into()), vec!["none".into()]);
    options.order = given.order.iter().filter(|name| schema.index_of(name).is_ok()).cloned().collect();
    let names = schema.fields().iter().map(|field| field.name());
    options.keep = names.filter(|name| !FIXED.contains(&name.as_str()) && !name.starts_with('_')).cloned().collect();
    let is_ours = |name: &String, ours: &str| name == ours || schema.index_of(name).is_err();
    if !(given.user.iter().all(|it| is_ours(it, USER_ID)) && given.event.iter().all(|it| is_ours(it, EVENT))) {
        return None;
    }
    if options.keep.is_empty() {
        options.keep.push("none".into());
    }
    Some(Origin::Foreign(Box::new(Source::new([path.join(EVENTS)], options))))
}
