//! The micro-kernel: one tile of the product, summed in registers.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::prelude::*;

use super::arithmetic::{Arithmetic, with_arithmetic};
use super::int8::TRAILER;
use super::{Gemm, Matrix, MatrixMut, Panels};
use crate::cpu::isa::vectorized;
use crate::cpu::vectors::{Vector, lanes, load, maximum, prefetch, splat, store};

/// The rows of a tile.
pub const STRIP_ROWS: usize = 6;

/// With 32 registers (AVX-512, NEON) a tile is 6 × 4 vectors, and with 16 it is 6 × 2.
const fn has_32_registers<S: Simd>() -> bool {
    lanes::<S>() == 16 || cfg!(target_arch = "aarch64")
}

/// The columns of a tile.
const fn panel_width<S: Simd>(_: S) -> usize {
    lanes::<S>() * if has_32_registers::<S>() { 4 } else { 2 }
}

/// The columns of a vector, and of a tile.
pub const fn geometry<S: Simd>(simd: S) -> (usize, usize) {
    (lanes::<S>(), panel_width(simd))
}

/// What happens to a tile on its way from the registers to memory, in this order.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    /// Add what `out` held.
    pub accumulate: bool,
    /// Add this to each row.
    pub bias: Option<&'a [f32]>,
    pub relu: bool,
}

impl Epilogue<'_> {
    /// For the part of `out` that starts at `column`.
    #[inline(always)]
    pub(super) fn starting_at(self, column: usize) -> Self {
        Self { bias: self.bias.map(|bias| &bias[column..]), ..self }
    }

    /// For one block of the depth: later blocks add to earlier ones, and only the last one finishes.
    pub(super) fn for_depth(self, block: &Range<usize>, depth: usize) -> Self {
        let finish = if block.end == depth { self } else { Self::default() };
        Self { accumulate: self.accumulate || block.start > 0, ..finish }
    }
}

impl Gemm {
    /// `out = a·panels`, where `a: [rows, depth]` holds words.
    pub(super) fn strips(self, a: Matrix, panels: Panels, out: MatrixMut, epilogue: Epilogue) {
        with_arithmetic!(self, |simd, math| strips(simd, math, a, panels, out, epilogue))
    }
}

#[inline(always)]
fn strips<S: Simd, Math: Arithmetic<S>>(
    simd: S,
    math: Math,
    a: Matrix,
    b: Panels,
    mut out: MatrixMut,
    end: Epilogue,
) {
    // Each strip asks for its share of the next block, which then need not wait for memory.
    let mut upcoming =
        b.upcoming.chunks(b.upcoming.len().div_ceil(a.rows.div_ceil(Math::ROWS).max(1)).max(1));
    for first in (0..a.rows).step_by(Math::ROWS) {
        let b = Panels { upcoming: upcoming.next().unwrap_or_default(), ..b };
        let rows = first..a.rows.min(first + Math::ROWS);
        let (a, out) = (a.part(rows.clone(), 0..a.columns), out.part(rows, 0..out.columns()));
        match a.rows {
            1 => strip::<S, 1>(simd, math, a, b, out, end),
            2 => strip::<S, 2>(simd, math, a, b, out, end),
            3 => strip::<S, 3>(simd, math, a, b, out, end),
            4 => strip::<S, 4>(simd, math, a, b, out, end),
            5 => strip::<S, 5>(simd, math, a, b, out, end),
            _ => strip::<S, STRIP_ROWS>(simd, math, a, b, out, end),
        }
    }
}

/// Whole tiles, and then narrower ones for what is left.
#[inline(always)]
fn strip<S: Simd, const ROWS: usize>(
    simd: S,
    math: impl Arithmetic<S>,
    a: Matrix,
    panels: Panels,
    mut out: MatrixMut,
    epilogue: Epilogue,
) {
    let (width, columns, mut column) = (panel_width(simd), out.columns(), 0);
    let mut upcoming =
        panels.upcoming.chunks(panels.upcoming.len().div_ceil(columns.div_ceil(width).max(1)).max(1));
    while column < columns {
        prefetch(upcoming.next().unwrap_or_default());
        let words = panels.words.get(column / width * panels.stride + column % width..).unwrap_or(&[]);
        let b = Matrix::new(words, a.columns, width, panels.row_stride);
        let epilogue = epilogue.starting_at(column);
        if column + 2 * lanes::<S>() > columns {
            let out = out.part(0..ROWS, column..columns.min(column + lanes::<S>()));
            finish(simd, multiply::<S, _, ROWS, 1>(simd, math, a, b), out, epilogue);
            column += lanes::<S>();
            continue;
        }
        let is_wide = const { has_32_registers::<S>() } && column + width <= columns;
        let mut out = out.part(0..ROWS, column..column + lanes::<S>() * if is_wide { 4 } else { 2 });
        column += out.columns();
        // The tile's place arrives in the cache while its sums are made.
        for row in 0..ROWS {
            prefetch(out.row(row));
        }
        if is_wide {
            finish(simd, multiply::<S, _, ROWS, 4>(simd, math, a, b), out, epilogue);
        } else {
            finish(simd, multiply::<S, _, ROWS, 2>(simd, math, a, b), out, epilogue);
        }
    }
}

