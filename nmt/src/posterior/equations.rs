//! Equations (12) to (14), in logarithms.

use serde::{Deserialize, Serialize};

use super::{Candidate, Path};
use crate::Result;
use crate::error::require;
use crate::language_model::Likelihood;

/// What is done with the intermediate sequences v that lead to one target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Over {
    /// Their probabilities add up, as in equation (12)
    #[default]
    Sum,
    /// The likeliest counts, as in equation (13)
    Max,
}

impl Over {
    /// `log Σ p` or `log max p`, from each `log p`.
    pub fn of(self, logs: impl IntoIterator<Item = f64, IntoIter: Clone>) -> f64 {
        let logs = logs.into_iter();
        let most = logs.clone().fold(f64::NEG_INFINITY, f64::max);
        match self {
            // A sentence's probability can be too small for a float, but its ratio to the largest is not.
            Self::Sum => most + logs.map(|log| (log - most).exp()).sum::<f64>().ln(),
            Self::Max => most,
        }
    }
}

/// The settings of posterior decoding. Those for a model that a translator lacks have no effect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Posterior {
    /// Whether the segmentations of one text add up. See [`spell`](super::spell).
    pub pool: bool,
    /// In a cascade, the width of the search for T from each v.
    pub second_beam: usize,
    /// In a cascade, how much the first model counts beside the second.
    pub lambda: f64,
    /// In a cascade, (12) or (13).
    pub over_v: Over,
    /// How much each term of the score counts.
    pub weights: TermWeights,
}

/// The weight of each [`Term`]. Equation (14) as it stands is 0, 1, 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TermWeights {
    /// Of log P(T|X), or of the cascade's (12) or (13).
    pub direct: f64,
    /// Of log P(X|T).
    pub reverse: f64,
    /// Of log P(T).
    pub language_model: f64,
}

impl Default for Posterior {
    fn default() -> Self {
        let weights = TermWeights { direct: 1.0, reverse: 1.0, language_model: 0.1 };
        Self { pool: false, second_beam: 5, lambda: 1.0, over_v: Over::Sum, weights }
    }
}

/// One part of a score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Term {
    /// A field's name in [`TermWeights`], or `expected_chrf`.
    pub name: &'static str,
    /// For a model, its log-probability.
    pub value: f64,
    /// The tokens that the value is spread over.
    pub length: usize,
    /// How much it counts.
    pub weight: f64,
    /// `weight · value / length^penalty`. The contributions add up to the score.
    pub contribution: f64,
}

impl Posterior {
    /// `log Σ_v P(T|v) · P(v|X)^λ`, which is (12). With `max` for `Σ` it is (13).
    pub fn over_paths(&self, paths: &[Path]) -> f64 {
        self.over_v.of(paths.iter().map(|path| path.second + self.lambda * path.first))
    }

    /// The parts of a candidate's score.
    ///
    /// With v = X, (14) is `log P(X|T) + log P(T)`, less a `log P(X)` that is the same for every T. As in Yee et
    /// al. (2019), the direct model has a say too, and each term is weighted and divided by its length.
    pub fn terms(&self, candidate: &Candidate, length_penalty: f64) -> impl Iterator<Item = Term> + use<> {
        let (weights, tokens) = (self.weights, candidate.tokens.len());
        let term = |name, weight: f64, Likelihood { log_probability: value, tokens: length }| {
            let contribution = weight * value / (length as f64).powf(length_penalty);
            Term { name, value, length, weight, contribution }
        };
        let direct = match &candidate.paths[..] {
            [] => candidate.log_probability,
            paths => self.over_paths(paths),
        };
        let terms = [
            Some(term("direct", weights.direct, Likelihood { log_probability: direct, tokens })),
            candidate.reverse.map(|reverse| term("reverse", weights.reverse, reverse)),
            candidate.language_model.map(|prior| term("language_model", weights.language_model, prior)),
        ];
        terms.into_iter().flatten()
    }

    /// The sum of the [`terms`](Self::terms). Higher is better.
    pub fn score(&self, candidate: &Candidate, length_penalty: f64) -> f64 {
        self.terms(candidate, length_penalty).map(|term| term.contribution).sum()
    }

    /// The candidates with their scores, best first. So the first is T*.
    pub fn rank(&self, candidates: Vec<Candidate>, length_penalty: f64) -> Vec<(f64, Candidate)> {
        let scored = |candidate| (self.score(&candidate, length_penalty), candidate);
        let mut ranked = Vec::from_iter(candidates.into_iter().map(scored));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    }

    /// Names the first impossible λ or weight.
    pub fn check(&self) -> Result<()> {
        require("lambda", self.lambda, 0.0..=100.0)?;
        require("the direct model's weight", self.weights.direct, 0.0..=100.0)?;
        require("the reverse model's weight", self.weights.reverse, 0.0..=100.0)?;
        require("the language model's weight", self.weights.language_model, 0.0..=100.0)
    }
}
