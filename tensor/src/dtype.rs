//! The kinds of number that a tensor can hold.

use half::{bf16, f16};

/// The element type of a tensor, known at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    /// Single precision.
    F32,
    /// The range of f32, with 8 significant bits.
    Bf16,
    /// Half precision: 11 significant bits, and nothing above 65,504.
    F16,
    /// Double precision, for gradient checks.
    F64,
    /// Ids and indices.
    U32,
}

/// A Rust number that is one of the [`DType`]s.
pub trait Element: bytemuck::Pod + Send + Sync {
    /// Its run-time name.
    const DTYPE: DType;
    /// The nearest value; for ids, the whole part.
    fn from_f64(value: f64) -> Self;
    /// Exact for every element type.
    fn to_f64(self) -> f64;
}

macro_rules! element {
    ($type:ty, $dtype:ident, $from:expr) => {
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            fn from_f64(value: f64) -> Self {
                $from(value)
            }
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
}
element!(f32, F32, |value| value as f32);
element!(bf16, Bf16, |value| bf16::from_f32(value as f32));
element!(f16, F16, |value| f16::from_f32(value as f32));
element!(f64, F64, |value| value);
element!(u32, U32, |value| value as u32);

/// Evaluates `$body` with `$T` standing for the Rust type of a dtype.
#[rustfmt::skip]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::DType::F32 => { type $T = f32; $body }
            $crate::DType::Bf16 => { type $T = half::bf16; $body }
            $crate::DType::F16 => { type $T = half::f16; $body }
            $crate::DType::F64 => { type $T = f64; $body }
            $crate::DType::U32 => { type $T = u32; $body }
        }
    };
}
pub(crate) use with_element;

impl DType {
    /// Bytes in one element.
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// False only for ids.
    pub fn is_float(self) -> bool {
        self != Self::U32
    }
}

impl std::fmt::Display for DType {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
