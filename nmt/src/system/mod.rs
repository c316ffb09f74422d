//! The kinds of system that a [`Translator`](crate::Translator) can hold.
//!
//! A [`Network`] learns by gradients and is searched a token at a time. A [`Counted`] system is made from counts
//! in one pass, and gives whole texts.

mod network;

use std::fmt;
use std::sync::Arc;

use clap::ValueEnum;
pub use network::{Network, Shape};
use serde::{Deserialize, Serialize};

use crate::{Decoding, Translation, lookup, phrase};

/// A kind of system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    /// Attention alone, as in Vaswani et al.
    #[default]
    Transformer,
    /// A bidirectional GRU encoder, and a GRU decoder with attention
    Rnn,
    /// Phrase-based statistical translation, in the manner of Moses
    Phrase,
    /// The target of the nearest training source
    Lookup,
}

impl Arch {
    /// Whether it is a [`Network`].
    pub fn is_neural(self) -> bool {
        matches!(self, Self::Transformer | Self::Rnn)
    }

    /// The files that a [`Counted`] system keeps in its folder.
    pub(crate) fn files(self) -> &'static [&'static str] {
        match self {
            Self::Transformer | Self::Rnn => &[],
            Self::Phrase => &[phrase::FILE],
            Self::Lookup => &[lookup::FILE],
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("every kind has a name").get_name())
    }
}

/// What does the translating.
#[derive(Clone)]
pub(crate) enum System {
    Neural(Arc<dyn Network>),
    Counted(Arc<dyn Counted>),
}

/// A system that translates text to text, with no tensors.
pub trait Counted: Send + Sync {
    /// At least one translation of a preprocessed sentence, best first. More than `n_best` are not needed.
    fn n_best(&self, source: &str, decoding: &Decoding) -> Vec<Translation>;

    /// Whether it can take this much text at once. If not, it is given pieces.
    fn fits(&self, _source: &str) -> bool {
        true
    }
}
