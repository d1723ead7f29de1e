//! Parquet's encodings of small numbers. A run is one number repeated, or some eights of packed ones.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;

/// As other writers have it, so that no reader meets a run longer than it has room for.
const PACKED_RUN: usize = 63 * 8;
/// A run's number is written at least this often, which spares most runs a loop that cannot be foreseen.
const OVERRUN: usize = 32;

fn write_varint(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// The bits that numbers up to this one take.
pub fn width_of(most: u32) -> usize {
    (u32::BITS - most.leading_zeros()) as usize
}

/// Zeros follow the numbers, up to `count` in all, which is a multiple of eight.
fn pack(numbers: &[u32], count: usize, width: usize, bytes: &mut Vec<u8>) {
    let (end, mut held, mut bits) = (bytes.len() + count / 8 * width, 0_u64, 0);
    for &number in numbers {
        (held, bits) = (held | u64::from(number) << bits, bits + width);
        if bits >= 32 {
            bytes.extend_from_slice(&(held as u32).to_le_bytes());
            (held, bits) = (held >> 32, bits - 32);
        }
    }
    bytes.extend_from_slice(&held.to_le_bytes());
    bytes.resize(end, 0);
}

/// All its runs are of one kind, whichever is shorter, as a mix is slow to write and to read.
pub fn write_runs(numbers: &[u32], width: usize, bytes: &mut Vec<u8>) {
    let changes = numbers.iter().zip(numbers.iter().skip(1)).filter(|(a, b)| a != b).count();
    if (changes + 1) * (1 + width.div_ceil(8)) < numbers.len() * width / 8 {
        for run in numbers.chunk_by(|a, b| a == b) {
            write_varint((run.len() << 1) as u64, bytes);
            bytes.extend_from_slice(&run[0].to_le_bytes());
            bytes.truncate(bytes.len() - 4 + width.div_ceil(8));
        }
        return;
    }
    for run in numbers.chunks(PACKED_RUN) {
        write_varint((run.len().div_ceil(8) << 1 | 1) as u64, bytes);
        pack(run, run.len().next_multiple_of(8), width, bytes);
    }
}

/// As [`write_runs`], for bits that start at the first of their bytes.
pub fn write_bits(bits: &BooleanBuffer, bytes: &mut Vec<u8>) {
    let count = bits.count_set_bits();
    if count == 0 || count == bits.len() {
        write_varint((bits.len() << 1) as u64, bytes);
        return bytes.push(u8::from(count > 0));
    }
    for run in bits.values()[..bits.len().div_ceil(8)].chunks(PACKED_RUN / 8) {
        write_varint((run.len() << 1 | 1) as u64, bytes);
        bytes.extend_from_slice(run);
    }
}

/// `DELTA_BINARY_PACKED`, for numbers below 2^30.
pub fn write_deltas(numbers: &[u32], bytes: &mut Vec<u8>) {
    const BLOCK: usize = 128;
    const PARTS: usize = 4;
    let zigzag = |number: i32| u64::from((number << 1 ^ number >> 31) as u32);
    let first = zigzag(numbers.first().map_or(0, |&first| first as i32));
    [BLOCK as u64, PARTS as u64, numbers.len() as u64, first].into_iter().for_each(|it| write_varint(it, bytes));
    let deltas = Vec::from_iter(numbers.windows(2).map(|pair| pair[1] as i32 - pair[0] as i32));
    for block in deltas.chunks(BLOCK) {
        let least = block.iter().copied().min().unwrap_or(0);
        let mut above = [0; BLOCK];
        above.iter_mut().zip(block).for_each(|(above, delta)| *above = (delta - least) as u32);
        let parts = above.as_chunks::<{ BLOCK / PARTS }>().0.iter();
        let width = |part: &[u32]| width_of(part.iter().fold(0, |all, number| all | number));
        write_varint(zigzag(least), bytes);
        bytes.extend(parts.clone().map(|part| width(part) as u8));
        parts.for_each(|part| pack(part, part.len(), width(part), bytes));
    }
}

/// The bits from this one on, of which at least 57 are there, and zeros past the end.
#[inline(always)]
fn bits_from(bytes: &[u8], bit: usize) -> u64 {
    let rest = bytes.get(bit / 8..).unwrap_or_default();
    let short = || rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    rest.first_chunk().map_or_else(short, |&word| u64::from_le_bytes(word)) >> (bit % 8)
}

fn unpack(bytes: &[u8], width: usize, numbers: &mut [u32]) {
    fn narrow<const WIDTH: usize>(bytes: &[u8], numbers: &mut [u32]) {
        for (eight, packed) in numbers.as_chunks_mut::<8>().0.iter_mut().zip(bytes.as_chunks::<WIDTH>().0) {
            let mut word = [0; 16];
            word[..WIDTH].copy_from_slice(packed);
            *eight = std::array::from_fn(|at| (u128::from_le_bytes(word) >> (at * WIDTH)) as u32 & ((1 << WIDTH) - 1));
        }
    }
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => narrow::<$width>(bytes, numbers),)*
                _ => {
                    let number = |at: usize| (bits_from(bytes, at * width) & ((1 << width) - 1)) as u32;
                    numbers.iter_mut().enumerate().for_each(|(at, own)| *own = number(at));
                }
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}

pub fn read_runs(mut bytes: &[u8], width: usize, count: usize) -> Option<Vec<u32>> {
    let (mut numbers, mut done, mask) = (vec![0; count + OVERRUN], 0, (width <= 32).then(|| (1_u64 << width) - 1)?);
    while done < count {
        let header = varint(&mut bytes)?;
        if header & 1 == 0 {
            let (number, length) = ((bits_from(bytes, 0) & mask) as u32, (count - done).min(header >> 1));
            numbers[done..][..OVERRUN].fill(number);
            if length > OVERRUN {
                numbers[done..][..length].fill(number);
            }
            bytes.split_off(..width.div_ceil(8))?;
            done += length;
        } else {
            let eights = (count - done).div_ceil(8).min(header >> 1);
            unpack(bytes.split_off(..eights * width)?, width, &mut numbers[done..][..8 * eights]);
            done += 8 * eights;
        }
    }
    numbers.truncate(count);
    Some(numbers)
}

/// As [`read_runs`], for a width of one.
pub fn read_bits(mut bytes: &[u8], count: usize) -> Option<BooleanBuffer> {
    let mut bits = BooleanBufferBuilder::new(count);
    while bits.len() < count {
        let (header, left) = (varint(&mut bytes)?, count - bits.len());
        if header & 1 == 0 {
            bits.append_n(left.min(header >> 1), *bytes.split_off_first()? & 1 == 1);
        } else {
            let length = left.min(8 * (header >> 1));
            bits.append_packed_range(0..length, bytes.split_off(..length.div_ceil(8))?);
        }
    }
    Some(bits.finish())
}
