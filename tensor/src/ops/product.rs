//! Matrix products.

use super::check_float;
use crate::Tensor;
use crate::layout::{Dims, broadcast};

impl Tensor {
    /// `[…, m, k] · […, k, n] → […, m, n]`. The leading axes broadcast.
    #[track_caller]
    pub fn matmul(&self, other: &Tensor) -> Tensor {
        let out = self.empty_like(&product_shape("matmul", self, other));
        out.write_product(self, other, false);
        out
    }

    /// `self += a · b`, in place.
    #[track_caller]
    pub fn add_product(&self, a: &Tensor, b: &Tensor) {
        const OP: &str = "add_product";
        self.check_partner(OP, a, self.dtype());
        let shape = product_shape(OP, a, b);
        assert!(*shape == *self.shape(), "{OP}: cannot add shape {shape:?} to {:?}", self.shape());
        self.write_product(&self.operand(OP, a), &self.operand(OP, b), true);
    }

    #[track_caller]
    fn write_product(&self, a: &Tensor, b: &Tensor, accumulate: bool) {
        let batch = &self.shape()[..self.rank() - 2];
        let batched = |x: &Tensor| x.broadcast_to([batch, &x.shape()[x.rank() - 2..]].concat());
        self.backend().matmul(&batched(a), &batched(b), accumulate, self);
    }
}

#[track_caller]
fn product_shape(op: &str, a: &Tensor, b: &Tensor) -> Dims {
    check_float(op, a);
    a.check_partner(op, b, a.dtype());
    if let ([a_batch @ .., rows, depth], [b_batch @ .., b_depth, columns]) = (a.shape(), b.shape())
        && depth == b_depth
        && let Some(mut shape) = broadcast(a_batch, b_batch)
    {
        shape.extend([*rows, *columns]);
        return shape;
    }
    panic!("{op}: shapes {:?} and {:?} do not fit […, m, k] and […, k, n]", a.shape(), b.shape())
}
