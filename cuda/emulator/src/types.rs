//! PTX's types, and rounding to its floating-point formats.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Predicate,
    Bits(u32),
    Unsigned(u32),
    Signed(u32),
    Float(Format),
    /// Two 16-bit floats in 32 bits.
    Pair(Format),
}

pub const B32: Type = Type::Bits(32);
pub const U32: Type = Type::Unsigned(32);
pub const F32: Type = Type::Float(Format::F32);

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Predicate,
            "f16" => Self::Float(Format::F16),
            "bf16" => Self::Float(Format::Bf16),
            "tf32" => Self::Float(Format::Tf32),
            "f32" => Self::Float(Format::F32),
            "f64" => Self::Float(Format::F64),
            "f16x2" => Self::Pair(Format::F16),
            "bf16x2" => Self::Pair(Format::Bf16),
            _ => {
                let (kind, bits) = name.split_at_checked(1)?;
                let bits = bits.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?;
                match kind {
                    "b" => Self::Bits(bits),
                    "u" => Self::Unsigned(bits),
                    "s" => Self::Signed(bits),
                    _ => return None,
                }
            }
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Predicate => 1,
            Self::Bits(bits) | Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(Format::F16 | Format::Bf16) => 16,
            Self::Float(Format::F64) => 64,
            Self::Float(_) | Self::Pair(_) => 32,
        }
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    pub fn format(self) -> Option<Format> {
        match self {
            Self::Float(format) | Self::Pair(format) => Some(format),
            _ => None,
        }
    }

    /// The integer of this type that the low end of `bits` holds.
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        let top = bits << unused;
        if self.is_signed() { (top as i64 >> unused).into() } else { (top >> unused).into() }
    }

    /// The integer of this type that is nearest to `value`.
    pub fn saturate(self, value: i128) -> i128 {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        value.clamp(least, least + (1 << self.bits()) - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn to_whole(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    Bf16,
    Tf32,
    F32,
    F64,
}

impl Format {
    /// The number of significant bits.
    pub fn precision(self) -> i32 {
        match self {
            Self::Bf16 => 8,
            Self::F16 | Self::Tf32 => 11,
            Self::F32 => 24,
            Self::F64 => 53,
        }
    }

    fn largest_exponent(self) -> i32 {
        match self {
            Self::F16 => 15,
            Self::Bf16 | Self::Tf32 | Self::F32 => 127,
            Self::F64 => 1023,
        }
    }

    pub fn is_subnormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < power_of_two(1 - self.largest_exponent())
    }

    /// What `.ftz` does: a subnormal number becomes a zero of its sign.
    pub fn flush(self, value: f64) -> f64 {
        if self.is_subnormal(value) { 0f64.copysign(value) } else { value }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Self::Tf32 | Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        match self {
            Self::F64 => value.to_bits(),
            Self::F16 | Self::Bf16 if value.is_nan() => 0x7fff,
            Self::Tf32 | Self::F32 if value.is_nan() => 0x7fff_ffff,
            Self::F16 => f16::from_f64(self.round(value, rounding)).to_bits().into(),
            Self::Bf16 => bf16::from_f64(self.round(value, rounding)).to_bits().into(),
            Self::Tf32 | Self::F32 => (self.round(value, rounding) as f32).to_bits().into(),
        }
    }

    /// A number that this format holds exactly.
    fn round(self, value: f64, rounding: Rounding) -> f64 {
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let step = power_of_two(exponent.max(1 - self.largest_exponent()) + 1 - self.precision());
        let rounded = rounding.to_whole(value / step) * step;
        let largest = (2.0 - power_of_two(1 - self.precision())) * power_of_two(self.largest_exponent());
        match rounding {
            _ if rounded.abs() <= largest || value.is_infinite() => rounded,
            Rounding::Zero => largest.copysign(value),
            Rounding::Down if value > 0.0 => largest,
            Rounding::Up if value < 0.0 => -largest,
            _ => f64::INFINITY.copysign(value),
        }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
