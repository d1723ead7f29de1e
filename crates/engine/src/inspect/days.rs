//! A log's days: which have no events, and which lie so far from the rest that a clock was likely wrong.

/// A day is far if it is outside the days of the middle 80% of events, by more than this many times their length...
const FAR_SPANS: i32 = 3;
/// ...and by more than this many days.
const FAR_DAYS: i32 = 90;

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
    let all: u64 = counts.iter().map(|(_, (events, _))| events).sum();
    let date_of = |event: u64| {
        let mut so_far = 0;
        let reached = counts.iter().find(|(_, (events, _))| {
            so_far += events;
            so_far > event
        });
        reached.map_or(0, |(date, _)| *date)
    };
    // In a small log, one event at each end may be a stray.
    let outer = (all / 10).max(u64::from(all >= 5));
    let (early, late) = (date_of(outer), date_of(all.saturating_sub(outer + 1)));
    let reach = (FAR_SPANS * (late - early)).max(FAR_DAYS);

    let mut days: Vec<Day> = Vec::new();
    for (date, (events, users)) in counts {
        let kind = match date {
            _ if date < early - reach => DayKind::FarPast,
            _ if date > late + reach => DayKind::FarFuture,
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

    #[test]
    fn the_thin_early_years_of_a_growing_product_are_not_far() {
        let counts: Vec<_> = (0..1_500).map(|date| (date, 1 + (date as u64).pow(3))).collect();
        assert!(kinds(&counts).iter().all(|(_, kind)| *kind == Usual));
    }
}
