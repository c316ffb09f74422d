//! Instructions that the lanes of a warp execute together.

use super::warp::Warp;
use super::{Block, tensor_cores};
use crate::FaultKind;
use crate::fault::{Outcome, fail};
use crate::instruction::{Collective, Combine, Instruction, Shuffle, Vote};
use crate::registers::{ALL_LANES, LANES, Lanes, each, first, has, lanes_where, per_lane};
use crate::types::{Rounding, Type};

impl Warp {
    /// For each lane, the lanes that it names as taking part.
    fn members(&self, instruction: &Instruction) -> &[Lanes; LANES] {
        self.registers.words(instruction.reads[instruction.reads.len() - 1])
    }

    /// Whether every lane that must take part, and has not exited, is among `lanes`.
    pub(super) fn have_gathered(&self, instruction: &Instruction, lanes: Lanes) -> Outcome<bool> {
        let members = self.members(instruction);
        if lanes == ALL_LANES && *members == [ALL_LANES; LANES] {
            return Ok(true);
        }
        if let Some(lane) = each(lanes).find(|&lane| !has(members[lane], lane)) {
            let message = format!("lane {lane} is not in its own member mask, {:#010x}", members[lane]);
            return fail(lane, FaultKind::MissingLanes, message);
        }
        Ok(each(lanes).all(|lane| members[lane] & self.paths.live & !lanes == 0))
    }

    pub(super) fn together(
        &mut self,
        collective: Collective,
        instruction: &Instruction,
        lanes: Lanes,
        block: &mut Block,
    ) -> Outcome {
        let members = self.members(instruction).map(|members| members & lanes);
        let source = instruction.reads[0];
        let results = match collective {
            Collective::Barrier => {
                block.shared.warp_barrier(self.index, lanes, &members);
                return Ok(());
            }
            Collective::LoadMatrices { .. } | Collective::MultiplyMatrices(_) if lanes != ALL_LANES => {
                let message = format!("missing lanes: all 32 are needed, and only {lanes:#010x} are running");
                return fail(first(lanes), FaultKind::MissingLanes, message);
            }
            Collective::LoadMatrices { place, transposed } => {
                return self.load_matrices(place, transposed, instruction, block);
            }
            Collective::MultiplyMatrices(format) => {
                tensor_cores::multiply(&mut self.registers, instruction, format);
                return Ok(());
            }
            Collective::Shuffle(mode) => self.shuffle(mode, instruction, lanes, &members)?,
            Collective::Vote { mode, negated } => {
                let ayes = self.registers.predicate(source) ^ if negated { ALL_LANES } else { 0 };
                members.map(|members| match (mode, ayes & members) {
                    (Vote::All, ayes) => (ayes == members).into(),
                    (Vote::Any, ayes) => (ayes != 0).into(),
                    (Vote::Uniform, ayes) => (ayes == 0 || ayes == members).into(),
                    (Vote::Ballot, ayes) => ayes.into(),
                })
            }
            Collective::Reduce(combine, ty) => {
                let values = self.registers.get(source);
                members.map(|members| {
                    let values = each(members).map(|lane| values[lane]);
                    values.reduce(|a, b| combine.apply(ty, a, b, 0)).unwrap_or_default()
                })
            }
        };
        self.registers.set(instruction.writes[0], &results, lanes);
        Ok(())
    }

    fn shuffle(
        &mut self,
        mode: Shuffle,
        instruction: &Instruction,
        lanes: Lanes,
        members: &[Lanes; LANES],
    ) -> Outcome<[u64; LANES]> {
        let [values, operands, limits] = [0, 1, 2].map(|i| self.registers.words(instruction.reads[i]));
        // Each lane's source, and whether it is in range.
        let sources = per_lane(|lane| {
            let (own, operand) = (lane as i32, operands[lane] as i32 & 31);
            // The bits of `segment` pick a part of the warp, and the other bits of `clamp` a limit within it.
            let (segment, clamp) = (limits[lane] as i32 >> 8 & 31, limits[lane] as i32 & 31);
            let limit = own & segment | clamp & !segment;
            let source = match mode {
                Shuffle::Up => own - operand,
                Shuffle::Down => own + operand,
                Shuffle::Butterfly => own ^ operand,
                Shuffle::Index => own & segment | operand & !segment,
            };
            let in_range = if matches!(mode, Shuffle::Up) { source >= limit } else { source <= limit };
            (if in_range { source as usize % LANES } else { lane }, in_range)
        });
        let stranded = lanes & lanes_where(|lane| !has(members[lane], sources[lane].0));
        if let Some(lane) = each(stranded).next() {
            let message =
                format!("missing lanes: lane {lane} reads lane {}, which takes no part", sources[lane].0);
            return fail(lane, FaultKind::MissingLanes, message);
        }
        let results = per_lane(|lane| values[sources[lane].0].into());
        if let Some(&in_range) = instruction.writes.get(1) {
            self.registers.set_predicate(in_range, lanes_where(|lane| sources[lane].1), lanes);
        }
        Ok(results)
    }
}

impl Combine {
    /// What `old` becomes. Only `cas` uses `replacement`.
    pub fn apply(self, ty: Type, old: u64, operand: u64, replacement: u64) -> u64 {
        if let Type::Float(format) = ty {
            return format.encode(format.decode(old) + format.decode(operand), Rounding::Nearest);
        }
        let (a, b) = (ty.integer(old), ty.integer(operand));
        (match self {
            Self::Add => a + b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Increment if a >= b => 0,
            Self::Increment => a + 1,
            Self::Decrement if a == 0 || a > b => b,
            Self::Decrement => a - 1,
            Self::Exchange => b,
            Self::CompareAndSwap if a == b => replacement.into(),
            Self::CompareAndSwap => a,
        }) as u64
    }
}
