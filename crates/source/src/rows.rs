//! From a block to a batch: each row becomes an event, or is set aside with a reason, or fails the run.
//!
//! Every format's rows pass through here, so the rules are the same for all.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use eventrail_core::time::{ProvenOrder, TimeReader, Times, Unreadable};
use eventrail_core::words::excerpt;
use eventrail_core::{Column, Rows, format_time};

use crate::batch::{Batch, NO_TIME, Reject, RestOfBlock, Sink};
use crate::block::{BadRow, Block};
use crate::findings::Sighting;
use crate::identity::Texts;
use crate::path::FieldPath;
use crate::roles::Role;
use crate::typed::{Dictionaries, to_text};

pub const NO_USER: &str = "no user";
const UNTIMED: &str = "no time";
const SENTINEL: &str = "placeholder time";
const NO_EVENT: &str = "no event";
const BAD_TIME: &str = "unreadable time";
const BAD_ID: &str = "unreadable id";
const TOO_EARLY: &str = "before --valid-from";
const SKEWED: &str = "beyond --max-skew";

/// One block on its way to a sink.
pub struct Delivery<'a> {
    block: &'a Block,
    texts: Texts<'a>,
    order: &'a dyn Fn() -> &'a ProvenOrder,
    units_found: u8,
    /// Their `number` is the row's index until they are set aside.
    bad: Vec<BadRow>,
    sentinels: Vec<(usize, String)>,
    /// None if the sink does not want them.
    rejects: Option<Vec<Reject>>,
    set_aside: BTreeMap<&'static str, u64>,
    usable: BooleanBuffer,
}

impl<'a> Delivery<'a> {
    pub fn new(block: &'a Block, dictionaries: &'a mut Dictionaries, order: &'a dyn Fn() -> &'a ProvenOrder) -> Self {
        let texts = Texts { block, dictionaries, found: Vec::new(), odd_ids: BTreeMap::new() };
        let (bad, sentinels, set_aside) = Default::default();
        Self {
            block,
            texts,
            order,
            units_found: 0,
            bad,
            sentinels,
            rejects: None,
            set_aside,
            usable: BooleanBuffer::new_set(block.rows),
        }
    }

    pub fn deliver(mut self, sink: &mut impl Sink) -> Result<()> {
        let (block, all) = (self.block, Rows::All(self.block.rows));
        self.rejects = sink.wants_rejects().then(Vec::new);
        let (users, anonymous_ids) = self.texts.people()?;
        let (times, received) = (self.times()?, self.times_either_way(Role::Received, true)?);
        let (names, event_ids) = (self.texts.names()?, self.texts.event_ids()?);
        let (session_ids, links) = (self.texts.one(Role::SessionId)?, self.texts.links(&users, names.as_ref())?);
        let order = block.plan.role(Role::Order).map(|(wanted, paths)| {
            paths.first().map_or_else(|| Ok(Column::nulls(block.rows)), |path| self.texts.text(wanted, path, all))
        });
        let order: Vec<Column> = order.collect::<Result<_>>()?;
        self.check_floats()?;
        self.set_aside_bad_rows()?;
        let anyone = anonymous_ids.iter().fold(users.present(), |anyone, ids| &anyone | &ids.present());
        self.require(&anyone, NO_USER, |_| None);
        self.check_times(&times, received.as_ref());
        names.iter().for_each(|names| self.require(&names.present(), NO_EVENT, |_| None));
        let is_ordered = order
            .iter()
            .map(Column::present)
            .reduce(|a, b| &a | &b)
            .is_some_and(|it| (&!&it & &self.usable).count_set_bits() == 0);
        self.record(is_ordered)?;
        if let Some(rejects) = self.rejects.as_mut().filter(|rejects| !rejects.is_empty()) {
            rejects.sort_by_key(|reject| reject.row);
            sink.rejects(rejects)?;
        }
        let (usable, times, dictionaries) = (self.usable, times.values().clone(), self.texts.dictionaries.into());
        let batch = Batch {
            usable,
            users,
            anonymous_ids,
            times,
            names,
            event_ids,
            session_ids,
            order,
            links,
            rest: &RestOfBlock { block, dictionaries },
        };
        if block.rows == 0 { Ok(()) } else { sink.batch(&batch) }
    }

