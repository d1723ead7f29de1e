//! Folders that are no outputs themselves, but hold some, as a pipeline's does.

use std::path::{Path, PathBuf};

use anyhow::Result;
use eventrail_core::Fault;

use crate::folder::Folder;

const RESULTS: &str = "results";
/// A pipeline's folders with an output for each analysis.
const BY_ANALYSIS: [&str; 2] = ["analyses", RESULTS];
const MOST_NAMED: usize = 20;

impl Folder {
    /// A pipeline's output, or any folder of our folders, stands for the results in it. Any other stands for itself.
    pub fn results_in(path: &Path) -> Result<Vec<PathBuf>> {
        if Self::is_ours(path) {
            return Ok(vec![path.into()]);
        }
        let inner: Vec<PathBuf> = Self::open(path)?.table_names()?.iter().map(|name| path.join(name)).collect();
        if let Some(results) = inner.iter().find(|folder| folder.ends_with(RESULTS)) {
            return Self::results_in(results);
        }
        Ok(if inner.iter().any(|folder| Self::is_ours(folder)) { inner } else { vec![path.into()] })
    }

    fn outputs_within(&self) -> Result<Vec<PathBuf>> {
        let mut outputs = Vec::new();
        for name in self.table_names()?.iter().filter(|_| self.manifest().is_none()) {
            let inner = self.path().join(name);
            if Self::is_ours(&inner) {
                outputs.push(inner);
            } else if BY_ANALYSIS.contains(&name.as_str()) {
                outputs.extend(Self::open(&inner)?.outputs_within()?);
            }
        }
        Ok(outputs)
    }

    /// Refuses a folder of outputs, which would otherwise pass for another program's tables.
    pub fn check_is_one_output(&self) -> Result<()> {
        let outputs = self.outputs_within()?;
        if outputs.is_empty() {
            return Ok(());
        }
        let mut names: Vec<String> = outputs.iter().take(MOST_NAMED).map(|path| path.display().to_string()).collect();
        names.extend((outputs.len() > MOST_NAMED).then(|| "...".into()));
        let fault = Fault::usage(format!("{} is a folder of outputs, and not one of them", self.path().display()));
        Err(fault.help(format!("name one of {}", names.join(", "))).into())
    }
}
