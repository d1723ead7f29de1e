//! Options turned back into flags, and laid over one another.
//!
//! It relies on one rule, which a test holds: an option's key is its flag's name with `_` for `-`.

use std::path::Path;

use clap::{Arg, Args, Command};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Input, StreamOptions};

/// Keys of which only one may be given, so that a flag for one must displace the file's other.
pub const RIVALS: [[&str; 2]; 4] =
    [["event", "event_name"], ["time_unit", "time_format"], ["as_of", "complete_through"], ["from_table", "query"]];

pub fn command_of<T: Args>() -> Command {
    T::augment_args(Command::new("eventrail").no_binary_name(true).disable_help_flag(true))
}

pub fn key_of(arg: &Arg) -> String {
    arg.get_long().unwrap_or_default().replace('-', "_")
}

/// The flag that a key stands for.
pub fn flag_of(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

/// The options that were given, by their keys.
pub fn keys(options: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(options) {
        Ok(Value::Object(keys)) => keys,
        // Only a path that is not UTF-8 fails, and a run that has one fails on its manifest.
        _ => Map::new(),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The arguments that give one key its value.
pub fn key_words(key: &str, value: &Value) -> Vec<String> {
    let flag = flag_of(key);
    match value {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::Bool(true) => vec![flag],
        Value::Array(items) => items.iter().flat_map(|item| key_words(key, item)).collect(),
        _ if text_of(value).starts_with('-') => vec![format!("{flag}={}", text_of(value))],
        _ => vec![flag, text_of(value)],
    }
}

/// The arguments that give these options.
pub fn words<T: Serialize + Args>(options: &T) -> Vec<String> {
    let command = command_of::<T>();
    let is_joined = |key: &str| command.get_arguments().any(|a| key_of(a) == key && a.get_value_delimiter().is_some());
    let words_of = |(key, value): (&String, &Value)| match value {
        Value::Array(items) if is_joined(key) => key_words(
            key,
            &items.iter().map(|item| text_of(item).replace(',', "\\,")).collect::<Vec<_>>().join(",").into(),
        ),
        _ => key_words(key, value),
    };
    keys(options).iter().flat_map(words_of).collect()
}

/// Options as they were parsed from flags, with `\,` in a list as a comma within an item.
pub fn with_commas<T: Serialize + DeserializeOwned + Args>(options: T) -> anyhow::Result<T> {
    let mut all = keys(&options);
    let mut is_changed = false;
    for arg in command_of::<T>().get_arguments().filter(|arg| arg.get_value_delimiter().is_some()) {
        let Some(Value::Array(items)) = all.get_mut(&key_of(arg)) else { continue };
        while let Some(at) = items[..items.len() - 1].iter().position(|item| text_of(item).ends_with('\\')) {
            let (start, rest) = (text_of(&items[at]), items.remove(at + 1));
            items[at] = format!("{},{}", &start[..start.len() - 1], text_of(&rest)).into();
            is_changed = true;
        }
    }
    Ok(if is_changed { serde_json::from_value(all.into())? } else { options })
}

/// A path as an argument that cannot be taken for a flag.
pub fn path_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') && text != "-" { format!("./{text}") } else { text.into() }
}

/// The arguments that give this input, unless its sources are read differently.
pub fn input_words(input: &Input) -> Option<Vec<String>> {
    let options = &input.sources.first()?.options;
    let paths = input.sources.iter().flat_map(|source| &source.paths).map(|path| path_word(path));
    let is_uniform = input.sources.iter().all(|source| source.options == *options);
    is_uniform.then(|| paths.chain(words(options)).chain(words(&input.stream)).collect())
}

/// A command as a POSIX shell must be given it.
pub fn shell_line(words: &[String]) -> String {
    let is_plain = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:,=@%+".contains(&byte));
    let quoted = words.iter().map(|word| match word {
        _ if !word.is_empty() && !word.starts_with('=') && is_plain(word) => word.clone(),
        _ => shlex::Quoter::new().allow_nul(true).quote(word).expect("NUL is allowed").into_owned(),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// The options of `under`, but for those that `over` gives. Custom events and derived columns are replaced one by one.
pub fn overlaid<T: Serialize + DeserializeOwned>(under: &T, over: &T) -> anyhow::Result<T> {
    let mut merged = keys(under);
    let Value::Object(over) = serde_json::to_value(over)? else { anyhow::bail!("options are a map of keys") };
    for (key, mut value) in over {
        for rival in RIVALS.iter().filter(|rivals| rivals.contains(&key.as_str())).flatten() {
            merged.shift_remove(*rival);
        }
        if let ("define" | "derive", Some(Value::Array(earlier)), Value::Array(later)) =
            (&*key, merged.get(&key), &value)
        {
            let name = |definition: &Value| text_of(definition).split('=').next().map(|name| name.trim().to_owned());
            let kept = earlier.iter().filter(|earlier| later.iter().all(|later| name(later) != name(earlier)));
            value = kept.chain(later).cloned().collect();
        }
        merged.insert(key, value);
    }
    Ok(serde_json::from_value(merged.into())?)
}

/// As [`overlaid`], but conditions and derived columns come after those of `under`, as they would on prepared events.
pub fn applied_after(under: &StreamOptions, over: &StreamOptions) -> anyhow::Result<StreamOptions> {
    let both = |own: &[String], more: &[String]| {
        own.iter().chain(more.iter().filter(|it| !own.contains(it))).cloned().collect()
    };
    let (filter, derive) = (both(&under.filter, &over.filter), both(&under.derive, &over.derive));
    Ok(StreamOptions { filter, derive, ..overlaid(under, over)? })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::SourceOptions;

    fn laid<T: Serialize + DeserializeOwned>(under: Value, over: Value) -> Value {
        let read = |keys| serde_json::from_value::<T>(keys).unwrap();
        keys(&overlaid(&read(under), &read(over)).unwrap()).into()
    }

    #[test]
    fn a_flag_displaces_its_rival_and_leaves_the_rest() {
        let found = laid::<SourceOptions>(json!({ "time": "ts", "event": "e" }), json!({ "event_name": "open" }));
        assert_eq!(found, json!({ "time": ["ts"], "event_name": "open" }));
    }

    #[test]
    fn custom_events_are_replaced_by_name() {
        let (under, over) = (json!({ "define": ["a=x > 1", "b=x > 2"] }), json!({ "define": ["a=x > 3"] }));
        assert_eq!(laid::<StreamOptions>(under, over), json!({ "define": ["b=x > 2", "a=x > 3"] }));
    }
}
