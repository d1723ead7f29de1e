//! `--pipeline`, `--name` and `--set`: a stage's settings from a pipeline file, with its flags laid over them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::flags::overlaid;
use eventrail_core::{Fault, Input, Source, SourceOptions, StreamOptions};
use eventrail_engine::spec::NamedQuestion;
use eventrail_engine::{AggregateOptions, Kind, Pipeline, Question};
use eventrail_explore::QuestionFile;
use eventrail_schema::events::{EVENTS, SESSION};
use eventrail_store::Folder;

#[derive(clap::Args)]
#[command(next_help_heading = "Pipeline file", about = None, long_about = None)]
pub struct PipelineArgs {
    /// Take the sources and settings from this pipeline file; flags win
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// The analysis in that file [default: its only one of this kind]
    #[arg(long, value_name = "ANALYSIS", requires = "pipeline")]
    name: Option<String>,
    /// Give a variable of that file its value; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, requires = "pipeline")]
    set: Vec<(String, String)>,
}

/// A pipeline file as a command's argument.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct PipelineFileArgs {
    /// A pipeline file, in YAML
    #[arg(value_name = "FILE", required = true)]
    file: Option<PathBuf>,
    /// The folder that the stages write to [default: the file's `output`, or out/NAME for NAME.yaml]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Give a variable of the file its value; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    set: Vec<(String, String)>,
    /// Only this analysis; repeatable [default: all]
    #[arg(long = "name", value_name = "ANALYSIS")]
    pub names: Vec<String>,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it like date=2025-01-31")
}

impl PipelineFileArgs {
    pub fn load(&self) -> Result<Pipeline> {
        let mut pipeline = Pipeline::load(self.file.as_deref().unwrap_or(Path::new("")), &self.set)?;
        pipeline.output = self.output.clone().unwrap_or(pipeline.output);
        Ok(pipeline)
    }
}

impl PipelineArgs {
    fn load(&self) -> Result<Option<Pipeline>, Fault> {
        self.pipeline.as_ref().map(|file| Pipeline::load(file, &self.set)).transpose()
    }

    /// The analysis that `--name` names, or else the only one that `program` answers. No program means any.
    fn chosen<'a>(&self, pipeline: &'a Pipeline, program: Option<&str>) -> Result<Option<&'a NamedQuestion>, Fault> {
        let fits = |analysis: &&NamedQuestion| program.is_none_or(|program| analysis.question.program() == program);
        if let Some(name) = &self.name {
            let analysis = pipeline.analysis(name)?;
            let (kind, other) = (analysis.question.kind(), analysis.question.program());
            let misfit = Fault::usage(format!("`{name}` is a {kind} analysis")).help(format!("run it with `{other}`"));
            return Some(analysis).filter(fits).map(Some).ok_or(misfit);
        }
        let fitting: Vec<&NamedQuestion> = pipeline.analyses.iter().filter(fits).collect();
        if fitting.len() > 1 {
            let names: Vec<&str> = fitting.iter().map(|analysis| analysis.name.as_str()).collect();
            return Err(Fault::usage(format!("{} has several such analyses", pipeline.file.display()))
                .help(format!("give --name with one of: {}", names.join(", "))));
        }
        Ok(fitting.first().copied())
    }

    /// The input of a command that asks no question.
    pub fn input(&self, flags: Input) -> Result<Input> {
        let Some(pipeline) = self.load()? else { return Ok(flags) };
        let analysis = self.name.as_ref().map(|name| pipeline.analysis(name)).transpose()?;
        input_under(flags, &pipeline, analysis)
    }

    /// As [`Self::input`], but the file's store if it has one and no path is given.
    pub fn events(&self, flags: Input) -> Result<Input> {
        let state = self.state(&flags)?;
        self.input(reading(flags, state))
    }

    /// The file's store, unless paths are given in place of its sources.
    pub fn state(&self, flags: &Input) -> Result<Option<PathBuf>> {
        Ok(self.load()?.and_then(|pipeline| pipeline.state).filter(|_| flags.sources[0].paths.is_empty()))
    }

    pub fn is_given(&self) -> bool {
        self.pipeline.is_some()
    }

    /// The explorer's input, and the file that keeps its questions. With an INPUT, that need not be there yet.
    pub fn explored(&self, flags: Input) -> Result<(Input, Option<QuestionFile>)> {
        let Some(path) = self.pipeline.clone() else { return Ok((flags, None)) };
        eventrail_place::require_disk(&path, "--pipeline")?;
        if !flags.sources[0].paths.is_empty() && path.symlink_metadata().is_err() {
            return Ok((flags, Some(QuestionFile { path, pipeline: None })));
        }
        Ok((self.events(flags)?, Some(QuestionFile { path, pipeline: self.load()? })))
    }

    pub fn asked(&self, input: Input, kind: &Kind, flags: Question) -> Result<(Input, Question)> {
        let Some(pipeline) = self.load()? else { return Ok((input, flags)) };
        let analysis = self.chosen(&pipeline, Some(kind.about.program))?;
        let settings = analysis.map(|analysis| analysis.question.settings()).unwrap_or_default();
        let question = kind.question(overlaid(&settings, &flags.settings())?)?;
        let state = self.state(&input)?.filter(|_| !question.analysis().is_alone());
        let mut input = input_under(reading(input, state), &pipeline, analysis)?;
        input.inherits_nothing |= question.analysis().is_alone() && analysis.is_some();
        Ok((input, question))
    }

    pub fn aggregate_options(&self, flags: AggregateOptions) -> Result<AggregateOptions> {
        let Some(pipeline) = self.load()? else { return Ok(flags) };
        let Some(analysis) = self.chosen(&pipeline, None)? else { return Ok(flags) };
        let mut options = overlaid(&analysis.aggregate, &flags)?;
        options.name = Some(analysis.name.clone());
        options.asked = Some((analysis.question.clone(), pipeline.events_for(analysis)?));
        Ok(options)
    }
}

