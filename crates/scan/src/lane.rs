//! One analysis's view of the users on one thread: the rows that it needs, with their classes and its fields.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::Int64Array;
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use eventrail_core::{Column, Rows, Value, Values, has_any, mask_by};
use eventrail_expr::{Evaluator, Frame, Input};

use crate::block::{Block, ranks};
use crate::budget::Budget;
use crate::buffer::Buffer;
use crate::classify::Classifier;
use crate::plan::{Asked, Plan};
use crate::resolve::is_of_table;
use crate::view::{Users, Visitor};

/// A block as expressions read it.
pub struct Framed<'a> {
    pub block: &'a Block,
    /// What the block's names are codes into.
    pub names: &'a Arc<Values>,
    pub budget: &'a Budget,
}

impl Frame for Framed<'_> {
    fn column(&self, input: Input, rows: Rows<'_>) -> Result<Column> {
        let Self { block, budget, .. } = self;
        let column = match (input, &block.ids) {
            (Input::Name, _) => Column::coded(block.names.clone(), self.names.clone()),
            (Input::Time, _) => Column::plain(Values::Times(Int64Array::new(block.times.clone(), None))),
            (Input::Session, _) => {
                Column::plain(Values::Integers(block.sessions.iter().map(|&it| i64::from(it)).collect()))
            }
            (Input::User, Some(ids)) => block.spread(ids, budget)?,
            (Input::Attribute(attribute), _) => block.spread(&block.attributes[attribute], budget)?,
            (Input::Cell(cell), _) => block.cells[cell].clone(),
            (Input::User | Input::Field(_), _) => Column::nulls(block.rows()),
        };
        Ok(column.take(rows))
    }

    fn users(&self) -> (&[u32], &[u32]) {
        (&self.block.ends, &self.block.sessions)
    }
}

/// The rows that passed the filters, with what all analyses share.
pub struct Shown<'a> {
    /// Its cells are one analysis's fields.
    pub block: Block,
    pub names: Option<&'a Column>,
    pub truths: &'a [BooleanBuffer],
    /// For each user, the time of their enrolment.
    pub enrolled: Option<&'a Column>,
}

pub struct Lane<'a> {
    pub asked: &'a Asked,
    pub visitor: Box<dyn Visitor + 'a>,
    classifier: Classifier,
    classes: Buffer<u32>,
    /// By class, whether a row has had it; kept only where there is a `--where`.
    seen: Option<Vec<bool>>,
    /// Enrolments after it have not happened yet.
    end: i64,
    budget: &'a Budget,
}

impl<'a> Lane<'a> {
    pub fn new(plan: &Plan, asked: &'a Asked, visitor: Box<dyn Visitor + 'a>, end: i64, budget: &'a Budget) -> Self {
        let (classifier, classes) = (Classifier::new(plan, &asked.needs.selectors), Buffer::new(budget));
        Self { asked, visitor, classifier, classes, seen: plan.has_filters().then(Vec::new), end, budget }
    }

