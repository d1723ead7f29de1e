//! A log's days: which have no events, and which lie so far from the rest that a clock was likely wrong.

use eventrail_scan::Extent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayKind {
    Usual,
    /// It has no events, and lies between usual days.
    Hole,
    FarPast,
    FarFuture,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Day {
    /// In days since 1970.
    pub date: i32,
    pub events: u64,
    pub users: u64,
    pub kind: DayKind,
}

/// From each date's events and users.
pub fn marked(counts: impl IntoIterator<Item = (i32, (u64, u64))>) -> Vec<Day> {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable();
    let rows = counts.iter().map(|&(date, (rows, _))| (date, eventrail_scan::Day { rows, first: 0, last: 0 }));
    let Some(near) = Extent(rows.collect()).near_dates() else { return Vec::new() };
    let mut days: Vec<Day> = Vec::new();
    for (date, (events, users)) in counts {
        let kind = match date {
            _ if date < *near.start() => DayKind::FarPast,
            _ if date > *near.end() => DayKind::FarFuture,
            _ => DayKind::Usual,
        };
        if let Some(before) = days.last().filter(|before| [before.kind, kind] == [DayKind::Usual; 2]) {
            days.extend((before.date + 1..date).map(|date| Day { date, events: 0, users: 0, kind: DayKind::Hole }));
        }
        days.push(Day { date, events, users, kind });
    }
    days
}

#[cfg(test)]
mod tests {
    use super::DayKind::*;
    use super::*;

    fn kinds(counts: &[(i32, u64)]) -> Vec<(i32, DayKind)> {
        marked(counts.iter().map(|&(date, events)| (date, (events, 1))))
            .iter()
            .map(|day| (day.date, day.kind))
            .collect()
    }

    #[test]
    fn holes_are_filled_only_between_usual_days() {
        let expected = [(0, FarPast), (500, Usual), (501, Hole), (502, Usual), (593, FarFuture)];
        assert_eq!(kinds(&[(502, 10), (0, 1), (500, 10), (593, 2)]), expected);
        assert_eq!(kinds(&[]), []);
    }
}
