//! Zones, moments and calendar periods.
//!
//! A time is microseconds since 1970 in UTC, within the years 1 to 9999. A day is a local date, as days since 1970.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Fault, Remark, text_value};

/// Microseconds in 24 hours.
pub const DAY: i64 = 86_400_000_000;
const EPOCH: Date = Date::constant(1970, 1, 1);

fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_microsecond(time).unwrap_or(if time < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

fn date(day: i32) -> Date {
    EPOCH.saturating_add(SignedDuration::from_hours(i64::from(day) * 24))
}

fn day_number(date: Date) -> i32 {
    (date.duration_since(EPOCH).as_hours() / 24) as i32
}

/// RFC 3339, in UTC. A [`Timestamp`] would stop a day short of the end of 9999.
pub fn format_time(time: i64) -> String {
    format!("{}Z", EPOCH.at(0, 0, 0, 0).saturating_add(SignedDuration::from_micros(time)))
}

/// Such as `2025-01-31`.
pub fn format_date(day: i32) -> String {
    date(day).to_string()
}

/// An IANA zone or a fixed offset; UTC by default.
#[derive(Clone, Debug)]
pub struct Zone {
    name: String,
    rules: TimeZone,
}

impl Zone {
    #[doc(hidden)]
    pub fn rules(&self) -> &TimeZone {
        &self.rules
    }

    /// Places a clock time. One that a clock change repeats is the earlier; one that it skips moves on by the change.
    #[doc(hidden)]
    pub fn place(&self, clock: DateTime) -> i64 {
        let beyond = if clock.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
        self.rules.to_ambiguous_timestamp(clock).compatible().unwrap_or(beyond).as_microsecond()
    }

    /// The local date at this time.
    pub fn day_of(&self, time: i64) -> i32 {
        let offset = i64::from(self.rules.to_offset(timestamp(time)).seconds()) * 1_000_000;
        time.saturating_add(offset).div_euclid(DAY) as i32
    }

    /// What the zone's clocks show at this time.
    #[doc(hidden)]
    pub fn clock_at(&self, time: i64) -> DateTime {
        self.rules.to_datetime(timestamp(time))
    }

    /// The first time of this local date.
    pub fn start_of(&self, day: i32) -> i64 {
        self.place(date(day).to_datetime(Time::midnight()))
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self { name: "UTC".into(), rules: TimeZone::UTC }
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rules = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text).ok();
        let is_offset = text.starts_with(['+', '-']);
        // The parser also takes POSIX rules, where `UTC+2` is two hours behind UTC.
        match rules.filter(|rules| is_offset || rules.iana_name().is_some()) {
            Some(rules) => Ok(Self { name: rules.iana_name().unwrap_or(text).into(), rules }),
            None => Err(format!("`{text}` is not a time zone: give a name such as Europe/Paris, or +02:00")),
        }
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

text_value!(Zone);

/// A date or a time as a user gave it, before a zone has placed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    date: Date,
    time: Option<Time>,
    offset: Option<Offset>,
}

impl Moment {
    /// The moment at exactly this time.
    pub fn at(time: i64) -> Self {
        let clock = Offset::UTC.to_datetime(timestamp(time));
        Self { date: clock.date(), time: Some(clock.time()), offset: Some(Offset::UTC) }
    }

    /// The time itself; of a bare date, the day's start.
    pub fn start(self, zone: &Zone) -> i64 {
        let clock = self.date.to_datetime(self.time.unwrap_or(Time::midnight()));
        match self.offset {
            Some(offset) => Zone { name: String::new(), rules: TimeZone::fixed(offset) }.place(clock),
            None => zone.place(clock),
        }
    }

    /// The time itself; of a bare date, the day's last microsecond.
    pub fn end(self, zone: &Zone) -> i64 {
        if self.time.is_some() { self.start(zone) } else { zone.start_of(day_number(self.date) + 1) - 1 }
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pieces = Pieces::parse(text.trim()).ok().filter(|pieces| pieces.time_zone_annotation().is_none());
        let pieces = pieces.ok_or_else(|| {
            format!("`{text}` is not a date or a time: write it like 2025-01-31 or 2025-01-31T09:30:00Z")
        })?;
        Ok(Self { date: pieces.date(), time: pieces.time(), offset: pieces.to_numeric_offset() })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.time, self.offset) {
            (None, _) => write!(f, "{}", self.date),
            (Some(time), None) => write!(f, "{}T{time}", self.date),
            (Some(time), Some(Offset::UTC)) => write!(f, "{}T{time}Z", self.date),
            (Some(time), Some(offset)) => {
                // `Pieces` would round away an offset's seconds.
                let mut shown = BrokenDownTime::default();
                shown.set_offset(Some(offset));
                write!(f, "{}T{time}{}", self.date, shown.to_string("%:z").map_err(|_| fmt::Error)?)
            }
        }
    }
}

