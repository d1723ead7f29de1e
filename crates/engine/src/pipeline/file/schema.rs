//! The JSON Schema of a pipeline file, made from the flags that its keys stand for.

use clap::{Arg, ArgAction, Args};
use eventrail_core::flags::{command_of, key_of};
use eventrail_core::{SourceOptions, StreamOptions};
use serde_json::{Map, Value, json};

use super::Pipeline;
use super::block::{is_integer, takes_pairs};
use super::read::OWN_EVENT_KEYS;
use crate::aggregate::AggregateOptions;
use crate::list::{KINDS, Kind};
use crate::question::LONGEST_NAME;

fn defined(name: &str) -> Value {
    json!({ "$ref": format!("#/$defs/{name}") })
}

fn key_schema(arg: &Arg) -> Value {
    let choices: Vec<String> = arg.get_possible_values().iter().map(|choice| choice.get_name().into()).collect();
    let mut forms = if matches!(arg.get_action(), ArgAction::SetTrue) {
        vec![json!({ "type": "boolean" }), defined("variable")]
    } else if !choices.is_empty() {
        vec![json!({ "enum": choices }), defined("variable")]
    } else if is_integer(arg) {
        vec![json!({ "type": "integer", "minimum": 0 }), defined("variable")]
    } else {
        vec![defined("text")]
    };
    if matches!(arg.get_action(), ArgAction::Append) {
        forms.push(json!({ "type": "array", "items": { "anyOf": forms } }));
    }
    if takes_pairs(arg) {
        forms.push(json!({ "type": "object", "additionalProperties": defined("text") }));
    }
    json!({ "description": arg.get_help().map(ToString::to_string).unwrap_or_default(), "anyOf": forms })
}

fn keys_of<T: Args>() -> Map<String, Value> {
    command_of::<T>().get_arguments().map(|arg| (key_of(arg), key_schema(arg))).collect()
}

fn block(keys: Map<String, Value>) -> Value {
    json!({ "type": ["object", "null"], "properties": keys, "additionalProperties": false })
}

fn analysis(kind: &Kind) -> Value {
    let mut keys: Map<String, Value> =
        kind.command().get_arguments().map(|arg| (key_of(arg), key_schema(arg))).collect();
    keys.retain(|key, _| !kind.about.flags_only.contains(&key.as_str()));
    keys.extend(OWN_EVENT_KEYS.map(|key| (key.into(), defined(&format!("events/properties/{key}")))));
    keys.insert("aggregate".into(), defined("aggregate"));
    block(keys)
}

fn section(kind: &str, description: &str) -> Value {
    json!({
        "description": description,
        "type": ["object", "null"],
        "propertyNames": { "pattern": "^[A-Za-z0-9][A-Za-z0-9_-]*$", "maxLength": LONGEST_NAME },
        "additionalProperties": defined(kind),
    })
}

impl Pipeline {
    /// The JSON Schema of a pipeline file.
    pub fn json_schema() -> Value {
        let path = json!({
            "description": "Files, folders or globs, from the pipeline file's folder",
            "anyOf": [defined("text"), { "type": "array", "items": defined("text"), "minItems": 1 }],
        });
        let mut source = block([("path".into(), path)].into_iter().chain(keys_of::<SourceOptions>()).collect());
        source["required"] = json!(["path"]);
        let one_source = json!({ "anyOf": [defined("text"), defined("source")] });
        let mut schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "Eventrail pipeline",
            "type": "object",
            "required": ["sources"],
            "additionalProperties": false,
            "properties": {
                "variables": {
                    "description": "The default of each ${name}; --set NAME=VALUE wins",
                    "type": ["object", "null"],
                    "additionalProperties": { "anyOf": [defined("text"), { "type": "null" }] },
                },
                "output": { "description": "The folder that the stages write to [default: out/NAME]", "type": "string" },
                "state": {
                    "description": "A store that each run adds its sources to, and that the analyses read",
                    "type": ["string", "null"],
                },
                "sources": {
                    "description": "Raw events, joined into one stream",
                    "anyOf": [one_source, { "type": "array", "items": one_source, "minItems": 1 }],
                },
                "events": defined("events"),
            },
            "$defs": {
                "text": { "type": ["string", "number", "boolean"] },
                "variable": { "type": "string", "pattern": "\\$\\{[^}]+\\}" },
                "source": source,
                "events": block(keys_of::<StreamOptions>()),
                "aggregate": block(keys_of::<AggregateOptions>()),
            },
        });
        for kind in KINDS {
            let description = format!("Analyses by name, with the flags of `{}` as keys", kind.about.program);
            schema["properties"][kind.about.section] = section(kind.about.kind, &description);
            schema["$defs"][kind.about.kind] = analysis(kind);
        }
        schema
    }
}
