//! What an inspection suggests: the flags that the data seems to need, and a first question.

use eventrail_core::words::{count, counted, excerpt};
use eventrail_core::{Input, Run, format_date};
use eventrail_source::NO_USER;
use serde::Deserialize;
use serde_json::json;

use super::{DayKind, EventCount, Inspection, LikelyId, can_be_read_again, inspect};
use crate::list::{KINDS, Question};

/// A user is far larger than the rest past this many events...
const OUTSIZED_EVENTS: u64 = 100;
/// ...and this many times what is usual.
const OUTSIZED_MULTIPLE: u64 = 20;
const MOST_HOLES_NAMED: usize = 5;
const FIRST_STEPS: usize = 3;

impl Inspection {
    /// A sentence or two for each thing that could mislead.
    pub fn advice(&self) -> Vec<String> {
        let all = [
            self.of_visitors(),
            self.of_repeats(),
            self.of_ties(),
            self.of_holes(),
            self.of_past(),
            self.of_future(),
            self.of_largest(),
        ];
        all.into_iter().flatten().collect()
    }

    /// The likely anonymous id, if it could change an answer, and the rows that it could give a user.
    fn needed_anonymous_id(&self) -> Option<(&LikelyId, u64)> {
        self.likely_anonymous_id.as_ref().zip(self.receipt.set_aside.get(NO_USER).copied())
    }

    fn needed_event_id(&self) -> Option<&LikelyId> {
        self.likely_event_id.as_ref().filter(|id| id.repeats > 0)
    }

    fn of_visitors(&self) -> Option<String> {
        let (id, rows) = self.needed_anonymous_id()?;
        let (rows, id) = (counted(rows, "row"), excerpt(&id.property));
        Some(format!("{rows} with no user. With `{id}` as --anonymous-id, what people did before signing in counts."))
    }

    fn of_repeats(&self) -> Option<String> {
        if let Some(id) = self.needed_event_id() {
            let (repeats, id) = (counted(id.repeats, "event"), excerpt(&id.property));
            return Some(format!("{repeats} delivered again. With `{id}` as --event-id, each counts once."));
        }
        let repeats = counted(self.repeated_rows, "exact repeat");
        (self.repeated_rows > 0)
            .then(|| format!("{repeats}. If events have an id, --event-id COL drops repeated deliveries."))
    }

    fn of_ties(&self) -> Option<String> {
        let ties = counted(self.tied_rows, "event");
        (self.tied_rows > 2 * self.repeated_rows)
            .then(|| format!("{ties} tied in time within a user. If a column has their order, give it as --order COL."))
    }

    fn of_holes(&self) -> Option<String> {
        let dates: Vec<i32> = self.days_of(DayKind::Hole).map(|day| day.date).collect();
        let mut holes = dates.chunk_by(|a, b| a + 1 == *b).map(|hole| match *hole {
            [first, .., last] => format!("{} to {}", format_date(first), format_date(last)),
            _ => format_date(hole[0]),
        });
        let named = holes.by_ref().take(MOST_HOLES_NAMED).collect::<Vec<_>>().join(", ");
        let (days, more) =
            (counted(dates.len() as u64, "day"), if holes.next().is_some() { " and others" } else { "" });
        (!dates.is_empty()).then(|| format!("{days} with no events: {named}{more}. Check for missing files."))
    }

    fn of_past(&self) -> Option<String> {
        let (events, first) =
            (self.events_on(DayKind::FarPast), format_date(self.days_of(DayKind::Usual).next()?.date));
        (events > 0).then(|| {
            format!("{} far before the rest. --valid-from {first} sets such rows aside.", counted(events, "event"))
        })
    }

    fn of_future(&self) -> Option<String> {
        let (events, last) =
            (self.events_on(DayKind::FarFuture), format_date(self.days_of(DayKind::Usual).last()?.date));
        (events > 0)
            .then(|| format!("{} far after the rest. --as-of {last} ignores such rows.", counted(events, "event")))
    }

    fn of_largest(&self) -> Option<String> {
        let ((id, events), usual) = (self.largest_users.first()?, self.usual_events?);
        let limit = OUTSIZED_EVENTS.max(OUTSIZED_MULTIPLE * usual);
        (*events > limit).then(|| {
            let (id, events, usual) = (excerpt(id), count(*events), count(usual));
            format!(
                "`{id}` has {events} events, and 99 in 100 other users have at most {usual}. If it is a bot, \
                 --max-user-events {limit} leaves out such users. If it stands for a missing id, give it to --null."
            )
        })
    }

    /// A first question, with the flags for the ids that would change its answer.
    pub fn next_command(&self, run: &Run, input: &Input) -> Option<String> {
        let mut input = input.clone();
        for options in input.sources.iter_mut().map(|source| &mut source.options) {
            if let Some((id, _)) = self.needed_anonymous_id() {
                options.anonymous_id = Some(id.property.clone());
            }
            options.event_id.extend(self.needed_event_id().map(|id| id.property.clone()));
        }
        // What visitors do comes first, and their rows were set aside.
        let lacks_visitors = self.needed_anonymous_id().is_some() && can_be_read_again(&input);
        let with_visitors = lacks_visitors.then(|| inspect(run, &input).ok()).flatten();
        Some(with_visitors.as_ref().unwrap_or(self).first_question()?.command(&input))
    }

    /// The first that an analysis suggests for the events that reach the most users.
    fn first_question(&self) -> Option<Question> {
        let mut steps: Vec<&EventCount> = self.events.iter().collect();
        steps.sort_by_key(|event| std::cmp::Reverse(event.users));
        steps.truncate(FIRST_STEPS);
        steps.sort_by(|a, b| a.mean_rank.total_cmp(&b.mean_rank));
        let names: Vec<&str> = steps.iter().map(|event| event.name.as_str()).collect();
        KINDS
            .iter()
            .find_map(|kind| Question::deserialize(json!({ kind.about.kind: (kind.about.suggest)(&names)? })).ok())
    }
}
