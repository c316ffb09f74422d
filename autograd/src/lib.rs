//! Reverse-mode gradients over [`atumpan_tensor`], with the fused ops and optimisers that training needs.
//!
//! ```
//! use atumpan_autograd::Var;
//! use atumpan_tensor::{Device, Tensor};
//!
//! let x = Var::leaf(Tensor::vector(&[1.0f32, 2.0, 3.0], &Device::cpu()));
//! let gradients = (&x * &x).sum_all().backward();
//! assert_eq!(gradients[&x].to_vec::<f32>()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), atumpan_tensor::Error>(())
//! ```
//!
//! [`Var::record`] adds an op, from this crate or any other, and [`check_gradients`] tests it.

mod backward;
mod check;
pub mod fused;
mod ops;
pub mod optim;
mod parameters;
#[cfg(feature = "testing")]
pub mod testing;
mod var;

pub use backward::{Gradient, Gradients};
pub use check::{CheckError, check_gradients};
pub use parameters::{Init, Parameters, Scope};
pub use var::{Node, Var, no_grad, with_grad};
