//! A search for the few numbers that give the best score, where the score has no gradient.

use std::ops::RangeInclusive;

use atumpan_tensor::Rng;
use rayon::prelude::*;

const ROUNDS: usize = 10;
const POINTS: usize = 100;
/// How many of a round's best points shape the next.
const ELITE: usize = 20;

/// The weights within `ranges` for which `objective` is highest, or `start` if none is found to beat it.
///
/// This is the cross-entropy method: try random points, and draw the next ones around the best. The result is
/// the centre of the last best points, not the very best, which would owe more to the luck of one validation set.
/// The same arguments give the same result.
pub fn search_weights(
    start: &[f64],
    ranges: &[RangeInclusive<f64>],
    objective: impl Fn(&[f64]) -> f64 + Sync,
) -> Vec<f64> {
    let mut rng = Rng::with_seed(1);
    let anywhere =
        |_| ranges.iter().map(|range| range.start() + rng.f64() * (range.end() - range.start())).collect();
    let mut points: Vec<Vec<f64>> =
        std::iter::once(start.to_vec()).chain((1..POINTS).map(anywhere)).collect();
    let mut centre = start.to_vec();
    for _ in 0..ROUNDS {
        let mut scored: Vec<_> = points.into_par_iter().map(|point| (objective(&point), point)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let elite = Vec::from_iter(scored.into_iter().take(ELITE).map(|(_, point)| point));
        let mean = |axis| elite.iter().map(|point: &Vec<f64>| point[axis]).sum::<f64>() / ELITE as f64;
        centre = (0..start.len()).map(mean).collect();

        // Steps along the difference of two good points follow a ridge, where one weight makes up for another.
        let nearby = |_| {
            let (from, to, stride) =
                (&elite[rng.usize(..ELITE)], &elite[rng.usize(..ELITE)], 1.5 * rng.f64());
            let moved = |(axis, range): (usize, &RangeInclusive<f64>)| {
                (centre[axis] + stride * (to[axis] - from[axis])).clamp(*range.start(), *range.end())
            };
            ranges.iter().enumerate().map(moved).collect()
        };
        points = (0..POINTS).map(nearby).collect();
    }
    if objective(&centre) > objective(start) { centre } else { start.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_climbs_a_slanting_ridge_of_stairs_and_keeps_a_start_that_it_cannot_beat() {
        let ridge = |w: &[f64]| (-100.0 * (5.0 * (w[0] - w[1]).abs() + (w[0] + w[1] - 3.0).abs())).round();
        let found = search_weights(&[0.0, 0.0], &[0.0..=2.0, -4.0..=4.0], ridge);
        assert!(found.iter().all(|weight| (weight - 1.5).abs() < 0.05), "{found:?}");
        assert_eq!(search_weights(&[0.25], &[0.0..=1.0], |_| 7.0), [0.25]);
    }
}
