//! From lines of text to their translations.

use std::any::Any;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use atumpan_tensor::Device;
use rayon::prelude::*;
use serde::Serialize;

use crate::device::DeviceChoice;
use crate::error::require;
use crate::folder::{Folder, Lengths, Stored, Weights};
use crate::model::{MAX_POSITIONS, Transformer};
use crate::rnn::RnnShape;
use crate::search::{Hypothesis, Room, beam_search};
use crate::system::{Arch, Network, Shape, System};
use crate::text::{MAX_LINE_BYTES, Vocabularies, one_line, plain_spaces, split_to_fit};
use crate::{Error, Result, pretrained};

const MAX_BEAM: usize = 1024;
/// A thread's caches hold at most this many tokens, and this many numbers. That bounds its memory.
const CACHED_TOKENS: usize = 1 << 15;
const CACHED_NUMBERS: usize = 1 << 27;

/// How to search.
#[derive(Clone, Debug)]
pub struct Decoding {
    /// How many hypotheses are kept; 1 is greedy search.
    pub beam: usize,
    /// The most translations of a line to return, up to `beam`. It does not change the search.
    pub n_best: usize,
    /// See [`Hypothesis::score`].
    pub length_penalty: f64,
    /// The most sentences that a thread works on at once. It changes only the speed.
    pub batch_size: usize,
}

impl Default for Decoding {
    fn default() -> Self {
        Self { beam: 5, n_best: 1, length_penalty: 1.0, batch_size: 32 }
    }
}

impl Decoding {
    /// Names the first impossible setting.
    pub fn check(&self) -> Result<()> {
        require("the beam", self.beam, 1..=MAX_BEAM)?;
        require("n-best, which the beam limits,", self.n_best, 1..=self.beam)?;
        require("the length penalty", self.length_penalty, 0.0..=10.0)?;
        require("the batch size", self.batch_size, 1..=1_000_000)
    }
}

/// One translation of a line.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Translation {
    /// Never holds a line break.
    pub text: String,
    /// [`Hypothesis::score`]; for a line that was split, the mean over its pieces. Higher is better.
    pub score: f64,
}

/// A trained system of any [kind](Arch), with its tokenizer.
#[derive(Clone)]
pub struct Translator {
    pub(crate) system: System,
    pub(crate) vocabularies: Vocabularies,
    pub(crate) lengths: Lengths,
}

impl Translator {
    /// Loads a model onto the fastest device there is. `model` is a folder from `nmt train`, or the folder or hub
    /// name of a T5.
    pub fn load(model: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(model, Weights::Best, &DeviceChoice::default().open()?)
    }

    /// Loads a model onto a device.
    pub fn load_on(model: impl AsRef<Path>, weights: Weights, device: &Device) -> Result<Self> {
        let folder = Folder::new(model.as_ref());
        // What is not a folder of ours may be a T5, or else gets its error there.
        match folder.arch().unwrap_or_default() {
            Arch::Transformer => Self::of(pretrained::open(folder.path(), weights)?, device),
            Arch::Rnn => Self::of(folder.open_as::<RnnShape>(weights)?, device),
            _ => folder.open_counted(),
        }
    }

    fn of<S: Shape>(stored: Stored<S>, device: &Device) -> Result<Self> {
        Self::neural(stored.model(device)?, stored.vocabularies, stored.config.lengths)
    }

    pub(crate) fn neural(model: impl Network, vocabularies: Vocabularies, lengths: Lengths) -> Result<Self> {
        let prefix = vocabularies.prefix.clone();
        Self { system: System::Neural(Arc::new(model)), vocabularies, lengths }.with_prefix(&prefix)
    }

    /// The model, unless the system is count-based.
    pub fn network(&self) -> Option<&dyn Network> {
        if let System::Neural(network) = &self.system { Some(&**network) } else { None }
    }

    /// The model, if it is a Transformer.
    pub fn transformer(&self) -> Option<&Transformer> {
        (self.network()? as &dyn Any).downcast_ref()
    }

    fn max_source_tokens(&self) -> usize {
        self.network().map_or(MAX_POSITIONS, Network::max_source_tokens)
    }