    /// The values at a path, in the file's own type if it has one there.
    fn typed(&self, path: &FieldPath) -> Result<Option<ArrayRef>> {
        let Some(root) = self.block.array(path.column())? else { return Ok(None) };
        let (array, rest) = path.descend(&root)?;
        Ok(rest.is_empty().then_some(array))
    }

    /// An id that a writer stored as a float is sound only while the float holds every whole number.
    fn check_floats(&mut self) -> Result<()> {
        let roles = [Role::User, Role::AnonymousId, Role::Linked, Role::EventId, Role::SessionId];
        for path in roles.into_iter().flat_map(|role| self.block.plan.role(role)).flat_map(|(_, paths)| paths) {
            let Some(array) = self.typed(path)?.filter(|array| array.data_type().is_floating()) else { continue };
            let digits =
                if *array.data_type() == DataType::Float64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
            for (row, id) in cast(&array, &DataType::Float64)?.as_primitive::<Float64Type>().iter().enumerate() {
                if let Some(id) = id.filter(|id| id.abs() >= (1_u64 << digits) as f64).map(|id| id.to_string()) {
                    let fault = self.block.unreadable(row, &id, path, "an id");
                    let fault = fault.cause("it is stored as a float, in which different ids can become one");
                    let fault = fault.help("export the column as text or as integers");
                    self.bad.push(BadRow {
                        number: row as u64,
                        reason: BAD_ID,
                        detail: id,
                        fault,
                        can_be_skipped: true,
                    });
                }
            }
        }
        Ok(())
    }

    /// The column of a role that has one, or its two joined, and the path to it.
    pub fn time_column(&mut self, role: Role) -> Result<Option<(ArrayRef, &'a FieldPath)>> {
        let (block, all) = (self.block, Rows::All(self.block.rows));
        let columns: Option<Vec<_>> =
            block.plan.role(role).map(|(wanted, paths)| Some((wanted, paths.first()?))).collect();
        let (texts, path): (StringArray, _) = match columns.as_deref() {
            Some(&[(wanted, path)]) => match self.typed(path)? {
                Some(array) => {
                    self.texts.found.push((wanted, block.plan.spelt(path)));
                    return Ok(Some((array, path)));
                }
                None => (self.texts.text(wanted, path, all)?.iter().map(|value| value.as_text()).collect(), path),
            },
            Some(&[(wanted, path), (other, other_path)]) => {
                let (dates, clocks) = (self.texts.text(wanted, path, all)?, self.texts.text(other, other_path, all)?);
                // A spreadsheet or pandas gives a date the time of midnight.
                let date = |row| {
                    dates
                        .text(row)
                        .map(|date| date.split("T00:00:00").flat_map(|it| it.split(" 00:00:00")).next().unwrap_or(date))
                };
                (
                    (0..block.rows)
                        .map(|row| Some(format!("{} {}", date(row)?.trim(), clocks.text(row)?.trim())))
                        .collect(),
                    path,
                )
            }
            _ => return Ok(None),
        };
        Ok(Some((Arc::new(texts), path)))
    }

    fn times(&mut self) -> Result<Int64Array> {
        let (rules, rows) = (&self.block.plan.origin.rules, self.block.rows);
        if rules.is_table {
            let times = self.times_either_way(Role::Time, false)?.unwrap_or_else(|| Int64Array::new_null(rows));
            return Ok(Int64Array::from_iter_values(times.iter().map(|time| time.unwrap_or(NO_TIME))));
        }
        let Some((array, path)) = self.time_column(Role::Time)? else {
            return Ok(Int64Array::new(
                vec![0; rows].into(),
                rules.wants(Role::Time).then(|| NullBuffer::new_null(rows)),
            ));
        };
        let mut reader = TimeReader::new(&rules.clocks, self.order);
        let times = reader.read(&array, &|| to_text(&array))?;
        self.units_found = reader.units_found;
        self.add_bad_times(&times, &array, path, true)?;
        Ok(Int64Array::new(times.values, times.nulls))
    }

