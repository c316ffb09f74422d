//! What training and search need to know of a neural model.

use std::any::Any;

use atumpan_autograd::fused::{Activation, linear};
use atumpan_autograd::{Parameters, Scope, Var, no_grad};
use atumpan_tensor::{Device, Tensor};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Arch;
use crate::Result;
use crate::model::{Architecture, NormPlace, Transformer};
use crate::search::{Room, StepModel, Stepper};
use crate::train::{Batch, Example};

/// Scoring given targets makes at most about this many logits at once.
const BLOCK_LOGITS: usize = 1 << 20;

/// A model that gives each next token a probability: `softmax(state·output_tableᵀ)`.
pub trait Network: Any + Send + Sync {
    /// `[target tokens, width]`: the state at every position, each from the true tokens before it.
    fn states(&self, batch: &Batch, dropout: f32) -> Var;

    /// The cross-entropy of what the `states` predict against `labels`, summed with `weights`.
    fn loss(&self, states: &Var, labels: &Tensor, weights: &Tensor, label_smoothing: f32) -> Var;

    /// `[vocabulary, width]`.
    fn output_table(&self) -> &Var;

    /// Reads `sources`, and is ready to write their translations.
    fn stepper<'a>(&'a self, sources: &[&[u32]], room: Room) -> Result<Box<dyn StepModel + 'a>>;

    /// The most tokens in a source.
    fn max_source_tokens(&self) -> usize;

    /// How many numbers a stepper keeps for a token, at most.
    fn cached_numbers(&self) -> usize;

    /// Where the parameters live.
    fn device(&self) -> &Device {
        self.output_table().device()
    }

    /// `[tokens, vocabulary]`: a score for each possible next token, with no gradient.
    fn next_logits(&self, states: &Var) -> Tensor {
        no_grad(|| linear(states, self.output_table(), None, Activation::Identity)).value().clone()
    }

    /// For each example, `log P(token | source, the tokens before it)` of each target token. They are one batch.
    fn log_probabilities(&self, examples: &[&Example]) -> Result<Vec<Vec<f32>>> {
        let (batch, table) = (Batch::new(examples, 0, 1.0, 0, self.device()), self.output_table());
        let states = no_grad(|| self.states(&batch, 0.0));
        let (rows, block, mut all) = (states.size(0), BLOCK_LOGITS.div_ceil(table.size(0)), Vec::new());
        for rows in (0..rows).step_by(block).map(|start| start..rows.min(start + block)) {
            let logits = self.next_logits(&states.slice(0, rows.clone()));
            let labels = batch.labels.slice(0, rows).unsqueeze(1);
            all.extend(logits.log_softmax(-1).gather(-1, &labels).to_vec::<f32>()?);
        }
        let mut all = all.into_iter();
        Ok(examples.iter().map(|example| all.by_ref().take(example.target.len()).collect()).collect())
    }
}

/// Everything that decides what a [`Network`] computes. It is the `model` of `config.json`.
pub trait Shape: Clone + Serialize + DeserializeOwned + Send + Sync {
    /// What is built from it.
    type Model: Network + Clone;
    /// Its kind.
    const ARCH: Arch;
    /// Whether batches of one capacity run the same kernels, so that a GPU can replay them.
    const IS_REPLAYABLE: bool;

    /// A model that takes its parameters from `scope`.
    fn model(&self, scope: &Scope) -> Self::Model;

    /// Each parameter's name and shape, or why the model cannot be built. Nothing large is allocated.
    fn parameter_shapes(&self) -> Result<Vec<(String, Vec<usize>)>>;

    /// The rows of the source's table, and of the target's.
    fn vocab_sizes(&self) -> [usize; 2];

    /// A peak learning rate that suits it, and the width that this rate falls with beyond 128.
    fn rate_at_width_128(&self) -> (f64, usize);

    /// A model whose parameters are still to be initialised or loaded.
    fn build(&self, device: &Device) -> (Self::Model, Parameters) {
        Parameters::build(device, |scope| self.model(scope))
    }
}

impl Network for Transformer {
    fn states(&self, batch: &Batch, dropout: f32) -> Var {
        batch.states(self, dropout)
    }

    fn loss(&self, states: &Var, labels: &Tensor, weights: &Tensor, label_smoothing: f32) -> Var {
        self.loss(states, labels, weights, label_smoothing)
    }

    fn output_table(&self) -> &Var {
        &self.output_table
    }

    fn stepper<'a>(&'a self, sources: &[&[u32]], room: Room) -> Result<Box<dyn StepModel + 'a>> {
        Ok(Box::new(Stepper::new(self, sources, room)?))
    }

    fn max_source_tokens(&self) -> usize {
        self.architecture().encoder.max_tokens()
    }

    fn cached_numbers(&self) -> usize {
        let decoder = &self.architecture().decoder;
        2 * decoder.layers * decoder.heads * decoder.head_width
    }
}

impl Shape for Architecture {
    type Model = Transformer;
    const ARCH: Arch = Arch::Transformer;
    const IS_REPLAYABLE: bool = true;

    fn model(&self, scope: &Scope) -> Transformer {
        Transformer::new(scope, self)
    }

    fn parameter_shapes(&self) -> Result<Vec<(String, Vec<usize>)>> {
        self.parameter_shapes()
    }

    fn vocab_sizes(&self) -> [usize; 2] {
        [self.encoder.vocab_size, self.decoder.vocab_size]
    }

    /// Post-norm models need smaller steps.
    fn rate_at_width_128(&self) -> (f64, usize) {
        let rate = if self.decoder.norm == NormPlace::Pre { 4e-3 } else { 1.5e-3 };
        (rate, self.encoder.width.max(self.decoder.width))
    }
}
