//! How much of a score is the luck of the test set. Whole groups of lines are drawn, since four versions of
//! one verse are not four pieces of evidence.

use fastrand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The share of the resampled values that an interval leaves out at each end.
const TAIL: f64 = 0.025;

/// A measured value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// On the data as it is.
    pub value: f64,
    /// The ends of a 95% confidence interval. One group of lines gives none.
    pub interval: Option<[f64; 2]>,
}

/// As `12.34 [11.90, 12.81]`. The sign flag applies to all three numbers.
impl std::fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let is_signed = formatter.sign_plus();
        let number = |value: f64| if is_signed { format!("{value:+.2}") } else { format!("{value:.2}") };
        let interval = self.interval.map(|[low, high]| format!(" [{}, {}]", number(low), number(high)));
        write!(formatter, "{}{}", number(self.value), interval.unwrap_or_default())
    }
}

/// How to draw. The same settings give the same draws, whatever is measured and with any number of threads.
#[derive(Clone, Copy, Debug)]
pub struct Resampling {
    /// How many times.
    pub draws: usize,
    /// Decides the draws.
    pub seed: u64,
}

impl Default for Resampling {
    fn default() -> Self {
        Self { draws: 1000, seed: 1 }
    }
}

impl Resampling {
    /// The percentile bootstrap: `measure`s sets of as many groups as there are, drawn with replacement.
    pub(crate) fn estimate<T: Copy + Sync>(
        &self,
        groups: &[Vec<T>],
        measure: impl Fn(&[T]) -> f64 + Sync,
    ) -> Estimate {
        let interval = (groups.len() > 1).then(|| {
            let mut values = self.repeat(|rng| {
                let drawn = groups.iter().flat_map(|_| &groups[rng.usize(..groups.len())]);
                measure(&Vec::from_iter(drawn.copied()))
            });
            values.sort_by(f64::total_cmp);
            let left_out = (TAIL * values.len() as f64) as usize;
            [values[left_out], values[values.len() - 1 - left_out]]
        });
        Estimate { value: measure(&groups.concat()), interval }
    }

    /// Paired approximate randomisation (Riezler and Maxwell, 2005): if two systems were equally good, it would
    /// not matter which of them made which translation. This is how often swapping them in a random half of
    /// the groups gives as large a `difference`, which is told each line and whether it is swapped.
    pub(crate) fn p_value(
        &self,
        groups: &[Vec<usize>],
        difference: impl Fn(&[(usize, bool)]) -> f64 + Sync,
    ) -> f64 {
        let size = |swaps: &mut dyn FnMut() -> bool| {
            let lines = groups.iter().flat_map(|group| group.iter().copied().zip(std::iter::repeat(swaps())));
            difference(&Vec::from_iter(lines)).abs()
        };
        // A tie counts, even if rounding hides it.
        let observed = size(&mut || false) - 1e-9;
        let as_large =
            self.repeat(|rng| size(&mut || rng.bool())).into_iter().filter(|&size| size >= observed);
        (as_large.count() + 1) as f64 / (self.draws + 1) as f64
    }

    fn repeat(&self, draw: impl Fn(&mut Rng) -> f64 + Sync) -> Vec<f64> {
        let mut seeds = Rng::with_seed(self.seed);
        Vec::from_iter((0..self.draws).map(|_| seeds.fork())).par_iter_mut().map(&draw).collect()
    }
}
