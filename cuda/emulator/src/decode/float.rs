//! Floating-point arithmetic. The `.approx` functions are computed as well as the host can.

use super::Statement;
use crate::instruction::Action;
use crate::lanewise::{scalar, ternary};
use crate::text::Parsed;
use crate::types::{F32, Format, Rounding, Type};

pub const ROUNDINGS: [(&str, Rounding); 4] =
    [("rn", Rounding::Nearest), ("rz", Rounding::Zero), ("rm", Rounding::Down), ("rp", Rounding::Up)];

/// The modifiers that shape a floating-point result.
#[derive(Clone, Copy)]
pub struct Finish {
    pub rounding: Rounding,
    /// `.ftz`
    pub flush: bool,
    /// `.sat`: clamp to `[0, 1]`.
    pub saturate: bool,
    /// `.relu`
    pub rectify: bool,
}

impl Finish {
    pub fn encode(self, format: Format, mut value: f64) -> u64 {
        if self.saturate {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        if self.rectify && value < 0.0 {
            value = 0.0;
        }
        let bits = format.encode(value, self.rounding);
        if self.flush { format.encode(format.flush(format.decode(bits)), self.rounding) } else { bits }
    }
}

/// Checks that the operation exists for `ty` on the module's target, and takes its modifiers.
fn modifiers(s: &mut Statement, ty: Type) -> Parsed<Finish> {
    let format = s.required(ty.format(), "a floating-point type")?;
    let is_half = matches!(format, Format::F16 | Format::Bf16);
    match (s.name, format) {
        ("add" | "sub" | "mul" | "ex2" | "tanh", Format::Bf16) => s.needs(90, (7, 8))?,
        ("fma" | "abs" | "neg", Format::Bf16) => s.needs(80, (7, 0))?,
        ("min" | "max", _) if is_half => s.needs(80, (7, 0))?,
        ("add" | "sub" | "mul" | "fma", Format::F16) => s.needs(53, (4, 2))?,
        ("neg", Format::F16) => s.needs(53, (6, 0))?,
        ("abs", Format::F16) => s.needs(53, (6, 5))?,
        ("ex2", Format::F16) | ("tanh", Format::F16 | Format::F32) => s.needs(75, (7, 0))?,
        ("ex2" | "lg2" | "sin" | "cos" | "tanh", Format::F64) => return s.unknown(),
        (_, Format::F32 | Format::F64) => {}
        _ => return s.unknown(),
    }
    let name = s.name;
    let rounding = match name {
        "abs" | "neg" | "min" | "max" | "copysign" => None,
        "add" | "sub" | "mul" => s.choice(&ROUNDINGS),
        "rsqrt" | "ex2" | "lg2" | "sin" | "cos" | "tanh" => s.required_flags(&["approx"]).map(|()| None)?,
        "div" if s.flag("full") => None,
        "div" | "rcp" | "sqrt" if s.flag("approx") => None,
        _ => {
            let rounding = s.choice(&ROUNDINGS);
            Some(s.required(rounding, "a rounding such as `.rn`")?)
        }
    };
    let rounding = rounding.unwrap_or(Rounding::Nearest);
    s.only_if(rounding == Rounding::Nearest || format == Format::F32)?;
    Ok(Finish {
        rounding,
        flush: !matches!(s.name, "tanh" | "copysign") && s.flag("ftz"),
        saturate: matches!(s.name, "add" | "sub" | "mul" | "fma" | "mad") && s.flag("sat"),
        rectify: s.name == "fma" && is_half && s.flag("relu"),
    })
}

pub fn arithmetic(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    let finish = modifiers(s, ty)?;
    let keeps_nan = matches!(s.name, "min" | "max") && s.flag("NaN");
    if keeps_nan {
        s.needs(80, (7, 0))?;
    }
    // Writes a formula once for f32 and for f64.
    macro_rules! formula {
        ($($operand:ident),+ => $body:expr) => {{
            s.signature(ty, &[$({ _ = stringify!($operand); ty }),+])?;
            while s.reads.len() < 3 {
                s.reads.push(s.reads[0]);
            }
            match finish {
                Finish { rounding: Rounding::Nearest, saturate: false, flush, .. } if ty == F32 => {
                    single(flush, move |[$($operand),+, ..]| $body)
                }
                _ => through_double(ty, finish, move |[$($operand),+, ..]| $body),
            }
        }};
    }
    Ok(match s.name {
        "add" => formula!(a, b => a + b),
        "sub" => formula!(a, b => a - b),
        "mul" => formula!(a, b => a * b),
        "div" => formula!(a, b => a / b),
        "fma" | "mad" => formula!(a, b, c => a.mul_add(b, c)),
        "copysign" => formula!(a, b => b.copysign(a)),
        // -0 counts as less than +0. A NaN loses to a number, unless `.NaN` is given.
        "min" => formula!(a, b => {
            let ordered = (a < b) | (a == b) & a.is_sign_negative();
            if ordered | if keeps_nan { a.is_nan() } else { b.is_nan() } { a } else { b }
        }),
        "max" => formula!(a, b => {
            let ordered = (a > b) | (a == b) & a.is_sign_positive();
            if ordered | if keeps_nan { a.is_nan() } else { b.is_nan() } { a } else { b }
        }),
        "abs" => formula!(a => a.abs()),
        "neg" => formula!(a => -a),
        "rcp" => formula!(a => a.recip()),
        "sqrt" => formula!(a => a.sqrt()),
        "rsqrt" => formula!(a => a.sqrt().recip()),
        "ex2" => formula!(a => a.exp2()),
        "lg2" => formula!(a => a.log2()),
        "sin" => formula!(a => a.sin()),
        "cos" => formula!(a => a.cos()),
        _ => formula!(a => a.tanh()),
    })
}

/// What `.ftz` does to an `f32`, in a form that is vectorised.
#[inline(always)]
pub fn flush_single(x: f32) -> f32 {
    if x.abs() < f32::MIN_POSITIVE { 0f32.copysign(x) } else { x }
}

/// The common case, which the host computes directly.
fn single(flush: bool, f: impl Fn([f32; 3]) -> f32 + Send + Sync + 'static) -> Action {
    match flush {
        true => ternary(move |a, b, c| flush_single(f([flush_single(a), flush_single(b), flush_single(c)]))),
        false => ternary(move |a, b, c| f([a, b, c])),
    }
}

/// Every other case: computes in `f64`, then rounds.
fn through_double(ty: Type, finish: Finish, f: impl Fn([f64; 3]) -> f64 + Send + Sync + 'static) -> Action {
    let format = ty.format().expect("the type has been checked");
    scalar(move |[a, b, c, _]| {
        let element = |shift: u32| {
            let operands = [a, b, c].map(|bits| format.decode(bits >> shift));
            finish.encode(format, f(if finish.flush { operands.map(|x| format.flush(x)) } else { operands }))
        };
        if matches!(ty, Type::Pair(_)) { element(16) << 16 | element(0) } else { element(0) }
    })
}
