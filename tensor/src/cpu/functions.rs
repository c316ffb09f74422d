//! Functions of a vector's lanes, each to about one part in ten million.

use fearless_simd::prelude::*;

use super::vectors::{Vector, splat};
use crate::formulas::Lanes;

/// Adding this rounds a small number to a whole one, and leaves it in the low bits.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// Lets a shared formula work on vectors.
#[derive(Clone, Copy)]
pub struct Vectors<S>(pub S);

impl<S: Simd> Lanes for Vectors<S> {
    type Lane = Vector<S>;

    #[inline(always)]
    fn number(self, value: f32) -> Vector<S> {
        splat(self.0, value)
    }

    #[inline(always)]
    fn minimum(self, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        a.min(b)
    }

    #[inline(always)]
    fn sigmoid(self, x: Vector<S>) -> Vector<S> {
        (exp(self.0, -x) + 1.0).recip()
    }
}

/// `eˣ`, to about one part in ten million. Results below 10⁻³⁷ become 0.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    x.simd_gt(89.0).select(splat(simd, f32::INFINITY), exp_above(simd, x, -86.0))
}

/// `eˣ` for `x ≤ 0`, as in a softmax. Tiny results become 0 before a product can make them subnormal,
/// which some processors handle a hundred times more slowly.
#[inline(always)]
pub fn softmax_exp<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    exp_above(simd, x, -50.0)
}

/// `eˣ = 2ⁿ·eʳ`, with whole `n` and `|r| ≤ ½ ln 2`, where a short Taylor series is enough.
#[inline(always)]
fn exp_above<S: Simd>(simd: S, x: Vector<S>, floor: f32) -> Vector<S> {
    // This leaves the exponent field of 2ⁿ⁻¹ in the low bits.
    const TO_EXPONENT: f32 = ROUNDER + 126.0;
    // ln 2 in two parts. The first has so few bits that its product with n is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    let rounded = x.mul_add(std::f32::consts::LOG2_E, TO_EXPONENT);
    let n = rounded - TO_EXPONENT;
    let r = n.mul_add(-LN_2[1], n.mul_add(-LN_2[0], x));
    let doubled_series =
        polynomial(simd, [2.0, 2.0, 1.0, 2.0 / 6.0, 2.0 / 24.0, 2.0 / 120.0, 2.0 / 720.0], r);
    let half_power = Vector::<S>::from_bits(rounded.to_bits() << 23);
    x.simd_lt(floor).select(splat(simd, 0.0), doubled_series * half_power)
}

/// `c₀ + c₁x + c₂x² + …`.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, coefficients: [f32; N], x: Vector<S>) -> Vector<S> {
    let mut sum = splat(simd, coefficients[N - 1]);
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[power]);
    }
    sum
}

/// `ln x`, for `x` that is positive, finite and not subnormal.
#[inline(always)]
pub fn log<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    // x = 2ᵉ·m with m between √½ and √2, and ln m = 2·(s + s³/3 + s⁵/5 + …) for s = (m − 1) / (m + 1).
    let bits = x.bitcast::<S::i32s>();
    let e = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m: Vector<S> = (bits - (e << 23)).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    let series = polynomial(simd, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0], s * s);
    Vector::<S>::float_from(e).mul_add(std::f32::consts::LN_2, s * series)
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: Vector<S>) -> Vector<S> {
    // Near 0 the difference below would lose its digits.
    let series = polynomial(simd, [1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0, 62.0 / 2835.0], x * x);
    let elsewhere = (exp(simd, x + x) + 1.0).recip().mul_add(-2.0, 1.0);
    x.abs().simd_lt(0.3).select(x * series, elsewhere)
}

/// The largest angle that [`sine`] takes.
pub const MOST_ANGLE: f32 = 8192.0;

/// `sin(x + π·half_turns)`, for `half_turns` of 0, or ½ for the cosine. The error is absolute.
#[inline(always)]
pub fn sine<S: Simd>(simd: S, x: Vector<S>, half_turns: f32) -> Vector<S> {
    // π in three parts. The first two have so few bits that their products are exact.
    const PI: [f32; 3] =
        [201.0 / 64.0, 507.0 / 524_288.0, (std::f64::consts::PI - 201.0 / 64.0 - 507.0 / 524_288.0) as f32];
    let rounded = x.mul_add(std::f32::consts::FRAC_1_PI, half_turns) + ROUNDER;
    let turned = rounded - ROUNDER - half_turns;
    let r = turned.mul_add(-PI[2], turned.mul_add(-PI[1], turned.mul_add(-PI[0], x)));
    let factorials = [1.0, -6.0, 120.0, -5040.0, 362_880.0, -39_916_800.0, 6_227_020_800.0];
    let near_zero = r * polynomial(simd, factorials.map(f32::recip), r * r);
    // Each half turn flips the sign.
    Vector::<S>::from_bits(near_zero.to_bits() ^ (rounded.to_bits() << 31))
}
