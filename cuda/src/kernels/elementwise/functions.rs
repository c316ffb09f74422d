//! Accurate functions, made from a card's quick approximations.
//!
//! `ex2` is good to 2 units in the last place, `lg2` to 2⁻²², and `sin` and `cos` to 2⁻²¹ between −π and π.
//! The last three bounds are absolute, so they say little about a small result.

use std::f32::consts::{LN_2, LOG2_E};
use std::f64::consts as precise;

use crate::ptx::*;

/// To the nearest whole number.
fn round<T: Arithmetic>(x: Value<T>) -> Value<T> {
    instruction(format_args!("cvt.rni.{0}.{0}", T::TYPE), &[&x])
}

/// `2^(high + low)`, where `low` is what rounding took from `high`.
fn exp2(high: Value<f32>, low: Value<f32>) -> Value<f32> {
    // Where the result is 0 or ∞, `low` may be large or NaN, and must not change it.
    high.exp2() * low.abs().lt(1e-4).select::<f32>(low.mul_add(LN_2, 1.0), 1.0)
}

/// `eˣ`. Rounding `x·log₂e` alone would cost about `|x|` units in the last place.
pub fn exp(x: Value<f32>) -> Value<f32> {
    let high = x * LOG2_E;
    exp2(high, x.mul_add((precise::LOG2_E - f64::from(LOG2_E)) as f32, x.mul_add(LOG2_E, -high)))
}

/// The same angle, between −π and π. It is good to 10⁻⁶ up to `|x| = 10⁹`.
fn within_one_turn(x: Value<f32>) -> Value<f32> {
    let turns = x.to::<f64>() * precise::TAU.recip();
    ((turns - round(turns)) * precise::TAU).to()
}

/// `x + third·x³ + fifth·x⁵` near 0, and `elsewhere` elsewhere.
fn with_series(x: Value<f32>, [third, fifth]: [f32; 2], elsewhere: Value<f32>) -> Value<f32> {
    let square = x * x;
    x.abs().lt(0.125).select(x * square.mul_add(square.mul_add(fifth, third), 1.0), elsewhere)
}

pub fn sin(x: Value<f32>) -> Value<f32> {
    with_series(x, [-1.0 / 6.0, 1.0 / 120.0], instruction("sin.approx.f32", &[&within_one_turn(x)]))
}

pub fn cos(x: Value<f32>) -> Value<f32> {
    instruction("cos.approx.f32", &[&within_one_turn(x)])
}

pub fn tanh(x: Value<f32>) -> Value<f32> {
    with_series(x, [-1.0 / 3.0, 2.0 / 15.0], (exp(x * 2.0) + 1.0).recip().mul_add(-2.0, 1.0))
}

/// `log₂x` to ten digits, so that a large exponent can multiply it.
fn precise_log2(x: Value<f32>) -> Value<f64> {
    // x = 2ᵉ·m with m near 1, and ln m = 2·(s + s³/3 + s⁵/5 + …) for s = (m − 1) / (m + 1).
    let e = round(x.log2());
    let m = x.to::<f64>() * ((-e + 1023.0).to::<u64>() * (1 << 52)).bits_as::<f64>();
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let series = [11.0, 9.0, 7.0, 5.0, 3.0, 1.0]
        .into_iter()
        .fold(constant(0.0), |sum: Value<f64>, power: f64| square.mul_add(sum, power.recip()));
    // For 0, ∞ and NaN, `e` is the answer.
    e.abs()
        .lt(f32::INFINITY)
        .select((s * series).mul_add(2.0 * precise::LOG2_E, e.to::<f64>()), e.to::<f64>())
}

/// `aᵇ`, with the special cases of [`f32::powf`].
pub fn power(a: Value<f32>, b: Value<f32>) -> Value<f32> {
    let exponent = precise_log2(a.abs()) * b.to::<f64>();
    let high = exponent.to::<f32>();
    let magnitude = exp2(high, (exponent - high.to::<f64>()).to());

    let is_whole = |x: Value<f32>| round(x).eq(x);
    let is_negative = a.bits_as::<u32>().ge(1 << 31) & is_whole(b) & !is_whole(b * 0.5);
    let is_complex = a.lt(0.0) & a.gt(f32::NEG_INFINITY) & !is_whole(b);
    let is_one = b.eq(0.0) | a.eq(1.0) | (a.eq(-1.0) & b.abs().eq(f32::INFINITY));
    is_one.select(1.0, is_complex.select::<f32>(f32::NAN, is_negative.select::<f32>(-magnitude, magnitude)))
}

/// `aᵇ` by repeated squaring, which is exact wherever the result fits an id.
pub fn whole_power(a: Value<f64>, b: Value<u32>) -> Value<f64> {
    let (result, square, bits) = (variable::<f64>(1.0), variable(a), variable(b));
    repeat_while(
        || bits.get().gt(0),
        || {
            result.update(|result| (bits.get() & 1).eq(1).select(result * square.get(), result));
            square.update(|square| square * square);
            bits.update(|bits| bits >> 1);
        },
    );
    result.get()
}
