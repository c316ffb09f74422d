//! The encoder and decoder stacks (figure 1).

use atumpan_autograd::fused::{Activation, AttentionPattern, likeliest, linear, projected_cross_entropy};
use atumpan_autograd::{Init, Parameters, Scope, Var};
use atumpan_tensor::{Device, Tensor};

use super::blocks::{Linear, Norm};
use super::embedding::Embedding;
use super::layers::{DecoderLayer, EncoderLayer};
use super::probe::Probe;
use super::{
    Architecture, Cache, DecoderPatterns, Dropout, KeysValues, NormPlace, RelativeBias, StackConfig, Tokens,
};

/// The whole model. Clones share their parameters.
#[derive(Clone)]
pub struct Transformer {
    architecture: Architecture,
    pub(super) encoder: Stack<EncoderLayer>,
    /// From the encoder's width to the decoder's, if they differ.
    bridge: Option<Linear>,
    pub(super) decoder: Stack<DecoderLayer>,
    /// `[vocabulary, width]`.
    pub(crate) output_table: Var,
    pub(super) probe: Probe,
}

impl Transformer {
    /// A model whose parameters are still to be initialised or loaded.
    pub fn build(architecture: &Architecture, device: &Device) -> (Self, Parameters) {
        Parameters::build(device, |scope| Self::new(scope, architecture))
    }

    /// A model that takes its parameters from `scope`.
    pub fn new(scope: &Scope, architecture: &Architecture) -> Self {
        let (Architecture { encoder, decoder, .. }, names) = (architecture, architecture.table_names());
        let table = |name, &StackConfig { vocab_size, width, .. }| {
            scope.parameter(name, [vocab_size, width], Init::Normal((width as f32).sqrt().recip()))
        };
        let source_table = table(names[0], encoder);
        let target_table =
            if architecture.tie_source { source_table.clone() } else { table(names[1], decoder) };
        let output_table =
            if architecture.tie_output { target_table.clone() } else { table(names[2], decoder) };
        let widths = [encoder.width, decoder.width];
        Self {
            architecture: architecture.clone(),
            encoder: Stack::new(&scope.child("encoder"), encoder, source_table, true, EncoderLayer::new),
            bridge: (widths[0] != widths[1])
                .then(|| Linear::new(&scope.child("bridge"), widths, widths[0] + widths[1], None)),
            decoder: Stack::new(&scope.child("decoder"), decoder, target_table, false, DecoderLayer::new),
            output_table,
            probe: Probe::default(),
        }
    }

    /// Reads the source. Returns `[tokens, width]`: each token in the light of its sentence.
    pub fn encode(&self, tokens: &Tokens, pattern: &AttentionPattern, dropout: &mut Dropout) -> Var {
        let mut x = dropout.apply(&self.encoder.embedding.forward(tokens));
        for layer in &self.encoder.layers {
            x = layer.forward(&x, pattern, dropout);
        }
        self.encoder.finish(x)
    }

    /// The keys and values by which each decoder layer attends to the `encoded` source.
    pub fn memory(&self, encoded: &Var) -> Vec<KeysValues> {
        let bridged = self.bridge.as_ref().map_or(encoded.clone(), |bridge| bridge.forward(encoded));
        self.decoder.layers.iter().map(|layer| layer.memory(&bridged)).collect()
    }

    /// Returns `[tokens, width]`: for each token, the state that predicts the next.
    /// `caches` has one cache for each layer when decoding, and none when training.
    pub fn decode(
        &self,
        tokens: &Tokens,
        memory: &[KeysValues],
        patterns: &DecoderPatterns,
        caches: &[Cache],
        dropout: &mut Dropout,
    ) -> Var {
        let mut x = dropout.apply(&self.decoder.embedding.forward(tokens));
        for (index, layer) in self.decoder.layers.iter().enumerate() {
            self.probe.note_state(&x);
            x = layer.forward(&x, &memory[index], patterns, caches.get(index), dropout);
        }
        self.read_out(x)
    }

    /// Makes the last layer's output ready for the [`logits`](Self::logits).
    pub(super) fn read_out(&self, x: Var) -> Var {
        let states = self.decoder.finish(x);
        if self.architecture.scale_output { &states / (states.size(1) as f64).sqrt() } else { states }
    }

    /// `[tokens, vocabulary]`: a score for each possible next token.
    pub fn logits(&self, states: &Var) -> Var {
        linear(states, &self.output_table, None, Activation::Identity)
    }

    /// `[tokens, count]`: the log-probabilities of the likeliest next tokens, and their ids.
    pub fn likeliest(&self, states: &Var, count: usize) -> (Tensor, Tensor) {
        likeliest(states.value(), self.output_table.value(), count)
    }

    /// The cross-entropy of the [`logits`](Self::logits) against `labels`, summed with `weights`.
    pub fn loss(&self, states: &Var, labels: &Tensor, weights: &Tensor, label_smoothing: f32) -> Var {
        projected_cross_entropy(states, &self.output_table, labels, weights, label_smoothing)
    }

    /// What it was built from.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Where the parameters live.
    pub fn device(&self) -> &Device {
        self.output_table.device()
    }
}

#[derive(Clone)]
pub(super) struct Stack<Layer> {
    embedding: Embedding,
    pub layers: Vec<Layer>,
    /// Pre-norm layers leave their sum unnormalised, so their stack ends with a norm.
    norm: Option<Norm>,
}

impl<Layer> Stack<Layer> {
    fn new(
        scope: &Scope,
        config: &StackConfig,
        table: Var,
        looks_ahead: bool,
        layer: fn(&Scope, &StackConfig, Option<RelativeBias>) -> Layer,
    ) -> Self {
        let bias = RelativeBias::new(scope, config, looks_ahead);
        Self {
            embedding: Embedding::new(scope, config, table),
            layers: (0..config.layers)
                .map(|index| layer(&scope.child(index), config, bias.clone()))
                .collect(),
            norm: (config.norm == NormPlace::Pre).then(|| Norm::new(&scope.child("norm"), config)),
        }
    }

    fn finish(&self, x: Var) -> Var {
        if let Some(norm) = &self.norm { norm.forward(&x) } else { x }
    }
}
