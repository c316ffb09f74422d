//! The product in f32, for every card.
//!
//! Each thread keeps up to 8 × 8 sums in registers, so that 16 numbers from shared memory feed 64 multiplications.
//! Shared memory has two buffers: the next step's tiles are on their way while this step's are multiplied.

use atumpan_tensor::Tensor;

use super::epilogue::{Epilogue, Sums};
use super::operand::{Operand, Source, TRANSPOSITIONS, transposition_name};
use super::tiling::{self, RESIDENT_BLOCKS, Share, Tile};
use crate::Gpu;
use crate::kernels::{Kernel, Variants};
use crate::ptx::*;

/// Both have four numbers for each of the 256 threads.
const TILES: [Tile; 2] = [Tile { side: 128, step: 8 }, Tile { side: 64, step: 16 }];

/// The threads form a square of 16 × 16. Each has 4 × 4 sums in every patch of this side.
const PATCH: u32 = 64;

pub fn multiply(gpu: &Gpu, operands: [&Operand; 2], epilogue: Epilogue, out: &Tensor) {
    let transposed = operands.map(|operand| operand.transposed);
    let vectors = operands.iter().all(|operand| operand.is_aligned());
    tiling::launch(gpu, TILES, |tile| RegisterTiles { tile, transposed, vectors }, operands, epilogue, out);
}

struct RegisterTiles {
    tile: Tile,
    transposed: [bool; 2],
    /// Whether one load from global memory can take four numbers.
    vectors: bool,
}

impl Kernel for RegisterTiles {
    fn name(&self) -> String {
        let loads = if self.vectors { "" } else { "_unaligned" };
        format!("product_f32_{}_{}{loads}", transposition_name(self.transposed), self.tile)
    }

    fn body(&self) {
        // Single loads have more bounds to keep than the registers of two blocks can take.
        resident_blocks(if self.vectors { RESIDENT_BLOCKS } else { 1 });
        let Tile { side, step } = self.tile;
        let Share { operands, corner, start, end, destination } = Share::declare(self.tile, self.transposed);
        let place = [thread() / 16 * 4, thread() % 16 * 4];
        let patches = (0..side).step_by(PATCH as usize);
        let offsets: Vec<_> = patches.clone().flat_map(|patch| patch..patch + 4).collect();
        let sums = Sums::zeros([0, 1].map(|i| corner[i] + place[i]), offsets.clone(), offsets);

        // For each operand, [2 buffers, step, pitch].
        let buffer_size = step * self.pitch();
        let tiles = [(); 2].map(|()| shared::<f32>(2 * buffer_size));
        let buffer = variable(0u32);
        let fetch = |k| operands.each_ref().map(|operand| self.fetch(operand, k));
        let publish = |fetched: [_; 2]| {
            (0..2).for_each(|i| self.put(&operands[i], fetched[i], tiles[i].at(buffer.get())));
            barrier();
        };

        publish(fetch(start));
        for_range(start, end, step, |k| {
            comment("start to fetch the next step");
            let fetched = fetch(k + step);

            comment("add an outer product for each depth of this step");
            let mine = [0, 1].map(|i| tiles[i].at(buffer.get() + place[i]));
            for depth in 0..step {
                let [a, b] = mine.map(|tile| {
                    let run = |patch| tile.at(depth * self.pitch() + patch).load_vector::<4>();
                    patches.clone().flat_map(run).collect::<Vec<_>>()
                });
                for (row, &a) in sums.values.iter().zip(&a) {
                    row.iter().zip(&b).for_each(|(sum, &b)| sum.add_product(a, b));
                }
            }

            comment("fill the other buffer, which no thread has read since the last barrier");
            buffer.update(|buffer| buffer ^ buffer_size);
            publish(fetched);
        });
        destination.write::<4>(&sums);
    }
}

impl RegisterTiles {
    /// The length of a row of shared memory. The extra 4 put rows that are 4 apart in opposite halves of the banks.
    fn pitch(&self) -> u32 {
        self.tile.side + 4
    }

    /// The `[line, position]` of the four neighbours that this thread moves to shared memory.
    fn moved(&self, operand: &Source<f32>) -> [Value<u32>; 2] {
        let (side, pair) = (self.tile.side, thread() / 2);
        if operand.transposed {
            [thread() / (side / 4), thread() % (side / 4) * 4]
        } else {
            // Two threads read a 32-byte sector, so a warp writes to 16 columns of two rows that are 4 apart.
            [pair % side, pair / side * 8 + thread() % 2 * 4]
        }
    }

    /// This thread's part of the tile at depth `k`, with zeros outside the operand.
    fn fetch(&self, operand: &Source<f32>, k: Value<u32>) -> [Value<f32>; 4] {
        let [line, position] = self.moved(operand);
        let (first, inside) = operand.locate(k, [line, position]);
        if self.vectors {
            return first.load_vector_if(inside, 0.0);
        }
        [0u32, 1, 2, 3].map(|i| first.at(i).load_if(operand.locate(k, [line, position + i]).1, 0.0))
    }

    /// Writes that part to `tile: [step, pitch]`.
    fn put(&self, operand: &Source<f32>, values: [Value<f32>; 4], tile: Pointer<f32>) {
        let [line, position] = self.moved(operand);
        if operand.transposed {
            return tile.at(line * self.pitch() + position).store_vector(values);
        }
        let first = tile.at(position * self.pitch() + line);
        (0u32..).zip(values).for_each(|(i, value)| first.at(i * self.pitch()).store(value));
    }
}

pub fn variants() -> Variants {
    let mut variants = Variants::new();
    for tile in TILES {
        for transposed in TRANSPOSITIONS {
            for vectors in [true, false] {
                variants.push(Box::new(RegisterTiles { tile, transposed, vectors }));
            }
        }
    }
    variants
}
