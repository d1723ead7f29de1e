//! Reads `sessions` in place of `events`, for analyses that ask only on which days a user was active.

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use eventrail_core::{Calendar, DAY, Rows, Run};
use eventrail_schema::events::{END, FIRST, START, USER_ID};
use eventrail_source::to_column;
use eventrail_store::{Columns, StoredFile};

use super::columns::{firsts, times};
use super::events::{bounds, hand_over};
use crate::block::{Block, Carried};
use crate::plan::Plan;
use crate::walker::{Course, Walker};

/// Shorter than any calendar day. With no longer gap in it, a session has a row on every day that it spans.
const STEP: i64 = DAY / 2;

/// The filters count rows, which `sessions` cannot do for them.
pub fn can_serve(plan: &Plan) -> bool {
    plan.wants.days_only && !plan.narrows() && plan.gap <= STEP
}

/// A batch of sessions as times: each user's first, and one on each of their days.
struct Points {
    calendar: Calendar,
    times: Vec<i64>,
    /// For each session, and for the batch's end, how many times come before it.
    before: Vec<usize>,
}

impl Points {
    fn fill(&mut self, batch: &RecordBatch) -> Result<()> {
        let (starts, ends) = times(batch, START)?.zip(times(batch, END)?).context("`sessions` lacks its times")?;
        let Self { calendar, times, before } = self;
        times.resize(batch.num_rows(), 0);
        before.resize(batch.num_rows() + 1, 0);
        let (mut count, mut day_end) = (0, i64::MIN);
        let sessions = starts.iter().zip(&ends).zip(firsts(batch)?);
        for (((&start, &end), is_first), before_next) in sessions.zip(&mut before[1..]) {
            times[count] = start;
            count += usize::from(is_first | (start >= day_end));
            day_end = calendar.day_and_end(start).1;
            let mut time = start;
            while time < end && end >= day_end {
                time = end.min(time + STEP);
                times.push(0);
                (times[count], count, day_end) = (time, count + 1, calendar.day_and_end(time).1);
            }
            *before_next = count;
        }
        Ok(())
    }
}

pub fn read(run: &Run, course: Course<'_>, file: &StoredFile, walker: &mut Walker<'_>) -> Result<()> {
    let mut points = Points { calendar: Calendar::of_days(&course.plan.zone), times: Vec::new(), before: Vec::new() };
    let (only, mut carried) =
        (&[FIRST, START, END, USER_ID][..3 + usize::from(course.plan.wants.ids)], Carried::new(course.budget));
    file.read(Columns { only: Some(only), coded: &[USER_ID] }, |batch| {
        run.check()?;
        run.progress.advance(batch.num_rows() as u64);
        points.fill(&batch)?;
        let bounds = bounds(firsts(&batch)?);
        let ids = batch
            .column_by_name(USER_ID)
            .map(to_column)
            .transpose()?
            .map(|ids| ids.take(Rows::These(&bounds[..bounds.len() - 1])));
        let ends: Vec<u32> = bounds[1..].iter().map(|&end| points.before[end as usize] as u32).collect();
        let times = points.times[..points.before[batch.num_rows()]].to_vec().into();
        hand_over(Block { ends, ids, times, ..Block::default() }, &mut carried, walker)
    })?;
    carried.take().map_or(Ok(()), |user| walker.walk(user))
}
