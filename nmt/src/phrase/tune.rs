//! Finding the weights that give the best BLEU on validation pairs, by batch MIRA (Cherry and Foster, 2012).
//!
//! Each round translates the pairs, adds the n-best lists to those of earlier rounds, and fits weights to them all.

use std::collections::HashSet;

use rayon::prelude::*;

use super::features::{Features, dot};
use super::{Candidate, DEFAULT_STACK_SIZE, PhraseModel, is_alignable, no_pair_fits};
use crate::Result;
use crate::metrics::{Metric, Options, Tally};
use crate::text::Pair;

/// More pairs would add time, and little else to sixteen weights.
const MAX_PAIRS: usize = 1000;
const ROUNDS: usize = 6;
const N_BEST: usize = 100;
/// The sentences that a round visits, in whole passes. More would fit the lists, and not what they lack.
const VISITS: usize = 5000;
/// The longest step towards one sentence's wish.
const MAX_STEP: f32 = 0.01;

/// The translations of one sentence that any round has found.
#[derive(Default)]
struct Pool {
    features: Vec<Features>,
    /// BLEU's counts for each.
    counts: Vec<Vec<f64>>,
    seen: HashSet<[u32; 16]>,
}

impl PhraseModel {
    /// Tunes the weights on up to 1,000 of the pairs, evenly spread, and returns their BLEU. `report` is told
    /// that of each round, from round 0 with the weights as they were. The best round's are kept.
    pub fn tune(&mut self, valid: &[Pair], seed: u64, report: &mut dyn FnMut(usize, f64)) -> Result<f64> {
        let usable = Vec::from_iter(valid.iter().filter(|pair| is_alignable(pair)));
        if usable.is_empty() {
            return Err(no_pair_fits("validation"));
        }
        let pairs = Vec::from_iter(usable.iter().step_by(usable.len().div_ceil(MAX_PAIRS)));
        let sentences: Vec<_> = pairs.par_iter().map(|pair| self.look_up(&pair.source)).collect();
        let words = pairs.iter().map(|pair| pair.target.split_whitespace().count()).sum();
        let mut pools = Vec::from_iter(pairs.iter().map(|_| Pool::default()));
        let (mut rng, mut best) = (fastrand::Rng::with_seed(seed), (f64::MIN, self.weights));
        for round in 0..=ROUNDS {
            let wanted = if round < ROUNDS { N_BEST } else { 1 };
            let translated =
                sentences.par_iter().zip(&pairs).zip(&mut pools).map(|((sentence, pair), pool)| {
                    pool.add(self.decode(sentence, DEFAULT_STACK_SIZE, wanted), &pair.target)
                });
            let tallies: Vec<_> = translated.collect();
            let reached = tallies[0].score_of(tallies.iter().map(|tally| tally.line(0)));
            report(round, reached);
            if reached > best.0 {
                best = (reached, self.weights);
            }
            if round < ROUNDS {
                self.weights = fit(&pools, self.weights, words, &tallies[0], &mut rng);
            }
        }
        self.weights = best.1;
        Ok(best.0)
    }
}

impl Pool {
    /// Adds the candidates that are new, and returns the counts of all.
    fn add(&mut self, candidates: Vec<Candidate>, reference: &str) -> Tally {
        let texts = Vec::from_iter(candidates.iter().map(|candidate| &candidate.text));
        let tally =
            Tally::new(Metric::Bleu, &texts, &vec![vec![reference]; texts.len()], &Options::default());
        for (line, Candidate { features, .. }) in candidates.into_iter().enumerate() {
            if self.seen.insert(features.map(f32::to_bits)) {
                self.features.push(features);
                self.counts.push(tally.line(line).into());
            }
        }
        tally
    }

    fn scores(&self, weights: &Features) -> Vec<f32> {
        self.features.iter().map(|features| dot(weights, features)).collect()
    }
}

/// For each sentence in turn, moves the weights towards a translation that scores well and has good BLEU (the
/// hope), and away from one that scores well and has bad BLEU (the fear). `words` is the references' length.
fn fit(
    pools: &[Pool],
    mut weights: Features,
    words: usize,
    bleu: &Tally,
    rng: &mut fastrand::Rng,
) -> Features {
    let choose = |weights: &Features| {
        Vec::from_iter(pools.iter().map(|pool| &pool.counts[highest(pool.scores(weights))][..]))
    };
    // A translation is judged by the BLEU of the corpus, with every other sentence's latest choice.
    let mut chosen = choose(&weights);
    let mut corpus = vec![0.0; chosen[0].len()];
    let add = |sum: &mut [f64], counts: &[f64], sign: f64| {
        sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += sign * count)
    };
    chosen.iter().for_each(|counts| add(&mut corpus, counts, 1.0));

    let (mut order, mut sum) = (Vec::from_iter(0..pools.len()), [0.0; 16]);
    let mut best = (f64::MIN, weights);
    for epoch in 1..=VISITS.div_ceil(pools.len()) {
        rng.shuffle(&mut order);
        for &sentence in &order {
            let (pool, scores) = (&pools[sentence], pools[sentence].scores(&weights));
            let before = bleu.score_of([&corpus[..]]);
            add(&mut corpus, chosen[sentence], -1.0);
            let gain = |counts: &Vec<f64>| {
                ((bleu.score_of([&corpus[..], counts]) - before) / 100.0 * words as f64) as f32
            };
            let gains = Vec::from_iter(pool.counts.iter().map(gain));
            let [hope, fear] = [1.0, -1.0]
                .map(|sign| highest(scores.iter().zip(&gains).map(|(score, gain)| score + sign * gain)));
            let loss = (gains[hope] - gains[fear]) - (scores[hope] - scores[fear]);
            if loss > 0.0 {
                let direction: Features =
                    std::array::from_fn(|index| pool.features[hope][index] - pool.features[fear][index]);
                let step = MAX_STEP.min(loss / dot(&direction, &direction));
                weights.iter_mut().zip(direction).for_each(|(weight, change)| *weight += step * change);
            }
            chosen[sentence] = &pool.counts[highest(scores)];
            add(&mut corpus, chosen[sentence], 1.0);
            add(&mut sum, &weights.map(f64::from), 1.0);
        }
        // The mean of all the weights so far is steadier than the latest. A later mean wins a tie, so that a
        // round moves on even if its lists have nothing better to choose.
        let mean = sum.map(|sum| (sum / (epoch * pools.len()) as f64) as f32);
        let reached = bleu.score_of(choose(&mean));
        if reached >= best.0 {
            best = (reached, mean);
        }
    }
    best.1
}

fn highest(values: impl IntoIterator<Item = f32>) -> usize {
    values.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}
