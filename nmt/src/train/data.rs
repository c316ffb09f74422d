//! From pairs of text to what training and validation read.

use rayon::prelude::*;

use super::{Event, Example, Observer, Recipe};
use crate::model::Architecture;
use crate::text::{Pair, Vocabularies, hold_out, overlap, plain_spaces};
use crate::{Error, Result};

/// The corpus, ready for training.
pub struct Data {
    pub vocabularies: Vocabularies,
    pub architecture: Architecture,
    pub train: Vec<Example>,
    pub valid: Vec<(Pair, Example)>,
    /// Tells whether a resumed run has the same text.
    pub fingerprint: u32,
}

impl Data {
    /// `plan` chooses the vocabularies and the model for the training pairs, and may write to the log.
    pub fn prepare(
        train: Vec<Pair>,
        valid: Option<Vec<Pair>>,
        recipe: &Recipe,
        plan: impl FnOnce(&[Pair], &mut dyn FnMut(String)) -> Result<(Vocabularies, Architecture)>,
        observer: &mut Observer,
    ) -> Result<Self> {
        let mut note = |text: String| observer(Event::Note(text));
        let plain =
            |pair: Pair| Pair { source: plain_spaces(&pair.source), target: plain_spaces(&pair.target) };
        let all_plain = |pairs: Vec<Pair>| pairs.into_par_iter().map(plain).collect::<Vec<_>>();
        let (train, valid) = (all_plain(train), valid.map(all_plain));
        let fingerprint = fingerprint(&train, valid.as_deref().unwrap_or(&[]));
        let (train, valid) = match valid {
            Some(valid) => (train, valid),
            None => hold_out(train, HELD_OUT, recipe.learning.seed).inspect(|(_, valid)| {
                note(format!(
                    "no validation set was given, so {} pairs are held out from training",
                    valid.len()
                ));
            })?,
        };
        if let shared @ 1.. = overlap(&train, &valid) {
            note(format!(
                "{shared} of {} validation pairs are also in training, which flatters the scores",
                valid.len()
            ));
        }
        let (vocabularies, architecture) = plan(&train, &mut note)?;

        let most = recipe.data.max_length.min(architecture.encoder.max_tokens());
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
        let (train, usable) = (encode(&train, "training")?, encode(&valid, "validation")?);
        let count = usable.len().min(recipe.run.valid_pairs);
        let spread = (0..count).map(|index| &usable[index * usable.len() / count]);
        let valid = spread.map(|example| (valid[example.number as usize].clone(), example.clone())).collect();
        let sizes = match vocabularies.is_shared() {
            true => vocabularies.target.len().to_string(),
            false => format!("{} source and {} target", vocabularies.source.len(), vocabularies.target.len()),
        };
        note(format!("training on {} pairs and validating on {count}, with {sizes} subwords", train.len()));
        Ok(Self { vocabularies, architecture, train, valid, fingerprint })
    }
}

/// The most pairs that are taken from training when there is no validation set.
const HELD_OUT: usize = 500;

fn examples(pairs: &[Pair], vocabularies: &Vocabularies) -> Vec<Example> {
    let example = |(number, pair): (usize, &Pair)| Example {
        number: number as u32,
        source: vocabularies.encode_source(&pair.source),
        target: vocabularies.target.encode(&pair.target),
    };
    pairs.par_iter().enumerate().map(example).collect()
}

fn fingerprint(train: &[Pair], valid: &[Pair]) -> u32 {
    let mut checksum = flate2::Crc::new();
    for pairs in [train, valid] {
        for side in pairs.iter().flat_map(|pair| [&pair.source, &pair.target]) {
            checksum.update(side.as_bytes());
            checksum.update(b"\n");
        }
        checksum.update(b"\0");
    }
    checksum.sum()
}
