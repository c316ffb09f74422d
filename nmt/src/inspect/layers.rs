//! What the decoder would predict if it stopped after each layer: the "logit lens".

use atumpan_autograd::Var;
use atumpan_autograd::fused::likeliest;
use atumpan_tensor::Tensor;
use serde::Serialize;

use super::Inside;
use crate::system::Network;
use crate::text::Vocabulary;
use crate::{Error, Result};

/// The likeliest token and its runners-up.
const GUESSES: usize = 5;

/// A possible next token.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Guess {
    /// Its id.
    pub id: u32,
    /// Its [label](crate::text::Vocabulary::label).
    pub token: String,
    /// From 0 to 1.
    pub probability: f32,
}

/// What one layer would write at one position.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction {
    /// The token that it finds likeliest.
    pub likeliest: Guess,
    /// The next four.
    pub runners_up: Vec<Guess>,
    /// The probability that it gives to the token that was written.
    pub of_written: f32,
    /// The logarithm of that, which is exact also where the probability is too small for a float.
    pub log_of_written: f32,
}

impl Inside {
    /// `[decoder layers + 1][positions]`. The first is the embedding's, and the last the model's own.
    pub fn predictions(&self) -> Result<Vec<Vec<Prediction>>> {
        let of_layer = |states| Prediction::all(&self.model, states, &self.target, &self.vocabularies.target);
        self.trace.states.iter().map(of_layer).collect()
    }
}

impl Prediction {
    /// One for each row of `states: [positions, width]`.
    pub(crate) fn all(
        model: &dyn Network,
        states: &Var,
        written: &[u32],
        names: &Vocabulary,
    ) -> Result<Vec<Self>> {
        let (states, table) = (states.value(), model.output_table().value());
        let count = GUESSES.min(table.size(0));
        let (logs, ids) = likeliest(states, table, count);
        // Log-probabilities differ as their logits do, so the written token needs no softmax of its own.
        let logits = |ids: &Tensor| (states * table.index_select(0, ids)).sum(-1);
        let gaps =
            (logits(&ids.at(1, 0)) - logits(&Tensor::vector(written, states.device()))).to_vec::<f32>()?;
        let guesses = Vec::from_iter(ids.to_vec::<u32>()?.into_iter().zip(logs.to_vec::<f32>()?));
        if !guesses.iter().map(|(_, log)| log).chain(&gaps).all(|number| number.is_finite()) {
            return Err(Error::NotFinite("the model's scores are not finite".into()));
        }
        let named = |&(id, log): &(u32, f32)| Guess { id, token: names.label(id), probability: log.exp() };
        let prediction = |(position, guesses): (usize, &[(u32, f32)])| {
            let listed = guesses.iter().find(|(id, _)| *id == written[position]);
            let log_of_written = listed.map_or(guesses[0].1 - gaps[position], |&(_, log)| log);
            let (likeliest, runners_up) = (named(&guesses[0]), guesses[1..].iter().map(named).collect());
            Self { likeliest, runners_up, of_written: log_of_written.exp(), log_of_written }
        };
        Ok(guesses.chunks(count).enumerate().map(prediction).collect())
    }
}
