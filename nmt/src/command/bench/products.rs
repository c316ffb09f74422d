//! The three products of a linear map in training, and the one of decoding.

use atumpan_autograd::Var;
use atumpan_autograd::fused::{Activation, linear};
use atumpan_nmt::Result;

use super::Bench;

/// `[tokens, inputs, outputs]` in `small` and `medium`: attention, feed-forward and logits.
const TRAINING: [[usize; 3]; 6] = [
    [2048, 256, 256],
    [2048, 256, 1024],
    [8192, 512, 512],
    [8192, 512, 2048],
    [8192, 2048, 512],
    [2048, 512, 8000],
];
/// For one hypothesis, and for 32 beams of 4, in `base`.
const DECODING: [[usize; 3]; 4] = [[1, 512, 32000], [128, 512, 512], [128, 2048, 512], [128, 512, 32000]];

pub fn run(bench: &Bench) -> Result<()> {
    let operands = |size: [usize; 3]| {
        let size @ [tokens, inputs, outputs] = bench.stopwatch.shrunk(size);
        let matrices =
            [[tokens, inputs], [outputs, inputs], [tokens, outputs]].map(|shape| bench.random(shape));
        (size, matrices, bench.flop(2.0 * (tokens * inputs * outputs) as f64))
    };
    for (size, [x, weight, upstream], work) in TRAINING.into_iter().filter(|_| bench.can_train).map(operands)
    {
        let products = [
            ("forward", &x, &weight.t()),
            ("input_gradient", &upstream, &weight),
            ("weight_gradient", &upstream.t(), &x),
        ];
        for (name, a, b) in products {
            bench.time_kernel(name, &size, work, &mut || drop(a.matmul(b)))?;
        }
    }
    for (size, matrices, work) in DECODING.into_iter().map(operands) {
        let [x, weight, _] = matrices.map(Var::constant);
        bench.time_kernel("decoding", &size, work, &mut || {
            drop(linear(&x, &weight, None, Activation::Identity))
        })?;
    }
    Ok(())
}
