//! Operators and functions on values. Integers wrap around.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use atumpan_tensor::formulas::{Bits, Number};

use super::{Scalar, Value, instruction};

/// A [`Scalar`] that is a number.
pub trait Arithmetic: Scalar {
    /// Whether it is f32 or f64.
    const IS_FLOAT: bool;
}

macro_rules! arithmetic {
    ($($type:ty: $is_float:literal),*) => {$(
        impl Arithmetic for $type {
            const IS_FLOAT: bool = $is_float;
        }
    )*};
}
arithmetic!(f32: true, f64: true, u32: false, u64: false);

macro_rules! operators {
    ($type:ty: $($Trait:ident::$method:ident => $opcode:literal),*) => {$(
        impl<Other: Into<Value<$type>>> $Trait<Other> for Value<$type> {
            type Output = Self;
            fn $method(self, other: Other) -> Self {
                instruction($opcode, &[&self, &other.into()])
            }
        }
    )*};
}
operators!(f32: Add::add => "add.f32", Sub::sub => "sub.f32", Mul::mul => "mul.f32", Div::div => "div.rn.f32");
operators!(f64: Add::add => "add.f64", Sub::sub => "sub.f64", Mul::mul => "mul.f64", Div::div => "div.rn.f64");
operators!(u32: Add::add => "add.u32", Sub::sub => "sub.u32", Mul::mul => "mul.lo.u32");
operators!(u32: Shl::shl => "shl.b32", Shr::shr => "shr.u32");
operators!(u32: BitAnd::bitand => "and.b32", BitOr::bitor => "or.b32", BitXor::bitxor => "xor.b32");
operators!(u64: Add::add => "add.u64", Sub::sub => "sub.u64", Mul::mul => "mul.lo.u64");
operators!(bool: BitAnd::bitand => "and.pred", BitOr::bitor => "or.pred", BitXor::bitxor => "xor.pred");

// The driver's compiler makes a long division even of `x / 32`, so powers of two become shifts and masks here.
impl<Other: Into<Value<u32>>> Div<Other> for Value<u32> {
    type Output = Self;
    #[expect(clippy::suspicious_arithmetic_impl, reason = "a shift divides")]
    fn div(self, other: Other) -> Self {
        match other.into() {
            Value::Constant(divisor) if divisor.is_power_of_two() => self >> divisor.ilog2(),
            divisor => instruction("div.u32", &[&self, &divisor]),
        }
    }
}

impl<Other: Into<Value<u32>>> Rem<Other> for Value<u32> {
    type Output = Self;
    fn rem(self, other: Other) -> Self {
        match other.into() {
            Value::Constant(divisor) if divisor.is_power_of_two() => self & (divisor - 1),
            divisor => instruction("rem.u32", &[&self, &divisor]),
        }
    }
}

macro_rules! pairwise {
    ($($(#[$doc:meta])* $name:ident => $opcode:literal -> $Result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl Into<Self>) -> Value<$Result> {
            instruction(format_args!("{}.{}", $opcode, T::TYPE), &[&self, &other.into()])
        }
    )*};
}

impl<T: Arithmetic> Value<T> {
    pairwise! {
        /// `self < other`. Every comparison with NaN is false.
        lt => "setp.lt" -> bool;
        /// `self <= other`.
        le => "setp.le" -> bool;
        /// `self > other`.
        gt => "setp.gt" -> bool;
        /// `self >= other`.
        ge => "setp.ge" -> bool;
        /// `self == other`.
        eq => "setp.eq" -> bool;
        /// The smaller. It passes over a NaN.
        min => "min" -> T;
        /// The larger. It passes over a NaN.
        max => "max" -> T;
    }

    /// `self · factor + term`, rounded once.
    pub fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        let opcode = if T::IS_FLOAT { "fma.rn" } else { "mad.lo" };
        instruction(format_args!("{opcode}.{}", T::TYPE), &[&self, &factor.into(), &term.into()])
    }

    /// Converts as Rust's `as` does, except that NaN becomes an integer's top bit where either type has 64 bits.
    pub fn to<U: Arithmetic>(self) -> Value<U> {
        if T::TYPE == U::TYPE {
            return self.bits_as();
        }
        let rounding = match (T::IS_FLOAT, U::IS_FLOAT) {
            (true, false) => ".rzi",
            (false, true) => ".rn",
            (true, true) if size_of::<U>() < size_of::<T>() => ".rn",
            _ => "",
        };
        instruction(format_args!("cvt{rounding}.{}.{}", U::TYPE, T::TYPE), &[&self.in_register()])
    }

    /// The same bits, as another type of the same size.
    pub fn bits_as<U: Arithmetic>(self) -> Value<U> {
        assert_eq!(size_of::<T>(), size_of::<U>(), "bits_as: the sizes differ");
        instruction(format_args!("mov.b{}", 8 * size_of::<T>()), &[&self.in_register()])
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident => $opcode:literal;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> Self {
            instruction($opcode, &[&self])
        }
    )*};
}

impl Value<f32> {
    functions! {
        /// `|x|`.
        abs => "abs.f32";
        /// `√x`.
        sqrt => "sqrt.rn.f32";
        /// `1 / x`.
        recip => "rcp.rn.f32";
        /// `2ˣ`, to two units in the last place. Subnormal results become 0.
        exp2 => "ex2.approx.ftz.f32";
        /// The logarithm to base 2, to about 2⁻²².
        log2 => "lg2.approx.f32";
    }

    /// `eˣ`.
    pub fn exp(self) -> Self {
        (self * std::f32::consts::LOG2_E).exp2()
    }

    /// The natural logarithm.
    pub fn ln(self) -> Self {
        self.log2() * std::f32::consts::LN_2
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> Value<bool> {
        instruction("setp.nan.f32", &[&self, &self])
    }

    /// The larger, or NaN if either is.
    pub fn maximum(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        (self.gt(other) | self.is_nan()).select(self, other)
    }
}

impl Value<u64> {
    /// `high · 2³² + low`.
    pub fn from_halves(low: Value<u32>, high: Value<u32>) -> Self {
        instruction("mov.b64", &[&super::value::braced(&[low, high])])
    }
}

impl Neg for Value<f32> {
    type Output = Self;
    fn neg(self) -> Self {
        instruction("neg.f32", &[&self])
    }
}

impl Not for Value<bool> {
    type Output = Self;
    fn not(self) -> Self {
        instruction("not.pred", &[&self.in_register()])
    }
}

impl Value<bool> {
    /// `if self { yes } else { no }`, with no branch.
    pub fn select<T: Arithmetic>(self, yes: impl Into<Value<T>>, no: impl Into<Value<T>>) -> Value<T> {
        instruction(format_args!("selp.{}", T::TYPE), &[&yes.into(), &no.into(), &self.in_register()])
    }
}

impl Number for Value<f32> {
    fn square_root(self) -> Self {
        self.sqrt()
    }
}

impl Bits for Value<u32> {
    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, factor: u32) -> Self {
        self * factor
    }
}
