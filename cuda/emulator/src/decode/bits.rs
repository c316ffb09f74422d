//! Logic, shifts and bit fields.

use super::Statement;
use crate::instruction::Action;
use crate::lanewise::{binary, scalar, unary};
use crate::text::Parsed;
use crate::types::{B32, Type, U32};

pub fn logic(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.signature(ty, &[ty, ty][..if s.name == "not" { 1 } else { 2 }])?;
    macro_rules! on {
        ($T:ty) => {
            match s.name {
                "and" => binary(|a: $T, b: $T| a & b),
                "or" => binary(|a: $T, b: $T| a | b),
                "xor" => binary(|a: $T, b: $T| a ^ b),
                _ => unary(|a: $T| !a),
            }
        };
    }
    match ty {
        Type::Predicate => Ok(on!(bool)),
        Type::Bits(16 | 32) => Ok(on!(u32)),
        Type::Bits(64) => Ok(on!(u64)),
        _ => s.unknown(),
    }
}

/// A shift by more than the width shifts every bit out.
pub fn shift(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.only_if(s.name == "shr" || matches!(ty, Type::Bits(_)))?;
    s.signature(ty, &[ty, U32])?;
    Ok(with_integer!(s, ty, T => match s.name {
        "shl" => binary(T::unbounded_shl),
        _ => binary(T::unbounded_shr),
    }))
}

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// `bfe` extracts a field and `bfi` inserts one.
pub fn field(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.only_if(ty.bits() >= 32 && matches!(ty, Type::Bits(_)) == (s.name == "bfi") && ty.format().is_none())?;
    if s.name == "bfi" {
        s.signature(ty, &[ty, ty, U32, U32])?;
        return Ok(scalar(|[field, base, start, length]| {
            let placed = |bits: u64| bits.unbounded_shl(start as u8 as u32);
            let mask = placed(low_bits(length & 0xff));
            base & !mask | placed(field) & mask
        }));
    }
    s.signature(ty, &[ty, U32, U32])?;
    Ok(scalar(move |[a, start, length, _]| {
        let shifted = ty.integer(a).unbounded_shr(start as u8 as u32) as u64;
        match (length & 0xff).min(64) as u32 {
            0 => 0,
            length if ty.is_signed() => Type::Signed(length).integer(shifted) as u64,
            length => shifted & low_bits(length.into()),
        }
    }))
}

/// Instructions that look at every bit of one value.
pub fn scan(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.only_if(
        ty.bits() >= 32 && matches!(ty, Type::Bits(_)) != (s.name == "bfind") && ty.format().is_none(),
    )?;
    s.signature(if s.name == "brev" { ty } else { U32 }, &[ty])?;
    let unused = 64 - ty.bits();
    Ok(match s.name {
        "popc" => scalar(|[a, ..]| a.count_ones().into()),
        "clz" => scalar(move |[a, ..]| (a.leading_zeros() - unused).into()),
        "brev" => scalar(move |[a, ..]| a.reverse_bits() >> unused),
        _ => {
            let from_the_top = s.flag("shiftamt");
            scalar(move |[a, ..]| {
                let value = ty.integer(a);
                let highest = if value < 0 { !value } else { value }.checked_ilog2();
                highest.map_or(u32::MAX, |bit| if from_the_top { ty.bits() - 1 - bit } else { bit }).into()
            })
        }
    })
}

/// Instructions that make a word from three.
pub fn mix(s: &mut Statement) -> Parsed<Action> {
    s.required_flags(&["b32"])?;
    s.signature(B32, &[B32; 3])?;
    Ok(match s.name {
        "shf" => {
            let (left, clamp) =
                (s.choice(&[("l", true), ("r", false)]), s.choice(&[("clamp", true), ("wrap", false)]));
            let (left, clamp) = s.required(left.zip(clamp), "a direction and `.clamp` or `.wrap`")?;
            scalar(move |[low, high, count, _]| {
                let (both, count) = (high << 32 | low, if clamp { count.min(32) } else { count % 32 });
                if left { both << count >> 32 } else { both >> count }
            })
        }
        "prmt" => scalar(|[low, high, selectors, _]| {
            let bytes = (high << 32 | low).to_le_bytes();
            let picked = [0, 4, 8, 12].map(|shift| {
                let selector = (selectors >> shift) as usize;
                let byte = bytes[selector & 7];
                if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
            });
            u32::from_le_bytes(picked).into()
        }),
        _ => {
            let truth_table = s.literal()?;
            scalar(move |[a, b, c, _]| {
                let matching = |bits: u64, wanted: u32| if wanted != 0 { bits } else { !bits };
                let rows = (0..8).filter(|row| truth_table >> row & 1 == 1);
                rows.fold(0, |all, row| {
                    all | matching(a, row & 4) & matching(b, row & 2) & matching(c, row & 1)
                })
            })
        }
    })
}
