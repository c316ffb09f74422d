//! Tensors whose dtype a kernel learns at its launch, so that one variant serves them all.

use atumpan_tensor::{DType, Element, Tensor};

use crate::Argument;
use crate::ptx::*;

/// What a kernel computes in: f32 or f64.
pub trait Real: Arithmetic + Element {
    /// The dtypes whose values it holds exactly. A dtype has the same place in both lists.
    const HOLDS: &[DType];
}

impl Real for f32 {
    const HOLDS: &[DType] = &[DType::F32, DType::Bf16, DType::F16];
}

impl Real for f64 {
    const HOLDS: &[DType] = &[DType::F32, DType::Bf16, DType::F16, DType::F64, DType::U32];
}

/// A constant of either type.
pub fn real<T: Real>(value: f64) -> Value<T> {
    constant(T::from_f64(value))
}

/// A tensor's first element, and its dtype.
#[derive(Clone, Copy)]
pub struct Stored {
    first: Pointer<u32>,
    dtype: Value<u32>,
}

impl Stored {
    /// Declares two parameters, for a tensor that is only read.
    pub fn input(name: &str) -> Self {
        Self { first: input(name), dtype: parameter(&format!("{name}_dtype")) }
    }

    /// Declares two parameters, for a tensor that is written.
    pub fn output(name: &str) -> Self {
        Self { first: output(name), dtype: parameter(&format!("{name}_dtype")) }
    }

    /// What a launch passes for them.
    pub fn arguments(x: &Tensor) -> [Argument<'_>; 2] {
        [x.into(), f64::HOLDS.iter().take_while(|&&dtype| dtype != x.dtype()).count().into()]
    }

    /// Reads `N` neighbours.
    pub fn load<T: Real, const N: usize>(self, index: Value<u32>) -> [Value<T>; N] {
        switch(self.dtype, T::HOLDS, |dtype| match dtype {
            DType::F32 => self.at::<f32>(index).load_vector().map(Value::to),
            DType::Bf16 => self.at(index).load_vector().map(|bits| from_bf16(bits).to()),
            DType::F16 => self.at(index).load_vector().map(|bits| from_f16(bits).to()),
            DType::F64 => self.at::<f64>(index).load_vector().map(Value::to),
            DType::U32 => self.at::<u32>(index).load_vector().map(Value::to),
        })
    }

    /// Writes `N` neighbours, rounded as [`Element::from_f64`] rounds them.
    pub fn store<T: Real, const N: usize>(self, index: Value<u32>, values: [Value<T>; N]) {
        let []: [Value<T>; 0] = switch(self.dtype, T::HOLDS, |dtype| {
            match dtype {
                DType::F32 => self.at::<f32>(index).store_vector(values.map(Value::to)),
                DType::Bf16 => self.at(index).store_vector(values.map(|x| to_bf16(x.to()))),
                DType::F16 => self.at(index).store_vector(values.map(|x| to_f16(x.to()))),
                DType::F64 => self.at::<f64>(index).store_vector(values.map(Value::to)),
                // A card does not turn an f64 NaN into 0 by itself.
                DType::U32 => self.at::<u32>(index).store_vector(values.map(|x| x.max(real(0.0)).to())),
            }
            []
        });
    }

    fn at<T: Scalar>(self, index: Value<u32>) -> Pointer<T> {
        self.first.cast().at(index)
    }
}

fn from_f16(bits: Value<u16>) -> Value<f32> {
    instruction("cvt.f32.f16", &[&bits])
}

fn to_f16(x: Value<f32>) -> Value<u16> {
    instruction("cvt.rn.f16.f32", &[&x])
}

/// A bf16 is the upper half of an f32.
fn from_bf16(bits: Value<u16>) -> Value<f32> {
    (instruction::<u32>("cvt.u32.u16", &[&bits]) << 16).bits_as()
}

/// To the nearest, and ties to even. Cards before sm_80 have no instruction for it.
fn to_bf16(x: Value<f32>) -> Value<u16> {
    let bits = x.bits_as::<u32>();
    let rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    instruction("cvt.u16.u32", &[&x.is_nan().select::<u32>(0x7fc0, rounded)])
}
