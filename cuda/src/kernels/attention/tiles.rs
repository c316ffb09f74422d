//! How a block walks over the partners of its rows.
//!
//! A block owns 32 consecutive rows, whatever sentences they are from, and each row has a range of partners:
//! the keys that a query sees, or the queries that see a key. The block brings partners into shared memory
//! 32 at a time. So each lane can keep one row's range, and one `u32` can say which rows of a tile count.

use std::array;

use super::bias::Bias;
use super::head::{Columns, Head, Matrix, load_range};
use super::products::{
    Cores, Quarters, SharedTile, WARP_ROWS, column_of_first_lane, own_column, own_rows, zeros,
};
use crate::ptx::*;

/// The rows of a tile.
pub const ROWS: u32 = WARP;
/// The threads of a block.
pub const THREADS: u32 = ROWS / WARP_ROWS * WARP;
/// Stands for the next partner when there is none.
const NO_MORE: u32 = u32::MAX;

/// Some of the 32 rows from `first` on.
#[derive(Clone, Copy)]
pub struct RowSet {
    pub first: Value<u32>,
    bits: Value<u32>,
}

impl RowSet {
    /// Whether the row `first + offset` is among them.
    pub fn has(self, offset: impl Into<Value<u32>>) -> Value<bool> {
        !(self.bits & (constant(1u32) << offset)).eq(0)
    }

    /// Those from `first + offset` on. A thread that starts at its own row can then ask with constants.
    fn skip(self, offset: Value<u32>) -> Self {
        Self { first: self.first + offset, bits: self.bits >> offset }
    }
}

/// A matrix, with room for 32 of its rows.
#[derive(Clone, Copy)]
pub struct Tile {
    matrix: Matrix,
    shared: SharedTile,
}

/// One tile of partners.
pub struct Step {
    /// The partners of any of the block's rows. The tile's other rows are zeros.
    pub partners: RowSet,
    /// The partners of each of the thread's two rows, from its first column on.
    of_own_rows: [RowSet; 2],
}

impl Step {
    /// Whether the thread's dot product `[row][i]` is one of partners.
    pub fn is_paired(&self, row: usize, i: usize) -> Value<bool> {
        self.of_own_rows[row].has(column_of_first_lane(i as u32, 2))
    }
}

/// A block's own rows.
pub struct Block {
    pub head: Head,
    /// Those that have partners.
    pub own: RowSet,
    pub bias: Option<Bias>,
    cores: Cores,
    /// The partners of the row `own.first + lane`.
    range: [Value<u32>; 2],
    /// The rows of the whole matrix.
    rows: Value<u32>,
}

impl Block {
    /// Declares the table of ranges, which may be shorter than the matrix.
    pub fn declare(head: Head, cores: Cores, biased: bool) -> Self {
        let bias = biased.then(|| Bias::declare(head));
        let (table, listed) = (input("ranges"), parameter::<u32>("listed_rows"));
        let (rows, first) = (parameter("rows"), head.place * ROWS);
        let row = first + lane();
        let [start, end] = load_range(table, row, row.lt(listed));
        Self {
            head,
            own: RowSet { first, bits: start.lt(end).ballot() },
            bias,
            cores,
            range: [start, end],
            rows,
        }
    }

    /// If so, rows are staged once for all products. If not, each product stages the parts that it needs.
    fn holds_whole_head(&self) -> bool {
        self.head.columns != Columns::Any
    }

    /// Room for partners.
    pub fn tiles<const N: usize>(&self, matrices: [Matrix; N]) -> [Tile; N] {
        matrices.map(|matrix| Tile { matrix, shared: SharedTile::new(self.cores, self.head.columns.count()) })
    }

    /// The block's own rows of these matrices.
    pub fn own_tiles<const N: usize>(&self, matrices: [Matrix; N]) -> [Tile; N] {
        let tiles = self.tiles(matrices);
        if self.holds_whole_head() {
            self.stage(&tiles.map(|tile| (tile, self.own)), self.head.part);
        }
        tiles
    }

