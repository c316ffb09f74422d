//! The fastest that this processor multiplies: the tile kernel's instructions, with no memory behind them.

use std::hint::black_box;

use fearless_simd::prelude::*;

use super::arithmetic::{Arithmetic, with_arithmetic};
use super::{Gemm, Word};
use crate::cpu::isa::vectorized;
use crate::cpu::threads;
use crate::cpu::vectors::splat;

/// Enough independent sums to hide an instruction's latency, and few enough for 16 registers.
const SUMS: usize = 12;

impl Gemm {
    /// Keeps every thread busy for a moment, and returns how many multiplications and additions that was.
    pub fn multiply_in_registers(self, rounds: usize) -> f64 {
        let jobs = threads::share(0..threads::available(), |_| {
            with_arithmetic!(self, |simd, math| spin(simd, math, rounds))
        });
        let per_word = match self.word {
            Word::F32 => 1,
            Word::Bf16 => 2,
            Word::Int8 => 4,
        };
        (jobs.len() * rounds * SUMS * self.lanes * per_word * 2) as f64
    }
}

#[inline(always)]
fn spin<S: Simd>(simd: S, math: impl Arithmetic<S>, rounds: usize) {
    let (factor, mut sums) = (black_box(splat(simd, 0.0)), black_box([splat(simd, 1.0); SUMS]));
    for _ in 0..rounds {
        // Each sum is also a factor, so no part of the work can be lifted out of the loop.
        for sum in &mut sums {
            *sum = math.multiply_add(*sum, factor, *sum);
        }
    }
    black_box(sums);
}
