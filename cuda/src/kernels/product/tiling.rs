//! Shares a product among blocks. Each takes a square tile of the output, and all or a split of the depth.

use atumpan_tensor::{DType, Tensor};

use super::epilogue::{Destination, Epilogue, Sums};
use super::operand::{Operand, Source};
use crate::kernels::{Kernel, Variants};
use crate::ptx::*;
use crate::{Card, Gpu, arguments};

/// The kernels are made for a multiprocessor to hold this many blocks, so that one computes while another waits.
pub const RESIDENT_BLOCKS: u32 = 2;

/// Blocks go down a band of this many rows of tiles before they go across. Those that run together then share
/// their operands in the L2 cache.
const BAND: u32 = 8;

/// What a block multiplies at once: `[side, step]` of each operand.
#[derive(Clone, Copy)]
pub struct Tile {
    pub side: u32,
    pub step: u32,
}

impl std::fmt::Display for Tile {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{0}x{0}x{1}", self.side, self.step)
    }
}

/// A way to share one product.
struct Plan {
    tile: Tile,
    /// How many cover one matrix.
    tiles: usize,
    splits: usize,
    split_depth: usize,
    /// Whether most multiprocessors get a block, and no tile is mostly outside the output.
    is_efficient: bool,
}

impl Plan {
    fn new(card: &Card, tile: Tile, [batch, rows, columns]: [usize; 3], depth: usize) -> Self {
        let [side, step, multiprocessors] = [tile.side, tile.step, card.multiprocessors].map(|n| n as usize);
        let tiles = rows.div_ceil(side) * columns.div_ceil(side);
        let fills_card = |splits: usize| 4 * splits * batch * tiles >= 3 * multiprocessors;
        // Each split writes a whole tile of partial sums, so it has to be deep enough to be worth that.
        let most_splits = if fills_card(1) { 1 } else { depth / (side * side / 16) };
        let splits = (RESIDENT_BLOCKS as usize * multiprocessors / (batch * tiles)).min(most_splits).max(1);
        let split_depth = depth.div_ceil(splits).max(1).next_multiple_of(step);
        let splits = depth.div_ceil(split_depth).max(1);
        let is_efficient = fills_card(splits) && rows.min(columns) > side / 2;
        Self { tile, tiles, splits, split_depth, is_efficient }
    }
}

/// Launches `kernel` with the first of `tiles` that is efficient, or else with the last.
pub fn launch<K: Kernel>(
    gpu: &Gpu,
    tiles: impl IntoIterator<Item = Tile>,
    kernel: impl FnOnce(Tile) -> K,
    [a, b]: [&Operand; 2],
    epilogue: Epilogue,
    out: &Tensor,
) {
    let ([batch, rows, columns], depth) = (out.dims(), a.depth().min(b.depth()));
    let plans = tiles.into_iter().map(|tile| Plan::new(gpu.card(), tile, out.dims(), depth));
    let plan = plans.reduce(|best, next| if best.is_efficient { best } else { next });
    let Plan { tile, tiles, splits, split_depth, .. } = plan.expect("there is at least one tile");

    let run = |epilogue: Epilogue, out: &Tensor| {
        let depths = arguments![depth, split_depth];
        let arguments = [&epilogue.arguments(out)[..], &depths, &a.arguments(), &b.arguments()].concat();
        gpu.launch(&kernel(tile), [tiles, splits, batch], &arguments);
    };
    if splits == 1 {
        return run(epilogue, out);
    }
    let partials = Tensor::empty([splits, batch, rows, columns], DType::F32, out.device());
    run(Epilogue::NONE, &partials);
    let out = out.reshape([batch * rows, columns]);
    let arguments = [&epilogue.arguments(&out)[..], &arguments![&partials, splits]].concat();
    gpu.launch(&SumSplits, [out.len().div_ceil(SumSplits.threads() as usize), 1, 1], &arguments);
}

/// A block's share of the product.
pub struct Share<T> {
    pub operands: [Source<T>; 2],
    /// The `[row, column]` where its tile starts.
    pub corner: [Value<u32>; 2],
    /// Where its split of the depth starts and ends.
    pub start: Value<u32>,
    pub end: Value<u32>,
    pub destination: Destination,
}

impl<T: Scalar> Share<T> {
    /// Declares the parameters that [`launch`] passes. The grid is `[tiles, splits, batch]`.
    pub fn declare(tile: Tile, transposed: [bool; 2]) -> Self {
        let destination = Destination::declare(block(1).mul_add(blocks(2), block(2)));
        let (depth, split_depth) = (parameter::<u32>("depth"), parameter::<u32>("split_depth"));
        let start = block(1) * split_depth;
        let end = (start + split_depth).min(depth);

        let sizes = [destination.rows, destination.columns];
        let [down, across] = sizes.map(|size| (size + (tile.side - 1)) / tile.side);
        let top = block(0) / (across * BAND) * BAND;
        let (in_band, height) = (block(0) - top * across, (down - top).min(BAND));
        let corner = [top + in_band % height, in_band / height].map(|index| index * tile.side);

        let operands =
            [0, 1].map(|i| Source::declare(["a", "b"][i], transposed[i], corner[i], [sizes[i], end]));
        Self { operands, corner, start, end, destination }
    }
}

/// Adds up the splits in their order, which atomic additions would leave to chance. A thread takes one element.
struct SumSplits;

impl Kernel for SumSplits {
    fn name(&self) -> String {
        "product_sum_splits".into()
    }

    fn body(&self) {
        let destination = Destination::declare(constant(0));
        let (partials, splits) = (input::<f32>("partials"), parameter::<u32>("splits"));
        let (columns, count) = (destination.columns, destination.rows * destination.columns);
        let i = block(0) * self.threads() + thread();
        return_if(i.ge(count));

        let sums = Sums::zeros([i / columns, i % columns], vec![0], vec![0]);
        for_range(0u32, splits, 1u32, |split| {
            sums.values[0][0].update(|sum| sum + partials.at(split.mul_add(count, i)).load());
        });
        destination.write::<1>(&sums);
    }
}

pub fn variants() -> Variants {
    vec![Box::new(SumSplits)]
}
