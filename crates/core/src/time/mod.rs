//! Columns of any type to times: microseconds since 1970 in UTC.

mod epoch;
mod layouts;
mod written;

use std::ops::RangeInclusive;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type, TimeUnit as ArrowUnit};
use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use self::epoch::Epoch;
pub use self::epoch::UNITS;
use self::layouts::layouts_of;
pub use self::written::{DayOrder, Written};
use crate::words::excerpt;
use crate::{Column, DAY, TimeUnit, Zone};

/// From the year 1 to the last day of 9999 that every zone can place.
pub const CALENDAR: RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_207_200_000_000;

/// Programs write a time in one of these years, in any zone, where they mean "never".
const FIRST_YEAR: std::ops::Range<i64> = *CALENDAR.start() - 2 * DAY..*CALENDAR.start() + 365 * DAY;
const LAST_YEAR: std::ops::Range<i64> = *CALENDAR.end() - 364 * DAY..*CALENDAR.end() + 3 * DAY;

/// Why a value is not a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Layout,
    NoSuchDay,
    /// Day and month could be either way round, and nothing in the column says which.
    Ambiguous,
    /// It has day and month the other way round from this value of the column.
    Contradicts(String),
    NoUnit,
    /// A number that would be a recent date as a spreadsheet counts days.
    Serial,
    Rounded,
    OutOfRange,
    /// Such as `9999-12-31`. Its row is set aside, and fails no run.
    Sentinel,
    NotInFormat(String),
}

impl Unreadable {
    /// Whether the fault is the column's, so that setting the row aside would hide it.
    pub fn spoils_column(&self) -> bool {
        matches!(self, Self::Ambiguous | Self::Contradicts(_))
    }

    pub fn cause_and_help(&self, value: &str) -> (String, String) {
        const OR_SKIP: &str = ", or set such rows aside with --skip-bad-rows";
        const SET_ASIDE: &str = "correct it, or set such rows aside with --skip-bad-rows";
        let name_it = |otherwise: &str| match layouts_of(value.trim()).join("' or '").as_str() {
            "" => otherwise.to_owned(),
            layouts => format!("name the layout, for example --time-format '{layouts}'"),
        };
        let in_general = "name the layout in the manner of --time-format '%d/%m/%Y %H:%M %z'";
        let own: String;
        let (cause, help) = match self {
            Self::Layout => {
                own = name_it(in_general) + OR_SKIP;
                ("it is not in a usual layout, such as 2025-01-31 09:30:00".into(), own.as_str())
            }
            Self::NoSuchDay => ("the calendar has no such day".into(), SET_ASIDE),
            Self::Ambiguous => {
                own = name_it(in_general);
                ("day and month could be either way round, here and in every other row".into(), own.as_str())
            }
            Self::Contradicts(other) => (
                format!("day and month are the other way round in \"{}\", in the same column", excerpt(other)),
                "write all dates one way, or name the right layout with --time-format",
            ),
            Self::NoUnit => (
                "as seconds, milliseconds, microseconds or nanoseconds since 1970, it is outside 1990-2100".into(),
                "give --time-unit s|ms|us|ns, or for a date in digits a layout such as --time-format %Y%m%d",
            ),
            Self::Serial => (
                "it looks like a spreadsheet's count of days".into(),
                "format the column as dates and save it again; if it is a count since 1970, give --time-unit",
            ),
            Self::Rounded => (
                "a spreadsheet has rounded it to a few digits".into(),
                "export the log again, or save the column as whole numbers",
            ),
            Self::OutOfRange | Self::Sentinel => ("it is outside the years 2 to 9998".into(), SET_ASIDE),
            Self::NotInFormat(why) => {
                own = name_it("correct --time-format or leave it out") + OR_SKIP;
                (format!("it does not fit --time-format: {why}"), own.as_str())
            }
        };
        (cause, help.into())
    }
}

/// A column's order of day and month, and a value that proves it.
pub type ProvenOrder = Option<(DayOrder, String)>;

/// A column of times.
pub struct Times {
    pub values: ScalarBuffer<i64>,
    /// Null where a row has no time, or none that can be read.
    pub nulls: Option<NullBuffer>,
    pub failures: Vec<(usize, Unreadable)>,
}

/// What the flags say of how times are written.
#[derive(Clone, Debug, Default)]
pub struct Clocks {
    /// Of times with no offset.
    pub zone: Zone,
    /// Of epochs that were written on local clocks.
    pub epoch_zone: Option<Zone>,
    pub unit: Option<TimeUnit>,
    pub format: Option<String>,
}

