//! The retention stage: cohorts and who comes back.
//!
//! A [`Tracker`] turns one user's rows into their memberships of cohorts. The same [`Rules`] read events and the
//! [`condensed`] rows that a state keeps of them, so daily runs and full runs cannot disagree.

mod activity;
pub mod condensed;
mod days;
mod measure;
mod rules;
mod tracker;

pub use activity::{Activity, EventCount};
pub use rules::{Rules, Wants};
pub use tracker::{Install, Sink, Tracker};
