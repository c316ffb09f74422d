//! Scalar formulas that definitions and kernels share, so that each is written once.

use std::ops::{Add, BitXor, Div, Mul, Shr, Sub};

use crate::Tensor;

/// Something to do arithmetic on: one lane of a kernel, or a whole tensor in a definition.
pub trait Number:
    Clone + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The square root.
    fn square_root(self) -> Self;
}

impl Number for f32 {
    #[inline(always)]
    fn square_root(self) -> Self {
        self.sqrt()
    }
}

impl Number for Tensor {
    fn square_root(self) -> Self {
        self.sqrt()
    }
}

/// How many settings [`adam`] takes.
pub const ADAM_SETTINGS: usize = 6;

/// One Adam step `t` at learning rate `α` and weight decay `λ`. Returns the new `[weight, mean, variance]`.
///
/// The settings are `[1 − β₁, 1 − β₂, α / (1 − β₁ᵗ), 1 / (1 − β₂ᵗ), ε, 1 − αλ]`.
#[inline(always)]
pub fn adam<N: Number>(
    settings: [N; ADAM_SETTINGS],
    gradient: N,
    [weight, mean, variance]: [N; 3],
) -> [N; 3] {
    let [mean_rate, variance_rate, step_size, variance_correction, epsilon, kept] = settings;
    let mean = mean.clone() + mean_rate * (gradient.clone() - mean);
    let variance = variance.clone() + variance_rate * (gradient.clone() * gradient - variance);
    let spread = (variance.clone() * variance_correction).square_root() + epsilon;
    [kept * weight - step_size * mean.clone() / spread, mean, variance]
}

/// 32 bits whose arithmetic wraps around: one lane of a kernel, on the CPU or a GPU.
pub trait Bits: Copy + BitXor<Output = Self> + Shr<u32, Output = Self> {
    /// `self + other`.
    fn plus(self, other: Self) -> Self;
    /// `self · factor`.
    fn times(self, factor: u32) -> Self;
}

impl Bits for u32 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn times(self, factor: u32) -> Self {
        self.wrapping_mul(factor)
    }
}

/// Random-looking bits that depend only on `key` and `counter`.
#[inline(always)]
pub fn hash<B: Bits>(key: B, counter: B) -> B {
    // The multipliers and shifts are those of MurmurHash3's finaliser.
    let mut bits = key.plus(counter.times(0x9e37_79b9));
    bits = (bits ^ (bits >> 16)).times(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).times(0xc2b2_ae35);
    bits ^ (bits >> 16)
}