    pub fn visit(&mut self, shown: Shown<'_>, evaluator: &mut Evaluator) -> Result<()> {
        let (needs, budget, mut block) = (&self.asked.needs, self.budget, shown.block);
        if needs.selectors.is_empty() && !needs.every_row {
            return Ok(());
        }
        let classes = self.classes.room(if needs.selectors.is_empty() { 0 } else { block.rows() })?;
        self.classifier.classify(shown.names, shown.truths, classes)?;
        if let Some(seen) = &mut self.seen {
            seen.resize(self.classifier.classes.count(), false);
            classes.iter().for_each(|&class| seen[class as usize] = true);
        }
        if !needs.names {
            block.names = ScalarBuffer::default();
        }
        let (classes, mut moved) = (self.classes.as_slice(), None);
        let move_rows = |block: &mut Block, moved: &mut Option<ScalarBuffer<u32>>, ends, rows: &[u32], added: u32| {
            let before = moved.as_deref().unwrap_or(classes);
            let class = |&row: &u32| before.get(row as usize).copied().unwrap_or(added);
            *moved = Some(budget.collect(rows.len(), rows.iter().map(class))?);
            block.with_rows(ends, rows, budget).map(|with_rows| *block = with_rows)
        };
        if !needs.every_row && has_any(classes, |class| class == 0) {
            let fitting = mask_by(classes, |class| class != 0);
            let (ends, rows) = (
                ranks(&fitting, block.ends.iter().copied()).collect(),
                budget.collect(fitting.count_set_bits(), fitting.set_indices_u32())?,
            );
            move_rows(&mut block, &mut moved, ends, &rows, 0)?;
        }
        if needs.by_session && !block.ranges().all(|rows| block.sessions[rows].is_sorted()) {
            let (ends, mut rows) = (block.ends.clone(), Vec::from_iter(0..block.rows() as u32));
            block.ranges().for_each(|own| rows[own].sort_by_key(|&row| block.sessions[row as usize]));
            move_rows(&mut block, &mut moved, ends, &rows, 0)?;
        }
        if let Some((enrolment, enrolled)) = needs.enrolment.as_ref().zip(shown.enrolled) {
            let (mut ends, mut rows, mut added) = (Vec::new(), Vec::new(), Vec::new());
            for (own, time) in block.ranges().zip(enrolled.iter()) {
                let time =
                    if let Value::Time(time) = time { Some(time).filter(|&time| time <= self.end) } else { None };
                added.extend(time.map(|time| (rows.len(), time)));
                rows.extend(time.map(|_| Column::NULL));
                let is_kept =
                    |&row: &usize| !enrolment.drops_earlier || time.is_some_and(|time| block.times[row] >= time);
                rows.extend(own.filter(is_kept).map(|row| row as u32));
                ends.push(rows.len() as u32);
            }
            move_rows(&mut block, &mut moved, ends, &rows, self.classifier.class_of(vec![enrolment.selector]))?;
            self.enrol(&mut block, &added, evaluator)?;
        }
        let block = &if moved.is_some() { block.without_empty_users() } else { block };
        let classes = moved.as_deref().unwrap_or(self.classes.as_slice());
        self.visitor.visit_all(&Users { block, classes, class_table: &self.classifier.classes })
    }

    /// Fills in the rows that were added, each at its time, and in the session of the row after it.
    fn enrol(&self, block: &mut Block, added: &[(usize, i64)], evaluator: &mut Evaluator) -> Result<()> {
        let (needs, mut times, mut sessions) = (&self.asked.needs, block.times.to_vec(), block.sessions.to_vec());
        sessions.resize(if needs.sessions || needs.by_session { times.len() } else { 0 }, 0);
        for &(row, time) in added {
            times[row] = time;
            if !sessions.is_empty() {
                sessions[row] = sessions
                    .get(row + 1)
                    .filter(|_| block.ends.binary_search(&(row as u32 + 1)).is_err())
                    .map_or(1, |next| *next);
            }
        }
        if needs.names && block.names.is_empty() {
            block.names = vec![0; times.len()].into();
        }
        (block.times, block.sessions) = (times.into(), sessions.into());
        let names = &Arc::new(Values::Listed(Default::default()));
        for (index, field) in self.asked.fields.iter().enumerate().filter(|(_, field)| is_of_table(field)) {
            block.cells[index] =
                evaluator.values(field, &Framed { block, names, budget: self.budget }, Rows::All(block.rows()))?;
        }
        Ok(())
    }

    /// For each selector, whether a row that passed `--where` fits it; none if there is no `--where`.
    pub fn finish(self) -> Result<Vec<bool>> {
        self.visitor.finish()?;
        let Some(seen) = self.seen else { return Ok(Vec::new()) };
        let is_seen = |selector| {
            (0..).zip(&seen).any(|(class, &is_seen)| is_seen && self.classifier.classes.fits(class, selector))
        };
        Ok((0..self.asked.needs.selectors.len()).map(is_seen).collect())
    }
}
