//! Dropout and the residual sum, with the mask computed on the way.

use atumpan_tensor::Tensor;
use atumpan_tensor::formulas::hash;
use atumpan_tensor::fused::DropoutMask;

use super::walk::Lanes;
use super::{Kernel, Variants};
use crate::ptx::*;
use crate::{Gpu, arguments};

pub fn apply(gpu: &Gpu, x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
    let (x, residual, keys) = (x.contiguous(), residual.map(Tensor::contiguous), mask.row_keys.contiguous());
    let (out, width) = (Tensor::empty(x.shape(), x.dtype(), x.device()), x.size(1));
    let is_aligned = width % 4 == 0 && residual.iter().chain([&x]).all(|x| x.layout().offset() % 4 == 0);
    let lanes = if is_aligned { Lanes::F32x4 } else { Lanes::F32 };

    let tensors = arguments![&x, residual.as_ref(), &keys, &out];
    let numbers =
        arguments![x.len(), width, u32::from(residual.is_some()), mask.site, mask.threshold(), mask.scale()];
    let kernel = Dropout(lanes);
    gpu.launch(&kernel, lanes.grid(x.len(), &kernel), &[&tensors[..], &numbers].concat());
    out
}

struct Dropout(Lanes);

impl Kernel for Dropout {
    fn name(&self) -> String {
        format!("dropout_{}", self.0.name())
    }

    fn body(&self) {
        if self.0 == Lanes::F32x4 { dropout::<4>() } else { dropout::<1>() }
    }
}

fn dropout<const N: usize>() {
    let [x, residual] = ["x", "residual"].map(input::<f32>);
    let (keys, out) = (input::<u32>("keys"), output::<f32>("out"));
    let [count, width, has_residual, site, threshold] =
        ["count", "width", "has_residual", "site", "threshold"].map(parameter::<u32>);
    let scale = parameter::<f32>("scale");

    let i = thread_in_grid() * N as u32;
    return_if(i.ge(count));
    let (x, residual) =
        (x.at(i).load_vector::<N>(), residual.at(i).load_vector_if::<N>(has_residual.eq(1), 0.0));
    let (key, column) = (hash(keys.at(i / width).load(), site), i % width);
    out.at(i).store_vector::<N>(std::array::from_fn(|n| {
        let is_dropped = hash(key, column + n as u32).lt(threshold);
        x[n].mul_add(is_dropped.select::<f32>(0.0, scale), residual[n])
    }));
}

pub fn variants() -> Variants {
    [Lanes::F32x4, Lanes::F32].map(|lanes| Box::new(Dropout(lanes)) as _).into()
}
