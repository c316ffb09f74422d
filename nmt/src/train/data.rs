//! From pairs of text to what training and validation read.

use rayon::prelude::*;

use super::texts::Texts;
use super::{Example, Recipe};
use crate::text::{Pair, Vocabularies, Vocabulary};
use crate::{Error, Result};

/// The corpus, ready for training a network.
pub struct Data {
    pub vocabularies: Vocabularies,
    pub train: Vec<Example>,
    pub valid: Vec<(Pair, Example)>,
}

impl Data {
    /// The model can read `max_source_tokens`.
    pub fn encode(
        Texts { train, valid, .. }: &Texts,
        vocabularies: Vocabularies,
        recipe: &Recipe,
        max_source_tokens: usize,
        note: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let most = recipe.data.max_length.min(max_source_tokens);
        let mut encode = |pairs: &[Pair], purpose: &str| {
            let mut kept = examples(pairs, &vocabularies);
            kept.retain(|example| example.length() <= most);
            match (kept.len(), pairs.len() - kept.len()) {
                (0, _) => {
                    return Err(Error::Invalid(format!(
                        "no {purpose} pair has at most {most} tokens (max_length)"
                    )));
                }
                (_, 0) => {}
                (_, long) => note(format!(
                    "{long} {purpose} pairs have more than {most} tokens (max_length), and are left out"
                )),
            }
            Ok(kept)
        };
        let (train, usable) = (encode(train, "training")?, encode(valid, "validation")?);
        let chosen = spread(&usable, recipe.run.valid_pairs);
        let count = chosen.len();
        let valid = chosen.map(|example| (valid[example.number as usize].clone(), example.clone())).collect();
        let sizes = match vocabularies.is_shared() {
            true => vocabularies.target.len().to_string(),
            false => format!("{} source and {} target", vocabularies.source.len(), vocabularies.target.len()),
        };
        let units = if matches!(*vocabularies.target, Vocabulary::Words(_)) { "words" } else { "subwords" };
        note(format!("training on {} pairs and validating on {count}, with {sizes} {units}", train.len()));
        Ok(Self { vocabularies, train, valid })
    }
}

/// At most this many items, spread evenly over all.
pub(crate) fn spread<T>(items: &[T], most: usize) -> impl ExactSizeIterator<Item = &T> {
    let count = items.len().min(most);
    (0..count).map(move |index| &items[index * items.len() / count])
}

fn examples(pairs: &[Pair], vocabularies: &Vocabularies) -> Vec<Example> {
    let example = |(number, pair): (usize, &Pair)| Example {
        number: number as u32,
        source: vocabularies.encode_source(&pair.source),
        target: vocabularies.target.encode(&pair.target),
    };
    pairs.par_iter().enumerate().map(example).collect()
}
