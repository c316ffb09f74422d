//! The moves of a phrase that TER considers.

use super::distance::Alignment;
use crate::metrics::segment::Symbol;

/// The most words that move together.
const MAX_LENGTH: usize = 10;
/// How far apart a phrase's positions in the hypothesis and in the reference may be.
const MAX_DISTANCE: usize = 50;

/// Moves `length` words of the hypothesis from `start` to just before the word now at `target`.
#[derive(Clone, Copy)]
pub struct Shift {
    /// The position of the phrase's first word.
    pub start: usize,
    /// The number of words in the phrase.
    pub length: usize,
    /// Where the phrase goes.
    pub target: usize,
}

impl Shift {
    /// The stretch of `hypothesis` that the shift changes: where it starts, and its new words.
    pub fn rewrite(self, hypothesis: &[Symbol]) -> (usize, Vec<Symbol>) {
        let Self { start, length, target } = self;
        let end = start + length;
        let phrase = &hypothesis[start..end];
        if target < start {
            return (target, [phrase, &hypothesis[target..start]].concat());
        }
        // A target that touches the phrase is counted as if the phrase had been taken out already.
        let target = if target <= end { (target + length).min(hypothesis.len()) } else { target };
        (start, [&hypothesis[end..target], phrase].concat())
    }
}

/// Every shift that takes a misplaced phrase to about where the reference has it, and lacks a match.
pub fn promising_shifts(
    hypothesis: &[Symbol],
    reference: &[Symbol],
    alignment: &Alignment,
) -> impl Iterator<Item = Shift> {
    let promising = |&(start, place, length): &(usize, usize, usize)| {
        let already_there = (start + 1..=start + length).contains(&alignment.reached[place + 1]);
        alignment.hypothesis_wrong[start..][..length].contains(&true)
            && alignment.reference_wrong[place..][..length].contains(&true)
            && !already_there
    };
    shared_phrases(hypothesis, reference).filter(promising).flat_map(|(start, place, length)| {
        let targets = alignment.reached[place..=place + length].chunk_by(usize::eq);
        targets.map(move |equal_targets| Shift { start, length, target: equal_targets[0] })
    })
}

/// Each phrase that both lines hold: its start in the hypothesis, its place in the reference, its length.
fn shared_phrases(
    hypothesis: &[Symbol],
    reference: &[Symbol],
) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..hypothesis.len()).flat_map(move |start| {
        let nearby = start.saturating_sub(MAX_DISTANCE)..reference.len().min(start + MAX_DISTANCE + 1);
        nearby.filter(move |&place| reference[place] == hypothesis[start]).flat_map(move |place| {
            let pairs = hypothesis[start..].iter().zip(&reference[place..]);
            let longest = pairs.take(MAX_LENGTH).take_while(|(ours, theirs)| ours == theirs).count();
            (1..=longest).map(move |length| (start, place, length))
        })
    })
}
