//! A pipeline as tasks: what each reads, where it writes, and the commands that would do it.

use std::path::PathBuf;

use anyhow::Result;
use eventrail_core::flags::path_word;
use eventrail_core::{Input, flags};

use crate::pipeline::file::{NamedQuestion, Pipeline};

pub(super) const ANALYSES: &str = "analyses";
pub(super) const RESULTS: &str = "results";
const SESSIONS: &str = "sessions";

/// One run of one stage.
pub struct Task<'a> {
    /// Its folder within the pipeline's output: `sessions`, `analyses/NAME` or `results/NAME`. A store lies elsewhere.
    pub id: String,
    /// The task whose output it reads, by its place in the list.
    pub after: Option<usize>,
    pub output: PathBuf,
    pub work: Work<'a>,
}

pub enum Work<'a> {
    Sessionize(Input),
    /// The task's output is a store, which this input is added to.
    Store(Input),
    Ask(&'a NamedQuestion, Input),
    Aggregate(&'a NamedQuestion, PathBuf),
}

/// The tasks that these analyses need, each after the one that it reads. No names means all.
pub fn pipeline_tasks<'a>(pipeline: &'a Pipeline, names: &[String]) -> Result<Vec<Task<'a>>> {
    names.iter().try_for_each(|name| pipeline.analysis(name).map(drop))?;
    let chosen = pipeline.analyses.iter().filter(|analysis| names.is_empty() || names.contains(&analysis.name));
    let task = |id: String, after, work| Task { output: pipeline.output.join(&id), id, after, work };
    let mut tasks = Vec::new();
    if pipeline.analyses.is_empty() || chosen.clone().any(|analysis| !analysis.question.analysis().is_alone()) {
        let input = pipeline.input.clone();
        tasks.push(match pipeline.state.clone() {
            Some(output) => Task { output, ..task(SESSIONS.into(), None, Work::Store(input)) },
            None => task(SESSIONS.into(), None, Work::Sessionize(input)),
        });
    }
    let first = tasks.len();
    for analysis in chosen.clone() {
        let after = (!analysis.question.analysis().is_alone()).then_some(0);
        let mut input = after.map_or_else(|| pipeline.input.clone(), |sessions| Input::new([&tasks[sessions].output]));
        input.stream = pipeline.events_for(analysis)?;
        input.inherits_nothing = after.is_none() || pipeline.state.is_some();
        tasks.push(task(format!("{ANALYSES}/{}", analysis.name), after, Work::Ask(analysis, input)));
    }
    for (asked, analysis) in (first..).zip(chosen) {
        let work = Work::Aggregate(analysis, tasks[asked].output.clone());
        tasks.push(task(format!("{RESULTS}/{}", analysis.name), Some(asked), work));
    }
    Ok(tasks)
}

impl<'a> Task<'a> {
    /// The binary that does it.
    pub fn program(&self) -> &'static str {
        match &self.work {
            Work::Sessionize(_) | Work::Store(_) => "sessionize",
            Work::Ask(analysis, _) => analysis.question.program(),
            Work::Aggregate(..) => "aggregate",
        }
    }

    pub fn analysis(&self) -> Option<&'a NamedQuestion> {
        match self.work {
            Work::Sessionize(_) | Work::Store(_) => None,
            Work::Ask(analysis, _) | Work::Aggregate(analysis, _) => Some(analysis),
        }
    }

    /// Its command, with every setting as a flag where flags can say it.
    pub fn plain_command(&self, pipeline: &Pipeline) -> Vec<String> {
        let arguments = match &self.work {
            Work::Sessionize(input) | Work::Store(input) => flags::input_words(input),
            Work::Ask(analysis, input) => {
                flags::input_words(input).map(|words| [words, analysis.question.flags()].concat())
            }
            Work::Aggregate(analysis, folder) => {
                Some([vec![path_word(folder)], flags::words(&analysis.aggregate)].concat())
            }
        };
        arguments.map_or_else(|| self.command(pipeline), |arguments| self.with_output(arguments))
    }

    /// Its command, taking its settings from the pipeline file.
    pub fn command(&self, pipeline: &Pipeline) -> Vec<String> {
        let mut arguments = match &self.work {
            Work::Ask(_, input) if self.after.is_some() => vec![path_word(&input.sources[0].paths[0])],
            Work::Aggregate(_, folder) => vec![path_word(folder)],
            _ => Vec::new(),
        };
        arguments.extend(["--pipeline".into(), path_word(&pipeline.file)]);
        arguments.extend(self.analysis().into_iter().flat_map(|analysis| ["--name".into(), analysis.name.clone()]));
        arguments.extend(pipeline.set.iter().flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]));
        self.with_output(arguments)
    }

    fn with_output(&self, arguments: Vec<String>) -> Vec<String> {
        let flag = if matches!(self.work, Work::Store(_)) { "--state" } else { "-o" };
        [vec![self.program().into()], arguments, vec![flag.into(), path_word(&self.output)]].concat()
    }
}
