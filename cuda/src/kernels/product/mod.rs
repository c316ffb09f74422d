//! Matrix products.
//!
//! Every kernel here sees `a: [rows, depth]` and `b: [columns, depth]`, and sums along the depth of both. So one
//! piece of code reads either operand.

mod epilogue;
mod few_rows;
mod operand;
mod register_tiles;
mod tensor_cores;
mod tiling;

use atumpan_tensor::fused::Activation;
use atumpan_tensor::{DType, Precision, Tensor};

use self::epilogue::Epilogue;
use self::operand::Operand;
use crate::Gpu;
use crate::kernels::Variants;
use crate::kernels::elementwise::refuse_f64;
use crate::ptx::Target;

/// The most blocks along the last axis of a grid, which is the batch.
const MOST_MATRICES: usize = 65_535;

/// `out = a·b`, or `out += a·b`, over the last two axes.
pub fn matmul(gpu: &Gpu, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor) {
    if out.dtype() == DType::F64 {
        return refuse_f64(gpu, "matmul", out);
    }
    let epilogue = Epilogue { accumulate, ..Epilogue::NONE };
    if out.dtype() == DType::F32 && out.layout().is_contiguous() {
        return multiply(gpu, gpu.precision, a, &b.t(), epilogue, out);
    }
    let sums = Tensor::empty(out.shape(), DType::F32, out.device());
    if accumulate {
        sums.assign(out);
    }
    multiply(gpu, gpu.precision, a, &b.t(), epilogue, &sums);
    out.assign(&sums);
}

/// `activation(x·weightᵀ + bias)`. A rounded weight is kept whether or not it is `reused`, for the backward pass.
pub fn linear(
    gpu: &Gpu,
    x: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    activation: Activation,
    _reused: bool,
) -> Tensor {
    let bias = bias.map(Tensor::contiguous);
    let epilogue = Epilogue { bias: bias.as_ref(), activation, accumulate: false };
    new_product(gpu, gpu.precision, x, weight, epilogue)
}

/// `a·b` for two matrices, whatever the precision of the device. bf16 needs sm_80.
pub fn in_precision(gpu: &Gpu, precision: Precision, a: &Tensor, b: &Tensor) -> Tensor {
    new_product(gpu, precision, a, &b.t(), Epilogue::NONE)
}

fn new_product(gpu: &Gpu, precision: Precision, a: &Tensor, b: &Tensor, epilogue: Epilogue) -> Tensor {
    let out = Tensor::empty([a.size(0), b.size(0)], DType::F32, a.device());
    multiply(gpu, precision, a, b, epilogue, &out);
    out
}

/// Chooses the kernel for `a: […, rows, depth]`, `b: […, columns, depth]` and the contiguous f32
/// `out: […, rows, columns]`.
fn multiply(gpu: &Gpu, precision: Precision, a: &Tensor, b: &Tensor, epilogue: Epilogue, out: &Tensor) {
    if out.is_empty() {
        return;
    }
    let dtype = match a.dtype() {
        DType::F32 if precision == Precision::Bf16 => DType::Bf16,
        dtype if gpu.target() >= Target::Sm80 => dtype,
        _ => DType::F32,
    };
    let [a, b, out] = [a, b, out].map(with_one_batch_axis);
    for first in (0..out.size(0)).step_by(MOST_MATRICES) {
        let [a, b, out] = [&a, &b, &out].map(|x| x.slice(0, first..x.size(0).min(first + MOST_MATRICES)));
        let b = Operand::new(&b).readable_as(gpu, dtype);
        // x·Wᵀ, g·W and gᵀ·x have kernels. Training never needs the fourth case, so a copy makes it the first.
        let a = Some(Operand::new(&a))
            .filter(|a| b.transposed || !a.transposed)
            .unwrap_or_else(|| Operand::new(&a.copy()));

        if let Some(kernel) = few_rows::choose(gpu.card(), &a, &b) {
            kernel.launch(gpu, &a, &b, epilogue, &out);
        } else if dtype == DType::F32 {
            register_tiles::multiply(gpu, [&a.readable_as(gpu, dtype), &b], epilogue, &out);
        } else {
            tensor_cores::multiply(gpu, [&a.readable_as(gpu, dtype), &b], epilogue, &out);
        }
    }
}

fn with_one_batch_axis(x: &Tensor) -> Tensor {
    match x.shape() {
        [_, _, _] => x.clone(),
        [batch @ .., rows, columns] if !batch.is_empty() => {
            x.reshape([batch.iter().product(), *rows, *columns])
        }
        _ => x.unsqueeze(0),
    }
}

pub fn variants() -> Variants {
    let families = [register_tiles::variants, tensor_cores::variants, few_rows::variants, tiling::variants];
    families.into_iter().flat_map(|variants| variants()).collect()
}
