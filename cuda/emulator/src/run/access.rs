//! Loads, stores, atomics and asynchronous copies.

use std::ops::Range;

use super::shared::Actor;
use super::warp::Warp;
use super::{Block, tensor_cores};
use crate::counts::{bank_conflicts, sectors};
use crate::fault::{LaneFault, Outcome, fail};
use crate::instruction::{Combine, Instruction, Place, SHARED_WINDOW, Space, Transfer};
use crate::registers::{ALL_LANES, LANES, Lanes, Register, each, first, lanes_where, per_lane};
use crate::types::Type;
use crate::{Fault, FaultKind};

/// The bytes that each lane moves. No access is wider than 16.
type Payload = [[u8; 16]; LANES];

/// One warp's access to one space.
#[derive(Clone, Copy)]
struct Access {
    addresses: [u64; LANES],
    lanes: Lanes,
    bytes: usize,
    is_shared: bool,
    /// The thread of lane 0.
    actor: Actor,
}

impl Access {
    fn actor(&self, lane: usize) -> Actor {
        Actor { thread: self.actor.thread + lane as u16, ..self.actor }
    }
}

/// A warp's `cp.async` copies that have not been waited for.
#[derive(Default)]
pub struct Copies {
    /// The lane, group and destination of each.
    under_way: Vec<(usize, u32, Range<usize>)>,
    /// The number of groups that each lane has committed.
    groups: [u32; LANES],
}

impl Copies {
    pub fn clear(&mut self) {
        self.under_way.clear();
        self.groups = [0; LANES];
    }
}

fn blame(lane: usize) -> impl Fn(Fault) -> Box<LaneFault> {
    move |fault| Box::new(LaneFault { lane, fault })
}

/// Evaluates `$body` with `$size` as a constant, so that its copies and loops are unrolled.
macro_rules! with_size {
    ($bytes:expr, $size:ident => $body:expr) => { with_size!($bytes, $size => $body; 1 2 4 8 16) };
    ($bytes:expr, $size:ident => $body:expr; $($known:literal)*) => {
        match $bytes {
            $($known => { const $size: usize = $known; $body })*
            _ => unreachable!("an access has a power of two bytes, up to 16"),
        }
    };
}

impl Block<'_> {
    #[inline(always)]
    fn read_global(&self, address: u64, into: &mut [u8]) -> Result<(), Fault> {
        let allocation = self.memory.allocation(address)?;
        into.copy_from_slice(allocation.read(address, into.len(), "an uninitialised read")?);
        Ok(())
    }

    fn read(&mut self, access: &Access, payload: &mut Payload) -> Outcome {
        with_size!(access.bytes, SIZE => for lane in each(access.lanes) {
            let (address, into) = (access.addresses[lane], &mut payload[lane][..SIZE]);
            match access.is_shared {
                true => into.copy_from_slice(self.shared.read(address, SIZE, access.actor(lane))?),
                false => self.read_global(address, into).map_err(blame(lane))?,
            }
        });
        Ok(())
    }

    fn write(&mut self, access: &Access, payload: &Payload, under_way: bool) -> Outcome {
        let Range { start, end } = self.rivals;
        let rivals = if access.actor.atomic { end } else { start }..end;
        with_size!(access.bytes, SIZE => for lane in each(access.lanes) {
            let (address, bytes) = (access.addresses[lane], &payload[lane][..SIZE]);
            if access.is_shared {
                self.shared.write(address, bytes, access.actor(lane), under_way)?;
            } else {
                let allocation = self.memory.allocation_mut(address).map_err(blame(lane))?;
                allocation.write(address, bytes, rivals.clone()).map_err(blame(lane))?;
            }
        });
        Ok(())
    }
}

/// The element with this index in one lane's bytes, extended to 64 bits.
#[inline(always)]
fn element(bytes: &[u8; 16], ty: Type, index: usize) -> u64 {
    ty.integer((u128::from_le_bytes(*bytes) >> (index as u32 * ty.bits())) as u64) as u64
}

