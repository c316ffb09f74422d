//! The likeliest words, straight from the product. Logits exist only a block of columns at a time, in the cache.

use fearless_simd::prelude::*;

use super::linear::with_operands;
use crate::Tensor;
use crate::cpu::functions::softmax_exp;
use crate::cpu::gemm::{Epilogue, MatrixMut, blocks};
use crate::cpu::isa::vectorized;
use crate::cpu::reduce::Best;
use crate::cpu::vectors::{lanewise, largest, splat};
use crate::cpu::{Cpu, threads};
use crate::host::Block;

/// How many logits a thread holds. Its blocks are a whole number of panels.
const HELD_LOGITS: usize = 1 << 16;
const PANELS: usize = 64;

/// What is known of a row after some of its columns.
#[derive(Clone)]
struct Row {
    best: Best,
    /// The largest logit so far, and `Σ e^(logit − most)`.
    most: f32,
    total: f32,
}

pub fn of_product(cpu: &Cpu, states: &Tensor, table: &Tensor, k: usize) -> (Tensor, Tensor) {
    let (count, classes) = (states.size(0), table.size(0));
    let width = (HELD_LOGITS / count.max(1)).clamp(4 * PANELS, 64 * PANELS) / PANELS * PANELS;
    let share = threads::per_job(classes, states.size(1) * count.max(8) / 16).next_multiple_of(PANELS);
    let unseen = vec![Row { best: Best::new(k), most: f32::MIN, total: 0.0 }; count];
    let parts = with_operands(cpu, states, table, true, |gemm, a, b| {
        threads::share(blocks(classes, share), |columns| {
            let (mut rows, mut room) = (unseen.clone(), Block::new(count * width * 4));
            for block in blocks(columns.len(), width) {
                let block = columns.start + block.start..columns.start + block.end;
                let (logits, b) = (room.as_mut_slice::<f32>(), gemm.columns_of(b, a.columns, block.clone()));
                gemm.serial(a, b, MatrixMut::new(logits, count, block.len(), width), Epilogue::default());
                vectorized!(cpu.isa, simd => for (row, logits) in rows.iter_mut().zip(logits.chunks(width)) {
                    row.take_in(simd, &logits[..block.len()], block.start);
                });
            }
            rows
        })
    });
    let mut rows = unseen;
    parts.iter().for_each(|part| rows.iter_mut().zip(part).for_each(|(row, later)| row.join(later)));
    let (values, ids): (Vec<_>, Vec<_>) = rows.iter().flat_map(Row::log_probabilities).unzip();
    (Tensor::new(&values, [count, k], states.device()), Tensor::new(&ids, [count, k], states.device()))
}

impl Row {
    #[inline(always)]
    fn take_in<S: Simd>(&mut self, simd: S, logits: &[f32], first_id: usize) {
        let (most, mut totals) = (largest(simd, logits).max(f32::MIN), splat(simd, 0.0));
        lanewise!(simd, [logits] => [], f32::NEG_INFINITY, |[x], _| {
            totals += softmax_exp(simd, x - most);
            []
        });
        self.add_powers(most, totals.reduce_sum());
        if !self.best.is_above(most) {
            self.best.offer_all(simd, logits, first_id);
        }
    }

    fn add_powers(&mut self, most: f32, total: f32) {
        let new = self.most.max(most);
        (self.most, self.total) = (new, self.total * (self.most - new).exp() + total * (most - new).exp());
    }

    fn join(&mut self, later: &Self) {
        self.add_powers(later.most, later.total);
        later.best.kept().iter().for_each(|&(value, id)| self.best.offer(value, id));
    }

    fn log_probabilities(&self) -> impl Iterator<Item = (f32, u32)> {
        let log_total = if self.total == 0.0 { 0.0 } else { self.total.ln() };
        self.best.kept().iter().map(move |&(logit, id)| (logit - self.most - log_total, id))
    }
}
