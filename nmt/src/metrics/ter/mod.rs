//! TER (Snover et al., 2006): the edits that turn a hypothesis into a reference, per reference word.
//!
//! An edit inserts, deletes or replaces one word, or shifts a whole phrase. Finding the fewest is
//! NP-hard, so in practice TER is whatever one greedy search finds. This is sacreBLEU's search, with
//! its limits and its ways of breaking ties.

mod distance;
mod shift;

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};

use super::Statistics;
use super::segment::{Segment, Symbol, words};
use distance::Table;
use shift::{Shift, promising_shifts};

/// The search gives up in the round that brings it to this many shifts tried.
const MAX_SHIFTS_TRIED: usize = 1000;

/// The counts behind TER.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Ter {
    /// Against the nearest reference.
    edits: f64,
    /// The mean over all references.
    reference_length: f64,
}

impl Ter {
    /// Counts one segment.
    pub fn of(text: &Segment<impl AsRef<str>>) -> Self {
        let Segment { hypothesis, references } = text.number_words(words);
        let edits = references.iter().map(|reference| count_edits(hypothesis.clone(), reference)).min();
        let reference_words: usize = references.iter().map(Vec::len).sum();
        Self {
            edits: edits.unwrap_or(0) as f64,
            reference_length: reference_words as f64 / references.len() as f64,
        }
    }
}

impl Statistics for Ter {
    fn score(&self) -> f64 {
        if self.reference_length == 0.0 {
            return if self.edits == 0.0 { 0.0 } else { 100.0 };
        }
        100.0 * self.edits / self.reference_length
    }
}

/// Makes the best shift for as long as one helps, then mends the rest word by word.
fn count_edits(mut hypothesis: Vec<Symbol>, reference: &[Symbol]) -> usize {
    let mut tries_left = MAX_SHIFTS_TRIED;
    let mut shifts_made = 0;
    loop {
        let table = Table::new(&hypothesis, reference);
        let alignment = table.alignment();
        let shifts: Vec<Shift> =
            promising_shifts(&hypothesis, reference, &alignment).take(tries_left).collect();
        tries_left -= shifts.len();
        // The round that runs out of tries makes no shift, so its candidates need not be weighed at all.
        let best = if tries_left > 0 { best_shift(&shifts, &hypothesis, &table) } else { None };
        let Some(shift) = best else { return shifts_made + table.distance() as usize };
        let (start, words) = shift.rewrite(&hypothesis);
        hypothesis[start..][..words.len()].copy_from_slice(&words);
        shifts_made += 1;
    }
}

/// The shift that lowers the distance most, if any lowers it. Ties go to the longest, then the earliest.
fn best_shift(shifts: &[Shift], hypothesis: &[Symbol], table: &Table) -> Option<Shift> {
    let weigh = |&shift: &Shift| {
        let (start, words) = shift.rewrite(hypothesis);
        (table.distance_with(start, &words), shift)
    };
    let helpful = shifts.iter().map(weigh).filter(|&(distance, _)| distance < table.distance());
    let best =
        helpful.min_by_key(|&(distance, shift)| (distance, Reverse(shift.length), shift.start, shift.target));
    best.map(|(_, shift)| shift)
}