#[derive(Clone, Copy)]
pub struct TimeReader<'a> {
    zone: &'a Zone,
    epoch_zone: Option<&'a Zone>,
    unit: Option<usize>,
    format: Option<&'a str>,
    /// Asked only when a value needs it, since the answer can take a pass over the files.
    order: &'a dyn Fn() -> &'a ProvenOrder,
    /// A bit for each of [`UNITS`] that a number was taken to be in.
    pub units_found: u8,
}

impl<'a> TimeReader<'a> {
    pub fn new(clocks: &'a Clocks, order: &'a dyn Fn() -> &'a ProvenOrder) -> Self {
        let (unit, format) = (UNITS.iter().position(|known| Some(known.0) == clocks.unit), clocks.format.as_deref());
        Self { zone: &clocks.zone, epoch_zone: clocks.epoch_zone.as_ref(), unit, format, order, units_found: 0 }
    }

    /// For another column than the one whose unit or layout was named.
    #[must_use]
    pub fn without_flags(self) -> Self {
        Self { unit: None, format: None, ..self }
    }

    /// `as_text` is called for a column that is neither of times nor of whole numbers in one unit.
    pub fn read(&mut self, array: &ArrayRef, as_text: &dyn Fn() -> Result<Column>) -> Result<Times> {
        let counts = || anyhow::Ok(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone());
        let own = Some(self.zone);
        Ok(match array.data_type() {
            DataType::Dictionary(_, values) if values.is_temporal() => self.read(&cast(array, values)?, as_text)?,
            DataType::Timestamp(unit, zone) => {
                read_counts(&counts()?, unit_index(*unit), own.filter(|_| zone.is_none()))
            }
            DataType::Date32 => read_counts(&counts()?.unary(|days| days * (DAY / written::SECOND)), 0, own),
            DataType::Date64 => read_counts(&counts()?, 1, own),
            DataType::Int32 | DataType::Int64 | DataType::UInt32 if self.format.is_none() => {
                let counts = counts()?;
                match self.unit.or_else(|| self.common_unit(&counts)) {
                    Some(unit) => read_counts(&counts, unit, self.epoch_zone),
                    None => self.read_texts(&as_text()?),
                }
            }
            _ => self.read_texts(&as_text()?),
        })
    }

    fn common_unit(&mut self, counts: &Int64Array) -> Option<usize> {
        let unit_of = |count: Option<i64>| Epoch::whole(count?).likely_unit();
        let unit =
            unit_of(arrow::compute::min(counts)).filter(|&unit| unit_of(arrow::compute::max(counts)) == Some(unit))?;
        self.units_found |= 1 << unit;
        Some(unit)
    }

    pub(crate) fn read_texts(&mut self, texts: &Column) -> Times {
        collect(texts.len(), |row| {
            let text = texts.text(row)?.trim_ascii();
            (!text.is_empty()).then(|| self.read_text(text))
        })
    }

    #[inline]
    pub(crate) fn read_text(&mut self, text: &str) -> Result<i64, Unreadable> {
        match self.read_any(text) {
            // The calendar's last day is past what a zone can place, and MySQL's zero date is on none.
            Err(Unreadable::NotInFormat(_) | Unreadable::NoSuchDay) if is_sentinel(text) => Err(Unreadable::Sentinel),
            read => read.and_then(within_calendar),
        }
    }

    #[inline]
    fn read_any(&mut self, text: &str) -> Result<i64, Unreadable> {
        if let Some(format) = self.format {
            return self
                .read_formatted(format, text)
                .map_err(|error| Unreadable::NotInFormat(excerpt(&error.to_string())));
        }
        let Some(written) = Written::parse(text) else { return self.read_number(text) };
        let order = if written.needs_order() { self.order_for(&written)? } else { DayOrder::DayFirst };
        let clock = written.clock_time(order).ok_or(Unreadable::NoSuchDay)?;
        Ok(written.offset.map_or_else(|| place(self.zone, clock), |offset| clock - offset))
    }

    fn order_for(&self, written: &Written) -> Result<DayOrder, Unreadable> {
        match ((self.order)(), written.proven_order()) {
            (Some((order, proof)), Some(own)) if own != *order => Err(Unreadable::Contradicts(proof.clone())),
            (Some((order, _)), _) => Ok(*order),
            (None, Some(own)) => Ok(own),
            (None, None) if written.clock_time(DayOrder::DayFirst).is_none() => Err(Unreadable::NoSuchDay),
            (None, None) => Err(Unreadable::Ambiguous),
        }
    }

