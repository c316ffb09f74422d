//! The two products that all of attention is made of, each in f32 and on tensor cores.
//!
//! A warp works on 16 rows. Both kinds of core leave results where `mma` does: lane `4r + c` holds a quarter of
//! row `r`, and a quarter of row `r + 8`. So the code around the products is the same for both.

use std::array;

use atumpan_tensor::DType;

use super::tiles::ROWS;
use crate::ptx::*;

/// The rows of one warp.
pub const WARP_ROWS: u32 = 16;
/// The lanes that share a row.
pub const ROW_LANES: u32 = 4;

/// A thread's quarters of its two rows.
pub type Quarters<T> = [Vec<T>; 2];

/// Sums for a warp's `[16, columns]`.
pub fn zeros(columns: u32) -> Quarters<Variable<f32>> {
    array::from_fn(|_| (0..columns / ROW_LANES).map(|_| variable(0.0)).collect())
}

/// The thread's two rows of the block's tile.
pub fn own_rows() -> [Value<u32>; 2] {
    let upper = warp() * WARP_ROWS + lane() / ROW_LANES;
    [upper, upper + 8]
}

/// The column of a quarter's `i`th number, where the lanes of a row take turns of `run` neighbours.
pub fn own_column(i: u32, run: u32) -> Value<u32> {
    (lane() % ROW_LANES).mul_add(run, column_of_first_lane(i, run))
}

/// The same for lane 0, which is a constant.
pub fn column_of_first_lane(i: u32, run: u32) -> u32 {
    i / run * run * ROW_LANES + i % run
}

/// What multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cores {
    /// f32, one `fma` at a time.
    Plain,
    /// bf16 with f32 sums.
    Tensor,
}

impl Cores {
    /// The widths of their tiles. Four f32 tiles of 128 would not fit in the 48 KiB of older cards.
    pub fn widths(self) -> &'static [u32] {
        if self == Self::Tensor { &[16, 32, 64, 128] } else { &[16, 32, 64] }
    }

    /// The type of their operands.
    pub fn dtype(self) -> DType {
        if self == Self::Tensor { DType::Bf16 } else { DType::F32 }
    }

    /// How many of those a 32-bit word holds.
    pub fn per_word(self) -> u32 {
        if self == Self::Tensor { 2 } else { 1 }
    }
}

/// `[ROWS, columns]` in shared memory.
#[derive(Clone, Copy)]
pub struct SharedTile {
    cores: Cores,
    columns: u32,
    /// In words. 16 spare bytes after each row put any eight rows in a row into different banks.
    stride: u32,
    words: Pointer<u32>,
}

impl SharedTile {
    pub fn new(cores: Cores, columns: u32) -> Self {
        let stride = columns / cores.per_word() + 4;
        Self { cores, columns, stride, words: shared(ROWS * stride) }
    }

    /// The part of the tile from this row and column on.
    pub fn from(self, row: Value<u32>, column: Value<u32>) -> Self {
        Self { words: self.words.at(row.mul_add(self.stride, column / self.cores.per_word())), ..self }
    }

    fn at<T: Scalar>(self, row: u32, column: u32) -> Pointer<T> {
        self.words.at(row * self.stride + column / self.cores.per_word()).cast()
    }

    /// Writes the first four numbers of a row, rounded if tensor cores will read them.
    pub fn store(self, row: u32, [a, b, c, d]: [Value<f32>; 4]) {
        match self.cores {
            Cores::Plain => self.at(row, 0).store_vector([a, b, c, d]),
            Cores::Tensor => self.at(row, 0).store_vector([[a, b], [c, d]].map(to_bf16)),
        }
    }

    /// `dots += self·otherᵀ` for the warp's rows of `self`: `[16, ROWS]`, in runs of 2.
    pub fn add_dots(self, other: Self, dots: &Quarters<Variable<f32>>) {
        match self.cores {
            Cores::Plain => plain_dots(self, other, dots),
            Cores::Tensor => tensor_dots(self, other, dots),
        }
    }

    /// `sums += weights·self` for `weights: [16, ROWS]`. The sums are in runs of 4, or of 2 on tensor cores.
    pub fn mix(self, weights: &Quarters<Value<f32>>, sums: &Quarters<Variable<f32>>) {
        match self.cores {
            Cores::Plain => plain_mix(self, weights, sums),
            Cores::Tensor => tensor_mix(self, weights, sums),
        }
    }
}

