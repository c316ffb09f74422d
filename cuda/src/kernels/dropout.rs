#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn apply(gpu: &Gpu, x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
