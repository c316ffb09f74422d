//! What a launch costs, in events that do not depend on the clock.

use crate::registers::{LANES, Lanes, each};

const BANKS: usize = 32;
const BANK_BYTES: usize = 4;
const SECTOR_BYTES: u64 = 32;

/// The totals of a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Instructions executed, once for each warp.
    pub instructions: u64,
    /// Extra passes over shared memory, made because lanes wanted different words of one bank.
    pub bank_conflicts: u64,
    /// The 32-byte sectors of global memory that each warp's accesses touched.
    pub global_transactions: u64,
    /// The same for each line of PTX that ran, in order.
    pub lines: Vec<LineCounts>,
}

/// The share of one line of PTX in the [`Counts`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCounts {
    /// The line, from 1.
    pub line: u32,
    /// Its share of [`Counts::instructions`].
    pub executions: u64,
    /// Its share of [`Counts::bank_conflicts`].
    pub bank_conflicts: u64,
    /// Its share of [`Counts::global_transactions`].
    pub global_transactions: u64,
}

impl Counts {
    /// Sums the counts of single instructions.
    pub(crate) fn total(mut lines: Vec<LineCounts>) -> Self {
        lines.retain(|line| line.executions > 0);
        lines.dedup_by(|next, kept| {
            if next.line == kept.line {
                kept.executions += next.executions;
                kept.bank_conflicts += next.bank_conflicts;
                kept.global_transactions += next.global_transactions;
            }
            next.line == kept.line
        });
        Self {
            instructions: lines.iter().map(|line| line.executions).sum(),
            bank_conflicts: lines.iter().map(|line| line.bank_conflicts).sum(),
            global_transactions: lines.iter().map(|line| line.global_transactions).sum(),
            lines,
        }
    }
}

/// The extra passes that an aligned access of `bytes` in each lane needs.
///
/// A pass moves one word from each bank, so 8-byte accesses go a half warp at a time and 16-byte ones a
/// quarter. Within such a phase, lanes that want the same word share it.
pub(crate) fn bank_conflicts(addresses: &[u64; LANES], lanes: Lanes, bytes: usize) -> u64 {
    let unit = bytes.max(BANK_BYTES).ilog2();
    let phase_lanes = (BANKS * BANK_BYTES) >> unit;
    let mut conflicts = 0;
    for start in (0..LANES).step_by(phase_lanes) {
        let phase = lanes & (Lanes::MAX >> (LANES - phase_lanes)) << start;
        let units = || each(phase).map(|lane| addresses[lane] >> unit);
        let bank = |unit: u64| unit as usize & (phase_lanes - 1) & (BANKS - 1);
        let mut wanted = [0; BANKS];
        units().for_each(|unit| wanted[bank(unit)] = unit);
        if units().any(|unit| wanted[bank(unit)] != unit) {
            let mut passes = [0; BANKS];
            for_each_distinct(units(), |unit| passes[bank(unit)] += 1);
            conflicts += passes.iter().max().map_or(0, |most| most - 1);
        }
    }
    conflicts
}

/// The sectors that an aligned access of at most 32 bytes in each lane touches.
pub(crate) fn sectors(addresses: &[u64; LANES], lanes: Lanes) -> u64 {
    let mut count = 0;
    for_each_distinct(each(lanes).map(|lane| addresses[lane] / SECTOR_BYTES), |_| count += 1);
    count
}

/// Visits each of up to 32 values once. Quickest when they ascend.
#[inline(always)]
fn for_each_distinct(values: impl Iterator<Item = u64>, mut visit: impl FnMut(u64)) {
    let (mut seen, mut count, mut largest) = ([0; LANES], 0, None);
    for value in values {
        if Some(value) > largest || Some(value) < largest && !seen[..count].contains(&value) {
            seen[count] = value;
            count += 1;
            largest = largest.max(Some(value));
            visit(value);
        }
    }
}
