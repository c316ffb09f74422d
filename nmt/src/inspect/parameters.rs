//! Where a model's parameters are.

use std::fmt::Display;

use serde::Serialize;

use crate::model::{Architecture, NormKind, NormPlace, Positions, StackConfig};

/// A sublayer, or a tensor that is in none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    /// Such as `decoder.0.cross_attention`. A run of like layers is one part, such as `decoder.0-5.feed_forward`.
    pub name: String,
    /// Each tensor's name within the part, and its shape.
    pub tensors: Vec<(String, Vec<usize>)>,
    /// How many layers have such a part.
    pub copies: usize,
    /// The numbers in all of those.
    pub parameters: usize,
}

/// Groups tensors, as [`Architecture::parameter_shapes`] lists them, into parts.
pub fn parts(shapes: &[(String, Vec<usize>)]) -> Vec<Part> {
    // Each part's name is kept in two halves, around its layer's number.
    let mut parts: Vec<([String; 2], Part)> = Vec::new();
    for (name, shape) in shapes {
        let words = Vec::from_iter(name.split('.'));
        let (halves, layer, tensor) = match words[..] {
            [stack, layer, sublayer, ref rest @ ..] if layer.parse::<usize>().is_ok() && !rest.is_empty() => {
                ([stack.into(), sublayer.into()], layer.parse().ok(), rest.join("."))
            }
            _ => (
                [words[..words.len().min(2)].join("."), String::new()],
                None,
                words.get(2..).unwrap_or(&[]).join("."),
            ),
        };
        let place = parts.iter().position(|(known, _)| *known == halves).unwrap_or_else(|| {
            let empty = Part { name: halves[0].clone(), tensors: Vec::new(), copies: 1, parameters: 0 };
            parts.push((halves, empty));
            parts.len() - 1
        });
        let ([stack, sublayer], part) = &mut parts[place];
        part.parameters += shape.iter().product::<usize>();
        match layer {
            None | Some(0) => part.tensors.push((tensor, shape.clone())),
            Some(layer) => part.copies = layer + 1,
        }
        if let Some(last) = layer {
            let layers = if last == 0 { "0".into() } else { format!("0-{last}") };
            part.name = format!("{stack}.{layers}.{sublayer}");
        }
    }
    parts.into_iter().map(|(_, part)| part).collect()
}

/// A model's shape in words: a line for the encoder, one for the decoder, and one for their tables.
pub fn described(architecture: &Architecture) -> [String; 3] {
    let tables = match (architecture.tie_source, architecture.tie_output) {
        (true, true) => "one table embeds both languages and scores the output",
        (true, false) => "one table embeds both languages, and another scores the output",
        (false, true) => "each language has its own table, and the target's scores the output",
        (false, false) => "the source, the target and the output each have their own table",
    };
    let [encoder, decoder] = [&architecture.encoder, &architecture.decoder].map(stack);
    [format!("Encoder: {encoder}."), format!("Decoder: {decoder}."), format!("Embeddings: {tables}.")]
}

fn stack(config: &StackConfig) -> String {
    let StackConfig { vocab_size, layers, width, heads, head_width, feed_forward, activation, .. } = config;
    let gated = if config.gated { "gated " } else { "" };
    let scaled = if config.scale_attention { "" } else { ", unscaled" };
    let norm = if config.norm_kind == NormKind::Layer { "layer" } else { "RMS" };
    let place = if config.norm == NormPlace::Pre { "before" } else { "after" };
    let positions = match config.positions {
        Positions::Sinusoidal => "sinusoidal",
        Positions::Learned { .. } => "learned",
        Positions::Relative { .. } => "relative",
    };
    let activation = ["ReLU", "GELU", "tanh GELU"][*activation as usize];
    format!(
        "{layers} layers of width {width}; {heads} heads of width {head_width}{scaled}; feed-forward {feed_forward}, \
         {gated}{activation}; {norm} norm {place} each sublayer; {positions} positions; {vocab_size} tokens"
    )
}

/// A count with commas between its thousands.
pub fn with_commas(count: usize) -> impl Display {
    indicatif::HumanCount(count as u64)
}
