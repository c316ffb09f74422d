//! Pairs of token ids, and the order in which training meets them.

use atumpan_tensor::Rng;
use serde::{Deserialize, Serialize};

use super::BatchSize;

/// A pair of sentences as token ids. Each has its markers, and the target ends with [`EOS`](crate::text::EOS).
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// Its place in the corpus. With the seed and the step, it decides the pair's dropout.
    pub number: u32,
    /// What is read.
    pub source: Vec<u32>,
    /// What is to be written.
    pub target: Vec<u32>,
}

impl Example {
    /// On both sides together.
    pub fn tokens(&self) -> usize {
        self.source.len() + self.target.len()
    }

    /// The tokens on the longer side of a batch of them.
    pub fn rows(examples: &[&Self]) -> usize {
        let source: usize = examples.iter().map(|example| example.source.len()).sum();
        source.max(examples.iter().map(|example| example.target.len()).sum())
    }

    /// The tokens of the longer side.
    pub fn length(&self) -> usize {
        self.source.len().max(self.target.len())
    }
}

/// A place in the endless stream of batches. It is all that a checkpoint needs to go on from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub epoch: u64,
    pub batch: usize,
}

/// Batches of pairs of like length, in an order that depends only on the seed and the epoch.
pub struct Batches<'a> {
    examples: &'a [Example],
    size: BatchSize,
    seed: u64,
    pub cursor: Cursor,
    epoch: Vec<Vec<&'a Example>>,
}

impl<'a> Batches<'a> {
    pub fn new(examples: &'a [Example], size: BatchSize, seed: u64, cursor: Cursor) -> Self {
        Self { examples, size, seed, cursor, epoch: one_epoch(examples, size, seed, cursor.epoch) }
    }

    pub fn per_epoch(&self) -> usize {
        self.epoch.len()
    }

    /// For each batch, the most tokens that a side can have. Every epoch has the same bounds.
    pub fn bounds(&self) -> Vec<usize> {
        self.epoch.iter().map(|batch| batch.len() * batch[batch.len() - 1].length()).collect()
    }

    pub fn next_batch(&mut self) -> Vec<&'a Example> {
        if self.cursor.batch >= self.epoch.len() {
            *self = Self::new(
                self.examples,
                self.size,
                self.seed,
                Cursor { epoch: self.cursor.epoch + 1, batch: 0 },
            );
        }
        self.cursor.batch += 1;
        self.epoch[self.cursor.batch - 1].clone()
    }
}

fn one_epoch(examples: &[Example], size: BatchSize, seed: u64, epoch: u64) -> Vec<Vec<&Example>> {
    let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ epoch);
    let mut order = Vec::from_iter(examples);
    rng.shuffle(&mut order);
    order.sort_by_key(|example| example.length());
    let mut batches = cut(order, size);
    rng.shuffle(&mut batches);
    batches
}

/// Cuts examples, shortest first, into batches. One that is too long for any batch gets its own.
fn cut(sorted: Vec<&Example>, size: BatchSize) -> Vec<Vec<&Example>> {
    let mut batches: Vec<Vec<&Example>> = Vec::new();
    for example in sorted {
        let has_room = |batch: &&mut Vec<_>| match size {
            BatchSize::Tokens(most) => (batch.len() + 1) * example.length() <= most,
            BatchSize::Sentences(most) => batch.len() < most,
        };
        match batches.last_mut().filter(has_room) {
            Some(batch) => batch.push(example),
            None => batches.push(vec![example]),
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn an_epoch_holds_each_pair_once_and_resumes_anywhere(
            lengths in prop::collection::vec((1..30usize, 1..30usize), 1..60),
            tokens in 1..120usize,
            skipped in 0..50usize,
        ) {
            let example = |(number, &(source, target))| Example { number, source: vec![1; source], target: vec![1; target] };
            let examples: Vec<_> = (0..).zip(&lengths).map(example).collect();
            let mut batches = Batches::new(&examples, BatchSize::Tokens(tokens), 7, Cursor::default());
            let epoch: Vec<_> = (0..batches.per_epoch()).map(|_| batches.next_batch()).collect();
            for batch in &epoch {
                prop_assert!(batch.len() == 1 || batch.iter().all(|pair| pair.length() * batch.len() <= tokens));
            }
            let mut numbers: Vec<_> = epoch.concat().iter().map(|example| example.number).collect();
            numbers.sort();
            prop_assert_eq!(numbers, Vec::from_iter(0..examples.len() as u32));

            (0..skipped).for_each(|_| drop(batches.next_batch()));
            let mut resumed = Batches::new(&examples, BatchSize::Tokens(tokens), 7, batches.cursor);
            for _ in 0..70 {
                prop_assert_eq!(resumed.next_batch(), batches.next_batch());
            }
        }
    }
}
