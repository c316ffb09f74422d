//! Ops along one axis. A reduced axis stays, with size 1, so that the result broadcasts against the input.

use super::check_float;
use crate::backend::ReduceOp;
use crate::layout::{Dims, broadcast};
use crate::{DType, Tensor};

impl Tensor {
    /// The sum along an axis.
    #[track_caller]
    pub fn sum(&self, axis: isize) -> Tensor {
        self.reduce("sum", ReduceOp::Sum, axis)
    }

    /// The mean along an axis.
    #[track_caller]
    pub fn mean(&self, axis: isize) -> Tensor {
        check_float("mean", self);
        // A sum or a count can overflow f16 where the mean does not.
        let wide = self.widened().reduce("mean", ReduceOp::Sum, axis);
        (wide / self.size(axis) as f64).cast(self.dtype())
    }

    /// The mean squared distance from the mean, along an axis.
    #[track_caller]
    pub fn variance(&self, axis: isize) -> Tensor {
        let centred = self - self.mean(axis);
        (&centred * &centred).mean(axis)
    }

    /// The Euclidean length along an axis.
    #[track_caller]
    pub fn norm(&self, axis: isize) -> Tensor {
        check_float("norm", self);
        self.widened().reduce("norm", ReduceOp::SumOfSquares, axis).sqrt().cast(self.dtype())
    }

    /// The largest value along an axis.
    #[track_caller]
    pub fn max(&self, axis: isize) -> Tensor {
        self.reduce("max", ReduceOp::Max, axis)
    }

    /// The smallest value along an axis.
    #[track_caller]
    pub fn min(&self, axis: isize) -> Tensor {
        check_float("min", self);
        self.reduce("min", ReduceOp::Min, axis)
    }

    /// The sum of all elements, as a tensor with no axes.
    pub fn sum_all(&self) -> Tensor {
        self.reshape([self.len()]).sum(0).squeeze(0)
    }

    /// The mean of all elements, as a tensor with no axes.
    #[track_caller]
    pub fn mean_all(&self) -> Tensor {
        self.reshape([self.len()]).mean(0).squeeze(0)
    }

    /// Undoes a broadcast from `shape`, by summing over each axis that was repeated or added.
    #[track_caller]
    pub fn sum_to(&self, shape: impl AsRef<[usize]>) -> Tensor {
        let shape = shape.as_ref();
        let reaches = broadcast(shape, self.shape()).is_some_and(|both| *both == *self.shape());
        assert!(reaches, "sum_to: shape {:?} is not a broadcast of {shape:?}", self.shape());
        let mut total = self.clone();
        while total.rank() > shape.len() {
            total = total.sum(0).squeeze(0);
        }
        for (axis, &size) in shape.iter().enumerate() {
            if total.shape()[axis] != size {
                total = total.sum(axis as isize);
            }
        }
        total
    }

    /// Where the largest value along an axis is. Of equal values, the first.
    #[track_caller]
    pub fn argmax(&self, axis: isize) -> Tensor {
        self.axis("argmax", axis);
        self.transpose(axis, -1).top_k(1).1.transpose(axis, -1)
    }

    /// The `k` largest values along the last axis, largest first, and where they are.
    #[track_caller]
    pub fn top_k(&self, k: usize) -> (Tensor, Tensor) {
        let last = self.axis("top_k", -1);
        assert!(
            k <= self.shape()[last],
            "top_k: shape {:?} has fewer than {k} values in a row",
            self.shape()
        );
        let ids = Tensor::empty(self.shape_with(last, k), DType::U32, self.device());
        self.backend().top_k(self, &ids);
        (self.gather(-1, &ids), ids)
    }

    /// `eˣ / Σ eˣ` along an axis. Where every value is −∞, as in a fully masked row, the result is 0.
    #[track_caller]
    pub fn softmax(&self, axis: isize) -> Tensor {
        let powers = self.below_zero("softmax", axis).exp();
        // The largest power is 1, so only a masked row has a smaller total.
        (&powers / powers.sum(axis).maximum(&powers.scalar(1.0))).cast(self.dtype())
    }

    /// `x − log Σ eˣ` along an axis.
    #[track_caller]
    pub fn log_softmax(&self, axis: isize) -> Tensor {
        let shifted = self.below_zero("log_softmax", axis);
        (&shifted - shifted.exp().sum(axis).maximum(&shifted.scalar(1.0)).log()).cast(self.dtype())
    }

    /// Shifts the largest value to 0, so that `exp` cannot overflow.
    #[track_caller]
    fn below_zero(&self, op: &str, axis: isize) -> Tensor {
        check_float(op, self);
        let x = self.widened();
        &x - x.reduce(op, ReduceOp::Max, axis).maximum(&x.scalar(f32::MIN.into()))
    }

    fn widened(&self) -> Tensor {
        if self.dtype().size() < 4 { self.cast(DType::F32) } else { self.clone() }
    }

    #[track_caller]
    fn reduce(&self, name: &str, op: ReduceOp, axis: isize) -> Tensor {
        let axis = self.axis(name, axis);
        let out = self.empty_like(&self.shape_with(axis, 1));
        out.backend().reduce(op, self, axis, &out);
        out
    }

    /// This tensor's shape, with another size on one axis.
    pub(super) fn shape_with(&self, axis: usize, size: usize) -> Dims {
        let mut shape = self.layout.shape.clone();
        shape[axis] = size;
        shape
    }
}
