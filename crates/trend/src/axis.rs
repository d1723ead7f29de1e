//! The periods that a trend lists, and the place among them of any time.

use eventrail_core::time::CALENDAR;
use eventrail_core::words::count;
use eventrail_core::{DAY, Fault, Remark, Span, Zone, format_time};

use crate::options::Per;
use crate::periods::{HOUR, Periods};
use crate::question::Question;

const MOST_ROWS: usize = 5_000_000;

/// Refuses a series of so many rows.
pub fn check_rows(rows: usize) -> Result<(), Fault> {
    if rows <= MOST_ROWS {
        return Ok(());
    }
    Err(Fault::usage(format!("the trend would have more than {} rows", count(MOST_ROWS as u64)))
        .cause("every group has a row for each period")
        .help("take a longer --per, narrow --from and --to, or keep fewer groups with --top"))
}

/// Where the rows of some span of time count.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub times: Span,
    /// When its period begins.
    pub start: i64,
    /// Its period's number on the axis; none for a stray's.
    pub slot: Option<usize>,
}

pub struct Axis {
    pub zone: Zone,
    pub periods: Periods,
    pub span: Span,
    /// The data's first time, and that through which it is complete.
    start: Option<i64>,
    pub end: Option<i64>,
    /// Where each period begins, and then where the last ends.
    bounds: Vec<i64>,
    /// So many periods, from the first, are there only for `--previous`.
    pub earlier: usize,
    /// Periods to a microsecond, roughly.
    density: f64,
    is_all: bool,
}

/// The bounds of the periods from that of `first` to that of `last`, after as many more if `has_previous`.
fn listed(per: Per, periods: &mut Periods, first: i64, last: i64, has_previous: bool) -> Result<Vec<i64>, Fault> {
    check_rows(((last - first) / if per == Per::Hour { HOUR } else { 32 * DAY }) as usize)?;
    let mut shown = vec![periods.around(first).start];
    while let Some(&bound) = shown.last().filter(|&&bound| bound <= last) {
        shown.push(periods.around(bound).end);
    }
    let (mut bounds, mut bound) = (Vec::new(), shown[0]);
    for _ in (1..shown.len()).filter(|_| has_previous) {
        if bound <= *CALENDAR.start() {
            return Err(Fault::usage("--previous would reach before the year 1").help("give a later --from"));
        }
        bound = periods.around(bound - 1).start;
        bounds.push(bound);
    }
    bounds.reverse();
    Ok([bounds, shown].concat())
}

/// When the span begins that is as long as this one and ends before it. Whole days are counted as days.
fn start_before(from: i64, last: i64, zone: &Zone) -> i64 {
    let [first_day, next_day] = [from, last + 1].map(|time| zone.day_of(time));
    let is_of_days = zone.start_of(first_day) == from && zone.start_of(next_day) == last + 1;
    if is_of_days { zone.start_of(2 * first_day - next_day) } else { from - (last + 1 - from) }
}

impl Axis {
    pub fn new(question: &Question, zone: &Zone, start: Option<i64>, end: Option<i64>) -> Result<Self, Fault> {
        let (options, is_all) = (&question.options, question.per == Per::All);
        let span = Span::new(options.from, options.to, zone)?;
        let mut periods = Periods::new(question.per, options.week_start, zone);
        let (first, last) = (options.from.map(|_| span.from).or(start), end.map(|end| end.min(span.to)));
        let shown = first.zip(last).filter(|(first, last)| first <= last);
        let bounds = match shown {
            _ if is_all && options.previous => {
                let last = shown.map(|(_, last)| last).or(options.to.map(|_| span.to)).unwrap_or(span.from);
                vec![start_before(span.from, last, zone), span.from, i64::MAX]
            }
            _ if is_all => vec![i64::MIN, i64::MAX],
            Some((first, last)) => listed(question.per, &mut periods, first, last, options.previous)?,
            None => vec![0],
        };
        let slots = bounds.len() - 1;
        let density = slots as f64 / (bounds[slots] as f64 - bounds[0] as f64);
        let earlier = if options.previous { slots / 2 } else { 0 };
        Ok(Self { zone: zone.clone(), periods, span, start, end, bounds, earlier, density, is_all })
    }

    /// How many periods it has, shown or not.
    pub fn slots(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn shown(&self) -> usize {
        self.slots() - self.earlier
    }

    pub fn start_of(&self, slot: usize) -> i64 {
        self.bounds[slot]
    }

    #[inline]
    pub fn slot_of(&self, time: i64) -> Option<usize> {
        let bounds = &self.bounds[..];
        if time < bounds[0] || time >= bounds[bounds.len() - 1] {
            return None;
        }
        let mut slot = ((time.saturating_sub(bounds[0]) as f64 * self.density) as usize).min(bounds.len() - 2);
        while time < bounds[slot] {
            slot -= 1;
        }
        while time >= bounds[slot + 1] {
            slot += 1;
        }
        Some(slot)
    }

    /// None if a row of this time counts nowhere. `periods` is the thread's own copy.
    #[inline]
    pub fn place(&self, time: i64, periods: &mut Periods) -> Option<Place> {
        let slot = self.slot_of(time);
        let is_earlier = self.is_earlier(slot);
        if !is_earlier && !self.span.contains(time) {
            return None;
        }
        let period = slot.map_or_else(|| periods.around(time), |slot| self.bounds[slot]..self.bounds[slot + 1]);
        let from = if is_earlier { period.start } else { period.start.max(self.span.from) };
        Some(Place { times: Span { from, to: (period.end - 1).min(self.span.to) }, start: period.start, slot })
    }

    /// Whether it is there only for `--previous`.
    #[inline]
    pub fn is_earlier(&self, slot: Option<usize>) -> bool {
        slot.is_some_and(|slot| slot < self.earlier)
    }

    /// Whether the period has ended, and neither `--from` nor `--to` cuts it.
    pub fn is_complete(&self, slot: usize) -> bool {
        let has_come = |time: i64| self.end.is_some_and(|end| time <= end);
        if self.is_all {
            return has_come(if self.span.to == i64::MAX { self.span.from } else { self.span.to });
        }
        let last = self.bounds[slot + 1] - 1;
        self.span.contains(self.bounds[slot]) && self.span.contains(last) && has_come(last)
    }

    /// A warning if `--previous` takes in a day before the data's first.
    pub fn lacks_earlier(&self) -> Option<Remark> {
        let start = self.start.filter(|_| self.earlier > 0)?;
        let first = if self.bounds[1] - self.bounds[0] <= HOUR {
            start - HOUR + 1
        } else {
            self.zone.start_of(self.zone.day_of(start))
        };
        let wording = "--previous reaches back to {reach}, and the data begins at {start}, so the earliest values \
                       that it compares with are too low.";
        (self.bounds[0] < first).then(|| {
            let remark = Remark::warning("previous_before_data", wording).of_answer();
            remark.text("reach", format_time(self.bounds[0])).text("start", format_time(start))
        })
    }
}
