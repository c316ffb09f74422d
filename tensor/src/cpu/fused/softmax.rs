//! The cross-entropy of rows of logits.

use fearless_simd::prelude::*;

use crate::cpu::functions::softmax_exp;
use crate::cpu::isa::vectorized;
use crate::cpu::vectors::{lanewise, largest, splat, sum};
use crate::cpu::{Cpu, threads};
use crate::{Tensor, host};

pub fn cross_entropy(
    cpu: &Cpu,
    logits: &Tensor,
    labels: &Tensor,
    weights: &Tensor,
    smoothing: f32,
) -> Tensor {
    let classes = logits.size(1);
    let (labels, weights) = (&*host::read::<u32>(labels), &*host::read::<f32>(weights));
    let labels: Vec<_> = labels.iter().map(|&label| cpu.reference.checked_id(label, classes)).collect();
    let losses = threads::over_rows(&mut host::write::<f32>(logits), classes, 4, |rows, logits| {
        let mut losses = Vec::with_capacity(rows.len());
        vectorized!(cpu.isa, simd => for (row, logits) in rows.zip(logits.chunks_mut(classes)) {
            losses.push(match labels[row] {
                Some(label) => loss_and_gradient(simd, logits, label, weights[row], smoothing),
                None => f32::NAN,
            });
        });
        losses
    });
    Tensor::vector(&losses.concat(), logits.device())
}

/// The target `t` puts `1 − smoothing` on the label and spreads the rest evenly. The loss is
/// `log Σ eˣ − Σ t·x`, and its gradient is `softmax(x) − t`.
#[inline(always)]
fn loss_and_gradient<S: Simd>(simd: S, row: &mut [f32], label: usize, weight: f32, smoothing: f32) -> f32 {
    let (spread, most) = (smoothing / row.len() as f32, largest(simd, row));
    let expected = (1.0 - smoothing) * row[label] + spread * sum(simd, row);
    let mut totals = splat(simd, 0.0);
    lanewise!(simd, [] => [&mut *row], f32::NEG_INFINITY, |_, [x]| {
        let power = softmax_exp(simd, x - most);
        totals += power;
        [power]
    });
    let total = totals.reduce_sum();
    lanewise!(simd, [] => [&mut *row], 0.0, |_, [power]| [power.mul_add(weight / total, -weight * spread)]);
    row[label] -= weight * (1.0 - smoothing);
    weight * (total.ln() + (most - expected))
}
