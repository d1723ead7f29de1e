//! Keeps erased people out of what a state takes from a raw file.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::DataType;
use eventrail_core::{Column, Rows, Value};
use eventrail_source::{Batch, Links, Rest};

use crate::mentions::Mentions;
use crate::sieve::narrow;
use crate::state::Erased;

struct Screened<'a>(&'a dyn Rest, &'a Mentions<'a>);

impl Rest for Screened<'_> {
    fn field(&self, field: usize, rows: Rows<'_>) -> Result<Column> {
        Ok(self.1.column(&self.0.field(field, rows)?))
    }

    fn settles_ties(&self) -> bool {
        self.0.settles_ties()
    }

    fn properties(&self, rows: Rows<'_>) -> Result<Vec<(Arc<str>, Column)>> {
        Ok(self.0.properties(rows)?.into_iter().map(|(name, column)| (name, self.1.column(&column))).collect())
    }

    fn property_types(&self) -> Result<Vec<DataType>> {
        self.0.property_types()
    }
}

fn renamed(ids: &Column, stand_in: impl Fn(&str) -> Option<String>) -> Column {
    let Ok(ids) = ids.map::<Infallible>(|id, ids| {
        ids.push(id.as_text().and_then(&stand_in).as_deref().map_or(id, Value::Text));
        Ok(())
    });
    ids
}

/// Hands on the batch with these people's rows set aside, and counts those. Their links stay, under other names.
pub fn screened(erased: &Erased, batch: &Batch<'_>, take: impl FnOnce(&Batch<'_>) -> Result<()>) -> Result<u64> {
    let is_mention = |text: &str| erased.is_mention(text);
    let (mentions, mut usable) = (&Mentions(&is_mention), batch.usable.clone());
    let mut rows =
        narrow(&mut usable, &batch.users.mask(|id| id.as_text().and_then(|id| erased.account(id)).is_none()));
    let anonymous_ids = batch.anonymous_ids.as_ref().map(|devices| {
        let is_other = devices.mask(|id| !id.as_text().is_some_and(|id| erased.has_device(id)));
        rows += narrow(&mut usable, &(&batch.users.present() | &is_other));
        let kept = is_other.iter().zip(0..).map(|(is_other, row)| if is_other { row } else { Column::NULL });
        devices.take(Rows::These(&Vec::from_iter(kept)))
    });
    let links = batch.links.iter().map(|Links { strength, users, others }| Links {
        strength: *strength,
        users: renamed(users, |id| erased.account(id)),
        others: renamed(others, |id| erased.stand_in(id)),
    });
    take(&Batch {
        usable,
        users: renamed(&batch.users, |id| erased.account(id)),
        anonymous_ids,
        times: batch.times.clone(),
        names: batch.names.as_ref().map(|names| mentions.column(names)),
        event_ids: batch.event_ids.clone(),
        session_ids: batch.session_ids.as_ref().map(|ids| mentions.column(ids)),
        order: batch.order.iter().map(|column| mentions.column(column)).collect(),
        links: links.collect(),
        rest: &Screened(batch.rest, mentions),
    })?;
    Ok(rows)
}
