//! Counts the n-grams that a hypothesis shares with references. BLEU and chrF both rest on this.

use rustc_hash::FxHashMap;

use super::segment::Symbol;

/// Names an n-gram. The empty one is `EMPTY`; the others are numbered from 0 as they are met.
type Id = u32;
const EMPTY: Id = Id::MAX;

/// The n-grams of a hypothesis, of 1 to `ORDERS` symbols.
///
/// They form a trie: an n-gram is a shorter one and one more symbol. So every key is a single `u64`
/// whatever the order, and a walk along a reference stops at the first n-gram that is missing.
pub struct Ngrams<const ORDERS: usize> {
    ids: FxHashMap<u64, Id>,
    /// Indexed by id.
    ngrams: Vec<Ngram>,
}

struct Ngram {
    order: u32,
    occurrences: u32,
}

fn key(prefix: Id, last: Symbol) -> u64 {
    u64::from(prefix) << 32 | u64::from(last)
}

impl<const ORDERS: usize> Ngrams<ORDERS> {
    /// Collects the n-grams of `hypothesis`.
    pub fn of(hypothesis: &[Symbol]) -> Self {
        // A very long line repeats itself, so it starts with less than the room that it could need.
        let room = (hypothesis.len() * ORDERS).min(1 << 16);
        let mut ids = FxHashMap::with_capacity_and_hasher(room, Default::default());
        let mut ngrams = Vec::with_capacity(room);
        for start in 0..hypothesis.len() {
            let mut id = EMPTY;
            for (order, &symbol) in (1..).zip(hypothesis[start..].iter().take(ORDERS)) {
                id = *ids.entry(key(id, symbol)).or_insert_with(|| {
                    ngrams.push(Ngram { order, occurrences: 0 });
                    (ngrams.len() - 1) as Id
                });
                ngrams[id as usize].occurrences += 1;
            }
        }
        Self { ids, ngrams }
    }

    /// The matches of each order. An n-gram counts at most as often as one reference holds it
    /// ("clipping"), or else "the the the" would be a precise translation of most sentences.
    pub fn matches<'a>(&self, references: impl IntoIterator<Item = &'a Vec<Symbol>>) -> [usize; ORDERS] {
        let allowed = references
            .into_iter()
            .map(|reference| self.occurrences_in(reference))
            .reduce(|most, next| most.into_iter().zip(next).map(|(a, b)| a.max(b)).collect());
        let mut matches = [0; ORDERS];
        for (ngram, allowed) in self.ngrams.iter().zip(allowed.unwrap_or_default()) {
            matches[ngram.order as usize - 1] += ngram.occurrences.min(allowed) as usize;
        }
        matches
    }

    /// How often each of our n-grams occurs in `reference`, by id.
    fn occurrences_in(&self, reference: &[Symbol]) -> Vec<u32> {
        let mut occurrences = vec![0; self.ngrams.len()];
        for start in 0..reference.len() {
            let mut id = EMPTY;
            for &symbol in reference[start..].iter().take(ORDERS) {
                let Some(&longer) = self.ids.get(&key(id, symbol)) else { break };
                id = longer;
                occurrences[id as usize] += 1;
            }
        }
        occurrences
    }
}

/// How many n-grams of each order, from 1 up, a line holds.
pub fn totals<const ORDERS: usize>(line: &[Symbol]) -> [usize; ORDERS] {
    std::array::from_fn(|index| line.len().saturating_sub(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_are_clipped_by_the_most_generous_reference() {
        let ngrams = Ngrams::<3>::of(&[7, 7, 7, 8]);
        assert_eq!(ngrams.matches([&vec![7, 8]]), [2, 1, 0]);
        assert_eq!(ngrams.matches([&vec![7, 8], &vec![7, 7]]), [3, 2, 0]);
    }
}
