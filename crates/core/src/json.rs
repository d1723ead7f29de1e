//! Finds the parts of JSON text without building values, so that numbers keep their digits and nothing is copied.

use std::borrow::Cow;

use crate::search::{first_of, is_same};

/// Objects and lists within each other.
pub const NESTING: usize = 100;

/// Why text is not JSON.
pub type Flaw = &'static str;

pub const TOO_DEEP: Flaw = "it is nested more than 100 levels deep";
const CUT_SHORT: Flaw = "it ends before it is complete";

/// A value as it is written.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a> {
    pub written: &'a str,
    /// Whether it holds a backslash, or white space outside strings, and so has to be written again.
    is_loose: bool,
}

impl<'a> Json<'a> {
    pub const NULL: Self = Self { written: "null", is_loose: false };

    /// Takes text on trust. Its flaws show when its members or elements are asked for.
    pub fn container(written: &'a str) -> Self {
        Self { written: written.trim_ascii(), is_loose: false }
    }

    pub fn is_string(self) -> bool {
        self.written.starts_with('"')
    }

    pub fn is_object(self) -> bool {
        self.written.starts_with('{')
    }

    pub fn is_list(self) -> bool {
        self.written.starts_with('[')
    }

    pub fn is_number(self) -> bool {
        matches!(self.written.as_bytes(), [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
    }

    pub fn is_null(self) -> bool {
        self.written == "null"
    }

    /// A string's contents, a number's digits without the zeros that end a fraction, and an object or list in its most compact form.
    #[inline(always)]
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(contents) if self.is_loose => Some(unescaped(self.written).map_or(contents.into(), Cow::Owned)),
            Some(contents) => Some(contents.into()),
            None if self.is_loose => Some(compact(self.written).into()),
            None if self.written.ends_with('0') && self.is_number() => Some(crate::number::canonical(self.written)),
            None => (!self.is_null()).then_some(self.written.into()),
        }
    }

    pub fn members(self) -> Result<Vec<(Cow<'a, str>, Self)>, Flaw> {
        let mut members = Vec::new();
        Scanner::new(self.written).object(|key, value| members.push((key.text().unwrap_or_default(), value)))?;
        Ok(members)
    }

    pub fn elements(self) -> Result<Vec<Self>, Flaw> {
        let mut elements = Vec::new();
        Scanner::new(self.written).list(|element| elements.push(element))?;
        Ok(elements)
    }
}

/// None if it has half of a surrogate pair, which stays escaped: a replacement character could merge two ids.
#[inline(never)]
fn unescaped(string: &str) -> Option<String> {
    serde_json::from_str(string).ok()
}

/// Sound JSON with no spacing and the fewest escapes, so that one value has one text whatever wrote it.
fn compact(written: &str) -> String {
    let mut scanner = Scanner::new(written);
    let mut out = Vec::with_capacity(written.len());
    while let Some(byte) = scanner.peek() {
        scanner.position += 1;
        match (byte == b'"').then(|| scanner.rest_of_string()) {
            Some(Ok(string)) => match string.is_loose.then(|| unescaped(string.written)) {
                Some(Some(text)) => write_string(&text, &mut out),
                _ => out.extend_from_slice(string.written.as_bytes()),
            },
            _ => out.push(byte),
        }
    }
    String::from_utf8(out).unwrap_or_else(|_| written.into())
}

/// The last part that [`Scanner::parts`] met at each place, with the comma or the bracket after it.
#[derive(Default)]
pub struct Parts<'a> {
    closing: u8,
    written: Vec<&'a [u8]>,
}

