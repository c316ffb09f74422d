//! Operands in 8 bits, for decoding.
//!
//! Each row of the inputs, and each of the weights, is scaled so that its largest number is ±127, and rounded.
//! The row's words are followed by two more: its scale, and what to take from its sums. The product then moves
//! these words about just as it moves f32.

use fearless_simd::prelude::*;

use super::{Gemm, Matrix};
use crate::cpu::functions::ROUNDER;
use crate::cpu::isa::vectorized;
use crate::cpu::threads;
use crate::cpu::vectors::{MOST_LANES, Vector, lanes, load, splat, store};
use crate::host::Block;

/// The words after a row's numbers.
pub const TRAILER: usize = 2;
/// A deeper sum could overflow.
pub const MOST_DEPTH: usize = 1 << 16;

/// Rows in 8 bits.
pub struct Quantized {
    words: Block,
    rows: usize,
    stride: usize,
}

impl Quantized {
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.words.as_slice(), self.rows, self.stride, self.stride)
    }
}

impl Gemm {
    /// Rounds the contiguous `x: [rows, depth]`, which are the inputs or else the weights.
    pub fn quantize(self, x: &[f32], [rows, depth]: [usize; 2], are_weights: bool) -> Quantized {
        // AVX-512 wants unsigned weights. Adding 128 to each adds 128·Σ inputs to the sum.
        let added = if are_weights && self.lanes == MOST_LANES { 128 } else { 0 };
        let excess = |sum: i32, negatives: i32| match (self.lanes, are_weights) {
            (MOST_LANES, false) => 128 * sum,
            // AVX2's instructions add the negative weights.
            (8, true) => negatives,
            _ => 0,
        };
        let stride = depth.div_ceil(4).next_multiple_of(self.lanes) + TRAILER;
        let mut words = Block::new(rows * stride * 4);
        threads::over_rows(words.as_mut_slice::<f32>(), stride, 4, |rows, out| {
            vectorized!(self.isa, simd => for (row, out) in rows.zip(out.chunks_mut(stride)) {
                let (numbers, trailer) = out.split_at_mut(stride - TRAILER);
                let (scale, sum, negatives) = round_row(simd, &x[row * depth..][..depth], added, numbers);
                trailer.copy_from_slice(&[scale, f32::from_bits(excess(sum, negatives) as u32)]);
            })
        });
        Quantized { words, rows, stride }
    }
}

/// Returns the scale, the sum of the whole numbers, and the sum of those below 0.
///
/// A word takes one lane from each of four vectors, which needs no shuffle. Inputs and weights are in the same order,
/// so the sum of their products is unchanged.
#[inline(always)]
fn round_row<S: Simd>(simd: S, row: &[f32], added: u8, out: &mut [f32]) -> (f32, i32, i32) {
    // Compared as bits, a NaN is the largest, so it reaches the result.
    let largest = f32::from_bits(row.iter().fold(1e-30f32.to_bits(), |most, x| x.abs().to_bits().max(most)));
    let (factor, zero) = (127.0 / largest, splat(simd, 0.0));
    let (mut sums, mut negatives) = (zero, zero);
    for (numbers, out) in row.chunks(4 * lanes::<S>()).zip(out.chunks_mut(lanes::<S>())) {
        let mut words = zero.to_bits();
        for byte in 0..4 {
            let rounded =
                load(simd, numbers.get(byte * lanes::<S>()..).unwrap_or(&[]), 0.0) * factor + ROUNDER;
            sums += rounded - ROUNDER;
            negatives += (rounded - ROUNDER).min(zero);
            words |= ((rounded.to_bits() + u32::from(added)) & 0xff) << (8 * byte as u32);
        }
        store::<S>(Vector::<S>::from_bits(words), out);
    }
    (largest / 127.0, sums.reduce_sum() as i32, negatives.reduce_sum() as i32)
}