    /// Puts `prefix` before every source, in place of the one that the model was trained with.
    /// T5 needs one, such as `translate English to German:`.
    pub fn with_prefix(mut self, prefix: &str) -> Result<Self> {
        if self.network().is_none() && !prefix.is_empty() {
            return Err(Error::Invalid("only a neural model can take a prefix".into()));
        }
        self.vocabularies.prefix = prefix.into();
        let (tokens, most) = (self.vocabularies.encode_source("").len(), self.max_source_tokens());
        require("the prefix's length in tokens", tokens, 0..=most / 2).map(|()| self)
    }

    /// How it reads and writes. A pretrained tokenizer may [lose](crate::text::Vocabulary::lost_in) characters.
    pub fn vocabularies(&self) -> &Vocabularies {
        &self.vocabularies
    }

    /// The best translation of one line.
    pub fn translate(&self, line: &str) -> Result<String> {
        Ok(self.translate_all(&[line], &Decoding::default())?.swap_remove(0).swap_remove(0).text)
    }

    /// For each line, from 1 to `n_best` different translations, best first. A blank line gives an empty one.
    /// A line longer than those that the model was trained on is translated in pieces.
    pub fn translate_all(
        &self,
        lines: &[impl AsRef<str>],
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Translation>>> {
        decoding.check()?;
        if let Some(index) = lines.iter().position(|line| line.as_ref().len() > MAX_LINE_BYTES) {
            return Err(Error::Invalid(format!("line {} is longer than 1 MiB", index + 1)));
        }
        let room = self.max_source_tokens() - self.vocabularies.encode_source("").len();
        let Vocabularies { source, preprocessing, .. } = &self.vocabularies;
        let fits = |piece: &str| {
            source.encode(&preprocessing.source(piece)).len() <= self.lengths.longest_source.min(room)
        };
        let lines = Vec::from_iter(lines.iter().map(|line| plain_spaces(line.as_ref())));
        let mut pieces: Vec<_> = lines.par_iter().map(|line| split_to_fit(line, fits)).collect();
        // Preprocessing may leave nothing of a piece.
        pieces.iter_mut().for_each(|pieces| pieces.retain(|piece| !preprocessing.source(piece).is_empty()));

        let mut found = self.translate_pieces(&pieces.concat(), decoding)?.into_iter();
        Ok(pieces
            .iter()
            .map(|pieces| joined(found.by_ref().take(pieces.len()).collect(), decoding.n_best))
            .collect())
    }

    fn translate_pieces(&self, pieces: &[&str], decoding: &Decoding) -> Result<Vec<Vec<Translation>>> {
        match &self.system {
            System::Neural(network) => {
                let sources: Vec<_> =
                    pieces.par_iter().map(|piece| self.vocabularies.encode_source(piece)).collect();
                let found = self.search(&**network, &sources, decoding)?;
                Ok(found.iter().map(|found| self.spelled(found, decoding)).collect())
            }
            System::Counted(counted) => {
                let n_best =
                    |piece: &&str| counted.n_best(&self.vocabularies.preprocessing.source(piece), decoding);
                Ok(pieces.par_iter().map(|piece| distinct(n_best(piece), decoding.n_best)).collect())
            }
        }
    }

    /// Deals the sources out into groups, longest first, and searches the groups side by side.
    /// The results are in the order of `sources`.
    fn search(
        &self,
        network: &dyn Network,
        sources: &[Vec<u32>],
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Hypothesis>>> {
        let (device, cached) =
            (network.device(), CACHED_TOKENS.min(CACHED_NUMBERS / network.cached_numbers()));
        let mut order = Vec::from_iter(0..sources.len());
        order.sort_by_key(|&index| std::cmp::Reverse(sources[index].len()));
        let count = sources.iter().map(Vec::len).sum::<usize>().div_ceil(cached / 4 + 1);
        let count = count.next_multiple_of(device.parallelism()).min(sources.len());
        let groups = Vec::from_iter(
            (0..count).map(|first| Vec::from_iter(order[first..].iter().copied().step_by(count))),
        );

        let results = device.side_by_side(groups.iter().collect(), |group: &Vec<usize>| {
            let sources = Vec::from_iter(group.iter().map(|&index| &sources[index][..]));
            let limits = Vec::from_iter(sources.iter().map(|source| self.lengths.output_limit(source.len())));
            let sentences = decoding.batch_size.min(sources.len());
            let tokens = limits[..sentences].iter().sum::<usize>().min(cached / decoding.beam).max(limits[0]);
            let mut stepper = network.stepper(&sources, Room { beam: decoding.beam, sentences, tokens })?;
            beam_search(&mut stepper, &limits, decoding.beam, decoding.length_penalty)
        });
        let mut found = vec![Vec::new(); sources.len()];
        for (group, result) in groups.iter().zip(results) {
            group.iter().zip(result?).for_each(|(&index, hypotheses)| found[index] = hypotheses);
        }
        if found.iter().any(Vec::is_empty) {
            return Err(Error::NotFinite("the model gives no translation a finite score".into()));
        }
        Ok(found)
    }

    /// The best hypotheses as text.
    fn spelled(&self, hypotheses: &[Hypothesis], decoding: &Decoding) -> Vec<Translation> {
        let translations = hypotheses.iter().map(|hypothesis| Translation {
            text: self.vocabularies.target.decode(&hypothesis.tokens),
            score: hypothesis.score(decoding.length_penalty),
        });
        distinct(translations, decoding.n_best)
    }
}

/// The first `n_best` translations, each on one line. Of those with one text, the first stands for all.
fn distinct(translations: impl IntoIterator<Item = Translation>, n_best: usize) -> Vec<Translation> {
    let mut seen = HashSet::new();
    let lines = translations
        .into_iter()
        .map(|found| Translation { text: one_line(&found.text).trim().into(), ..found });
    lines.filter(|line| seen.insert(line.text.clone())).take(n_best).collect()
}

/// Joins the pieces of a line: the best of each, and then the variants in which one piece has a runner-up.
fn joined(pieces: Vec<Vec<Translation>>, n_best: usize) -> Vec<Translation> {
    if pieces.is_empty() {
        return vec![Translation::default()];
    }
    // (piece, rank), with the best of all pieces as (0, 0).
    let mut swaps = vec![(0, 0)];
    swaps.extend(
        (0..).zip(&pieces).flat_map(|(piece, ranked)| (1..ranked.len()).map(move |rank| (piece, rank))),
    );
    let loss = |&(piece, rank): &(usize, usize)| pieces[piece][0].score - pieces[piece][rank].score;
    swaps.sort_by(|a, b| loss(a).total_cmp(&loss(b)));

    let variants = swaps.iter().map(|&(swapped, rank)| {
        let parts: Vec<_> = (0..)
            .zip(&pieces)
            .map(|(piece, ranked)| &ranked[if piece == swapped { rank } else { 0 }])
            .collect();
        Translation {
            text: parts
                .iter()
                .map(|part| &*part.text)
                .filter(|text| !text.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
            score: parts.iter().map(|part| part.score).sum::<f64>() / parts.len() as f64,
        }
    });
    distinct(variants, n_best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ModelConfig;
    use crate::text::{Subwords, Vocabulary};

    #[test]
    fn two_token_sequences_that_spell_one_text_are_one_translation() {
        let subwords = Subwords::learn(["ab ab ab"].into_iter(), 300).unwrap();
        let (word, other) = (subwords.encode("ab"), subwords.encode("ba"));
        // The pieces after the two markers are the bytes.
        let letters: Vec<_> = b" ab".iter().map(|&byte| 2 + u32::from(byte)).collect();
        assert_ne!(word, letters);
        let model =
            Transformer::build(&ModelConfig::default().architecture(subwords.len()), &Device::cpu()).0;
        let vocabularies = Vocabularies::shared(Vocabulary::Own(subwords));
        let translator = Translator::neural(model, vocabularies, Lengths::of([].into_iter())).unwrap();
        let found = [word, letters, other].map(|tokens| Hypothesis { tokens, log_probability: -1.0 });
        let spelled = translator.spelled(&found, &Decoding { n_best: 2, ..Decoding::default() });
        assert_eq!(Vec::from_iter(spelled.iter().map(|translation| &translation.text)), ["ab", "ba"]);
    }
}
