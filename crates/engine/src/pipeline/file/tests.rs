use std::path::Path;

use eventrail_core::flags::{command_of, key_of};
use serde_json::json;

use super::*;
use crate::list::Question;

fn parse(text: &str, set: &[(&str, &str)]) -> Result<Pipeline, Fault> {
    let set: Vec<_> = set.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    read::parse(Path::new("dir/p.yaml"), text, &set)
}

fn funnel(keys: &str) -> String {
    format!("sources: e.csv\nfunnels:\n  f:\n    {keys}\n")
}

#[test]
fn short_forms_anchors_and_variables_are_spelt_out() {
    let text = "
variables: {day: 2025-01-01, until: ''}
sources:
  - logs/${day}.csv
  - {path: [/a.json, b.json], user: id, skip_bad_rows: true}
events:
  as_of: ${until}
  define: {big: amount > 5, cash: \"note = '$${x}'\"}
  where: a = 1
  attributes: users.csv
funnels:
  one: &one {step: [007, 1.10, no, é, 0x1F, True], within: 90s, step_within: {2: 5m}}
  two: {<<: *one, within: 1h, where: b = 2, aggregate: {path_depth: 3}}
retention:
  daily:
";
    let pipeline = parse(text, &[("day", "2025-02-03")]).unwrap();
    let (step, step_within) = (json!(["007", "1.10", "no", "é", "0x1F", "True"]), json!(["2=5m"]));
    let expected = json!({
        "sources": [
            { "path": ["dir/logs/2025-02-03.csv"] },
            { "path": ["/a.json", "dir/b.json"], "user": ["id"], "skip_bad_rows": true },
        ],
        "events": { "define": ["big=amount > 5", "cash=note = '${x}'"], "where": ["a = 1"], "attributes": "dir/users.csv" },
        "funnels": {
            "one": { "step": step, "within": "1m30s", "step_within": step_within, "aggregate": {} },
            "two": {
                "step": step, "within": "1h", "step_within": step_within,
                "where": ["b = 2"], "aggregate": { "path_depth": 3 },
            },
        },
        "retention": { "daily": { "aggregate": {} } },
    });
    assert_eq!(pipeline.document(), expected);
    assert_eq!(pipeline.events_for(pipeline.analysis("two").unwrap()).unwrap().filter, ["a = 1", "b = 2"]);
    assert_eq!(pipeline.output, Path::new("out/p"));
}

#[test]
fn errors_give_the_line_the_column_and_a_near_name() {
    let cases = [
        (funnel("steps: [a]"), "p.yaml, line 4, column 5: unknown key `steps` in funnel `f`", "did you mean `step`?"),
        (funnel("within: 30"), "line 4, column 13: `30` is not a valid `within`", "give a number and a unit"),
        (funnel("ties: latter"), "line 4, column 11: `latter` is not a valid `ties`", "did you mean `later`?"),
        (funnel("optional: [2, x]"), "line 4, column 19: `x` is not a valid `optional`", "invalid digit"),
        (funnel("within: [1h, 2h]"), "line 4, column 13", "takes one value"),
        (funnel("check_ties: maybe"), "line 4, column 17", "true or false"),
        (funnel("step: [a, null]"), "line 4, column 15", "put it in quotes"),
        (funnel("from: ${day}"), "line 4, column 11: the variable `day` has no value", "--set day=VALUE"),
        (funnel("step: a\n    step: b"), "line 5, column 5", "duplicate"),
        (funnel("step: [a"), "line ", "not valid YAML"),
        (funnel("step: a\npatterns:\n  F:"), "line 6, column 3: the name `F` is taken", "line 3, column 3"),
        ("sources: e\nfunnels:\n  ../x:".into(), "line 3, column 3", "cannot name an analysis"),
        ("sources: e\nfunel:".into(), "line 2, column 1: unknown key `funel`", "did you mean `funnels`?"),
        ("sources: {path: e, event: a, event_name: b}".into(), "line 1, column 42", "cannot be used with"),
        ("sources: {path: e, session_id: s}\nevents: {gap: 1h}".into(), "line 1", "cannot be used with `gap`"),
        (funnel("only_users: a\nevents: {only_users: b}"), "line 3, column 3", "a different `only_users`"),
        ("sources: {user: id}".into(), "line 1", "needs a `path`"),
        (String::new(), "p.yaml", "needs `sources`"),
    ];
    for (text, place, remedy) in cases {
        let message = parse(&text, &[]).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(remedy), "{text}\n{message}");
    }
}

#[test]
fn a_value_that_is_set_stays_one_value() {
    let pipeline = parse(&funnel("step: ${first}"), &[("first", "a\n    within: 1h ${x}")]).unwrap();
    assert_eq!(pipeline.document()["funnels"]["f"], json!({ "step": ["a\n    within: 1h ${x}"], "aggregate": {} }));
}

#[test]
fn setting_a_variable_that_the_file_lacks_is_refused() {
    let message = parse("variables: {date: x}\nsources: e", &[("dat", "1")]).unwrap_err().to_string();
    assert!(message.contains("has no variable `dat`") && message.contains("did you mean `date`?"), "{message}");
}

#[test]
fn a_question_printed_as_yaml_reads_back_the_same() {
    let step = ["null", "007", "a: b", "${x}", "$${y}", "- z", "it's\n\"", " padded ", "~", ".inf", "1e400"];
    let question: Question = serde_json::from_value(json!({ "funnel": { "step": step, "optional": [2] } })).unwrap();
    let mut input = Input::new(["/logs/*.csv"]);
    input.sources[0].home = Some("dir".into());
    input.stream.timezone = Some("+02:00".parse().unwrap());
    let pipeline = parse(&question.pipeline_yaml("copied", &input), &[]).unwrap();
    assert_eq!((&pipeline.analysis("copied").unwrap().question, &pipeline.input), (&question, &input));
}

#[test]
fn an_item_of_a_list_keeps_its_commas() {
    let context = |keys: &str| parse(&funnel(keys), &[]).unwrap().document()["funnels"]["f"]["context"].clone();
    assert_eq!(context("context: ['Add, then pay', b]"), json!(["Add, then pay", "b"]));
    assert_eq!(context("context: a,b"), json!(["a", "b"]));
}

#[test]
fn every_key_is_named_as_its_flag() {
    fn check<T>(
        command: &clap::Command,
        read: impl Fn(serde_json::Map<String, serde_json::Value>) -> serde_json::Result<T>,
    ) {
        for key in command.get_arguments().map(key_of) {
            let refusal = read([(key.clone(), json!({}))].into_iter().collect()).err().unwrap().to_string();
            assert!(!refusal.contains("unknown field"), "{key}: {refusal}");
        }
    }
    crate::KINDS.iter().for_each(|kind| check(&kind.command(), |keys| kind.question(keys)));
    check(&command_of::<crate::SourceOptions>(), <crate::SourceOptions as serde::Deserialize>::deserialize);
    check(&command_of::<crate::StreamOptions>(), <crate::StreamOptions as serde::Deserialize>::deserialize);
}
