//! A model's shape, and where its parameters are.

use std::fmt;
use std::path::Path;

use indicatif::HumanCount;
use serde::Serialize;

use crate::folder::{Folder, Weights};
use crate::model::{Architecture, NormKind, NormPlace, Positions, StackConfig};
use crate::rnn::{RnnConfig, RnnShape};
use crate::system::{Arch, Shape};
use crate::{Result, pretrained};

/// What a model is made of. It prints as `nmt inspect` shows it.
#[derive(Clone, Debug, Serialize)]
pub struct Outline {
    /// Its folder or hub name.
    pub name: String,
    /// Its kind of system.
    pub kind: Arch,
    /// A few sentences.
    pub description: Vec<String>,
    /// The numbers in all its parts.
    pub parameters: usize,
    /// A count-based system has none.
    pub parts: Vec<Part>,
}

/// A sublayer, or what lies outside the layers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    /// Such as `decoder.0.cross_attention`. Layers that are alike share one, such as `decoder.0-5.feed_forward`.
    pub name: String,
    /// Each tensor's name within the part, and its shape.
    pub tensors: Vec<(String, Vec<usize>)>,
    /// How many layers have such a part.
    pub copies: usize,
    /// The numbers in all of those.
    pub parameters: usize,
}

impl Outline {
    /// Of a model folder, or of a T5 by its folder or hub name. No weights are loaded.
    pub fn read(model: &Path) -> Result<Self> {
        let folder = Folder::new(model);
        let kind = folder.arch().unwrap_or_default();
        let (description, shapes) = match kind {
            Arch::Transformer => {
                let architecture = pretrained::open(model, Weights::Best)?.config.model;
                (described(&architecture).into(), architecture.parameter_shapes()?)
            }
            Arch::Rnn => {
                let shape = folder.open_as::<RnnShape>(Weights::Best)?.config.model;
                let RnnConfig { layers, width, heads } = shape.size;
                let size = format!("{layers} GRU layers a side, of width {width}; {heads} attention heads.");
                (vec![size], shape.parameter_shapes()?)
            }
            _ => {
                let files = kind.files().join(", ");
                (vec![format!("It has no layers: it is made from counts, which are in {files}.")], Vec::new())
            }
        };
        let parts = parts(&shapes);
        let parameters = parts.iter().map(|part| part.parameters).sum();
        Ok(Self { name: model.display().to_string(), kind, description, parameters, parts })
    }
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}\n{}", self.name, self.kind, self.description.join("\n"))?;
        let mut line = |name: &str, shape: &str, count: usize, rest: &str| {
            write!(f, "\n{name:<36}{shape:>14}{:>14}{rest}", HumanCount(count as u64).to_string())
        };
        let written = |shape: &[usize]| Vec::from_iter(shape.iter().map(usize::to_string)).join(" × ");
        for Part { name, tensors, copies, parameters } in &self.parts {
            let share = format!("{:>7.1}%", 100.0 * *parameters as f64 / self.parameters as f64);
            match &tensors[..] {
                [(unnamed, shape)] if unnamed.is_empty() => line(name, &written(shape), *parameters, &share)?,
                _ if *copies > 1 => line(name, &format!("{copies} layers"), *parameters, &share)?,
                _ => line(name, "", *parameters, &share)?,
            }
            for (name, shape) in tensors.iter().filter(|(name, _)| !name.is_empty()) {
                line(&format!("    {name}"), &written(shape), shape.iter().product(), "")?;
            }
        }
        if self.parts.is_empty() { Ok(()) } else { line("parameters in all", "", self.parameters, "") }
    }
}

/// Groups tensors, as [`Architecture::parameter_shapes`] lists them, into parts.
pub fn parts(shapes: &[(String, Vec<usize>)]) -> Vec<Part> {
    // `decoder.3.feed_forward` is three words, and `encoder.norm` two.
    let mut single: Vec<(Vec<&str>, Part)> = Vec::new();
    for (name, shape) in shapes {
        let mut words = Vec::from_iter(name.split('.'));
        let is_in_a_layer = words.get(1).is_some_and(|word| word.parse::<usize>().is_ok());
        let tensor = words.split_off(words.len().min(2 + usize::from(is_in_a_layer))).join(".");
        let place = single.iter().position(|(known, _)| *known == words).unwrap_or_else(|| {
            let part = Part { name: words.join("."), tensors: Vec::new(), copies: 1, parameters: 0 };
            single.push((words, part));
            single.len() - 1
        });
        single[place].1.parameters += shape.iter().product::<usize>();
        single[place].1.tensors.push((tensor, shape.clone()));
    }

    let mut merged: Vec<(Vec<&str>, Part)> = Vec::new();
    for (words, part) in single {
        let is_alike = |(first, earlier): &&mut (Vec<&str>, Part)| {
            words.len() == 3
                && (first[0], first.get(2)) == (words[0], words.get(2))
                && earlier.tensors == part.tensors
        };
        match merged.iter_mut().find(is_alike) {
            Some((first, earlier)) => {
                earlier.name = format!("{}.{}-{}.{}", words[0], first[1], words[1], words[2]);
                (earlier.copies, earlier.parameters) =
                    (earlier.copies + 1, earlier.parameters + part.parameters);
            }
            None => merged.push((words, part)),
        }
    }
    merged.into_iter().map(|(_, part)| part).collect()
}

/// A model's shape in words: a line for the encoder, one for the decoder, and one for their tables.
pub(crate) fn described(architecture: &Architecture) -> [String; 3] {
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
        "{layers} layers of width {width}; {heads} heads of width {head_width}{scaled}; \
         feed-forward {feed_forward}, {gated}{activation}; {norm} norm {place} each sublayer; \
         {positions} positions; {vocab_size} tokens"
    )
}
