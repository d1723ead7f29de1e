//! The `paths` table: the commonest ways in which each segment begins, and ends.
//!
//! A pass counts the children of the nodes kept so far, and then cuts each tree back to its largest nodes. No child
//! is larger than its parent, so those are the largest of the whole tree, with exact counts.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use hashbrown::HashMap;

use super::Setup;
use super::aggregator::{Aggregator, Record, add_counts};
use crate::table::keep_first;
use crate::{Fold, MultiPass};

const DIRECTIONS: [&str; 2] = ["forward", "backward"];

#[derive(Clone, Default)]
struct Node {
    /// Two for each cell, one in each direction.
    tree: usize,
    path: Vec<u32>,
    count: u64,
    ended: u64,
}

#[derive(Default)]
struct Kept {
    /// Each tree's root at the tree's own index, and then the rest, a tree at a time in order of their paths.
    nodes: Vec<Node>,
    children: HashMap<(u32, u32), u32>,
    /// The length of the longest paths that have been counted.
    depth: usize,
}

pub struct Paths {
    setup: Arc<Setup>,
    kept: Arc<Kept>,
    /// By parent and event: those that took that child, and those that ended there.
    counts: HashMap<(u32, u32), [u64; 2]>,
}

impl Aggregator for Paths {
    const NAME: &'static str = "paths";

    fn new(setup: &Arc<Setup>) -> Self {
        let root = |tree: usize| {
            let attempts = setup.cells[tree / 2].attempts;
            Node { tree, path: Vec::new(), count: attempts, ended: attempts }
        };
        let kept = Kept { nodes: (0..2 * setup.cells.len()).map(root).collect(), ..Kept::default() };
        Self { setup: setup.clone(), kept: Arc::new(kept), counts: HashMap::new() }
    }
}

impl Paths {
    #[inline]
    fn walk<'a>(&mut self, root: usize, mut events: impl ExactSizeIterator<Item = &'a u32>) -> Option<()> {
        let mut node = root as u32;
        for _ in 0..self.kept.depth {
            node = *self.kept.children.get(&(node, *events.next()?))?;
        }
        let [count, ended] = self.counts.entry((node, *events.next()?)).or_default();
        *count += 1;
        *ended += u64::from(events.len() == 0);
        Some(())
    }
}

impl MultiPass for Paths {
    fn fork(&self) -> Self {
        Self { setup: self.setup.clone(), kept: self.kept.clone(), counts: HashMap::new() }
    }

    fn another_pass(&mut self) -> bool {
        let (setup, old, most) = (&*self.setup, &self.kept.nodes, self.setup.rows_for_each(2));
        let (roots, depth) = (2 * setup.cells.len(), self.kept.depth + 1);
        let mut nodes = old[..roots].to_vec();
        let (mut trees, mut offered) = (vec![Vec::new(); roots], vec![Vec::new(); roots]);
        old[roots..].iter().for_each(|node| trees[node.tree].push(node.clone()));
        for ((parent, event), [count, ended]) in self.counts.drain() {
            offered[old[parent as usize].tree].push((count, parent as usize, event, ended));
            if let Some(root) = nodes.get_mut(parent as usize) {
                root.ended = root.ended.saturating_sub(count);
            }
        }
        let mut children = HashMap::new();
        for (tree, (mut kept, mut offered)) in trees.into_iter().zip(offered).enumerate() {
            keep_first(&mut offered, most, |a, b| {
                (b.0, a.1).cmp(&(a.0, b.1)).then_with(|| setup.by_name(&[a.2], &[b.2]))
            });
            kept.extend(offered.into_iter().map(|(count, parent, event, ended)| Node {
                tree,
                path: [&old[parent].path[..], &[event]].concat(),
                count,
                ended,
            }));
            let by_path = |a: &Node, b: &Node| setup.by_name(&a.path, &b.path);
            keep_first(&mut kept, most, |a, b| {
                (b.count, a.path.len()).cmp(&(a.count, b.path.len())).then_with(|| by_path(a, b))
            });
            kept.sort_by(by_path);
            let mut ancestors = vec![tree as u32];
            for node in kept {
                let last = node.path.len() - 1;
                children.insert((ancestors[last], node.path[last]), nodes.len() as u32);
                ancestors.splice(last + 1.., [nodes.len() as u32]);
                nodes.push(node);
            }
        }
        let goes_on = nodes.iter().any(|node| node.path.len() == depth && node.count > node.ended);
        self.kept = Arc::new(Kept { nodes, children, depth });
        goes_on && depth < setup.limits.path_depth
    }
}

impl Fold for Paths {
    type Record<'a> = Record<'a>;
    type Output = Result<RecordBatch>;

    #[inline]
    fn update(&mut self, record: &Record<'_>) {
        if let Record::Segment(segment) = record
            && segment.events.len() > self.kept.depth
        {
            self.walk(2 * segment.cell, segment.events.iter());
            self.walk(2 * segment.cell + 1, segment.events.iter().rev());
        }
    }

    fn merge(&mut self, other: Self) {
        add_counts(&mut self.counts, other.counts);
    }

    fn finish(self) -> Result<RecordBatch> {
        let Kept { nodes, children, .. } = &*self.kept;
        let mut rows: Vec<_> = nodes.iter().map(|node| (node.tree / 2, (node, node.count - node.ended))).collect();
        for (&(parent, _), &child) in children {
            let (_, (_, other)) = &mut rows[parent as usize];
            *other = other.saturating_sub(nodes[child as usize].count);
        }
        rows.sort_by_key(|(_, (node, _))| node.tree);
        self.setup.table(&rows, |table| {
            table
                .text("direction", |(_, (node, _))| Some(DIRECTIONS[node.tree % 2]))
                .events("path", &self.setup.events, |(_, (node, _))| &node.path)
                .integer("count", |(_, (node, _))| node.count)
                .integer("ended", |(_, (node, _))| node.ended)
                .integer("other", |&(_, (_, other))| other)
        })
    }
}
