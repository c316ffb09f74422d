//! The small parts that layers are made of.

use atumpan_autograd::fused::{self, layer_norm, linear, rms_norm};
use atumpan_autograd::{Init, Scope, Var};

use super::{Activation, Dropout, NormKind, NormPlace, StackConfig};

/// `x·Wᵀ + b`.
#[derive(Clone)]
pub struct Linear {
    weight: Var,
    bias: Option<Var>,
}

impl Linear {
    /// The weight starts as Glorot and Bengio advise, where `fan` is usually `inputs + outputs`.
    pub fn new(scope: &Scope, [inputs, outputs]: [usize; 2], fan: usize, bias: Option<Init>) -> Self {
        Self {
            weight: scope.parameter("weight", [outputs, inputs], Init::Uniform((6.0 / fan as f32).sqrt())),
            bias: bias.map(|init| scope.parameter("bias", [outputs], init)),
        }
    }

    pub fn forward(&self, x: &Var) -> Var {
        linear(x, &self.weight, self.bias.as_ref(), fused::Activation::Identity)
    }

    fn forward_through(&self, x: &Var, activation: Activation) -> Var {
        match activation {
            Activation::Relu => linear(x, &self.weight, self.bias.as_ref(), fused::Activation::Relu),
            Activation::Gelu => self.forward(x).gelu(),
            Activation::TanhGelu => self.forward(x).tanh_gelu(),
        }
    }
}

/// Equation 2: `max(0, x·W₁ + b₁)·W₂ + b₂`, for each token by itself.
#[derive(Clone)]
pub struct FeedForward {
    expand: Linear,
    activation: Activation,
    /// In a gated block, what the activations multiply.
    gated: Option<Linear>,
    contract: Linear,
}

impl FeedForward {
    pub fn new(scope: &Scope, config: &StackConfig) -> Self {
        let linear = |name, inputs: usize, outputs: usize| {
            let bias = config.biases.then_some(Init::Uniform((inputs as f32).sqrt().recip()));
            Linear::new(&scope.child(name), [inputs, outputs], inputs + outputs, bias)
        };
        Self {
            expand: linear("expand", config.width, config.feed_forward),
            activation: config.activation,
            gated: config.gated.then(|| linear("gated", config.width, config.feed_forward)),
            contract: linear("contract", config.feed_forward, config.width),
        }
    }

    pub fn forward(&self, x: &Var) -> Var {
        let mut hidden = self.expand.forward_through(x, self.activation);
        if let Some(gated) = &self.gated {
            hidden = hidden * gated.forward(x);
        }
        self.contract.forward(&hidden)
    }
}

/// Brings each token's vector to a standard size. See [`NormKind`].
#[derive(Clone)]
pub struct Norm {
    gain: Var,
    /// RMS norm has none.
    bias: Option<Var>,
    epsilon: f32,
}

impl Norm {
    pub fn new(scope: &Scope, config: &StackConfig) -> Self {
        Self::of_kind(scope, config.width, config.norm_kind, config.norm_epsilon)
    }

    /// The usual layer norm.
    pub fn of_width(scope: &Scope, width: usize) -> Self {
        Self::of_kind(scope, width, NormKind::Layer, 1e-5)
    }

    fn of_kind(scope: &Scope, width: usize, kind: NormKind, epsilon: f32) -> Self {
        let filled = |name, value| scope.parameter(name, [width], Init::Constant(value));
        Self {
            gain: filled("gain", 1.0),
            bias: (kind == NormKind::Layer).then(|| filled("bias", 0.0)),
            epsilon,
        }
    }

    pub fn forward(&self, x: &Var) -> Var {
        match &self.bias {
            Some(bias) => layer_norm(x, &self.gain, bias, self.epsilon),
            None => rms_norm(x, &self.gain, self.epsilon),
        }
    }
}

/// A part of a layer inside its residual connection, dropout and norm: the paper's "Add & Norm".
#[derive(Clone)]
pub struct Sublayer<Part> {
    pub part: Part,
    norm: Norm,
    place: NormPlace,
}

impl<Part> Sublayer<Part> {
    pub fn new(scope: &Scope, config: &StackConfig, part: impl FnOnce(&Scope) -> Part) -> Self {
        Self { part: part(scope), norm: Norm::new(&scope.child("norm"), config), place: config.norm }
    }

    pub fn forward(&self, x: &Var, dropout: &mut Dropout, run: impl FnOnce(&Part, &Var) -> Var) -> Var {
        match self.place {
            NormPlace::Post => self.norm.forward(&dropout.add(x, &run(&self.part, x))),
            NormPlace::Pre => dropout.add(x, &run(&self.part, &self.norm.forward(x))),
        }
    }
}
