//! Beam search.

use serde::Serialize;

use super::{Extension, StepModel};
use crate::Result;
use crate::text::{BOS, EOS};

/// A translation, whole or begun.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hypothesis {
    /// Without [`BOS`]. The last is [`EOS`], unless the search stopped at its limit.
    pub tokens: Vec<u32>,
    /// Of all the tokens together.
    pub log_probability: f64,
}

impl Hypothesis {
    /// `log P / length^penalty`. Each token lowers `log P`, so with no penalty short translations win.
    pub fn score(&self, length_penalty: f64) -> f64 {
        self.log_probability / (self.tokens.len() as f64).powf(length_penalty)
    }
}

/// A continuation that the search has weighed.
#[derive(Clone, Copy, Debug)]
pub struct Considered<'a> {
    /// Which source sentence it translates.
    pub sentence: usize,
    /// What it continues. The number of its tokens is the step, from 0.
    pub parent: &'a Hypothesis,
    /// The new token.
    pub token: u32,
    /// Of the parent's tokens and the new one together.
    pub log_probability: f64,
    /// What became of it.
    pub fate: Fate,
}

/// What becomes of a continuation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// It goes on to the next step.
    Kept,
    /// It has ended, or reached the limit, and is among the results.
    Finished,
    /// Likelier ones took all the places.
    Pruned,
}

/// Returns up to `beam` hypotheses for each sentence, best first. `limits` has the most tokens for each.
///
/// A hypothesis that ends keeps its place in the beam, so the search narrows until none is left. A beam of 1
/// is greedy search, and no sentence affects another.
pub fn beam_search(
    model: &mut impl StepModel,
    limits: &[usize],
    beam: usize,
    length_penalty: f64,
) -> Result<Vec<Vec<Hypothesis>>> {
    beam_search_observed(model, limits, beam, length_penalty, |_| ())
}

/// [`beam_search`], which shows `observe` every continuation of every step, each sentence's best first.
pub fn beam_search_observed(
    model: &mut impl StepModel,
    limits: &[usize],
    beam: usize,
    length_penalty: f64,
    mut observe: impl FnMut(Considered),
) -> Result<Vec<Vec<Hypothesis>>> {
    let mut finished = vec![Vec::new(); limits.len()];
    let (mut alive, mut extensions, mut waiting) = (Vec::new(), Vec::<Extension>::new(), 0..limits.len());
    loop {
        // Waiting sentences take the places of finished ones.
        let busy =
            || extensions.chunk_by(|a, b| a.sentence == b.sentence).map(|beam| limits[beam[0].sentence]);
        let (mut sentences, mut tokens) = (busy().count(), busy().sum::<usize>());
        while !waiting.is_empty()
            && (sentences == 0 || model.has_room(sentences + 1, tokens + limits[waiting.start]))
        {
            (sentences, tokens) = (sentences + 1, tokens + limits[waiting.start]);
            extensions.extend(waiting.next().map(|sentence| Extension {
                sentence,
                parent: None,
                token: BOS,
            }));
            alive.push(Hypothesis::default());
        }
        if alive.is_empty() {
            break;
        }

        // Every way to continue, as (sentence, log-probability, parent, token), each sentence's best first.
        let mut candidates = Vec::new();
        for (parent, choices) in model.step(&extensions, beam)?.into_iter().enumerate() {
            for choice in choices.into_iter().filter(|choice| choice.log_probability.is_finite()) {
                let total = alive[parent].log_probability + f64::from(choice.log_probability);
                candidates.push((extensions[parent].sentence, total, parent, choice.token));
            }
        }
        candidates.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));

        let parents = std::mem::take(&mut alive);
        extensions.clear();
        for rivals in candidates.chunk_by(|a, b| a.0 == b.0) {
            let places = beam - finished[rivals[0].0].len();
            for (rank, &(sentence, log_probability, place, token)) in rivals.iter().enumerate() {
                let parent = &parents[place];
                let longer =
                    || Hypothesis { tokens: [&parent.tokens[..], &[token]].concat(), log_probability };
                let fate = if rank >= places {
                    Fate::Pruned
                } else if token == EOS || parent.tokens.len() + 1 >= limits[sentence] {
                    finished[sentence].push(longer());
                    Fate::Finished
                } else {
                    alive.push(longer());
                    extensions.push(Extension { sentence, parent: Some(place), token });
                    Fate::Kept
                };
                observe(Considered { sentence, parent, token, log_probability, fate });
            }
        }
    }

    for hypotheses in &mut finished {
        hypotheses.sort_by(|a, b| b.score(length_penalty).total_cmp(&a.score(length_penalty)));
    }
    Ok(finished)
}