    /// For a column that may or may not be laid out as the flags say the events' own time is.
    fn times_either_way(&mut self, role: Role, prefers_usual: bool) -> Result<Option<Int64Array>> {
        let Some((array, path)) = self.time_column(role)? else { return Ok(None) };
        let own = TimeReader::new(&self.block.plan.origin.rules.clocks, self.order);
        let [mut first, mut second] =
            if prefers_usual { [own.without_flags(), own] } else { [own, own.without_flags()] };
        let mut times = first.read(&array, &|| to_text(&array))?;
        let found = Int64Array::new(times.values.clone(), times.nulls.clone());
        if times.failures.is_empty() {
            return Ok(Some(found));
        }
        let others = second.read(&array, &|| to_text(&array))?;
        let others = Int64Array::new(others.values, others.nulls);
        times.failures.retain(|(row, _)| others.is_null(*row));
        self.add_bad_times(&times, &array, path, false)?;
        Ok(Some(found.iter().zip(&others).map(|(found, other)| found.or(other)).collect()))
    }

    fn add_bad_times(&mut self, times: &Times, array: &ArrayRef, path: &FieldPath, is_essential: bool) -> Result<()> {
        let Some(texts) = times.failures.first().map(|_| to_text(array)).transpose()? else { return Ok(()) };
        for (row, why) in &times.failures {
            let value = texts.text(*row).unwrap_or_default();
            if *why == Unreadable::Sentinel {
                self.sentinels.extend(is_essential.then(|| (*row, excerpt(value))));
                continue;
            }
            let (cause, help) = why.cause_and_help(value);
            let fault = self.block.unreadable(*row, value, path, "a time").cause(cause).help(help);
            self.bad.push(BadRow {
                number: *row as u64,
                reason: BAD_TIME,
                detail: excerpt(value),
                fault,
                can_be_skipped: !why.spoils_column(),
            });
        }
        Ok(())
    }

    fn set_aside_bad_rows(&mut self) -> Result<()> {
        let (block, mut unreadable) = (self.block, std::mem::take(&mut self.bad));
        let origin = &block.plan.origin;
        unreadable.sort_by_key(|bad| bad.number);
        unreadable.dedup_by_key(|bad| (bad.number, bad.can_be_skipped));
        if !unreadable.is_empty() {
            let is_good = |row: usize| unreadable.binary_search_by_key(&(row as u64), |bad| bad.number).is_err();
            self.usable = BooleanBuffer::collect_bool(block.rows, is_good);
        }
        unreadable.iter_mut().for_each(|bad| bad.number = block.numbers.of(bad.number as usize));
        let all = || unreadable.iter().chain(&block.bad);
        let fatal = all().filter(|bad| !(bad.can_be_skipped && origin.rules.options.skip_bad_rows));
        if let Some(first) = fatal.min_by_key(|bad| bad.number) {
            return Err(first.fault.clone().into());
        }
        for bad in all() {
            *self.set_aside.entry(bad.reason).or_default() += 1;
            let reject = || Reject {
                file: origin.name.clone(),
                row: bad.number,
                reason: bad.reason.into(),
                detail: Some(bad.detail.clone()),
            };
            self.rejects.iter_mut().for_each(|rejects| rejects.push(reject()));
        }
        Ok(())
    }

    /// Sets aside the rows that do not pass, unless an earlier reason has.
    fn require(&mut self, passing: &BooleanBuffer, reason: &'static str, detail: impl Fn(usize) -> Option<String>) {
        let (failing, Block { plan, numbers, .. }) = (&!passing & &self.usable, self.block);
        if failing.count_set_bits() == 0 {
            return;
        }
        *self.set_aside.entry(reason).or_default() += failing.count_set_bits() as u64;
        let reject = |row| Reject {
            file: plan.origin.name.clone(),
            row: numbers.of(row),
            reason: reason.into(),
            detail: detail(row),
        };
        self.rejects.iter_mut().for_each(|rejects| rejects.extend(failing.set_indices().map(reject)));
        self.usable = &self.usable & passing;
    }