fn reading(mut flags: Input, state: Option<PathBuf>) -> Input {
    flags.sources[0].paths.extend(state);
    flags
}

fn input_under(flags: Input, pipeline: &Pipeline, analysis: Option<&NamedQuestion>) -> Result<Input> {
    let mut stream: StreamOptions = analysis.map_or(Ok(pipeline.input.stream.clone()), |it| pipeline.events_for(it))?;
    let mut sources = pipeline.input.sources.clone();
    let Source { paths, options, .. } = &flags.sources[0];
    if !paths.is_empty() {
        let home = sources[0].home.take();
        sources = vec![Source::new(paths, options_for(paths, pipeline)?)];
        sources[0].home = home;
    }
    // Of the two ways to end a session, the flag's wins.
    stream.gap = stream.gap.filter(|_| options.session_id.is_none());
    for source in &mut sources {
        source.options.session_id = source.options.session_id.take().filter(|_| flags.stream.gap.is_none());
        source.options = overlaid(&source.options, options)?;
    }
    let mut input = Input::joining(sources, overlaid(&stream, &flags.stream)?);
    input.inherits_nothing = pipeline.state.is_some();
    Ok(input)
}

/// How to read the paths that were given in place of the file's sources.
fn options_for(paths: &[PathBuf], pipeline: &Pipeline) -> Result<SourceOptions, Fault> {
    let has_sessions = |path: &PathBuf| {
        let schema = Folder::open(path).and_then(|folder| folder.table(EVENTS)?.schema());
        schema.is_ok_and(|schema| schema.index_of(SESSION).is_ok())
    };
    let first = &pipeline.input.sources[0].options;
    if paths.iter().all(|path| Folder::is_ours(path)) {
        Ok(SourceOptions::default())
    } else if paths.iter().all(has_sessions) {
        // Another program wrote these, so no manifest says how ties are ordered.
        let mut options = SourceOptions::default();
        options.order = first.order.clone();
        Ok(options)
    } else if pipeline.input.sources.iter().all(|source| source.options == *first) {
        Ok(first.clone())
    } else {
        Err(Fault::usage(format!("it is unclear how to read {}", paths[0].display()))
            .cause(format!("the sources of {} are each read in their own way", pipeline.file.display()))
            .help("leave out INPUT to read those sources, or make a source's path a ${variable} and --set it"))
    }
}
