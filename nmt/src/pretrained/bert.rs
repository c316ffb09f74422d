//! BERT (Devlin et al., 2019): the paper's post-norm encoder, with GELU and learned positions.

use serde::Deserialize;

use super::{Encoder, Files, activation, invalid, replaced};
use crate::Result;
use crate::model::{NormKind, NormPlace, Positions, StackConfig};
use crate::text::Kind;

/// Ours and theirs, replaced in this order.
const NAMES: &[(&str, &str)] = &[
    ("encoder.embedding.positions", "embeddings.position_embeddings.weight"),
    ("encoder.embedding.segments", "embeddings.token_type_embeddings.weight"),
    ("encoder.embedding.norm", "embeddings.LayerNorm"),
    ("encoder.embedding", "embeddings.word_embeddings.weight"),
    ("encoder.", "encoder.layer."),
    ("self_attention.output", "attention.output.dense"),
    ("self_attention.norm", "attention.output.LayerNorm"),
    ("self_attention", "attention.self"),
    ("feed_forward.expand", "intermediate.dense"),
    ("feed_forward.contract", "output.dense"),
    ("feed_forward.norm", "output.LayerNorm"),
];

#[derive(Deserialize)]
struct Theirs {
    vocab_size: usize,
    num_hidden_layers: usize,
    hidden_size: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    hidden_act: String,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: Option<f32>,
    position_embedding_type: Option<String>,
    #[serde(default)]
    is_decoder: bool,
}

fn stack(theirs: Theirs) -> Result<StackConfig> {
    if theirs.is_decoder || theirs.position_embedding_type.is_some_and(|kind| kind != "absolute") {
        return Err(invalid("a BERT that is a decoder, or has relative positions, is not supported"));
    }
    let config = StackConfig {
        vocab_size: theirs.vocab_size,
        layers: theirs.num_hidden_layers,
        width: theirs.hidden_size,
        heads: theirs.num_attention_heads,
        head_width: theirs.hidden_size / theirs.num_attention_heads.max(1),
        feed_forward: theirs.intermediate_size,
        activation: activation(&theirs.hidden_act)?,
        gated: false,
        norm: NormPlace::Post,
        norm_kind: NormKind::Layer,
        norm_epsilon: theirs.layer_norm_eps.unwrap_or(1e-12),
        biases: true,
        scale_attention: true,
        positions: Positions::Learned {
            count: theirs.max_position_embeddings,
            segments: theirs.type_vocab_size,
        },
    };
    config.check().map(|()| config)
}

pub fn open(files: &Files) -> Result<Encoder> {
    let config = files.describe(stack)?;
    let (vocabulary, tensors) = (files.vocabulary(Kind::Bert, config.vocab_size)?, files.tensors()?);
    // A checkpoint with a head for some task has a prefix, and an old one has TensorFlow's names for a norm.
    let names = tensors.names();
    let prefix = if names.iter().any(|name| name.starts_with("bert.")) { "bert." } else { "" };
    let norm: &[_] = match names.iter().any(|name| name.ends_with(".gamma")) {
        true => &[("Norm.gain", "Norm.gamma"), ("Norm.bias", "Norm.beta")],
        false => &[("Norm.gain", "Norm.weight")],
    };
    let tensors = tensors.renamed(move |name| format!("{prefix}{}", replaced(&replaced(name, NAMES), norm)));
    Ok(Encoder { config, vocabulary: vocabulary.into(), tensors: tensors.into(), table: "encoder.embedding" })
}
