//! One batch on a device, and its loss.

use atumpan_autograd::Var;
use atumpan_autograd::fused::AttentionPattern;
use atumpan_tensor::formulas::hash;
use atumpan_tensor::{Device, Tensor};

use super::Example;
use crate::model::{DecoderPatterns, Dropout, Sentences, Transformer, filled};
use crate::system::Network;
use crate::text::BOS;

/// Everything that a pass through the model reads, apart from the weights.
pub struct Batch {
    pub(crate) source: Sentences,
    /// Shifted right by one, so that the decoder predicts each token from those before it.
    pub(crate) target: Sentences,
    source_pattern: AttentionPattern,
    pub(crate) target_patterns: DecoderPatterns,
    /// `[target tokens]`: what is to be predicted, and how much each token counts. Unused rows count 0.
    pub(crate) labels: Tensor,
    weights: Tensor,
    /// For each source token, and each target token, the id that decides its dropout.
    dropout_keys: [Tensor; 2],
}

impl Batch {
    /// Each side has at least `capacity` rows, and each target token this `weight` in the loss.
    ///
    /// A token's dropout follows from `key`, its pair, its side and its position, and from nothing else.
    pub fn new(examples: &[&Example], capacity: usize, weight: f32, key: u32, device: &Device) -> Self {
        let shifted = |example: &&Example| [&[BOS], &example.target[..example.target.len() - 1]].concat();
        let source = Sentences::filling(capacity, examples.iter().map(|example| &example.source), device);
        let target = Sentences::filling(capacity, examples.iter().map(shifted), device);
        let labels: Vec<u32> = examples.iter().flat_map(|example| &example.target).copied().collect();
        let dropout_keys = [0, 1].map(|side| {
            let keys = examples.iter().flat_map(|example| {
                let sentence = hash(hash(key, example.number), side as u32);
                (0..[&example.source, &example.target][side].len() as u32)
                    .map(move |position| hash(sentence, position))
            });
            filled(keys.collect(), capacity, 0, device)
        });
        Self {
            source_pattern: source.attending_to(&source),
            target_patterns: DecoderPatterns {
                target: target.attending_to(&target).causal(),
                source: target.attending_to(&source),
            },
            source,
            target,
            weights: filled(vec![weight; labels.len()], capacity, 0.0, device),
            labels: filled(labels, capacity, 0, device),
            dropout_keys,
        }
    }

    /// `[target tokens, width]`: the decoder's state at every position, each from the true tokens before it.
    pub fn states(&self, model: &Transformer, dropout: f32) -> Var {
        let [mut in_encoder, mut in_decoder] = self.dropouts(dropout);
        let memory = model.memory(&model.encode(&self.source.tokens, &self.source_pattern, &mut in_encoder));
        model.decode(&self.target.tokens, &memory, &self.target_patterns, &[], &mut in_decoder)
    }

    /// The masks for the encoder, and for the decoder.
    pub(crate) fn dropouts(&self, rate: f32) -> [Dropout; 2] {
        self.dropout_keys.clone().map(|keys| Dropout::new(rate, keys))
    }

    /// The weighted sum of the target tokens' cross-entropies.
    pub fn loss(&self, model: &dyn Network, dropout: f32, label_smoothing: f32) -> Var {
        model.loss(&model.states(self, dropout), &self.labels, &self.weights, label_smoothing)
    }

    /// All that differs between two batches of one capacity, which is what a replayed step must be given.
    pub(super) fn tensors(&self) -> Vec<Tensor> {
        let device = self.labels.device();
        let tokens =
            [&self.source.tokens, &self.target.tokens].map(|tokens| [&tokens.ids, &tokens.positions]);
        let patterns = [&self.source_pattern, &self.target_patterns.target, &self.target_patterns.source]
            .map(|pattern| [pattern.keys_of_queries(device), pattern.queries_of_keys(device)]);
        let others = [[&self.labels, &self.weights], self.dropout_keys.each_ref()];
        tokens.into_iter().chain(patterns).chain(others).flatten().cloned().collect()
    }
}
