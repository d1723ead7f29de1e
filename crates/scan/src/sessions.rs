//! Numbers the sessions of users whose rows are in stored order.

use anyhow::Result;
use arrow::buffer::ScalarBuffer;
use eventrail_core::{Column, Value};
use hashbrown::HashMap;

use crate::block::Block;
use crate::budget::Budget;
use crate::buffer::Buffer;

/// Another program's session number past this is an id, and is not kept.
const MAX_KEPT_SESSION: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Sessions {
    ByGap,
    ById,
    /// By id, where the ids are another program's session numbers.
    Numbered,
}

impl Sessions {
    pub fn number(self, block: &Block, ids: Option<&Column>, gap: i64, budget: &Budget) -> Result<ScalarBuffer<u32>> {
        let (mut all, mut known) = (Buffer::new(budget), HashMap::<Value<'_>, u32>::new());
        let sessions = all.room(block.rows())?;
        for rows in block.ranges() {
            let (times, sessions, mut count) = (&block.times[rows.clone()], &mut sessions[rows.clone()], 0);
            let Some(ids) = ids else {
                let mut before = times[0];
                for (session, &time) in sessions.iter_mut().zip(times) {
                    count += u32::from(time - std::mem::replace(&mut before, time) > gap);
                    *session = count + 1;
                }
                continue;
            };
            let given = |row| ids.text(row)?.parse().ok().filter(|&number| number < MAX_KEPT_SESSION);
            if self == Self::Numbered && rows.clone().all(|row| given(row).is_some()) {
                sessions.iter_mut().zip(rows).for_each(|(session, row)| *session = given(row).unwrap_or(0));
                continue;
            }
            known.clear();
            known.shrink_to(64);
            for (index, id) in rows.map(|row| ids.get(row)).enumerate() {
                let mut next = || {
                    count += 1;
                    count
                };
                sessions[index] = match id {
                    // For a row that has no id, only the gap can tell.
                    Value::Null if index > 0 && times[index] - times[index - 1] <= gap => sessions[index - 1],
                    Value::Null => next(),
                    id => *known.entry(id).or_insert_with(next),
                };
            }
        }
        Ok(all.take())
    }
}
