//! x·Wᵀ for the few rows of decoding, where the time goes into reading the weights.
//!
//! A weight is used once by a block, so it goes straight to a register. Narrow tiles give even a small layer many
//! blocks. The warps of a block share the depth, and add up their sums at the end.

use atumpan_tensor::{DType, Tensor};

use super::epilogue::{Destination, Epilogue, Sums};
use super::operand::{Operand, Source};
use crate::kernels::{Kernel, Variants};
use crate::ptx::*;
use crate::{Card, Gpu, arguments};

const WARPS: u32 = 8;

/// The depth that a warp reads at once: four lanes take four numbers each, from each of eight lines.
const SLICE: u32 = 16;

/// The slices that a warp takes in a row, so that several loads are on their way.
const SLICES: u32 = 4;

/// Up to this many rows and multiplications, reading the weights again for every 16 rows spares the two launches
/// that would round the input and add up splits.
const MOST_BF16_ROWS: usize = 160;
const MOST_BF16_WORK: usize = 160 * 512 * 2048;

const F32_SHORT: FewRows = FewRows { weights: DType::F32, rows: 4, columns: 8 };
const F32_TALL: FewRows = FewRows { weights: DType::F32, rows: 16, columns: 8 };
const BF16_NARROW: FewRows = FewRows { weights: DType::Bf16, rows: 16, columns: 8 };
const BF16_WIDE: FewRows = FewRows { weights: DType::Bf16, rows: 16, columns: 32 };

/// The input is f32. With bf16 weights, the kernel rounds it.
#[derive(PartialEq)]
pub struct FewRows {
    weights: DType,
    /// The tile of a block.
    rows: u32,
    columns: u32,
}

/// The variant for these operands, if they suit one.
pub fn choose(card: &Card, x: &Operand, weights: &Operand) -> Option<FewRows> {
    let is_plain = |operand: &Operand| !operand.transposed && operand.is_aligned();
    if x.stored.dtype() != DType::F32 || !is_plain(x) || !is_plain(weights) {
        return None;
    }
    let ([batch, rows, depth], columns) = (x.stored.dims(), weights.stored.size(1));
    let is_small = rows <= MOST_BF16_ROWS && rows * columns * depth <= MOST_BF16_WORK;
    let wide_blocks: usize = BF16_WIDE.grid([batch, rows, columns]).iter().product();
    match weights.stored.dtype() {
        DType::F32 => [F32_SHORT, F32_TALL].into_iter().find(|kernel| rows <= kernel.rows as usize),
        _ if rows > BF16_WIDE.rows as usize && !is_small => None,
        _ if 2 * wide_blocks >= card.multiprocessors as usize => Some(BF16_WIDE),
        _ => Some(BF16_NARROW),
    }
}

impl Kernel for FewRows {
    fn name(&self) -> String {
        format!("product_{}_few_rows_{}x{}", self.weights, self.rows, self.columns)
    }

    fn threads(&self) -> u32 {
        WARPS * WARP
    }

    fn oldest_target(&self) -> Target {
        if self.weights == DType::F32 { Target::Sm61 } else { Target::Sm80 }
    }

    fn body(&self) {
        // Left to itself, the compiler saves registers by waiting for a few loads at a time. Only the tall
        // f32 tile has more loads than the registers of two blocks can take.
        if *self != F32_TALL {
            resident_blocks(2);
        }
        let (destination, depth) = (Destination::declare(block(2)), parameter::<u32>("depth"));
        let corner = [block(1) * self.rows, block(0) * self.columns];
        let x = Source::declare("x", false, corner[0], [destination.rows, depth]);
        let weight_ends = [destination.columns, depth];

        // [WARPS, rows, columns]
        let tile_size = self.rows * self.columns;
        let partials = shared::<f32>(WARPS * tile_size);
        let mine = partials.at(warp() * tile_size);
        if self.weights == DType::F32 {
            self.in_f32(&x, &Source::declare("weights", false, corner[1], weight_ends), depth, mine);
        } else {
            self.in_bf16(&x, &Source::declare("weights", false, corner[1], weight_ends), depth, mine);
        }
        barrier();

        comment("add up the warps in their order");
        for_range(thread(), tile_size, self.threads(), |i| {
            let sums =
                Sums::zeros([corner[0] + i / self.columns, corner[1] + i % self.columns], vec![0], vec![0]);
            let first = partials.at(i);
            (0..WARPS)
                .for_each(|warp| sums.values[0][0].update(|sum| sum + first.at(warp * tile_size).load()));
            destination.write::<1>(&sums);
        });
    }
}

