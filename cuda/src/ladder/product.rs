//! The ladder of the matrix product: `out = a·b` for `a: [rows, depth]` and `b: [depth, columns]`.

use atumpan_tensor::testing::exact_in;
use atumpan_tensor::{DType, Device, Precision, Rng, Tensor};

use super::{Ladder, Rung};
use crate::kernels::{Kernel, Variants, product};
use crate::ptx::*;
use crate::{Gpu, arguments};

pub const LADDER: Ladder = Ladder {
    name: "product",
    rungs: &[
        Rung {
            name: NAIVE.name,
            lesson: "One thread makes one element, and a warp goes down a column, so each lane reads its own row.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| NAIVE.run(gpu, inputs),
        },
        Rung {
            name: COALESCED.name,
            lesson: "A warp goes along a row instead, so that its reads are neighbours and need few transactions.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| COALESCED.run(gpu, inputs),
        },
        Rung {
            name: SHARED_TILES.name,
            lesson: "A block copies tiles to shared memory, so that one read of global memory serves 32 threads.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| SHARED_TILES.run(gpu, inputs),
        },
        Rung {
            name: "product_4_register_tiles",
            lesson: "A thread makes up to 8 × 8 elements, so that one read of shared memory serves 8 of them.",
            oldest_target: Target::Sm61,
            run: |gpu, inputs| product::in_precision(gpu, Precision::F32, &inputs[0], &inputs[1]),
        },
        Rung {
            name: "product_5_tensor_cores",
            lesson: "Operands are bf16, so that one instruction of a warp does 2,048 multiplications, not 32.",
            oldest_target: Target::Sm80,
            run: |gpu, inputs| product::in_precision(gpu, Precision::Bf16, &inputs[0], &inputs[1]),
        },
    ],
    inputs,
    definition: |inputs| inputs[0].matmul(&inputs[1]),
    benchmark_size: [4096, 2048, 2048],
    work: |size| (2e-9 * size.map(|size| size as f64).iter().product::<f64>(), "GFLOP"),
};

/// A block makes a tile of this side, with a thread for each element.
const SIDE: u32 = WARP;

const NAIVE: Simple =
    Simple { name: "product_1_naive", body: |product| dot_product(product, [lane(), warp()]) };
const COALESCED: Simple =
    Simple { name: "product_2_coalesced", body: |product| dot_product(product, [warp(), lane()]) };
const SHARED_TILES: Simple = Simple { name: "product_3_shared_tiles", body: shared_tiles };

/// The first two rungs differ only in which element of the tile a thread takes.
fn dot_product(Product { a, b, out, rows, depth, columns }: Product, [y, x]: [Value<u32>; 2]) {
    let (row, column) = (block(0) * SIDE + y, block(1) * SIDE + x);
    return_if(row.ge(rows) | column.ge(columns));
    let sum = variable(0f32);
    for_range(0u32, depth, 1u32, |k| {
        sum.add_product(a.at(row * depth + k).load(), b.at(k * columns + column).load());
    });
    out.at(row * columns + column).store(sum.get());
}

fn shared_tiles(Product { a, b, out, rows, depth, columns }: Product) {
    let (y, x) = (warp(), lane());
    let (row, column) = (block(0) * SIDE + y, block(1) * SIDE + x);
    let (a_tile, b_tile) = (shared::<f32>(SIDE * SIDE), shared::<f32>(SIDE * SIDE));
    let sum = variable(0f32);
    for_range(0u32, depth, SIDE, |k| {
        comment("each thread copies one element of each tile, or a zero past the edge");
        let (a_column, b_row) = (k + x, k + y);
        let from_a = a.at(row * depth + a_column).load_if(row.lt(rows) & a_column.lt(depth), 0.0);
        let from_b = b.at(b_row * columns + column).load_if(b_row.lt(depth) & column.lt(columns), 0.0);
        a_tile.at(thread()).store(from_a);
        b_tile.at(thread()).store(from_b);
        barrier();
        let (my_row, my_column) = (a_tile.at(y * SIDE), b_tile.at(x));
        for i in 0..SIDE {
            sum.add_product(my_row.at(i).load(), my_column.at(i * SIDE).load());
        }
        comment("no thread may overwrite the tiles while another reads them");
        barrier();
    });
    out.at(row * columns + column).store_if(row.lt(rows) & column.lt(columns), sum.get());
}

/// The parameters of the lower rungs. The matrices are contiguous.
struct Product {
    a: Pointer<f32>,
    b: Pointer<f32>,
    out: Pointer<f32>,
    rows: Value<u32>,
    depth: Value<u32>,
    columns: Value<u32>,
}

/// The kernel of a lower rung.
struct Simple {
    name: &'static str,
    body: fn(Product),
}

impl Kernel for Simple {
    fn name(&self) -> String {
        self.name.into()
    }

    fn threads(&self) -> u32 {
        SIDE * SIDE
    }

    fn body(&self) {
        let (a, b, out) = (input("a"), input("b"), output("out"));
        let [rows, depth, columns] = ["rows", "depth", "columns"].map(parameter);
        (self.body)(Product { a, b, out, rows, depth, columns });
    }
}

impl Simple {
    fn run(&self, gpu: &Gpu, inputs: &[Tensor]) -> Tensor {
        let (a, b) = (inputs[0].contiguous(), inputs[1].contiguous());
        let ([rows, depth], columns) = (a.dims(), b.size(1));
        let out = Tensor::empty([rows, columns], DType::F32, a.device());
        let grid = [rows, columns, 1].map(|size| size.div_ceil(SIDE as usize));
        gpu.launch(self, grid, &arguments![&a, &b, &out, rows, depth, columns]);
        out
    }
}

/// Numbers that bf16 holds exactly, so that all rungs agree.
fn inputs([rows, depth, columns]: [usize; 3], seed: u64, device: &Device) -> Vec<Tensor> {
    let rng = &mut Rng::with_seed(seed);
    let matrix = |shape| exact_in(Precision::Bf16, Tensor::normal(shape, 1.0, rng, device));
    [[rows, depth], [depth, columns]].map(matrix).into()
}

pub fn variants() -> Variants {
    vec![Box::new(NAIVE), Box::new(COALESCED), Box::new(SHARED_TILES)]
}
