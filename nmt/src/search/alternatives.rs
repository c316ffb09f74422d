//! What else a model might have written, as in Table 1 of Adjeisah et al. (2020).

use super::choices::likeliest_choices;
use super::{Choice, Extension, StepModel, beam_search};
use crate::Result;

/// For each target, and each of its positions, the `count` likeliest tokens after the target's earlier ones.
/// Each target has at least one token, and the model needs room for a beam of 1.
pub fn alternatives(
    model: &mut impl StepModel,
    targets: &[&[u32]],
    count: usize,
) -> Result<Vec<Vec<Vec<Choice>>>> {
    let mut dictation = Dictation { model, targets, count, found: vec![Vec::new(); targets.len()] };
    beam_search(&mut dictation, &Vec::from_iter(targets.iter().map(|target| target.len())), 1, 0.0)?;
    Ok(dictation.found)
}

/// Offers the search only the target's next token, and notes what the model would have offered.
struct Dictation<'a, Model> {
    model: &'a mut Model,
    targets: &'a [&'a [u32]],
    count: usize,
    found: Vec<Vec<Vec<Choice>>>,
}

impl<Model: StepModel> StepModel for Dictation<'_, Model> {
    fn step(&mut self, extensions: &[Extension], _: usize) -> Result<Vec<Vec<Choice>>> {
        let likeliest = likeliest_choices(extensions, &self.model.probabilities(extensions)?, self.count)?;
        let dictated = |(&Extension { sentence, .. }, likeliest)| {
            let token = self.targets[sentence][self.found[sentence].len()];
            self.found[sentence].push(likeliest);
            vec![Choice { token, log_probability: 0.0 }]
        };
        Ok(extensions.iter().zip(likeliest).map(dictated).collect())
    }

    fn has_room(&self, sentences: usize, tokens: usize) -> bool {
        self.model.has_room(sentences, tokens)
    }
}
