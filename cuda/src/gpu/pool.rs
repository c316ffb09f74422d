//! The bookkeeping of a memory pool: large chunks, cut into blocks that merge again when they are given back.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Pool {
    /// The size of each chunk, by its address.
    chunks: BTreeMap<u64, u64>,
    /// The size of each free block, by its address.
    free: BTreeMap<u64, u64>,
    /// The same blocks as `(size, address)`.
    by_size: BTreeSet<(u64, u64)>,
}

impl Pool {
    /// Adds a chunk, all of it free.
    pub fn add(&mut self, address: u64, size: u64) {
        self.chunks.insert(address, size);
        self.insert(address, size);
    }

    /// Takes `size` bytes from the smallest free block that has from `size` to `most`.
    pub fn take(&mut self, size: u64, most: u64) -> Option<u64> {
        let &(found, address) = self.by_size.range((size, 0)..=(most, u64::MAX)).next()?;
        self.remove(address);
        if found > size {
            self.insert(address + size, found - size);
        }
        Some(address)
    }

    /// Gives back what was taken. Chunks may happen to touch, but a block never spans two.
    pub fn give(&mut self, address: u64, size: u64) {
        let (mut start, mut end) = (address, address + size);
        if !self.chunks.contains_key(&end) {
            end += self.remove(end).unwrap_or(0);
        }
        if let Some((&before, &size)) = self.free.range(..start).next_back()
            && before + size == start
            && !self.chunks.contains_key(&start)
        {
            self.remove(before);
            start = before;
        }
        self.insert(start, end - start);
    }

    /// Removes the chunks of which nothing is taken, and returns them as `(address, size)`.
    pub fn remove_idle_chunks(&mut self) -> Vec<(u64, u64)> {
        let blocks = self.free.iter().map(|(&address, &size)| (address, size));
        let idle: Vec<_> = blocks.filter(|(address, size)| self.chunks.get(address) == Some(size)).collect();
        for &(address, _) in &idle {
            self.remove(address);
            self.chunks.remove(&address);
        }
        idle
    }

    fn insert(&mut self, address: u64, size: u64) {
        self.free.insert(address, size);
        self.by_size.insert((size, address));
    }

    fn remove(&mut self, address: u64) -> Option<u64> {
        let size = self.free.remove(&address)?;
        self.by_size.remove(&(size, address));
        Some(size)
    }
}

#[cfg(test)]
mod tests {
    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::Pool;

    #[test]
    fn the_smallest_block_that_fits_is_taken() {
        let mut pool = Pool::default();
        [(0, 50), (100, 20), (200, 10)].into_iter().for_each(|(address, size)| pool.add(address, size));
        assert_eq!(
            [15, 5, 11, 40].map(|size| pool.take(size, u64::MAX)),
            [Some(100), Some(115), Some(0), None]
        );
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn blocks_never_overlap_and_merge_into_their_chunks(
            steps in prop::collection::vec((1..40u64, 0..12usize), 0..60),
        ) {
            let chunks = [(0, 64), (64, 64), (128, 32)];
            let (mut pool, mut taken) = (Pool::default(), Vec::new());
            chunks.into_iter().for_each(|(address, size)| pool.add(address, size));
            for (size, victim) in steps {
                if let Some(start) = pool.take(size, u64::MAX) {
                    let end = start + size;
                    prop_assert!(chunks.iter().any(|&(at, length)| at <= start && end <= at + length));
                    prop_assert!(taken.iter().all(|&(at, length)| at + length <= start || end <= at));
                    taken.push((start, size));
                }
                if victim < taken.len() {
                    let (start, size) = taken.swap_remove(victim);
                    pool.give(start, size);
                }
            }
            taken.into_iter().for_each(|(start, size)| pool.give(start, size));
            prop_assert_eq!(pool.remove_idle_chunks(), chunks);
        }
    }
}
