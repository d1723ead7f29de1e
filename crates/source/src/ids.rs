//! Which texts are ids. Programs write a missing id in many ways, and each would make one person of many.

use std::borrow::Cow;
use std::collections::BTreeMap;

use eventrail_core::{Column, Rows, SourceOptions, Value};

use crate::roles::Role;

/// In any letter case.
const PLACEHOLDERS: [&str; 10] = [
    "\\N",
    "null",
    "undefined",
    "none",
    "nan",
    "<NA>",
    "[object Object]",
    "(not set)",
    "$posthog_cookieless",
    "00000000-0000-0000-0000-000000000000",
];
/// These could be someone's id, so their number of rows decides.
const DOUBTFUL: [&str; 16] = [
    "NA",
    "N/A",
    "#N/A",
    "0",
    "-1",
    "-",
    "anonymous",
    "anon",
    "guest",
    "unknown",
    "nil",
    "<nil>",
    "(null)",
    "NaT",
    "{}",
    "[]",
];

/// Whether programs write it for a missing id, though it could be someone's.
pub fn is_doubtful_id(id: &str) -> bool {
    DOUBTFUL.iter().any(|own| own.eq_ignore_ascii_case(id))
}

/// In place of a text for `--null`.
const KEEP_ALL: &str = "none";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    Placeholder,
    Doubtful,
}

/// The rows of each odd id, by its column's place among the wanted.
pub type OddIds = BTreeMap<(usize, Oddity, String), u64>;

/// Judges the ids of one column.
pub struct Judge<'a> {
    options: &'a SourceOptions,
    role: Role,
    /// The column's own name, which a header leaves among the rows of joined files.
    name: &'a str,
    keeps_all: bool,
    /// For each length up to 63, a bit for each first byte, folded to six bits, that could start something other than an id.
    starts: [u64; 64],
}

#[inline(always)]
fn start_of(text: &str) -> (usize, u64) {
    (text.len().min(63), 1 << (text.as_bytes().first().map_or(0, u8::to_ascii_lowercase) % 64))
}

impl<'a> Judge<'a> {
    pub fn new(options: &'a SourceOptions, role: Role, name: &'a str) -> Self {
        let mut starts = [0; 64];
        for text in
            PLACEHOLDERS.into_iter().chain(DOUBTFUL).chain(["", name]).chain(options.null.iter().map(String::as_str))
        {
            starts[start_of(text).0] |= start_of(text).1;
        }
        Self {
            options,
            role,
            name,
            keeps_all: role == Role::Event || options.null.iter().any(|it| it == KEEP_ALL),
            starts,
        }
    }

    /// Whether it is null, or an id just as it stands and beyond doubt.
    #[inline(always)]
    pub fn is_plain(&self, value: Value<'_>) -> bool {
        let is_sound = |text| self.id(text) == Some(text) && !self.is_rounded(text) && !self.is_doubtful(text);
        value.as_text().is_none_or(|text| self.looks_plain(text) || is_sound(text))
    }

    #[inline(always)]
    fn looks_plain(&self, text: &str) -> bool {
        let (length, start) = start_of(text);
        // No branch hangs on an id's own bytes, which are often random.
        let (bytes, end) = (text.as_bytes(), |back: usize| text.as_bytes().get(text.len().wrapping_sub(back)).copied());
        let is_no_zeros = length == 36 && self.options.null.is_empty() && bytes.first_chunk() != Some(b"00000000");
        let is_odd_end =
            ((end(2) == Some(b'.')) & (end(1) == Some(b'0'))) | (end(3) == Some(b'+')) | (end(1) == Some(b' '));
        (is_no_zeros | (self.starts[length] & start == 0)) & !is_odd_end
    }

    /// None if it is no id.
    fn id<'t>(&self, text: &'t str) -> Option<&'t str> {
        let is_among = |texts: &[String], text: &str| texts.iter().any(|own| own == text);
        if self.keeps_all || is_among(&self.options.real_id, text) {
            let is_missing = self.role != Role::Event && text != KEEP_ALL && is_among(&self.options.null, text);
            return Some(text).filter(|text| !text.is_empty() && !is_missing);
        }
        // pandas writes a column of whole numbers that has gaps as floats.
        let is_whole = |digits: &&str| digits.parse::<i64>().is_ok_and(|whole| whole.to_string() == *digits);
        let text = text.strip_suffix(".0").filter(is_whole).unwrap_or(text);
        // A column of fixed width pads its values.
        let bare = text.trim_end_matches(' ');
        let is_missing =
            bare.is_empty() || is_among(&self.options.null, text) || (self.role == Role::SessionId && text == "-1");
        (!is_missing && !PLACEHOLDERS.iter().any(|own| own.eq_ignore_ascii_case(bare))).then_some(text)
    }

    fn is_kept(&self, id: &str) -> bool {
        self.keeps_all || self.options.real_id.iter().any(|own| own == id)
    }

    fn is_doubtful(&self, id: &str) -> bool {
        (is_doubtful_id(id) || self.name.eq_ignore_ascii_case(id)) && !self.is_kept(id)
    }

    /// Whether it is a long number as a spreadsheet saves it, such as `1.23457E+17`.
    fn is_rounded(&self, id: &str) -> bool {
        matches!(id.as_bytes(), [.., b'e' | b'E', b'+', _, _])
            && id.replace(',', ".").parse::<f64>().is_ok()
            && !self.is_kept(id)
    }

    /// The ids in a column of text, with null for each placeholder, or else the first row whose id has been rounded.
    /// `met` hears of each row with a placeholder or a doubtful id.
    pub fn ids(&self, texts: Column, mut met: impl FnMut(Oddity, &str)) -> Result<Column, usize> {
        let (mut kept, mut is_rewritten) = (None, false);
        for row in texts.mask(|value| value.as_text().is_some_and(|text| !self.looks_plain(text))).set_indices() {
            let text = texts.text(row).unwrap_or_default();
            match self.id(text) {
                None => {
                    kept.get_or_insert_with(|| Vec::from_iter(0..texts.len() as u32))[row] = Column::NULL;
                    if !text.is_empty() {
                        met(Oddity::Placeholder, text);
                    }
                }
                Some(id) if self.is_rounded(id) => return Err(row),
                Some(id) => {
                    is_rewritten |= id.len() < text.len();
                    if self.is_doubtful(id) {
                        met(Oddity::Doubtful, id);
                    }
                }
            }
        }
        Ok(match kept {
            _ if is_rewritten => {
                texts.iter().map(|value| Value::from(value.as_text().and_then(|text| self.id(text)))).collect()
            }
            Some(kept) => texts.take(Rows::These(&kept)),
            None => texts,
        })
    }
}

/// Ids of several parts; null where any part is. With `|` and `\` escaped, different parts never give one id.
pub fn joined(parts: &[Column], rows: usize) -> Column {
    let escaped = |part| match str::contains(part, ['|', '\\']) {
        true => Cow::Owned(part.replace('\\', "\\\\").replace('|', "\\|")),
        false => Cow::Borrowed(part),
    };
    let id = |row| Some(parts.iter().map(|part| part.text(row).map(escaped)).collect::<Option<Vec<_>>>()?.join("|"));
    let ids: Vec<Option<String>> = (0..rows).map(id).collect();
    ids.iter().map(|id| Value::from(id.as_deref())).collect()
}