impl Warp {
    /// Works out the addresses, checks their alignment, and counts what the access costs.
    fn access(
        &self,
        base: Register,
        place: Place,
        bytes: usize,
        lanes: Lanes,
        block: &mut Block,
    ) -> Outcome<Access> {
        let bases = self.registers.get(base);
        let is_shared = match place.space {
            Space::Generic => SHARED_WINDOW.contains(&bases[first(lanes)].wrapping_add_signed(place.offset)),
            space => space == Space::Shared,
        };
        let kept_bits = if is_shared { u32::MAX.into() } else { u64::MAX };
        let addresses = per_lane(|lane| bases[lane].wrapping_add_signed(place.offset) & kept_bits);
        let misaligned = |address: u64| address & (bytes as u64 - 1) != 0;
        if misaligned(addresses.iter().fold(0, |all, address| all | address))
            && let Some(lane) = each(lanes).find(|&lane| misaligned(addresses[lane]))
        {
            let message = format!("a misaligned access: {bytes} bytes at address {:#x}", addresses[lane]);
            return fail(lane, FaultKind::Misaligned, message);
        }
        let counts = &mut block.counts[self.at];
        match is_shared {
            true => counts.bank_conflicts += bank_conflicts(&addresses, lanes, bytes),
            false => counts.global_transactions += sectors(&addresses, lanes),
        }
        let actor = Actor { thread: (self.index * LANES) as u16, atomic: false, at: self.at as u32 };
        Ok(Access { addresses, lanes, bytes, is_shared, actor })
    }

    pub(super) fn transfer(
        &mut self,
        transfer: Transfer,
        instruction: &Instruction,
        lanes: Lanes,
        block: &mut Block,
    ) -> Outcome {
        let Instruction { reads, writes, .. } = instruction;
        match transfer {
            Transfer::Load(place, ty) => {
                let access = self.access(reads[0], place, ty.bytes() * writes.len(), lanes, block)?;
                self.load(&access, ty, writes, block)?;
            }
            Transfer::Store(place, ty) => {
                let access = self.access(reads[0], place, ty.bytes() * (reads.len() - 1), lanes, block)?;
                self.store(&access, ty, &reads[1..], block)?;
            }
            Transfer::Atomic(place, ty, combine) => {
                let access = self.access(reads[0], place, ty.bytes(), lanes, block)?;
                self.atomic(access, ty, combine, instruction, block)?;
            }
            Transfer::Copy { to, from, bytes } => {
                let sizes = self.registers.words(reads[2]);
                let reading = lanes & lanes_where(|lane| sizes[lane] > 0);
                let from = self.access(reads[1], from, bytes, reading, block)?;
                let to = self.access(reads[0], to, bytes, lanes, block)?;
                self.start_copy(from, &to, *sizes, block)?;
            }
            Transfer::CommitCopies => each(lanes).for_each(|lane| self.copies.groups[lane] += 1),
            Transfer::WaitForCopies(spared) => {
                let Copies { under_way, groups } = &mut self.copies;
                under_way.retain(|(lane, group, bytes)| {
                    let is_due = spared.is_none_or(|spared| groups[*lane] - group > spared);
                    let arrives = is_due && lanes >> lane & 1 == 1;
                    if arrives {
                        block.shared.arrive(bytes.clone());
                    }
                    !arrives
                });
            }
        }
        Ok(())
    }

    fn load(&mut self, access: &Access, ty: Type, into: &[Register], block: &mut Block) -> Outcome {
        let mut payload = Payload::default();
        block.read(access, &mut payload)?;
        for (index, &register) in into.iter().enumerate() {
            if ty.bits() == 32 && register.bits == 32 {
                let words = per_lane(|lane| u32::from_le_bytes(payload[lane].as_chunks().0[index]));
                self.registers.set_words(register, &words, access.lanes);
            } else {
                self.registers.set(
                    register,
                    &per_lane(|lane| element(&payload[lane], ty, index)),
                    access.lanes,
                );
            }
        }
        Ok(())
    }

