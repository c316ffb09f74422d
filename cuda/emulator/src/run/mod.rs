//! Runs a launch: one block at a time, and in a block one warp at a time, from barrier to barrier.

mod access;
mod collective;
mod paths;
mod shared;
mod tensor_cores;
mod warp;

use std::cell::Cell;
use std::ops::Range;

use shared::Shared;
use warp::Warp;

use crate::fault::LaneFault;
use crate::instruction::{Action, Preset};
use crate::kernel::Program;
use crate::memory::Writer;
use crate::registers::{ALL_LANES, LANES, first, per_lane};
use crate::{Counts, Fault, FaultKind, Launch, LineCounts, Memory};

/// What the warps of a block have in common.
struct Block<'a> {
    program: &'a Program,
    launch: &'a Launch,
    index: [u32; 3],
    memory: &'a mut Memory,
    /// Ends at this block's serial number, and holds those of the blocks that it could race with.
    rivals: Range<Writer>,
    shared: Shared<'a>,
    /// One for each instruction.
    counts: Vec<LineCounts>,
    executed: u64,
    budget: u64,
}

thread_local! {
    /// The warps of the last launch. Making their registers anew would take longer than a small launch.
    static SPARE_WARPS: Cell<Vec<Warp>> = const { Cell::new(Vec::new()) };
}

pub fn grid(
    program: &Program,
    launch: &Launch,
    arguments: &[u64],
    memory: &mut Memory,
    budget: u64,
) -> Result<Counts, Fault> {
    let warp_count = (launch.block.iter().product::<u32>() as usize).div_ceil(LANES);
    let mut warps = SPARE_WARPS.take();
    warps.resize_with(warp_count.max(warps.len()), Warp::default);
    let first_writer = memory.next_writer();
    let mut block = Block {
        program,
        launch,
        index: [0; 3],
        memory,
        rivals: 0..0,
        shared: Shared::new(program, launch, warp_count),
        counts: program
            .instructions
            .iter()
            .map(|i| LineCounts { line: i.line, ..Default::default() })
            .collect(),
        executed: 0,
        budget,
    };
    let result = (0..launch.grid.iter().map(|&size| u64::from(size)).product()).try_for_each(|number| {
        let writer = block.memory.next_writer();
        block.index = coordinates(number, launch.grid);
        block.rivals = if program.blocks_cooperate { writer } else { first_writer }..writer;
        block.run(&mut warps[..warp_count], arguments)
    });
    SPARE_WARPS.set(warps);
    result.map(|()| Counts::total(block.counts))
}

/// The x, y and z of the thread or block with this number.
fn coordinates(number: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [number % x, number / x % y, number / x / y].map(|index| index as u32)
}

impl Block<'_> {
    fn run(&mut self, warps: &mut [Warp], arguments: &[u64]) -> Result<(), Fault> {
        self.executed = 0;
        self.shared.reset();
        for (index, warp) in warps.iter_mut().enumerate() {
            warp.start(index, self.threads(), self.program.register_names.len());
            self.preset(warp, arguments);
        }
        loop {
            for warp in warps.iter_mut() {
                warp.run(self).map_err(|fault| self.locate(*fault, warp.index, warp.at))?;
            }
            if warps.iter().all(|warp| warp.paths.live == 0) {
                return Ok(());
            }
            self.check_barrier(warps)?;
            self.shared.barrier();
            warps.iter_mut().for_each(|warp| warp.paths.release());
        }
    }

    fn threads(&self) -> usize {
        self.launch.block.iter().product::<u32>() as usize
    }

    fn preset(&self, warp: &mut Warp, arguments: &[u64]) {
        let same = |value: u64| [value; LANES];
        for &(register, preset) in &self.program.presets {
            let values = match preset {
                Preset::Constant(bits) => same(bits),
                Preset::Parameter(index) => same(arguments[index]),
                Preset::DynamicShared => same(self.program.shared.next_address() as u64),
                Preset::Thread(axis) => per_lane(|lane| self.thread(warp.index, lane)[axis].into()),
                Preset::Threads(axis) => same(self.launch.block[axis].into()),
                Preset::Block(axis) => same(self.index[axis].into()),
                Preset::Blocks(axis) => same(self.launch.grid[axis].into()),
                Preset::Lane => per_lane(|lane| lane as u64),
                Preset::Warp => same(warp.index as u64),
                Preset::LaneMask(chosen) => per_lane(|lane| {
                    let sets = [(1 << lane) - 1, 1 << lane, u64::MAX << (lane + 1)];
                    (0..3).filter(|&i| chosen[i]).map(|i| sets[i]).sum()
                }),
            };
            warp.registers.set(register, &values, ALL_LANES);
        }
    }

    fn thread(&self, warp: usize, lane: usize) -> [u32; 3] {
        coordinates((warp * LANES + lane) as u64, self.launch.block)
    }

    /// No warp can go on. That is right only if every thread waits at one barrier.
    fn check_barrier(&self, warps: &[Warp]) -> Result<(), Fault> {
        let paths =
            || warps.iter().flat_map(|warp| warp.paths.waiting().iter().map(|path| (warp.index, path)));
        let is_barrier = |at: usize| matches!(self.program.instructions[at].action, Action::Barrier);
        let stuck = paths().find(|(_, path)| !is_barrier(path.at));
        let (warp, path) = stuck.or(paths().next()).expect("a warp has live lanes");
        let arrived = paths().filter(|(_, other)| other.at == path.at);
        let arrived: u32 = arrived.map(|(_, other)| other.lanes.count_ones()).sum();
        let fault = if stuck.is_some() {
            let message = format!("missing lanes: only lanes {:#010x} of the warp get here", path.lanes);
            Fault::new(FaultKind::MissingLanes, message)
        } else if arrived as usize != self.threads() {
            let message =
                format!("a divergent barrier: only {arrived} of {} threads get here", self.threads());
            Fault::new(FaultKind::DivergentBarrier, message)
        } else {
            return Ok(());
        };
        Err(self.locate(LaneFault { lane: first(path.lanes), fault }, warp, path.at))
    }

    fn locate(&self, LaneFault { lane, fault }: LaneFault, warp: usize, at: usize) -> Fault {
        fault
            .in_thread(&self.program.name, self.index, self.thread(warp, lane))
            .at_line(self.program.instructions[at].line, &self.program.ptx)
    }
}
