//! Whether flows hung on the order of rows with equal times, found by trying other orders.

use anyhow::Result;

use crate::matcher::Search;
use crate::matcher::rows::Rows;

/// A longer scope is tried in pieces, so that no copy of it is needed.
const PIECE: usize = 1 << 16;

/// Whether to reverse each run of tied rows, and how far to rotate it. They are every other order of three rows.
const ORDERS: [(bool, usize); 5] = [(true, 0), (false, 1), (false, 2), (true, 1), (true, 2)];

#[derive(Default)]
pub struct TieProbe {
    times: Vec<i64>,
    classes: Vec<u32>,
    reordered: Vec<u32>,
}

impl TieProbe {
    /// Whether another order gives another number of complete flows.
    pub fn order_matters(&mut self, search: &mut Search<'_>, rows: &Rows<'_>) -> Result<bool> {
        for (times, classes) in rows.times.chunks(PIECE).zip(rows.classes.chunks(PIECE)) {
            let has_ties = times.iter().zip(&times[1..]).fold(false, |tied, (a, b)| tied | (a == b));
            if has_ties && self.try_piece(search, &Rows { times, classes, ..*rows })? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn try_piece(&mut self, search: &mut Search<'_>, rows: &Rows<'_>) -> Result<bool> {
        let Self { times, classes, reordered } = self;
        times.clear();
        classes.clear();
        for row in (0..rows.len()).filter(|&row| rows.role(row).kept) {
            times.push(rows.times[row]);
            classes.push(rows.classes[row]);
        }
        let runs = || {
            times.chunk_by(i64::eq).scan(0, |end, run| {
                *end += run.len();
                Some(*end - run.len()..*end)
            })
        };
        let mixed = runs().filter(|run| classes[run.clone()].iter().any(|&class| class != classes[run.start]));
        let Some(longest) = mixed.map(|run| run.len()).max() else { return Ok(false) };
        let mut count = |classes: &[u32]| {
            let mut flows = 0;
            search.flows(&Rows { times, classes, ..*rows }, 0, false, &mut |_| {
                flows += 1;
                Ok(())
            })?;
            anyhow::Ok(flows)
        };
        let stored = count(classes)?;
        for &(reverse, turn) in &ORDERS[..if longest == 2 { 1 } else { ORDERS.len() }] {
            reordered.clone_from(classes);
            for run in runs() {
                let run = &mut reordered[run];
                if reverse {
                    run.reverse();
                }
                run.rotate_left(turn % run.len());
            }
            if count(reordered)? != stored {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