impl FewRows {
    pub fn launch(&self, gpu: &Gpu, x: &Operand, weights: &Operand, epilogue: Epilogue, out: &Tensor) {
        let depth = arguments![x.depth()];
        let arguments = [&epilogue.arguments(out)[..], &depth, &x.arguments(), &weights.arguments()].concat();
        gpu.launch(self, self.grid(out.dims()), &arguments);
    }

    fn grid(&self, [batch, rows, columns]: [usize; 3]) -> [usize; 3] {
        [columns.div_ceil(self.columns as usize), rows.div_ceil(self.rows as usize), batch]
    }

    /// Four lanes share a column. Writes the warp's sums to `partials: [rows, 8]`.
    fn in_f32(&self, x: &Source<f32>, weights: &Source<f32>, depth: Value<u32>, partials: Pointer<f32>) {
        let sums: Vec<_> = (0..self.rows).map(|_| variable(0f32)).collect();
        for_slices(depth, |k| {
            let weights = load_four(weights, lane() / 4, k);
            for (row, sum) in (0..).zip(&sums) {
                let x = load_four(x, constant(row), k);
                x.into_iter().zip(weights).for_each(|(x, weight)| sum.add_product(x, weight));
            }
        });
        for (row, sum) in (0u32..).zip(sums) {
            let sum = sum.get().warp_reduce(4, |a, b| a + b);
            partials.at(lane() / 4).at(row * self.columns).store_if((lane() % 4).eq(0), sum);
        }
    }

    /// Writes the warp's sums to `partials: [16, columns]`.
    ///
    /// `mma` expects a lane to hold depths `2c`, `2c + 1`, `2c + 8` and `2c + 9`. Here it holds `4c` to `4c + 3` of
    /// both operands, which is one load of each and gives the same sum.
    fn in_bf16(&self, x: &Source<f32>, weights: &Source<u16>, depth: Value<u32>, partials: Pointer<f32>) {
        let eights = (0..self.columns).step_by(8);
        let sums: Vec<_> = eights.map(|column| (column, [0f32; 4].map(variable))).collect();
        for_slices(depth, |k| {
            let [upper, lower] = [0u32, 8].map(|row| {
                let [a, b, c, d] = load_four(x, lane() / 4 + row, k);
                [[a, b], [c, d]].map(|pair| narrow_pair(self.weights, pair))
            });
            for &(column, sums) in &sums {
                let (address, inside) = weights.locate(k, [lane() / 4 + column, lane() % 4 * 4]);
                let weights = address.cast::<u32>().load_vector_if(inside, 0);
                mma(self.weights, [upper[0], lower[0], upper[1], lower[1]], weights, sums);
            }
        });
        let first = partials.at(lane() / 4 * self.columns + lane() % 4 * 2);
        for (column, sums) in sums {
            let [a, b, c, d] = sums.map(Variable::get);
            first.at(column).store_vector([a, b]);
            first.at(8 * self.columns + column).store_vector([c, d]);
        }
    }
}

/// Calls `body` with the start of each of this warp's slices. The last few may lie past the depth.
fn for_slices(depth: Value<u32>, body: impl Fn(Value<u32>)) {
    for_range(warp() * (SLICES * SLICE), depth, WARPS * SLICES * SLICE, |k| {
        (0..SLICES).for_each(|slice| body(k + slice * SLICE));
    });
}

/// This lane's four numbers of a line, in the slice at depth `k`.
fn load_four(source: &Source<f32>, line: Value<u32>, k: Value<u32>) -> [Value<f32>; 4] {
    let (address, inside) = source.locate(k, [line, lane() % 4 * 4]);
    address.load_vector_if(inside, 0.0)
}

pub fn variants() -> Variants {
    vec![Box::new(F32_SHORT), Box::new(F32_TALL), Box::new(BF16_NARROW), Box::new(BF16_WIDE)]
}
