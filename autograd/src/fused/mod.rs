//! Ops that a backend can do in one pass over memory.
//!
//! Each begins with its definition in primitives. That is what runs on a device that has no kernel for it or is
//! [`unfused`](atumpan_tensor::Device::unfused), and what the property tests hold each kernel to.

mod attention;
mod dropout;
mod layer_norm;
mod linear;
mod loss;

pub use attention::{Scoring, attention_kernel};
use atumpan_tensor::fused::FusedKernels;
pub use atumpan_tensor::fused::{Activation, AttentionPattern, DropoutMask, Span};
use atumpan_tensor::{DType, Tensor};
pub use dropout::{dropout, residual_dropout};
pub use layer_norm::{layer_norm, rms_norm};
pub use linear::linear;
pub use loss::{likeliest, projected_cross_entropy};

/// The fused kernels that can work on `x`, if there are any.
pub(crate) fn kernels(x: &Tensor) -> Option<&dyn FusedKernels> {
    x.device().fused(x.dtype())
}

/// The kernels for a backward pass whose forward pass, on `x`, had them.
fn same_kernels(x: &Tensor) -> &dyn FusedKernels {
    kernels(x).expect("the forward pass was fused")
}

/// The rows and width of `x`. Panics, naming `op`, if it is not a matrix.
#[track_caller]
fn matrix(op: &str, x: &Tensor) -> [usize; 2] {
    assert!(x.rank() == 2, "{op}: expected [rows, width], but the shape is {:?}", x.shape());
    x.dims()
}

/// Panics, naming `op`, unless `operand` has this shape and dtype and is on the device of `x`.
#[track_caller]
fn check(op: &str, x: &Tensor, operand: &Tensor, shape: &[usize], dtype: DType) {
    x.check_partner(op, operand, dtype);
    let (first, found) = (x.shape(), operand.shape());
    assert!(
        found == shape,
        "{op}: shapes {first:?} and {found:?} do not fit; the second should be {shape:?}"
    );
}
