//! Looks inside nested values. They are JSON text by now, so one walk serves maps, lists of pairs and JSON itself.

use std::borrow::Cow;

use eventrail_core::json::{Flaw, Json, NESTING, Parts, Scanner, TOO_DEEP};

/// Which name the path starts with, and the rest of the path.
pub fn step<'p, 'n>(path: &'p str, names: impl Iterator<Item = &'n str> + Clone) -> Option<(usize, &'p str)> {
    let fitting = |same: fn(&str, &str) -> bool| {
        names.clone().enumerate().filter_map(move |(index, name)| {
            let (start, rest) = path.split_at_checked(name.len())?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix('.').filter(|rest| !rest.is_empty())? };
            same(start, name).then_some((index, rest))
        })
    };
    let shortest_rest = |(_, rest): &(usize, &str)| rest.len();
    fitting(|a, b| a == b).min_by_key(shortest_rest).or_else(|| {
        let best = fitting(same_letters).min_by_key(shortest_rest)?;
        (fitting(same_letters).filter(|other| other.1.len() == best.1.len()).count() == 1).then_some(best)
    })
}

fn same_letters(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// Whether two dotted paths start with the same name, in any letter case.
#[inline]
pub fn same_first_part(a: &str, b: &str) -> bool {
    let differ = |(a, b): (&u8, &u8)| a.is_ascii() && b.is_ascii() && !a.eq_ignore_ascii_case(b);
    !a.as_bytes().first().zip(b.as_bytes().first()).is_some_and(differ)
        && same_letters(a.split('.').next().unwrap_or(a), b.split('.').next().unwrap_or(b))
}

/// Whether a path into a list of pairs can only mean a pair's key, and not its place.
pub fn is_plain_key(path: &str) -> bool {
    !path.starts_with(|it: char| it.is_ascii_digit() || it == '+')
}

/// Reads the keys of one object or list of pairs after another, and remembers what its caller made of each.
pub struct KeyReader<'a, Made> {
    before: Parts<'a>,
    made: Vec<Option<Made>>,
}

impl<Made> Default for KeyReader<'_, Made> {
    fn default() -> Self {
        Self { before: Parts::default(), made: Vec::new() }
    }
}

impl<'a, Made: Copy> KeyReader<'a, Made> {
    /// Calls `each` with what `make` makes of each key and of what a path of just that key finds, given what it last
    /// made at that place. Says whether it was a list; none if a path might find in it what `each` was not told.
    #[inline]
    pub fn read(
        &mut self,
        text: &'a str,
        mut make: impl FnMut(&str, Option<Cow<'a, str>>, Option<Made>) -> Option<Made>,
        mut each: impl FnMut(Made),
    ) -> Option<bool> {
        let (root, made, mut are_bare) = (Json::container(text), &mut self.made, true);
        let is_list = root.is_list();
        if !is_list && !root.is_object() {
            return (!root.is_string()).then_some(false);
        }
        let scanned = Scanner::new(root.written).parts(&mut self.before, |place, part| {
            if let Some((key, value)) = part {
                made.resize(made.len().max(place + 1), None);
                made[place] = match is_list.then(|| pair(value)) {
                    None => make(&key.text().unwrap_or_default(), value.text(), made[place]),
                    Some(Some((key, value, true))) if is_plain_key(&key) => {
                        make(&key, typed_slot(value).text(), made[place])
                    }
                    Some(other) => {
                        are_bare &= other.is_some_and(|(.., is_bare)| is_bare);
                        None
                    }
                };
            }
            made[place].into_iter().for_each(&mut each);
        });
        if !are_bare {
            self.before = Parts::default();
        }
        (are_bare && if is_list { scanned.is_ok() } else { scanned != Err(TOO_DEEP) }).then_some(is_list)
    }
}

/// Calls `each` with every dotted path to a plain value inside some JSON, and with that value. `path` leads to the JSON.
pub fn each_path(text: &str, path: &mut String, each: &mut impl FnMut(&str, &str)) {
    let root = Json::container(text);
    if root.is_object() || root.is_list() {
        visit(root, path, 0, each);
    }
}

fn visit(value: Json<'_>, path: &mut String, depth: usize, each: &mut impl FnMut(&str, &str)) {
    let mut enter = |key: &str, inner: Json<'_>| {
        let length = path.len();
        path.extend([if key.is_empty() { "" } else { "." }, key]);
        if depth < NESTING {
            visit(inner, path, depth + 1, each);
        }
        path.truncate(length);
    };
    if value.is_object() {
        value.members().into_iter().flatten().for_each(|(key, member)| enter(&key, member));
    } else if value.is_list() {
        for element in value.elements().into_iter().flatten() {
            match pair(element) {
                Some((key, value, true)) => enter(&key, typed_slot(value)),
                _ => enter("", element),
            }
        }
    } else if let Some(text) = value.text() {
        match Json::container(&text) {
            inner if inner.is_object() && inner.members().is_ok() => enter("", inner),
            _ => each(path, &text),
        }
    }
}

/// What a path finds: one value, or one from each element of a list.
enum Found<'a> {
    Nothing,
    One(Json<'a>),
    /// A value from JSON within a string, as its text and as it is written.
    Copied(String, String),
    /// JSON values with commas between them.
    Each(String),
}

