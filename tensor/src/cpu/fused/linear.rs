//! A linear map: the product, with its weights packed once if they will be used again.

use std::sync::Arc;

use crate::Tensor;
use crate::cpu::gemm::{Epilogue, Gemm, MOST_INT8_DEPTH, Matrix, MatrixMut, Right, Word, readable};
use crate::cpu::{Cpu, dense};
use crate::host::{self, Block};

/// Calls `work` with the operands of `x·weightᵀ`, in the form that the kernels want.
pub fn with_operands<R>(
    cpu: &Cpu,
    x: &Tensor,
    weight: &Tensor,
    reused: bool,
    work: impl FnOnce(Gemm, Matrix, Right) -> R,
) -> R {
    if cpu.int8 && reused && x.size(1) <= MOST_INT8_DEPTH {
        let gemm = Gemm::new(cpu.isa, Word::Int8);
        let inputs = gemm.quantize(&host::read(&dense(x)), x.dims(), false);
        return work(gemm, inputs.matrix(), Right::Packed(quantized(gemm, &dense(weight)).as_slice()));
    }
    let (gemm, x, weight) = (Gemm::new(cpu.isa, cpu.precision), readable(x), readable(&weight.t()));
    let (left, right) = (host::read(&x), host::read(&weight));
    let b = Matrix::of(&weight, &right, 0);
    let packed = reused.then(|| host::rearranged(&weight, || gemm.pack_whole(b)));
    work(
        gemm,
        Matrix::of(&x, &left, 0),
        packed.as_ref().map_or(Right::Plain(b), |packed| Right::Packed(packed.as_slice())),
    )
}

fn quantized(gemm: Gemm, weight: &Tensor) -> Arc<Block> {
    let numbers = host::read(weight);
    // Kept under a view with a third axis, so that it cannot be taken for weights that are packed as floats.
    host::rearranged(&weight.unsqueeze(0), || {
        gemm.pack_whole(gemm.quantize(&numbers, weight.dims(), true).matrix().t())
    })
}

pub fn forward(cpu: &Cpu, x: &Tensor, weight: &Tensor, epilogue: Epilogue, reused: bool) -> Tensor {
    let (rows, outputs) = (x.size(0), weight.size(0));
    let out = x.empty_like(&[rows, outputs]);
    with_operands(cpu, x, weight, reused, |gemm, a, b| {
        gemm.parallel(a, b, MatrixMut::new(&mut host::write(&out), rows, outputs, outputs), epilogue);
    });
    out
}
