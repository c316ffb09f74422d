#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn forward(gpu: &Gpu, qkv: [&Tensor; 3], heads: usize, pattern: &AttentionPattern) -> Tensor {
    todo!()
}

pub fn backward(
    gpu: &Gpu,
    upstream: &Tensor,
    qkv: [&Tensor; 3],
    heads: usize,
    pattern: &AttentionPattern,
) -> [Tensor; 3] {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