pub fn reach<'a>(text: &'a str, path: &str) -> Result<Option<Cow<'a, str>>, Flaw> {
    let root = Json::container(text);
    if root.is_string() {
        // JSON that was encoded twice.
        let Ok(inner) = serde_json::from_str::<String>(text) else { return Ok(None) };
        return Ok(walk(Json::container(&inner), path, 1)?.text().map(|text| text.into_owned().into()));
    }
    Ok(walk(root, path, 0)?.text())
}

impl<'a> Found<'a> {
    fn text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Nothing => None,
            Self::One(value) => value.text(),
            Self::Copied(text, _) => Some(text.into()),
            Self::Each(values) => Some(format!("[{values}]").into()),
        }
    }

    fn written(&self) -> Option<&str> {
        match self {
            Self::Nothing => None,
            Self::One(value) => Some(value.written),
            Self::Copied(_, written) | Self::Each(written) => Some(written),
        }
    }
}

fn walk<'a>(value: Json<'a>, path: &str, depth: usize) -> Result<Found<'a>, Flaw> {
    if depth > NESTING {
        return Err(TOO_DEEP);
    }
    if path.is_empty() {
        return Ok(if value.is_null() { Found::Nothing } else { Found::One(value) });
    }
    if value.is_object() {
        let (mut members, is_last_part) = (Vec::new(), !path.contains('.'));
        // What comes before a flaw counts, since the first exact match ends the search.
        let scanned = Scanner::new(value.written).object_until(|key, value| {
            let key = key.text().unwrap_or_default();
            let is_found = is_last_part && key == path;
            if same_first_part(&key, path) {
                members.push((key, value));
            }
            is_found
        });
        if scanned == Err(TOO_DEEP) {
            return Err(TOO_DEEP);
        }
        let found = step(path, members.iter().map(|(key, _)| key.as_ref()));
        return found.map_or(Ok(Found::Nothing), |(member, rest)| walk(members[member].1, rest, depth + 1));
    }
    if value.is_list() {
        return walk_list(&value.elements()?, path, depth + 1);
    }
    let Some(text) = value.text().filter(|_| value.is_string()) else { return Ok(Found::Nothing) };
    Ok(match walk(Json::container(&text), path, depth + 1) {
        Ok(Found::One(value)) => Found::Copied(value.text().unwrap_or_default().into(), value.written.into()),
        Ok(Found::Copied(text, written)) => Found::Copied(text, written),
        Ok(Found::Each(values)) => Found::Each(values),
        Err(TOO_DEEP) => return Err(TOO_DEEP),
        Ok(Found::Nothing) | Err(_) => Found::Nothing,
    })
}

fn walk_list<'a>(elements: &[Json<'a>], path: &str, depth: usize) -> Result<Found<'a>, Flaw> {
    let pairs: Vec<_> = elements.iter().filter_map(|&element| pair(element)).collect();
    if let Some((pair, rest)) = step(path, pairs.iter().map(|(key, ..)| key.as_ref())) {
        let value = pairs[pair].1;
        return walk(if rest.is_empty() { typed_slot(value) } else { value }, rest, depth);
    }
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    if let Ok(index) = first.parse::<usize>() {
        return elements.get(index).map_or(Ok(Found::Nothing), |&element| walk(element, rest, depth));
    }
    // Pairs read as a map, so GA4's `event_params.value` is the parameter of that name, or nothing.
    if !pairs.is_empty() && ["key", "value"].iter().any(|own| same_first_part(path, own)) {
        return Ok(Found::Nothing);
    }
    let mut values = String::new();
    for &element in elements {
        if let Some(written) = walk(element, path, depth)?.written() {
            values.push_str(if values.is_empty() { "" } else { "," });
            values.push_str(written);
        }
    }
    Ok(if values.is_empty() { Found::Nothing } else { Found::Each(values) })
}

/// An object with a `key` and, unless that is null, a `value`; and whether it has nothing else.
fn pair(element: Json<'_>) -> Option<(Cow<'_, str>, Json<'_>, bool)> {
    let (mut key, mut value, mut is_bare) = (None, Json::NULL, true);
    let member = |name: Json<'_>, wanted: &str| name.written.eq_ignore_ascii_case(wanted);
    Scanner::new(element.written)
        .object(|name, found| {
            if member(name, "\"key\"") {
                key = found.text();
            } else if member(name, "\"value\"") {
                value = found;
            } else {
                is_bare = false;
            }
        })
        .ok()?;
    Some((key?, value, is_bare))
}

/// BigQuery's exports give a value one slot for each type, and fill one.
fn typed_slot(value: Json<'_>) -> Json<'_> {
    const SLOTS: [&str; 4] = ["string_value", "int_value", "float_value", "double_value"];
    let (mut filled, mut are_slots) = (None, true);
    let scanned = Scanner::new(value.written).object(|name, slot| match name.text().unwrap_or_default() {
        name if SLOTS.contains(&&*name) => filled = filled.or((!slot.is_null()).then_some(slot)),
        name => are_slots &= name == "set_timestamp_micros",
    });
    if scanned.is_ok() && are_slots { filled.unwrap_or(Json::NULL) } else { value }
}
