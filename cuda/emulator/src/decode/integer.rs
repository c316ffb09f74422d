//! Integer arithmetic, which wraps.

use super::Statement;
use crate::instruction::{Action, Preset};
use crate::lanewise::{binary, scalar, ternary};
use crate::text::Parsed;
use crate::types::Type;

fn number_type(s: &mut Statement) -> Parsed<Type> {
    let ty = s.ty()?;
    s.only_if(matches!(ty, Type::Unsigned(16..) | Type::Signed(16..)))?;
    Ok(ty)
}

pub fn arithmetic(s: &mut Statement) -> Parsed<Action> {
    let ty = number_type(s)?;
    if matches!(s.name, "abs" | "neg") {
        s.only_if(ty.is_signed())?;
        s.signature(ty, &[ty])?;
        let function = if s.name == "abs" { i128::abs } else { <i128 as std::ops::Neg>::neg };
        return Ok(scalar(move |[a, ..]| function(ty.integer(a)) as u64));
    }
    s.signature(ty, &[ty, ty])?;
    if ty == Type::Signed(32) && matches!(s.name, "add" | "sub") && s.flag("sat") {
        let sign = if s.name == "add" { 1 } else { -1 };
        return Ok(scalar(move |[a, b, ..]| ty.saturate(ty.integer(a) + sign * ty.integer(b)) as u64));
    }
    // PTX leaves the result of dividing by zero open. All ones is unlikely to pass for a right answer.
    Ok(with_integer!(s, ty, T => match s.name {
        "add" => binary(T::wrapping_add),
        "sub" => binary(T::wrapping_sub),
        "min" => binary(<T as Ord>::min),
        "max" => binary(<T as Ord>::max),
        "div" => binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) }),
        _ => binary(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) }),
    }))
}

/// `mad`, and `mul` as a `mad` that adds zero.
pub fn multiply(s: &mut Statement) -> Parsed<Action> {
    let ty = number_type(s)?;
    let part = s.one_of(&["lo", "hi", "wide"]);
    let part = s.required(part, "`.lo`, `.hi` or `.wide`")?;
    let result = Type::Bits(if part == "wide" { 2 * ty.bits() } else { ty.bits() });
    s.only_if(result.bits() <= 64)?;
    s.signature(result, &[ty, ty])?;
    match s.name {
        "mad" => s.sources(&[result])?,
        _ => s.reads.push(s.symbols.preset(Preset::Constant(0), result.bits())),
    }
    Ok(match (part, ty) {
        ("lo", _) => with_integer!(s, ty, T => ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c))),
        ("wide", Type::Unsigned(32)) => {
            ternary(|a: u32, b: u32, c: u64| u64::from(a).wrapping_mul(b.into()).wrapping_add(c))
        }
        ("wide", Type::Signed(32)) => {
            ternary(|a: i32, b: i32, c: i64| i64::from(a).wrapping_mul(b.into()).wrapping_add(c))
        }
        _ => {
            let dropped = if part == "hi" { ty.bits() } else { 0 };
            scalar(move |[a, b, c, _]| {
                c.wrapping_add((ty.integer(a).wrapping_mul(ty.integer(b)) >> dropped) as u64)
            })
        }
    })
}
