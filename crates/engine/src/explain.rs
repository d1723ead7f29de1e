//! Why one user was counted as they were in a stored analysis.

use std::path::Path;

use anyhow::Result;
use eventrail_core::{Fault, Input, Run};
use eventrail_schema::{AGGREGATE, MANIFEST};
use eventrail_stage::Explained;
use eventrail_store::Folder;

use crate::list::Question;

/// Runs a question's counting code on one user. There are no rows if the input does not hold them.
#[doc(hidden)]
pub fn explain_question(run: &Run, input: &Input, question: &Question, user: &str) -> Result<Explained> {
    question.analysis().explain(run, input, user, None)
}

/// Why the user who has this id was counted as they were in a folder. Its input must still be there, unchanged.
pub fn explain(run: &Run, folder: &Path, user: &str) -> Result<Explained> {
    let opened = Folder::open(folder)?;
    opened.check_is_one_output()?;
    let refusal = |cause: String| {
        Fault::usage(format!("cannot explain {}", folder.display()))
            .cause(cause)
            .help("name a folder that an analysis or aggregate wrote with -o")
    };
    let manifest = opened.manifest().ok_or_else(|| refusal(format!("it has no {MANIFEST}")))?;
    if manifest.stage != AGGREGATE {
        let question = Question::of(manifest)?.ok_or_else(|| refusal(format!("{} wrote it", manifest.stage)))?;
        let mut input = manifest.input.clone();
        // Format 1 ignored the rows after its end, and one user's rows may not show where that was.
        if manifest.format_version == 1 {
            input.stream.as_of = manifest.stream.as_of;
        }
        return question.analysis().explain(run, &input, user, Some(manifest));
    }
    let mut explained = Err(refusal("it lists no input".into()).into());
    for shard in &manifest.inputs {
        if Folder::open(&shard.path)?.fingerprint().unwrap_or_default() != shard.fingerprint {
            let fault =
                Fault::data(format!("{} has changed since {} was made", shard.path.display(), folder.display()));
            return Err(fault.help("run aggregate again, and explain its new output").into());
        }
        explained = explain(run, &shard.path, user);
        if !explained.as_ref().is_ok_and(|explained| explained.rows.num_rows() == 0) {
            break;
        }
    }
    explained
}
