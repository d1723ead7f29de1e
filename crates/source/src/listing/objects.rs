//! Lists objects by the rules for files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::Fault;
use eventrail_core::words::harmless;
use eventrail_place::{Object, bucket, is_bucket};
use eventrail_schema::{MANIFEST, Manifest, uploaded};

use super::logs::{Log, is_delta_table};
use super::{Listing, WILDCARDS, is_hidden, no_match, not_a_glob, shows};
use crate::files::listed;

impl Listing {
    pub(super) fn add_remote(&mut self, path: &Path) -> Result<()> {
        let text = path.to_string_lossy();
        match Object::probe(path)? {
            found if !is_bucket(path) => self.add_object(path.into(), found),
            // An empty object may stand in for a folder.
            Some(object) if object.size > 0 => self.add_object(object.path.clone(), Some(object)),
            _ if is_delta_table(path)? => self.add_table(path)?,
            _ => {
                let is_glob = text.contains(WILDCARDS);
                if self.add_below(path, |it| it == path)? || (is_glob && self.add_remote_matches(&text)?) {
                    return Ok(());
                }
                let absent = Fault::data(format!("cannot open {}", harmless(&text)))
                    .cause("the bucket has no such key, and none below it")
                    .help("check its spelling; `*` matches the rest of a name");
                let object = Object::find(path)?.ok_or_else(|| if is_glob { no_match(&text) } else { absent })?;
                self.add_object(object.path.clone(), Some(object));
            }
        }
        Ok(())
    }

    /// With no object, it is a file on the web that can only be streamed.
    fn add_object(&mut self, path: PathBuf, object: Option<Object>) {
        if self.seen.insert(path.clone()) {
            self.listed.extend(object.map(|object| (path.clone(), listed(object))));
            self.files.push(path);
        }
    }

    fn add_remote_matches(&mut self, text: &str) -> Result<bool> {
        let pattern = glob::Pattern::new(text.trim_end_matches('/')).map_err(|error| not_a_glob(text, &error))?;
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let literal = text.split(WILDCARDS).next().unwrap_or_default();
        let (folder, shows) = (literal.rsplit_once('/').map_or(literal, |(folder, _)| folder), shows(text));
        self.add_below(Path::new(folder), |path| pattern.matches_with(&path.to_string_lossy(), options) && shows(path))
    }

    /// Adds what is named, and what lies in a folder that is. False if nothing is named.
    fn add_below(&mut self, folder: &Path, is_named: impl Fn(&Path) -> bool) -> Result<bool> {
        let (objects, mut has_named) = (bucket::list(folder)?, false);
        let logs: HashMap<PathBuf, Log> = objects.iter().filter_map(|object| Log::holding(&object.path)).collect();
        for object in objects {
            let mut is_visible = true;
            let mut above = object.path.ancestors().take_while(|above| above.starts_with(folder));
            let Some(named) = above.find(|above| {
                let is_found = is_named(above);
                is_visible &= is_found || !above.file_name().is_some_and(|name| is_hidden(&name.to_string_lossy()));
                is_found
            }) else {
                continue;
            };
            has_named = true;
            let is_table = |above: &&Path| logs.get(*above) == Some(&Log::DELTA);
            let is_reached = |table: &&Path| {
                let below = table.strip_prefix(named);
                below.is_ok_and(|below| !below.iter().any(|name| is_hidden(&name.to_string_lossy())))
            };
            match object.path.ancestors().filter(is_table).find(is_reached) {
                Some(table) => self.add_table(table)?,
                None if is_visible => self.add_object(object.path.clone(), Some(object)),
                None => {}
            }
        }
        self.searched.push((folder.into(), logs));
        Ok(has_named)
    }

    /// A table of ours may be read as raw files, and may have a failed run's files among its own.
    pub(super) fn leave_out_unlisted_uploads(&mut self) -> Result<()> {
        let is_upload = |file: &&PathBuf| is_bucket(file) && uploaded::is_marked(file);
        let (mut outputs, mut listed) = (HashSet::new(), HashSet::new());
        for file in self.files.iter().filter(is_upload) {
            let is_partition = |above: &&Path| above.file_name().is_some_and(|it| it.to_string_lossy().contains('='));
            let table = file.ancestors().skip(1).find(|above| !is_partition(above));
            let output = table.and_then(Path::parent).filter(|output| is_bucket(output));
            let output = output.ok_or_else(|| uploaded::unfinished(file))?;
            if outputs.insert(output) {
                let text = eventrail_place::read(&output.join(MANIFEST))?;
                let manifest = text.and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
                let tables = manifest.ok_or_else(|| uploaded::unfinished(file))?.tables.into_values();
                listed.extend(tables.flat_map(|table| table.files).map(|file| output.join(file.path)));
            }
        }
        self.files.retain(|file| !is_upload(&file) || listed.contains(file));
        Ok(())
    }
}
