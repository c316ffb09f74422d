//! Finding the sentences of one corpus in another.

use std::collections::HashSet;

use rayon::prelude::*;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::characters::mend;
use crate::text::Pair;

/// What is left of a sentence without its case, accents, spacing and punctuation. Copies of a test set on the
/// web differ in just these, and leak it all the same.
pub(super) fn skeleton(text: &str) -> String {
    // The marks of other scripts are often vowels, and stay.
    let is_accent = |c| matches!(c, '\u{300}'..='\u{36f}');
    let counts = |&c: &char| (c.is_alphanumeric() || is_combining_mark(c)) && !is_accent(c);
    let letters: String = mend(text, &mut Vec::new()).to_lowercase().nfd().filter(counts).collect();
    if letters.is_empty() { text.into() } else { letters }
}

/// How many pairs of a corpus have something in common with another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overlap {
    /// The very same pair is there, in either direction.
    pub pairs: usize,
    /// The same, counted in the other corpus. Duplicates make the two differ.
    pub other_pairs: usize,
    /// The source is there, perhaps with other case, accents or punctuation.
    pub sources: usize,
    /// Likewise the target.
    pub targets: usize,
}

/// The sentences of a corpus that others are compared with.
#[derive(Default)]
pub struct Seen<'a> {
    pairs: &'a [Pair],
    skeletons: HashSet<String>,
}

impl<'a> Seen<'a> {
    /// Takes in both sides alike, so that the direction of the corpus does not matter.
    pub fn new(pairs: &'a [Pair]) -> Self {
        Self { pairs, skeletons: pairs.par_iter().flat_map_iter(Pair::sides).map(skeleton).collect() }
    }

    /// Whether it has this sentence, perhaps with other case, accents or punctuation.
    pub fn has(&self, sentence: &str) -> bool {
        !self.skeletons.is_empty() && self.skeletons.contains(&skeleton(sentence))
    }

    /// Counts among `pairs`.
    pub fn overlap(&self, pairs: &[Pair]) -> Overlap {
        let count = |side: usize| pairs.par_iter().filter(|pair| self.has(pair.sides()[side])).count();
        Overlap {
            pairs: count_shared(pairs, self.pairs),
            other_pairs: count_shared(self.pairs, pairs),
            sources: count(0),
            targets: count(1),
        }
    }
}

fn count_shared(pairs: &[Pair], others: &[Pair]) -> usize {
    let others: HashSet<_> = others.iter().map(Pair::sides).collect();
    pairs
        .iter()
        .map(Pair::sides)
        .filter(|&[a, b]| others.contains(&[a, b]) || others.contains(&[b, a]))
        .count()
}
