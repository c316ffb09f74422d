//! The encoder's and the decoder's layer. Each part reads a normalised `x`, and adds its result to `x`.

use atumpan_autograd::fused::{AttentionPattern, Scoring};
use atumpan_autograd::{Init, Scope, Var};

use super::RnnConfig;
use super::gru::{Gru, Steps};
use crate::model::{Dropout, KeysValues, Linear, Norm, multi_head_attention};

/// Two GRUs that read in opposite directions, and give half of the width each.
#[derive(Clone)]
pub struct EncoderLayer {
    norm: Norm,
    directions: [Gru; 2],
}

impl EncoderLayer {
    pub fn new(scope: &Scope, &RnnConfig { width, .. }: &RnnConfig) -> Self {
        Self {
            norm: Norm::of_width(&scope.child("norm"), width),
            directions: ["forward", "backward"].map(|name| Gru::new(&scope.child(name), width, width / 2)),
        }
    }

    /// `x: [source tokens, width]`.
    pub fn forward(&self, x: &Var, steps: &[Steps; 2], dropout: &mut Dropout) -> Var {
        let normal = self.norm.forward(x);
        let halves = [0, 1].map(|direction| self.directions[direction].read(&normal, &steps[direction]));
        dropout.add(x, &Var::concat(&halves, 1))
    }
}

/// A GRU, and then the attention of Luong et al. (2015): `tanh(W·[context; state])`.
///
/// The next layer's GRU reads that, and so remembers what has been translated. Luong feeds it back to the same GRU
/// instead, which would put attention inside the loop over time.
#[derive(Clone)]
pub struct DecoderLayer {
    norms: [Norm; 2],
    gru: Gru,
    query: Linear,
    key: Linear,
    combine: Linear,
    scoring: Scoring,
}

impl DecoderLayer {
    pub fn new(scope: &Scope, &RnnConfig { width, heads, .. }: &RnnConfig) -> Self {
        let linear = |name, inputs| {
            let scope = scope.child("attention").child(name);
            Linear::new(&scope, [inputs, width], inputs + width, Some(Init::Constant(0.0)))
        };
        Self {
            norms: ["gru.norm", "attention.norm"].map(|name| Norm::of_width(&scope.child(name), width)),
            gru: Gru::new(&scope.child("gru"), width, width),
            query: linear("query", width),
            // A softmax would ignore a bias.
            key: Linear::new(&scope.child("attention.key"), [width, width], 2 * width, None),
            combine: linear("combine", 2 * width),
            scoring: Scoring::scaled(heads, width / heads),
        }
    }

    /// This layer's view of the encoder's output.
    pub fn memory(&self, encoded: &Var) -> KeysValues {
        KeysValues { keys: self.key.forward(encoded), values: encoded.clone() }
    }

    /// `x: [target tokens, width]`. `run` takes the GRU through whole sentences, or through one step.
    pub fn forward(
        &self,
        x: &Var,
        run: impl FnOnce(&Gru, &Var) -> Var,
        memory: &KeysValues,
        pattern: &AttentionPattern,
        dropout: &mut Dropout,
    ) -> Var {
        let x = dropout.add(x, &run(&self.gru, &self.norms[0].forward(x)));
        let state = self.norms[1].forward(&x);
        let queries = self.query.forward(&state);
        let context = multi_head_attention(&queries, &memory.keys, &memory.values, &self.scoring, pattern);
        dropout.add(&x, &self.combine.forward(&Var::concat(&[context, state], 1)).tanh())
    }
}
