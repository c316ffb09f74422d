//! Layer norm and RMS norm. A row is read from memory once, and its statistics are recomputed, not stored.

use fearless_simd::prelude::*;

use crate::cpu::isa::{Isa, vectorized};
use crate::cpu::threads;
use crate::cpu::vectors::{lanewise, splat};
use crate::fused::Norm;
use crate::{Tensor, host};

/// The mean, or 0 if it is not to be taken away, and 1 / deviation.
#[inline(always)]
fn statistics<S: Simd>(simd: S, row: &[f32], norm: Norm) -> (f32, f32) {
    // Summing distances from the first value keeps the mean accurate when a row is far from 0.
    let (first, mut distances, mut squares) = (row[0], splat(simd, 0.0), splat(simd, 0.0));
    lanewise!(simd, [row] => [], first, |[x], _| {
        distances += x - first;
        []
    });
    let mean = if norm.centred { first + distances.reduce_sum() / row.len() as f32 } else { 0.0 };
    lanewise!(simd, [row] => [], mean, |[x], _| {
        squares = (x - mean).mul_add(x - mean, squares);
        []
    });
    (mean, (squares.reduce_sum() / row.len() as f32 + norm.epsilon).sqrt().recip())
}

pub fn forward(isa: Isa, x_gain_bias: &[Tensor; 3], norm: Norm) -> Tensor {
    #[inline(always)]
    fn one_row<S: Simd>(simd: S, inputs: [&[f32]; 3], norm: Norm, out: &mut [f32]) {
        let (mean, scale) = statistics(simd, inputs[0], norm);
        lanewise!(simd, inputs => [out], 0.0, |[x, gain, bias], _| [((x - mean) * scale).mul_add(gain, bias)]);
    }
    let out = x_gain_bias[0].empty_like(x_gain_bias[0].shape());
    let width = out.size(1);
    let locks = x_gain_bias.each_ref().map(host::read::<f32>);
    let [x, gain, bias] = locks.each_ref().map(|lock| &**lock);
    threads::over_rows(&mut host::write::<f32>(&out), width, 2, |rows, out| {
        vectorized!(isa, simd => for (x, out) in x[rows.start * width..].chunks(width).zip(out.chunks_mut(width)) {
            one_row(simd, [x, gain, bias], norm, out);
        })
    });
    out
}

pub fn backward(isa: Isa, upstream_x_gain: &[Tensor; 3], norm: Norm) -> [Tensor; 3] {
    let d_x = upstream_x_gain[0].empty_like(upstream_x_gain[0].shape());
    let width = d_x.size(1);
    let locks = upstream_x_gain.each_ref().map(host::read::<f32>);
    let [upstream, x, gain] = locks.each_ref().map(|lock| &**lock);
    // Each job sums the gradients of gain and bias over its own rows.
    let partial_sums = threads::over_rows(&mut host::write::<f32>(&d_x), width, 4, |rows, d_x| {
        let mut sums = vec![0.0; 2 * width];
        let (d_gain, d_bias) = sums.split_at_mut(width);
        vectorized!(isa, simd => for (row, d_x) in rows.zip(d_x.chunks_mut(width)) {
            let row = row * width..(row + 1) * width;
            backward_row(simd, [&upstream[row.clone()], &x[row], gain], norm, [d_x, d_gain, d_bias]);
        });
        sums
    });
    let sums =
        Tensor::new(&partial_sums.concat(), [partial_sums.len(), 2, width], d_x.device()).sum(0).squeeze(0);
    [d_x, sums.at(0, 0), sums.at(0, 1)]
}

/// With `n` the normalised row and `g = upstream·gain`: `∂x = (g − mean(g) − n·mean(g·n)) / deviation`.
/// The term `mean(g)` comes from centring.
#[inline(always)]
fn backward_row<S: Simd>(simd: S, inputs: [&[f32]; 3], norm: Norm, [d_x, d_gain, d_bias]: [&mut [f32]; 3]) {
    let (mean, scale) = statistics(simd, inputs[1], norm);
    let (mut sum_g, mut sum_gn) = (splat(simd, 0.0), splat(simd, 0.0));
    lanewise!(simd, inputs => [d_gain, d_bias], 0.0, |[upstream, x, gain], [d_gain, d_bias]| {
        let (n, g) = ((x - mean) * scale, upstream * gain);
        (sum_g, sum_gn) = (sum_g + g, g.mul_add(n, sum_gn));
        [upstream.mul_add(n, d_gain), d_bias + upstream]
    });
    let mean_g = if norm.centred { sum_g.reduce_sum() / d_x.len() as f32 } else { 0.0 };
    let mean_gn = sum_gn.reduce_sum() / d_x.len() as f32;
    lanewise!(simd, inputs => [d_x], 0.0, |[upstream, x, gain], _| {
        [(upstream * gain - mean_g - (x - mean) * (scale * mean_gn)) * scale]
    });
}