    fn store(&self, access: &Access, ty: Type, from: &[Register], block: &mut Block) -> Outcome {
        let mut payload = Payload::default();
        for (index, &register) in from.iter().enumerate() {
            let values = self.registers.get(register);
            with_size!(ty.bytes(), SIZE => for (bytes, value) in payload.iter_mut().zip(values) {
                bytes[index * SIZE..][..SIZE].copy_from_slice(&value.to_le_bytes()[..SIZE]);
            }; 1 2 4 8);
        }
        block.write(access, &payload, false)
    }

    /// The lanes take their turns in order.
    fn atomic(
        &mut self,
        mut access: Access,
        ty: Type,
        combine: Combine,
        instruction: &Instruction,
        block: &mut Block,
    ) -> Outcome {
        let Instruction { reads, writes, .. } = instruction;
        let (operands, replacements) =
            (self.registers.get(reads[1]), self.registers.get(reads[reads.len() - 1]));
        let (lanes, mut payload, mut old) = (access.lanes, Payload::default(), [0; LANES]);
        access.actor.atomic = true;
        for lane in each(lanes) {
            access.lanes = 1 << lane;
            block.read(&access, &mut payload)?;
            old[lane] = element(&payload[lane], ty, 0);
            let new = combine.apply(ty, old[lane], operands[lane], replacements[lane]);
            payload[lane] = u128::from(new).to_le_bytes();
            block.write(&access, &payload, false)?;
        }
        if let Some(&register) = writes.first() {
            self.registers.set(register, &old, lanes);
        }
        Ok(())
    }

    /// Reads `sizes` bytes in each lane, and fills the rest of its destination with zeros.
    fn start_copy(
        &mut self,
        mut from: Access,
        to: &Access,
        sizes: [u32; LANES],
        block: &mut Block,
    ) -> Outcome {
        let mut payload = Payload::default();
        let partial = from.lanes & lanes_where(|lane| sizes[lane] as usize != to.bytes);
        for lane in each(partial) {
            let Some(into) = payload[lane][..to.bytes].get_mut(..sizes[lane] as usize) else {
                let message =
                    format!("out of bounds: a source of {} bytes for a copy of {}", sizes[lane], to.bytes);
                return fail(lane, FaultKind::OutOfBounds, message);
            };
            block.read_global(from.addresses[lane], into).map_err(blame(lane))?;
        }
        from.lanes &= !partial;
        block.read(&from, &mut payload)?;
        block.write(to, &payload, true)?;
        for lane in each(to.lanes) {
            let start = to.addresses[lane] as usize;
            self.copies.under_way.push((lane, self.copies.groups[lane], start..start + to.bytes));
        }
        Ok(())
    }

    /// `ldmatrix`: each 8 lanes give the addresses of the 8 rows of one matrix.
    pub(super) fn load_matrices(
        &mut self,
        place: Place,
        transposed: bool,
        instruction: &Instruction,
        block: &mut Block,
    ) -> Outcome {
        let lanes = ALL_LANES >> (LANES - 8 * instruction.writes.len());
        let access = self.access(instruction.reads[0], place, 16, lanes, block)?;
        if !access.is_shared {
            return fail(
                0,
                FaultKind::OutOfBounds,
                "out of bounds: the rows are not in shared memory".into(),
            );
        }
        let mut rows = Payload::default();
        block.read(&access, &mut rows)?;
        for (&register, rows) in instruction.writes.iter().zip(rows.chunks_exact(8)) {
            self.registers.set_words(register, &tensor_cores::fragment(rows, transposed), ALL_LANES);
        }
        Ok(())
    }
}
