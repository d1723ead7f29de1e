//! Apache DataSketches of sets of users, and the fold that makes one for each group, cohort and period.
//!
//! An id is hashed as its UTF-8 bytes with the default seed, as Java, Spark and Python hash a string.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use datasketches::common::NumStdDev;
use datasketches::hash::value::raw_bytes;
use datasketches::hll::{Coupon, HllSketch, HllType, HllUnion};
use datasketches::theta::{CompactThetaSketch, ThetaIntersection, ThetaSketch, ThetaSketchBuilder, ThetaUnionBuilder};
use eventrail_schema::retention::Member;

use super::cells::covering;
use super::keyed::Keyed;
use super::sketch_table::{SketchBasis, SketchRow};
use super::{Layout, Sketches};
use crate::Fold;

const CHECKED_PRECISION: &str = "the precision was checked with the options";
/// The largest that both kinds of sketch allow.
const MOST_BITS: u8 = 21;

/// A number of users, and its bounds at 95%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Estimate {
    pub users: u64,
    pub bounds: [u64; 2],
}

impl Estimate {
    fn new(users: f64, bounds: [f64; 2]) -> Self {
        Self { users: users.round() as u64, bounds: bounds.map(|bound| bound.round() as u64) }
    }

    /// For users who are all in another set, and so cannot outnumber it.
    pub fn within(self, whole: Self) -> Self {
        let users = self.users.min(whole.users);
        Self { users, bounds: [self.bounds[0].min(users), self.bounds[1].min(whole.bounds[1])] }
    }
}

/// Users in one or two forms: HLL, which unites well, and theta, which also intersects.
#[derive(Clone, Debug)]
pub(super) struct Sketch {
    pub hll: HllSketch,
    pub theta: Option<CompactThetaSketch>,
}

impl Sketch {
    /// It has the lesser precision of the two, and is the same in whichever order sketches are united.
    pub fn unite(&mut self, other: &Self) -> Result<()> {
        let bits = self.hll.lg_config_k().min(other.hll.lg_config_k());
        self.hll = united_hll(bits, [&self.hll, &other.hll])?;
        let thetas = self.theta.as_ref().zip(other.theta.as_ref());
        self.theta = thetas.map(|(a, b)| united_theta(bits, [a, b])).transpose()?;
        Ok(())
    }

    pub fn estimate(&self) -> Result<Estimate> {
        // A sketch that was only ever updated estimates from the order of its updates, which a union forgets.
        let hll = united_hll(self.hll.lg_config_k(), [&self.hll, &self.hll])?;
        Ok(Estimate::new(hll.composite_estimate(), [hll.lower_bound(NumStdDev::Two), hll.upper_bound(NumStdDev::Two)]))
    }

    /// Of the users who are also in `set`; never more than either has.
    pub fn estimate_among(&self, set: &UserSet) -> Result<Estimate> {
        let mut both = ThetaIntersection::default();
        both.update(self.theta.as_ref().context(NO_THETA)?)?;
        both.update(&set.0)?;
        let both = both.to_sketch(true).as_ref().map(theta_estimate).unwrap_or_default();
        Ok(both.within(self.estimate()?).within(theta_estimate(&set.0)))
    }
}

pub(super) const NO_THETA: &str = "the sketches were stored without --theta, which --among needs";

fn united_hll(bits: u8, sketches: [&HllSketch; 2]) -> Result<HllSketch> {
    let mut union = HllUnion::new(bits)?;
    sketches.into_iter().for_each(|sketch| union.update(sketch));
    Ok(union.to_sketch(HllType::Hll8))
}

fn united_theta<'a>(
    bits: u8,
    sketches: impl IntoIterator<Item = &'a CompactThetaSketch>,
) -> Result<CompactThetaSketch> {
    let mut union = ThetaUnionBuilder::default().lg_k(bits).build()?;
    sketches.into_iter().try_for_each(|sketch| union.update(sketch))?;
    Ok(union.to_sketch(true))
}

fn theta_estimate(sketch: &CompactThetaSketch) -> Estimate {
    Estimate::new(sketch.estimate(), [sketch.lower_bound(NumStdDev::Two), sketch.upper_bound(NumStdDev::Two)])
}

/// Users that were sketched apart from the cohorts, for `--among`.
#[derive(Clone, Debug)]
pub struct UserSet(CompactThetaSketch);

impl UserSet {
    /// From a compact theta sketch, as any DataSketches library stores it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self(CompactThetaSketch::deserialize(bytes)?))
    }

    /// Everyone in any cohort of these.
    pub fn of_cohorts(sketches: &Sketches) -> Result<Self> {
        let cohorts = sketches.rows.iter().filter(|row| row.period == 0);
        let thetas: Option<Vec<_>> = cohorts.map(|row| row.sketch.theta.as_ref()).collect();
        Ok(Self(united_theta(MOST_BITS, thetas.context(NO_THETA)?)?))
    }
}

struct Growing {
    starts: RangeInclusive<i64>,
    periods: BTreeMap<i32, (HllSketch, Option<ThetaSketch>)>,
}

pub struct Sketching {
    layout: Layout,
    bits: u8,
    cohorts: Keyed<Vec<Growing>>,
}

impl Sketching {
    pub fn new(layout: &Layout, bits: u8) -> Self {
        Self { layout: layout.clone(), bits, cohorts: Keyed::default() }
    }
}

impl Fold for Sketching {
    type Record<'a> = Member<'a>;
    type Output = Result<Sketches>;

    fn update(&mut self, member: &Member<'_>) {
        let (bits, has_theta, start) = (self.bits, self.layout.options.theta, member.start..=member.start);
        let new_cohort = || vec![Growing { starts: start.clone(), periods: BTreeMap::new() }];
        let new_period = || {
            let theta = has_theta.then(|| ThetaSketchBuilder::default().lg_k(bits).build().expect(CHECKED_PRECISION));
            (HllSketch::new(bits, HllType::Hll8).expect(CHECKED_PRECISION), theta)
        };
        let cohort = &mut self.cohorts.entry(member.group, member.cohort, new_cohort)[0];
        cohort.starts = covering(&cohort.starts, &start);
        let coupon = Coupon::from_value(raw_bytes::from_str(member.user));
        for &period in member.periods {
            let (hll, theta) = cohort.periods.entry(period).or_insert_with(new_period);
            hll.update_with_coupon(coupon);
            theta.iter_mut().for_each(|theta| theta.update(raw_bytes::from_str(member.user)));
        }
    }

    fn merge(&mut self, other: Self) {
        self.cohorts.append(other.cohorts);
    }

    fn finish(self) -> Result<Sketches> {
        let mut rows = Vec::new();
        for (group, cohort, parts) in self.cohorts.settle(&self.layout.columns, |parts, more| parts.extend(more)) {
            for Growing { starts, periods } in parts {
                rows.extend(periods.into_iter().map(|(period, (hll, theta))| {
                    let theta = theta.map(|mut theta| {
                        // How much it holds beyond its nominal size depends on the order of updates.
                        theta.trim();
                        theta.compact(true)
                    });
                    SketchRow {
                        group: group.clone(),
                        cohort,
                        period,
                        starts: starts.clone(),
                        sketch: Sketch { hll, theta },
                    }
                }));
            }
        }
        Sketches::new(SketchBasis::of(&self.layout), self.layout.columns, rows)
    }
}
