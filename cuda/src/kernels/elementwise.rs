#![allow(unused)]
use crate::{Gpu, kernels::Variants};
use atumpan_tensor::{Tensor, backend::*, fused::*};

pub fn fill(gpu: &Gpu, value: f64, out: &Tensor) {
    todo!()
}

pub fn copy(gpu: &Gpu, x: &Tensor, out: &Tensor) {
    todo!()
}

pub fn unary(gpu: &Gpu, op: UnaryOp, x: &Tensor, out: &Tensor) {
    todo!()
}

pub fn binary(gpu: &Gpu, op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor) {
    todo!()
}

pub fn update(gpu: &Gpu, op: BinaryOp, x: &Tensor, out: &Tensor) {
    todo!()
}

pub fn select(gpu: &Gpu, condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor) {
    todo!()
}

pub fn variants() -> Variants {
    Vec::new()
}
