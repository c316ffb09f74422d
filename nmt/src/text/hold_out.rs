//! Keeping validation data apart from training data.

use std::collections::HashSet;

use super::{Groups, Pair};
use crate::{Error, Result};

/// One pair in this many is held out.
const ONE_IN: usize = 20;

/// Splits pairs into training and validation sets, each in its original order.
///
/// Validation gets about 5% of the pairs, no more than `at_most`, and at least one. Pairs that share a source
/// or a target stay on one side, or validation would reward memory. If every such group is too large, the
/// smallest is held out whole. If there is only one group, that is an error.
pub fn hold_out(pairs: Vec<Pair>, at_most: usize, seed: u64) -> Result<(Vec<Pair>, Vec<Pair>)> {
    let mut groups = Groups::linking(pairs.iter().map(Pair::sides), seed);
    if groups.left() < 2 {
        let cause =
            if pairs.len() < 2 { "it needs two pairs" } else { "shared sentences link all its pairs" };
        return Err(Error::Invalid(format!(
            "no validation set can be held out of this corpus: {cause}; give one with --valid"
        )));
    }
    groups.draw((pairs.len() / ONE_IN).min(at_most).max(1), 1);
    Ok(groups.deal::<_, 2>(pairs).into())
}

/// How many pairs of `other` are also in `train`, with the same source and the same target.
pub fn overlap(train: &[Pair], other: &[Pair]) -> usize {
    let seen: HashSet<&Pair> = train.iter().collect();
    other.iter().filter(|pair| seen.contains(pair)).count()
}

#[cfg(test)]
mod tests {
    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::*;

    fn numbered(links: impl IntoIterator<Item = (usize, usize)>) -> Vec<Pair> {
        links
            .into_iter()
            .map(|(source, target)| Pair::new(&source.to_string(), &target.to_string()))
            .collect()
    }

    /// The validation set of `count` pairs, with `versions` sources for each target.
    fn held(count: usize, versions: usize, at_most: usize, seed: u64) -> Vec<Pair> {
        hold_out(numbered((0..count).map(|index| (index, index / versions))), at_most, seed).unwrap().1
    }

    #[test]
    fn five_percent_is_held_out_within_the_limits() {
        assert_eq!(held(1000, 1, 500, 0).len(), 50);
        assert_eq!(held(1000, 4, 30, 0).len(), 28);
        assert_eq!(held(2, 1, 0, 0).len(), 1);
        assert_eq!(held(10, 7, 500, 0).len(), 3);
    }

    #[test]
    fn the_seed_decides() {
        assert_eq!(held(1000, 1, 50, 1), held(1000, 1, 50, 1));
        assert_ne!(held(1000, 1, 50, 1), held(1000, 1, 50, 2));
    }

    #[test]
    fn one_group_cannot_be_split() {
        for pairs in [numbered([]), numbered([(0, 0)]), numbered([(0, 0), (1, 1), (0, 1)])] {
            assert!(hold_out(pairs, 10, 0).unwrap_err().to_string().contains("--valid"));
        }
    }

    #[test]
    fn overlap_counts_whole_pairs() {
        assert_eq!(overlap(&numbered([(0, 0), (1, 1)]), &numbered([(0, 0), (0, 0), (1, 2)])), 2);
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn no_sentence_is_on_both_sides(
            links in prop::collection::vec((0..150usize, 0..150usize), 1..200),
            seed: u64,
        ) {
            let pairs = numbered(links.into_iter().chain([(999, 999)]));
            let (train, valid) = hold_out(pairs.clone(), 8, seed).unwrap();
            prop_assert!((1..=8).contains(&valid.len()) && !train.is_empty());
            prop_assert_eq!(train.len() + valid.len(), pairs.len());
            for held in &valid {
                prop_assert!(train.iter().all(|pair| pair.source != held.source && pair.target != held.target));
            }
        }
    }
}