text_value!(Moment);

/// The times from `--from` to `--to`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub from: i64,
    pub to: i64,
}

impl Span {
    pub const ALL: Self = Self { from: i64::MIN, to: i64::MAX };

    pub fn new(from: Option<Moment>, to: Option<Moment>, zone: &Zone) -> Result<Self, Fault> {
        let span =
            Self { from: from.map_or(i64::MIN, |from| from.start(zone)), to: to.map_or(i64::MAX, |to| to.end(zone)) };
        if span.from > span.to {
            let (from, to) = (format_time(span.from), format_time(span.to));
            return Err(Fault::usage(format!("--from ({from}) is after --to ({to})")).help("swap them"));
        }
        Ok(span)
    }

    #[inline]
    pub fn contains(self, time: i64) -> bool {
        self.from <= time && time <= self.to
    }

    /// A warning if it lies wholly outside the data, which has no start if it is empty.
    pub fn misses(self, start: Option<i64>, end: i64) -> Option<Remark> {
        let start = start.filter(|&start| self.from > end || self.to < start)?;
        let wording = match self.from > end {
            true => "--from is after the end of the data, which runs from {start} to {end}.",
            false => "--to is before the start of the data, which runs from {start} to {end}.",
        };
        let remark = Remark::warning("outside_data", wording).of_answer();
        Some(remark.text("start", format_time(start)).text("end", format_time(end)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Period {
    #[default]
    Day,
    Week,
    Month,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Weekday {
    #[default]
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

const FIRST_MONDAY: i32 = 4;

impl Weekday {
    pub fn of(day: i32) -> Self {
        <Self as clap::ValueEnum>::value_variants()[(day - FIRST_MONDAY).rem_euclid(7) as usize]
    }
}

/// Numbers a zone's days, weeks or months, so that the next period is always one more.
///
/// It remembers the stretch between two clock changes that it last saw, so each thread keeps its own.
#[derive(Clone, Debug)]
pub struct Calendar {
    zone: Zone,
    period: Period,
    /// A day that begins a week.
    week_origin: i32,
    steady: Range<i64>,
    offset: i64,
}

impl Calendar {
    pub fn new(zone: &Zone, period: Period, week_start: Weekday) -> Self {
        Self { zone: zone.clone(), period, week_origin: FIRST_MONDAY + week_start as i32, steady: 0..0, offset: 0 }
    }

    pub fn of_days(zone: &Zone) -> Self {
        Self::new(zone, Period::Day, Weekday::default())
    }

    /// As [`Zone::day_of`], but quick for one time after another.
    #[inline]
    pub fn day_of(&mut self, time: i64) -> i32 {
        if !self.steady.contains(&time) {
            self.move_to(time);
        }
        (time + self.offset).div_euclid(DAY) as i32
    }

    /// As [`Self::day_of`], with a later time before which the date surely stays the same.
    #[inline]
    pub fn day_and_end(&mut self, time: i64) -> (i32, i64) {
        let day = self.day_of(time);
        (day, self.steady.end.min((i64::from(day) + 1) * DAY - self.offset))
    }

    /// As [`Self::day_of`], with some times around it that surely have the same date.
    pub fn day_and_span(&mut self, time: i64) -> (i32, std::ops::Range<i64>) {
        let (day, end) = self.day_and_end(time);
        (day, self.steady.start.max(i64::from(day).saturating_mul(DAY).saturating_sub(self.offset))..end)
    }

    /// How far the zone's clocks are ahead of UTC at this time.
    #[inline]
    pub fn offset_at(&mut self, time: i64) -> i64 {
        self.day_of(time);
        self.offset
    }

    #[cold]
    fn move_to(&mut self, time: i64) {
        let rules = &self.zone.rules;
        let before = rules.preceding(timestamp(time.saturating_add(1))).next();
        let after = rules.following(timestamp(time)).next();
        self.steady = before.map_or(i64::MIN, |change| change.timestamp().as_microsecond())
            ..after.map_or(i64::MAX, |change| change.timestamp().as_microsecond());
        self.offset = i64::from(rules.to_offset(timestamp(time)).seconds()) * 1_000_000;
    }

    /// The number of the period that holds this day.
    #[inline]
    pub fn period_of(&self, day: i32) -> i32 {
        match self.period {
            Period::Day => day,
            Period::Week => (day - self.week_origin).div_euclid(7),
            Period::Month => {
                let date = date(day);
                i32::from(date.year()) * 12 + i32::from(date.month()) - 1
            }
        }
    }

    #[inline]
    pub fn first_day(&self, period: i32) -> i32 {
        match self.period {
            Period::Day => period,
            Period::Week => period.saturating_mul(7).saturating_add(self.week_origin),
            Period::Month => {
                let year = period.div_euclid(12).clamp(-10_000, 10_000) as i16;
                day_number(Date::new(year, period.rem_euclid(12) as i8 + 1, 1).unwrap_or(Date::MAX))
            }
        }
    }

    /// The first time of this period.
    pub fn start_of(&self, period: i32) -> i64 {
        self.zone.start_of(self.first_day(period))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> i64 {
        text.parse::<Timestamp>().unwrap().as_microsecond()
    }

    #[test]
    fn times_are_written_to_the_end_of_9999() {
        let written = [-1, 500_000, 253_402_300_799_000_000].map(format_time);
        assert_eq!(written, ["1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00.5Z", "9999-12-31T23:59:59Z"]);
    }

    #[test]
    fn a_bare_date_spans_its_local_day() {
        let paris: Zone = "europe/paris".parse().unwrap();
        let day: Moment = "2025-03-30".parse().unwrap();
        assert_eq!(paris.to_string(), "Europe/Paris");
        assert_eq!(day.start(&paris), time("2025-03-29T23:00:00Z"));
        assert_eq!(day.end(&paris), time("2025-03-30T21:59:59.999999Z"));
    }

    #[test]
    fn clock_changes_follow_the_stated_rule() {
        let paris: Zone = "Europe/Paris".parse().unwrap();
        let placed = |text: &str| text.parse::<Moment>().unwrap().start(&paris);
        assert_eq!(placed("2025-03-30 02:30"), time("2025-03-30T01:30:00Z"));
        assert_eq!(placed("2025-10-26 02:30"), time("2025-10-26T00:30:00Z"));
        assert_eq!(placed("2025-10-26T02:30:00-05:00"), time("2025-10-26T07:30:00Z"));
    }

    #[test]
    fn posix_zones_are_refused() {
        assert!("UTC+2".parse::<Zone>().is_err());
        assert!("+02:00".parse::<Zone>().is_ok());
    }

    #[test]
    fn weeks_and_months_begin_on_their_first_day() {
        let first_date = |period, week_start, text| {
            let mut calendar = Calendar::new(&Zone::default(), period, week_start);
            let day = calendar.day_of(time(text));
            format_date(calendar.first_day(calendar.period_of(day)))
        };
        assert_eq!(first_date(Period::Week, Weekday::Monday, "2025-06-01T10:00:00Z"), "2025-05-26");
        assert_eq!(first_date(Period::Week, Weekday::Sunday, "2025-06-01T10:00:00Z"), "2025-06-01");
        assert_eq!(first_date(Period::Month, Weekday::Monday, "1969-12-31T23:00:00Z"), "1969-12-01");
    }

    #[test]
    fn the_remembered_offset_gives_the_zones_own_dates() {
        let zone: Zone = "America/Sao_Paulo".parse().unwrap();
        let mut calendar = Calendar::new(&zone, Period::Day, Weekday::Monday);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let time = time("2017-01-01T00:00:00Z") + random.i64(0..35_000) * DAY / 48 - random.i64(0..2);
            assert_eq!(calendar.day_of(time), day_number(zone.rules.to_datetime(timestamp(time)).date()));
        }
    }
}
