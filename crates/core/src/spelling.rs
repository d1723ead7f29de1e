//! How one column's text is read as numbers and times: the same in a condition, a derived column and a metric.
//!
//! Most values speak for themselves. For `1.250` or `03/04/2025` the whole column is looked through, once.

use std::borrow::Cow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::amount::{self, Amount};
use crate::number::{Decimal, Mark, Number, WrittenNumber};
use crate::time::{Clocks, ProvenOrder, TimeReader, Written};
use crate::words::excerpt;
use crate::{Column, Fault, Memo, Value};

/// What a column's values prove, in whatever order they are met.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    has_comma: bool,
    has_point: bool,
    order: ProvenOrder,
}

impl Evidence {
    fn note(&mut self, text: &str) {
        match WrittenNumber::parse(text).map(|number| number.mark) {
            Some(Mark::Is(Decimal::Comma)) => self.has_comma = true,
            Some(Mark::Is(Decimal::Point)) => self.has_point = true,
            _ => self.note_order(Written::parse(text).and_then(|it| Some((it.proven_order()?, text.into())))),
        }
    }

    fn note_order(&mut self, proof: ProvenOrder) {
        self.order = self.order.take().into_iter().chain(proof).min_by(|a, b| a.1.cmp(&b.1));
    }

    pub fn note_all(&mut self, column: &Column) {
        let mut memo = Memo::default();
        for row in 0..column.len() {
            let Ok(_) = memo.get(column, row, |value| {
                value.as_text().into_iter().for_each(|text| self.note(text));
                Ok::<_, std::convert::Infallible>(0)
            });
        }
    }

    #[must_use]
    pub fn merged(mut self, other: Self) -> Self {
        self.has_comma |= other.has_comma;
        self.has_point |= other.has_point;
        self.note_order(other.order);
        self
    }
}

type Witness = Box<dyn Fn() -> Result<Evidence> + Send + Sync>;

pub struct Spelling {
    /// The column's, for messages.
    pub name: String,
    decimal: Option<Decimal>,
    clocks: Clocks,
    witness: Witness,
    evidence: OnceLock<Result<Evidence, Fault>>,
    /// The rows whose value was not what an expression needed.
    unfit_rows: AtomicU64,
}

impl Spelling {
    /// `witness` looks through the whole column.
    pub fn new(name: &str, decimal: Option<Decimal>, clocks: Clocks, witness: Witness) -> Arc<Self> {
        Arc::new(Self { name: name.into(), decimal, clocks, witness, evidence: OnceLock::new(), unfit_rows: 0.into() })
    }

    /// For text that comes from no column.
    pub fn alone(name: &str, decimal: Option<Decimal>, clocks: Clocks) -> Arc<Self> {
        Self::new(name, decimal, clocks, Box::new(|| Ok(Evidence::default())))
    }

    fn evidence(&self) -> Result<&Evidence, Fault> {
        let look = || (self.witness)().map_err(|error| Fault::of(&error));
        self.evidence.get_or_init(look).as_ref().map_err(Clone::clone)
    }

    /// The decimal mark, if a value has needed it and the column has told.
    pub fn found_decimal(&self) -> Option<Decimal> {
        let evidence = self.evidence.get()?.as_ref().ok()?;
        evidence.has_comma.then_some(Decimal::Comma).or(evidence.has_point.then_some(Decimal::Point))
    }

    pub fn count_unfit(&self, rows: u64) {
        self.unfit_rows.fetch_add(rows, Relaxed);
    }

    /// For a caller that has read some rows twice.
    pub fn reset_unfit(&self, rows: u64) {
        self.unfit_rows.store(rows, Relaxed);
    }

    pub fn unfit_rows(&self) -> u64 {
        self.unfit_rows.load(Relaxed)
    }

    /// A number as a program writes it, and its currency.
    fn plain<'a>(&self, text: &'a str) -> Result<Option<(Cow<'a, str>, &'a str)>, Fault> {
        let Some(number) = WrittenNumber::parse(text) else { return Ok(None) };
        let decimal = match (number.mark, self.decimal) {
            (Mark::MayBe(sign), None) => match (sign, self.evidence()?) {
                (Decimal::Point, Evidence { has_comma: true, .. }) => Decimal::Comma,
                (Decimal::Point, _) | (_, Evidence { has_comma: false, has_point: true, .. }) => Decimal::Point,
                (_, Evidence { has_comma: true, has_point: false, .. }) => Decimal::Comma,
                _ => {
                    return Err(Fault::data(format!(
                        "cannot read \"{}\" in `{}` as a number",
                        excerpt(text),
                        self.name
                    ))
                    .cause("its comma could part the thousands or the fraction, and no other value settles which")
                    .help("give --decimal point if it is over a thousand, or else --decimal comma"));
                }
            },
            (_, given) => given.unwrap_or(Decimal::Point),
        };
        Ok(Some((number.plain(decimal), number.currency)))
    }

    #[inline]
    pub fn number(&self, value: Value<'_>) -> Result<Option<Number>, Fault> {
        let Some(text) = value.as_text() else { return Ok(Number::of(value)) };
        Ok(self.plain(text)?.and_then(|(plain, _)| Number::parse(&plain)))
    }

    /// With its currency, which is empty if it has none. None if it is not a number under 10^20.
    #[inline]
    pub fn amount<'a>(&self, value: Value<'a>) -> Result<Option<(Amount, &'a str)>, Fault> {
        Ok(match value {
            Value::Integer(whole) => Some((Amount::from(whole) * amount::ONE, "")),
            Value::Float(real) => amount::from_f64(real).map(|amount| (amount, "")),
            Value::Text(text) => {
                self.plain(text)?.and_then(|(plain, currency)| Some((amount::parse(&plain)?, currency)))
            }
            _ => None,
        })
    }

    /// As the time column would be read. A layout that was named for that column is tried first.
    pub fn time(&self, value: Value<'_>) -> Result<Option<i64>, Fault> {
        let text = match value {
            Value::Time(time) => return Ok(Some(time)),
            Value::Null | Value::Boolean(_) => return Ok(None),
            other => other.spelt().unwrap_or_default(),
        };
        let order = || self.evidence().map_or(&None, |evidence| &evidence.order);
        let mut reader = TimeReader::new(&self.clocks, &order);
        match reader.read_text(text.trim()).or_else(|_| reader.without_flags().read_text(text.trim())) {
            Err(why) if why.spoils_column() => {
                self.evidence()?;
                let (cause, help) = why.cause_and_help(&text);
                let message = format!("cannot read \"{}\" in `{}` as a time", excerpt(&text), self.name);
                Err(Fault::data(message).cause(cause).help(help))
            }
            read => Ok(read.ok()),
        }
    }
}
