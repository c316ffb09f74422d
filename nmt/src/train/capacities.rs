//! The few sizes that batches are filled up to, on a device that replays a recorded step for each size.

/// With the optimiser's update, that makes at most eight recordings.
const MOST_SIZES: usize = 7;
/// A product's tile is this tall, so finer sizes would save nothing.
const GRAIN: usize = 64;

/// Rows on each side of a batch, smallest first.
#[derive(Clone, Debug, Default)]
pub struct Capacities(Vec<usize>);

impl Capacities {
    /// Sizes that each serve an equal share of batches with these numbers of rows.
    pub fn serving(mut rows: Vec<usize>) -> Self {
        rows.sort();
        let groups = rows.chunks(rows.len().div_ceil(MOST_SIZES).max(1));
        Self(groups.map(|group| group[group.len() - 1].next_multiple_of(GRAIN)).collect())
    }

    /// The smallest size that holds this many rows, or else a power of two.
    pub fn holding(&self, rows: usize) -> usize {
        self.0.iter().copied().find(|&size| size >= rows).unwrap_or(rows.next_power_of_two().max(GRAIN))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn few_sizes_hold_every_batch(rows in prop::collection::vec(1..9000usize, 1..300)) {
            let capacities = Capacities::serving(rows.clone());
            prop_assert!(rows.iter().all(|&rows| capacities.holding(rows) >= rows));
            let used: HashSet<_> = (1..=*rows.iter().max().unwrap()).map(|rows| capacities.holding(rows)).collect();
            prop_assert!(used.len() <= MOST_SIZES);
        }
    }
}
