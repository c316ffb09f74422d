//! Instructions that touch memory.

use super::Statement;
use super::movement::{identity, is_movable};
use crate::instruction::{Action, Combine, Preset, Space, Transfer};
use crate::lanewise::scalar;
use crate::text::{Operand, Parsed, Symbol};
use crate::types::{Format, Type, U32};

pub const SCOPES: [&str; 3] = ["cta", "gpu", "sys"];

pub fn space(s: &mut Statement) -> Parsed<Space> {
    if s.flag("shared::cta") {
        return s.needs(0, (7, 8)).map(|()| Space::Shared);
    }
    Ok(s.choice(&[("global", Space::Global), ("shared", Space::Shared)]).unwrap_or(Space::Generic))
}

/// Takes the modifiers about ordering and caches, none of which changes a result here.
fn hints(s: &mut Statement) -> Parsed {
    if s.one_of(&["relaxed", "acquire", "release", "acq_rel"]).is_some() {
        s.needs(70, (6, 0))?;
    }
    s.one_of(&SCOPES);
    let evictions = ["L1::evict_normal", "L1::evict_first", "L1::evict_last", "L1::no_allocate"];
    if s.one_of(&evictions).is_some() {
        s.needs(70, (7, 4))?;
    }
    match s.choice(&[("L2::64B", 75), ("L2::128B", 75), ("L2::256B", 80)]) {
        Some(target) => s.needs(target, (7, 4)),
        None => Ok(()),
    }
}

pub fn load_or_store(s: &mut Statement) -> Parsed<Action> {
    let ty = s.ty()?;
    s.only_if(is_movable(ty) && ty != Type::Predicate)?;
    if s.name == "ld" && s.flag("param") {
        return parameter(s, ty);
    }
    let space = space(s)?;
    let length = s.choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
    let bytes = length * ty.bytes();
    s.only_if(bytes <= 16)?;
    hints(s)?;
    s.one_of(&["volatile", "weak"]);
    if s.name == "st" {
        s.one_of(&["wb", "cg", "cs", "wt"]);
        let place = s.address(space, bytes)?;
        s.read_vector(ty, length)?;
        return Ok(Action::Memory(Transfer::Store(place, ty)));
    }
    s.one_of(&["ca", "cg", "cs", "lu", "cv"]);
    if space == Space::Global {
        s.flag("nc");
    }
    s.write_vector(ty, length)?;
    Ok(Action::Memory(Transfer::Load(s.address(space, bytes)?, ty)))
}

/// `ld.param`, as a move from a register that holds the argument.
fn parameter(s: &mut Statement, ty: Type) -> Parsed<Action> {
    s.signature(ty, &[])?;
    let Operand::Address(base, offset) = s.operand()? else { return s.required(None, "an address") };
    let Operand::Name(name) = *base else { return s.required(None, "the name of a parameter") };
    let Symbol::Parameter(index) = s.symbols.look_up(name)? else {
        return Err(format!("`{name}` is not a parameter"));
    };
    let size = s.symbols.program.parameter_sizes[index];
    if !(0..=size as i64 - ty.bytes() as i64).contains(&offset) {
        return Err(format!("the load reaches outside `{name}`, which has {size} bytes"));
    }
    s.reads.push(s.symbols.preset(Preset::Parameter(index), 64));
    Ok(match offset == 0 && s.writes[0].bits == ty.bits() {
        true => identity(ty.bits()),
        false => scalar(move |[argument, ..]| ty.integer(argument >> (8 * offset)) as u64),
    })
}

/// Takes the operation of `atom`, `red` or `redux`, which must suit the type.
pub fn combination(s: &mut Statement, ty: Type) -> Parsed<Combine> {
    use Combine::*;
    let choices: &[_] = match ty {
        Type::Bits(32..) => {
            &[("and", And), ("or", Or), ("xor", Xor), ("exch", Exchange), ("cas", CompareAndSwap)]
        }
        U32 => &[("add", Add), ("min", Min), ("max", Max), ("inc", Increment), ("dec", Decrement)],
        Type::Signed(64) => &[("min", Min), ("max", Max)],
        Type::Signed(32) | Type::Unsigned(64) => &[("add", Add), ("min", Min), ("max", Max)],
        Type::Float(Format::F32 | Format::F64) => &[("add", Add)],
        _ => &[],
    };
    let found = s.choice(choices);
    s.required(found, "an operation that suits its type")
}

pub fn atomic(s: &mut Statement) -> Parsed<Action> {
    let (ty, space) = (s.ty()?, space(s)?);
    let combine = combination(s, ty)?;
    hints(s)?;
    if s.name == "atom" {
        s.signature(ty, &[])?;
        s.symbols.program.blocks_cooperate |= space != Space::Shared;
    } else {
        s.only_if(!matches!(combine, Combine::Exchange | Combine::CompareAndSwap))?;
    }
    let place = s.address(space, ty.bytes())?;
    s.sources(&[ty, ty][..if combine == Combine::CompareAndSwap { 2 } else { 1 }])?;
    Ok(Action::Memory(Transfer::Atomic(place, ty, combine)))
}

/// `cp.async` and its groups.
pub fn asynchronous(s: &mut Statement) -> Parsed<Action> {
    s.required_flags(&["async"])?;
    s.needs(80, (7, 0))?;
    Ok(Action::Memory(match s.one_of(&["commit_group", "wait_group", "wait_all", "ca", "cg"]) {
        Some("commit_group") => Transfer::CommitCopies,
        Some("wait_group") => Transfer::WaitForCopies(Some(s.literal()? as u32)),
        Some("wait_all") => Transfer::WaitForCopies(None),
        Some(cache) => {
            let spaces = [space(s)?, space(s)?];
            s.only_if(spaces == [Space::Shared, Space::Global])?;
            hints(s)?;
            let bytes = match (cache, s.operands.remove(2)) {
                (_, Some(Operand::Integer(16))) => 16,
                ("ca", Some(Operand::Integer(bytes @ (4 | 8)))) => bytes as usize,
                _ => return s.required(None, "a size of 16, or with `.ca` of 4 or 8"),
            };
            let (to, from) = (s.address(Space::Shared, bytes)?, s.address(Space::Global, bytes)?);
            let source_bytes = s.operands.pop_front().unwrap_or(Operand::Integer(bytes as u64));
            s.read(source_bytes, U32)?;
            Transfer::Copy { to, from, bytes }
        }
        None => return s.unknown(),
    }))
}
