//! Reductions and top-k over contiguous f32.

use fearless_simd::prelude::*;

use super::isa::{Isa, vectorized};
use super::threads;
use super::vectors::{Vector, fold, lanes, lanewise, load, maximum};
use crate::backend::ReduceOp;
use crate::reference::descending;
use crate::{Tensor, host};

/// The largest `k` for which keeping a sorted list beats sorting the row.
pub const FEW: usize = 1024;
/// An f32 sum takes this many terms before it joins an f64 total, so that long sums stay accurate.
const TERMS: usize = 1024;

pub fn along(isa: Isa, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
    // x: [outer, size, inner]; out: [outer, inner]
    let (size, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    let x = &*host::read::<f32>(x);
    threads::over_rows(&mut host::write::<f32>(out), inner, size, |outer, out| {
        let blocks = x[outer.start * size * inner..].chunks(size * inner).zip(out.chunks_mut(inner));
        vectorized!(isa, simd => for (block, out) in blocks {
            if inner == 1 { out[0] = of_row(simd, op, block) } else { of_columns(simd, op, block, out) }
        })
    });
}

#[inline(always)]
fn step<S: Simd>(op: ReduceOp, so_far: Vector<S>, x: Vector<S>) -> Vector<S> {
    match op {
        ReduceOp::Sum => so_far + x,
        ReduceOp::SumOfSquares => x.mul_add(x, so_far),
        ReduceOp::Max => maximum::<S>(so_far, x),
    }
}

/// The op that joins partial results of `op`.
fn joining(op: ReduceOp) -> ReduceOp {
    if op == ReduceOp::Max { op } else { ReduceOp::Sum }
}

#[inline(always)]
fn of_row<S: Simd>(simd: S, op: ReduceOp, row: &[f32]) -> f32 {
    let mut total = op.identity();
    for part in row.chunks(TERMS) {
        let partial = fold(
            simd,
            part,
            op.identity() as f32,
            #[inline(always)]
            |so_far, x| step::<S>(op, so_far, x),
        );
        total = partial.as_slice().iter().fold(total, |total, &lane| joining(op).fold(total, lane.into()));
    }
    total as f32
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
            *total = joining(op).fold(*total, (*out).into());
            *out = *total as f32;
        }
    }
}

pub fn top_k(isa: Isa, x: &Tensor, out: &Tensor) {
    let (size, k) = (x.size(-1), out.size(-1));
    let x = &*host::read::<f32>(x);
    threads::over_rows(&mut host::write::<u32>(out), k, size / k.max(1), |rows, out| {
        vectorized!(isa, simd => for (row, ids) in x[rows.start * size..].chunks(size).zip(out.chunks_mut(k)) {
            best_of_row(simd, row, ids);
        })
    });
}

/// Keeps `ids` sorted. Nearly every vector of a long row fails one comparison with the worst value kept.
#[inline(always)]
fn best_of_row<S: Simd>(simd: S, row: &[f32], ids: &mut [u32]) {
    let (mut kept, mut worst) = (0, f32::NAN);
    for (number, part) in row.chunks(lanes::<S>()).enumerate() {
        if load(simd, part, f32::NEG_INFINITY).simd_le(worst).all_true() {
            continue;
        }
        for (id, &value) in (number * lanes::<S>()..).zip(part) {
            if value <= worst {
                continue;
            }
            let place =
                ids[..kept].partition_point(|&id| descending(row[id as usize].into(), value.into()).is_le());
            if place < ids.len() {
                kept = ids.len().min(kept + 1);
                ids.copy_within(place..kept - 1, place + 1);
                ids[place] = id as u32;
            }
            if kept == ids.len() {
                worst = row[ids[kept - 1] as usize];
            }
        }
    }
}
