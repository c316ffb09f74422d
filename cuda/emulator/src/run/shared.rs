//! Shared memory, which remembers who last used each part of it, and when.
//!
//! Time moves on at each barrier. An access is ordered before another if one thread made both, or if a
//! barrier that both threads passed lies between them. Two accesses race if one writes and neither is ordered
//! before the other, whichever of them the emulator happens to run first.

use std::ops::Range;

use super::coordinates;
use crate::fault::{Outcome, fail};
use crate::kernel::Program;
use crate::registers::{ALL_LANES, LANES, Lanes, each};
use crate::{FaultKind, Launch};

type Time = u32;
/// The times of writes that have not happened. They are later than any barrier.
const OUTSIDE: Time = Time::MAX;
const NEVER: Time = Time::MAX - 1;
const UNDER_WAY: Time = Time::MAX - 2;

/// A thread at an instruction.
#[derive(Clone, Copy, Default)]
pub struct Actor {
    pub thread: u16,
    pub atomic: bool,
    pub at: u32,
}

#[derive(Clone, Copy, Default)]
struct Use {
    time: Time,
    actor: Actor,
}

/// The history of a piece of memory, as small as the kernel's smallest access.
#[derive(Clone, Copy, Default)]
struct Cell {
    write: Use,
    /// If several unordered threads have read it, two of them. A writer is at most one of the two.
    reads: [Use; 2],
}

/// When the lanes of a warp last met at `bar.warp.sync`.
#[derive(Clone, Default)]
struct Meetings {
    all: Time,
    /// `[lane][other lane]`, once only some of them have met.
    pairs: Option<Box<[[Time; LANES]; LANES]>>,
}

struct Clock {
    now: Time,
    last_barrier: Time,
    warps: Vec<Meetings>,
}

impl Clock {
    /// Whether `earlier` is ordered before what `thread` does now.
    #[inline(always)]
    fn orders(&self, earlier: Use, thread: u16) -> bool {
        let (other, thread) = (usize::from(earlier.actor.thread), usize::from(thread));
        let met = || {
            let Meetings { all, pairs } = &self.warps[thread / LANES];
            pairs.as_ref().map_or(*all, |pairs| pairs[thread % LANES][other % LANES].max(*all))
        };
        earlier.time < self.last_barrier
            || other == thread && earlier.time < UNDER_WAY
            || other / LANES == thread / LANES && earlier.time < met()
    }
}

pub struct Shared<'a> {
    program: &'a Program,
    block: [u32; 3],
    arrays: Vec<Range<usize>>,
    bytes: Vec<u8>,
    cells: Vec<Cell>,
    /// The logarithm of the size of a cell.
    cell_bits: u32,
    clock: Clock,
}

impl<'a> Shared<'a> {
    pub fn new(program: &'a Program, launch: &Launch, warps: usize) -> Self {
        let dynamic = program.shared.next_address();
        let end = dynamic + launch.shared_bytes as usize;
        let size = if program.shared.smallest_access.is_some() { end } else { 0 };
        let cell_bits = program.shared.smallest_access.unwrap_or(1).ilog2();
        let outside = Cell { write: Use { time: OUTSIDE, ..Use::default() }, ..Cell::default() };
        Self {
            program,
            block: launch.block,
            arrays: program.shared.arrays.iter().cloned().chain(Some(dynamic..end)).collect(),
            bytes: vec![0; size],
            cells: vec![outside; size >> cell_bits],
            cell_bits,
            clock: Clock { now: 0, last_barrier: 0, warps: vec![Meetings::default(); warps] },
        }
    }

    /// Forgets the last block.
    pub fn reset(&mut self) {
        let unwritten = Cell { write: Use { time: NEVER, ..Use::default() }, ..Cell::default() };
        for array in &self.arrays {
            if let Some(cells) =
                self.cells.get_mut(array.start >> self.cell_bits..array.end >> self.cell_bits)
            {
                cells.fill(unwritten);
            }
        }
        self.clock.warps.fill(Meetings::default());
        (self.clock.now, self.clock.last_barrier) = (1, 1);
    }

    pub fn barrier(&mut self) {
        self.clock.now += 1;
        self.clock.last_barrier = self.clock.now;
    }

