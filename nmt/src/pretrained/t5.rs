//! T5 (Raffel et al., 2020): a pre-norm Transformer with RMS norm, relative positions and no biases.

use serde::Deserialize;

use super::{Files, activation, invalid, replaced};
use crate::Result;
use crate::folder::{Config, Lengths, Stored};
use crate::model::{Architecture, NormKind, NormPlace, Positions, StackConfig};
use crate::system::Arch;
use crate::text::{BOS, EOS, Kind, Vocabularies};

/// T5 learned to translate a sentence at a time, and leaves out parts of a long paragraph.
const LENGTHS: Lengths = Lengths { longest_source: 128, output_ratio: 3.0 };
const OUTPUT_TABLE: &str = "lm_head.weight";

/// Ours and theirs, replaced in this order. A feed-forward block is a layer's last part, which `N` stands for.
const NAMES: &[(&str, &str)] = &[
    ("coder.", "coder.block."),
    ("block.norm", "final_layer_norm"),
    ("relative_bias", "0.layer.0.SelfAttention.relative_attention_bias.weight"),
    ("self_attention.norm", "layer.0.layer_norm"),
    ("self_attention", "layer.0.SelfAttention"),
    ("cross_attention.norm", "layer.1.layer_norm"),
    ("cross_attention", "layer.1.EncDecAttention"),
    ("feed_forward.norm", "layer.N.layer_norm"),
    ("feed_forward", "layer.N.DenseReluDense"),
    ("output_embedding", OUTPUT_TABLE),
    ("embedding", "shared.weight"),
    ("query", "q"),
    ("key", "k"),
    ("value", "v"),
    ("output", "o"),
    ("gated", "wi_1"),
    ("contract", "wo"),
    ("gain", "weight"),
];

#[derive(Deserialize)]
struct Theirs {
    vocab_size: usize,
    num_layers: usize,
    num_decoder_layers: Option<usize>,
    d_model: usize,
    num_heads: usize,
    d_kv: usize,
    d_ff: usize,
    feed_forward_proj: Option<String>,
    layer_norm_epsilon: Option<f32>,
    relative_attention_num_buckets: Option<usize>,
    relative_attention_max_distance: Option<usize>,
    tie_word_embeddings: Option<bool>,
    scale_decoder_outputs: Option<bool>,
    decoder_start_token_id: Option<u32>,
    eos_token_id: Option<u32>,
}

fn architecture(theirs: Theirs) -> Result<Architecture> {
    if [theirs.decoder_start_token_id.unwrap_or(BOS), theirs.eos_token_id.unwrap_or(EOS)] != [BOS, EOS] {
        return Err(invalid("a T5 that does not start with token 0 and end with token 1 is not supported"));
    }
    let block = theirs.feed_forward_proj.as_deref().unwrap_or("relu");
    let encoder = StackConfig {
        vocab_size: theirs.vocab_size,
        layers: theirs.num_layers,
        width: theirs.d_model,
        heads: theirs.num_heads,
        head_width: theirs.d_kv,
        feed_forward: theirs.d_ff,
        activation: activation(if block == "gated-gelu" {
            "gelu_new"
        } else {
            block.trim_start_matches("gated-")
        })?,
        gated: block.starts_with("gated-"),
        norm: NormPlace::Pre,
        norm_kind: NormKind::Rms,
        norm_epsilon: theirs.layer_norm_epsilon.unwrap_or(1e-6),
        biases: false,
        scale_attention: false,
        positions: Positions::Relative {
            buckets: theirs.relative_attention_num_buckets.unwrap_or(32),
            max_distance: theirs.relative_attention_max_distance.unwrap_or(128),
        },
    };
    let decoder =
        StackConfig { layers: theirs.num_decoder_layers.unwrap_or(encoder.layers), ..encoder.clone() };
    let tie_output = theirs.tie_word_embeddings.unwrap_or(true);
    let scale_output = theirs.scale_decoder_outputs.unwrap_or(tie_output);
    let architecture = Architecture { encoder, decoder, tie_source: true, tie_output, scale_output };
    architecture.count_parameters().map(|_| architecture)
}

pub fn open(files: &Files) -> Result<Stored> {
    let mut model = files.describe(architecture)?;
    let vocabularies = Vocabularies::shared(files.vocabulary(Kind::T5, model.decoder.vocab_size)?);
    let tensors = files.tensors()?;
    // `transformers` 5 calls every T5 tied, so the checkpoint has the last word.
    model.tie_output &= !tensors.names().iter().any(|name| name == OUTPUT_TABLE);

    let expand = if model.decoder.gated { "wi_0" } else { "wi" };
    let tensors = tensors.renamed(move |name| {
        let last_part = if name.starts_with("encoder") { ".1." } else { ".2." };
        replaced(&replaced(name, NAMES), &[(".N.", last_part), ("expand", expand)])
    });
    Stored::new(Config::new(Arch::Transformer, model, &vocabularies, LENGTHS), vocabularies, tensors)
}
