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
pub const ADAM_SETTINGS: usize = 7;

/// One Adam step `t` at learning rate `α` and weight decay `λ`. Returns the new `[weight, mean, variance]`.
///
/// The settings are `[1 − β₁, 1 − β₂, α / (1 − β₁ᵗ), 1 / (1 − β₂ᵗ), ε, 1 − αλ, a factor on the gradient]`.
#[inline(always)]
pub fn adam<N: Number>(
    settings: [N; ADAM_SETTINGS],
    gradient: N,
    [weight, mean, variance]: [N; 3],
) -> [N; 3] {
    let [mean_rate, variance_rate, step_size, variance_correction, epsilon, kept, clipping] = settings;
    let gradient = clipping * gradient;
    let mean = mean.clone() + mean_rate * (gradient.clone() - mean);
    let variance = variance.clone() + variance_rate * (gradient.clone() * gradient - variance);
    let spread = (variance.clone() * variance_correction).square_root() + epsilon;
    [kept * weight - step_size * mean.clone() / spread, mean, variance]
}

/// With this series, [`gelu`] is within 10⁻⁷ of `x·Φ(x)`, where `Φ` is the normal distribution. BERT uses it.
pub const GELU: &[f32] =
    &[1.5957689, 0.07266782, -6.590921e-5, -1.10555986e-4, 7.946241e-6, -2.6729464e-7, 3.618747e-9];
/// With this one it is `½x·(1 + tanh(√(2/π)·(x + 0.044715x³)))`, the approximation that later T5 models use.
pub const TANH_GELU: &[f32] = &[1.595_769_2, 0.071_354_814];

/// What [`gelu`] needs to know about one lane of a kernel, beside its operators.
pub trait Lanes: Copy {
    /// The lane's type.
    type Lane: Copy + Add<Output = Self::Lane> + Sub<Output = Self::Lane> + Mul<Output = Self::Lane>;
    /// A constant.
    fn number(self, value: f32) -> Self::Lane;
    /// The smaller.
    fn minimum(self, a: Self::Lane, b: Self::Lane) -> Self::Lane;
    /// `1 / (1 + e⁻ˣ)`.
    fn sigmoid(self, x: Self::Lane) -> Self::Lane;
}

/// The lanes of the reference backend.
#[derive(Clone, Copy)]
pub(crate) struct Doubles;

impl Lanes for Doubles {
    type Lane = f64;

    fn number(self, value: f32) -> f64 {
        value.into()
    }

    fn minimum(self, a: f64, b: f64) -> f64 {
        a.min(b)
    }

    fn sigmoid(self, x: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }
}

/// `x·sigmoid(c₀x + c₁x³ + c₂x⁵ + …)` and its slope, for a `series` of `c`.
#[inline(always)]
pub fn gelu<L: Lanes>(lanes: L, series: &[f32], x: L::Lane) -> [L::Lane; 2] {
    // Beyond ±6 the sigmoid is 0 or 1 already, and higher powers would only overflow.
    let square = lanes.minimum(x * x, lanes.number(36.0));
    let (mut sum, mut derivative) = (lanes.number(0.0), lanes.number(0.0));
    for (power, &c) in series.iter().enumerate().rev() {
        sum = sum * square + lanes.number(c);
        derivative = derivative * square + lanes.number(c * (2 * power + 1) as f32);
    }
    let gate = lanes.sigmoid(x * sum);
    [x * gate, gate + x * gate * (lanes.number(1.0) - gate) * derivative]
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
