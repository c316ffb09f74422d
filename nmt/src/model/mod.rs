//! The Transformer of Vaswani et al. (2017).
//!
//! A batch has no padding: it is `[tokens, width]`, one sentence after another, and an
//! [`AttentionPattern`](atumpan_autograd::fused::AttentionPattern) keeps the sentences apart.
//! Read `attention.rs`, then `layers.rs`, then `transformer.rs`. BERT and T5 are the same blocks, chosen
//! differently in `architecture.rs`.

mod architecture;
mod attention;
mod blocks;
mod cache;
mod config;
mod dropout;
mod embedding;
mod head;
mod layers;
mod probe;
mod relative;
mod sentences;
mod transformer;

pub use architecture::{Activation, Architecture, NormKind, NormPlace, Positions, StackConfig};
pub(crate) use architecture::{MAX_PARAMETERS, within_limit};
pub use attention::{KeysValues, MultiHeadAttention, multi_head_attention, scaled_dot_product_attention};
pub(crate) use blocks::{Linear, Norm};
pub use cache::Cache;
pub(crate) use config::check_heads;
pub use config::{ModelConfig, Preset};
pub use dropout::Dropout;
pub use embedding::{MAX_POSITIONS, sinusoids};
pub use head::{AttentionKind, Head};
pub use layers::DecoderPatterns;
pub use probe::{Attended, Trace};
pub use relative::RelativeBias;
pub(crate) use sentences::filled;
pub use sentences::{Sentences, Tokens};
pub use transformer::Transformer;
