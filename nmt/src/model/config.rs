//! The shape of a model that is trained from scratch.

use serde::{Deserialize, Serialize};

use super::{Activation, Architecture, NormKind, NormPlace, Positions, StackConfig};
use crate::{Error, Result};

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

/// The paper's Transformer, in some size.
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

    /// The model in full, for a vocabulary that both languages share.
    pub fn architecture(&self, vocab_size: usize) -> Architecture {
        let &Self { layers, width, heads, feed_forward, norm, tie_embeddings: tied } = self;
        let stack = StackConfig {
            vocab_size,
            layers,
            width,
            heads,
            head_width: width / heads.max(1),
            feed_forward,
            activation: Activation::Relu,
            gated: false,
            norm,
            norm_kind: NormKind::Layer,
            norm_epsilon: 1e-5,
            biases: true,
            scale_attention: true,
            positions: Positions::Sinusoidal,
        };
        Architecture {
            encoder: stack.clone(),
            decoder: stack,
            tie_source: tied,
            tie_output: tied,
            scale_output: false,
        }
    }

    /// How many parameters the model has, or why it cannot be built. Nothing large is allocated.
    pub fn count_parameters(&self, vocab_size: usize) -> Result<usize> {
        let count = self.architecture(vocab_size).count_parameters()?;
        check_heads(self.heads, self.width).map(|()| count)
    }
}

/// Heads share a width equally.
pub fn check_heads(heads: usize, width: usize) -> Result<()> {
    if !width.is_multiple_of(heads) {
        return Err(Error::Invalid(format!("heads is {heads}, which does not divide the width {width}")));
    }
    Ok(())
}
