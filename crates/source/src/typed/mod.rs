//! Arrow's columns to ours and back. Nested values travel as JSON text.
//!
//! The law that the tests check: for any array `a`, with `c = to_column(a)` and any type that [`common_type`] gives
//! for `stored_type(a)` among others, `to_column(to_array(c, type))` spells the values of `c` again.

mod columns;
mod from_text;
mod to_text;
mod types;
mod variant;

pub use columns::{Dictionaries, to_array, to_column, to_text};
pub use from_text::from_text;
pub use types::{common_type, stored_type};
pub use variant::is_variant;
