//! The CUDA backend: kernels written in Rust as [`ptx`], run by NVIDIA's driver or by an emulator.

mod backend;
mod driver;
mod gpu;
pub mod harness;
pub mod kernels;
pub mod ladder;
pub mod ptx;

pub use gpu::{Argument, Card, Gpu, Options, Statistics};
