//! How `mma` and `ldmatrix` spread matrices over a warp.
//!
//! One register, across the warp, is a fragment of 8 rows of 4 words: lane `l` holds word `l % 4` of row
//! `l / 4`. A word is one `tf32`, or two 16-bit elements with the earlier in its low half.

use half::f16;

use crate::instruction::Instruction;
use crate::lanewise::vectorized;
use crate::registers::{ALL_LANES, LANES, Registers, per_lane};
use crate::types::Format;

/// The fragment that holds an 8 x 8 matrix of 16-bit elements, or its transpose.
pub fn fragment(rows: &[[u8; 16]], transposed: bool) -> [u32; LANES] {
    let element = |row: usize, column: usize| {
        u32::from(u16::from_le_bytes([rows[row][2 * column], rows[row][2 * column + 1]]))
    };
    per_lane(|lane| {
        let (row, column) = (lane / 4, lane % 4 * 2);
        match transposed {
            false => element(row, column) | element(row, column + 1) << 16,
            true => element(column, row) | element(column + 1, row) << 16,
        }
    })
}

/// `D[16, 8] = A[16, k] B[k, 8] + C[16, 8]`
pub fn multiply(registers: &mut Registers, instruction: &Instruction, format: Format) {
    vectorized(
        #[inline(always)]
        || match format {
            Format::Bf16 => accumulate(registers, instruction, |word| [word << 16, word & 0xffff_0000]),
            Format::F16 => accumulate(registers, instruction, |word| {
                [word, word >> 16].map(|bits| f16::from_bits(bits as u16).to_f32_const().to_bits())
            }),
            // A tf32 is an f32 whose last 13 bits are ignored.
            _ => accumulate(registers, instruction, |word| [word & !0x1fff]),
        },
    )
}

/// `unpack` gives the bits of each element of a word, as an `f32`.
#[inline(always)]
fn accumulate<const N: usize>(
    registers: &mut Registers,
    instruction: &Instruction,
    unpack: impl Fn(u32) -> [u32; N],
) {
    // The operands are A, B, C and the member mask. A has two fragments for each of B: its top 8 rows and
    // its bottom 8. The rows of a fragment of B are columns of B.
    let steps = (instruction.reads.len() - 5) / 3;
    let (a, rest) = instruction.reads.split_at(2 * steps);
    let (b, c) = rest.split_at(steps);

    // Registers 0 and 1 of C hold columns 2 (l % 4) and 2 (l % 4) + 1 of the top rows, 2 and 3 of the bottom.
    let mut sums = [[0.0f32; 8]; 16];
    let place = |register: usize, lane: usize| (register / 2 * 8 + lane / 4, lane % 4 * 2 + register % 2);
    for (register, &held) in c[..4].iter().enumerate() {
        for (lane, &word) in registers.words(held).iter().enumerate() {
            let (row, column) = place(register, lane);
            sums[row][column] = f32::from_bits(word);
        }
    }
    for step in 0..steps {
        let (top, bottom) = (registers.words(a[2 * step]), registers.words(a[2 * step + 1]));
        let columns = registers.words(b[step]);
        for element in 0..N {
            let [top, bottom, columns] = [
                per_lane(|lane| f32::from_bits(unpack(top[lane])[element])),
                per_lane(|lane| f32::from_bits(unpack(bottom[lane])[element])),
                // Transposed, to [word, column].
                per_lane(|i| f32::from_bits(unpack(columns[i % 8 * 4 + i / 8])[element])),
            ];
            for (row, sums) in sums.iter_mut().enumerate() {
                let half = if row < 8 { &top } else { &bottom };
                for word in 0..4 {
                    for column in 0..8 {
                        sums[column] =
                            half[row % 8 * 4 + word].mul_add(columns[word * 8 + column], sums[column]);
                    }
                }
            }
        }
    }
    for register in 0..4 {
        let words = per_lane(|lane| {
            let (row, column) = place(register, lane);
            sums[row][column].to_bits()
        });
        registers.set_words(instruction.writes[register], &words, ALL_LANES);
    }
}
