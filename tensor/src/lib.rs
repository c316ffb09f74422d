//! Strided tensors, and the devices that compute with them.
//!
//! ```
//! use atumpan_tensor::{Device, Tensor};
//!
//! let cpu = Device::cpu();
//! let x = Tensor::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], [2, 3], &cpu);
//! let gram = x.matmul(&x.t()) + 1.0;
//! assert_eq!(gram.to_vec::<f32>()?, [15.0, 33.0, 33.0, 78.0]);
//! # Ok::<(), atumpan_tensor::Error>(())
//! ```
//!
//! A shape mistake is a programming error, and panics at the caller's line. What a device or its data can
//! cause is an [`Error`], which comes back when a result is read.

pub mod backend;
pub mod cpu;
mod device;
mod display;
mod dtype;
pub mod formulas;
pub mod fused;
mod host;
mod layout;
mod ops;
pub mod profile;
mod random;
mod reference;
pub mod replay;
mod tensor;
#[cfg(feature = "testing")]
pub mod testing;
mod views;

pub use backend::{Error, Precision, Result};
pub use device::Device;
pub use dtype::{DType, Element};
pub use half::{bf16, f16};
pub use layout::{Layout, MAX_ELEMENTS};
pub use random::Rng;
pub use tensor::Tensor;
