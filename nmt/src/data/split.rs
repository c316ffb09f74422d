//! One corpus into training, validation and test sets.

use std::str::FromStr;

use rayon::prelude::*;

use super::overlap::skeleton;
use crate::text::{Groups, Pair};
use crate::{Error, Result};

/// How large a set should be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// This many pairs.
    Pairs(usize),
    /// This share of the corpus, below 1.
    Share(f64),
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
            None => text.parse(),
        };
        match (text.parse(), share) {
            (Ok(pairs), _) => Ok(Self::Pairs(pairs)),
            (_, Ok(share)) if (0.0..1.0).contains(&share) => Ok(Self::Share(share)),
            _ => Err(Error::Invalid("give a number of pairs, or a share such as 5% or 0.05".into())),
        }
    }
}

/// How to split.
#[derive(Clone, Debug)]
pub struct Splitting {
    /// Without it, 5% and at most 2,000 pairs.
    pub valid: Option<Size>,
    /// Without it, 5% and at most 3,000 pairs.
    pub test: Option<Size>,
    /// Decides which pairs go where.
    pub seed: u64,
    /// Take no care to keep like pairs together. Test scores then reward memory.
    pub by_row: bool,
}

impl Default for Splitting {
    fn default() -> Self {
        Self { valid: None, test: None, seed: 1, by_row: false }
    }
}

/// The three sets, each in the order of the corpus.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// To learn from.
    pub train: Vec<Pair>,
    /// To choose a checkpoint by.
    pub valid: Vec<Pair>,
    /// To report a score on.
    pub test: Vec<Pair>,
}

impl Splitting {
    /// Pairs that share a source or a target, whatever its case, accents and punctuation, stay in one set. So a
    /// set can fall short of its size, or pass it if even the smallest such group does.
    pub fn split(&self, pairs: Vec<Pair>) -> Result<Split> {
        let total = pairs.len();
        let [valid, test] = [(self.valid, 2000), (self.test, 3000)].map(|(size, usual)| match size {
            Some(Size::Pairs(count)) => count,
            Some(Size::Share(share)) => {
                ((share * total as f64).round() as usize).max(usize::from(share > 0.0))
            }
            None => (total / 20).clamp(1, usual),
        });
        if valid.saturating_add(test) >= total {
            return Err(Error::Invalid(format!(
                "{valid} validation and {test} test pairs would leave none of the {total} to train on; lower \
                 --valid or --test"
            )));
        }
        let mut groups = match self.by_row {
            true => Groups::linking((0..total).map(|row| [row; 2]), self.seed),
            false => {
                let skeletons: Vec<_> = pairs.par_iter().map(|pair| pair.sides().map(skeleton)).collect();
                Groups::linking(skeletons.iter().map(<[_; 2]>::each_ref), self.seed)
            }
        };
        if groups.left() <= usize::from(valid > 0) + usize::from(test > 0) {
            return Err(Error::Invalid(format!(
                "shared sentences link all the pairs into {} groups, too few to split; --by-row ignores the \
                 links, and lets test sentences leak into training",
                groups.left()
            )));
        }
        groups.draw(test, usize::from(valid > 0) + 1);
        groups.draw(valid, 1);
        let [train, test, valid] = groups.deal(pairs);
        Ok(Split { train, valid, test })
    }
}

#[cfg(test)]
mod tests {
    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::*;
    use crate::data::{Overlap, Seen};

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn every_pair_goes_to_one_set_and_no_sentence_to_two(
            links in prop::collection::vec(("[a-fA-F]{2}[.!]?", 0..90u32), 0..60),
            [valid, test] in [1..30usize, 1..30],
            seed: u64,
        ) {
            let apart = ["x", "y", "z"].map(|word| Pair::new(word, word));
            let pairs: Vec<_> =
                links.iter().map(|(source, target)| Pair::new(source, &target.to_string())).chain(apart).collect();
            let sizes = Splitting { valid: Some(Size::Pairs(valid)), test: Some(Size::Pairs(test)), seed, by_row: false };
            let Ok(split) = sizes.split(pairs.clone()) else {
                prop_assert!(valid + test >= pairs.len());
                return Ok(());
            };
            let sets = [split.train, split.valid, split.test];
            prop_assert_eq!(sets.concat().len(), pairs.len());
            for (index, set) in sets.iter().enumerate() {
                prop_assert!(!set.is_empty());
                prop_assert_eq!(Seen::new(&sets[(index + 1) % 3]).overlap(set), Overlap::default());
            }
        }
    }
}
