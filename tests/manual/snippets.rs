//! The pages that show Rust, as doctests. Every block on them must name its language, or it counts as Rust too.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/cuda-runtime.md")]
mod cuda_runtime {}

#[doc = include_str!("../../docs/kernels.md")]
mod kernels {}

#[doc = include_str!("../../docs/posterior.md")]
mod posterior {}
