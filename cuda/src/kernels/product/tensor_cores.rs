//! The product on tensor cores, in bf16 or f16 with f32 sums.
//!
//! Each of four warps takes a quarter of the block's tile. Operands pass through a pipeline: `cp.async` brings
//! them to a stage of shared memory two steps ahead, and `ldmatrix` to registers one slice of 16 ahead of `mma`.

use atumpan_tensor::{DType, Tensor};

use super::epilogue::{Epilogue, Sums};
use super::operand::{Operand, Source, TRANSPOSITIONS, transposition_name};
use super::tiling::{self, RESIDENT_BLOCKS, Share, Tile};
use crate::Gpu;
use crate::kernels::{Kernel, Variants};
use crate::ptx::*;

/// The best comes first. Their stages take 96, 48 and 48 KiB.
const TILES: [Tile; 3] =
    [Tile { side: 128, step: 64 }, Tile { side: 128, step: 32 }, Tile { side: 64, step: 64 }];
const STAGES: u32 = 3;
const THREADS: u32 = 4 * WARP;

/// The numbers in 16 bytes: what one copy moves, and one row of an `ldmatrix`.
const CHUNK: u32 = 8;

/// A 16 × 16 piece of an operand, spread over a warp.
type Fragment = [Value<u32>; 4];

pub fn multiply(gpu: &Gpu, operands: [&Operand; 2], epilogue: Epilogue, out: &Tensor) {
    let (dtype, transposed) = (operands[0].stored.dtype(), operands.map(|operand| operand.transposed));
    let shared_bytes = |tile: &Tile| 2 * STAGES * tile.side * tile.step * dtype.size() as u32;
    let fits = |tile: &Tile| RESIDENT_BLOCKS * shared_bytes(tile) <= gpu.card().shared_bytes;
    let [larger @ .., smallest] = TILES;
    let tiles = larger.into_iter().filter(fits).chain([smallest]);
    tiling::launch(gpu, tiles, |tile| TensorCores { dtype, tile, transposed }, operands, epilogue, out);
}

struct TensorCores {
    dtype: DType,
    tile: Tile,
    transposed: [bool; 2],
}

impl Kernel for TensorCores {
    fn name(&self) -> String {
        format!("product_{}_{}_{}", self.dtype, transposition_name(self.transposed), self.tile)
    }

    fn threads(&self) -> u32 {
        THREADS
    }

    fn oldest_target(&self) -> Target {
        Target::Sm80
    }

    fn body(&self) {
        let Tile { side, step } = self.tile;
        let Share { operands, corner, start, end, destination } = Share::declare(self.tile, self.transposed);
        let stages = operands.map(|source| Stages::new(source, self.tile));

        // In each 8 × 8 of its warp's quarter, a lane has the sums of two neighbours.
        let quarter = [warp() / 2, warp() % 2].map(|half| half * (side / 2));
        let place = [lane() / 4, lane() % 4 * 2];
        let eights = (0..side / 2).step_by(8);
        let sums = Sums::zeros(
            [0, 1].map(|i| corner[i] + quarter[i] + place[i]),
            eights.clone().collect(),
            eights.flat_map(|column| [column, column + 1]).collect(),
        );

        // A fragment is four matrices of 8 × 8. `mma` takes those of `a` by outer half first, and of `b` by depth.
        let [first, second] = [lane() / 8 % 2 * 8, lane() / 16 * 8];
        let matrices = [[quarter[0] + first, second], [quarter[1] + second, first]];
        let load = |stage, depth| [0, 1].map(|i| stages[i].fragments(stage, matrices[i], depth));
        let copy = |stage, k| {
            stages.iter().for_each(|stages| stages.copy(stage, k));
            commit_copies();
        };
        let wait_for_oldest_stage = || {
            wait_for_copies(STAGES - 2);
            barrier();
        };

        comment("fill the pipeline");
        (0..STAGES - 1).for_each(|stage| copy(constant(stage), start + stage * step));
        wait_for_oldest_stage();
        let (reading, writing) = (variable(0u32), variable(STAGES - 1));
        let carried: Vec<_> = load(reading.get(), 0).concat().into_iter().map(|x| x.map(variable)).collect();

        for_range(start, end, step, |k| {
            for next_depth in (16..=step).step_by(16) {
                comment("load the next slice, and multiply this one");
                if next_depth == step {
                    wait_for_oldest_stage();
                    writing.set(reading.get());
                    reading.update(|stage| stage.eq(STAGES - 1).select(0u32, stage + 1));
                }
                let fragments: Vec<_> = carried.iter().map(|fragment| fragment.map(Variable::get)).collect();
                let next = load(reading.get(), next_depth % step).concat();
                carried.iter().flatten().zip(next.concat()).for_each(|(carried, next)| carried.set(next));
                if next_depth == 16 {
                    comment("refill the stage that the last step read");
                    copy(writing.get(), k + (STAGES - 1) * step);
                }
                let (a, b) = fragments.split_at(fragments.len() / 2);
                self.multiply_slice(a, b, &sums);
            }
        });
        // The last copies are zeros that nothing reads, but they must land before the block gives up its memory.
        wait_for_copies(0);
        destination.write::<2>(&sums);
    }
}

