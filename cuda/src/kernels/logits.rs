#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn top_k(gpu: &Gpu, x: &Tensor, out: &Tensor) {
    todo!()
}

pub fn cross_entropy(
    gpu: &Gpu,
    logits: &Tensor,
    labels: &Tensor,
    weights: &Tensor,
    smoothing: f32,
) -> Tensor {
    todo!()
}

pub fn log_softmax_top_k(gpu: &Gpu, logits: &Tensor, k: usize) -> (Tensor, Tensor) {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
