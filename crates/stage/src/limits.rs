//! Which of `aggregate`'s tables are made, and how long they may be.

use eventrail_core::{Fault, Share, is_default};
use serde::{Deserialize, Serialize};

/// What `aggregate` works out for a funnel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Funnels", about = None, long_about = None)]
#[non_exhaustive]
pub struct AggregatorOptions {
    /// Make only these tables of a funnel or a pattern, such as paths,drivers or routes [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[serde(skip_serializing_if = "is_default")]
    pub aggregators: Vec<String>,
    /// Follow paths for this many rows [default: 5]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "is_default")]
    pub path_depth: Option<usize>,
    /// Look for patterns of up to this many events [default: 4]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "is_default")]
    pub pattern_length: Option<usize>,
    /// Keep the patterns found in this share of attempts [default: 1%]
    #[arg(long, value_name = "PERCENT")]
    #[serde(skip_serializing_if = "is_default")]
    pub min_support: Option<Share>,
    /// Cut event_counts, paths, patterns and drivers to about this many rows each [default: 4000]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "is_default")]
    pub max_rows: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub path_depth: usize,
    pub pattern_length: usize,
    pub min_support: f64,
    pub max_rows: usize,
}

impl Limits {
    pub fn new(options: &AggregatorOptions) -> Result<Self, Fault> {
        let checked = |flag: &str, given: Option<usize>, default: usize, most: usize| match given.unwrap_or(default) {
            value if (1..=most).contains(&value) => Ok(value),
            value => {
                Err(Fault::usage(format!("{flag} {value} is out of range")).help(format!("give from 1 to {most}")))
            }
        };
        Ok(Self {
            path_depth: checked("--path-depth", options.path_depth, 5, 100)?,
            pattern_length: checked("--pattern-length", options.pattern_length, 4, 20)?,
            min_support: options.min_support.map_or(0.01, |share| share.fraction()),
            max_rows: checked("--max-rows", options.max_rows, 4_000, 1_000_000)?,
        })
    }
}