    /// Fills `tiles` with each 32 partners in turn, and runs `body` on them.
    pub fn walk(&self, tiles: [Tile; 2], body: impl FnOnce(&Step)) {
        let [start, end] = self.range;
        let first_partner_from = |row: Value<u32>| {
            let next = start.max(row);
            next.lt(end).select(next, NO_MORE).warp_reduce(WARP, Value::min)
        };
        let next = variable(first_partner_from(constant(0)));
        let step = || {
            let first = next.get();
            // A shift by 32 or more gives 0, and the difference then wraps round to the right bits.
            let bit_of = |row: Value<u32>| constant(1u32) << (row.max(first) - first);
            let of_row = bit_of(end) - bit_of(start);
            let partners = RowSet { first, bits: of_row.warp_reduce(WARP, |a, b| a | b) };
            if self.holds_whole_head() {
                self.stage(&tiles.map(|tile| (tile, partners)), self.head.part);
            }

            // A warp with no partner here sits the step out, unless the products need it for staging.
            let has_work =
                in_any_lane(of_row.gt(0) & (lane() / WARP_ROWS).eq(warp())) | !self.holds_whole_head();
            when(has_work, || {
                let of_own_row = |row| RowSet { first, bits: of_row.of_lane(row) }.skip(own_column(0, 2));
                body(&Step { partners, of_own_rows: own_rows().map(of_own_row) });
            });
            next.set(first_partner_from(first + ROWS));
        };
        repeat_while(|| in_any_lane(next.get().lt(NO_MORE)), step);
    }

    /// `own·partnersᵀ`, over the whole head.
    pub fn dots(&self, own: Tile, partners: Tile, step: &Step) -> Quarters<Value<f32>> {
        let dots = zeros(ROWS);
        self.head.for_each_part(|part| {
            if !self.holds_whole_head() {
                self.stage(&[(own, self.own), (partners, step.partners)], part);
            }
            own.shared.add_dots(partners.shared, &dots);
        });
        dots.map(|dots| dots.into_iter().map(Variable::get).collect())
    }

    /// `sums += weights·partners`, for the block's part of the head.
    pub fn mix(
        &self,
        weights: &Quarters<Value<f32>>,
        partners: Tile,
        step: &Step,
        sums: &Quarters<Variable<f32>>,
    ) {
        if !self.holds_whole_head() {
            self.stage(&[(partners, step.partners)], self.head.part);
        }
        partners.shared.mix(weights, sums);
    }

    /// Copies rows from global to shared memory. Neighbouring threads read neighbouring columns.
    fn stage(&self, tiles: &[(Tile, RowSet)], part: Value<u32>) {
        comment("stage tiles in shared memory");
        let columns = self.head.columns.count();
        let (group, column) = (thread() / (columns / 4), thread() % (columns / 4) * 4);
        // Several narrow rows are stored at once. Spread evenly over eight rows, they share no bank.
        let together = (32 * self.cores.per_word() / columns).max(1);
        let first_row = group / 8 * 8 + group % together * (8 / together) + group % 8 / together;

        let mut copies = Vec::new();
        for &(tile, rows) in tiles {
            let (corner, rows) = (tile.shared.from(first_row, column), rows.skip(first_row));
            let own = (0..ROWS).step_by((THREADS * 4 / columns) as usize);
            copies.extend(own.map(|row| (tile.matrix, rows, corner, row)));
        }
        // A batch of loads starts before the first store waits for one. Wide sums leave fewer registers for it.
        for batch in copies.chunks(if columns > 64 { 8 } else { 16 }) {
            let load = |&(matrix, rows, corner, row): &(Matrix, RowSet, SharedTile, u32)| {
                (corner, row, matrix.load([rows.first + row, part + column], rows.has(row)))
            };
            let loaded: Vec<_> = batch.iter().map(load).collect();
            barrier();
            loaded.into_iter().for_each(|(corner, row, four)| corner.store(row, four));
        }
        barrier();
    }

    /// Writes the block's rows of `out`: mixed `sums` times each row's factor, or zeros where it has no partner.
    pub fn store(&self, out: Pointer<f32>, sums: &Quarters<Variable<f32>>, factors: [Value<f32>; 2]) {
        match self.cores {
            Cores::Plain => self.store_runs::<4>(out, sums, factors),
            Cores::Tensor => self.store_runs::<2>(out, sums, factors),
        }
    }

    fn store_runs<const RUN: usize>(
        &self,
        out: Pointer<f32>,
        sums: &Quarters<Variable<f32>>,
        factors: [Value<f32>; 2],
    ) {
        for ((offset, sums), factor) in own_rows().into_iter().zip(sums).zip(factors) {
            let (row, has_partners) = (self.own.first + offset, self.own.has(offset));
            for i in (0..sums.len()).step_by(RUN) {
                let run: [_; RUN] = array::from_fn(|j| has_partners.select(sums[i + j].get() * factor, 0.0));
                self.head.store(out, [row, own_column(i as u32, RUN as u32)], row.lt(self.rows), run);
            }
        }
    }
}

/// A vote. It also shows the compiler that the whole warp takes a branch together.
fn in_any_lane(condition: Value<bool>) -> Value<bool> {
    condition.ballot().gt(0)
}
