//! The columns of a block that say who did something, and which delivery of it this is.

use anyhow::{Context, Result};
use arrow::array::Int64Array;
use eventrail_core::{Column, Rows, Value};
use twox_hash::XxHash3_64;

use crate::batch::Links;
use crate::block::Block;
use crate::ids::{Judge, OddIds, Oddity, joined};
use crate::path::FieldPath;
use crate::roles::{NamedBy, Role};
use crate::typed::Dictionaries;

/// Reads a block's wanted columns as text, and notes what it meets.
pub struct Texts<'a> {
    pub block: &'a Block,
    pub dictionaries: &'a mut Dictionaries,
    /// The wanted columns that were there, and what the file calls them.
    pub found: Vec<(usize, String)>,
    pub odd_ids: OddIds,
}

fn or_else(first: &Column, second: &Column) -> Column {
    first.iter().zip(second.iter()).map(|(first, second)| if first.is_null() { second } else { first }).collect()
}

impl Texts<'_> {
    /// A path that goes inside a column counts as there only once it has led to a value.
    pub fn text(&mut self, wanted: usize, path: &FieldPath, rows: Rows<'_>) -> Result<Column> {
        let Some(root) = self.block.array(path.column())? else { return Ok(Column::nulls(rows.len())) };
        let (array, rest) = path.descend(&root)?;
        let texts = match rest {
            "" => self
                .dictionaries
                .text(&array)
                .with_context(|| format!("in {}", self.block.plan.origin.name))?
                .take(rows),
            _ => self.block.values(path, rows, self.dictionaries)?,
        };
        if rest.is_empty() || texts.iter().any(|value| !value.is_null()) {
            self.found.push((wanted, self.block.plan.spelt(path)));
        }
        Ok(texts)
    }

    /// Each row's id from the first of a wanted column's alternatives that has one; none if the file has none of them.
    pub fn ids(&mut self, wanted: usize, rows: Rows<'_>) -> Result<Option<Column>> {
        let plan = &self.block.plan;
        let (role, mut ids) = (plan.origin.wanted[wanted].role, None);
        for path in &plan.paths[wanted] {
            let (texts, name, mut odd) =
                (self.text(wanted, path, rows)?, plan.spelt(path), Vec::<(Oddity, String, u64)>::new());
            let judge = Judge::new(&plan.origin.rules.options, role, &name);
            let more = match self.dictionaries.are_plain(wanted, texts.values(), |value| judge.is_plain(value)) {
                true => Ok(texts.clone()),
                false => judge.ids(texts.clone(), |oddity, id| match odd.iter_mut().find(|it| it.1 == id) {
                    Some((.., rows)) => *rows += 1,
                    None => odd.push((oddity, id.into(), 1)),
                }),
            };
            let more = more.map_err(|row| {
                self.block
                    .unreadable(rows.get(row), texts.text(row).unwrap_or_default(), path, "an id")
                    .cause("a spreadsheet has rounded it, and so different ids may have become one")
                    .help("export the log again with the column as text, or keep every id as it is with --null none")
            })?;
            odd.into_iter()
                .for_each(|(oddity, id, rows)| *self.odd_ids.entry((wanted, oddity, id)).or_default() += rows);
            ids = Some(ids.map_or(more.clone(), |ids| or_else(&ids, &more)));
        }
        Ok(ids)
    }

    /// One column for each that is wanted in this role.
    fn parts(&mut self, role: Role) -> Result<Vec<Column>> {
        let (block, all) = (self.block, Rows::All(self.block.rows));
        block
            .plan
            .role(role)
            .map(|(wanted, _)| Ok(self.ids(wanted, all)?.unwrap_or_else(|| Column::nulls(block.rows))))
            .collect()
    }

    pub fn one(&mut self, role: Role) -> Result<Option<Column>> {
        let wanted = self.block.plan.role(role).next();
        Ok(wanted.map(|(wanted, _)| self.ids(wanted, Rows::All(self.block.rows))).transpose()?.flatten())
    }

    /// The users, and the anonymous ids.
    pub fn people(&mut self) -> Result<(Column, Option<Column>)> {
        let (mut parts, rows) = (self.parts(Role::User)?, self.block.rows);
        let users = if parts.len() == 1 { parts.remove(0) } else { joined(&parts, rows) };
        let devices = self.one(Role::AnonymousId)?;
        let Some(prefix) = self.block.plan.origin.rules.device_prefix else { return Ok((users, devices)) };
        let devices = devices.unwrap_or_else(|| Column::nulls(rows));
        let split = |row| match (users.text(row), devices.text(row)) {
            (Some(user), device) if user.starts_with(prefix) || Some(user) == device => {
                (None, device.or(user.strip_prefix(prefix)))
            }
            both => both,
        };
        let column = |side: fn((Option<_>, Option<_>)) -> Option<_>| {
            (0..rows).map(|row| Value::from(side(split(row)))).collect()
        };
        Ok((column(|it| it.0), Some(column(|it| it.1))))
    }

    pub fn names(&mut self) -> Result<Option<Column>> {
        let (plan, rows) = (&self.block.plan, self.block.rows);
        if let Some(name) = &plan.origin.rules.options.event_name {
            return Ok(Some(Column::constant(Value::Text(name), rows)));
        }
        // The format's reader leaves the column out only where it knows that every row has a name.
        if let Some((wanted, [path])) = plan.role(Role::Event).next()
            && self.block.array(path.column())?.is_none()
        {
            self.found.push((wanted, plan.spelt(path)));
            return Ok(None);
        }
        let names = self.parts(Role::Event)?.pop();
        Ok(names.map(|names| match plan.origin.unnamed_event {
            Some(name) => or_else(&names, &Column::constant(Value::Text(name), rows)),
            None => names,
        }))
    }

    /// Within one user's rows of one name, 64 bits tell ids apart. A row lacks an id if it lacks a part of it, but
    /// for the parts that a preset adds.
    pub fn event_ids(&mut self) -> Result<Option<Int64Array>> {
        let parts = self.parts(Role::EventId)?;
        let origin = &self.block.plan.origin;
        let is_preset = origin.wanted.iter().any(|it| it.role == Role::EventId && it.by == NamedBy::Preset);
        let hash = |row| {
            parts.iter().enumerate().try_fold(0, |hash, (place, part)| {
                let text = part.text(row).or((is_preset && place > 0).then_some(""))?;
                Some(XxHash3_64::oneshot_with_seed(hash as u64, text.as_bytes()) as i64)
            })
        };
        Ok((!parts.is_empty()).then(|| (0..self.block.rows).map(hash).collect()))
    }

    /// A row that is set aside still links its ids.
    pub fn links(&mut self, users: &Column, names: Option<&Column>) -> Result<Vec<Links>> {
        let (block, mut all) = (self.block, Vec::new());
        for link in &block.plan.origin.rules.links {
            let linking = names
                .filter(|_| !link.event.is_empty())
                .map(|names| Rows::All(block.rows).among(&names.mask(|name| name == Value::Text(link.event))));
            let rows = linking.as_deref().map_or(Rows::All(block.rows), Rows::These);
            let users = link.user.map_or_else(|| Ok(Some(users.take(rows))), |wanted| self.ids(wanted, rows))?;
            all.extend(users.zip(self.ids(link.other, rows)?).map(|(users, others)| Links {
                strength: link.strength,
                users,
                others,
            }));
        }
        Ok(all)
    }
}
