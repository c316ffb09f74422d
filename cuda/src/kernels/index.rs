#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn gather(gpu: &Gpu, x: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
    todo!()
}

pub fn scatter(gpu: &Gpu, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, out: &Tensor) {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
