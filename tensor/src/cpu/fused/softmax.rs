//! Kernels over rows of logits.

use fearless_simd::prelude::*;

use crate::cpu::isa::{Isa, vectorized};
use crate::cpu::vectors::{lanewise, largest, softmax_exp, splat, sum};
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

/// Turns `best`, the largest logits of each row in falling order, into log-probabilities.
pub fn normalize_best(isa: Isa, logits: &Tensor, best: &Tensor) {
    #[inline(always)]
    fn one_row<S: Simd>(simd: S, row: &[f32], best: &mut [f32]) {
        let (most, mut totals) = (best[0].max(f32::MIN), splat(simd, 0.0));
        lanewise!(simd, [row] => [], f32::NEG_INFINITY, |[x], _| {
            totals += softmax_exp(simd, x - most);
            []
        });
        let total = totals.reduce_sum();
        let log_total = if total == 0.0 { 0.0 } else { total.ln() };
        best.iter_mut().for_each(|logit| *logit = *logit - most - log_total);
    }
    let (classes, k) = (logits.size(1), best.size(1));
    let logits = &*host::read::<f32>(logits);
    threads::over_rows(&mut host::write::<f32>(best), k, classes / k.max(1), |rows, best| {
        vectorized!(isa, simd => for (row, best) in logits[rows.start * classes..].chunks(classes).zip(best.chunks_mut(k)) {
            one_row(simd, row, best);
        })
    });
}
