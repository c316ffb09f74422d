//! Finding the sentences of one corpus in another.

use std::collections::HashSet;

use rayon::prelude::*;
use ring::digest::{SHA256, digest};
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

/// The sentences of a corpus, without their text: eight bytes for each. A model folder keeps these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SeenSentences {
    /// Of the skeletons, sorted.
    hashes: Vec<[u8; 8]>,
}

impl SeenSentences {
    /// Takes in both sides alike, so that the direction of the corpus does not matter.
    pub fn of(pairs: &[Pair]) -> Self {
        let sentences = pairs.par_iter().flat_map_iter(Pair::sides);
        Self::default().with(Self { hashes: sentences.map(|text| hash(skeleton(text).as_bytes())).collect() })
    }

    /// These, and those of another corpus.
    pub fn with(mut self, other: Self) -> Self {
        self.hashes.extend(other.hashes);
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self
    }

    /// Whether it has this sentence, perhaps with other case, accents or punctuation.
    pub fn has(&self, sentence: &str) -> bool {
        !self.hashes.is_empty() && self.hashes.binary_search(&hash(skeleton(sentence).as_bytes())).is_ok()
    }

    /// The share of the sources of `pairs` that it has, from 0 to 1, and that of their targets.
    pub fn shares(&self, pairs: &[Pair]) -> [f64; 2] {
        self.counts(pairs).map(|count| count as f64 / pairs.len() as f64)
    }

    fn counts(&self, pairs: &[Pair]) -> [usize; 2] {
        [0, 1].map(|side| pairs.par_iter().filter(|pair| self.has(pair.sides()[side])).count())
    }

    /// The hashes, and then a hash of them all.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [self.hashes.as_flattened(), &hash(self.hashes.as_flattened())].concat()
    }

    /// `None` if they are damaged.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (hashes, last) = bytes.split_last_chunk()?;
        (hash(hashes) == *last).then(|| Self { hashes: hashes.as_chunks().0.into() })
    }
}

/// The start of the SHA-256, which is the same in every release.
fn hash(bytes: &[u8]) -> [u8; 8] {
    digest(&SHA256, bytes).as_ref().as_chunks().0[0]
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
    sentences: SeenSentences,
}

impl<'a> Seen<'a> {
    /// Takes in both sides alike, so that the direction of the corpus does not matter.
    pub fn new(pairs: &'a [Pair]) -> Self {
        Self { pairs, sentences: SeenSentences::of(pairs) }
    }

    /// Whether it has this sentence, perhaps with other case, accents or punctuation.
    pub fn has(&self, sentence: &str) -> bool {
        self.sentences.has(sentence)
    }

    /// Counts among `pairs`.
    pub fn overlap(&self, pairs: &[Pair]) -> Overlap {
        let [sources, targets] = self.sentences.counts(pairs);
        Overlap {
            pairs: count_shared(pairs, self.pairs),
            other_pairs: count_shared(self.pairs, pairs),
            sources,
            targets,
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
