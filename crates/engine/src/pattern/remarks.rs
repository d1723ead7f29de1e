//! What the manifest says of a pattern beside its settings: its groups, and where its numbers could mislead.

use eventrail_aggregate::flows::Counts;
use eventrail_schema::Manifest;
use eventrail_schema::flows::Shape;

const NO_BASELINE: &str = "--compare has no baseline";

#[derive(Clone, Copy, Default)]
pub(super) struct Doubts {
    pub hung_on_ties: bool,
    /// Whether some user is in the baseline of `--compare` and in another group.
    pub users_in_both: bool,
}

impl Doubts {
    pub fn warnings(self) -> impl Iterator<Item = String> {
        let tied = "flows depend on tied rows, whose equal times left only their event names to order them: give \
                    --order COL, such as a sequence number, where the raw files are read";
        let in_both = "some users have rows in both the baseline and another group, so the intervals of --compare may \
                       be off: take the column from --attributes";
        [self.hung_on_ties.then_some(tied), self.users_in_both.then_some(in_both)].into_iter().flatten().map(Into::into)
    }
}

/// Puts in what rests on the finished counts, in place of what a shard said.
pub(super) fn record(manifest: &mut Manifest, shape: &Shape, counts: &Counts) {
    manifest.facts = serde_json::json!({ "groups": shape.groups });
    manifest.receipt.warnings.retain(|warning| !warning.starts_with(NO_BASELINE));
    if let Some((column, value)) = shape.baseline.as_ref().filter(|_| !counts.has_baseline()) {
        let (name, value) = (&shape.groups[*column].name, value.as_deref().unwrap_or("null"));
        manifest.receipt.warnings.push(format!("{NO_BASELINE}: no group's `{name}` is `{value}`"));
    }
}