impl TensorCores {
    fn multiply_slice(&self, a: &[Fragment], b: &[Fragment], sums: &Sums) {
        for (&a, [upper, lower]) in a.iter().zip(sums.values.as_chunks().0) {
            for (j, &b) in (0..).step_by(2).zip(b.as_flattened().as_chunks().0) {
                mma(self.dtype, a, b, [upper[j], upper[j + 1], lower[j], lower[j + 1]]);
            }
        }
    }
}

/// An operand's tiles in shared memory, turned as in global memory: `[STAGES, lines, length]`.
struct Stages {
    source: Source<u16>,
    memory: Pointer<u16>,
    side: u32,
    lines: u32,
    length: u32,
}

impl Stages {
    fn new(source: Source<u16>, Tile { side, step }: Tile) -> Self {
        let [lines, length] = source.as_stored([side, step]);
        Self { source, memory: shared(STAGES * lines * length), side, lines, length }
    }

    /// The chunk at `[line, position]`. The banks hold 8 chunks side by side, and `ldmatrix` reads the same chunk
    /// of 8 lines. So each line has its chunks in another order, a swizzle, which repeats after 8 lines.
    fn chunk(&self, stage: Value<u32>, [line, position]: [Value<u32>; 2]) -> Pointer<u16> {
        let lines_side_by_side = (8 * CHUNK).div_ceil(self.length);
        let swizzled = position ^ (line % 8 / lines_side_by_side * CHUNK);
        self.memory.at(line * self.length + swizzled).at(stage * (self.lines * self.length))
    }

    /// Starts to copy the tile at depth `k`, with zeros outside the operand.
    fn copy(&self, stage: Value<u32>, k: Value<u32>) {
        let chunks = self.length / CHUNK;
        let [line, position] = [thread() / chunks, thread() % chunks * CHUNK];
        let to = self.chunk(stage, [line, position]);
        for down in (0..self.lines).step_by((THREADS / chunks) as usize) {
            let (from, inside) = self.source.locate(k, [line + down, position]);
            copy_async(to.at(down * self.length), from, inside.select(16u32, 0u32));
        }
    }

    /// The warp's fragments at one depth of a stage. `matrix` is the `[outer, depth]` of the 8 × 8, in the first
    /// fragment, for which this lane names a line.
    fn fragments(&self, stage: Value<u32>, matrix: [Value<u32>; 2], depth: u32) -> Vec<Fragment> {
        let [line, position] = self.source.as_stored(matrix);
        let fragment = |outer| {
            let [down, along] = self.source.as_stored([outer, depth]);
            let row = self.chunk(stage, [line + lane() % 8, position + along]).at(down * self.length);
            load_matrices(row, self.source.transposed)
        };
        (0..self.side / 2).step_by(16).map(fragment).collect()
    }
}

pub fn variants() -> Variants {
    let mut variants = Variants::new();
    for dtype in [DType::Bf16, DType::F16] {
        for tile in TILES {
            for transposed in TRANSPOSITIONS {
                variants.push(Box::new(TensorCores { dtype, tile, transposed }));
            }
        }
    }
    variants
}
