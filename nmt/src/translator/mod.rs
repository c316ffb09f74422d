//! From lines of text to their translations.

mod candidates;
mod choosing;
mod companions;
mod decoding;
mod searching;
mod translation;

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use atumpan_tensor::Device;
use companions::Companions;
pub use decoding::Decoding;
use rayon::prelude::*;
pub use translation::{Position, Translation};
use translation::{distinct, joined};

use crate::device::DeviceChoice;
use crate::error::require;
use crate::folder::{Folder, Lengths, Stored, Weights};
use crate::model::{MAX_POSITIONS, Transformer};
use crate::posterior::Tuning;
use crate::rnn::RnnShape;
use crate::system::{Arch, Network, Shape, System};
use crate::text::{MAX_LINE_BYTES, Vocabularies, plain_spaces, split_to_fit};
use crate::{Error, Result, pretrained};

/// A trained system of any [kind](Arch), with its tokenizer.
#[derive(Clone)]
pub struct Translator {
    pub(crate) system: System,
    pub(crate) vocabularies: Vocabularies,
    pub(crate) lengths: Lengths,
    pub(crate) companions: Companions,
    decoding: Decoding,
}

impl Translator {
    /// Loads a model onto the fastest device there is. `model` is a folder from `nmt train`, or the folder or hub
    /// name of a T5.
    pub fn load(model: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(model, Weights::Best, &DeviceChoice::default().open()?)
    }

    /// The same, with the other models and the settings that `nmt tune` stored in its folder.
    pub fn load_tuned(model: impl AsRef<Path>) -> Result<Self> {
        Tuning::read(model)?.load(&DeviceChoice::default().open()?)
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
        Self::new(System::Neural(Arc::new(model)), vocabularies, lengths).with_prefix(&prefix)
    }

    pub(crate) fn new(system: System, vocabularies: Vocabularies, lengths: Lengths) -> Self {
        Self {
            system,
            vocabularies,
            lengths,
            companions: Companions::default(),
            decoding: Decoding::default(),
        }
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
        self.networks().map(Network::max_source_tokens).min().unwrap_or(MAX_POSITIONS)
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

    /// Sets how [`translate`](Self::translate) searches.
    pub fn with_decoding(self, decoding: Decoding) -> Result<Self> {
        self.check(&decoding).map(|()| Self { decoding, ..self })
    }

    /// How [`translate`](Self::translate) searches: in the default way, unless it was tuned or set.
    pub fn decoding(&self) -> &Decoding {
        &self.decoding
    }

    fn check(&self, decoding: &Decoding) -> Result<()> {
        if !decoding.suits_any_system() {
            self.neural_for("any decoding but a plain beam search")?;
        }
        decoding.check()
    }

    /// The best translation of one line.
    pub fn translate(&self, line: &str) -> Result<String> {
        Ok(self.translate_all(&[line], &self.decoding)?.swap_remove(0).swap_remove(0).text)
    }

    /// For each line, from 1 to `n_best` different translations, best first. A blank line gives an empty one.
    /// A line longer than those that the model was trained on is translated in pieces.
    pub fn translate_all(
        &self,
        lines: &[impl AsRef<str>],
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Translation>>> {
        self.check(decoding)?;
        let lines = Vec::from_iter(lines.iter().map(|line| plain_spaces(line.as_ref())));
        let pieces = self.pieces(&lines)?;
        let mut found = self.translate_pieces(&pieces.concat(), decoding)?.into_iter();
        Ok(pieces
            .iter()
            .map(|pieces| joined(found.by_ref().take(pieces.len()).collect(), decoding.n_best))
            .collect())
    }

    /// Each line, in pieces that are short enough for the model. A blank line has none.
    pub(crate) fn pieces<'a>(&self, lines: &'a [String]) -> Result<Vec<Vec<&'a str>>> {
        if let Some(index) = lines.iter().position(|line| line.len() > MAX_LINE_BYTES) {
            return Err(Error::Invalid(format!("line {} is longer than 1 MiB", index + 1)));
        }
        let room = self.max_source_tokens() - self.vocabularies.encode_source("").len();
        let Vocabularies { source, preprocessing, .. } = &self.vocabularies;
        let fits = |piece: &str| {
            let piece = preprocessing.source(piece);
            source.encode(&piece).len() <= self.lengths.longest_source.min(room)
                && !matches!(&self.system, System::Counted(counted) if !counted.fits(&piece))
        };
        let mut pieces: Vec<_> = lines.par_iter().map(|line| split_to_fit(line, fits)).collect();
        // Preprocessing may leave nothing of a piece.
        pieces.iter_mut().for_each(|pieces| pieces.retain(|piece| !preprocessing.source(piece).is_empty()));
        Ok(pieces)
    }

    fn translate_pieces(&self, pieces: &[&str], decoding: &Decoding) -> Result<Vec<Vec<Translation>>> {
        let System::Counted(counted) = &self.system else { return self.translate_neurally(pieces, decoding) };
        let n_best = |piece: &&str| counted.n_best(&self.vocabularies.preprocessing.source(piece), decoding);
        Ok(pieces.par_iter().map(|piece| distinct(n_best(piece), decoding.n_best)).collect())
    }
}
