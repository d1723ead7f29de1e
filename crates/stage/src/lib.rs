//! What every analysis is built from.
//!
//! An analysis is an options type that implements [`Analysis`]. This crate runs it over a scan, and gives it groups,
//! metrics, and the stored records of any number of shards. It knows no analysis by name.

mod about;
mod analysis;
mod checked;
mod experiment;
mod explain;
mod grouper;
mod grouping;
mod leaves;
mod limits;
mod meter;
mod metric;
mod outcome;
mod replay;
mod rounds;
mod runner;
mod shards;
mod top;

pub use about::About;
pub use analysis::{Analysis, Tables};
pub use checked::{Checked, Context, Explanation, Running};
pub use experiment::{Exposure, Split};
pub use explain::{Explained, explain_user};
pub use grouper::Grouper;
pub use grouping::{ENTERED, GroupFacts, Grouping, IS_OTHER, Shape, periods_to_list};
pub use leaves::each_leaf;
pub use limits::{AggregatorOptions, Limits};
pub use meter::{Measure, Meter, MeterNotes};
pub use metric::{Metric, MetricKind};
pub use outcome::{Destination, Narrow, Outcome};
pub use replay::{Records, SEEN, records_of};
pub use rounds::{RoundEnded, Rounds, Whole};
pub use runner::{analyse, analyse_one};
pub use shards::Shards;
pub use top::Top;
