#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn step(gpu: &Gpu, settings: &Tensor, gradient: &Tensor, state: [&Tensor; 3]) {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
