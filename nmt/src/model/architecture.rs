//! Everything that decides what a model computes. The original Transformer, BERT and T5 differ only here.

use atumpan_autograd::Parameters;
use serde::{Deserialize, Serialize};

use super::{MAX_POSITIONS, Transformer};
use crate::Result;
use crate::error::require;

pub const MAX_PARAMETERS: usize = 1_000_000_000;

/// An encoder, a decoder, and what they share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    /// What reads the source.
    pub encoder: StackConfig,
    /// What writes the target. If its width is not the encoder's, a linear map bridges the two.
    pub decoder: StackConfig,
    /// Whether the encoder uses the decoder's embedding table.
    pub tie_source: bool,
    /// Whether that table also scores the output.
    pub tie_output: bool,
    /// Whether the decoder's states are divided by `√width` before that, as in the first T5.
    pub scale_output: bool,
}

/// An embedding and its layers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StackConfig {
    /// The rows of the embedding table.
    pub vocab_size: usize,
    /// How many layers.
    pub layers: usize,
    /// The numbers that stand for a token: the paper's `d_model`.
    pub width: usize,
    /// The attention heads.
    pub heads: usize,
    /// The width of each: `d_k`.
    pub head_width: usize,
    /// The width inside a feed-forward block: `d_ff`.
    pub feed_forward: usize,
    /// What that block applies.
    pub activation: Activation,
    /// Whether the activation is a gate on a second linear map.
    pub gated: bool,
    /// Where the norms stand.
    pub norm: NormPlace,
    /// What they compute.
    pub norm_kind: NormKind,
    /// Their `ε`.
    pub norm_epsilon: f32,
    /// Whether linear maps add a bias.
    pub biases: bool,
    /// Whether attention's scores are divided by `√d_k`.
    pub scale_attention: bool,
    /// How a token's place is told.
    pub positions: Positions,
}

/// Where each sublayer's norm stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NormPlace {
    /// `x + f(norm(x))`, which trains more steadily.
    Pre,
    /// `norm(x + f(x))`, as in the paper.
    Post,
}

/// What a norm computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NormKind {
    /// Mean 0 and variance 1, then a gain and a bias.
    Layer,
    /// Mean square 1, then a gain.
    Rms,
}

/// The function in the middle of a feed-forward block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// `max(0, x)`.
    Relu,
    /// `x·Φ(x)`.
    Gelu,
    /// Its approximation by `tanh`.
    TanhGelu,
}

/// How a stack knows the order of its tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Positions {
    /// The paper's: fixed waves, added to embeddings that are scaled by `√width`.
    Sinusoidal,
    /// BERT's: learned vectors for the position and the segment are added, and the sum is normalised.
    Learned {
        /// The most tokens in a sentence.
        count: usize,
        /// The kinds of segment. A sentence to translate is all of the first.
        segments: usize,
    },
    /// T5's: self-attention's scores get a learned bias for the distance between two tokens.
    Relative {
        /// How many distances are told apart.
        buckets: usize,
        /// All that are greater than this share a bucket.
        max_distance: usize,
    },
}

impl Architecture {
    /// The names of the tables for the source, the target and the output. Tied ones have one name.
    pub fn table_names(&self) -> [&'static str; 3] {
        let [source, target] =
            if self.tie_source { ["embedding"; 2] } else { ["encoder.embedding", "decoder.embedding"] };
        [source, target, if self.tie_output { target } else { "output_embedding" }]
    }

    /// Each parameter's name and shape, or why the model cannot be built. Nothing large is allocated.
    pub fn parameter_shapes(&self) -> Result<Vec<(String, Vec<usize>)>> {
        let Self { encoder, decoder, .. } = self;
        encoder.check()?;
        decoder.check()?;
        if self.tie_source {
            require("a tied encoder's width", encoder.width, decoder.width..=decoder.width)?;
            require("its vocabulary's size", encoder.vocab_size, decoder.vocab_size..=decoder.vocab_size)?;
        }
        within_limit(Parameters::shapes(|scope| Transformer::new(scope, self)))
    }

    /// How many numbers those hold.
    pub fn count_parameters(&self) -> Result<usize> {
        self.parameter_shapes().map(|shapes| count(&shapes))
    }
}

/// Refuses parameters of these shapes if they are too many.
pub fn within_limit(shapes: Vec<(String, Vec<usize>)>) -> Result<Vec<(String, Vec<usize>)>> {
    require("the number of parameters", count(&shapes), 1..=MAX_PARAMETERS).map(|()| shapes)
}

fn count(shapes: &[(String, Vec<usize>)]) -> usize {
    shapes.iter().map(|(_, shape)| shape.iter().product::<usize>()).sum()
}

impl StackConfig {
    /// The most tokens in a sentence.
    pub fn max_tokens(&self) -> usize {
        if let Positions::Learned { count, .. } = self.positions { count } else { MAX_POSITIONS }
    }

    /// Names the first impossible size.
    pub fn check(&self) -> Result<()> {
        require("layers", self.layers, 1..=64)?;
        require("width", self.width, 2..=4096)?;
        require("heads", self.heads, 1..=self.width)?;
        require("head_width", self.head_width, 1..=32_768 / self.heads)?;
        require("feed_forward", self.feed_forward, 1..=32_768)?;
        require("norm_epsilon", self.norm_epsilon, 1e-30..=1.0)?;
        require("the vocabulary's size", self.vocab_size, 1..=MAX_PARAMETERS / self.width)?;
        match self.positions {
            Positions::Sinusoidal => Ok(()),
            Positions::Learned { count, segments } => {
                require("the number of positions", count, 32..=1 << 16)?;
                require("the number of segments", segments, 1..=1024)
            }
            Positions::Relative { buckets, max_distance } => {
                require("the number of buckets", buckets, 4..=1024)?;
                require("max_distance", max_distance, buckets / 2 + 1..=MAX_POSITIONS)
            }
        }
    }
}
