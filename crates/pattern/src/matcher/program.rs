//! What a search reads and never changes.

use eventrail_core::{Fault, Run};

use super::column::Stepper;
use crate::compiled::Pattern;

pub struct Program<'a> {
    pub pattern: &'a Pattern,
    pub(super) stepper: Stepper,
    pub(super) words: usize,
    pub(super) run: Option<&'a Run>,
}

impl Program<'_> {
    pub(super) fn check(&self) -> Result<(), Fault> {
        self.run.map_or(Ok(()), Run::check)
    }
}