fn plain_dots(own: SharedTile, other: SharedTile, dots: &Quarters<Variable<f32>>) {
    let (rows, first_partner) = (own_rows(), own_column(0, 2));
    for_range(0, own.columns, 4, |column| {
        let own = rows.map(|row| own.from(row, column).at::<f32>(0, 0).load_vector::<4>());
        let partners = other.from(first_partner, column);
        for i in 0..ROWS / ROW_LANES {
            let partner = partners.at::<f32>(column_of_first_lane(i, 2), 0).load_vector::<4>();
            for (own, dots) in own.iter().zip(dots) {
                own.iter().zip(partner).for_each(|(&a, b)| dots[i as usize].add_product(a, b));
            }
        }
    });
}

fn plain_mix(other: SharedTile, weights: &Quarters<Value<f32>>, sums: &Quarters<Variable<f32>>) {
    let (first_lane, first_column) = (lane() / ROW_LANES * ROW_LANES, own_column(0, 4));
    // The lanes of a row take turns to hand their weights round.
    for_range(0, ROW_LANES, 1, |turn| {
        let (giver, rows) = (first_lane + turn, other.from(turn * 2, first_column));
        for i in 0..ROWS / ROW_LANES {
            let weights = weights.each_ref().map(|weights| weights[i as usize].of_lane(giver));
            for j in (0..other.columns / ROW_LANES).step_by(4) {
                let four = rows.at::<f32>(column_of_first_lane(i, 2), column_of_first_lane(j, 4));
                let four = four.load_vector::<4>();
                for (&weight, sums) in weights.iter().zip(sums) {
                    four.iter().zip(&sums[j as usize..]).for_each(|(&x, sum)| sum.add_product(weight, x));
                }
            }
        }
    });
}

fn tensor_dots(own: SharedTile, other: SharedTile, dots: &Quarters<Variable<f32>>) {
    let own = down_then_across(own.from(warp() * WARP_ROWS, constant(0)));
    let other = across_then_down(other);
    for column in (0..own.columns).step_by(16) {
        let a = load_matrices(own.at(0, column), false);
        for row in (0..ROWS).step_by(16) {
            let [top_left, top_right, bottom_left, bottom_right] =
                load_matrices(other.at(row, column), false);
            mma(DType::Bf16, a, [top_left, top_right], eight_columns(dots, row));
            mma(DType::Bf16, a, [bottom_left, bottom_right], eight_columns(dots, row + 8));
        }
    }
}

fn tensor_mix(other: SharedTile, weights: &Quarters<Value<f32>>, sums: &Quarters<Variable<f32>>) {
    let other = down_then_across(other);
    for row in (0..ROWS).step_by(16) {
        // The results of one `mma` lie just where the next wants its left operand.
        let ([a, b, c, d], [e, f, g, h]) = (eight_columns(weights, row), eight_columns(weights, row + 8));
        let a = [[a, b], [c, d], [e, f], [g, h]].map(to_bf16);
        for column in (0..other.columns).step_by(16) {
            let [top_left, bottom_left, top_right, bottom_right] = load_matrices(other.at(row, column), true);
            mma(DType::Bf16, a, [top_left, bottom_left], eight_columns(sums, column));
            mma(DType::Bf16, a, [top_right, bottom_right], eight_columns(sums, column + 8));
        }
    }
}

/// Points each lane at its row of the four 8 × 8 matrices that make a square of 16 × 16.
fn down_then_across(tile: SharedTile) -> SharedTile {
    tile.from(lane() % 16, lane() / 16 * 8)
}

/// The same, with the matrices in reading order. The two halves of an operand then arrive side by side.
fn across_then_down(tile: SharedTile) -> SharedTile {
    tile.from(lane() / 16 * 8 + lane() % 8, lane() / 8 % 2 * 8)
}

/// The thread's share of the `[16, 8]` that starts at this column.
fn eight_columns<T: Copy>([upper, lower]: &Quarters<T>, column: u32) -> [T; 4] {
    let i = (column / ROW_LANES) as usize;
    [upper[i], upper[i + 1], lower[i], lower[i + 1]]
}

fn to_bf16(pair: [Value<f32>; 2]) -> Value<u32> {
    narrow_pair(DType::Bf16, pair)
}
