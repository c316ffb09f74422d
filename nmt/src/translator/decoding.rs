//! The settings of a search.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::posterior::Posterior;
use crate::search::Sampling;

const MAX_BEAM: usize = 1024;
const MAX_ALTERNATIVES: usize = 100;

/// How to search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decoding {
    /// How many hypotheses are kept; 1 is greedy search. With `sampling`, how many are drawn.
    pub beam: usize,
    /// The most translations of a line to return, up to `beam`. It does not change the search.
    pub n_best: usize,
    /// See [`Hypothesis::score`](crate::search::Hypothesis::score).
    pub length_penalty: f64,
    /// The most sentences that a thread works on at once. It changes only the speed.
    pub batch_size: usize,
    /// No run of this many tokens is written twice.
    pub no_repeat: Option<usize>,
    /// Draws the hypotheses at random.
    pub sampling: Option<Sampling>,
    /// Ranks the `beam` best translations by their expected chrF against each other: minimum Bayes risk.
    pub mbr: bool,
    /// How many [`alternatives`](crate::Translation::alternatives) to give for each position.
    pub alternatives: usize,
    /// How the translations that the search finds are scored.
    pub posterior: Posterior,
}

impl Default for Decoding {
    fn default() -> Self {
        Self {
            beam: 5,
            n_best: 1,
            length_penalty: 1.0,
            batch_size: 32,
            no_repeat: None,
            sampling: None,
            mbr: false,
            alternatives: 0,
            posterior: Posterior::default(),
        }
    }
}

impl Decoding {
    /// Names the first impossible setting.
    pub fn check(&self) -> Result<()> {
        let width = if self.sampling.is_some() { "the number of samples" } else { "the beam" };
        require(width, self.beam, 1..=MAX_BEAM)?;
        require(&format!("n-best, which {width} limits,"), self.n_best, 1..=self.beam)?;
        require("the length penalty", self.length_penalty, 0.0..=10.0)?;
        require("the batch size", self.batch_size, 1..=1_000_000)?;
        require("the length of a blocked repeat", self.no_repeat.unwrap_or(1), 1..=100)?;
        require("the number of alternatives", self.alternatives, 0..=MAX_ALTERNATIVES)?;
        require("the second beam", self.posterior.second_beam, 1..=MAX_BEAM)?;
        self.sampling.iter().try_for_each(Sampling::check)?;
        self.posterior.check()
    }

    /// Whether it asks for nothing that needs a probability for each token.
    pub(crate) fn suits_any_system(&self) -> bool {
        let Self { beam, n_best, length_penalty, batch_size, .. } = *self;
        *self == Self { beam, n_best, length_penalty, batch_size, ..Self::default() }
    }
}
