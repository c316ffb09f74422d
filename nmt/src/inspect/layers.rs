//! What the decoder would predict if it stopped after each layer: the "logit lens".

use atumpan_autograd::no_grad;
use atumpan_tensor::Tensor;
use serde::Serialize;

use super::Inside;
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
    /// `[decoder layers + 1][positions]`. The first is from the embedding alone, and the last is the model's own.
    pub fn predictions(&self) -> Result<Vec<Vec<Prediction>>> {
        let logits = self.trace.states.iter().map(|states| no_grad(|| self.model.logits(states)));
        logits
            .map(|logits| Prediction::all(logits.value(), &self.target, &self.vocabularies.target))
            .collect()
    }
}

impl Prediction {
    /// One for each row of `logits: [positions, vocabulary]`.
    pub(crate) fn all(logits: &Tensor, written: &[u32], vocabulary: &Vocabulary) -> Result<Vec<Self>> {
        let (logs, count) = (logits.log_softmax(-1), GUESSES.min(logits.size(1)));
        let (best, ids) = logs.top_k(count);
        let of_written =
            logs.gather(-1, &Tensor::vector(written, logits.device()).unsqueeze(1)).to_vec::<f32>()?;
        if of_written.iter().any(|log| !log.is_finite()) {
            return Err(Error::NotFinite("the model's scores are not finite".into()));
        }
        let guess = |(id, log): (u32, f32)| Guess { id, token: vocabulary.label(id), probability: log.exp() };
        let guesses = Vec::from_iter(ids.to_vec()?.into_iter().zip(best.to_vec()?).map(guess));
        let prediction = |(guesses, log_of_written): (&[Guess], f32)| Self {
            likeliest: guesses[0].clone(),
            runners_up: guesses[1..].into(),
            of_written: log_of_written.exp(),
            log_of_written,
        };
        Ok(guesses.chunks(count).zip(of_written).map(prediction).collect())
    }
}
