//! The `patterns` table: lists of events that many attempts have in a segment, in order, with any rows between.
//!
//! Pass N counts each kept pattern of N-1 events followed by each kept event, and keeps the commonest. Keeping only
//! so many of each length bounds the time too: 30 events that everyone does make 810,000 frequent lists of four.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use hashbrown::HashMap;

use super::Setup;
use super::aggregator::{Aggregator, FirstSeen, Record, add_counts, add_lists};
use crate::table::keep_first;
use crate::{Fold, MultiPass};

/// However few the cells, each gets no more than this part of `--max-rows`: its time grows with the square of it.
const FEWEST_SHARES: usize = 40;

#[derive(Clone)]
struct Pattern {
    events: Vec<u32>,
    attempts: u64,
}

/// One cell's kept patterns.
#[derive(Clone, Default)]
struct Trie {
    /// The shorter first. The first so many are the single events, and an event's place there is its letter.
    patterns: Vec<Pattern>,
    letters: usize,
    /// Where the longest patterns begin.
    longest: usize,
    /// For each pattern before those and each letter, the pattern that they make, or 0.
    children: Vec<u32>,
}

#[derive(Clone, Default)]
struct Kept {
    tries: Vec<Trie>,
    /// By cell and event.
    letters: HashMap<(u32, u32), u32>,
    /// Of the longest patterns that have been counted.
    length: usize,
}

#[derive(Default)]
struct Scratch {
    first_seen: FirstSeen,
    /// The patterns that the rows so far hold.
    matched: Vec<u32>,
    /// For each letter, how many of those it has followed.
    followed: Vec<u32>,
}

pub struct Patterns {
    setup: Arc<Setup>,
    kept: Arc<Kept>,
    /// In the first pass, by cell and event.
    singles: HashMap<(u32, u32), [u64; 1]>,
    /// In later ones, by cell, and then by longest pattern and letter.
    longer: Vec<Vec<u64>>,
    scratch: Scratch,
}

impl Aggregator for Patterns {
    const NAME: &'static str = "patterns";

    fn new(setup: &Arc<Setup>) -> Self {
        Self::knowing(setup, Arc::new(Kept { tries: vec![Trie::default(); setup.cells.len()], ..Kept::default() }))
    }
}

impl Patterns {
    fn knowing(setup: &Arc<Setup>, kept: Arc<Kept>) -> Self {
        let longer = vec![Vec::new(); setup.cells.len()];
        Self { setup: setup.clone(), kept, singles: HashMap::new(), longer, scratch: Scratch::default() }
    }

    /// Tries each pair of a matched pattern and a letter once, at the letter's first row after the match.
    fn count_longer(&mut self, cell: usize, events: &[u32]) {
        let (trie, Scratch { matched, followed, .. }) = (&self.kept.tries[cell], &mut self.scratch);
        let counts = &mut self.longer[cell];
        counts.resize((trie.patterns.len() - trie.longest) * trie.letters, 0);
        matched.clear();
        followed.clear();
        followed.resize(trie.letters, u32::MAX);
        for &letter in events.iter().filter_map(|&event| self.kept.letters.get(&(cell as u32, event))) {
            let until = matched.len();
            let mut from = std::mem::replace(&mut followed[letter as usize], until as u32);
            if from == u32::MAX {
                from = 0;
                matched.push(letter);
            }
            for index in from as usize..until {
                let pair = matched[index] as usize * trie.letters + letter as usize;
                match trie.children.get(pair) {
                    Some(0) => {}
                    Some(&child) => matched.push(child),
                    None => counts[pair - trie.children.len()] += 1,
                }
            }
        }
    }
}

impl MultiPass for Patterns {
    fn fork(&self) -> Self {
        Self::knowing(&self.setup, self.kept.clone())
    }

    fn another_pass(&mut self) -> bool {
        let (setup, kept, limits) = (&*self.setup, Arc::make_mut(&mut self.kept), self.setup.limits);
        let most = setup.rows_for_each(limits.pattern_length).min(limits.max_rows.div_ceil(FEWEST_SHARES));
        let mut offered = vec![Vec::new(); setup.cells.len()];
        for ((cell, event), [attempts]) in self.singles.drain() {
            offered[cell as usize].push((Pattern { events: vec![event], attempts }, 0));
        }
        kept.length += 1;
        for (cell, (trie, mut offered)) in kept.tries.iter_mut().zip(offered).enumerate() {
            let all = setup.cells[cell].attempts as f64;
            let is_frequent = |attempts: u64| attempts > 0 && attempts as f64 / all >= limits.min_support;
            offered.retain(|(pattern, _)| is_frequent(pattern.attempts));
            let counts = (trie.children.len()..).zip(std::mem::take(&mut self.longer[cell]));
            offered.extend(counts.filter(|&(_, attempts)| is_frequent(attempts)).map(|(pair, attempts)| {
                let parts = [pair / trie.letters, pair % trie.letters].map(|part| &trie.patterns[part].events[..]);
                (Pattern { events: parts.concat(), attempts }, pair)
            }));
            keep_first(&mut offered, most, |(a, _), (b, _)| {
                b.attempts.cmp(&a.attempts).then_with(|| setup.by_name(&a.events, &b.events))
            });
            trie.longest = trie.patterns.len();
            if kept.length == 1 {
                trie.letters = offered.len();
            }
            trie.children.resize(trie.longest * trie.letters, 0);
            for (pattern, pair) in offered {
                match pattern.events[..] {
                    [event] => _ = kept.letters.insert((cell as u32, event), trie.patterns.len() as u32),
                    _ => trie.children[pair] = trie.patterns.len() as u32,
                }
                trie.patterns.push(pattern);
            }
        }
        kept.length < limits.pattern_length && kept.tries.iter().any(|trie| trie.longest < trie.patterns.len())
    }
}

impl Fold for Patterns {
    type Record<'a> = Record<'a>;
    type Output = Result<RecordBatch>;

    #[inline]
    fn update(&mut self, record: &Record<'_>) {
        let Record::Segment(segment) = record else { return };
        let trie = &self.kept.tries[segment.cell];
        if self.kept.length == 0 {
            for (_, event) in self.scratch.first_seen.among(segment.events, &self.setup) {
                self.singles.entry((segment.cell as u32, event)).or_default()[0] += 1;
            }
        } else if segment.events.len() > self.kept.length && trie.longest < trie.patterns.len() {
            self.count_longer(segment.cell, segment.events);
        }
    }

    fn merge(&mut self, other: Self) {
        add_counts(&mut self.singles, other.singles);
        add_lists(&mut self.longer, other.longer);
    }

    fn finish(self) -> Result<RecordBatch> {
        let (setup, tries) = (&*self.setup, self.kept.tries.iter().enumerate());
        let mut rows: Vec<_> = tries.flat_map(|(cell, trie)| trie.patterns.iter().map(move |p| (cell, p))).collect();
        // By support alone, every part of a pattern would come before it. So the steps within it count too.
        rows.sort_by_key(|(cell, pattern)| (*cell, Reverse(pattern.attempts * (pattern.events.len() as u64 - 1))));
        setup.table(&rows, |table| {
            table
                .events("pattern", &setup.events, |(_, pattern)| &pattern.events)
                .integer("count", |(_, pattern)| pattern.attempts)
                .float("support", |(cell, pattern)| Some(pattern.attempts as f64 / setup.cells[*cell].attempts as f64))
        })
    }
}
