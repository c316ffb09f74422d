//! Ops on each element by itself. Two operands broadcast to a common shape.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{check_float, common_shape};
use crate::backend::{BinaryOp, UnaryOp};
use crate::{DType, Tensor};

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $name:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Tensor {
            self.unary(stringify!($name), UnaryOp::$op)
        }
    )*};
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $name:ident => $op:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, other: &Tensor) -> Tensor {
            self.binary(stringify!($name), BinaryOp::$op, other)
        }
    )*};
}

impl Tensor {
    unary_methods! {
        /// `|x|`.
        abs => Abs,
        /// `eˣ`.
        exp => Exp,
        /// The natural logarithm.
        log => Log,
        /// `√x`.
        sqrt => Sqrt,
        /// The sine.
        sin => Sin,
        /// The cosine.
        cos => Cos,
        /// The hyperbolic tangent.
        tanh => Tanh,
        /// `1 / (1 + e⁻ˣ)`.
        sigmoid => Sigmoid,
        /// `max(0, x)`.
        relu => Relu,
        /// `x·Φ(x)`, where `Φ` is the normal distribution: a smooth ReLU.
        gelu => Gelu,
        /// Its derivative.
        gelu_slope => GeluSlope,
        /// GELU's approximation by `tanh`.
        tanh_gelu => TanhGelu,
        /// Its derivative.
        tanh_gelu_slope => TanhGeluSlope,
    }

    binary_methods! {
        /// Raises each element to the power `other`.
        pow => Pow,
        /// The larger of each pair.
        maximum => Maximum,
        /// The smaller of each pair.
        minimum => Minimum,
        /// 1 where the two are equal, else 0.
        equal => Equal,
        /// 1 where this is less than `other`, else 0.
        less => Less,
    }

    /// 1 where this is greater than `other`, else 0.
    #[track_caller]
    pub fn greater(&self, other: &Tensor) -> Tensor {
        other.binary("greater", BinaryOp::Less, self)
    }

    /// [`hash`](crate::formulas::hash) of each pair of ids.
    #[track_caller]
    pub fn hash(&self, counter: &Tensor) -> Tensor {
        counter.check_partner("hash", self, DType::U32);
        self.binary("hash", BinaryOp::Hash, counter)
    }

    /// Limits each element to `low..=high`.
    #[track_caller]
    pub fn clamp(&self, low: f64, high: f64) -> Tensor {
        let raised = self.maximum(&self.scalar(low));
        raised.update("clamp", BinaryOp::Minimum, &self.scalar(high));
        raised
    }

    /// Takes from `nonzero` where this tensor is not 0, and from `zero` where it is.
    #[track_caller]
    pub fn select(&self, nonzero: &Tensor, zero: &Tensor) -> Tensor {
        self.check_partner("select", nonzero, zero.dtype());
        self.check_partner("select", zero, nonzero.dtype());
        let shape = common_shape("select", nonzero.shape(), zero.shape());
        let out = zero.empty_like(&common_shape("select", self.shape(), &shape));
        let [condition, nonzero, zero] = [self, nonzero, zero].map(|x| x.broadcast_to(out.shape()));
        out.backend().select(&condition, &nonzero, &zero, &out);
        out
    }

    /// This tensor if it has `dtype`, or else a converted copy.
    pub fn cast(&self, dtype: DType) -> Tensor {
        if dtype == self.dtype() { self.clone() } else { self.copy_as(dtype) }
    }

    /// A contiguous copy, in memory of its own.
    pub fn copy(&self) -> Tensor {
        self.copy_as(self.dtype())
    }

    fn copy_as(&self, dtype: DType) -> Tensor {
        let out = Tensor::empty(self.shape(), dtype, self.device());
        out.backend().copy(self, &out);
        out
    }

    #[track_caller]
    fn unary(&self, name: &str, op: UnaryOp) -> Tensor {
        check_float(name, self);
        let out = self.empty_like(self.shape());
        out.backend().unary(op, self, &out);
        out
    }

    #[track_caller]
    fn binary(&self, name: &str, op: BinaryOp, other: &Tensor) -> Tensor {
        self.check_partner(name, other, self.dtype());
        let out = self.empty_like(&common_shape(name, self.shape(), other.shape()));
        out.backend().binary(op, &self.broadcast_to(out.shape()), &other.broadcast_to(out.shape()), &out);
        out
    }
}

/// Given `&T op &T`, adds the same operator for owned operands and for an `f64` on either side.
#[doc(hidden)]
#[macro_export]
macro_rules! operator_variants {
    ($T:ty, $Trait:ident, $method:ident) => {
        $crate::operator_variants!(@ $T, $Trait, $method, |a: $T, b: $T| (&a).$method(&b));
        $crate::operator_variants!(@ $T, $Trait, $method, |a: $T, b: &$T| (&a).$method(b));
        $crate::operator_variants!(@ $T, $Trait, $method, |a: &$T, b: $T| a.$method(&b));
        $crate::operator_variants!(@ $T, $Trait, $method, |a: &$T, b: f64| a.$method(a.scalar(b)));
        $crate::operator_variants!(@ $T, $Trait, $method, |a: $T, b: f64| (&a).$method(b));
        $crate::operator_variants!(@ $T, $Trait, $method, |a: f64, b: &$T| b.scalar(a).$method(b));
        $crate::operator_variants!(@ $T, $Trait, $method, |a: f64, b: $T| a.$method(&b));
    };
    (@ $T:ty, $Trait:ident, $method:ident, |$a:ident: $A:ty, $b:ident: $B:ty| $body:expr) => {
        impl $Trait<$B> for $A {
            type Output = $T;
            #[track_caller]
            fn $method(self, $b: $B) -> $T {
                let $a = self;
                $body
            }
        }
    };
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl $Trait<&Tensor> for &Tensor {
            type Output = Tensor;
            #[track_caller]
            fn $method(self, other: &Tensor) -> Tensor {
                self.binary(stringify!($method), BinaryOp::$Trait, other)
            }
        }
        operator_variants!(Tensor, $Trait, $method);
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for &Tensor {
    type Output = Tensor;
    #[track_caller]
    fn neg(self) -> Tensor {
        self.unary("neg", UnaryOp::Neg)
    }
}

impl Neg for Tensor {
    type Output = Tensor;
    #[track_caller]
    fn neg(self) -> Tensor {
        -&self
    }
}
