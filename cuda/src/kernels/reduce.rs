#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn along(gpu: &Gpu, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