    fn read_number(&mut self, text: &str) -> Result<i64, Unreadable> {
        let epoch = Epoch::parse(text).ok_or(Unreadable::Layout)?;
        if text.len() <= 11 && epoch::is_rounded(text) {
            return Err(Unreadable::Rounded);
        }
        let unit = self.unit.or_else(|| epoch.likely_unit().inspect(|unit| self.units_found |= 1 << unit));
        let time = epoch.micros(unit.ok_or_else(|| match () {
            () if (0..UNITS.len()).any(|unit| LAST_YEAR.contains(&epoch.micros(unit))) => Unreadable::Sentinel,
            () if epoch.is_like_serial() => Unreadable::Serial,
            () => Unreadable::NoUnit,
        })?);
        Ok(self.epoch_zone.map_or(time, |zone| place(zone, time)))
    }

    fn read_formatted(&self, format: &str, text: &str) -> Result<i64, jiff::Error> {
        let parts = BrokenDownTime::parse(format, text)?;
        if parts.timestamp().is_some() || parts.offset().is_some() {
            return Ok(parts.to_timestamp()?.as_microsecond());
        }
        if parts.iana_time_zone().is_some() {
            return Ok(parts.to_zoned_datetime()?.timestamp().as_microsecond());
        }
        Ok(self.zone.place(parts.to_datetime()?))
    }
}

/// `zone` is that of counts that are on its clocks.
fn read_counts(counts: &Int64Array, unit: usize, zone: Option<&Zone>) -> Times {
    let micros = counts.values().iter().map(|&count| Epoch::whole(count).micros(unit));
    let values: ScalarBuffer<i64> = match zone.filter(|zone| zone.rules().to_fixed_offset().ok() != Some(Offset::UTC)) {
        Some(zone) => micros.map(|clock| place(zone, clock)).collect(),
        None if UNITS[unit].0 == TimeUnit::Us => counts.values().clone(),
        None => micros.collect(),
    };
    // One sign bit for the whole column, which compiles to vector instructions.
    let (first, last) = (FIRST_YEAR.end, LAST_YEAR.start - 1);
    let outside = values.iter().fold(0, |signs, time| signs | time.wrapping_sub(first) | last.wrapping_sub(*time));
    if outside >= 0 {
        return Times { values, nulls: counts.nulls().cloned(), failures: Vec::new() };
    }
    collect(values.len(), |row| counts.is_valid(row).then(|| within_calendar(values[row])))
}

/// From a time on a zone's clocks to UTC.
#[inline]
fn place(zone: &Zone, clock: i64) -> i64 {
    match zone.rules().to_fixed_offset() {
        Ok(offset) => clock.saturating_sub(i64::from(offset.seconds()) * written::SECOND),
        Err(_) if !CALENDAR.contains(&clock) => clock,
        Err(_) => Timestamp::from_microsecond(clock).map_or(clock, |it| zone.place(Offset::UTC.to_datetime(it))),
    }
}

fn is_sentinel(text: &str) -> bool {
    let has = |digits: &str| text.split(|character: char| !character.is_ascii_digit()).any(|part| part == digits);
    text.starts_with("0000-00-00") || text.starts_with("99991231") || (has("9999") && has("31"))
}

/// The index in [`UNITS`].
pub fn unit_index(unit: ArrowUnit) -> usize {
    match unit {
        ArrowUnit::Second => 0,
        ArrowUnit::Millisecond => 1,
        ArrowUnit::Microsecond => 2,
        ArrowUnit::Nanosecond => 3,
    }
}

#[inline]
fn within_calendar(time: i64) -> Result<i64, Unreadable> {
    match time {
        _ if (FIRST_YEAR.end..LAST_YEAR.start).contains(&time) => Ok(time),
        _ if FIRST_YEAR.contains(&time) || LAST_YEAR.contains(&time) => Err(Unreadable::Sentinel),
        // PostgreSQL's infinities.
        i64::MAX | -0x7fff_ffff_ffff_ffff | i64::MIN => Err(Unreadable::Sentinel),
        _ => Err(Unreadable::OutOfRange),
    }
}

fn collect(rows: usize, mut read: impl FnMut(usize) -> Option<Result<i64, Unreadable>>) -> Times {
    let mut nulls = arrow::array::NullBufferBuilder::new(rows);
    let mut failures = Vec::new();
    let values = (0..rows).map(|row| {
        let time = read(row).and_then(|time| time.map_err(|why| failures.push((row, why))).ok());
        nulls.append(time.is_some());
        time.unwrap_or(0)
    });
    Times { values: values.collect(), nulls: nulls.finish(), failures }
}
