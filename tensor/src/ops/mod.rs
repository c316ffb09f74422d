//! Ops that compute. Each checks its operands, makes room for the result and calls the backend.

mod elementwise;
mod in_place;
mod index;
mod product;
mod reduce;

use crate::Tensor;
use crate::layout::{Dims, broadcast};

#[track_caller]
fn common_shape(op: &str, a: &[usize], b: &[usize]) -> Dims {
    let Some(shape) = broadcast(a, b) else { panic!("{op}: shapes {a:?} and {b:?} do not broadcast") };
    shape
}

#[track_caller]
fn check_float(op: &str, x: &Tensor) {
    assert!(x.dtype().is_float(), "{op}: needs floats, but got {}; cast it first", x.dtype());
}
