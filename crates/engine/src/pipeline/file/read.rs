//! From a pipeline file's text to its checked types.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use eventrail_core::flags::command_of;
use eventrail_core::{Fault, Input, Source, StreamOptions, did_you_mean};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::block::Block;
use super::tree::{Entry, Node, Value, Variables, fault};
use super::{NamedQuestion, Pipeline};
use crate::aggregate::AggregateOptions;
use crate::list::{KINDS, Kind};

const MOST_BYTES: u64 = 1 << 20;
/// The keys of `events` that one analysis may add to.
pub(super) const OWN_EVENT_KEYS: [&str; 5] = ["derive", "define", "where", "only_users", "except_users"];

impl Pipeline {
    /// Reads a file, with these values for its variables.
    pub fn load(file: impl AsRef<Path>, set: &[(String, String)]) -> Result<Self, Fault> {
        let (file, mut text) = (file.as_ref(), String::new());
        if eventrail_place::is_remote(file) {
            let fault = Fault::usage(format!("cannot read the pipeline file {}", file.display()));
            return Err(fault.help("copy it to a disk; its sources and its output may stay where they are"));
        }
        let read = File::open(file).and_then(|opened| opened.take(MOST_BYTES + 1).read_to_string(&mut text));
        let unreadable = Fault::data(format!("cannot read the pipeline file {}", file.display()));
        match read {
            Err(error) => Err(unreadable.cause(error).help("name a YAML file, in UTF-8")),
            Ok(bytes) if bytes as u64 > MOST_BYTES => {
                Err(unreadable.cause("it is larger than 1 MiB").help("name the YAML file that describes the data"))
            }
            Ok(_) => parse(file, &text, set),
        }
    }
}

pub(super) fn parse(file: &Path, text: &str, set: &[(String, String)]) -> Result<Pipeline, Fault> {
    let mut root = Node::parse(file, text)?;
    fill_variables(&mut root, file, set)?;
    let base = file.parent().unwrap_or(Path::new(""));
    let mut top = Block::new(&root, "a pipeline file", base)?;
    let [_, output, state, sources, events] =
        ["variables", "output", "state", "sources", "events"].map(|key| top.take(key));
    let sections = KINDS.iter().map(|kind| (top.take(kind.about.section), kind)).collect::<Vec<_>>();
    let output = match output.filter(|entry| !matches!(entry.node.value, Value::Null)) {
        Some(entry) => top.path(entry.node.text("output")?),
        None => Path::new("out").join(file.file_stem().unwrap_or_default()),
    };
    let state = state.filter(|entry| !matches!(entry.node.value, Value::Null));
    let state = state.map(|entry| entry.node.text("state")).transpose()?;
    let state = state.filter(|path| !path.is_empty()).map(|path| top.path(path));
    top.finish()?;

    let nodes = sources.map_or(&[][..], |entry| entry.node.items());
    let sources = nodes.iter().map(|node| source(node, base)).collect::<Result<Vec<_>, _>>()?;
    if sources.is_empty() {
        return Err(fault(&root.place, "a pipeline needs `sources`").help("add a line like `sources: events.csv`"));
    }
    let stream: StreamOptions = whole_block(events, base)?;
    if let (Some(index), Some(_)) = (sources.iter().position(|s| s.options.session_id.is_some()), stream.gap) {
        return Err(fault(&nodes[index].place, "`session_id` cannot be used with `gap`").help("leave out one of them"));
    }

    let mut analyses = Vec::new();
    for (section, kind) in sections {
        for entry in section.map_or(Ok(&[][..]), |section| section.node.entries(&format!("`{}`", section.key)))? {
            check_name(entry, &analyses)?;
            let analysis = analysis(entry, kind, base)?;
            check_lists(&analysis, &stream)?;
            analyses.push(analysis);
        }
    }
    let source_places = nodes.iter().map(|node| node.place.clone()).collect();
    let input = Input::joining(sources, stream);
    Ok(Pipeline { file: file.into(), set: set.into(), output, input, state, analyses, source_places })
}

