//! Numbers and users' text in our messages. Text is kept short, and has no control characters.

use std::borrow::Cow;
const LONGEST: usize = 80;
const MOST_LISTED: usize = 60;

pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", harmless(&text[..end])),
        None => harmless(text).into(),
    }
}

/// Such as "`a`, `b`, `c`".
pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(MOST_LISTED).map(|name| format!("`{}`", excerpt(name.as_ref())));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Such as `1,234,567`.
pub fn count(number: impl Into<i128>) -> String {
    let mut text = number.into().to_string();
    let sign = usize::from(text.starts_with('-'));
    for at in (sign + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// Such as `-1,234.50`.
pub fn decimal(number: f64, places: usize) -> String {
    let text = format!("{:.places$}", number.abs());
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    format!("{}{}{fraction}", if number < 0.0 { "-" } else { "" }, whole.parse::<i128>().map_or(whole.into(), count))
}

/// Such as `1 user` or `2 users`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Such as `12.3%`, or `-` for null. Only none is `0.0%`, and only all is `100.0%`.
pub fn percent(rate: Option<f64>) -> String {
    match rate {
        None => "-".into(),
        Some(rate) if rate > 0.0 && rate < 0.0005 => "<0.1%".into(),
        Some(rate) if (0.9995..1.0).contains(&rate) => ">99.9%".into(),
        Some(rate) => format!("{:.1}%", rate * 100.0),
    }
}

/// A bar that takes this share of `width` characters, to an eighth of one. Anything above zero shows.
pub fn bar(share: f64, width: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = ((share.clamp(0.0, 1.0) * (width * 8) as f64).round() as usize).max(usize::from(share > 0.0));
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

/// Controls, and the marks that make a terminal reorder or break a line.
pub(crate) fn is_harmful(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text for one line of a terminal, with control characters spelt out.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut spelt = String::new();
    for character in text.chars() {
        if is_harmful(character) { spelt.extend(character.escape_default()) } else { spelt.push(character) }
    }
    spelt.into()
}

/// Whether a spreadsheet would run it. A negative number is no formula, and a CSV's numbers are all text to us.
pub fn is_formula(text: &str) -> bool {
    let is_negative_number = text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
    text.trim_start_matches([' ', '\n']).starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_negative_number
}

/// Without the `'` that our CSV puts before a formula, such as a phone number.
pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_worded() {
        assert_eq!(
            [0, 999, 1_000, -123, -123_456, 1_234_567].map(count),
            ["0", "999", "1,000", "-123", "-123,456", "1,234,567"]
        );
        assert_eq!([decimal(-1234.5, 2), decimal(1234.0, 0)], ["-1,234.50", "1,234"]);
        let rates = [None, Some(0.0), Some(0.0001), Some(0.1234), Some(0.9999), Some(1.0)];
        assert_eq!(rates.map(percent), ["-", "0.0%", "<0.1%", "12.3%", ">99.9%", "100.0%"]);
        assert_eq!([0.0, 0.0001, 0.375, 1.0].map(|share| bar(share, 4)), ["", "▏", "█▌", "████"]);
    }
}
