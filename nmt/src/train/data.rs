//! From pairs of text to what training and validation read.

use super::{Event, Example, Observer, Recipe};
use crate::text::{EOS, Pair, Subwords, hold_out, overlap};
use crate::{Error, Result};

/// The corpus, ready for training.
pub struct Data {
    pub subwords: Subwords,
    pub train: Vec<Example>,
    pub valid: Vec<(Pair, Example)>,
    /// Tells whether a resumed run has the same text.
    pub fingerprint: u32,
}

impl Data {
    /// Learns subwords, unless a resumed run brings its own.
    pub fn prepare(
        train: Vec<Pair>,
        valid: Option<Vec<Pair>>,
        recipe: &Recipe,
        subwords: Option<Subwords>,
        observer: &mut Observer,
    ) -> Result<Self> {
        let mut note = |text: String| observer(Event::Note(text));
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
        let sides = train.iter().flat_map(|pair| [&*pair.source, &*pair.target]);
        let subwords = subwords.map_or_else(|| Subwords::learn(sides, recipe.data.vocab_size), Ok)?;

        let most = recipe.data.max_length;
        let mut encode = |pairs: &[Pair], purpose: &str| {
            let kept: Vec<_> =
                examples(pairs, &subwords).filter(|example| example.length() <= most).collect();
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
        note(format!(
            "training on {} pairs and validating on {count}, with {} subwords",
            train.len(),
            subwords.len()
        ));
        Ok(Self { subwords, train, valid, fingerprint })
    }
}

/// The most pairs that are taken from training when there is no validation set.
const HELD_OUT: usize = 500;

fn examples(pairs: &[Pair], subwords: &Subwords) -> impl Iterator<Item = Example> + use<> {
    let encode = |side: fn(&Pair) -> &str| {
        let encoded = subwords.encode_all(&pairs.iter().map(side).collect::<Vec<_>>());
        encoded.into_iter().map(|ids| [&ids[..], &[EOS]].concat())
    };
    let sides = encode(|pair| &pair.source).zip(encode(|pair| &pair.target));
    (0..).zip(sides).map(|(number, (source, target))| Example { number, source, target })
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
