//! A reader of keys finds in each row what a path finds in that row alone, whatever rows came before.

use std::collections::HashMap;

use fastrand::Rng;

use crate::KeyReader;
use crate::nested::reach;

const KEYS: [&str; 4] = ["a", "ab", "b", "a_key_of_over_sixteen_bytes"];
const VALUES: [&str; 9] =
    ["1", "12", "1.50", "null", r#""x""#, r#""x\",}""#, r#"{"b": 1}"#, "[1]", r#"{"int_value":7}"#];

fn made_up(rng: &mut Rng, parts: &mut Vec<(&'static str, &'static str)>, is_list: bool) -> String {
    let part = (rng.choice(KEYS).unwrap(), rng.choice(VALUES).unwrap());
    match rng.usize(..8) {
        0 => parts.push(part),
        1 => drop(parts.pop()),
        place => parts.iter_mut().skip(place - 2).take(1).for_each(|own| *own = part),
    }
    let spelt = |(key, value): &(&str, &str)| match is_list {
        true => format!(r#"{{"key":"{key}","value":{value}}}"#),
        false => format!(r#""{key}":{value}"#),
    };
    let inner = Vec::from_iter(parts.iter().map(spelt)).join(if rng.usize(..9) == 0 { " , " } else { "," });
    let mut text = if is_list { format!("[{inner}]") } else { format!("{{{inner}}}") };
    text.truncate(if rng.usize(..9) == 0 { rng.usize(1..text.len()) } else { text.len() });
    text
}

#[test]
fn a_row_gives_its_own_keys() {
    let (rng, mut parts, mut compared) = (&mut Rng::with_seed(1), Vec::new(), 0);
    let rows = Vec::from_iter((0..4_000).map(|row| made_up(rng, &mut parts, row % 50 > 35)));
    let (mut reader, mut made) = (KeyReader::default(), Vec::new());
    for text in &rows {
        let mut met = Vec::new();
        let make = |key: &str, value: Option<std::borrow::Cow<'_, str>>, _| {
            made.push((key.to_owned(), value.map(String::from)));
            Some(made.len() - 1)
        };
        if reader.read(text, make, |index| met.push(index)).is_none() {
            assert!(text.starts_with('[') && serde_json::from_str::<serde_json::Value>(text).is_err(), "{text}");
            continue;
        }
        let found: HashMap<_, _> = met.into_iter().rev().map(|index| made[index].clone()).collect();
        for key in KEYS {
            assert_eq!(found.get(key).and_then(Option::as_deref), reach(text, key).unwrap().as_deref(), "{text}");
            compared += usize::from(found.contains_key(key));
        }
    }
    assert!(compared > 4_000);
}
