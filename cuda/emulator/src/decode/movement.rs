//! Moves between registers.

use super::Statement;
use crate::instruction::{Action, SHARED_WINDOW};
use crate::lanewise::{binary, compute, scalar, ternary, unary};
use crate::registers::per_lane;
use crate::text::{Operand, Parsed};
use crate::types::{Format, Type};

/// Whether `mov`, `selp`, `ld` and `st` take this type. They move 16-bit floats as `.b16` or `.b32`.
pub fn is_movable(ty: Type) -> bool {
    !matches!(ty, Type::Pair(_) | Type::Float(Format::F16 | Format::Bf16 | Format::Tf32))
}

/// Copies the first source as it is.
pub fn identity(bits: u32) -> Action {
    match bits {
        1 => unary(|a: bool| a),
        64 => unary(|a: u64| a),
        _ => unary(|a: u32| a),
    }
}

/// `mov`, which also packs and unpacks vectors.
pub fn copy(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.only_if(is_movable(ty) && ty.bits() != 8)?;
    let vector = s.operands.iter().enumerate().find_map(|(position, operand)| match operand {
        Operand::Vector(elements) => Some((position, elements.len())),
        _ => None,
    });
    let Some((position, length)) = vector else {
        s.signature(ty, &[ty])?;
        return Ok(identity(ty.bits()));
    };
    let bits = ty.bits() / length as u32;
    s.only_if(matches!(ty, Type::Bits(_)) && matches!(length, 1 | 2 | 4) && bits >= 8)?;
    let part = Type::Bits(bits);
    if position == 0 {
        s.write_vector(part, length)?;
        s.sources(&[ty])?;
        return Ok(compute(
            #[inline(always)]
            move |registers, instruction, lanes| {
                let whole = registers.get(instruction.reads[0]);
                for (&to, index) in instruction.writes.iter().zip(0..) {
                    registers.set(to, &per_lane(|lane| whole[lane] >> (index * bits)), lanes);
                }
            },
        ));
    }
    s.signature(ty, &[])?;
    s.read_vector(part, length)?;
    Ok(match (length, bits) {
        (2, 16) => binary(|low: u16, high: u16| u32::from(high) << 16 | u32::from(low)),
        _ => scalar(move |parts| {
            (0..length).fold(0, |whole, i| whole | (part.integer(parts[i]) as u64) << (i as u32 * bits))
        }),
    })
}

/// `selp`
pub fn select(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.only_if(is_movable(ty) && ty.bits() >= 16)?;
    s.signature(ty, &[ty, ty, Type::Predicate])?;
    Ok(match ty.bits() {
        64 => ternary(|a: u64, b: u64, first: bool| if first { a } else { b }),
        _ => ternary(|a: u32, b: u32, first: bool| if first { a } else { b }),
    })
}

/// `cvta`, between generic addresses and those of one space.
pub fn convert_address(s: &mut Statement) -> Parsed<Action> {
    let start = s.choice(&[("global", 0), ("shared", SHARED_WINDOW.start)]);
    let start = s.required(start, "`.global` or `.shared`")?;
    let shift = if s.flag("to") { start.wrapping_neg() } else { start };
    s.required_flags(&["u64"])?;
    s.signature(Type::Unsigned(64), &[Type::Unsigned(64)])?;
    Ok(unary(move |address: u64| address.wrapping_add(shift)))
}
