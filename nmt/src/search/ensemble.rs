//! Several models as one.

use atumpan_tensor::Tensor;

use super::choices::likeliest_choices;
use super::{Choice, Extension, StepModel};
use crate::Result;

/// At least one model. All have the same target vocabulary and device, and each next token gets the mean of
/// their probabilities.
pub struct Ensemble<Model>(pub Vec<Model>);

impl<Model: StepModel> StepModel for Ensemble<Model> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        // The likeliest token of the mean need not be among any member's, so whole distributions are added.
        likeliest_choices(extensions, &self.probabilities(extensions)?, count)
    }

    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        let mut sum = self.0[0].probabilities(extensions)?;
        for member in &mut self.0[1..] {
            sum = sum + member.probabilities(extensions)?;
        }
        Ok(sum / self.0.len() as f64)
    }

    fn has_room(&self, sentences: usize, tokens: usize) -> bool {
        self.0.iter().all(|member| member.has_room(sentences, tokens))
    }
}
