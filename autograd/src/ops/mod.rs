//! The ops of [`Tensor`](atumpan_tensor::Tensor) on a [`Var`](crate::Var), each beside its gradient.
//! `g` is always the gradient of the op's result.

mod elementwise;
mod movement;
mod reduce;
