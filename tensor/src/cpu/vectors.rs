//! Loops over the widest vector of an instruction set `S`.

use fearless_simd::prelude::*;

/// A vector of f32.
pub type Vector<S> = <S as Simd>::f32s;

/// The most lanes that any instruction set has.
pub const MOST_LANES: usize = 16;

/// How many f32 a vector holds.
pub const fn lanes<S: Simd>() -> usize {
    Vector::<S>::LEN
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    Vector::<S>::splat(simd, value)
}

/// The first values, followed by `padding` if there are too few.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], padding: f32) -> Vector<S> {
    if let Some(whole) = values.get(..lanes::<S>()) {
        return Vector::<S>::from_slice(simd, whole);
    }
    let mut padded = [padding; MOST_LANES];
    copy_few(values, &mut padded);
    Vector::<S>::from_slice(simd, &padded[..lanes::<S>()])
}

/// Writes as many lanes as fit.
#[inline(always)]
pub fn store<S: Simd>(vector: Vector<S>, out: &mut [f32]) {
    if let Some(whole) = out.get_mut(..lanes::<S>()) {
        return vector.store_slice(whole);
    }
    let mut padded = [0.0; MOST_LANES];
    vector.store_slice(&mut padded[..lanes::<S>()]);
    copy_few(&padded, out);
}

/// Asks for these numbers to be brought into the cache. Only x86-64 has a stable way to ask.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch(values: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(16) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
}

/// Out of line, to keep the rare case out of hot loops.
#[cold]
#[inline(never)]
fn copy_few(from: &[f32], to: &mut [f32]) {
    let count = from.len().min(to.len());
    to[..count].copy_from_slice(&from[..count]);
}

/// Walks slices of one length a vector at a time, and replaces the `outputs` by `step(inputs, outputs)`.
/// The last vectors are filled up with `padding`.
#[inline(always)]
pub fn each<S: Simd, const INPUTS: usize, const OUTPUTS: usize>(
    simd: S,
    inputs: [&[f32]; INPUTS],
    outputs: [&mut [f32]; OUTPUTS],
    padding: f32,
    mut step: impl FnMut([Vector<S>; INPUTS], [Vector<S>; OUTPUTS]) -> [Vector<S>; OUTPUTS],
) {
    let length = if INPUTS > 0 { inputs[0].len() } else { outputs[0].len() };
    assert!(inputs.iter().all(|x| x.len() == length) && outputs.iter().all(|x| x.len() == length));
    macro_rules! step_over {
        ($range:expr) => {
            let (mut read, mut written) = ([splat(simd, 0.0); INPUTS], [splat(simd, 0.0); OUTPUTS]);
            for i in 0..INPUTS {
                read[i] = load(simd, &inputs[i][$range], padding);
            }
            for i in 0..OUTPUTS {
                written[i] = load(simd, &outputs[i][$range], padding);
            }
            written = step(read, written);
            for i in 0..OUTPUTS {
                store::<S>(written[i], &mut outputs[i][$range]);
            }
        };
    }
    let mut at = 0;
    while at + lanes::<S>() <= length {
        step_over!(at..at + lanes::<S>());
        at += lanes::<S>();
    }
    if at < length {
        step_over!(at..length);
    }
}

/// [`each`], with a step that is sure to be inlined: `lanewise!(simd, [x] => [out], padding, |[x], _| [-x])`.
macro_rules! lanewise {
    ($simd:expr, $inputs:expr => $outputs:expr, $padding:expr, |$read:pat_param, $old:pat_param| $step:expr) => {
        $crate::cpu::vectors::each(
            $simd,
            $inputs,
            $outputs,
            $padding,
            #[inline(always)]
            |$read, $old| $step,
        )
    };
}
pub(super) use lanewise;

/// Folds `values` into a vector of partial results, which `join` combines. `padding` must leave them unchanged.
#[inline(always)]
pub fn fold<S: Simd>(
    simd: S,
    values: &[f32],
    padding: f32,
    step: impl Fn(Vector<S>, Vector<S>) -> Vector<S>,
    join: impl Fn(Vector<S>, Vector<S>) -> Vector<S>,
) -> Vector<S> {
    // Four at a time, so that no step waits for the one before.
    let mut partials = [splat(simd, padding); 4];
    let (whole, rest) = values.split_at(values.len() - values.len() % (partials.len() * lanes::<S>()));
    for four in whole.chunks_exact(partials.len() * lanes::<S>()) {
        for (partial, part) in partials.iter_mut().zip(four.chunks_exact(lanes::<S>())) {
            *partial = step(*partial, load(simd, part, 0.0));
        }
    }
    let mut partial = join(join(partials[0], partials[1]), join(partials[2], partials[3]));
    lanewise!(simd, [rest] => [], padding, |[x], _| {
        partial = step(partial, x);
        []
    });
    partial
}

#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    fold(
        simd,
        values,
        0.0,
        #[inline(always)]
        |a, b| a + b,
        #[inline(always)]
        |a, b| a + b,
    )
    .reduce_sum()
}

/// The largest value. It may pass over a NaN.
#[inline(always)]
pub fn largest<S: Simd>(simd: S, values: &[f32]) -> f32 {
    fold(
        simd,
        values,
        f32::NEG_INFINITY,
        #[inline(always)]
        |a, b| a.max(b),
        #[inline(always)]
        |a, b| a.max(b),
    )
    .reduce_max()
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut total = splat(simd, 0.0);
    lanewise!(simd, [a, b] => [], 0.0, |[a, b], _| {
        total = a.mul_add(b, total);
        []
    });
    total.reduce_sum()
}

/// The larger of each pair of lanes, or NaN if either is.
#[inline(always)]
pub fn maximum<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    (a.simd_gt(b) | a.is_nan()).select(a, b)
}

/// The smaller of each pair of lanes, or NaN if either is.
#[inline(always)]
pub fn minimum<S: Simd>(a: Vector<S>, b: Vector<S>) -> Vector<S> {
    (a.simd_lt(b) | a.is_nan()).select(a, b)
}