fn fill_variables(root: &mut Node, file: &Path, set: &[(String, String)]) -> Result<(), Fault> {
    let Value::Map(entries) = &mut root.value else { return Ok(()) };
    let mut values = Variables::new();
    for declared in entries.iter().filter(|entry| entry.key == "variables") {
        for Entry { key, node, .. } in declared.node.entries("`variables`")? {
            let default = if matches!(node.value, Value::Null) { None } else { Some(node.text(key)?.to_owned()) };
            values.insert(key.clone(), default);
        }
    }
    let mut known: BTreeSet<String> = values.keys().cloned().collect();
    values.extend(set.iter().map(|(name, value)| (name.clone(), Some(value.clone()))));
    for entry in entries.iter_mut().filter(|entry| entry.key != "variables") {
        entry.node.substitute(&values, &mut known)?;
    }
    let Some((unknown, _)) = set.iter().find(|(name, _)| !known.contains(name)) else { return Ok(()) };
    let near = did_you_mean(unknown, known.iter().map(String::as_str));
    Err(Fault::usage(format!("{} has no variable `{unknown}`", file.display()))
        .help(near.unwrap_or_else(|| format!("leave out its --set, or use ${{{unknown}}} in the file"))))
}

fn whole_block<T: clap::Args + Default + DeserializeOwned>(entry: Option<&Entry>, base: &Path) -> Result<T, Fault> {
    let Some(entry) = entry else { return Ok(T::default()) };
    let mut block = Block::new(&entry.node, &format!("`{}`", entry.key), base)?;
    let options = block.options()?;
    block.finish().map(|()| options)
}

fn source(node: &Node, base: &Path) -> Result<Source, Fault> {
    let path = Entry { key: "path".into(), place: node.place.clone(), node: node.clone() };
    let spelt_out = Node { place: node.place.clone(), value: Value::Map(vec![path]) };
    let mut block = Block::new(if matches!(node.value, Value::Text(_)) { &spelt_out } else { node }, "a source", base)?;
    let paths = block.take("path").map_or(&[][..], |entry| entry.node.items());
    let paths = paths.iter().map(|path| Ok(block.path(path.text("path")?))).collect::<Result<Vec<PathBuf>, Fault>>()?;
    let options = block.options()?;
    block.finish()?;
    if paths.is_empty() {
        return Err(fault(&node.place, "a source needs a `path`").help("give a file, a folder or a glob, or a list"));
    }
    let mut source = Source::new(paths, options);
    source.home = (base != Path::new("")).then(|| base.into());
    Ok(source)
}

fn check_name(entry: &Entry, earlier: &[NamedQuestion]) -> Result<(), Fault> {
    let name = &entry.key;
    crate::question::check_name(name).map_err(|refusal| fault(&entry.place, refusal))?;
    match earlier.iter().find(|other| other.name.eq_ignore_ascii_case(name)) {
        None => Ok(()),
        Some(other) => Err(fault(&entry.place, format!("the name `{name}` is taken"))
            .cause(format!("`{}` is at {}", other.name, other.place))
            .help("names become folders, so they must differ by more than letter case")),
    }
}

/// Sessions are made with the pipeline's list of users, so an analysis cannot put another in its place.
fn check_lists(analysis: &NamedQuestion, all: &StreamOptions) -> Result<(), Fault> {
    let own = &analysis.events;
    [("only_users", &own.only_users, &all.only_users), ("except_users", &own.except_users, &all.except_users)]
        .into_iter()
        .find(|(_, own, all)| own.is_some() && all.is_some() && own != all)
        .map_or(Ok(()), |(key, ..)| {
            Err(fault(&analysis.place, format!("`{}` and `events` each have a different `{key}`", analysis.name))
                .help("move the one in `events` to each analysis that needs it"))
        })
}

fn analysis(entry: &Entry, kind: &Kind, base: &Path) -> Result<NamedQuestion, Fault> {
    let mut block = Block::new(&entry.node, &format!("{} `{}`", kind.about.kind, entry.key), base)?;
    let question = block.options_among(
        &kind.command(),
        |key| !kind.about.flags_only.contains(&key),
        |keys| kind.question(keys),
    )?;
    let events = block.options_among(
        &command_of::<StreamOptions>(),
        |key| OWN_EVENT_KEYS.contains(&key),
        StreamOptions::deserialize,
    )?;
    let mut aggregate: AggregateOptions = whole_block(block.take("aggregate"), base)?;
    block.finish()?;
    aggregate.name = Some(entry.key.clone());
    Ok(NamedQuestion { name: entry.key.clone(), question, events, aggregate, place: entry.place.clone() })
}
