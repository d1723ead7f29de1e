//! Where batches of rows in no order come from: raw files, or a store that kept them as they were read.

use std::sync::Arc;

use anyhow::Result;
use eventrail_core::{Evidence, Run, SourceOptions};
use eventrail_schema::InputFile;
use eventrail_source::{Reader, Reading, Request, Sink};

use crate::state::Store;

pub enum Feed {
    Files(Reader),
    Store(Arc<Store>),
}

/// Both kinds have a method of this name, which does the same.
macro_rules! either {
    ($feed:expr, $($call:tt)+) => {
        match $feed {
            Feed::Files(reader) => reader.$($call)+,
            Feed::Store(store) => store.$($call)+,
        }
    };
}

impl Feed {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Files(reader) => reader.files().map(|file| file.size).sum(),
            Self::Store(store) => store.bytes(),
        }
    }

    pub fn shows_erased(&self) -> bool {
        matches!(self, Self::Store(store) if store.shows_erased)
    }

    pub fn options(&self, source: usize) -> &SourceOptions {
        either!(self, options(source))
    }

    pub fn has_event_ids(&self) -> bool {
        either!(self, has_event_ids())
    }

    pub fn has_anonymous_ids(&self) -> bool {
        either!(self, has_anonymous_ids())
    }

    pub fn has_links(&self) -> bool {
        either!(self, has_links())
    }

    pub fn order_columns(&self) -> usize {
        either!(self, order_columns())
    }

    pub fn read<S: Sink>(
        &self,
        run: &Run,
        request: &Request,
        make_sink: impl Fn() -> Result<S> + Sync,
    ) -> Result<(Vec<S>, Reading)> {
        either!(self, read(run, request, make_sink))
    }

    pub fn evidence(&self, run: &Run, field: &str) -> Result<Evidence> {
        either!(self, evidence(run, field))
    }

    pub fn fingerprints(&self, run: &Run) -> Result<Vec<InputFile>> {
        match self {
            Self::Files(reader) => reader.fingerprints(run),
            Self::Store(store) => Ok(vec![store.as_input()?]),
        }
    }
}
