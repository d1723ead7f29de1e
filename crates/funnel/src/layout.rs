//! What the tables of one funnel share.

use eventrail_stage::Shape;

use crate::options::Count;

/// Steps are numbered from 1, the optional ones included.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub labels: Vec<String>,
    pub optional: Vec<usize>,
    /// The step from which groups are known, and so the first that is reported.
    pub first_step: usize,
    pub shape: Shape,
    /// Their names.
    pub metrics: Vec<String>,
    pub count: Count,
    /// Whether a window or a session gives every unit the same time.
    pub has_limit: bool,
    pub is_mature_only: bool,
    pub is_assigned: bool,
}

impl Layout {
    #[inline]
    pub fn steps(&self) -> usize {
        self.labels.len()
    }

    #[inline]
    pub fn is_required(&self, step: usize) -> bool {
        (1..=self.steps()).contains(&step) && !self.optional.contains(&step)
    }

    /// The nearest required step before this one, or 0.
    #[inline]
    pub fn before(&self, step: usize) -> usize {
        (1..step).rev().find(|&earlier| self.is_required(earlier)).unwrap_or(0)
    }

    /// The nearest required step after this one.
    pub fn after(&self, step: usize) -> Option<usize> {
        (step + 1..=self.steps()).find(|&later| self.is_required(later))
    }

    /// Whether two of a unit's groups can turn out to be one: under `--top`, or where shards spell a value differently.
    #[inline]
    pub fn may_merge(&self) -> bool {
        self.shape.by > 0
    }

    pub fn is_compared(&self) -> bool {
        self.shape.baseline.is_some()
    }
}
