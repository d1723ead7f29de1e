//! The retention stage: cohorts and who comes back.
