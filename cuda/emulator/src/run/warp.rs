//! The loop that executes a warp's instructions.

use super::Block;
use super::access::Copies;
use super::paths::{Path, Paths};
use crate::FaultKind;
use crate::fault::{Outcome, fail};
use crate::instruction::{Action, Guard};
use crate::registers::{ALL_LANES, LANES, Lanes, Register, Registers, first};

#[derive(Default)]
pub struct Warp {
    /// Its number in the block.
    pub index: usize,
    /// The instruction that it is executing.
    pub at: usize,
    pub registers: Registers,
    pub paths: Paths,
    pub copies: Copies,
}

impl Warp {
    /// Makes this the warp with the given index, in a new block of `threads`.
    pub fn start(&mut self, index: usize, threads: usize, register_rows: usize) {
        self.index = index;
        self.registers.reset(register_rows);
        self.paths.start(ALL_LANES >> ((index + 1) * LANES).saturating_sub(threads));
        self.copies.clear();
    }

    /// Runs until every lane has exited or waits for others.
    pub(super) fn run(&mut self, block: &mut Block) -> Outcome {
        while let Some(path) = self.paths.take() {
            self.follow(path, block)?;
        }
        Ok(())
    }

    /// Runs a path until it jumps, ends, blocks or meets another.
    fn follow(&mut self, path: Path, block: &mut Block) -> Outcome {
        if block.executed > block.budget {
            let message = format!("the kernel never ends: one block has run {} instructions", block.budget);
            self.at = path.at;
            return fail(first(path.lanes), FaultKind::NeverEnds, message);
        }
        let meeting = self.paths.next_meeting(path.at);
        let program = block.program;
        for (at, instruction) in program.instructions.iter().enumerate().take(meeting).skip(path.at) {
            self.at = at;
            block.executed += 1;
            block.counts[at].executions += 1;
            let mut lanes = path.lanes;
            if let Some(Guard { predicate, negated }) = instruction.guard {
                self.check_written(predicate, lanes, block)?;
                lanes &= self.registers.predicate(predicate) ^ if negated { ALL_LANES } else { 0 };
                if lanes == 0 {
                    continue;
                }
            }
            for &register in &instruction.reads {
                self.check_written(register, lanes, block)?;
            }
            match &instruction.action {
                Action::Compute(compute) => {
                    compute(&mut self.registers, instruction, lanes);
                    continue;
                }
                Action::Nothing => continue,
                Action::Memory(transfer) => {
                    self.transfer(*transfer, instruction, lanes, block)?;
                    continue;
                }
                Action::Collective(collective) if self.have_gathered(instruction, lanes)? => {
                    self.together(*collective, instruction, lanes, block)?;
                    continue;
                }
                Action::Collective(_) | Action::Barrier => self.paths.add(at, lanes, true),
                Action::Branch(target) => self.paths.add(*target, lanes, false),
                Action::Exit => self.paths.exit(lanes),
                Action::Trap => return fail(first(lanes), FaultKind::Trap, "the kernel ran `trap`".into()),
            }
            // The lanes that the guard left out go on.
            self.paths.add(at + 1, path.lanes & !lanes, false);
            return Ok(());
        }
        self.paths.add(meeting, path.lanes, false);
        Ok(())
    }

    #[inline(always)]
    fn check_written(&self, register: Register, lanes: Lanes, block: &Block) -> Outcome {
        match lanes & !self.registers.written(register) {
            0 => Ok(()),
            unwritten => {
                let name = &block.program.register_names[register.row as usize];
                let message = format!("an uninitialised read: this thread has never written `{name}`");
                fail(first(unwritten), FaultKind::Uninitialised, message)
            }
        }
    }
}
