//! chrF (Popović, 2015) and chrF++ (Popović, 2017): an F-score over n-grams of characters, and of words.

use bytemuck::{Pod, Zeroable};

use super::Statistics;
use super::ngrams::{Ngrams, totals};
use super::segment::{Segment, Symbol, is_space, words};

/// The longest n-gram of characters.
pub const CHARACTER_ORDERS: usize = 6;
/// The longest n-gram of words, in chrF++.
pub const WORD_ORDERS: usize = 2;
/// Recall weighs this many times as much as precision.
const BETA: f64 = 2.0;

/// The counts behind chrF and chrF++. In plain chrF those of words stay zero.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Chrf {
    characters: [Overlap; CHARACTER_ORDERS],
    words: [Overlap; WORD_ORDERS],
}

/// How many n-grams of one order each side has, and how many they share.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Overlap {
    hypothesis: f64,
    reference: f64,
    matches: f64,
}

impl Chrf {
    /// Counts one segment for chrF.
    pub fn of(text: &Segment<impl AsRef<str>>) -> Self {
        let overlaps = overlaps(&text.map(characters));
        Self::best(overlaps.into_iter().map(|characters| Self { characters, ..Self::default() }))
    }

    /// Counts one segment for chrF++.
    pub fn with_words(text: &Segment<impl AsRef<str>>) -> Self {
        let of_characters = overlaps(&text.map(characters));
        let of_words = overlaps(&text.number_words(|line| words(line).flat_map(part_punctuation)));
        Self::best(
            of_characters.into_iter().zip(of_words).map(|(characters, words)| Self { characters, words }),
        )
    }
}

impl Statistics for Chrf {
    fn score(&self) -> f64 {
        // The means leave out any order that one side is too short to have.
        let (mut precision, mut recall, mut orders) = (0.0, 0.0, 0.0);
        let overlaps = self.characters.iter().chain(&self.words);
        for overlap in overlaps.filter(|overlap| overlap.hypothesis > 0.0 && overlap.reference > 0.0) {
            precision += overlap.matches / overlap.hypothesis;
            recall += overlap.matches / overlap.reference;
            orders += 1.0;
        }
        if precision == 0.0 {
            return 0.0;
        }
        let (precision, recall) = (precision / orders, recall / orders);
        100.0 * ((1.0 + BETA * BETA) * precision * recall / (BETA * BETA * precision + recall))
    }
}

/// The hypothesis against each reference in turn.
fn overlaps<const ORDERS: usize>(segment: &Segment<Vec<Symbol>>) -> Vec<[Overlap; ORDERS]> {
    let ngrams = Ngrams::<ORDERS>::of(&segment.hypothesis);
    let in_hypothesis = totals::<ORDERS>(&segment.hypothesis);
    let against = |reference: &Vec<Symbol>| {
        let (matches, in_reference) = (ngrams.matches([reference]), totals::<ORDERS>(reference));
        std::array::from_fn(|index| match in_reference[index] {
            // A reference too short for this order does not count against the hypothesis.
            0 => Overlap::default(),
            reference => Overlap {
                hypothesis: in_hypothesis[index] as f64,
                reference: reference as f64,
                matches: matches[index] as f64,
            },
        })
    };
    segment.references.iter().map(against).collect()
}

fn characters(line: &impl AsRef<str>) -> Vec<Symbol> {
    line.as_ref().chars().filter(|&character| !is_space(character)).map(Symbol::from).collect()
}

/// Parts one ASCII mark from the end of a word, or else from its start: `(hi)` becomes `(hi` and `)`.
fn part_punctuation(word: &str) -> impl Iterator<Item = &str> {
    let cut = match word.as_bytes() {
        [.., last] if last.is_ascii_punctuation() => word.len() - 1,
        [first, ..] if first.is_ascii_punctuation() => 1,
        _ => 0,
    };
    [&word[..cut], &word[cut..]].into_iter().filter(|part| !part.is_empty())
}
