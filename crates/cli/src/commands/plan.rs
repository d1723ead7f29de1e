use anyhow::Result;
use eventrail_core::Fault;
use eventrail_core::flags::path_word;
use eventrail_core::words::harmless;
use eventrail_engine::{Pipeline, Task, pipeline_tasks, task_keys};
use serde_json::{Value, json};

use super::run::REPORT;
use crate::from_pipeline::PipelineFileArgs;
use crate::print::{to_stdout, write_stdout};

/// Print a pipeline file's tasks as JSON, for an orchestrator
///
/// Each task has an id, the ids that it must come after, its output and its command. `pipeline` is the file as it was
/// understood, with its variables filled in. Nothing is run, and no source need exist yet.
#[derive(clap::Args)]
#[command(after_help = "Example:
  eventrail plan pipelines/mobile.yaml --set date=2025-03-04
  eventrail plan --schema > pipeline.schema.json")]
pub struct Args {
    #[command(flatten)]
    pipeline: PipelineFileArgs,
    /// Print the JSON Schema of pipeline files, for an editor
    #[arg(long, exclusive = true)]
    schema: bool,
    /// Print the tasks as the words that pipelines/pipeline.mk reads
    #[arg(long, hide = true)]
    make: bool,
}

pub fn run(args: Args) -> Result<()> {
    if args.schema {
        return print_json(&Pipeline::json_schema());
    }
    let pipeline = args.pipeline.load()?;
    let tasks = pipeline_tasks(&pipeline, &args.pipeline.names)?;
    if args.make {
        return to_stdout(&for_make(&pipeline, &tasks)?);
    }
    let listed = tasks.iter().map(|task| {
        let after: Vec<&str> = task.after.iter().map(|&before| tasks[before].id.as_str()).collect();
        json!({ "id": task.id, "after": after, "output": task.output, "command": task.command(&pipeline) })
    });
    let mut listed: Vec<Value> = listed.collect();
    let results: Vec<&Task<'_>> = tasks.iter().filter(|task| task.program() == "aggregate").collect();
    if !results.is_empty() {
        let output = pipeline.output.join(REPORT);
        let folders = results.iter().map(|task| path_word(&task.output));
        let command = ["eventrail".into(), "report".into()].into_iter().chain(folders);
        let command: Vec<String> = command.chain(["-o".into(), path_word(&output)]).collect();
        let after: Vec<&str> = results.iter().map(|task| task.id.as_str()).collect();
        listed.push(json!({ "id": "report", "after": after, "output": output, "command": command }));
    }
    print_json(&json!({ "output": pipeline.output, "tasks": listed, "pipeline": pipeline.document() }))
}

fn print_json(json: &Value) -> Result<()> {
    write_stdout(|out| Ok(writeln!(out, "{json:#}")?))
}

/// The output folder, the store, and then `ID:STAGE:AFTER:KEY` for each task. `-` stands for no store, and for no task.
fn for_make(pipeline: &Pipeline, tasks: &[Task<'_>]) -> Result<String> {
    eventrail_place::require_disk(&pipeline.output, "Make")?;
    let folders = [path_word(&pipeline.output), pipeline.state.as_deref().map_or("-".into(), path_word)];
    if folders.iter().any(|folder| harmless(folder) != *folder) {
        return Err(Fault::usage("Make cannot pass on a folder's name that has a control character")
            .help("give another OUT=, or another `state`")
            .into());
    }
    let words = tasks.iter().zip(task_keys(pipeline, tasks)?).map(|(task, key)| {
        let after = task.after.map_or("-", |before| &tasks[before].id);
        format!("{}:{}:{after}:{key}", task.id, task.program().to_uppercase())
    });
    Ok(folders.into_iter().chain(words).collect::<Vec<_>>().join("\n"))
}
