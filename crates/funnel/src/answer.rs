//! From finished counts to the headline, the facts and the remarks, which is the same for `segment` and `aggregate`.

use anyhow::Result;
use arrow::array::RecordBatch;
use eventrail_core::flags::keys;
use eventrail_core::{Calendar, Group, GroupColumn, Span, Weekday, merge_fields};
use eventrail_schema::Manifest;
use eventrail_stage::{Exposure, MeterNotes, Top, periods_to_list};
use serde::{Deserialize, Serialize};

use crate::counts::Counts;
use crate::doubts::Doubts;
use crate::headline::{Headline, Known};
use crate::layout::Layout;
use crate::remarks;
use crate::rules::Rules;

/// What only a scan can see, and so is stored for `aggregate`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    pub doubts: Doubts,
    pub metrics: MeterNotes,
}

merge_fields!(Seen { doubts, metrics });

/// A manifest's `facts`.
#[derive(Serialize)]
struct Facts<'a> {
    labels: &'a [String],
    optional: &'a [usize],
    first_step: usize,
    groups: &'a [GroupColumn],
    start: Option<i64>,
    #[serde(flatten)]
    seen: &'a Seen,
}

/// What the first pass or round settles.
#[derive(Default)]
pub struct Sizes {
    /// The units of each true group.
    sizes: Vec<(Group, u64)>,
    pub top: Option<Top>,
}

impl Sizes {
    pub fn of(layout: &Layout, counts: &Counts) -> Result<Self> {
        counts.groups.check()?;
        let sizes: Vec<_> = counts.iter().map(|(group, counts)| (group.clone(), counts.reached(layout, 1))).collect();
        Ok(Self { top: Top::of(&layout.shape, sizes.iter().map(|(group, size)| (group, *size))), sizes })
    }
}

pub struct Answer<'a> {
    pub rules: &'a Rules,
    pub layout: &'a Layout,
    pub sizes: &'a Sizes,
    pub seen: Seen,
    pub known: Known,
    /// The earliest time of the data.
    pub start: Option<i64>,
}

impl Answer<'_> {
    /// Adds to the counts the groups that are listed though they are empty, and returns the headline.
    pub fn give(self, counts: &mut Counts, manifest: &mut Manifest) -> Result<RecordBatch> {
        let Self { rules, layout, sizes, seen, known, start } = self;
        let (options, shape, zone) =
            (&rules.options, &layout.shape, manifest.stream.timezone.clone().unwrap_or_default());
        if shape.columns.is_empty() {
            counts.groups.number_of(&Group::new())?;
        }
        let (span, end) = (Span::new(options.from, options.to, &zone)?, manifest.stream.end());
        if let Some((period, (start, end))) = options.per.zip(start.zip(end)) {
            let calendar = &mut Calendar::new(&zone, period, Weekday::Monday);
            shape.fill(&mut counts.groups, &periods_to_list(calendar, span, start, end))?;
        }
        counts.groups.check()?;
        counts.fill();
        let columns = shape.counted_columns(&counts.groups);
        let headline = Headline::new(layout, counts, &counts.groups.in_order(&columns), known);

        let receipt = &mut manifest.receipt;
        receipt.remark(end.and_then(|end| span.misses(start, end)));
        receipt.remark(seen.metrics.remarks(&options.metric)?);
        receipt.remark(if headline.has_withheld { Some(Exposure::remark()) } else { remarks::unbounded(rules) });
        receipt.remark(remarks::of_counts(rules, layout, &sizes.sizes, seen.doubts, known));
        receipt.remark(
            shape.lacks_baseline(counts.iter().filter(|(_, it)| !it.tallies.is_empty()).map(|(group, _)| group)),
        );
        receipt.remark(remarks::of_maturity(rules, layout, counts).filter(|_| known.maturity));
        let Layout { labels, optional, first_step, .. } = layout;
        manifest.facts =
            keys(&Facts { labels, optional, first_step: *first_step, groups: &shape.columns, start, seen: &seen });
        headline.table(&columns)
    }
}
