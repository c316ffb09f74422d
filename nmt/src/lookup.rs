//! A translator with no model: it copies the target of the nearest training source.
//!
//! It can only repeat what it has seen, so a high score shows that the test set leaks into training.
//! Nearness is the cosine between TF-IDF vectors of words and pairs of adjacent words.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::replace;
use crate::system::Counted;
use crate::text::{Pair, lowercase_words};
use crate::{Decoding, Error, Result, Translation, folder};

/// The training pairs, as a JSON list of `[source, target]`. The index is made anew from them.
pub(crate) const FILE: &str = "lookup.json";

/// The ids of two adjacent words, or of one word and [`ALONE`].
type Term = (u32, u32);
const ALONE: u32 = u32::MAX;

/// The training pairs, with an inverted index of their sources.
pub struct Lookup {
    targets: Vec<String>,
    words: FxHashMap<String, u32>,
    /// For each term, the sources that hold it, and how often.
    postings: FxHashMap<Term, Vec<(u32, f32)>>,
    /// The length of each source's vector.
    norms: Vec<f32>,
}

impl Lookup {
    /// Indexes these pairs.
    pub fn new(pairs: Vec<Pair>) -> Self {
        let sources: Vec<_> = pairs.par_iter().map(|pair| lowercase_words(&pair.source)).collect();
        let (words, postings) = Default::default();
        let targets = pairs.into_iter().map(|pair| pair.target).collect();
        let mut lookup = Self { targets, words, postings, norms: Vec::new() };
        for (index, source) in (0..).zip(&sources) {
            for word in source.split_whitespace() {
                if !lookup.words.contains_key(word) {
                    lookup.words.insert(word.into(), lookup.words.len() as u32);
                }
            }
            for (term, count) in lookup.terms(source) {
                lookup.postings.entry(term).or_default().push((index, count));
            }
        }
        let mut squares = vec![0.0; sources.len()];
        for holders in lookup.postings.values() {
            let rarity = lookup.rarity(holders.len());
            holders.iter().for_each(|&(index, count)| squares[index as usize] += (count * rarity).powi(2));
        }
        Self { norms: squares.into_iter().map(f32::sqrt).collect(), ..lookup }
    }

    /// Writes the pairs into a folder.
    pub(crate) fn save(pairs: &[Pair], folder: &Path) -> Result<()> {
        let rows = Vec::from_iter(pairs.iter().map(Pair::sides));
        replace(&folder.join(FILE), &serde_json::to_vec(&rows).expect("pairs are plain data"))
    }

    /// Reads them again.
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let rows: Vec<[String; 2]> = folder::read(&folder.join(FILE), |text| {
            serde_json::from_str(text).map_err(|cause| Error::Invalid(cause.to_string()))
        })?;
        Ok(Self::new(rows.into_iter().map(|[source, target]| Pair { source, target }).collect()))
    }

    /// The terms of known words in a text, each with its count.
    fn terms(&self, words: &str) -> Vec<(Term, f32)> {
        let ids = Vec::from_iter(words.split_whitespace().map(|word| self.words.get(word).copied()));
        let pairs = ids.windows(2).filter_map(|pair| pair[0].zip(pair[1]));
        let mut terms = Vec::from_iter(ids.iter().flatten().map(|&id| (id, ALONE)).chain(pairs));
        terms.sort_unstable();
        terms.chunk_by(Term::eq).map(|same| (same[0], same.len() as f32)).collect()
    }

    /// The inverse document frequency of a term that this many sources hold.
    fn rarity(&self, holders: usize) -> f32 {
        1.0 + (self.targets.len() as f32 / holders as f32).ln()
    }
}

impl Counted for Lookup {
    /// The score is the cosine. A source that shares no word with training gets an empty translation.
    fn n_best(&self, source: &str, decoding: &Decoding) -> Vec<Translation> {
        let (mut products, mut square) = (vec![0.0; self.targets.len()], 0.0);
        for (term, count) in self.terms(&lowercase_words(source)) {
            let Some(holders) = self.postings.get(&term) else { continue };
            let rarity = self.rarity(holders.len());
            square += (count * rarity).powi(2);
            let weight = count * rarity * rarity;
            holders.iter().for_each(|&(index, count)| products[index as usize] += weight * count);
        }
        // A heap gives the nearest few without sorting all. Positive floats are ordered as their bits are.
        let sharing = (0..products.len()).filter(|&index| products[index] > 0.0);
        let cosine = |index: usize| products[index] / (self.norms[index] * f32::sqrt(square));
        let mut heap: BinaryHeap<_> =
            sharing.map(|index| (cosine(index).to_bits(), Reverse(index))).collect();
        let mut seen = FxHashSet::default();
        let nearest = std::iter::from_fn(|| heap.pop().map(|(_, Reverse(index))| index))
            .filter(|&index| seen.insert(&self.targets[index]))
            .map(|index| Translation {
                text: self.targets[index].clone(),
                score: cosine(index).into(),
                ..Translation::default()
            });
        let found = Vec::from_iter(nearest.take(decoding.n_best));
        if found.is_empty() { vec![Translation::default()] } else { found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_words_and_word_order_decide_what_is_nearest() {
        let pairs = [("the dog bites the man", "A"), ("the man bites the dog", "B"), ("the cat", "C")];
        let pairs = pairs.into_iter().chain([("The cat!", "C"), ("the the the", "D")]);
        let lookup = Lookup::new(pairs.map(|(source, target)| Pair::new(source, target)).collect());
        let nearest = |source| lookup.n_best(source, &Decoding { n_best: 2, ..Decoding::default() });
        let texts = |source| Vec::from_iter(nearest(source).into_iter().map(|found| found.text));
        assert_eq!(texts("A man bites."), ["B", "A"]);
        assert_eq!(texts("the cat sleeps"), ["C", "D"]);
        assert_eq!(texts("zebra"), [""]);
        approx::assert_relative_eq!(nearest("The dog bites the man.")[0].score, 1.0, epsilon = 1e-6);
    }
}
