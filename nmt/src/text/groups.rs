//! Dealing pairs into sets without parting those that share a sentence.

use std::collections::HashMap;
use std::hash::Hash;

/// Pairs in groups, linked by a shared source or target, directly or through other pairs.
pub struct Groups {
    /// For each pair, the index of the pair that stands for its group.
    group_of: Vec<usize>,
    /// By that index, how many pairs the group has, and which draw took it, or 0.
    sizes: Vec<usize>,
    drawn_by: Vec<usize>,
    /// The groups that no draw has taken, shuffled.
    undrawn: Vec<usize>,
    draws: usize,
}

impl Groups {
    /// `sides` has, for each pair, what its source and its target are compared by. This is union-find.
    pub fn linking<Side: Hash + Eq>(sides: impl Iterator<Item = [Side; 2]>, seed: u64) -> Self {
        let (mut parents, mut by_source, mut by_target) = (Vec::new(), HashMap::new(), HashMap::new());
        for (index, [source, target]) in sides.enumerate() {
            parents.push(index);
            for earlier in
                [*by_source.entry(source).or_insert(index), *by_target.entry(target).or_insert(index)]
            {
                let (ours, theirs) = (root(&mut parents, index), root(&mut parents, earlier));
                parents[ours] = theirs;
            }
        }
        let count = parents.len();
        let group_of: Vec<_> = (0..count).map(|index| root(&mut parents, index)).collect();
        let mut sizes = vec![0; count];
        group_of.iter().for_each(|&group| sizes[group] += 1);
        let mut undrawn: Vec<_> = (0..count).filter(|&group| sizes[group] > 0).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut undrawn);
        Self { group_of, sizes, drawn_by: vec![0; count], undrawn, draws: 0 }
    }

    /// The indices of each group's pairs, with the groups in the order of their first pairs.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.group_of.len()];
        self.group_of.iter().enumerate().for_each(|(pair, &group)| members[group].push(pair));
        members.retain(|pairs| !pairs.is_empty());
        members.sort();
        members
    }

    /// How many groups no draw has taken.
    pub fn left(&self) -> usize {
        self.undrawn.len()
    }

    /// Sets aside groups with up to `pairs` pairs in all, and leaves at least `spare` groups. If every group is
    /// too large, it takes the smallest.
    pub fn draw(&mut self, pairs: usize, spare: usize) {
        self.draws += 1;
        let smallest = self.undrawn.iter().map(|&group| self.sizes[group]).min().unwrap_or(0);
        let (mut room, mut left) = (if pairs == 0 { 0 } else { pairs.max(smallest) }, self.left());
        self.undrawn.retain(|&group| {
            let is_taken = self.sizes[group] <= room && left > spare;
            if is_taken {
                (room, left, self.drawn_by[group]) = (room - self.sizes[group], left - 1, self.draws);
            }
            !is_taken
        });
    }

    /// The pairs that are left, and then those of each draw, in their original order.
    pub fn deal<Pair, const SETS: usize>(self, pairs: Vec<Pair>) -> [Vec<Pair>; SETS] {
        let mut sets = std::array::from_fn(|_| Vec::new());
        pairs.into_iter().zip(self.group_of).for_each(|(pair, group)| sets[self.drawn_by[group]].push(pair));
        sets
    }
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        // Skipping a generation keeps later walks short.
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}
