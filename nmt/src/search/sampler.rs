//! Drawing translations at random.

use std::hash::BuildHasher;

use atumpan_tensor::{Rng, Tensor};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::choices::{is_allowed, numbers};
use super::{Choice, Extension, StepModel};
use crate::Result;
use crate::error::require;

/// How each token is drawn. The defaults draw from the model's own distribution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sampling {
    /// The same seed draws the same translations of a sentence, whatever is translated with it.
    pub seed: u64,
    /// Odds are `P^(1 / temperature)`, so below 1 the likely tokens get likelier still.
    pub temperature: f32,
    /// Only this many of the likeliest tokens can be drawn.
    pub top_k: Option<usize>,
    /// Of those, only the fewest that hold this share of the odds (Holtzman et al., 2020).
    pub top_p: f32,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { seed: 1, temperature: 1.0, top_k: None, top_p: 1.0 }
    }
}

impl Sampling {
    /// Names the first impossible setting.
    pub fn check(&self) -> Result<()> {
        require("the temperature", self.temperature, 0.01..=100.0)?;
        require("top-k", self.top_k.unwrap_or(1), 1..=1_000_000)?;
        require("top-p", self.top_p, 0.0..=1.0)
    }

    /// The tokens that can be drawn, with their odds.
    fn odds(&self, probabilities: &[f32], after: &Extension) -> Vec<(u32, f32)> {
        let tokens = (0..).zip(probabilities.iter().copied());
        let mut odds = Vec::from_iter(tokens.filter(|&(token, p)| p > 0.0 && is_allowed(token, after)));
        let likelier = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if let Some(k) = self.top_k.filter(|&k| k < odds.len()) {
            odds.select_nth_unstable_by(k, likelier);
            odds.truncate(k);
        }
        if self.temperature != 1.0 {
            let most = odds.iter().fold(0.0, |most, &(_, p)| p.max(most));
            odds.iter_mut().for_each(|(_, p)| *p = (*p / most).powf(self.temperature.recip()));
        }
        if self.top_p < 1.0 {
            let (all, count) = (total(&odds), odds.len() as f64);
            let needed = f64::from(self.top_p) * all;
            // Most tokens are so unlikely that the others reach the share without them, and need no sorting.
            odds.retain(|&(_, odds)| f64::from(odds) > 0.5 * (all - needed) / count);
            odds.sort_unstable_by(likelier);
            odds.truncate(place_of(needed, &odds) + 1);
        }
        // In a fixed order, so that rounding, which can swap two ranks, does not change a draw.
        odds.sort_unstable_by_key(|&(token, _)| token);
        odds
    }
}

fn total(odds: &[(u32, f32)]) -> f64 {
    odds.iter().map(|&(_, odds)| f64::from(odds)).sum()
}

/// The first place where the odds so far add up to `amount`.
fn place_of(mut amount: f64, odds: &[(u32, f32)]) -> usize {
    let is_reached = |&(_, odds): &(u32, f32)| {
        amount -= f64::from(odds);
        amount <= 0.0
    };
    odds.iter().position(is_reached).unwrap_or(odds.len().saturating_sub(1))
}

/// A model that offers the search only what it has drawn: `count` first tokens, and then one for each
/// hypothesis. So a beam of N prunes nothing, and holds N independent samples with the model's own scores.
/// Only [`step`](StepModel::step) draws, so in a stack of models this one goes on top.
pub struct Sampler<Model> {
    model: Model,
    sampling: Sampling,
    /// Of each sentence.
    first_seeds: Vec<u64>,
    /// For each hypothesis of the last step, its draws: a token, and the seed that goes on from it.
    drawn: Vec<Vec<(u32, u64)>>,
}

impl<Model> Sampler<Model> {
    /// A sentence's draws follow from the seed and its tokens in `sources`, and not from its place among them.
    pub fn new(model: Model, sampling: Sampling, sources: &[&[u32]]) -> Self {
        let first_seeds = sources.iter().map(|source| FxBuildHasher.hash_one((sampling.seed, source)));
        Self { model, sampling, first_seeds: first_seeds.collect(), drawn: Vec::new() }
    }
}

impl<Model: StepModel> StepModel for Sampler<Model> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        let table = self.model.probabilities(extensions)?;
        let (mut earlier, mut choices) = (std::mem::take(&mut self.drawn), Vec::new());
        for (extension, probabilities) in extensions.iter().zip(numbers(&table)?.chunks(table.size(1))) {
            let (seed, draws) = match extension.parent.map(|parent| &mut earlier[parent]) {
                None => (self.first_seeds[extension.sentence], count),
                Some(drawn) => {
                    let place = drawn.iter().position(|&(token, _)| token == extension.token);
                    (drawn.remove(place.expect("the search takes only what it is offered")).1, 1)
                }
            };
            let (mut rng, odds) = (Rng::with_seed(seed), self.sampling.odds(probabilities, extension));
            let total = total(&odds);
            let draw = |_| Some((odds.get(place_of(rng.f64() * total, &odds))?.0, rng.u64(..)));
            let drawn = Vec::from_iter((0..draws).filter_map(draw));
            let choice = |&(token, _): &(u32, u64)| Choice {
                token,
                log_probability: probabilities[token as usize].ln(),
            };
            choices.push(drawn.iter().map(choice).collect());
            self.drawn.push(drawn);
        }
        Ok(choices)
    }

    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        self.model.probabilities(extensions)
    }

    fn has_room(&self, sentences: usize, tokens: usize) -> bool {
        self.model.has_room(sentences, tokens)
    }
}
