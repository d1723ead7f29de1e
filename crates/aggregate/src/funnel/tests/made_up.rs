//! Made-up attempts, and a way to run the aggregators over them as the engine does.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{RecordBatch, StringArray};
use eventrail_schema::funnel::{Attempt, Outcome, SegmentRow, SegmentRows, Shape};
use eventrail_schema::{GroupColumn, Groups, Kind};
use fastrand::Rng;
use serde_json::Value;

use crate::Fold;
use crate::funnel::{Aggregators, Counts, EventCodes, Limits, Setup, TrailReader};

pub const STEPS: usize = 3;
/// An event that begins a later session, and so is out of reach with all that follows it.
pub const RETURN: char = 'y';
pub const UNCUT: Limits = Limits { path_depth: 3, pattern_length: 3, min_support: 0.1, max_rows: 1_000_000 };

/// An attempt at a funnel of three steps. An event's name is one letter.
#[derive(Clone, Debug)]
pub struct Made {
    pub group: Option<&'static str>,
    pub outcome: Outcome,
    /// The time of each step that it reached.
    pub times: Vec<i64>,
    /// One more than its depth.
    pub segments: Vec<String>,
    pub browser: Option<&'static str>,
}

impl Made {
    pub fn new(segments: Vec<String>) -> Self {
        let depth = segments.len() - 1;
        let outcome = if depth == STEPS { Outcome::Completed } else { Outcome::Dropped };
        Self { group: None, outcome, times: vec![0; depth], segments, browser: None }
    }

    pub fn random(random: &mut Rng) -> Self {
        let segment = |random: &mut Rng| (0..random.usize(0..7)).map(|_| random.char('a'..='d').min('c')).collect();
        let mut made = Self::new((0..=random.usize(1..=STEPS)).map(|_| segment(random)).collect());
        made.group = random.choice([Some("ios"), Some("web"), None]).unwrap();
        made.browser = random.choice([Some("old"), Some("new"), None]).unwrap();
        if made.outcome == Outcome::Dropped && random.usize(0..4) == 0 {
            made.outcome = Outcome::Pending;
        }
        let mut time = 0;
        made.times.fill_with(|| {
            time += random.i64(0..100) * 1_000_000;
            time
        });
        made
    }

    pub fn depth(&self) -> usize {
        self.times.len()
    }

    fn with<T>(&self, groups: &mut Groups, use_it: impl FnOnce(&Attempt<'_>) -> T) -> T {
        let times: Vec<Option<i64>> = (0..STEPS).map(|step| self.times.get(step).copied()).collect();
        let group = groups.number([self.group].into_iter()).unwrap();
        use_it(&Attempt { group, depth: self.depth(), outcome: self.outcome, times: &times })
    }
}

fn shape() -> Shape {
    let groups = vec![GroupColumn { name: "os".into(), kind: Kind::Text }];
    Shape { labels: ["one", "two", "three"].map(String::from).into(), first_step: 1, groups, ..Shape::default() }
}

/// A shard's `segments`, with its own numbers for groups and events.
fn stored_segments(shard: &[Made], random: &mut Rng) -> RecordBatch {
    let mut letters: Vec<char> = ('a'..='z').collect();
    random.shuffle(&mut letters);
    let (mut rows, mut groups) = (SegmentRows::new(&shape(), shape().segments_schema(&[])), Groups::default());
    for (made, id) in shard.iter().zip(0..) {
        for (segment, events) in made.segments.iter().enumerate() {
            for (letter, position) in events.chars().zip(1..) {
                let event = letters.iter().position(|&other| other == letter).unwrap() as u32;
                let row =
                    SegmentRow { segment, position, time: 0, event, in_reach: !events[..position].contains(RETURN) };
                made.with(&mut groups, |attempt| _ = rows.push(id, "user", attempt, row));
            }
        }
    }
    rows.take(groups.all(), Arc::new(StringArray::from_iter_values(letters.iter().map(char::to_string)))).unwrap()
}

fn rows_of(table: &RecordBatch) -> Vec<Value> {
    let builder = arrow::json::WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, arrow::json::writer::JsonArray>(Vec::new());
    writer.write(table).and_then(|()| writer.finish()).unwrap();
    serde_json::from_slice(&writer.into_inner()).unwrap()
}

/// Every table, from these shards.
pub fn aggregate(shards: &[&[Made]], limits: Limits, random: &mut Rng) -> BTreeMap<&'static str, Vec<Value>> {
    let mut counts = Counts::new(&shape());
    for shard in shards {
        let (mut own, mut groups) = (Counts::new(&shape()), Groups::default());
        shard.iter().for_each(|made| made.with(&mut groups, |attempt| own.update(attempt)));
        own.groups = groups;
        counts.merge(own);
    }
    let funnel = counts.table().unwrap();
    let (mut setup, codes) = (Setup::new(counts, limits), EventCodes::default());
    let trails_of = |shard: &&[Made]| {
        let (stored, mut reader) = (stored_segments(shard, random), TrailReader::new(&setup, &codes));
        let cut = random.usize(0..=stored.num_rows());
        let [first, second] = [stored.slice(0, cut), stored.slice(cut, stored.num_rows() - cut)];
        [reader.read(&first).unwrap(), reader.read(&second).unwrap(), reader.finish()].concat()
    };
    let trails: Vec<Vec<u32>> = shards.iter().map(trails_of).collect();
    (setup.events, setup.properties) = (codes.names(), vec!["browser".into()]);
    let (mut groups, names) = (setup.groups().clone(), Aggregators::chosen(&[], true).unwrap());
    let mut all = Aggregators::start(&names, &Arc::new(setup));
    for pass in 1.. {
        let mut forks: Vec<Aggregators> = shards.iter().map(|_| all.fork()).collect();
        for ((fork, shard), trails) in forks.iter_mut().zip(shards).zip(&trails) {
            for made in shard.iter().filter(|_| pass == 1) {
                made.with(&mut groups, |attempt| fork.take_attempt(attempt, &[made.browser]));
            }
            fork.take_trails(trails);
        }
        random.shuffle(&mut forks);
        forks.into_iter().for_each(|fork| all.merge(fork));
        if !all.another_pass() {
            break;
        }
    }
    let tables = all.finish().unwrap().into_iter().chain([("funnel", funnel)]);
    tables.map(|(name, table)| (name, rows_of(&table))).collect()
}
