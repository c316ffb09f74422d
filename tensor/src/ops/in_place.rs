//! Ops that overwrite a tensor. Every view of the same memory sees the change.

use crate::Tensor;
use crate::backend::BinaryOp;

impl Tensor {
    /// Sets every element to `value`.
    #[track_caller]
    pub fn fill(&self, value: f64) {
        self.check_writable("fill");
        self.backend().fill(value, self);
    }

    /// Overwrites the elements with those of `source`, broadcast and converted to fit.
    #[track_caller]
    pub fn assign(&self, source: &Tensor) {
        self.check_partner("assign", source, source.dtype());
        self.backend().copy(&self.operand("assign", source).stretched("assign", self.shape()), self);
    }

    /// `self += other`.
    #[track_caller]
    pub fn add_in_place(&self, other: &Tensor) {
        self.update("add_in_place", BinaryOp::Add, other);
    }

    /// `self -= other`.
    #[track_caller]
    pub fn sub_in_place(&self, other: &Tensor) {
        self.update("sub_in_place", BinaryOp::Sub, other);
    }

    /// `self *= other`.
    #[track_caller]
    pub fn mul_in_place(&self, other: &Tensor) {
        self.update("mul_in_place", BinaryOp::Mul, other);
    }

    #[track_caller]
    pub(super) fn update(&self, name: &str, op: BinaryOp, other: &Tensor) {
        self.check_partner(name, other, self.dtype());
        self.backend().update(op, &self.operand(name, other).stretched(name, self.shape()), self);
    }

    /// `x` in a form that is safe to read while this tensor is written.
    #[track_caller]
    pub(super) fn operand(&self, op: &str, x: &Tensor) -> Tensor {
        self.check_writable(op);
        if x.shares_memory_with(self) { x.copy() } else { x.clone() }
    }

    #[track_caller]
    fn check_writable(&self, op: &str) {
        let repeats = !self.is_empty() && self.layout.axes().any(|(size, stride)| size > 1 && stride == 0);
        assert!(!repeats, "{op}: cannot write to a broadcast view of shape {:?}", self.shape());
    }
}
