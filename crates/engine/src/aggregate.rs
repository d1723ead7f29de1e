//! The aggregate stage: result tables and a summary, from the folders of one analysis.

use std::path::PathBuf;

use anyhow::{Context, Result};
use eventrail_core::flags::keys;
use eventrail_core::{Run, StreamOptions, format_time};
use eventrail_schema::{AGGREGATE, Manifest};
use eventrail_stage::{AggregatorOptions, Destination, Outcome, Rounds, Shards};
use serde::{Deserialize, Serialize};

use crate::list::{Kind, Question};
use crate::summary::{SUMMARY, summary};

/// The key among a manifest's facts of the name that a pipeline gave the analysis.
pub(crate) const NAME: &str = "name";

/// What `aggregate` works out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct AggregateOptions {
    /// Which tables are made, and how long they may be. Every analysis is given these.
    #[command(flatten)]
    #[serde(flatten)]
    pub funnel: AggregatorOptions,
    /// The analysis's name in `summary.json`; by default the first folder's.
    #[arg(skip)]
    #[serde(skip)]
    pub name: Option<String>,
    /// What the manifest would have said, for folders that have none.
    #[arg(skip)]
    #[serde(skip)]
    pub asked: Option<(Question, StreamOptions)>,
    #[doc(hidden)]
    #[arg(skip)]
    #[serde(skip)]
    pub rounds: Rounds,
}

impl AggregateOptions {
    /// Those that some results were made with.
    pub(crate) fn of(results: &Manifest) -> Result<Self> {
        let funnel = results.facts.get(AGGREGATE).map(AggregatorOptions::deserialize).transpose()?.unwrap_or_default();
        let name = results.facts.get(NAME).and_then(|name| Some(name.as_str()?.into()));
        Ok(Self { funnel, name, ..Self::default() })
    }
}

/// Works out the result tables of an analysis, from one folder or from several over different users.
///
/// Folders whose settings or data's end differ are refused, and so are folders that share users.
pub fn aggregate(
    run: &Run,
    folders: &[PathBuf],
    options: &AggregateOptions,
    destination: &Destination,
) -> Result<Outcome> {
    let asked = options.asked.as_ref().map(|(question, stream)| {
        let mut manifest = Manifest::new(question.program());
        (manifest.settings, manifest.stream) = (question.settings(), stream.clone());
        manifest.receipt.as_of = stream.end().map(format_time);
        manifest
    });
    let about = |program: &str| Some(Kind::of_program(program)?.about);
    let (shards, mut manifest) = Shards::open(run, folders, &options.rounds, asked.as_ref(), about)?;
    let question = Question::of(&manifest)?.context("shards are of an analysis")?;
    let output = destination.open(run)?;
    output.check_spares(folders.iter().map(PathBuf::as_path))?;
    let tables = question.analysis().aggregate(run, &shards, &options.funnel, &mut manifest)?;
    let headline = tables.first().context("an analysis has a headline")?.1.clone();
    tables.iter().try_for_each(|(name, rows)| output.write(name, rows))?;
    if output.is_kept() {
        let first = || manifest.inputs[0].path.file_name().unwrap_or_default().display().to_string();
        output
            .document(SUMMARY, &summary(&options.name.clone().unwrap_or_else(first), &question, &manifest, &tables)?)?;
    }
    manifest.facts.insert(KIND.into(), question.kind().into());
    manifest.facts.extend(options.name.clone().map(|name| (NAME.into(), name.into())));
    manifest.facts.insert(AGGREGATE.into(), keys(&options.funnel).into());
    manifest.stage = AGGREGATE.into();
    Outcome::commit(run, output, manifest, headline)
}

const KIND: &str = "kind";

impl Kind {
    /// The analysis whose results `aggregate` returned.
    pub fn of_results(outcome: &Outcome) -> Option<&'static Self> {
        crate::list::KINDS
            .iter()
            .find(|kind| outcome.manifest.facts.get(KIND).is_some_and(|own| own == kind.about.kind))
    }
}
