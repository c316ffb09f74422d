//! `cvt`

use half::bf16;

use super::Statement;
use super::float::{Finish, ROUNDINGS};
use crate::instruction::Action;
use crate::lanewise::{binary, scalar, unary};
use crate::text::Parsed;
use crate::types::{F32, Format, Rounding, Type, U32};

const WHOLE_ROUNDINGS: [(&str, Rounding); 4] =
    [("rni", Rounding::Nearest), ("rzi", Rounding::Zero), ("rmi", Rounding::Down), ("rpi", Rounding::Up)];
const BF16: Type = Type::Float(Format::Bf16);

pub fn convert(s: &mut Statement) -> Parsed<Action> {
    let (to, from) = (s.ty()?, s.ty()?);
    match (to, from) {
        (Type::Predicate | Type::Bits(_), _) | (_, Type::Predicate | Type::Bits(_)) => return s.unknown(),
        (Type::Pair(_) | BF16 | Type::Float(Format::Tf32), F32) => s.needs(80, (7, 0))?,
        (Type::Pair(_) | Type::Float(Format::Tf32), _) | (_, Type::Pair(_) | Type::Float(Format::Tf32)) => {
            return s.unknown();
        }
        (F32, BF16) => s.needs(80, (7, 1))?,
        (BF16, _) | (_, BF16) => s.needs(90, (7, 8))?,
        _ => {}
    }
    s.signature(to, &[from, from][..if matches!(to, Type::Pair(_)) { 2 } else { 1 }])?;
    let saturate = s.flag("sat");
    let flush = (to == F32 || from == F32) && s.flag("ftz");
    let rectify = from == F32 && to.format().is_some_and(|to| to.precision() < 24) && s.flag("relu");
    if rectify {
        s.needs(80, (7, 0))?;
    }
    // A conversion that can lose precision must say how it rounds, and no other may.
    let whole = (from.format().is_some() && (to.format().is_none() || to == from))
        .then(|| s.choice(&WHOLE_ROUNDINGS))
        .flatten();
    let rounding = match (to.format(), from.format()) {
        (None, Some(_)) => s.required(whole, "a rounding such as `.rzi`")?,
        (Some(Format::Tf32), _) if s.flag("rna") => Rounding::NearestAway,
        (Some(to), from) if from.is_none_or(|from| from.precision() > to.precision()) => {
            let rounding = s.choice(&ROUNDINGS);
            s.required(rounding, "a rounding such as `.rn`")?
        }
        _ => Rounding::Nearest,
    };
    let is_plain = rounding == Rounding::Nearest && whole.is_none() && !(saturate || flush || rectify);
    if let Some(action) = common(to, from).filter(|_| is_plain && s.writes[0].bits == to.bits()) {
        return Ok(action);
    }
    let finish = Finish { rounding, flush: flush && to == F32, saturate, rectify };
    let input = move |format: Format, bits| {
        let value =
            if flush && from == F32 { format.flush(format.decode(bits)) } else { format.decode(bits) };
        whole.map_or(value, |rounding| rounding.to_whole(value))
    };
    Ok(scalar(move |[a, b, ..]| match (to.format(), from.format()) {
        (None, None) if saturate => to.saturate(from.integer(a)) as u64,
        (None, None) => to.integer(from.integer(a) as u64) as u64,
        (None, Some(format)) => to.saturate(input(format, a) as i128) as u64,
        (Some(format), None) => finish.encode(format, shorten(from.integer(a), format, rounding)),
        (Some(format), Some(source)) => {
            let element = |bits| finish.encode(format, input(source, bits));
            if matches!(to, Type::Pair(_)) { element(a) << 16 | element(b) } else { element(a) }
        }
    }))
}

/// The conversions that are worth vectorising.
fn common(to: Type, from: Type) -> Option<Action> {
    let narrow = |x: f32| if x.is_nan() { 0x7fff } else { u32::from(bf16::from_f32(x).to_bits()) };
    Some(match (to, from) {
        (Type::Unsigned(64) | Type::Signed(64), U32) => unary(|a: u32| u64::from(a)),
        (Type::Unsigned(64) | Type::Signed(64), Type::Signed(32)) => unary(|a: i32| i64::from(a)),
        (U32 | Type::Signed(32), Type::Unsigned(32..) | Type::Signed(32..)) => unary(|a: u32| a),
        (U32, Type::Unsigned(16)) => unary(|a: u16| u32::from(a)),
        (F32, U32) => unary(|a: u32| a as f32),
        (F32, BF16) => unary(|a: u32| a << 16),
        (BF16, F32) => unary(narrow),
        (Type::Pair(Format::Bf16), F32) => binary(move |a, b| narrow(a) << 16 | narrow(b)),
        _ => return None,
    })
}

/// Rounds an integer to the precision of `format`. Going through `f64` first would round twice.
fn shorten(value: i128, format: Format, rounding: Rounding) -> f64 {
    let length = 128 - value.unsigned_abs().leading_zeros() as i32;
    let step = 1 << (length - format.precision()).max(0);
    // Only the last kept bit and those below it decide the rounding.
    let tail = value % (2 * step);
    (value - tail + rounding.to_whole(tail as f64 / step as f64) as i128 * step) as f64
}