    fn check_times(&mut self, times: &Int64Array, received: Option<&Int64Array>) {
        let (rules, rows, sentinels) =
            (&self.block.plan.origin.rules, times.len(), std::mem::take(&mut self.sentinels));
        let sentinel =
            |row| sentinels.binary_search_by_key(&row, |(row, _)| *row).ok().map(|at| sentinels[at].1.clone());
        if !sentinels.is_empty() {
            self.require(&BooleanBuffer::collect_bool(rows, |row| sentinel(row).is_none()), SENTINEL, sentinel);
        }
        times.nulls().into_iter().for_each(|nulls| self.require(nulls.inner(), UNTIMED, |_| None));
        let shown = |row: usize| Some(format_time(times.value(row)));
        if let Some(from) = rules.valid_from {
            self.require(&BooleanBuffer::collect_bool(rows, |row| times.value(row) >= from), TOO_EARLY, shown);
        }
        if let Some((received, skew)) = received.zip(rules.options.max_skew) {
            let is_near =
                |row| received.is_null(row) || received.value(row).abs_diff(times.value(row)) <= skew.micros() as u64;
            self.require(&BooleanBuffer::collect_bool(rows, is_near), SKEWED, shown);
        }
    }

    fn record(&mut self, is_ordered: bool) -> Result<()> {
        let (block, plan) = (self.block, &self.block.plan);
        let sighting = |path: &FieldPath| {
            let data_type = block.data_type(path)?;
            let is_written = path.is_whole() && block.has_numbers.get(path.column()) == Some(&true);
            let is_typed = self.typed(path)?.is_some_and(|array| array.data_type().is_numeric());
            anyhow::Ok(Sighting { has_numbers: is_written || is_typed || data_type.is_numeric(), data_type })
        };
        let carried =
            plan.carried.iter().map(|&index| sighting(&plan.properties[index].path)).collect::<Result<Vec<_>>>()?;
        let fields =
            plan.fields.iter().map(|path| path.as_ref().map(sighting).transpose()).collect::<Result<Vec<_>>>()?;
        let kept = plan.role(Role::Keep).filter_map(|(wanted, paths)| Some((wanted, plan.spelt(paths.first()?))));
        let position = |place| (plan.origin.file, block.numbers.of(0), place);
        let mut findings = plan.origin.findings();
        for (place, property) in plan.properties.iter().enumerate() {
            findings.property(&property.name, position(place))?;
        }
        plan.carried
            .iter()
            .zip(carried)
            .for_each(|(&index, sighting)| findings.carried(&plan.properties[index].name, sighting));
        fields.into_iter().enumerate().for_each(|(index, sighting)| findings.field(index, sighting));
        findings.event_id.extend(plan.event_id.clone());
        findings.has_unordered_rows |= !is_ordered && block.rows > 0;
        findings.receipt.rows_read += (block.rows + block.bad.len()) as u64;
        for (reason, rows) in &self.set_aside {
            *findings.receipt.set_aside.entry((*reason).into()).or_default() += rows;
        }
        let source = findings.source(plan.origin.source);
        plan.columns.iter().enumerate().for_each(|(place, name)| source.column(name, position(place)));
        source.units |= self.units_found;
        source.has_rows |= block.rows > 0;
        source.has_unnamed_events |= plan.origin.unnamed_event.is_some();
        for (wanted, name) in self.texts.found.drain(..).chain(kept) {
            source.names.entry(wanted).or_default().insert(name);
        }
        std::mem::take(&mut self.texts.odd_ids)
            .into_iter()
            .for_each(|(id, rows)| *source.odd_ids.entry(id).or_default() += rows);
        Ok(())
    }
}
