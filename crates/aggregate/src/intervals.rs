//! Confidence intervals for rates, and for differences between rates.

/// The normal deviate of a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// So many out of so many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Proportion {
    pub hits: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Proportion {
    pub fn new(hits: u64, total: u64) -> Self {
        Self { hits, total }
    }

    /// None over a zero denominator, as are the intervals.
    pub fn rate(self) -> Option<f64> {
        (self.total > 0).then(|| self.hits as f64 / self.total as f64)
    }
}

/// Wilson's score interval, which holds for small counts and at 0% and 100%.
pub fn wilson(of: Proportion, z: f64) -> Option<Interval> {
    let (rate, total) = (of.rate()?, of.total as f64);
    let pull = z * z / total;
    let centre = (rate + pull / 2.0) / (1.0 + pull);
    let reach = z * ((rate * (1.0 - rate) + pull / 4.0) / total).sqrt() / (1.0 + pull);
    // Rounding would leave the ends a hair off 0 and 1.
    let low = if of.hits == 0 { 0.0 } else { centre - reach };
    let high = if of.hits == of.total { 1.0 } else { centre + reach };
    Some(Interval { low, high })
}

/// Newcombe's hybrid score interval for the rate of `a` less that of `b`, in independent samples.
pub fn newcombe(a: Proportion, b: Proportion, z: f64) -> Option<Interval> {
    let (rate_a, rate_b, around_a, around_b) = (a.rate()?, b.rate()?, wilson(a, z)?, wilson(b, z)?);
    let length = |x: f64, y: f64| (x * x + y * y).sqrt();
    Some(Interval {
        low: rate_a - rate_b - length(rate_a - around_a.low, around_b.high - rate_b),
        high: rate_a - rate_b + length(around_a.high - rate_a, rate_b - around_b.low),
    })
}

/// The deviate at which this many intervals all hold together 95% of the time, by Bonferroni's bound.
pub fn z_for_many(intervals: u64) -> f64 {
    let tails = 0.05 / intervals.max(1) as f64;
    let (mut low, mut high) = (0.0, 40.0);
    for _ in 0..60 {
        let middle = (low + high) / 2.0;
        if libm::erfc(middle / std::f64::consts::SQRT_2) > tails { low = middle } else { high = middle }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(interval: Option<Interval>) -> String {
        interval.map(|Interval { low, high }| format!("{low:.4} {high:.4}")).unwrap_or_default()
    }

    /// The examples in Newcombe's two papers in Statistics in Medicine 17 (1998).
    #[test]
    fn intervals_match_published_examples() {
        let of = Proportion::new;
        assert_eq!(rounded(wilson(of(81, 263), Z_95)), "0.2553 0.3662");
        assert_eq!(rounded(wilson(of(0, 20), Z_95)), "0.0000 0.1611");
        assert_eq!(rounded(newcombe(of(56, 70), of(48, 80), Z_95)), "0.0524 0.3339");
        assert_eq!(rounded(newcombe(of(10, 10), of(0, 20), Z_95)), "0.6791 1.0000");
        assert_eq!(wilson(of(0, 0), Z_95), None);
    }

    #[test]
    fn more_intervals_are_wider() {
        assert!((z_for_many(1) - Z_95).abs() < 1e-9);
        assert!((z_for_many(5) - 2.575_829).abs() < 1e-6);
    }
}
