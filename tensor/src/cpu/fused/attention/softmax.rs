//! Softmax down the columns of `[keys, columns]`, whose rows are filled up to whole vectors.

use fearless_simd::prelude::*;

use super::Work;
use crate::cpu::functions::softmax_exp;
use crate::cpu::vectors::{Vector, lanes, load, splat, store};
use crate::fused::Span;

impl Work<'_> {
    /// Turns dot products into weights. `owner` gives the `(query, head)` of a column.
    #[inline(always)]
    pub(super) fn weigh<S: Simd>(
        &self,
        simd: S,
        span: &Span,
        dots: &mut [f32],
        columns: usize,
        owner: impl Fn(usize) -> (usize, usize),
    ) {
        let (stride, unscale) = (columns.next_multiple_of(lanes::<S>()), self.scale.recip());
        for column in (0..columns).take_while(|_| !self.bias.is_empty()) {
            let (query, head) = owner(column);
            for (key, at) in self.bias_places(span, head, query).enumerate() {
                dots[key * stride + column] += self.bias[at] * unscale;
            }
        }
        for first in (0..columns).step_by(lanes::<S>()).take_while(|_| !span.keys.is_empty()) {
            let visible =
                |lane: usize| self.pattern.visible(span, owner((first + lane).min(columns - 1)).0) as f32;
            forward(simd, &mut dots[first..], stride, Vector::<S>::from_fn(simd, visible), self.scale);
        }
    }
}

/// For the first vector of each row: softmax of `scale·score` over the `visible` rows, and zeros below them.
#[inline(always)]
fn forward<S: Simd>(simd: S, scores: &mut [f32], stride: usize, visible: Vector<S>, scale: f32) {
    let (mut most, mut totals) = (splat(simd, f32::MIN), splat(simd, 0.0));
    for (key, row) in scores.chunks_mut(stride).enumerate() {
        let score = load(simd, row, 0.0) * scale;
        let score = visible.simd_gt(key as f32).select(score, splat(simd, f32::NEG_INFINITY));
        most = most.max(score);
        store::<S>(score, row);
    }
    for row in scores.chunks_mut(stride) {
        let power = softmax_exp(simd, load(simd, row, 0.0) - most);
        totals += power;
        store::<S>(power, row);
    }
    // The largest power is 1, so only a query that sees nothing has a smaller total.
    let share = splat(simd, 1.0) / totals.simd_lt(1.0).select(splat(simd, 1.0), totals);
    for row in scores.chunks_mut(stride) {
        store::<S>(load(simd, row, 0.0) * share, row);
    }
}

/// Turns the gradient `g` of the weights `p` into that of the unscaled scores: `scale·p·(g − Σ p·g)`.
#[inline(always)]
pub fn backward<S: Simd>(simd: S, weights: &[f32], stride: usize, scale: f32, gradient: &mut [f32]) {
    for first in (0..stride.min(weights.len())).step_by(lanes::<S>()) {
        let (weights, mut expected) = (weights[first..].chunks(stride), splat(simd, 0.0));
        for (p, g) in weights.clone().zip(gradient[first..].chunks(stride)) {
            expected = load(simd, p, 0.0).mul_add(load(simd, g, 0.0), expected);
        }
        for (p, g) in weights.zip(gradient[first..].chunks_mut(stride)) {
            store::<S>(load(simd, p, 0.0) * scale * (load(simd, g, 0.0) - expected), g);
        }
    }
}
