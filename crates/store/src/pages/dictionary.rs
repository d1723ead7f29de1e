//! Numbers the texts of one column as they are met, and keeps them as its dictionary page.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

/// Text up to this long is told apart by its ends, without a look at the page.
const SHORT: usize = 16;

struct Entry {
    ends: [u64; 2],
    start: u32,
    length: u32,
    code: u32,
}

#[derive(Default)]
pub struct Dictionary {
    /// Each text after its length.
    pub page: Vec<u8>,
    entries: HashTable<Entry>,
    hasher: DefaultHashBuilder,
}

#[inline(always)]
fn ends(text: &[u8]) -> [u64; 2] {
    if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        [*first, *last].map(u64::from_le_bytes)
    } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        [*first, *last].map(|end| u32::from_le_bytes(end).into())
    } else {
        [text.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0]
    }
}

impl Entry {
    #[inline(always)]
    fn text<'a>(&self, page: &'a [u8]) -> &'a [u8] {
        &page[self.start as usize..][..self.length as usize]
    }
}

impl Dictionary {
    #[inline(always)]
    pub fn number(&mut self, text: &[u8]) -> u32 {
        let (Self { page, entries, hasher }, own_ends) = (self, ends(text));
        let hash_of = |text: &[u8], [first, last]: [u64; 2]| match text.len() {
            ..=SHORT => hasher.hash_one((first, last)),
            _ => hasher.hash_one(text),
        };
        let is_same = |it: &Entry| {
            it.ends == own_ends && it.length as usize == text.len() && (text.len() <= SHORT || it.text(page) == text)
        };
        let hash = hash_of(text, own_ends);
        if let Some(known) = entries.find(hash, is_same) {
            return known.code;
        }
        let (start, length, code) = (page.len() as u32 + 4, text.len() as u32, entries.len() as u32);
        page.extend_from_slice(&length.to_le_bytes());
        page.extend_from_slice(text);
        entries
            .insert_unique(hash, Entry { ends: own_ends, start, length, code }, |it| hash_of(it.text(page), it.ends));
        code
    }

    pub fn count(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|entry| entry.text(&self.page))
    }

    pub fn bytes(&self) -> usize {
        self.page.len() + self.entries.allocation_size()
    }
}
