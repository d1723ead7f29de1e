//! The match stage: regular expressions over events.
