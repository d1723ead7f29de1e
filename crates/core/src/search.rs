//! Searches and compares short text, where a call to `memchr` or `memcmp` would cost more than the work.

const ONES: u64 = u64::from_le_bytes([1; 8]);
/// Past this many bytes, the field is long enough for `memchr`.
const SHORT: usize = 48;

/// The first position from `start` on that holds `a` or `b`.
#[inline(always)]
pub fn first_of(bytes: &[u8], start: usize, a: u8, b: u8) -> Option<usize> {
    // Sets the top bit of the first zero byte, and of no byte before it.
    let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let mut position = start;
    while position < start + SHORT
        && let Some(word) = bytes.get(position..).and_then(|rest| rest.first_chunk())
    {
        let word = u64::from_le_bytes(*word);
        let found = zeros(word ^ (ONES * u64::from(a))) | zeros(word ^ (ONES * u64::from(b)));
        if found != 0 {
            return Some(position + found.trailing_zeros() as usize / 8);
        }
        position += 8;
    }
    memchr::memchr2(a, b, bytes.get(position..)?).map(|found| position + found)
}

#[inline(always)]
pub fn is_same(a: &(impl AsRef<[u8]> + ?Sized), b: &(impl AsRef<[u8]> + ?Sized)) -> bool {
    let (a, b) = (a.as_ref(), b.as_ref());
    match a.len() {
        length if length != b.len() => false,
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        17..=32 => a.first_chunk::<16>() == b.first_chunk() && a.last_chunk::<16>() == b.last_chunk(),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_change_at_any_place_is_seen() {
        for length in 0..40 {
            let text = "a".repeat(length);
            assert!(super::is_same(&text, &text) && !super::is_same(&text, &format!("{text}a")));
            for place in 0..length {
                assert!(!super::is_same(&text, &format!("{}b{}", &text[..place], &text[place + 1..])));
            }
        }
    }

    #[test]
    fn it_finds_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let bytes: Vec<u8> = (0..random.usize(..120)).map(|_| random.u8(..)).collect();
            let (start, a, b) = (random.usize(..=bytes.len()), random.u8(..), random.u8(..));
            let plain = (start..bytes.len()).find(|&at| bytes[at] == a || bytes[at] == b);
            assert_eq!(super::first_of(&bytes, start, a, b), plain);
        }
    }
}
