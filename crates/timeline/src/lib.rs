//! Events to one user's ordered rows at a time: grouping, spilling and identity.

mod view;

pub use view::{Classes, Facts, Needs, Timeline, Values, Visitor};
