//! Operands in 8 bits, for decoding.
//!
//! Each row of the inputs, and each of the weights, is scaled so that its largest number is ±127, and rounded.
//! The row's words are followed by two more: its scale, and what to take from its sums. The product then moves
//! these words about just as it moves f32.

use super::{Gemm, Matrix};
use crate::cpu::functions::ROUNDER;
use crate::cpu::isa::vectorized;
use crate::cpu::threads;
use crate::cpu::vectors::MOST_LANES;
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
        let shift = if self.lanes == MOST_LANES { 128 } else { 0 };
        let stride = depth.div_ceil(4) + TRAILER;
        let mut words = Block::new(rows * stride * 4);
        threads::over_rows(words.as_mut_slice::<u32>(), stride, 4, |rows, out| {
            vectorized!(self.isa, _ => for (row, out) in rows.zip(out.chunks_mut(stride)) {
                let (numbers, trailer) = out.split_at_mut(stride - TRAILER);
                let added = if are_weights { shift } else { 0 };
                let (scale, sum) = round_row(&x[row * depth..][..depth], added, bytemuck::cast_slice_mut(numbers));
                trailer.copy_from_slice(&[scale.to_bits(), (i32::from(shift) * sum) as u32]);
            })
        });
        Quantized { words, rows, stride }
    }
}

/// Returns the scale, and the sum of the whole numbers. These loops are simple enough for the compiler to vectorise.
#[inline(always)]
fn round_row(row: &[f32], added: u8, out: &mut [u8]) -> (f32, i32) {
    // Compared as bits, a NaN is the largest, so it reaches the result.
    let largest = f32::from_bits(row.iter().fold(1e-30f32.to_bits(), |most, x| x.abs().to_bits().max(most)));
    let (factor, mut sum) = (127.0 / largest, 0i32);
    for (x, out) in row.iter().zip(&mut *out) {
        let whole = (x * factor + ROUNDER).to_bits() as i8;
        (*out, sum) = ((whole as u8).wrapping_add(added), sum.wrapping_add(whole.into()));
    }
    out[row.len()..].fill(added);
    (largest / 127.0, sum)
}
