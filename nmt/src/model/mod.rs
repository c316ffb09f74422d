//! The Transformer of Vaswani et al. (2017).
//!
//! A batch has no padding: it is `[tokens, width]`, one sentence after another, and an
//! [`AttentionPattern`](atumpan_autograd::fused::AttentionPattern) keeps the sentences apart.
//! Read `attention.rs`, then `layers.rs`, then `transformer.rs`. BERT and T5 are the same blocks, chosen
//! differently in `architecture.rs`.
//!
//! One pass through a [`Transformer`], from a source and the start of a target to the odds of each next token:
//!
//! ```
//! use atumpan_nmt::model::{DecoderPatterns, Dropout, ModelConfig, Sentences, Transformer};
//! use atumpan_nmt::text::{BOS, EOS};
//! use atumpan_tensor::{Device, Rng};
//!
//! let device = Device::cpu();
//! let (model, parameters) = Transformer::build(&ModelConfig::default().architecture(50), &device);
//! parameters.initialize(&mut Rng::with_seed(1));
//!
//! let (source, target) = (Sentences::new([[7, 8, 9, EOS]], &device), Sentences::new([[BOS, 20, 21]], &device));
//! let encoded = model.encode(&source.tokens, &source.attending_to(&source), &mut Dropout::off());
//! let patterns =
//!     DecoderPatterns { target: target.attending_to(&target).causal(), source: target.attending_to(&source) };
//! let states = model.decode(&target.tokens, &model.memory(&encoded), &patterns, &[], &mut Dropout::off());
//! assert_eq!(model.logits(&states).softmax(-1).shape(), [3, 50]);
//! ```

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
