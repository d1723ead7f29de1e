//! Headlines drawn for a terminal.

pub mod funnel;
pub mod retention;

use anyhow::Result;
use eventrail_engine::Outcome;

/// The view that suits the headline of any analysis.
pub fn headline(outcome: &Outcome) -> Result<Option<String>> {
    if outcome.manifest.settings.get("step").is_some() {
        return funnel::view(outcome);
    }
    if outcome.manifest.settings.get("cohort").is_some() {
        return retention::view(outcome);
    }
    Ok(None)
}
