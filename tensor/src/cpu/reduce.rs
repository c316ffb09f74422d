//! Reductions and top-k over contiguous f32.

use fearless_simd::prelude::*;

use super::isa::{Isa, vectorized};
use super::threads;
use super::vectors::{Vector, fold, lanes, lanewise, load, maximum, minimum};
use crate::backend::ReduceOp;
use crate::reference::descending;
use crate::{Tensor, host};

/// The largest `k` for which keeping a sorted list beats sorting the row.
pub const FEW: usize = 1024;
/// An f32 sum takes this many terms before it joins an f64 total, so that long sums stay accurate.
const TERMS: usize = 1024;
/// The terms in a thread's part of a single long row.
const LONG_PART: usize = 1 << 16;

pub fn along(isa: Isa, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
    // x: [outer, size, inner]; out: [outer, inner]
    let (size, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    let x = &*host::read::<f32>(x);
    if out.len() == 1 {
        // One long row, such as a whole gradient. Its parts do not depend on the number of threads.
        let mut parts = vec![0.0; size.div_ceil(LONG_PART)];
        threads::over_rows(&mut parts, 1, LONG_PART.min(size), |numbers, parts| {
            let values = x[numbers.start * LONG_PART..].chunks(LONG_PART);
            vectorized!(isa, simd => for (part, values) in parts.iter_mut().zip(values) { *part = of_row(simd, op, values) })
        });
        host::write::<f32>(out)[0] =
            parts.into_iter().fold(op.identity(), |all, part| op.joining().fold(all, part)) as f32;
        return;
    }
    threads::over_rows(&mut host::write::<f32>(out), inner, size, |outer, out| {
        let blocks = x[outer.start * size * inner..].chunks(size * inner).zip(out.chunks_mut(inner));
        vectorized!(isa, simd => for (block, out) in blocks {
            if inner == 1 { out[0] = of_row(simd, op, block) as f32 } else { of_columns(simd, op, block, out) }
        })
    });
}

#[inline(always)]
fn step<S: Simd>(op: ReduceOp, so_far: Vector<S>, x: Vector<S>) -> Vector<S> {
    match op {
        ReduceOp::Sum => so_far + x,
        ReduceOp::SumOfSquares => x.mul_add(x, so_far),
        ReduceOp::Max => maximum::<S>(so_far, x),
        ReduceOp::Min => minimum::<S>(so_far, x),
    }
}

#[inline(always)]
fn of_row<S: Simd>(simd: S, op: ReduceOp, row: &[f32]) -> f64 {
    let mut total = op.identity();
    for part in row.chunks(TERMS) {
        let partial = fold(
            simd,
            part,
            op.identity() as f32,
            #[inline(always)]
            |so_far, x| step::<S>(op, so_far, x),
            #[inline(always)]
            |a, b| step::<S>(op.joining(), a, b),
        );
        // Unlike a sum, the other two may pass over a NaN.
        let lane = match op {
            ReduceOp::Max if !partial.is_nan().any_true() => partial.reduce_max(),
            ReduceOp::Min if !partial.is_nan().any_true() => partial.reduce_min(),
            _ => partial.reduce_sum(),
        };
        total = op.joining().fold(total, lane.into());
    }
    total
}

#[inline(always)]
fn of_columns<S: Simd>(simd: S, op: ReduceOp, rows: &[f32], out: &mut [f32]) {
    let mut totals = vec![op.identity(); out.len()];
    for part in rows.chunks(TERMS * out.len()) {
        out.fill(op.identity() as f32);
        for row in part.chunks(out.len()) {
            lanewise!(simd, [row] => [&mut *out], 0.0, |[x], [so_far]| [step::<S>(op, so_far, x)]);
        }
        for (total, out) in totals.iter_mut().zip(&mut *out) {
            *total = op.joining().fold(*total, (*out).into());
            *out = *total as f32;
        }
    }
}

pub fn top_k(isa: Isa, x: &Tensor, out: &Tensor) {
    let (size, k) = (x.size(-1), out.size(-1));
    let x = &*host::read::<f32>(x);
    threads::over_rows(&mut host::write::<u32>(out), k, size / k.max(1), |rows, out| {
        vectorized!(isa, simd => for (row, ids) in x[rows.start * size..].chunks(size).zip(out.chunks_mut(k)) {
            let mut best = Best::new(k);
            best.offer_all(simd, row, 0);
            ids.iter_mut().zip(best.kept()).for_each(|(out, &(_, id))| *out = id);
        })
    });
}

/// The `k` largest values so far with their ids, largest first. Ids must come in rising order.
#[derive(Clone)]
pub struct Best {
    kept: Vec<(f32, u32)>,
    k: usize,
    /// The last one kept, once there are `k`. Until then NaN, which no value is below.
    worst: f32,
}

impl Best {
    pub fn new(k: usize) -> Self {
        Self { kept: Vec::with_capacity(k + 1), k, worst: f32::NAN }
    }

    pub fn kept(&self) -> &[(f32, u32)] {
        &self.kept
    }

    /// Whether such a value would be turned away.
    #[inline(always)]
    pub fn is_above(&self, value: f32) -> bool {
        value <= self.worst
    }

    #[inline(always)]
    pub fn offer(&mut self, value: f32, id: u32) {
        if self.is_above(value) {
            return;
        }
        let place = self.kept.partition_point(|&(kept, _)| descending(kept.into(), value.into()).is_le());
        self.kept.insert(place, (value, id));
        self.kept.truncate(self.k);
        if self.kept.len() == self.k {
            self.worst = self.kept.last().map_or(f32::INFINITY, |last| last.0);
        }
    }

    /// Nearly every vector of a long row fails one comparison with the worst value kept.
    #[inline(always)]
    pub fn offer_all<S: Simd>(&mut self, simd: S, values: &[f32], first_id: usize) {
        for (number, part) in values.chunks(lanes::<S>()).enumerate() {
            if !load(simd, part, f32::NEG_INFINITY).simd_le(self.worst).all_true() {
                (first_id + number * lanes::<S>()..)
                    .zip(part)
                    .for_each(|(id, &value)| self.offer(value, id as u32));
            }
        }
    }
}
