//! Reads `sessions` in place of `events`, for analyses that ask only on which days a user was active.

use anyhow::{Context, Result};
use eventrail_schema::events::{END, FIRST, START, USER_ID};
use eventrail_spec::{DAY, Run};
use eventrail_store::{Columns, StoredFile};

use super::batch::{Coded, each_stretch, times};
use crate::Values;
use crate::budget::Budget;
use crate::buffer::Buffer;
use crate::plan::Plan;
use crate::walker::{UserRows, Walker};

/// Shorter than any calendar day. With no longer gap in it, a session has a row on every day that it spans.
const STEP: i64 = DAY / 2;

/// The filters count rows, which `sessions` cannot do for them.
pub fn can_serve(plan: &Plan) -> bool {
    plan.wants.days_only && !plan.narrows() && plan.gap <= STEP
}

struct NoValues;

impl Values for NoValues {
    fn field(&self, _field: usize, _row: usize) -> Option<&str> {
        None
    }

    fn properties<'a>(&'a self, _row: usize, _each: &mut dyn FnMut(usize, &'a str)) {}
}

pub fn read(run: &Run, plan: &Plan, budget: &Budget, file: &StoredFile, walker: &mut Walker<'_>) -> Result<()> {
    let (mut id, mut points, mut zeros) = (String::new(), Buffer::new(budget), Buffer::new(budget));
    let mut hand_over = |id: &str, points: &mut Buffer<i64>| -> Result<()> {
        if points.len() > 0 {
            let (times, names) = (points.as_slice(), zeros.room(points.len())?);
            walker.walk(UserRows { id, times, names, sessions: &[], assigned: None, values: &NoValues })?;
        }
        points.clear();
        Ok(())
    };
    let only = &[FIRST, START, END, USER_ID][..3 + usize::from(plan.wants.ids)];
    file.read(Columns { only: Some(only), coded: &[USER_ID] }, |batch| {
        run.check()?;
        let (starts, ends) = times(&batch, START)?.zip(times(&batch, END)?).context("`sessions` lacks its times")?;
        let (starts, ends, ids) = (starts.values(), ends.values(), Coded::of(&batch, USER_ID)?);
        each_stretch(&batch, |stretch| {
            if let Some(ids) = ids.filter(|_| stretch.begins) {
                ids.get(stretch.rows.start).clone_into(&mut id);
            }
            for (&start, &end) in starts[stretch.rows.clone()].iter().zip(&ends[stretch.rows]) {
                let mut point = start;
                while end - point > STEP {
                    points.extend(&[point])?;
                    point += STEP;
                }
                points.extend(&[point, end])?;
            }
            if stretch.ends { hand_over(&id, &mut points) } else { Ok(()) }
        })?;
        run.progress.advance(batch.num_rows() as u64);
        Ok(())
    })?;
    hand_over(&id, &mut points)
}
