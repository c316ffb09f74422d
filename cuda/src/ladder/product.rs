//! The ladder of the matrix product.

use atumpan_tensor::testing::exact_in;
use atumpan_tensor::{Device, Precision, Rng, Tensor};

use super::Ladder;
use crate::kernels::Variants;

pub const LADDER: Ladder = Ladder {
    name: "product",
    rungs: &[],
    inputs,
    definition: |inputs| inputs[0].matmul(&inputs[1]),
    benchmark_size: [4096, 2048, 2048],
    work: |size| (2e-9 * size.map(|size| size as f64).iter().product::<f64>(), "GFLOP"),
};

/// `a: [rows, depth]` and `b: [depth, columns]`, of numbers that bf16 holds exactly, so that all rungs agree.
fn inputs([rows, depth, columns]: [usize; 3], seed: u64, device: &Device) -> Vec<Tensor> {
    let rng = &mut Rng::with_seed(seed);
    let matrix = |shape| exact_in(Precision::Bf16, Tensor::normal(shape, 1.0, rng, device));
    [[rows, depth], [depth, columns]].map(matrix).into()
}

pub fn variants() -> Variants {
    Vec::new()
}
