//! The options that a store keeps: those for reading, which are fixed, and those for events, which questions inherit.

use anyhow::Result;
use eventrail_core::flags::{applied_after, flag_of, key_words, keys, overlaid, shell_line};
use eventrail_core::{Fault, Input, Remark, Source, StreamOptions};
use serde_json::Value;

/// Reading may be told these later, as it may `--skip-bad-rows`, since only a later file may call for them.
const ADDED_LATER: [&str; 7] = ["real_id", "null", "time_format", "time_unit", "delimiter", "encoding", "sheet"];

/// As a user would type it.
fn flag(key: &str, value: Option<&Value>) -> String {
    value.map_or_else(|| format!("no {}", flag_of(key)), |value| shell_line(&key_words(key, value)))
}

fn refusal(store: &str, key: &str, was: Option<&Value>, now: Option<&Value>) -> anyhow::Error {
    Fault::usage(format!("the store {store} was made with {}, and this run has {}", flag(key, was), flag(key, now)))
        .cause("its first run fixed the zone and the flags that say how raw files are read")
        .help("give what it was made with, or build a new store in another folder")
        .into()
}

/// What a store keeps after a run. With `is_whole`, an option that the run leaves out is one that it does not want.
pub fn revised(store: &str, stored: &Input, given: &Input, is_whole: bool, remarks: &mut Vec<Remark>) -> Result<Input> {
    let mut sources = stored.sources.clone();
    for (own, given) in sources.iter_mut().zip(&given.sources) {
        let (was, now) = (keys(&own.options), keys(&given.options));
        // A preset may have been told from the columns.
        let left_out = was.keys().filter(|key| is_whole && *key != "preset");
        for key in now.keys().chain(left_out).filter(|key| was.get(*key) != now.get(*key)) {
            let is_addition = was.get(key).is_none_or(Value::is_array) && now.contains_key(key);
            if !(key == "skip_bad_rows" || (is_addition && ADDED_LATER.contains(&key.as_str()))) {
                return Err(refusal(store, key, was.get(key), now.get(key)));
            }
        }
        let mut options = overlaid(&own.options, &given.options)?;
        for (all, earlier) in [(&mut options.null, &own.options.null), (&mut options.real_id, &own.options.real_id)] {
            all.retain(|text| !earlier.contains(text));
            all.splice(..0, earlier.iter().cloned());
        }
        options.skip_bad_rows &= given.options.skip_bad_rows || !is_whole;
        let later = Remark::warning("later_flag", "{flag} holds only for the files that are read from now on.");
        let added = keys(&options).into_iter().filter(|(key, value)| was.get(key) != Some(value));
        remarks.extend(added.map(|(key, value)| later.clone().text("flag", flag(&key, Some(&value)))));
        own.options = options;
    }
    sources.extend(given.sources.iter().skip(sources.len()).map(|it| Source::new(&it.paths[..0], it.options.clone())));
    let zone = given.stream.timezone.clone().or(is_whole.then(Default::default));
    if stored.stream.timezone.is_some() && zone.is_some() && zone != stored.stream.timezone {
        let [was, now] = [&stored.stream.timezone, &zone].map(|zone| serde_json::to_value(zone).ok());
        return Err(refusal(store, "timezone", was.as_ref(), now.as_ref()));
    }
    let mut earlier = if is_whole { StreamOptions::default() } else { stored.stream.clone() };
    // New files may reach past the end that an earlier run gave.
    if given.sources.iter().any(|source| !source.paths.is_empty()) {
        (earlier.as_of, earlier.complete_through) = (None, None);
    }
    let mut stream = overlaid(&earlier, &given.stream)?;
    stream.timezone = Some(stream.timezone.unwrap_or_default());
    for path in stream.tables_mut() {
        *path = eventrail_source::absolute(path)?;
    }
    if stream.gap.is_some() && sources.iter().any(|source| source.options.session_id.is_some()) {
        return Err(no_gap(store));
    }
    let now = keys(&given.stream);
    let held = keys(&stream).into_iter().filter(|(key, _)| key != "timezone" && !now.contains_key(key));
    let held: Vec<String> = held.map(|(key, value)| flag(&key, Some(&value))).collect();
    let note = Remark::note("kept_flags", "The store keeps {flags} from an earlier run.");
    remarks.extend((!held.is_empty()).then(|| note.text("flags", held.join(" "))));
    Ok(Input::joining(sources, stream))
}

fn no_gap(store: &str) -> anyhow::Error {
    let fault = Fault::usage(format!("--gap cannot be applied to the store {store}"));
    fault.cause("its sessions follow an id").help("leave out --gap").into()
}

/// The options in force for a question. What narrows the rows adds to the store's own, and all else wins over it.
pub fn inherited(store: &str, stored: &Input, given: &Input) -> Result<StreamOptions> {
    let known: Vec<_> = stored.sources.iter().map(|source| keys(&source.options)).collect();
    for (key, value) in given.sources.iter().flat_map(|source| keys(&source.options)) {
        if !known.iter().any(|options| options.get(&key) == Some(&value)) {
            return Err(refusal(store, &key, known.first().and_then(|options| options.get(&key)), Some(&value)));
        }
    }
    // Another pipeline, or this one with other variables, may have set the store's own since.
    let mut zone_alone = StreamOptions::default();
    zone_alone.timezone = stored.stream.timezone.clone();
    let (own, given) = (if given.inherits_nothing { &zone_alone } else { &stored.stream }, &given.stream);
    if given.gap.is_some() && stored.sources.iter().any(|source| source.options.session_id.is_some()) {
        return Err(no_gap(store));
    }
    let lists = [
        ("--only-users", &own.only_users, &given.only_users),
        ("--except-users", &own.except_users, &given.except_users),
    ];
    if let Some((flag, ..)) = lists.iter().find(|(_, own, given)| own.is_some() && given.is_some() && own != given) {
        let fault = Fault::usage(format!("{flag} cannot be applied to the store {store}"));
        return Err(fault
            .cause("it has another such list")
            .help("give each question one list, and the store none")
            .into());
    }
    let mut stream = applied_after(own, given)?;
    if given.attributes.is_some() {
        (stream.attributes_id, stream.attributes_time) = (given.attributes_id.clone(), given.attributes_time.clone());
    }
    Ok(stream)
}
