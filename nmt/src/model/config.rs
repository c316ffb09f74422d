//! The shape of a model.

use atumpan_autograd::Parameters;
use atumpan_tensor::Device;
use serde::{Deserialize, Serialize};

use super::Transformer;
use crate::error::require;
use crate::{Error, Result};

const MAX_PARAMETERS: usize = 1_000_000_000;

/// Where each sublayer's norm stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NormPlace {
    /// `x + f(norm(x))`, which trains more steadily.
    Pre,
    /// `norm(x + f(x))`, as in the paper.
    Post,
}

/// A named size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// 4 + 4 layers of width 128
    Tiny,
    /// 3 + 3 layers of width 256
    Small,
    /// 4 + 4 layers of width 512
    Medium,
    /// 6 + 6 layers of width 512
    Base,
}

/// The shape of a model, but for its vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    /// The layers in the encoder, and in the decoder.
    pub layers: usize,
    /// The numbers that stand for a token: the paper's `d_model`.
    pub width: usize,
    /// The attention heads. They share the width.
    pub heads: usize,
    /// The width inside a feed-forward block: `d_ff`.
    pub feed_forward: usize,
    /// Where the norms stand.
    pub norm: NormPlace,
    /// Whether one table embeds both languages and scores the output.
    pub tie_embeddings: bool,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self::from(Preset::Tiny)
    }
}

impl From<Preset> for ModelConfig {
    fn from(preset: Preset) -> Self {
        let (layers, width, heads, feed_forward) = match preset {
            Preset::Tiny => (4, 128, 4, 256),
            Preset::Small => (3, 256, 4, 1024),
            Preset::Medium => (4, 512, 8, 2048),
            Preset::Base => (6, 512, 8, 2048),
        };
        Self { layers, width, heads, feed_forward, norm: NormPlace::Pre, tie_embeddings: true }
    }
}

impl ModelConfig {
    /// The same kind of model, in a preset's size.
    pub fn resized(&self, preset: Preset) -> Self {
        Self { norm: self.norm, tie_embeddings: self.tie_embeddings, ..preset.into() }
    }

    /// How many parameters the model has, or why it cannot be built. Nothing large is allocated.
    pub fn count_parameters(&self, vocab_size: usize) -> Result<usize> {
        require("layers", self.layers, 1..=64)?;
        require("width", self.width, 2..=4096)?;
        require("heads", self.heads, 1..=self.width)?;
        require("feed_forward", self.feed_forward, 1..=32_768)?;
        if !self.width.is_multiple_of(self.heads) {
            return Err(Error::Invalid(format!(
                "heads is {}, which does not divide the width {}",
                self.heads, self.width
            )));
        }
        require("the vocabulary's size", vocab_size, 1..=MAX_PARAMETERS / self.width)?;
        let count =
            Parameters::count(&Device::reference(), |scope| Transformer::new(scope, self, vocab_size));
        require("the number of parameters", count, 1..=MAX_PARAMETERS).map(|()| count)
    }
}
