//! The encoder and decoder stacks (figure 1).

use atumpan_autograd::fused::{Activation, AttentionPattern, linear, projected_cross_entropy};
use atumpan_autograd::{Init, Parameters, Scope, Var};
use atumpan_tensor::{Device, Tensor};

use super::blocks::LayerNorm;
use super::embedding::Embedder;
use super::layers::{DecoderLayer, EncoderLayer};
use super::{Cache, DecoderPatterns, Dropout, KeysValues, ModelConfig, NormPlace, Tokens};

/// The whole model. Clones share their parameters.
#[derive(Clone)]
pub struct Transformer {
    /// The three tables are `[vocabulary, width]`. If they are tied, they are one.
    source_table: Var,
    target_table: Var,
    output_table: Var,
    embedder: Embedder,
    encoder: Stack<EncoderLayer>,
    decoder: Stack<DecoderLayer>,
}

impl Transformer {
    /// A model whose parameters are still to be initialised or loaded.
    pub fn build(config: &ModelConfig, vocab_size: usize, device: &Device) -> (Self, Parameters) {
        Parameters::build(device, |scope| Self::new(scope, config, vocab_size))
    }

    /// A model that takes its parameters from `scope`.
    pub fn new(scope: &Scope, config: &ModelConfig, vocab_size: usize) -> Self {
        let init = Init::Normal((config.width as f32).sqrt().recip());
        let table = |name| scope.parameter(name, [vocab_size, config.width], init);
        let [source_table, target_table, output_table] = if config.tie_embeddings {
            let shared = table("embedding");
            [shared.clone(), shared.clone(), shared]
        } else {
            ["source_embedding", "target_embedding", "output_embedding"].map(table)
        };
        let encoder = Stack::new(&scope.child("encoder"), config, EncoderLayer::new);
        let decoder = Stack::new(&scope.child("decoder"), config, DecoderLayer::new);
        Self { source_table, target_table, output_table, embedder: Embedder::default(), encoder, decoder }
    }

    /// Reads the source. Returns the keys and values that each decoder layer will attend to.
    pub fn encode(
        &self,
        tokens: &Tokens,
        pattern: &AttentionPattern,
        dropout: &mut Dropout,
    ) -> Vec<KeysValues> {
        let mut x = dropout.apply(&self.embedder.forward(&self.source_table, tokens));
        for layer in &self.encoder.layers {
            x = layer.forward(&x, pattern, dropout);
        }
        let encoded = self.encoder.finish(x);
        self.decoder.layers.iter().map(|layer| layer.memory(&encoded)).collect()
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
        let mut x = dropout.apply(&self.embedder.forward(&self.target_table, tokens));
        for (index, layer) in self.decoder.layers.iter().enumerate() {
            x = layer.forward(&x, &memory[index], patterns, caches.get(index), dropout);
        }
        self.decoder.finish(x)
    }

    /// `[tokens, vocabulary]`: a score for each possible next token.
    pub fn logits(&self, states: &Var) -> Var {
        linear(states, &self.output_table, None, Activation::Identity)
    }

    /// The cross-entropy of the [`logits`](Self::logits) against `labels`, summed with `weights`.
    pub fn loss(&self, states: &Var, labels: &Tensor, weights: &Tensor, label_smoothing: f32) -> Var {
        projected_cross_entropy(states, &self.output_table, labels, weights, label_smoothing)
    }

    /// How many different tokens it can write.
    pub fn vocab_size(&self) -> usize {
        self.output_table.size(0)
    }

    /// Where the parameters live.
    pub fn device(&self) -> &Device {
        self.output_table.device()
    }
}

#[derive(Clone)]
struct Stack<Layer> {
    layers: Vec<Layer>,
    /// Pre-norm layers leave their sum unnormalised, so their stack ends with a norm.
    norm: Option<LayerNorm>,
}

impl<Layer> Stack<Layer> {
    fn new(scope: &Scope, config: &ModelConfig, layer: fn(&Scope, &ModelConfig) -> Layer) -> Self {
        Self {
            layers: (0..config.layers).map(|index| layer(&scope.child(index), config)).collect(),
            norm: (config.norm == NormPlace::Pre).then(|| LayerNorm::new(&scope.child("norm"), config.width)),
        }
    }

    fn finish(&self, x: Var) -> Var {
        if let Some(norm) = &self.norm { norm.forward(&x) } else { x }
    }
}
