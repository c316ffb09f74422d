//! What the decoder would predict if it stopped after each layer: the "logit lens".

use atumpan_autograd::{Var, no_grad};
use atumpan_tensor::Tensor;
use serde::Serialize;

use super::Inside;
use crate::Result;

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
    /// The probability that it gives to the token that was written.
    pub of_written: f32,
}

impl Inside {
    /// `[decoder layers + 1][positions]`. The first is from the embedding alone, and the last is the model's own.
    pub fn predictions(&self) -> Result<Vec<Vec<Prediction>>> {
        let written = Tensor::vector(&self.target, self.model.device()).unsqueeze(1);
        let of_layer = |states: &Var| {
            let probabilities = no_grad(|| self.model.logits(states)).value().softmax(-1);
            let (best, ids) = probabilities.top_k(1);
            let of_written = probabilities.gather(-1, &written).to_vec::<f32>()?;
            let guesses = ids.to_vec::<u32>()?.into_iter().zip(best.to_vec::<f32>()?);
            let prediction = |((id, probability), of_written)| {
                let likeliest = Guess { id, token: self.vocabularies.target.label(id), probability };
                Prediction { likeliest, of_written }
            };
            Ok(guesses.zip(of_written).map(prediction).collect())
        };
        self.trace.states.iter().map(of_layer).collect()
    }
}
