//! A small English–Twi corpus that needs no download, made by a phrase grammar.
//!
//! Twi puts the noun first and the determiner last, so a model has to learn to reorder and not only to look
//! words up. See [`NOTICE`] before learning any Twi from it.

mod grammar;
mod lexicon;

use std::collections::HashSet;

use crate::text::Pair;

/// What anyone who is shown the demo's sentences should be told.
pub const NOTICE: &str = "This English–Twi corpus is synthetic: its grammar and word list are model-written, \
                          and have not been checked by a Twi speaker.";

/// The most pairs that [`corpus`] gives. The grammar has many more, so a new one is always easy to find.
pub const MAX_PAIRS: usize = 100_000;

const MAX_WORDS: usize = 12;

/// `count` distinct pairs (at most [`MAX_PAIRS`]) in random order, with English as the source.
///
/// With the same seed, a longer corpus starts with the shorter one.
pub fn corpus(count: usize, seed: u64) -> Vec<Pair> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut seen = HashSet::new();
    std::iter::repeat_with(|| grammar::sentence(&mut rng))
        .filter(|pair| [&pair.source, &pair.target].iter().all(|side| side.split(' ').count() <= MAX_WORDS))
        .filter(|pair| seen.insert(pair.clone()))
        .take(count.min(MAX_PAIRS))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sentence_is_short_and_has_one_translation() {
        let pairs = corpus(usize::MAX, 0);
        let sources: HashSet<_> = pairs.iter().map(|pair| &pair.source).collect();
        assert_eq!(sources.len(), MAX_PAIRS);
        assert!(sources.iter().all(|source| (4..=MAX_WORDS).contains(&source.split(' ').count())));
    }

    #[test]
    fn the_seed_decides() {
        assert_eq!(corpus(50, 1), corpus(80, 1)[..50]);
        assert_ne!(corpus(50, 1), corpus(50, 2));
    }

    #[test]
    fn twi_reorders_its_phrases() {
        let pairs = corpus(5000, 0);
        for (english, twi) in [
            (" the two big horses", " apɔnkɔ akɛseɛ mmienu no"),
            ("The king's mother ", "Ɔhene no maame "),
            (" my new cup", " me kuruwa foforɔ"),
            (" under the tree.", " wɔ dua no ase."),
        ] {
            let mut uses = pairs.iter().filter(|pair| pair.source.contains(english)).peekable();
            assert!(uses.peek().is_some(), "{english}");
            assert!(uses.all(|pair| pair.target.contains(twi)), "{english}");
        }
    }
}