/// The hot loop. Each step broadcasts one word from each row of `a`, and multiplies it by a row of `b`.
#[inline(always)]
fn multiply<S: Simd, Math: Arithmetic<S>, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    math: Math,
    a: Matrix,
    b: Matrix,
) -> [[Vector<S>; VECTORS]; ROWS] {
    let (depth, width, b) = (a.columns, b.row_stride, b.data);
    assert!(a.rows == ROWS && a.is_in_bounds());
    assert!(depth == 0 || (depth - 1) * width + VECTORS * lanes::<S>() <= b.len());
    let mut sums = [[splat(simd, 0.0); VECTORS]; ROWS];
    let steps = if Math::IS_INTEGER { depth - TRAILER } else { depth };
    for step in 0..steps {
        let mut b_row = [splat(simd, 0.0); VECTORS];
        for (index, vector) in b_row.iter_mut().enumerate() {
            let start = step * width + index * lanes::<S>();
            // SAFETY: the second assertion covers the last vector of the last step.
            *vector = Vector::<S>::from_slice(simd, unsafe { b.get_unchecked(start..start + lanes::<S>()) });
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `[row, step]` is an element of `a`, and the first assertion covers them all.
            let word =
                splat(simd, *unsafe { a.data.get_unchecked(row * a.row_stride + step * a.column_stride) });
            for (sum, &b) in sums.iter_mut().zip(&b_row) {
                *sum = math.multiply_add(word, b, *sum);
            }
        }
    }
    if Math::IS_INTEGER {
        for (row, sums) in sums.iter_mut().enumerate() {
            let trailer = &a.data[row * a.row_stride + steps..][..TRAILER];
            for (index, sum) in sums.iter_mut().enumerate() {
                let mut whole = sum.bitcast::<S::i32s>() - trailer[1].to_bits() as i32;
                // Only AVX2 has an excess for each column. With this load, AVX-512's tile is less than half as fast.
                if const { lanes::<S>() == 8 } {
                    let excess = &b[(steps + 1) * width + index * lanes::<S>()..][..lanes::<S>()];
                    whole -= load(simd, excess, 0.0).bitcast::<S::i32s>();
                }
                let scales = load(simd, &b[steps * width + index * lanes::<S>()..][..lanes::<S>()], 0.0);
                *sum = Vector::<S>::float_from(whole) * scales * trailer[0];
            }
        }
    }
    sums
}

#[inline(always)]
fn finish<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    mut sums: [[Vector<S>; VECTORS]; ROWS],
    mut out: MatrixMut,
    epilogue: Epilogue,
) {
    // Small loops with fixed counts unroll, which keeps `sums` in registers.
    macro_rules! for_each_sum {
        (|$sum:ident, $row:pat_param, $column:pat_param| $body:expr) => {
            for ($row, sums) in sums.iter_mut().enumerate() {
                for (index, $sum) in sums.iter_mut().enumerate() {
                    let $column = index * lanes::<S>();
                    $body;
                }
            }
        };
    }
    if epilogue.accumulate {
        for_each_sum!(|sum, row, column| *sum += load(simd, &out.row(row)[column..], 0.0));
    }
    if let Some(bias) = epilogue.bias {
        let bias = &bias[..out.columns()];
        for_each_sum!(|sum, _, column| *sum += load(simd, &bias[column..], 0.0));
    }
    if epilogue.relu {
        for_each_sum!(|sum, _, _| *sum = maximum::<S>(*sum, splat(simd, 0.0)));
    }
    for_each_sum!(|sum, row, column| store::<S>(*sum, &mut out.row(row)[column..]));
}
