//! Instructions that make predicates.

use super::Statement;
use super::float::flush_single;
use crate::instruction::Action;
use crate::lanewise::{binary, scalar};
use crate::text::Parsed;
use crate::types::{Format, Type};

/// A comparison is the set of outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn comparison(name: &str, ty: Type) -> Option<u8> {
    let is_float = ty.format().is_some();
    let is_unsigned = matches!(ty, Type::Unsigned(_));
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        _ if matches!(ty, Type::Bits(_)) => return None,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        "lo" if is_unsigned => LESS,
        "ls" if is_unsigned => LESS | EQUAL,
        "hi" if is_unsigned => GREATER,
        "hs" if is_unsigned => GREATER | EQUAL,
        "num" if is_float => LESS | EQUAL | GREATER,
        "nan" if is_float => UNORDERED,
        _ if is_float && name.len() == 3 => comparison(name.strip_suffix('u')?, ty)? | UNORDERED,
        _ => return None,
    })
}

#[inline(always)]
fn holds<T: PartialOrd>(outcomes: u8, a: T, b: T) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let wanted = |outcome: u8| outcomes & outcome != 0;
    less & wanted(LESS)
        | equal & wanted(EQUAL)
        | greater & wanted(GREATER)
        | !(less | equal | greater) & wanted(UNORDERED)
}

pub fn set_predicate(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    match ty {
        Type::Float(Format::F16) => s.needs(53, (4, 2))?,
        Type::Float(Format::Bf16) => s.needs(90, (7, 8))?,
        _ => s.only_if(ty.bits() >= 16 && !matches!(ty, Type::Pair(_) | Type::Float(Format::Tf32)))?,
    }
    let outcomes = s.modifier(|name| comparison(name, ty));
    let outcomes = s.required(outcomes, "a comparison that suits its type")?;
    let flush = ty.format().is_some() && s.flag("ftz");
    let logic = s.one_of(&["and", "or", "xor"]);
    s.signature(Type::Predicate, &[ty, ty])?;
    let negated = logic.is_some() && s.read_condition()?;
    Ok(match (ty.format(), logic) {
        (None, None) => with_integer!(s, ty, T => binary(move |a: T, b: T| holds(outcomes, a, b))),
        (Some(Format::F32), None) => {
            let input = move |x| if flush { flush_single(x) } else { x };
            binary(move |a, b| holds(outcomes, input(a), input(b)))
        }
        (format, _) => scalar(move |[a, b, c, _]| {
            let compared = match format {
                Some(format) => {
                    let [a, b] =
                        [a, b].map(|x| format.decode(x)).map(|x| if flush { format.flush(x) } else { x });
                    holds(outcomes, a, b)
                }
                None => holds(outcomes, ty.integer(a), ty.integer(b)),
            };
            let other = (c != 0) != negated;
            u64::from(match logic {
                Some("and") => compared & other,
                Some("or") => compared | other,
                Some(_) => compared ^ other,
                None => compared,
            })
        }),
    })
}

/// `testp`
pub fn classify(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    let Type::Float(format @ (Format::F32 | Format::F64)) = ty else { return s.unknown() };
    let class = s.one_of(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"]);
    let class = s.required(class, "a class such as `.finite`")?;
    s.signature(Type::Predicate, &[ty])?;
    Ok(scalar(move |[a, ..]| {
        let value = format.decode(a);
        u64::from(match class {
            "finite" => value.is_finite(),
            "infinite" => value.is_infinite(),
            "number" => !value.is_nan(),
            "notanumber" => value.is_nan(),
            // PTX counts zero as normal.
            "normal" => value.is_finite() && !format.is_subnormal(value),
            _ => format.is_subnormal(value),
        })
    }))
}
