//! From a corpus to the pairs that any kind of system learns from and is validated on.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::data::SeenSentences;
use crate::text::{Pair, Preprocessing, Stage, hold_out, overlap, plain_spaces};
use crate::{Error, Result};

/// The most pairs that are taken from training when there is no validation set.
const HELD_OUT: usize = 500;

/// Preprocessed pairs.
pub struct Texts {
    pub train: Vec<Pair>,
    pub valid: Vec<Pair>,
    /// The training sentences, as the corpus had them.
    pub seen: SeenSentences,
    /// Tells whether a resumed run has the same text.
    pub fingerprint: u32,
}

impl Texts {
    pub fn prepare(
        train: Vec<Pair>,
        valid: Option<Vec<Pair>>,
        preprocessing: Preprocessing,
        seed: u64,
        note: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let plain =
            |pair: Pair| Pair { source: plain_spaces(&pair.source), target: plain_spaces(&pair.target) };
        let all_plain = |pairs: Vec<Pair>| pairs.into_par_iter().map(plain).collect::<Vec<_>>();
        let (train, valid) = (all_plain(train), valid.map(all_plain));
        let fingerprint = fingerprint(&[&train, valid.as_deref().unwrap_or(&[])]);
        let (train, valid) = match valid {
            Some(valid) => (train, valid),
            None => hold_out(train, HELD_OUT, seed).inspect(|(_, valid)| {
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
        let seen = SeenSentences::of(&train);
        let train = preprocessed(train, preprocessing, "training", note)?;
        Ok(Self { train, valid: preprocessed(valid, preprocessing, "validation", note)?, seen, fingerprint })
    }
}

fn preprocessed(
    pairs: Vec<Pair>,
    preprocessing: Preprocessing,
    purpose: &str,
    note: &mut dyn FnMut(String),
) -> Result<Vec<Pair>> {
    if preprocessing == Preprocessing::default() {
        return Ok(pairs);
    }
    let mut kept: Vec<_> =
        pairs.par_iter().map(|pair| preprocessing.pair(pair)).filter(Pair::is_complete).collect();
    match (kept.len(), pairs.len() - kept.len()) {
        (0, _) => return Err(Error::Invalid(format!("no {purpose} pair has a word on both sides"))),
        (_, 0) => {}
        (_, empty) => note(format!("{empty} {purpose} pairs have a side with no word, and are left out")),
    }
    // A target that has several sources would be learned several times.
    if preprocessing.stage == Some(Stage::Restore) {
        let mut targets = HashSet::new();
        kept.retain(|pair| targets.insert(pair.target.clone()));
    }
    Ok(kept)
}

/// A checksum of some sets of pairs.
pub(crate) fn fingerprint(sets: &[&[Pair]]) -> u32 {
    let mut checksum = flate2::Crc::new();
    for pairs in sets {
        for side in pairs.iter().flat_map(Pair::sides) {
            checksum.update(side.as_bytes());
            checksum.update(b"\n");
        }
        checksum.update(b"\0");
    }
    checksum.sum()
}
