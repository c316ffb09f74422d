//! The baseline that the Transformer replaced: a bidirectional GRU encoder, and a GRU decoder with attention.
//!
//! It has the Transformer's residual connections, norms, tied embeddings and training, so that the two differ in
//! little but recurrence against self-attention. Read `gru.rs`, then `layers.rs`.

mod config;
mod gru;
mod layers;
mod stepper;

use atumpan_autograd::fused::{AttentionPattern, projected_cross_entropy};
use atumpan_autograd::{Init, Scope, Var};
use atumpan_tensor::Tensor;
pub use config::{RnnConfig, RnnShape};
use gru::{Gru, Steps};
use layers::{DecoderLayer, EncoderLayer};

use crate::Result;
use crate::model::{Dropout, KeysValues, MAX_POSITIONS, Norm, Sentences};
use crate::search::{Room, StepModel};
use crate::system::Network;
use crate::train::Batch;

/// The whole model. Clones share their parameters.
#[derive(Clone)]
pub struct Rnn {
    /// Each `[vocabulary, width]`.
    source_table: Var,
    target_table: Var,
    encoder: Vec<EncoderLayer>,
    decoder: Vec<DecoderLayer>,
    /// After the encoder, and after the decoder.
    norms: [Norm; 2],
}

impl Rnn {
    fn new(scope: &Scope, RnnShape { size, source_vocab_size, vocab_size }: &RnnShape) -> Self {
        let init = Init::Normal((size.width as f32).sqrt().recip());
        let table = |name, rows| scope.parameter(name, [rows, size.width], init);
        let target_table = table("embedding", *vocab_size);
        let scopes = |stack| (0..size.layers).map(move |index| scope.child(stack).child(index));
        Self {
            source_table: source_vocab_size
                .map_or(target_table.clone(), |rows| table("encoder.embedding", rows)),
            target_table,
            encoder: scopes("encoder").map(|scope| EncoderLayer::new(&scope, size)).collect(),
            decoder: scopes("decoder").map(|scope| DecoderLayer::new(&scope, size)).collect(),
            norms: ["encoder.norm", "decoder.norm"]
                .map(|name| Norm::of_width(&scope.child(name), size.width)),
        }
    }

    /// Reads the source, and returns what each decoder layer attends to.
    fn encode(&self, source: &Sentences, dropout: &mut Dropout) -> Vec<KeysValues> {
        let steps = [false, true].map(|backwards| Steps::new(source, backwards));
        let mut x = dropout.apply(&self.source_table.index_select(0, &source.tokens.ids));
        for layer in &self.encoder {
            x = layer.forward(&x, &steps, dropout);
        }
        let encoded = self.norms[0].forward(&x);
        self.decoder.iter().map(|layer| layer.memory(&encoded)).collect()
    }

    /// Returns `[tokens, width]`: for each token, the state that predicts the next.
    /// `run` is given each layer's number, its GRU and that GRU's input.
    fn decode(
        &self,
        ids: &Tensor,
        mut run: impl FnMut(usize, &Gru, &Var) -> Var,
        memory: &[KeysValues],
        pattern: &AttentionPattern,
        dropout: &mut Dropout,
    ) -> Var {
        // Embeddings are not scaled up, as the Transformer's are: they would drown what a GRU adds, which is below 1.
        let mut x = dropout.apply(&self.target_table.index_select(0, ids));
        for (index, layer) in self.decoder.iter().enumerate() {
            x = layer.forward(&x, |gru, x| run(index, gru, x), &memory[index], pattern, dropout);
        }
        self.norms[1].forward(&x)
    }
}

impl Network for Rnn {
    fn states(&self, batch: &Batch, dropout: f32) -> Var {
        let [mut in_encoder, mut in_decoder] = batch.dropouts(dropout);
        let (memory, steps) = (self.encode(&batch.source, &mut in_encoder), Steps::new(&batch.target, false));
        let (ids, pattern) = (&batch.target.tokens.ids, &batch.target_patterns.source);
        self.decode(ids, |_, gru, x| gru.read(x, &steps), &memory, pattern, &mut in_decoder)
    }

    fn loss(&self, states: &Var, labels: &Tensor, weights: &Tensor, label_smoothing: f32) -> Var {
        projected_cross_entropy(states, &self.target_table, labels, weights, label_smoothing)
    }

    fn output_table(&self) -> &Var {
        &self.target_table
    }

    fn stepper<'a>(&'a self, sources: &[&[u32]], room: Room) -> Result<Box<dyn StepModel + 'a>> {
        Ok(Box::new(stepper::Stepper::new(self, sources, room)))
    }

    fn max_source_tokens(&self) -> usize {
        MAX_POSITIONS
    }

    fn cached_numbers(&self) -> usize {
        (self.decoder.len() + 1) * self.target_table.size(1)
    }
}
