//! The phrase-based system behind `nmt train --arch phrase` and a [`Translator`](crate::Translator).

use super::{DEFAULT_STACK_SIZE, MAX_TOKENS, PhraseModel, is_alignable};
use crate::language_model::tokenize;
use crate::system::Counted;
use crate::text::Pair;
use crate::{Decoding, Result, Translation};

/// Its file in a model folder.
pub const FILE: &str = "phrase.safetensors";
/// A search keeps all its hypotheses, so these two bound its memory.
const MAX_SOURCE_TOKENS: usize = 2 * MAX_TOKENS;
const MAX_STACK_SIZE: usize = 2000;

impl PhraseModel {
    /// All of training, with sentences for the log.
    pub(crate) fn train_and_tune(
        train: &[Pair],
        valid: &[Pair],
        seed: u64,
        note: &mut dyn FnMut(String),
    ) -> Result<Self> {
        if let long @ 1.. = train.iter().filter(|pair| !is_alignable(pair)).count() {
            note(format!(
                "{long} pairs have more than {MAX_TOKENS} words and marks on a side, and teach only the language model"
            ));
        }
        let mut model = Self::train(train)?;
        let bleu = model
            .tune(valid, seed, &mut |round, bleu| note(format!("tuning, round {round}: BLEU {bleu:.2}")))?;
        let weights =
            Vec::from_iter(model.weights().iter().map(|(name, weight)| format!("{name} {weight:.2}")));
        note(format!(
            "these weights give BLEU {bleu:.2} on the pairs that tuned them: {}",
            weights.join(", ")
        ));
        Ok(model)
    }
}

impl Counted for PhraseModel {
    /// A stack holds many more hypotheses than a neural beam, so the beam only scales its size.
    fn n_best(&self, source: &str, decoding: &Decoding) -> Vec<Translation> {
        let stack_size = DEFAULT_STACK_SIZE * decoding.beam / Decoding::default().beam;
        let candidates = self.translate(source, stack_size.min(MAX_STACK_SIZE), decoding.n_best).into_iter();
        candidates
            .map(|candidate| Translation {
                text: candidate.text,
                score: candidate.score.into(),
                ..Translation::default()
            })
            .collect()
    }

    fn fits(&self, source: &str) -> bool {
        tokenize(source).len() <= MAX_SOURCE_TOKENS
    }
}
