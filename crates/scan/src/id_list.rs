//! The ids in a table of users, for a list that is short enough to hold.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use eventrail_core::words::unguarded;
use eventrail_core::{Run, SourceOptions, Zone};
use eventrail_source::{Batch, Reader, Request, Sink};

struct Ids(BTreeSet<String>);

impl Sink for Ids {
    fn batch(&mut self, batch: &Batch<'_>) -> Result<()> {
        self.0.extend(
            batch.usable.set_indices().filter_map(|row| batch.users.text(row)).map(unguarded).map(String::from),
        );
        Ok(())
    }
}

pub fn ids_in(run: &Run, path: &Path, column: Option<&str>) -> Result<BTreeSet<String>> {
    let reader = Reader::open_table(run, path, &SourceOptions::default(), &Zone::default(), column, None)?;
    let (threads, _) = reader.read(run, &Request::default(), || Ok(Ids(BTreeSet::new())))?;
    Ok(threads.into_iter().flat_map(|ids| ids.0).collect())
}
