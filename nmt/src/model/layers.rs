//! The encoder's and the decoder's layer (section 3.1). One `forward` serves training and decoding.

use atumpan_autograd::fused::AttentionPattern;
use atumpan_autograd::{Scope, Var};

use super::blocks::{FeedForward, Sublayer};
use super::{Cache, Dropout, KeysValues, MultiHeadAttention, RelativeBias, StackConfig};

#[derive(Clone)]
pub struct EncoderLayer {
    pub self_attention: Sublayer<MultiHeadAttention>,
    feed_forward: Sublayer<FeedForward>,
}

impl EncoderLayer {
    pub fn new(scope: &Scope, config: &StackConfig, bias: Option<RelativeBias>) -> Self {
        Self {
            self_attention: attention(scope, "self_attention", config, bias),
            feed_forward: feed_forward(scope, config),
        }
    }

    /// `x: [source tokens, width]`.
    pub fn forward(&self, x: &Var, pattern: &AttentionPattern, dropout: &mut Dropout) -> Var {
        let x = self
            .self_attention
            .forward(x, dropout, |attention, x| attention.forward(x, &attention.keys_values(x), pattern));
        self.feed_forward.forward(&x, dropout, FeedForward::forward)
    }
}

/// What each target token may see.
pub struct DecoderPatterns {
    /// The target tokens up to itself.
    pub target: AttentionPattern,
    /// The tokens of its source sentence.
    pub source: AttentionPattern,
}

#[derive(Clone)]
pub struct DecoderLayer {
    pub self_attention: Sublayer<MultiHeadAttention>,
    pub cross_attention: Sublayer<MultiHeadAttention>,
    feed_forward: Sublayer<FeedForward>,
}

impl DecoderLayer {
    pub fn new(scope: &Scope, config: &StackConfig, bias: Option<RelativeBias>) -> Self {
        Self {
            self_attention: attention(scope, "self_attention", config, bias),
            cross_attention: attention(scope, "cross_attention", config, None),
            feed_forward: feed_forward(scope, config),
        }
    }

    /// This layer's view of the encoder's output.
    pub fn memory(&self, encoded: &Var) -> KeysValues {
        self.cross_attention.part.keys_values(encoded)
    }

    /// `x: [target tokens, width]`. With a cache, `x` is only the newest tokens, and the cache has the rest.
    pub fn forward(
        &self,
        x: &Var,
        memory: &KeysValues,
        patterns: &DecoderPatterns,
        cache: Option<&Cache>,
        dropout: &mut Dropout,
    ) -> Var {
        let x = self.self_attention.forward(x, dropout, |attention, x| {
            let newest = attention.keys_values(x);
            let so_far = if let Some(cache) = cache { cache.with(&newest) } else { newest };
            attention.forward(x, &so_far, &patterns.target)
        });
        let x = self
            .cross_attention
            .forward(&x, dropout, |attention, x| attention.forward(x, memory, &patterns.source));
        self.feed_forward.forward(&x, dropout, FeedForward::forward)
    }
}

fn attention(
    scope: &Scope,
    name: &str,
    config: &StackConfig,
    bias: Option<RelativeBias>,
) -> Sublayer<MultiHeadAttention> {
    Sublayer::new(&scope.child(name), config, |scope| MultiHeadAttention::new(scope, config, bias))
}

fn feed_forward(scope: &Scope, config: &StackConfig) -> Sublayer<FeedForward> {
    Sublayer::new(&scope.child("feed_forward"), config, |scope| FeedForward::new(scope, config))
}
