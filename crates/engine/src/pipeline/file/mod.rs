//! The pipeline file: sources, what is done to their events, and any number of named analyses.

mod block;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod tree;

use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::flags::{applied_after, keys};
use eventrail_core::{Fault, Input, StreamOptions, did_you_mean};
use serde_json::{Value, json};

pub use self::block::is_integer;
use crate::aggregate::AggregateOptions;
use crate::list::Question;
use crate::question::input_document;

/// A pipeline file, read and with its variables filled in. Its paths start from the working folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pipeline {
    pub file: PathBuf,
    /// The values that were set from outside, as `--set` gives them.
    pub set: Vec<(String, String)>,
    /// Where its stages write.
    pub output: PathBuf,
    pub input: Input,
    /// The store that its sources are added to, and that its analyses read.
    pub state: Option<PathBuf>,
    /// In the file's order within each kind: funnels, patterns, retention, trends.
    pub analyses: Vec<NamedQuestion>,
    /// Where each source stands in the file.
    #[doc(hidden)]
    pub source_places: Vec<String>,
}

/// One analysis of a pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedQuestion {
    pub name: String,
    pub question: Question,
    /// Its own `where`, `define` and the like, on top of the pipeline's.
    pub events: StreamOptions,
    pub aggregate: AggregateOptions,
    /// Where it stands in the file.
    #[doc(hidden)]
    pub place: String,
}

impl Pipeline {
    /// The analysis of this name.
    pub fn analysis(&self, name: &str) -> Result<&NamedQuestion, Fault> {
        self.analyses.iter().find(|analysis| analysis.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.analyses.iter().map(|analysis| analysis.name.as_str()).collect();
            let help = did_you_mean(name, names.clone()).unwrap_or(format!("its analyses are: {}", names.join(", ")));
            Fault::usage(format!("{} has no analysis named `{name}`", self.file.display())).help(help)
        })
    }

    /// What is done to the events before this analysis sees them.
    pub fn events_for(&self, analysis: &NamedQuestion) -> Result<StreamOptions> {
        applied_after(&self.input.stream, &analysis.events)
    }

    /// The file as it was understood: no variables, no anchors, a list wherever there may be one.
    #[doc(hidden)]
    pub fn document(&self) -> Value {
        let mut document = input_document(&self.input);
        document.extend(self.state.iter().map(|state| ("state".into(), json!(state.to_string_lossy()))));
        for analysis in &self.analyses {
            let mut block = analysis.question.settings();
            block.extend(keys(&analysis.events));
            block.insert("aggregate".into(), keys(&analysis.aggregate).into());
            document.entry(analysis.question.about().section).or_insert(json!({}))[&analysis.name] = block.into();
        }
        document.into()
    }
}
