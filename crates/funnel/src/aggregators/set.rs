//! The aggregators that were chosen, which go through their passes together.

use anyhow::Result;
use eventrail_core::{Fault, Merge, merge_fields};
use eventrail_stage::Tables;
use serde::{Deserialize, Serialize};

use super::aggregator::{Aggregator, Counted, Wants};
use super::drivers::Drivers;
use super::durations::Durations;
use super::event_counts::EventCounts;
use super::paths::Paths;
use super::patterns::Patterns;
use super::segments::Segments;
use super::setup::Setup;
use super::trails::Trails;
use crate::records::Attempt;

/// Gives each aggregator a field in each of the types below, in the order of their tables.
macro_rules! aggregators {
    ($($field:ident: $type:ty),* $(,)?) => {
        /// Each one's name, and whether it needs a context.
        const LISTED: &[(&str, bool)] = &[$((<$type>::NAME, <$type>::NEEDS_CONTEXT)),*];

        pub struct Aggregators<'a> {
            setup: &'a Setup<'a>,
            $($field: Option<($type, Wants)>,)*
        }

        /// Those of one pass.
        #[derive(Default, Serialize, Deserialize)]
        pub struct AllCounts {
            $($field: <$type as Aggregator>::Counts,)*
        }

        merge_fields!(AllCounts { $($field),* });

        /// One thread's share of a pass.
        pub struct Feeder<'a> {
            all: &'a Aggregators<'a>,
            counts: AllCounts,
            $($field: <$type as Aggregator>::Scratch,)*
        }

        impl<'a> Aggregators<'a> {
            pub fn start(names: &[&str], setup: &'a Setup<'a>) -> Self {
                Self { setup, $($field: names.contains(&<$type>::NAME).then(|| <$type>::new(setup)),)* }
            }

            pub fn wants(&self) -> Wants {
                let mut all = Wants::NOTHING;
                $(self.$field.iter().for_each(|(_, wants)| all.merge(*wants));)*
                all
            }

            pub fn feeder(&self) -> Feeder<'_> {
                Feeder { all: self, counts: AllCounts::default(), $($field: Default::default(),)* }
            }

            /// Ends a pass.
            pub fn settle(&mut self, counts: AllCounts) {
                $(if let Some((own, wants)) = self.$field.as_mut().filter(|(_, wants)| wants.is_any()) {
                    *wants = own.settle(self.setup, counts.$field);
                })*
            }

            /// Once no more passes are wanted.
            pub fn tables(self) -> Result<Tables> {
                let mut tables = Tables::new();
                $(if let Some((own, _)) = self.$field {
                    tables.push((<$type>::NAME.into(), own.table(self.setup)?));
                })*
                Ok(tables)
            }
        }

        impl Feeder<'_> {
            /// `group` is the attempt's in the setup.
            pub fn take_attempt(&mut self, group: u32, attempt: &Attempt, properties: &[Option<&str>]) {
                let counted = Counted { group, attempt, properties };
                $(if let Some((own, Wants { attempts: true, .. })) = &self.all.$field {
                    own.count_attempt(self.all.setup, &mut self.counts.$field, &mut self.$field, counted);
                })*
            }

            pub fn take_trails(&mut self, trails: &Trails) {
                $(if let Some((own, Wants { segments: true, .. })) = &self.all.$field {
                    for segment in trails.segments() {
                        if segment.has_new_user {
                            own.end_user(self.all.setup, &mut self.counts.$field, &mut self.$field);
                        }
                        own.count_segment(self.all.setup, &mut self.counts.$field, &mut self.$field, segment);
                    }
                })*
            }

            pub fn end_user(&mut self) {
                $(if let Some((own, _)) = self.all.$field.as_ref().filter(|(_, wants)| wants.is_any()) {
                    own.end_user(self.all.setup, &mut self.counts.$field, &mut self.$field);
                })*
            }

            pub fn bytes(&self) -> usize {
                [$(<$type>::bytes(&self.counts.$field)),*].iter().sum()
            }

            pub fn finish(mut self) -> AllCounts {
                self.end_user();
                self.counts
            }
        }
    };
}

aggregators! {
    segments: Segments,
    event_counts: EventCounts,
    paths: Paths,
    durations: Durations,
    patterns: Patterns,
    drivers: Drivers,
}

impl Aggregators<'_> {
    pub fn names() -> Vec<&'static str> {
        LISTED.iter().map(|(name, _)| *name).collect()
    }

    /// The names of those that `--aggregators` asks for; by default, of all that have something to read.
    pub fn chosen(asked: &[String], has_context: bool) -> Result<Vec<&'static str>, Fault> {
        for name in asked {
            let Some(&(_, needs_context)) = LISTED.iter().find(|(listed, _)| listed == name) else {
                let fault = Fault::usage(format!("a funnel has no aggregator `{name}`"));
                return Err(fault.help(format!("choose from {}", Self::names().join(", "))));
            };
            if needs_context && !has_context {
                let fault = Fault::usage(format!("`{name}` needs the rows between the steps, and the input has none"));
                return Err(fault.help("run segment again with --context all"));
            }
        }
        let possible = LISTED.iter().filter(|(_, needs_context)| has_context || !needs_context).map(|(name, _)| *name);
        Ok(possible.filter(|name| asked.is_empty() || asked.iter().any(|it| it == name)).collect())
    }

    pub fn need_context(names: &[&str]) -> bool {
        LISTED.iter().any(|(name, needs_context)| *needs_context && names.contains(name))
    }
}
