//! Each op on one thread's values, with the meaning that its `apply` gives it.

use atumpan_tensor::DType;
use atumpan_tensor::backend::{BinaryOp, UnaryOp};
use atumpan_tensor::formulas::{GELU, Lanes, TANH_GELU, gelu, hash};

use super::functions;
use crate::kernels::stored::{Real, real};
use crate::ptx::*;

/// Lets a shared formula work on a thread's registers.
#[derive(Clone, Copy)]
struct Registers;

impl Lanes for Registers {
    type Lane = Value<f32>;

    fn number(self, value: f32) -> Value<f32> {
        constant(value)
    }

    fn minimum(self, a: Value<f32>, b: Value<f32>) -> Value<f32> {
        a.min(b)
    }

    fn sigmoid(self, x: Value<f32>) -> Value<f32> {
        (functions::exp(-x) + 1.0).recip()
    }
}

/// The functions from `Exp` on have the precision of f32.
pub fn unary<T: Real>(op: UnaryOp, x: Value<T>) -> Value<T> {
    let native = |opcode: &str| instruction(format_args!("{opcode}.{}", T::TYPE), &[&x]);
    match op {
        UnaryOp::Neg => native("neg"),
        UnaryOp::Abs => native("abs"),
        UnaryOp::Sqrt => native("sqrt.rn"),
        UnaryOp::Relu => binary(BinaryOp::Maximum, x, real(0.0)),
        UnaryOp::Exp => functions::exp(x.to()).to(),
        UnaryOp::Log => x.to::<f32>().ln().to(),
        UnaryOp::Sin => functions::sin(x.to()).to(),
        UnaryOp::Cos => functions::cos(x.to()).to(),
        UnaryOp::Tanh => functions::tanh(x.to()).to(),
        UnaryOp::Sigmoid => Registers.sigmoid(x.to()).to(),
        UnaryOp::Gelu => gelu(Registers, GELU, x.to())[0].to(),
        UnaryOp::GeluSlope => gelu(Registers, GELU, x.to())[1].to(),
        UnaryOp::TanhGelu => gelu(Registers, TANH_GELU, x.to())[0].to(),
        UnaryOp::TanhGeluSlope => gelu(Registers, TANH_GELU, x.to())[1].to(),
    }
}

/// In f64, `Pow` is only for ids.
pub fn binary<T: Real>(op: BinaryOp, a: Value<T>, b: Value<T>) -> Value<T> {
    let native = |opcode: &str| instruction(format_args!("{opcode}.{}", T::TYPE), &[&a, &b]);
    match op {
        BinaryOp::Add => native("add"),
        BinaryOp::Sub => native("sub"),
        BinaryOp::Mul => native("mul"),
        BinaryOp::Div => native("div.rn"),
        BinaryOp::Pow if T::DTYPE == DType::F64 => functions::whole_power(a.to(), b.to()).to(),
        BinaryOp::Pow => functions::power(a.to(), b.to()).to(),
        // Only a NaN differs from itself.
        BinaryOp::Maximum => (a.gt(b) | !a.eq(a)).select(a, b),
        BinaryOp::Minimum => (a.lt(b) | !a.eq(a)).select(a, b),
        BinaryOp::Equal => a.eq(b).select(real(1.0), real(0.0)),
        BinaryOp::Less => a.lt(b).select(real(1.0), real(0.0)),
        BinaryOp::Hash => hash(a.to::<u32>(), b.to()).to(),
    }
}
