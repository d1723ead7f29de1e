//! Headlines drawn for a terminal.

use anyhow::Result;
use eventrail_engine::Outcome;

/// The view that suits the headline of any analysis.
pub fn headline(_outcome: &Outcome) -> Result<Option<String>> {
    Ok(None)
}
