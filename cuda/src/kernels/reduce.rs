//! Folds one axis of `[outer, size, inner]`, in a fixed order.
//!
//! A long axis is cut into parts, which fill the card, and another launch folds the parts' results. No sum
//! then runs over many terms, so a long one keeps its small ones.

use atumpan_tensor::backend::{BinaryOp, ReduceOp};
use atumpan_tensor::{DType, Tensor};

use super::elementwise::arithmetic::binary;
use super::stored::{Real, real};
use super::walk::Lanes;
use super::{Kernel, Variants};
use crate::ptx::*;
use crate::{Gpu, arguments};

/// The warps of a block.
const WARPS: u32 = 8;
/// How much of a row one warp folds.
const ROW_PART: u32 = 8192;
/// How much of its columns one block folds. This many rows need only one launch.
pub const COLUMN_PART: u32 = 256;

pub fn along(gpu: &Gpu, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
    if x.is_empty() {
        return out.fill(op.identity());
    }
    let dtype = if Lanes::one_of(&[x]) == Lanes::F64 { DType::F64 } else { DType::F32 };
    let x = x.cast(dtype).contiguous();
    let (size, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    let kernel = Reduce { op, dtype, rows: inner == 1 };
    let parts = size.div_ceil(if kernel.rows { ROW_PART } else { COLUMN_PART } as usize);

    let is_direct = parts == 1 && out.dtype() == dtype && out.layout().is_contiguous();
    let shape = [&x.shape()[..axis], &[parts], &x.shape()[axis + 1..]].concat();
    let folded = if is_direct { out.clone() } else { Tensor::empty(shape, dtype, x.device()) };
    let lines = out.len();
    let blocks = if kernel.rows {
        (lines * parts).div_ceil(WARPS as usize)
    } else {
        lines.div_ceil(WARP as usize) * parts
    };
    gpu.launch(&kernel, [blocks, 1, 1], &arguments![&x, &folded, lines, size, inner, parts]);

    if parts > 1 {
        along(gpu, op.joining(), &folded, axis, out);
    } else if !is_direct {
        out.assign(&folded);
    }
}

/// From `x: [outer, size, inner]` to `out: [outer, parts, inner]`. It has `outer · inner` lines to fold.
struct Reduce {
    op: ReduceOp,
    /// f32 or f64.
    dtype: DType,
    /// Whether `inner` is 1, so that the axis runs along memory.
    rows: bool,
}

impl Kernel for Reduce {
    fn name(&self) -> String {
        let op = match self.op {
            ReduceOp::Sum => "sum",
            ReduceOp::SumOfSquares => "squares",
            ReduceOp::Max => "max",
            ReduceOp::Min => "min",
        };
        format!("reduce_{}_{op}_{}", if self.rows { "rows" } else { "columns" }, self.dtype)
    }

    fn threads(&self) -> u32 {
        WARPS * WARP
    }

    fn body(&self) {
        if self.dtype == DType::F64 { self.compute::<f64>() } else { self.compute::<f32>() }
    }
}

impl Reduce {
    fn compute<T: Real>(&self) {
        let (x, out) = (input::<T>("x"), output::<T>("out"));
        let [lines, size, inner, parts] = ["lines", "size", "inner", "parts"].map(parameter::<u32>);
        if self.rows {
            comment("A warp folds one part of one row.");
            let task = block(0) * WARPS + warp();
            return_if(task.ge(lines * parts));
            let (row, start) = (x.at(task / parts * size), task % parts * ROW_PART);
            let total = self.fold(start + lane(), size.min(start + ROW_PART), WARP, |i| row.at(i));
            out.at(task).store_if(lane().eq(0), total.warp_reduce(WARP, |a, b| self.join(a, b)));
        } else {
            comment("A block folds one part of 32 columns. Its warps take the rows in turn.");
            let tiles = blocks(0) / parts;
            let (part, line) = (block(0) / tiles, block(0) % tiles * WARP + lane());
            let (outer, column, start) = (line / inner, line % inner, part * COLUMN_PART);
            let top = x.at(outer * size * inner + column);
            let end = line.lt(lines).select(size.min(start + COLUMN_PART), 0);
            let totals = shared::<T>(WARPS * WARP);
            totals.at(thread()).store(self.fold(start + warp(), end, WARPS, |i| top.at(i * inner)));
            barrier();
            when(warp().eq(0) & line.lt(lines), || {
                let mine = totals.at(lane());
                let totals: Vec<_> = (0..WARPS).map(|warp| mine.at(warp * WARP).load()).collect();
                out.at((outer * parts + part) * inner + column).store(self.join_all(&totals));
            });
        }
    }

    /// Folds one thread's elements.
    fn fold<T: Real>(
        &self,
        start: Value<u32>,
        end: Value<u32>,
        step: u32,
        element: impl Fn(Value<u32>) -> Pointer<T>,
    ) -> Value<T> {
        let total = variable(real::<T>(self.op.identity()));
        for_batches::<16>(start, end, step, |batch| {
            let mut values =
                batch.map(|(i, inside)| element(i).load_if(inside, T::from_f64(self.op.identity())));
            if self.op == ReduceOp::SumOfSquares {
                values = values.map(|x| binary(BinaryOp::Mul, x, x));
            }
            total.update(|total| self.join(total, self.join_all(&values)));
        });
        total.get()
    }

    fn join<T: Real>(&self, a: Value<T>, b: Value<T>) -> Value<T> {
        let op = match self.op {
            ReduceOp::Sum | ReduceOp::SumOfSquares => BinaryOp::Add,
            ReduceOp::Max => BinaryOp::Maximum,
            ReduceOp::Min => BinaryOp::Minimum,
        };
        binary(op, a, b)
    }

    /// In pairs, then pairs of pairs.
    fn join_all<T: Real>(&self, values: &[Value<T>]) -> Value<T> {
        let (left, right) = values.split_at(values.len() / 2);
        if left.is_empty() { right[0] } else { self.join(self.join_all(left), self.join_all(right)) }
    }
}

pub fn variants() -> Variants {
    let mut all = Variants::new();
    for op in [ReduceOp::Sum, ReduceOp::SumOfSquares, ReduceOp::Max, ReduceOp::Min] {
        for dtype in [DType::F32, DType::F64] {
            all.extend([true, false].map(|rows| Box::new(Reduce { op, dtype, rows }) as _));
        }
    }
    all
}
