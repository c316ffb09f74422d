//! N-gram repeat blocking (Paulus et al., 2018), which stops a weak model from going round in circles.

use atumpan_tensor::Tensor;

use super::choices::likeliest_choices;
use super::{Choice, Extension, StepModel};
use crate::Result;
use crate::text::BOS;

/// A model that never writes the same `n` tokens in a row twice. The other tokens keep their probabilities.
pub struct NoRepeats<Model> {
    model: Model,
    n: usize,
    /// The tokens of each hypothesis of the last step.
    written: Vec<Vec<u32>>,
}

impl<Model> NoRepeats<Model> {
    /// Panics if `n` is 0.
    #[track_caller]
    pub fn new(model: Model, n: usize) -> Self {
        assert!(n > 0, "an n-gram has at least one token");
        Self { model, n, written: Vec::new() }
    }
}

/// The tokens that would end an n-gram which `written` already holds.
fn repeating(written: &[u32], n: usize) -> impl Iterator<Item = u32> {
    written.windows(n).filter(move |ngram| written.ends_with(&ngram[..n - 1])).map(move |ngram| ngram[n - 1])
}

impl<Model: StepModel> StepModel for NoRepeats<Model> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        likeliest_choices(extensions, &self.probabilities(extensions)?, count)
    }

    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        let written = |&Extension { parent, token, .. }: &Extension| {
            parent.map_or(Vec::new(), |parent| [&self.written[parent][..], &[token]].concat())
        };
        self.written = extensions.iter().map(written).collect();
        let probabilities = self.model.probabilities(extensions)?;

        let blocked = Vec::from_iter(self.written.iter().map(|past| Vec::from_iter(repeating(past, self.n))));
        // Shorter rows are filled up with BOS, which is never chosen anyway.
        let width = blocked.iter().map(Vec::len).fold(1, usize::max);
        let row = |tokens: Vec<u32>| tokens.into_iter().chain(std::iter::repeat(BOS)).take(width);
        let ids = Vec::from_iter(blocked.into_iter().flat_map(row));
        let ids = Tensor::new(&ids, [extensions.len(), width], probabilities.device());
        probabilities.scatter(1, &ids, &probabilities.scalar(0.0));
        Ok(probabilities)
    }

    fn has_room(&self, sentences: usize, tokens: usize) -> bool {
        self.model.has_room(sentences, tokens)
    }
}
