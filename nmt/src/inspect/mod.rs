//! What a Transformer computes for one sentence: each head's attention, and what each layer would predict.
//!
//! ```no_run
//! use atumpan_nmt::{Translator, inspect::Inside};
//!
//! let translator = Translator::load("my-model")?;
//! let source = "The small child sees a dog.";
//! let inside = Inside::new(&translator, source, &translator.translate(source)?)?;
//! let map = inside.map("cross.1.3".parse()?)?;
//! println!("{map}");
//! std::fs::write("attention.svg", map.svg())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod layers;
mod map;
mod outline;
mod row;
mod search;
mod svg;

use std::sync::Arc;

pub use layers::{Guess, Prediction};
pub use map::AttentionMap;
pub(crate) use outline::described;
pub use outline::{Outline, Part, parts};
pub use row::{AttentionRow, Key};
pub use search::{Continuation, Found, Search};
pub use svg::Escaped;

use crate::error::require;
use crate::model::{AttentionKind, Head, Trace, Transformer};
use crate::system::{Network, System};
use crate::text::{BOS, Vocabularies};
use crate::train::{Batch, Example};
use crate::{Error, Result, Translator};

/// The most tokens on either side of a pair that is looked into. Its maps grow with the square of that.
pub const MAX_TOKENS: usize = 128;

impl Trace {
    /// Takes a pair of token sequences through the model, as training does, and keeps what it computed.
    /// The decoder reads [`BOS`] and then `target`, so that its position `i` predicts `target[i]`.
    pub fn of(model: &Transformer, source: &[u32], target: &[u32]) -> Result<Self> {
        let example = checked_pair(model, source, target)?;
        let batch = Batch::new(&[&example], 0, 1.0, 0, model.device());
        model.watch(|model| batch.states(model, 0.0))
    }
}

/// Refuses a pair that is empty or too long, or whose target has an id that the model does not.
pub(crate) fn checked_pair(model: &dyn Network, source: &[u32], target: &[u32]) -> Result<Example> {
    require("the sentence's length in tokens", source.len(), 1..=MAX_TOKENS.min(model.max_source_tokens()))?;
    require("the translation's length in tokens", target.len(), 1..=MAX_TOKENS)?;
    let last_id = model.output_table().size(0) - 1;
    target.iter().try_for_each(|&id| require("a token's id", id as usize, 0..=last_id))?;
    Ok(Example { number: 0, source: source.into(), target: target.into() })
}

/// A [`Trace`], with names for its tokens.
#[derive(Clone)]
pub struct Inside {
    /// The source's tokens, as [labels](crate::text::Vocabulary::labels).
    pub source: Vec<String>,
    /// What the decoder reads at each position: the start marker, and then the tokens that it has written.
    pub read: Vec<String>,
    /// What it writes at each.
    pub written: Vec<String>,
    /// The tensors.
    pub trace: Trace,
    model: Transformer,
    vocabularies: Vocabularies,
    target: Vec<u32>,
}

impl Inside {
    /// Looks inside while the model reads `source` and writes `translation`, which need not be its own choice.
    pub fn new(translator: &Translator, source: &str, translation: &str) -> Result<Self> {
        let vocabularies = translator.vocabularies();
        Self::of_tokens(
            translator,
            &vocabularies.encode_source(source),
            &vocabularies.encode_target(translation),
        )
    }

    /// The same, for token ids.
    pub fn of_tokens(translator: &Translator, source: &[u32], target: &[u32]) -> Result<Self> {
        let (model, vocabularies) = (transformer_of(translator)?.clone(), translator.vocabularies().clone());
        let trace = Trace::of(&model, source, target)?;
        let written = vocabularies.target.labels(target);
        let read = [&[vocabularies.target.label(BOS)], &written[..written.len() - 1]].concat();
        let source = vocabularies.source.labels(source);
        Ok(Self { source, read, written, trace, model, vocabularies, target: target.into() })
    }

    /// Every head of the model, by kind and then by layer.
    pub fn heads(&self) -> impl Iterator<Item = Head> {
        Head::all(self.model.architecture())
    }

    /// One head's attention weights.
    pub fn map(&self, head: Head) -> Result<AttentionMap> {
        head.check(self.model.architecture())?;
        let weights = self.trace.attention(head.kind)[head.layer].weights.at(0, head.index);
        self.labelled(head.kind, format!("layer {}, head {}", head.layer, head.index), weights.to_vec()?)
    }

    /// The mean of the maps of all the heads in all the layers.
    pub fn mean_map(&self, kind: AttentionKind) -> Result<AttentionMap> {
        let layers = Vec::from_iter(self.trace.attention(kind).iter().map(|layer| layer.weights.clone()));
        let mean = atumpan_tensor::Tensor::concat(&layers, 0).mean(0);
        self.labelled(kind, "mean of all heads".into(), mean.to_vec()?)
    }

    /// Names for the queries, and for the keys. A decoder's position reads one token and writes the next.
    pub fn axes(&self, kind: AttentionKind) -> [Vec<String>; 2] {
        let positions = self.read.iter().zip(&self.written).map(|(read, next)| format!("{read} → {next}"));
        match kind {
            AttentionKind::Encoder => [self.source.clone(), self.source.clone()],
            AttentionKind::Decoder => [positions.collect(), self.read.clone()],
            AttentionKind::Cross => [positions.collect(), self.source.clone()],
        }
    }

    fn labelled(&self, kind: AttentionKind, which: String, weights: Vec<f32>) -> Result<AttentionMap> {
        if weights.iter().any(|weight| weight.is_nan()) {
            return Err(Error::NotFinite("the model's attention weights are not numbers".into()));
        }
        let [queries, keys] = self.axes(kind);
        let weights = weights.chunks(keys.len()).map(Vec::from).collect();
        Ok(AttentionMap { title: format!("{}: {which}", heading(kind)), queries, keys, weights })
    }
}

impl Translator {
    /// The same translator, with these heads of its Transformer [switched off](Transformer::without_heads).
    pub fn without_heads(&self, off: &[Head]) -> Result<Self> {
        let mut translator = self.clone();
        translator.system = System::Neural(Arc::new(transformer_of(self)?.without_heads(off)?));
        Ok(translator)
    }
}

/// What a kind of attention is called in a picture.
pub(crate) fn heading(kind: AttentionKind) -> &'static str {
    ["Encoder self-attention", "Decoder self-attention", "Cross-attention"][kind as usize]
}

/// Only a Transformer has heads and layers to look into.
pub(crate) fn transformer_of(translator: &Translator) -> Result<&Transformer> {
    let refusal = || Error::Invalid("only a Transformer has attention heads to look into".into());
    translator.transformer().ok_or_else(refusal)
}
