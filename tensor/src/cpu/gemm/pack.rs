//! Copies operands into the order in which the tile kernel reads them, rounding to bf16 if asked.

use fearless_simd::prelude::*;

use super::arithmetic::{Arithmetic, with_arithmetic};
use super::{Gemm, Matrix};
use crate::cpu::isa::vectorized;
use crate::cpu::vectors::{MOST_LANES, Vector, lanes, load, prefetch, splat, store};

impl Gemm {
    /// Packs `source: [depth, columns]` as `[panels, depth in words, width]`. Where the last panel runs past
    /// the last column, its words are unspecified.
    pub fn pack_panels(self, source: Matrix, width: usize, out: &mut [f32]) {
        with_arithmetic!(self, |simd, math| match source.column_stride {
            _ if source.rows == 0 => {}
            1 => from_rows(simd, math, source, width, out),
            _ => from_columns(simd, math, source, width, out),
        })
    }

    /// Rounds contiguous rows to bf16, as `[rows, depth in words]`.
    pub(super) fn pack_rows(self, source: Matrix, out: &mut [f32]) {
        #[inline(always)]
        fn kernel<S: Simd>(simd: S, math: impl Arithmetic<S>, source: Matrix, words: usize, out: &mut [f32]) {
            for (row, out) in out.chunks_mut(words).take(source.rows).enumerate() {
                let row = &source.data[row * source.row_stride..][..source.columns];
                for (numbers, out) in row.chunks(2 * lanes::<S>()).zip(out.chunks_mut(lanes::<S>())) {
                    store::<S>(words_along(simd, math, numbers), out);
                }
            }
        }
        if source.columns > 0 {
            with_arithmetic!(self, |simd, math| kernel(simd, math, source, self.words(source.columns), out))
        }
    }
}

/// One vector of words from numbers that run along the depth. Missing numbers are 0.
#[inline(always)]
fn words_along<S: Simd, Math: Arithmetic<S>>(simd: S, math: Math, numbers: &[f32]) -> Vector<S> {
    let first = load(simd, numbers, 0.0);
    if Math::PACKED == 1 {
        return first;
    }
    math.round_neighbours(first, load(simd, numbers.get(lanes::<S>()..).unwrap_or(&[]), 0.0))
}

/// For a source whose rows are contiguous: a plain copy.
#[inline(always)]
fn from_rows<S: Simd, Math: Arithmetic<S>>(
    simd: S,
    math: Math,
    source: Matrix,
    width: usize,
    out: &mut [f32],
) {
    /// Rows read together. Each panel then gets whole cache lines, and the source is read in long runs.
    const BAND: usize = 8;
    let words = source.rows.div_ceil(Math::PACKED);
    for band in (0..words).step_by(BAND) {
        for first in (0..source.columns).step_by(width) {
            let panel = &mut out[first * words..][..width * words];
            // A vector may overrun its row of a narrow panel. The next row then overwrites the excess.
            for word in band..words.min(band + BAND) {
                let row = &source.data[word * Math::PACKED * source.row_stride + first..];
                let (mut column, end) = (0, width.min(source.columns - first));
                for below in 0..Math::PACKED {
                    let next = (BAND * Math::PACKED + below) * source.row_stride;
                    prefetch(row.get(next..next + end).unwrap_or_default());
                }
                while column < end {
                    let mut vector = load(simd, &row[column..], 0.0);
                    if Math::PACKED == 2 {
                        let has_odd = 2 * word + 1 < source.rows;
                        let odd = if has_odd { &row[source.row_stride + column..] } else { &[] };
                        vector = math.round_pairs(
                            vector,
                            if has_odd { load(simd, odd, 0.0) } else { splat(simd, 0.0) },
                        );
                    }
                    store::<S>(vector, &mut panel[word * width + column..]);
                    column += lanes::<S>();
                }
            }
        }
    }
}

/// For a source whose columns are contiguous: squares of words are transposed in registers.
#[inline(always)]
fn from_columns<S: Simd, Math: Arithmetic<S>>(
    simd: S,
    math: Math,
    source: Matrix,
    width: usize,
    out: &mut [f32],
) {
    let (words, lanes) = (source.rows.div_ceil(Math::PACKED), lanes::<S>());
    assert!(source.row_stride == 1 && width.is_multiple_of(lanes));
    for first in (0..source.columns).step_by(lanes) {
        let out = &mut out[first / width * width * words + first % width..];
        // Past the last column, that column is read again.
        let mut columns: [&[f32]; MOST_LANES] = [&[]; MOST_LANES];
        for (lane, column) in columns.iter_mut().enumerate().take(lanes) {
            let start = (first + lane).min(source.columns - 1) * source.column_stride;
            *column = &source.data[start..][..source.rows];
        }
        for word in (0..words).step_by(lanes) {
            let mut square = [splat(simd, 0.0); MOST_LANES];
            for lane in 0..lanes {
                // So many short runs at once are more than the processor foresees.
                let next = (first + lanes + lane) * source.column_stride + word * Math::PACKED;
                prefetch(source.data.get(next..next + lanes * Math::PACKED).unwrap_or_default());
                square[lane] = words_along(simd, math, &columns[lane][word * Math::PACKED..]);
            }
            for (lane, &vector) in transposed::<S>(square).iter().enumerate().take(lanes) {
                if word + lane < words {
                    vector.store_slice(&mut out[(word + lane) * width..][..lanes]);
                }
            }
        }
    }
}

/// Interleaving the top half with the bottom half, once for each bit of an index, transposes a square.
#[inline(always)]
fn transposed<S: Simd>(mut square: [Vector<S>; MOST_LANES]) -> [Vector<S>; MOST_LANES] {
    let half = lanes::<S>() / 2;
    for _ in 0..lanes::<S>().ilog2() {
        let before = square;
        for row in 0..half {
            (square[2 * row], square[2 * row + 1]) = before[row].interleave(before[row + half]);
        }
    }
    square
}
