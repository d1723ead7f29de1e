//! What days cannot hold exactly.

use anyhow::Result;
use eventrail_core::time::Clocks;
use eventrail_core::{Fault, Input, Spelling, StreamOptions};
use eventrail_expr::{parse, split_definition, split_derivation};
use eventrail_schema::Manifest;
use eventrail_schema::events::{SESSION, STORE, USER_ID};
use eventrail_stage::MetricKind;
use eventrail_store::Folder;

use super::fixed::{Fixed, NONE};
use crate::named::Named;
use crate::options::RetentionOptions;
use crate::track::combines;

const MANY_FILES: &str = "a user's rows lie in many files";

fn refusal(what: &str, cause: &str, help: &str) -> Fault {
    Fault::usage(format!("{what} cannot be used with --state")).cause(cause).help(help)
}

pub fn check_flags(input: &Input, options: &RetentionOptions) -> Result<(), Fault> {
    let has_event_ids = input.sources.iter().any(|it| !it.options.event_id.is_empty() && it.options.event_id != [NONE]);
    let refused = [
        (options.rolling, "--rolling", "its periods do not begin at midnight", "leave out --rolling, or --state"),
        (
            has_event_ids,
            "--event-id",
            "a repeat may lie in another file",
            "drop repeats with `sessionize` and give its output, or run without --state",
        ),
        (
            input.stream.max_user_events.is_some(),
            "--max-user-events",
            MANY_FILES,
            "leave known bots out with --except-users, or run without --state",
        ),
        (
            input.stream.attributes.is_some(),
            "--attributes",
            "the table can change after a day was stored",
            "take starts and groups from it with --users, or run without --state",
        ),
    ];
    if let Some((_, flag, cause, help)) = refused.into_iter().find(|refused| refused.0) {
        return Err(refusal(flag, cause, help));
    }
    let is_kept = |kind| combines(kind) || matches!(kind, MetricKind::Distinct | MetricKind::Ratio);
    options.metric.iter().find(|metric| !is_kept(metric.kind)).map_or(Ok(()), |metric| {
        let cause = format!("a state keeps days, from which `{}` cannot be worked out", metric.kind.name());
        Err(refusal(
            &format!("--metric {metric}"),
            &cause,
            "use count, users, sum, min, max, distinct or ratio, or run without --state",
        ))
    })
}

/// Refuses an expression that needs more than its own row. With `has_ids`, a row's user is not known from it alone.
pub fn check_expressions(fixed: &Fixed, has_ids: bool) -> Result<(), Fault> {
    let (StreamOptions { filter, define, derive, .. }, question) = (&fixed.stream, &fixed.question);
    let mut all: Vec<(&str, &str)> = filter.iter().map(|text| ("--where", text.as_str())).collect();
    all.extend(question.start_where.as_deref().map(|text| ("--start-where", text)));
    all.extend(define.iter().filter_map(|text| Some(("--define", split_definition(text).ok()?.1))));
    all.extend(derive.iter().filter_map(|text| Some(("--derive", split_derivation(text).ok()?.1))));
    let check = |flag: &str, names: &[String]| {
        let has = |wanted| names.iter().any(|name| name == wanted);
        if has(SESSION) {
            return Err(refusal(&format!("{flag} on `session`"), MANY_FILES, "run without --state"));
        }
        let help = "name users with --only-users or --except-users, or run without --state";
        let of_users = refusal(&format!("{flag} on `user_id`"), "a later file can change whose a row is", help);
        if has_ids && has(USER_ID) { Err(of_users) } else { Ok(()) }
    };
    for (flag, text) in all {
        let mut named = Named(Vec::new(), Spelling::alone(flag, None, Clocks::default()));
        if parse(flag, text, &fixed.zone(), &mut named)?.has_window() {
            return Err(refusal(&format!("{flag} over a user's rows"), MANY_FILES, "run without --state"));
        }
        check(flag, &named.0)?;
    }
    check("--by", &question.by)?;
    check("--metric", &question.metric.iter().filter_map(|metric| metric.of.clone()).collect::<Vec<_>>())
}

/// Refuses a store, and a prepared folder that was made with what the state cannot hold.
pub fn check_prepared(fixed: &Fixed, folder: &Folder) -> Result<(), Fault> {
    let Some(Manifest { stage, stream, .. }) = folder.manifest() else { return Ok(()) };
    if stage == STORE {
        let (store, help) = (folder.path().display(), "run without --state, or give the state the raw files");
        return Err(refusal(&store.to_string(), "it is a store, which keeps its own list of files", help));
    }
    let refusal = |flag: &str| {
        Fault::usage(format!("--state cannot take {}, which was made with {flag}", folder.path().display()))
    };
    if stream.attributes_time.is_some() {
        let fault = refusal("--attributes-time").cause("a user's start may then lie inside a stored day");
        return Err(fault.help("take starts from the table with --users, or run without --state"));
    }
    match (stream.sample, fixed.stream.sample) {
        (Some(theirs), own) if own.is_none_or(|own| own > theirs) => {
            let cause =
                own.map_or("the state holds every user".into(), |own| format!("the state holds {own} of users"));
            Err(refusal("--sample").cause(cause).help("sessionize it again without that flag, or build another state"))
        }
        _ => Ok(()),
    }
}
