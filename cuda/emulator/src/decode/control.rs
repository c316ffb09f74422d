//! Jumps, barriers, and the instructions that the lanes of a warp execute together.

use super::Statement;
use super::transfer::{SCOPES, combination, space};
use crate::instruction::{Action, Collective, Combine, Shuffle, Space, Vote};
use crate::registers::{ALL_LANES, LANES};
use crate::text::{Operand, Parsed};
use crate::types::{B32, F32, Format, Type};

pub fn jump(s: &mut Statement) -> Parsed<Action> {
    if matches!(s.name, "bra" | "ret") {
        s.flag("uni");
    }
    match s.name {
        "bra" => match s.operand()? {
            Operand::Name(label) => Ok(s.symbols.branch_to(label)),
            _ => s.required(None, "a label"),
        },
        "trap" => Ok(Action::Trap),
        _ => Ok(Action::Exit),
    }
}

pub fn barrier(s: &mut Statement) -> Parsed<Action> {
    s.required_flags(&["sync"])?;
    if s.name == "bar" && s.flag("warp") {
        s.needs(30, (6, 0))?;
        s.sources(&[B32])?;
        return Ok(Action::Collective(Collective::Barrier));
    }
    if s.name == "barrier" {
        s.needs(30, (6, 0))?;
        s.flag("aligned");
    }
    if s.flag("cta") {
        s.needs(30, (7, 8))?;
    }
    let is_whole_block = s.literal()? < 16 && s.operands.is_empty();
    s.required(is_whole_block.then_some(Action::Barrier), "a barrier below 16, and no thread count")
}

pub fn fence(s: &mut Statement) -> Parsed<Action> {
    let scope = if s.name == "fence" {
        s.needs(70, (6, 0))?;
        s.one_of(&["sc", "acq_rel"]);
        s.one_of(&SCOPES)
    } else {
        s.one_of(&["cta", "gl", "sys"])
    };
    s.required(scope.map(|_| Action::Nothing), "a scope")
}

pub fn active_mask(s: &mut Statement) -> Parsed<Action> {
    s.needs(30, (6, 2))?;
    s.required_flags(&["b32"])?;
    s.signature(B32, &[])?;
    Ok(Action::Compute(Box::new(|registers, instruction, lanes| {
        registers.set_words(instruction.writes[0], &[lanes; LANES], lanes);
    })))
}

/// `shfl`, `vote` and `redux`.
pub fn exchange(s: &mut Statement) -> Parsed<Action> {
    s.required_flags(&["sync"])?;
    s.needs(30, (6, 0))?;
    let ty = s.ty()?;
    let collective = match s.name {
        "shfl" => {
            use Shuffle::*;
            s.only_if(ty == B32)?;
            let mode = s.choice(&[("up", Up), ("down", Down), ("bfly", Butterfly), ("idx", Index)]);
            match s.operand()? {
                Operand::Both(value, in_range) => {
                    s.write(Operand::Name(value), B32)?;
                    s.write(Operand::Name(in_range), Type::Predicate)?;
                }
                value => s.write(value, B32)?,
            }
            s.sources(&[B32; 3])?;
            Collective::Shuffle(s.required(mode, "a mode such as `.bfly`")?)
        }
        "vote" => {
            use Vote::*;
            let mode = s.choice(&[("all", All), ("any", Any), ("uni", Uniform), ("ballot", Ballot)]);
            let mode = s.required(mode, "a mode such as `.any`")?;
            s.only_if(ty == if mode == Ballot { B32 } else { Type::Predicate })?;
            s.signature(ty, &[])?;
            Collective::Vote { mode, negated: s.read_condition()? }
        }
        _ => {
            use Combine::*;
            s.needs(80, (7, 0))?;
            let combine = combination(s, ty)?;
            s.only_if(ty.bits() == 32 && ty != F32 && matches!(combine, Add | Min | Max | And | Or | Xor))?;
            s.signature(ty, &[ty])?;
            Collective::Reduce(combine, ty)
        }
    };
    s.sources(&[B32])?;
    Ok(Action::Collective(collective))
}

/// An `.aligned` instruction, which names no lanes because it needs them all.
fn whole_warp(s: &mut Statement, collective: Collective) -> Parsed<Action> {
    s.required_flags(&["sync", "aligned"])?;
    s.read(Operand::Integer(ALL_LANES.into()), B32)?;
    Ok(Action::Collective(collective))
}

pub fn load_matrices(s: &mut Statement) -> Parsed<Action> {
    s.needs(75, (6, 5))?;
    s.required_flags(&["m8n8", "b16"])?;
    let count = s.choice(&[("x1", 1), ("x2", 2), ("x4", 4)]);
    s.write_vector(B32, s.required(count, "`.x1`, `.x2` or `.x4`")?)?;
    let space = space(s)?;
    s.only_if(space != Space::Global)?;
    let collective = Collective::LoadMatrices { place: s.address(space, 16)?, transposed: s.flag("trans") };
    whole_warp(s, collective)
}

pub fn multiply_matrices(s: &mut Statement) -> Parsed<Action> {
    let depth = s.choice(&[("m16n8k4", 4), ("m16n8k8", 8), ("m16n8k16", 16)]);
    let depth = s.required(depth, "a shape of `.m16n8k4`, `.m16n8k8` or `.m16n8k16`")?;
    let layouts = [s.one_of(&["row", "col"]), s.one_of(&["row", "col"])];
    let [d, a, b, c] = [s.ty()?, s.ty()?, s.ty()?, s.ty()?];
    s.only_if(layouts == [Some("row"), Some("col")] && a == b && [c, d] == [F32; 2])?;
    let Type::Float(format) = a else { return s.unknown() };
    match (format, depth) {
        (Format::F16, 8) => s.needs(75, (6, 5))?,
        (Format::F16 | Format::Bf16, 8 | 16) | (Format::Tf32, 4 | 8) => s.needs(80, (7, 0))?,
        _ => return s.unknown(),
    }
    // Each register holds 16 bytes of each of 8 rows of A, or columns of B.
    let b_registers = depth * a.bytes() / 16;
    s.write_vector(F32, 4)?;
    s.read_vector(B32, 2 * b_registers)?;
    s.read_vector(B32, b_registers)?;
    s.read_vector(F32, 4)?;
    whole_warp(s, Collective::MultiplyMatrices(format))
}
