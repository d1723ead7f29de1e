//! The values of `--time-format` to suggest for a time whose year comes third.

use jiff::fmt::strtime::BrokenDownTime;

/// Day first and then month first, of those that read it. None where it has a zone, or words.
pub fn layouts_of(value: &str) -> Vec<String> {
    let reads = |layout: &String| BrokenDownTime::parse(layout, value).and_then(|parts| parts.to_datetime()).is_ok();
    [["%d", "%m"], ["%m", "%d"]].into_iter().filter_map(|order| layout(value, order)).filter(reads).collect()
}

fn layout(value: &str, [first, second]: [&str; 2]) -> Option<String> {
    let twelve_hours = ["AM", "PM", "am", "pm"].iter().find_map(|half| value.strip_suffix(half));
    let hour = if twelve_hours.is_some() { "%I" } else { "%H" };
    // Each with the marks that may come before it, so that an offset never passes for the seconds.
    let mut fields =
        [(first, ""), (second, "/.- "), ("%Y", "/.- "), (hour, " ,T_"), ("%M", ":"), ("%S", ":"), ("%f", ".,")]
            .into_iter();
    let (mut rest, mut layout) = (twelve_hours.unwrap_or(value), String::new());
    while !rest.trim_end().is_empty() {
        let (field, marks) = fields.next()?;
        let digits = rest.trim_start_matches(|mark| marks.contains(mark));
        let after = digits.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let field = match digits.len() - after.len() {
            0 => return None,
            2 if field == "%Y" => "%y",
            _ => field,
        };
        layout.extend([&rest[..rest.len() - digits.len()], field]);
        rest = after;
    }
    Some(layout + rest + twelve_hours.map_or("", |_| "%p"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_follow_the_value_and_never_pass_over_a_zone() {
        let cases = [
            ("03/04/2025", &["%d/%m/%Y", "%m/%d/%Y"][..]),
            ("13.4.25, 09:30:01.5", &["%d.%m.%y, %H:%M:%S.%f"]),
            ("4/13/2025 9:30 PM", &["%m/%d/%Y %I:%M %p"]),
            ("03/04/2025 09:30+01:00", &[]),
            ("03/04/2025 09:30 UTC", &[]),
            ("2025-04-03", &[]),
        ];
        for (value, expected) in cases {
            assert_eq!(layouts_of(value), expected, "{value}");
        }
    }
}
