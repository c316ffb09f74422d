//! The small parts that layers are made of.

use atumpan_autograd::fused::{Activation, layer_norm, linear};
use atumpan_autograd::{Init, Scope, Var};

use super::{Dropout, ModelConfig, NormPlace};

/// `x·Wᵀ + b`.
#[derive(Clone)]
pub struct Linear {
    weight: Var,
    bias: Var,
}

impl Linear {
    /// The weight starts as Glorot and Bengio advise, where `fan` is usually `inputs + outputs`.
    pub fn new(scope: &Scope, [inputs, outputs]: [usize; 2], fan: usize, bias: Init) -> Self {
        Self {
            weight: scope.parameter("weight", [outputs, inputs], Init::Uniform((6.0 / fan as f32).sqrt())),
            bias: scope.parameter("bias", [outputs], bias),
        }
    }

    pub fn forward(&self, x: &Var) -> Var {
        self.forward_through(x, Activation::Identity)
    }

    fn forward_through(&self, x: &Var, activation: Activation) -> Var {
        linear(x, &self.weight, Some(&self.bias), activation)
    }
}

/// Equation 2: `max(0, x·W₁ + b₁)·W₂ + b₂`, for each token by itself.
#[derive(Clone)]
pub struct FeedForward {
    expand: Linear,
    contract: Linear,
}

impl FeedForward {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        let linear = |name, inputs: usize, outputs: usize| {
            let bias = Init::Uniform((inputs as f32).sqrt().recip());
            Linear::new(&scope.child(name), [inputs, outputs], inputs + outputs, bias)
        };
        Self {
            expand: linear("expand", config.width, config.feed_forward),
            contract: linear("contract", config.feed_forward, config.width),
        }
    }

    pub fn forward(&self, x: &Var) -> Var {
        self.contract.forward(&self.expand.forward_through(x, Activation::Relu))
    }
}

/// Gives each token mean 0 and variance 1, and then a learned gain and bias.
#[derive(Clone)]
pub struct LayerNorm {
    gain: Var,
    bias: Var,
}

impl LayerNorm {
    pub fn new(scope: &Scope, width: usize) -> Self {
        Self {
            gain: scope.parameter("gain", [width], Init::Constant(1.0)),
            bias: scope.parameter("bias", [width], Init::Constant(0.0)),
        }
    }

    pub fn forward(&self, x: &Var) -> Var {
        layer_norm(x, &self.gain, &self.bias, 1e-5)
    }
}

/// A part of a layer inside its residual connection, dropout and norm: the paper's "Add & Norm".
#[derive(Clone)]
pub struct Sublayer<Part> {
    pub part: Part,
    norm: LayerNorm,
    place: NormPlace,
}

impl<Part> Sublayer<Part> {
    pub fn new(scope: &Scope, config: &ModelConfig, part: impl FnOnce(&Scope) -> Part) -> Self {
        Self {
            part: part(scope),
            norm: LayerNorm::new(&scope.child("norm"), config.width),
            place: config.norm,
        }
    }

    pub fn forward(&self, x: &Var, dropout: &mut Dropout, run: impl FnOnce(&Part, &Var) -> Var) -> Var {
        match self.place {
            NormPlace::Post => self.norm.forward(&dropout.add(x, &run(&self.part, x))),
            NormPlace::Pre => dropout.add(x, &run(&self.part, &self.norm.forward(x))),
        }
    }
}
