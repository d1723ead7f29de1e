//! The spread of many whole numbers, the same whatever the order in which they were added or merged.

use serde::{Deserialize, Serialize};

use crate::Merge;
/// Up to this many values are kept, so their quantiles are exact.
pub const EXACT_UP_TO: usize = 10_000;
/// Beyond that, a bucket holds the values that agree in this many bits after their first. So a quantile is within 1/256
/// of the true one, and values under 256 stay exact.
const PRECISION: u32 = 7;

/// The count, extremes and mean are always exact.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Distribution {
    count: u64,
    sum: u128,
    min: u64,
    max: u64,
    /// Every value, until there are too many; from then on `buckets` count them.
    values: Vec<u64>,
    buckets: Vec<u64>,
}

#[inline]
fn bucket_of(value: u64) -> usize {
    let shift = (value | 1).ilog2().saturating_sub(PRECISION);
    ((shift as usize) << PRECISION) + (value >> shift) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    (((bucket - (shift << PRECISION)) as u64) << shift) + ((1 << shift) >> 1)
}

#[inline]
fn add_at(counts: &mut Vec<u64>, index: usize, count: u64) {
    if index >= counts.len() {
        counts.resize(index + 1, 0);
    }
    counts[index] += count;
}

impl Default for Distribution {
    fn default() -> Self {
        Self { count: 0, sum: 0, min: u64::MAX, max: 0, values: vec![], buckets: vec![] }
    }
}

impl Distribution {
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.count += 1;
        self.sum += u128::from(value);
        self.min = self.min.min(value);
        self.max = self.max.max(value);
        if !self.is_exact() && self.values.is_empty() {
            return add_at(&mut self.buckets, bucket_of(value), 1);
        }
        self.values.push(value);
        if !self.is_exact() {
            self.count_values();
        }
    }

    fn count_values(&mut self) {
        while let Some(value) = self.values.pop() {
            add_at(&mut self.buckets, bucket_of(value), 1);
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether the quantiles are exact.
    pub fn is_exact(&self) -> bool {
        self.count <= EXACT_UP_TO as u64
    }

    pub fn min(&self) -> Option<u64> {
        (self.count > 0).then_some(self.min)
    }

    pub fn max(&self) -> Option<u64> {
        (self.count > 0).then_some(self.max)
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }

    /// For a share from 0 to 1. It interpolates between the two nearest values, as SQL's `percentile_cont` does.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let rank = share * self.count.checked_sub(1)? as f64;
        let (below, above) = (self.ranked(rank.floor() as u64) as f64, self.ranked(rank.ceil() as u64) as f64);
        Some(below + (above - below) * rank.fract())
    }

    /// The value with this many before it.
    pub(crate) fn ranked(&self, rank: u64) -> u64 {
        if self.is_exact() {
            return *self.values.clone().select_nth_unstable(rank as usize).1;
        }
        let mut seen = 0;
        let reaches_rank = |count: &u64| {
            seen += count;
            seen > rank
        };
        self.buckets.iter().position(reaches_rank).map_or(self.max, middle_of).clamp(self.min, self.max)
    }
}

impl Merge for Distribution {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.values.extend(other.values);
        other.buckets.into_iter().enumerate().for_each(|(index, count)| add_at(&mut self.buckets, index, count));
        if !self.is_exact() {
            self.count_values();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &[u64]) -> Distribution {
        let mut distribution = Distribution::default();
        values.iter().for_each(|&value| distribution.add(value));
        distribution
    }

    #[test]
    fn few_values_are_exact() {
        let four = of(&[1_000, 10, 31, 20]);
        assert_eq!((four.quantile(0.5), four.mean(), four.min()), (Some(25.5), Some(265.25), Some(10)));
        assert_eq!((of(&[]).quantile(0.5), of(&[]).mean()), (None, None));
    }

    #[test]
    fn any_split_gives_the_same_answers_within_the_bound() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [101, EXACT_UP_TO + 1, 3 * EXACT_UP_TO + 1] {
            let mut values: Vec<u64> = (0..count).map(|_| random.u64(..) >> random.u32(0..64)).collect();
            let (left, right) = values.split_at(random.usize(0..count));
            let mut merged = of(right);
            merged.merge(of(left));
            values.sort_unstable();
            let whole = of(&values);
            assert_eq!(merged.mean(), whole.mean());
            for quarters in 0..=4 {
                let (share, truth) = (quarters as f64 / 4.0, values[(count - 1) * quarters / 4] as f64);
                assert_eq!(merged.quantile(share), whole.quantile(share));
                assert!((whole.quantile(share).unwrap() - truth).abs() <= truth / 256.0);
            }
        }
    }
}