    /// Each of `lanes` meets its `members`.
    pub fn warp_barrier(&mut self, warp: usize, lanes: Lanes, members: &[Lanes; LANES]) {
        self.clock.now += 1;
        let meetings = &mut self.clock.warps[warp];
        if *members == [ALL_LANES; LANES] {
            meetings.all = self.clock.now;
            return;
        }
        let pairs = meetings.pairs.get_or_insert_default();
        for lane in each(lanes) {
            each(members[lane]).for_each(|other| pairs[lane][other] = self.clock.now);
        }
    }

    #[inline(always)]
    fn cells(&self, address: u64, bytes: usize, actor: Actor) -> Outcome<Range<usize>> {
        let start = address as usize;
        if start >= self.bytes.len() || start + bytes > self.bytes.len() {
            return self.refuse(start, actor, "uses", Use { time: OUTSIDE, actor }, "");
        }
        Ok(start >> self.cell_bits..(start + bytes) >> self.cell_bits)
    }

    #[inline(always)]
    pub fn read(&mut self, address: u64, bytes: usize, actor: Actor) -> Outcome<&[u8]> {
        for index in self.cells(address, bytes, actor)? {
            let cell = &mut self.cells[index];
            let write = cell.write;
            if !(self.clock.orders(write, actor.thread) || write.actor.atomic && actor.atomic) {
                return self.refuse(index << self.cell_bits, actor, "reads", write, "wrote");
            }
            let slot = usize::from(!self.clock.orders(cell.reads[0], actor.thread));
            cell.reads[slot] = Use { time: self.clock.now, actor };
        }
        Ok(&self.bytes[address as usize..][..bytes])
    }

    /// Writes `bytes`. Those of a `cp.async` stay `under_way` until they [`Self::arrive`].
    #[inline(always)]
    pub fn write(&mut self, address: u64, bytes: &[u8], actor: Actor, under_way: bool) -> Outcome {
        for index in self.cells(address, bytes.len(), actor)? {
            let Cell { write, reads } = self.cells[index];
            let races = |earlier: Use| {
                !(self.clock.orders(earlier, actor.thread) || earlier.actor.atomic && actor.atomic)
            };
            if write.time != NEVER && races(write) {
                return self.refuse(index << self.cell_bits, actor, "writes", write, "wrote");
            }
            if let Some(read) = reads.into_iter().find(|&read| races(read)) {
                return self.refuse(index << self.cell_bits, actor, "writes", read, "read");
            }
            self.cells[index].write = Use { time: if under_way { UNDER_WAY } else { self.clock.now }, actor };
        }
        self.bytes[address as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// Completes a `cp.async`, as if its thread wrote the bytes now.
    pub fn arrive(&mut self, bytes: Range<usize>) {
        let cells = &mut self.cells[bytes.start >> self.cell_bits..bytes.end >> self.cell_bits];
        cells.iter_mut().for_each(|cell| cell.write.time = self.clock.now);
    }

    /// Explains why `actor` may not use `address` after `earlier`.
    #[cold]
    fn refuse<T>(&self, address: usize, actor: Actor, does: &str, earlier: Use, did: &str) -> Outcome<T> {
        let distance = |array: &&Range<usize>| address.abs_diff(address.clamp(array.start, array.end));
        let array = self.arrays.iter().min_by_key(distance).expect("there is a dynamic array");
        let offset = address.wrapping_sub(array.start) as isize;
        let deed = format!("it {does} offset {offset} of a shared array of {} bytes", array.len());
        let other = coordinates(earlier.actor.thread.into(), self.block);
        let line = self.program.instructions[earlier.actor.at as usize].line;
        let (kind, message) = match earlier.time {
            OUTSIDE => (FaultKind::OutOfBounds, format!("out of bounds: {deed}")),
            NEVER => (
                FaultKind::Uninitialised,
                format!("an uninitialised read: {deed}, which no thread wrote before the last barrier"),
            ),
            UNDER_WAY => (
                FaultKind::MissingWait,
                format!(
                    "a missing wait: {deed} before thread {other:?} waits for its cp.async of line {line}"
                ),
            ),
            _ => (
                FaultKind::Race,
                format!(
                    "a race: {deed}, which thread {other:?} {did} at line {line}, with no barrier between"
                ),
            ),
        };
        fail(usize::from(actor.thread) % LANES, kind, message)
    }
}
