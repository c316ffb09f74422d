#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn matmul(gpu: &Gpu, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor) {
    todo!()
}

pub fn linear(
    gpu: &Gpu,
    x: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    activation: Activation,
    reused: bool,
) -> Tensor {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
