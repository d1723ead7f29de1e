//! Errors that give the place, the cause and the remedy.

use std::fmt;

/// Who can put a fault right. The command line turns this into an exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The data, or the disk under it.
    Data,
    /// The flags or settings.
    Usage,
    /// Nobody: the run was cancelled.
    Interrupted,
}

/// An error meant for a user. Any other error in a chain counts as a [`FaultKind::Data`] fault.
#[derive(Clone, Debug)]
pub struct Fault {
    kind: FaultKind,
    message: String,
    cause: Option<String>,
    help: Option<String>,
}

impl Fault {
    fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), cause: None, help: None }
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Data, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Usage, message)
    }

    pub fn interrupted() -> Self {
        Self::new(FaultKind::Interrupted, "interrupted")
    }

    /// For what this build cannot do, since it lacks a Cargo feature.
    #[doc(hidden)]
    pub fn needs_feature(message: impl Into<String>, feature: &str) -> Self {
        Self::usage(message)
            .cause(format!("this build of Eventrail lacks the Cargo feature `{feature}`"))
            .help("install one with every feature: cargo install --locked --path .")
    }

    /// Words a caught panic as a fault of ours.
    #[doc(hidden)]
    pub fn from_panic(panic: &(dyn std::any::Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::data("an internal check failed")
            .cause(text.unwrap_or("unknown"))
            .help("this is a fault in Eventrail: please report it, with the command")
    }

    #[must_use]
    pub fn cause(mut self, cause: impl fmt::Display) -> Self {
        self.cause = Some(cause.to_string());
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Any error as a fault that can be kept and told again.
    pub fn of(error: &anyhow::Error) -> Self {
        Self::new(Self::kind_of(error), format!("{error:#}"))
    }

    /// The kind of the first fault in an error's chain.
    pub fn kind_of(error: &anyhow::Error) -> FaultKind {
        error.chain().find_map(|link| link.downcast_ref::<Self>()).map_or(FaultKind::Data, |fault| fault.kind)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(cause) = &self.cause {
            write!(f, "\n  cause: {cause}")?;
        }
        if let Some(help) = &self.help {
            write!(f, "\n  help:  {help}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}

/// Up to three candidates that look like `wanted`, the nearest first.
fn near_names<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    const LEAST_LIKENESS: f64 = 0.6;
    let wanted = wanted.to_lowercase();
    let mut near: Vec<(f64, &str)> = candidates
        .into_iter()
        // A name of twice the length cannot be like enough, and long ones are slow to compare.
        .filter(|name| name.len() <= 2 * wanted.len() + 8)
        .map(|name| (strsim::normalized_damerau_levenshtein(&wanted, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}

/// "did you mean `a` or `b`?", if any candidate is near.
pub fn did_you_mean<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let near: Vec<String> = near_names(wanted, candidates).iter().map(|name| format!("`{name}`")).collect();
    (!near.is_empty()).then(|| format!("did you mean {}?", near.join(" or ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_names_allow_for_slips_and_letter_case() {
        let names = ["view", "checkout", "check_in", "Sign Up"];
        assert_eq!(near_names("chekout", names), ["checkout"]);
        assert_eq!(near_names("signup", names), ["Sign Up"]);
        assert!(near_names("purchase", names).is_empty());
    }

    #[test]
    fn the_kind_survives_added_context() {
        let error = anyhow::Error::new(Fault::usage("bad flag")).context("in funnel `signup`");
        assert_eq!(Fault::kind_of(&error), FaultKind::Usage);
    }
}
