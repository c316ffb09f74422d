//! One sentence's beam search, with everything that it weighed.

use std::sync::Mutex;

use serde::Serialize;

use super::{MAX_TOKENS, checked_pair};
use crate::search::{Considered, Fate};
use crate::text::EOS;
use crate::{Decoding, Result, Translation, Translator};

/// A wide beam weighs its width squared. Past this many in a step, the pruned are not noted.
const MOST_IN_A_STEP: usize = 144;

/// A hypothesis and one more token.
#[derive(Clone, Debug, Serialize)]
pub struct Continuation {
    /// The hypothesis: its place in the step before. In the first step, 0.
    pub parent: usize,
    /// The token's id.
    pub id: u32,
    /// Its [label](crate::text::Vocabulary::label).
    pub token: String,
    /// Of the hypothesis and the token together.
    pub log_probability: f64,
    /// What became of it.
    pub fate: Fate,
    /// All its tokens, if it is kept. Its own continuations find it by them.
    #[serde(skip)]
    ids: Vec<u32>,
}

/// A translation, and where it came from.
#[derive(Clone, Debug, Serialize)]
pub struct Found {
    /// With the terms of its score.
    #[serde(flatten)]
    pub translation: Translation,
    /// The tokens that the search wrote for it. In a cascade they spell its first v.
    pub ids: Vec<u32>,
}

/// How a network came to its translations of a sentence.
#[derive(Clone, Debug, Serialize)]
pub struct Search {
    /// Best first.
    pub translations: Vec<Found>,
    /// For each step, its continuations, the likeliest first. With a beam of up to 12, that is all of them.
    pub steps: Vec<Vec<Continuation>>,
}

impl Search {
    /// Translates `sentence` in one piece, and stops at [`MAX_TOKENS`].
    pub fn of(translator: &Translator, sentence: &str, decoding: &Decoding) -> Result<Self> {
        let vocabularies = translator.vocabularies();
        let network = translator.neural_for("a search by tokens")?;
        let length = checked_pair(&**network, &vocabularies.encode_source(sentence), &[EOS])?.source.len();
        let mut bounded = translator.clone();
        let ratio = (MAX_TOKENS - bounded.lengths.output_limit(0)) as f64 / length as f64;
        bounded.lengths.output_ratio = bounded.lengths.output_ratio.min(ratio.next_down());

        let steps = Mutex::new(Vec::<Vec<Continuation>>::new());
        let observe = |Considered { parent, token: id, log_probability, fate, .. }: Considered| {
            let (mut steps, step) = (steps.lock().expect("no observer panics"), parent.tokens.len());
            steps.resize_with(step + 1, Vec::new);
            if fate == Fate::Pruned && steps[step].len() >= MOST_IN_A_STEP {
                return;
            }
            let is_parent = |old: &Continuation| old.ids == parent.tokens;
            let ids = if fate == Fate::Kept { [&parent.tokens[..], &[id]].concat() } else { Vec::new() };
            let parent =
                steps[..step].last().and_then(|before| before.iter().position(is_parent)).unwrap_or(0);
            let token = vocabularies.target.label(id);
            steps[step].push(Continuation { parent, id, token, log_probability, fate, ids });
        };
        let found = bounded.translate_observed(sentence, decoding, &observe)?.into_iter();
        Ok(Self {
            translations: found.map(|(ids, translation)| Found { translation, ids }).collect(),
            steps: steps.into_inner().expect("no observer panics"),
        })
    }
}
