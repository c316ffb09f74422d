//! A bias on each score that depends on the distance from query to key, and its gradient.

use super::head::Head;
use super::products::{Quarters, WARP_ROWS, own_column};
use super::tiles::{Block, ROWS, Step};
use crate::ptx::*;

/// One head's row of a `[heads, 2·reach + 1]` table.
#[derive(Clone, Copy)]
pub struct Bias {
    row: Pointer<f32>,
    reach: Value<u32>,
}

impl Bias {
    pub fn declare(head: Head) -> Self {
        let (table, reach) = (input::<f32>("bias"), parameter::<u32>("reach"));
        Self { row: table.at(head.index * reach.mul_add(2, 1)), reach }
    }

    /// `own_key` is where the query's own token is among the keys.
    fn column(self, own_key: Value<u32>, key: Value<u32>) -> Value<u32> {
        ((key + self.reach).max(own_key) - own_key).min(self.reach * 2)
    }

    /// 0 if it is not `wanted`.
    pub fn between(self, own_key: Value<u32>, key: Value<u32>, wanted: Value<bool>) -> Value<f32> {
        self.row.at(self.column(own_key, key)).load_if(wanted, 0.0)
    }
}

/// Each warp sums the gradients of its scores by distance, in a row of its own, so the order is fixed.
/// The rows are `[tiles, warps, heads, 2·reach + 1]`, and start as zeros.
pub struct BiasGradient {
    bias: Bias,
    sums: Pointer<f32>,
    /// The warp's `[WARP_ROWS, ROWS]` gradients of one step.
    pairs: Pointer<f32>,
}

/// A spare number after each row spreads a column over the banks.
const STRIDE: u32 = ROWS + 1;

impl BiasGradient {
    pub fn declare(bias: Bias, head: Head) -> Self {
        let row = head.place.mul_add(ROWS / WARP_ROWS, warp()).mul_add(head.heads, head.index);
        Self {
            bias,
            sums: output::<f32>("d_bias").at(row * bias.reach.mul_add(2, 1)),
            pairs: shared::<f32>(ROWS * STRIDE).at(warp() * (WARP_ROWS * STRIDE)),
        }
    }

    pub fn add(&self, d_scores: &Quarters<Value<f32>>, block: &Block, step: &Step) {
        comment("the bias's gradient: pairs on one diagonal are at one distance");
        for (half, d_scores) in d_scores.iter().enumerate() {
            let row = self.pairs.at((lane() / 4 + half as u32 * 8) * STRIDE);
            for (i, &d_score) in d_scores.iter().enumerate() {
                // An unused row holds NaN.
                row.at(own_column(i as u32, 2)).store(step.is_paired(half, i).select::<f32>(d_score, 0.0));
            }
        }
        warp_barrier();

        let (last_query, last) =
            (block.own.first + warp() * WARP_ROWS + (WARP_ROWS - 1), self.bias.reach * 2);
        let (ends, is_writer) = ([0.0; 2].map(variable::<f32>), block.head.part.eq(0));
        let add_to = |column: Value<u32>, wanted: Value<bool>, sum: Value<f32>| {
            let (place, wanted) = (self.sums.at(column), wanted & is_writer);
            place.store_if(wanted, place.load_if(wanted, 0.0) + sum);
        };
        // A diagonal is numbered by the column in which it meets the last row.
        for_range(0, ROWS + WARP_ROWS, WARP, |first| {
            let (diagonal, sum) = (first + lane(), variable::<f32>(0.0));
            for_range(0, WARP_ROWS, 1, |rows_up| {
                // Left of the tile, the difference wraps round to a large number.
                let (row, column) = (constant(WARP_ROWS - 1) - rows_up, diagonal - rows_up);
                let pair = self.pairs.at(row * STRIDE + column.min(ROWS)).load_if(column.lt(ROWS), 0.0);
                sum.update(|sum| sum + pair);
            });
            let column = self.bias.column(last_query, step.partners.first + diagonal);
            let at_end = [column.eq(0), column.eq(last) & column.gt(0)];
            add_to(column, !(at_end[0] | at_end[1]), sum.get());
            for (end, at_end) in ends.iter().zip(at_end) {
                end.update(|end| end + at_end.select::<f32>(sum.get(), 0.0));
            }
        });
        // Many diagonals can share the first or the last column.
        for (column, end) in [constant(0), last].into_iter().zip(ends) {
            add_to(column, lane().eq(0), end.get().warp_reduce(WARP, |a, b| a + b));
        }
        warp_barrier();
    }
}