pub struct Scanner<'a> {
    text: &'a str,
    pub position: usize,
    depth: usize,
    /// The position of the last white space or backslash, if that was past the start.
    last_loose: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, depth: 0, last_loose: 0 }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.position)? {
                b' ' | b'\t' | b'\r' | b'\n' => (self.last_loose, self.position) = (self.position, self.position + 1),
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn take(&mut self, wanted: u8) -> bool {
        let found = self.peek() == Some(wanted);
        self.position += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, wanted: u8, flaw: Flaw) -> Result<(), Flaw> {
        if self.take(wanted) { Ok(()) } else { Err(if self.peek().is_some() { flaw } else { CUT_SHORT }) }
    }

    #[inline]
    pub fn object(&mut self, mut member: impl FnMut(Json<'a>, Json<'a>)) -> Result<(), Flaw> {
        self.object_until(|key, value| {
            member(key, value);
            false
        })
    }

    /// Stops after the first member for which `is_enough` says so.
    #[inline]
    pub fn object_until(&mut self, mut is_enough: impl FnMut(Json<'a>, Json<'a>) -> bool) -> Result<(), Flaw> {
        self.keys_until(|scanner, key| Ok(is_enough(key, scanner.value()?)))
    }

    /// The same, where `is_enough` takes each key's value from the scanner itself.
    #[inline]
    pub fn keys_until(
        &mut self,
        mut is_enough: impl FnMut(&mut Self, Json<'a>) -> Result<bool, Flaw>,
    ) -> Result<(), Flaw> {
        self.expect(b'{', "it is not an object")?;
        if self.take(b'}') {
            return Ok(());
        }
        loop {
            let key = self.key()?;
            if is_enough(self, key)? {
                return Ok(());
            }
            if !self.take(b',') {
                return self.expect(b'}', "a comma or a closing brace is missing");
            }
        }
    }

    pub fn list(&mut self, mut element: impl FnMut(Json<'a>)) -> Result<(), Flaw> {
        self.each_element(|scanner| scanner.value().map(&mut element))
    }

    /// The same, where `take` takes each element from the scanner itself.
    #[inline]
    pub fn each_element(&mut self, mut take: impl FnMut(&mut Self) -> Result<(), Flaw>) -> Result<(), Flaw> {
        self.expect(b'[', "it is not a list")?;
        if self.take(b']') {
            return Ok(());
        }
        loop {
            take(self)?;
            if !self.take(b',') {
                return self.expect(b']', "a comma or a closing bracket is missing");
            }
        }
    }

    /// Goes through an object's members, or a list's elements with null for a key. `each` is given none for a part
    /// that is written just as the one at its place in `before` was, which rows of one log mostly are.
    #[inline]
    pub fn parts(
        &mut self,
        before: &mut Parts<'a>,
        mut each: impl FnMut(usize, Option<(Json<'a>, Json<'a>)>),
    ) -> Result<(), Flaw> {
        let (closing, bytes) = (if self.peek() == Some(b'[') { b']' } else { b'}' }, self.text.as_bytes());
        if std::mem::replace(&mut before.closing, closing) != closing {
            before.written.clear();
        }
        self.position += 1;
        for place in 0..if self.take(closing) { 0 } else { usize::MAX } {
            let (start, known) = (self.position, before.written.get(place).copied());
            let follows = |known: &&[u8]| bytes.get(start..start + known.len()).is_some_and(|own| is_same(own, *known));
            if let Some(known) = known.filter(follows) {
                self.position += known.len();
                each(place, None);
            } else {
                let key = if closing == b'}' { self.key()? } else { Json::NULL };
                each(place, Some((key, self.value()?)));
                if !self.take(b',') {
                    let ended = self.expect(closing, "a comma or a closing bracket is missing");
                    ended.inspect_err(|_| before.written.truncate(place))?;
                }
                match before.written.get_mut(place) {
                    Some(known) => *known = &bytes[start..self.position],
                    None => before.written.push(&bytes[start..self.position]),
                }
            }
            if bytes[self.position - 1] == closing {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn key(&mut self) -> Result<Json<'a>, Flaw> {
        self.expect(b'"', "a key is not in double quotes")?;
        let key = self.rest_of_string()?;
        self.expect(b':', "a key has no colon after it").map(|()| key)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Json<'a>, Flaw> {
        if self.take(b'"') { self.rest_of_string() } else { self.other_value() }
    }

    fn other_value(&mut self) -> Result<Json<'a>, Flaw> {
        let start = self.position;
        match self.peek().ok_or(CUT_SHORT)? {
            opening @ (b'{' | b'[') => {
                self.depth += 1;
                if self.depth >= NESTING {
                    return Err(TOO_DEEP);
                }
                if opening == b'{' { self.object(|_, _| ()) } else { self.list(|_| ()) }?;
                self.depth -= 1;
            }
            _ => {
                let rest = &self.text.as_bytes()[start..];
                let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
                let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
                let word = &rest[..digits + rest[digits..].iter().take_while(in_word).count()];
                if (digits == 0 || digits < word.len()) && !is_number(word) && !is_keyword(word) {
                    return Err("a value is neither text in double quotes, a number, true, false nor null");
                }
                self.position += word.len();
            }
        }
        Ok(Json { written: &self.text[start..self.position], is_loose: self.last_loose > start })
    }

    /// From just after the opening quote.
    #[inline(always)]
    fn rest_of_string(&mut self) -> Result<Json<'a>, Flaw> {
        let (bytes, start) = (self.text.as_bytes(), self.position - 1);

        loop {
            let found = first_of(bytes, self.position, b'"', b'\\').ok_or(CUT_SHORT)?;
            if bytes[found] == b'"' {
                self.position = found + 1;
                return Ok(Json { written: &self.text[start..self.position], is_loose: self.last_loose > start });
            }
            self.last_loose = found;
            self.position = (found + 2).min(bytes.len());
        }
    }
}

/// Python writes the last three, though JSON has no such numbers.
fn is_keyword(word: &[u8]) -> bool {
    matches!(word, b"null" | b"true" | b"false" | b"NaN" | b"Infinity" | b"-Infinity")
}

fn is_number(word: &[u8]) -> bool {
    matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
        && word.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
}

/// Appends text as a JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}

/// The elements of text that is a JSON array.
pub fn list_elements(text: &str) -> Option<impl Iterator<Item = Option<Cow<'_, str>>>> {
    let is_bracketed = text.starts_with('[') && text.ends_with(']');
    Some(is_bracketed.then(|| Json::container(text).elements().ok())??.into_iter().map(Json::text))
}
