//! One object, read by ranges, each of which must come from the version that was first seen.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use eventrail_core::Fault;

use crate::address::{Service, shown};
use crate::reached::Reached;
use crate::storage::{Entry, Kind};

/// A gap of more than this takes longer to fetch than another request does.
const LONGEST_GAP: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub path: PathBuf,
    pub size: u64,
    /// Its ETag, or else its time. Empty for one that is known never to change, or is checked in another way.
    pub tag: String,
}

impl Object {
    pub(crate) fn of(reached: &Reached, entry: Entry) -> Self {
        Self { path: reached.address.path_of(&entry.key), size: entry.size, tag: entry.tag }
    }

    /// None if a bucket has no such key, or if a file on the web can only be [streamed](Self::stream).
    pub fn find(path: &Path) -> Result<Option<Self>, Fault> {
        Self::look_up(path, &[Kind::Absent])
    }

    /// As [`Self::find`], of a path that may be a folder's. Without the right to list, an absent key is denied.
    pub fn probe(path: &Path) -> Result<Option<Self>, Fault> {
        Self::look_up(path, &[Kind::Absent, Kind::Denied])
    }

    fn look_up(path: &Path, as_absent: &[Kind]) -> Result<Option<Self>, Fault> {
        let reached = Reached::at(path)?;
        let (found, as_absent) = match reached.address.service {
            // A signed URL allows GET alone.
            Service::Web => {
                let first = reached.storage.ranges("", std::slice::from_ref(&(0..1)));
                (
                    first.map(|mut first| first.pop().map(|it| it.0).filter(|it| !it.tag.is_empty())),
                    &[Kind::NoRanges][..],
                )
            }
            _ if reached.key().is_empty() => return Ok(None),
            _ => (reached.storage.head(reached.key()).map(Some), as_absent),
        };
        match found {
            Ok(entry) => Ok(entry.map(|entry| Self::of(&reached, entry))),
            Err(failure) if as_absent.contains(&failure.kind) => Ok(None),
            Err(failure) => Err(reached.fault("read", &failure)),
        }
    }

    /// All of it, in one request.
    pub fn stream(path: &Path) -> Result<Box<dyn Read + Send>, Fault> {
        let reached = Reached::at(path)?;
        Ok(reached.storage.stream(reached.key()).map_err(|failure| reached.fault("read", &failure))?.1)
    }

    /// One request for each range, several at once. None may be empty or pass the end.
    pub fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, Fault> {
        let reached = Reached::at(&self.path)?;
        let is_same = |size, tag: &str| size == self.size && (self.tag.is_empty() || tag == self.tag);
        let changed = || {
            Fault::data(format!("{} changed while it was read", shown(&self.path)))
                .cause("the server now has another version of it")
                .help("run again once it is written, or leave it out")
        };
        match reached.storage.ranges(reached.key(), ranges) {
            Ok(parts) if parts.iter().any(|(entry, _)| !is_same(entry.size, &entry.tag)) => Err(changed()),
            Ok(parts) => Ok(parts.into_iter().map(|(_, bytes)| bytes).collect()),
            Err(failure) if failure.kind == Kind::Absent => Err(reached
                .fault("read", &failure)
                .help("it was listed, and has been removed since: run the command again, or restore it")),
            // One that has shrunk, or that changed between two tries, fails in ways that do not say so.
            Err(failure) => Err(match Self::find(&self.path) {
                Ok(Some(now)) if !is_same(now.size, &now.tag) => changed(),
                _ => reached.fault("read", &failure),
            }),
        }
    }

    /// As [`Self::fetch`], but near ranges share a request.
    pub fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, Fault> {
        let within = |range: &Range<u64>| range.start.min(self.size)..range.end.min(self.size);
        let wider = coalesced(ranges.iter().map(within).collect());
        let fetched = self.fetch(&wider)?;
        let cut = |range: Range<u64>| {
            let Some(index) = wider.iter().position(|it| it.contains(&range.start)) else { return Bytes::new() };
            fetched[index].slice((range.start - wider[index].start) as usize..(range.end - wider[index].start) as usize)
        };
        Ok(ranges.iter().map(within).map(cut).collect())
    }
}

/// Fewer ranges, in order, that cover these and at most a quarter more.
pub fn coalesced(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    let (mut joined, mut last_length) = (Vec::<Range<u64>>::new(), 0);
    for range in ranges {
        let length = range.end - range.start;
        let worth_fetching = (last_length / 8 + length / 8).min(LONGEST_GAP);
        match joined.last_mut() {
            Some(last) if range.start.saturating_sub(last.end) <= worth_fetching => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
        last_length = length;
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gaps_that_are_small_beside_their_neighbours_are_fetched() {
        assert_eq!(coalesced(vec![900..1_700, 0..800, 5..5, 1_700..1_708, 2_000..2_001]), [0..1_708, 2_000..2_001]);
        assert_eq!(coalesced(vec![0..800, 1_001..1_801]), [0..800, 1_001..1_801]);
        assert_eq!(coalesced(vec![0..1 << 30, (1 << 30) + (2 << 20)..1 << 31]).len(), 2);
    }
}
