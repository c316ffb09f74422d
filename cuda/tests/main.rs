//! The tests of the CUDA backend, in one program so that it is linked once.

mod assembler;
mod attention;
mod numbers;
mod planted_faults;
mod products;
mod rows;
mod runtime;
mod suite;

use atumpan_cuda::{Card, Gpu};
use atumpan_tensor::{Device, Precision};

/// A new emulated card of this architecture.
fn emulated(architecture: u32, precision: Precision) -> Device {
    Device::new(Gpu::emulated(Card::typical(architecture).unwrap(), precision).unwrap())
}

/// New emulated cards that between them run every kernel: sm_61 in f32, and sm_80 in f32 and in bf16.
fn devices() -> Vec<Device> {
    vec![emulated(61, Precision::F32), emulated(80, Precision::F32), emulated(80, Precision::Bf16)]
}
