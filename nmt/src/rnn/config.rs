//! The shape of a recurrent model.

use atumpan_autograd::{Parameters, Scope};
use serde::{Deserialize, Serialize};

use super::Rnn;
use crate::error::require;
use crate::model::{MAX_PARAMETERS, Preset, check_heads, within_limit};
use crate::system::{Arch, Shape};
use crate::text::Vocabularies;
use crate::{Error, Result};

/// Its size: the `[rnn]` table of a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RnnConfig {
    /// The layers in the encoder, and in the decoder.
    pub layers: usize,
    /// The numbers in an embedding, and in a layer's state.
    pub width: usize,
    /// The attention heads. They share the width.
    pub heads: usize,
}

impl Default for RnnConfig {
    fn default() -> Self {
        Preset::Tiny.into()
    }
}

/// About as many parameters as the Transformer of that name.
impl From<Preset> for RnnConfig {
    fn from(preset: Preset) -> Self {
        let (layers, width, heads) = match preset {
            Preset::Tiny => (2, 192, 4),
            Preset::Small => (2, 416, 4),
            Preset::Medium => (2, 1024, 8),
            Preset::Base => (3, 1024, 8),
        };
        Self { layers, width, heads }
    }
}

impl RnnConfig {
    /// The model in full, for these vocabularies.
    pub fn shape(self, vocabularies: &Vocabularies) -> RnnShape {
        let source_vocab_size = (!vocabularies.is_shared()).then(|| vocabularies.source.len());
        RnnShape { size: self, source_vocab_size, vocab_size: vocabularies.target.len() }
    }

    /// Names the first impossible size.
    pub fn check(&self) -> Result<()> {
        require("rnn.layers", self.layers, 1..=64)?;
        require("rnn.width", self.width, 2..=4096)?;
        if !self.width.is_multiple_of(2) {
            return Err(Error::Invalid("rnn.width must be even, since two directions share it".into()));
        }
        check_heads(self.heads, self.width)
    }
}

/// The model in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RnnShape {
    /// Its layers.
    pub size: RnnConfig,
    /// The rows of the source's table, unless the target's serves for both.
    pub source_vocab_size: Option<usize>,
    /// The rows of the target's table, which also scores the output.
    pub vocab_size: usize,
}

impl Shape for RnnShape {
    type Model = Rnn;
    const ARCH: Arch = Arch::Rnn;
    /// The number of steps, and the size of each, follow the sentences.
    const IS_REPLAYABLE: bool = false;

    fn model(&self, scope: &Scope) -> Rnn {
        Rnn::new(scope, self)
    }

    fn parameter_shapes(&self) -> Result<Vec<(String, Vec<usize>)>> {
        self.size.check()?;
        for rows in self.vocab_sizes() {
            require("the vocabulary's size", rows, 1..=MAX_PARAMETERS / self.size.width)?;
        }
        within_limit(Parameters::shapes(|scope| self.model(scope)))
    }

    fn vocab_sizes(&self) -> [usize; 2] {
        [self.source_vocab_size.unwrap_or(self.vocab_size), self.vocab_size]
    }

    fn rate_at_width_128(&self) -> (f64, usize) {
        (9e-3, self.size.width)
    }
}
