//! What a scan has to say of its input: the faults that stop it, and the warnings in its receipt.

use arrow::array::{Array, StringArray};
use eventrail_core::words::listed;
use eventrail_core::{Fault, Remark, StreamOptions, did_you_mean};
use eventrail_schema::Receipt;
use eventrail_source::NO_USER;
use hashbrown::HashSet;

use crate::names::place_of;
use crate::needs::Needs;
use crate::plan::Plan;
use crate::resolve::Field;
use crate::sieve::Seen;

fn reasons(receipt: &Receipt) -> String {
    receipt.set_aside.iter().map(|(reason, rows)| format!("{reason}: {rows}")).collect::<Vec<_>>().join(", ")
}

/// `is_whole` says that the input is all of the data, and not a piece of it that may well hold no event.
pub fn check_rejects(receipt: &Receipt, stream: &StreamOptions, is_whole: bool) -> Result<(), Fault> {
    let (rejects, all) = (receipt.rows_set_aside(), receipt.rows_read);
    match stream.max_rejects {
        Some(most) if rejects as f64 > most.fraction() * all as f64 => {
            Err(Fault::data(format!("{rejects} of {all} rows were set aside, over --max-rejects {most}"))
                .cause(reasons(receipt))
                .help("list them with `sessionize --max-rejects 100% --table rejects`"))
        }
        None if is_whole && rejects == all && all > 0 => {
            Err(Fault::data("every row was set aside").cause(reasons(receipt)).help(
                "check --user, --time and --event against `eventrail inspect`; --max-rejects 100% lets the run go on",
            ))
        }
        _ => Ok(()),
    }
}

pub fn warn_of_rejects(receipt: &mut Receipt, has_anonymous_ids: bool) {
    let (rows, reasons) = (receipt.rows_set_aside(), reasons(receipt));
    let set_aside = Remark::warning("set_aside", "Set aside {rows:row} ({reasons}). `--table rejects` lists them.");
    receipt.remark((rows > 0).then(|| set_aside.count("rows", rows).text("reasons", reasons)));
    if !has_anonymous_ids && receipt.set_aside.get(NO_USER).is_some_and(|rows| rows * 20 > receipt.rows_read) {
        let advice = "Many rows have no user. If they have a device or visitor id, give it as --anonymous-id COL.";
        receipt.remark([Remark::warning("no_anonymous_id", advice)]);
    }
}

pub fn no_field(field: &Field, columns: &[String]) -> Fault {
    let columns = || columns.iter().map(String::as_str);
    let all = match columns().len() {
        0 => "it has none beside the user, the time and `event`".into(),
        _ => format!("its properties are {}", listed(columns())),
    };
    // Only a name within an expression has a place.
    let otherwise = match field.place.is_empty() {
        true => "name one of those, or join a table of users with --attributes",
        false => "name one of those; in a condition, text goes in 'single quotes'",
    };
    let help = did_you_mean(&field.name, columns()).unwrap_or(otherwise.into());
    Fault::usage(format!("the input has no property `{}`{}", field.name, field.place)).cause(all).help(help)
}

/// A warning for each event that the analysis or a condition names and that the data lacks, or also spells otherwise.
pub fn unknown_events(plan: &Plan, needs: &Needs, names: &StringArray) -> Vec<Remark> {
    let selected = needs.selectors.iter().flatten().map(String::as_str).filter(|name| plan.definition(name).is_none());
    let compared = plan.conditions.iter().flat_map(|condition| condition.compared_with(&plan.names.event));
    let (mut told, all) = (HashSet::new(), || names.iter().flatten());
    let named: Vec<&str> =
        selected.chain(compared).filter(|name| !names.is_empty() && !needs.partial && told.insert(*name)).collect();
    let bare = |name: &str| name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let bare_names: HashSet<String> = named.iter().map(|name| bare(name)).collect();
    // Few names need to be spelt out: most differ at once in their first or last letter. A last sigma has two forms.
    let ends = |name: &str| {
        let first = name.trim_start().chars().next().and_then(|first| first.to_lowercase().next());
        (first, name.trim_end().chars().next_back().and_then(|last| last.to_lowercase().last()).filter(char::is_ascii))
    };
    let named_ends: HashSet<_> = named.iter().map(|name| ends(name)).collect();
    let is_twin = |name: &&str| !told.contains(name) && bare_names.contains(&bare(name));
    let twins: Vec<&str> = all().filter(|name| named_ends.contains(&ends(name))).filter(is_twin).collect();
    let remark = |name: &str| {
        let twins: Vec<_> = twins.iter().filter(|twin| bare(twin) == bare(name)).collect();
        let remark = match place_of(names, name) {
            Some(_) if twins.is_empty() => return None,
            Some(_) => Remark::warning(
                "twin_events",
                "The data has {others} beside `{event}`, which are other events: join them as a|b if they are one.",
            )
            .text("others", listed(twins)),
            None if name.split(',').all(|part| place_of(names, part.trim()).is_some()) => Remark::warning(
                "unknown_event",
                "The data has no event `{event}`, but it has each part: give --step once for each step, or join events as a|b.",
            ),
            None => match did_you_mean(name, all()) {
                Some(near) => {
                    Remark::warning("unknown_event", "The data has no event `{event}`: {near}").text("near", near)
                }
                None => Remark::warning(
                    "unknown_event",
                    "The data has no event `{event}`. `eventrail inspect` lists those that it has.",
                ),
            },
        };
        Some(remark.text("event", name))
    };
    named.into_iter().filter_map(remark).collect()
}

pub fn unfit_values(plan: &Plan) -> impl Iterator<Item = Remark> {
    let wording = "Nothing could be worked out from `{column}` {rows:time}, as from text that is no number or a division by zero: the result was null.";
    let unfit = plan.names.spellings.iter().filter(|spelling| spelling.unfit_rows() > 0);
    unfit.map(|spelling| {
        Remark::warning("unfit_values", wording).text("column", &spelling.name).count("rows", spelling.unfit_rows())
    })
}

/// What lies inside a column is known only from its values, so a misspelt path can only be told by having none.
pub fn empty_paths(plan: &Plan, seen: &Seen) -> Option<Remark> {
    let unmet = plan.names.fields.iter().enumerate().filter(|(field, _)| seen.has_only_nulls(*field));
    let paths: Vec<_> = unmet.map(|(_, field)| &field.name).filter(|name| name.contains('.')).collect();
    (!paths.is_empty()).then(|| {
        Remark::warning("empty_path", "No row has a value at {paths}: check the path's spelling.")
            .text("paths", listed(paths))
    })
}

/// `seen` says, for each thread, which selectors a row that passed `--where` fits.
pub fn removed_events<'a>(
    plan: &'a Plan,
    needs: &'a Needs,
    names: &'a StringArray,
    seen: &'a [&Vec<bool>],
) -> impl Iterator<Item = Remark> {
    let exists = move |name: &String| plan.definition(name).is_some() || place_of(names, name).is_some();
    let removed = needs.selectors.iter().enumerate().filter(move |(selector, names)| {
        names.iter().any(exists) && !seen.iter().any(|seen| seen.get(*selector) != Some(&false))
    });
    removed.map(move |(_, names)| {
        let is_custom = names.iter().any(|name| plan.definition(name).is_some());
        let wording = if is_custom {
            "No row that --where keeps is a `{event}` row."
        } else {
            "--where removes every `{event}` row."
        };
        Remark::warning("removed_event", wording).text("event", names.join("|"))
    })
}
