#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn forward(gpu: &Gpu, x: &Tensor, gain: &Tensor, bias: &Tensor, epsilon: f32) -> Tensor {
    todo!()
}

pub fn backward(gpu: &Gpu, upstream: &Tensor, x: &Tensor, gain: &Tensor, epsilon: f32) -> [Tensor; 3] {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
