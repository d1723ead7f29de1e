//! Links each row of a batch to its user's row before. Events come in bursts, so most rows have one close by, and
//! can take over what was worked out for it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// Few enough to stay in the fastest cache. A user whose slot was taken only loses a link.
const SLOTS: usize = 1 << 12;
const PIECE: usize = 16;

#[inline(always)]
fn piece(key: &[u8], at: usize) -> u128 {
    u128::from_le_bytes(key[at..at + PIECE].try_into().unwrap_or_default())
}

/// Three pieces cover a key as long as a UUID, and compare with no call.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    let differing = |at: usize| piece(a, at) ^ piece(b, at);
    match a.len() {
        length if length != b.len() => false,
        length @ 32..=48 => differing(0) | differing(PIECE) | differing(length - PIECE) == 0,
        length @ 16..32 => differing(0) | differing(length - PIECE) == 0,
        _ => a == b,
    }
}

#[inline(always)]
fn slot(key: &[u8]) -> usize {
    let hasher = FixedState::default();
    let hash = match key.len() {
        length @ PIECE.. => hasher.hash_one(piece(key, 0).wrapping_add(piece(key, length - PIECE))),
        _ => hasher.hash_one(key),
    };
    hash as usize % SLOTS
}

/// Fills `links` with the index of an earlier key that is the same as each, or else with its own.
pub fn link(keys: &[&str], links: &mut Vec<u32>) {
    let mut latest = [0; SLOTS];
    links.clear();
    links.extend(keys.iter().zip(0..).map(|(key, index)| std::mem::replace(&mut latest[slot(key.as_bytes())], index)));
    for ((link, key), index) in links.iter_mut().zip(keys).zip(0..) {
        *link = std::hint::select_unpredictable(is_same(key.as_bytes(), keys[*link as usize].as_bytes()), *link, index);
    }
}

/// As [`link`], for keys that are codes into dictionaries.
pub fn link_codes(codes: impl Iterator<Item = u32>, links: &mut Vec<u32>) {
    let mut latest = [(0, u32::MAX); SLOTS];
    links.clear();
    links.extend(codes.zip(0..).map(|(code, index)| {
        let (known, link) = std::mem::replace(&mut latest[code as usize % SLOTS], (code, index));
        std::hint::select_unpredictable(known == code, link.min(index), index)
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_that_share_a_slot_are_not_linked() {
        let mut links = Vec::new();
        link_codes([0, 7, 0, SLOTS as u32, 0, 7].into_iter(), &mut links);
        assert_eq!(links, [0, 1, 0, 3, 4, 1]);
    }

    #[test]
    fn keys_that_differ_in_any_byte_or_in_length_are_not_linked() {
        let mut links = Vec::new();
        for length in 1..80 {
            let (key, longer) = ("a".repeat(length), "a".repeat(length + 1));
            for changed in 0..length {
                let mut other = key.clone();
                other.replace_range(changed..=changed, "b");
                link(&[&key, &key, &other, &other, &longer], &mut links);
                assert_eq!(links, [0, 0, 2, 2, 4], "{length} {changed}");
            }
        }
    }
}
