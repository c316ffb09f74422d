//! Elementwise ops, and the matrix product, which broadcasts as they do.

use std::ops::{Add, Div, Mul, Neg, Sub};

use atumpan_tensor::{DType, Tensor, operator_variants};

use crate::Var;

/// One line for each op `y = f(x)`: its gradient from `g`, and from whichever of `x` and `y` it needs.
macro_rules! unary_ops {
    ($($(#[$doc:meta])* $name:ident: |$g:ident, $saved:tt| $gradient:expr,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Var {
            let result = self.value().$name();
            let $saved = unary_ops!(@pick $saved, self.value(), result).clone();
            Var::record(stringify!($name), result, [self], move |$g| [$gradient])
        }
    )*};
    (@pick x, $x:expr, $y:expr) => { $x };
    (@pick y, $x:expr, $y:expr) => { $y };
}

impl Var {
    unary_ops! {
        /// `|x|`.
        abs: |g, x| g * (x.greater(&x.scalar(0.0)) - x.less(&x.scalar(0.0))),
        /// `eˣ`.
        exp: |g, y| g * &y,
        /// The natural logarithm.
        log: |g, x| g / &x,
        /// `√x`.
        sqrt: |g, y| g / (2.0 * &y),
        /// The sine.
        sin: |g, x| g * x.cos(),
        /// The cosine.
        cos: |g, x| -g * x.sin(),
        /// The hyperbolic tangent.
        tanh: |g, y| g * (1.0 - &y * &y),
        /// `1 / (1 + e⁻ˣ)`.
        sigmoid: |g, y| g * &y * (1.0 - &y),
        /// `max(0, x)`.
        relu: |g, y| y.select(g, &g.scalar(0.0)),
        /// `x·Φ(x)`, where `Φ` is the normal distribution: a smooth ReLU.
        gelu: |g, x| g * x.gelu_slope(),
        /// GELU's approximation by `tanh`.
        tanh_gelu: |g, x| g * x.tanh_gelu_slope(),
    }

    /// `x` to a fixed power.
    #[track_caller]
    pub fn powf(&self, exponent: f64) -> Var {
        let x = self.value().clone();
        // x⁰ is flat even at 0, where x⁻¹ is infinite.
        let lower = if exponent == 0.0 { 0.0 } else { exponent - 1.0 };
        Var::record("powf", x.pow(&x.scalar(exponent)), [self], move |g| {
            [g * exponent * x.pow(&x.scalar(lower))]
        })
    }

    /// The same values in another float dtype.
    #[track_caller]
    pub fn cast(&self, dtype: DType) -> Var {
        assert!(dtype.is_float(), "cast: ids have no gradient; cast the `value()` instead");
        let original = self.dtype();
        Var::record("cast", self.value().cast(dtype), [self], move |g| [g.cast(original)])
    }

    /// Takes from `nonzero` where `condition` is not 0, and from `zero` where it is.
    #[track_caller]
    pub fn select(condition: &Tensor, nonzero: &Var, zero: &Var) -> Var {
        let condition = condition.clone();
        broadcasting("select", condition.select(nonzero.value(), zero.value()), [nonzero, zero], move |g| {
            route(&condition, g)
        })
    }

    /// The larger of each pair. In a tie, this operand gets the gradient.
    #[track_caller]
    pub fn maximum(&self, other: &Var) -> Var {
        let loses = self.value().less(other.value());
        broadcasting("maximum", self.value().maximum(other.value()), [other, self], move |g| route(&loses, g))
    }

    /// The smaller of each pair. In a tie, this operand gets the gradient.
    #[track_caller]
    pub fn minimum(&self, other: &Var) -> Var {
        -(-self).maximum(&-other)
    }

    /// `[…, m, k] · […, k, n] → […, m, n]`.
    #[track_caller]
    pub fn matmul(&self, other: &Var) -> Var {
        let (a, b) = (self.value().clone(), other.value().clone());
        broadcasting("matmul", a.matmul(&b), [self, other], move |g| [g.matmul(&b.t()), a.t().matmul(g)])
    }
}

/// Sends `g` to the first operand where `condition` is not 0, and to the second where it is.
fn route(condition: &Tensor, g: &Tensor) -> [Tensor; 2] {
    [condition.select(g, &g.scalar(0.0)), condition.select(&g.scalar(0.0), g)]
}

/// Records an op whose operands were broadcast. What was repeated gets the sum of its copies' gradients.
fn broadcasting(
    op: &'static str,
    result: Tensor,
    inputs: [&Var; 2],
    backward: impl Fn(&Tensor) -> [Tensor; 2] + Send + Sync + 'static,
) -> Var {
    let shapes = inputs.map(|input| input.shape().to_vec());
    Var::record(op, result, inputs, move |g| {
        let [first, second] = backward(g);
        [first.sum_to(&shapes[0]), second.sum_to(&shapes[1])]
    })
}

impl Add<&Var> for &Var {
    type Output = Var;
    #[track_caller]
    fn add(self, other: &Var) -> Var {
        broadcasting("add", self.value() + other.value(), [self, other], |g| [g.clone(), g.clone()])
    }
}

impl Sub<&Var> for &Var {
    type Output = Var;
    #[track_caller]
    fn sub(self, other: &Var) -> Var {
        broadcasting("sub", self.value() - other.value(), [self, other], |g| [g.clone(), -g])
    }
}

impl Mul<&Var> for &Var {
    type Output = Var;
    #[track_caller]
    fn mul(self, other: &Var) -> Var {
        let (a, b) = (self.value().clone(), other.value().clone());
        broadcasting("mul", &a * &b, [self, other], move |g| [g * &b, g * &a])
    }
}

impl Div<&Var> for &Var {
    type Output = Var;
    #[track_caller]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "the gradient multiplies")]
    fn div(self, other: &Var) -> Var {
        let (quotient, b) = (self.value() / other.value(), other.value().clone());
        broadcasting("div", quotient.clone(), [self, other], move |g| [g / &b, -g * &quotient / &b])
    }
}

operator_variants!(Var, Add, add);
operator_variants!(Var, Sub, sub);
operator_variants!(Var, Mul, mul);
operator_variants!(Var, Div, div);

impl Neg for &Var {
    type Output = Var;
    fn neg(self) -> Var {
        Var::record("neg", -self.value(), [self], |g| [-g])
    }
}

impl Neg for Var {
    type Output = Var;
    fn neg(self) -> Var {
        -&self
    }
}
