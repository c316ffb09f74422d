//! Optimisers and constraints. Each works in place on one tensor, which is usually a model's
//! [flat buffer](crate::Parameters::flat).

use std::ops::Range;

use atumpan_tensor::{Tensor, formulas};

use crate::fused::kernels;

/// Adam's constants.
#[derive(Clone, Copy, Debug)]
pub struct AdamSettings {
    /// How slowly the gradient's mean and variance are forgotten.
    pub betas: [f64; 2],
    /// Keeps a step finite where the variance is 0.
    pub epsilon: f64,
    /// Above 0, this makes it AdamW: each step shrinks the weights by `rate · weight_decay`.
    pub weight_decay: f64,
}

impl Default for AdamSettings {
    fn default() -> Self {
        Self { betas: [0.9, 0.999], epsilon: 1e-8, weight_decay: 0.0 }
    }
}

/// Adam and AdamW. The state is public so that a checkpoint can save and restore it.
///
/// ```
/// use atumpan_autograd::optim::{Adam, AdamSettings};
/// use atumpan_autograd::{Init, Parameters};
/// use atumpan_tensor::{Device, Rng};
///
/// let (x, parameters) = Parameters::build(&Device::cpu(), |scope| scope.parameter("x", [1], Init::Normal(1.0)));
/// parameters.initialize(&mut Rng::with_seed(1));
/// let mut adam = Adam::new(parameters.flat(), AdamSettings::default());
/// for _ in 0..200 {
///     let gradient = parameters.flat().zeros_like();
///     (&x - 3.0).powf(2.0).backward_into(&mut parameters.gradients_in(&gradient));
///     adam.step(parameters.flat(), &gradient, 0.1);
/// }
/// assert!((x.value().item()? - 3.0).abs() < 0.01);
/// # Ok::<(), atumpan_tensor::Error>(())
/// ```
pub struct Adam {
    /// The constants.
    pub settings: AdamSettings,
    /// The running mean of the gradient.
    pub mean: Tensor,
    /// The running mean of its square.
    pub variance: Tensor,
    /// The steps taken so far.
    pub steps: u64,
    /// Parts of a flat buffer, each with a factor on its learning rate. Empty means the whole, at factor 1.
    pub parts: Vec<(Range<usize>, f64)>,
}

impl Adam {
    /// An optimiser for `weights`.
    pub fn new(weights: &Tensor, settings: AdamSettings) -> Self {
        Self {
            settings,
            mean: weights.zeros_like(),
            variance: weights.zeros_like(),
            steps: 0,
            parts: Vec::new(),
        }
    }

    /// Moves `weights` by one step of [`formulas::adam`].
    #[track_caller]
    pub fn step(&mut self, weights: &Tensor, gradient: &Tensor, rate: f64) {
        let settings = self.advance(rate);
        self.apply(weights, gradient, &settings);
    }

    /// The first half of a [`step`](Self::step): counts it, and sends its settings to the device.
    pub fn advance(&mut self, rate: f64) -> Tensor {
        self.steps += 1;
        let AdamSettings { betas, epsilon, weight_decay } = self.settings;
        let [mean_bias, variance_bias] = betas.map(|beta| 1.0 - beta.powf(self.steps as f64));
        let at_rate = |rate: f64| {
            let kept = 1.0 - rate * weight_decay;
            [1.0 - betas[0], 1.0 - betas[1], rate / mean_bias, 1.0 / variance_bias, epsilon, kept, 1.0]
        };
        let factors = self.parts.iter().map(|part| part.1).chain(self.parts.is_empty().then_some(1.0));
        let settings: Vec<_> = factors.map(|factor| at_rate(rate * factor)).collect();
        let shape = [settings.len(), formulas::ADAM_SETTINGS];
        Tensor::new(settings.as_flattened(), shape, self.mean.device()).cast(self.mean.dtype())
    }

    /// Has the step with these `settings` act as if [`clip_gradient`] had come first, which saves a pass.
    pub fn clip(settings: &Tensor, gradient: &Tensor, limit: f64) {
        settings.at(1, formulas::ADAM_SETTINGS - 1).assign(&shrinking(&length(gradient), limit));
    }

    /// The second half, which is the same work at every step, and so can be replayed.
    #[track_caller]
    pub fn apply(&self, weights: &Tensor, gradient: &Tensor, settings: &Tensor) {
        let state = [weights, &self.mean, &self.variance];
        state.iter().for_each(|part| check_alike("adam", part, gradient));
        if self.parts.is_empty() {
            return adam(&settings.at(0, 0), gradient, state);
        }
        for (index, (range, _)) in self.parts.iter().enumerate() {
            let part = |whole: &Tensor| whole.slice(0, range.clone());
            adam(&settings.at(0, index), &part(gradient), state.map(part).each_ref());
        }
    }
}

fn adam(settings: &Tensor, gradient: &Tensor, state @ [weights, ..]: [&Tensor; 3]) {
    let is_plain = weights.layout().is_contiguous() && !weights.shares_memory_with(gradient);
    if let Some(kernels) = kernels(weights).filter(|_| is_plain) {
        return kernels.adam(settings, gradient, state);
    }
    let settings = std::array::from_fn(|index| settings.at(0, index));
    let updated = formulas::adam(settings, gradient.clone(), state.map(Tensor::clone));
    state.iter().zip(&updated).for_each(|(old, new)| old.assign(new));
}

/// Stochastic gradient descent, with momentum.
pub struct Sgd {
    /// The share of the last step that carries over; 0 for plain descent.
    pub momentum: f64,
    /// The decaying sum of gradients.
    pub velocity: Tensor,
}

impl Sgd {
    /// An optimiser for `weights`.
    pub fn new(weights: &Tensor, momentum: f64) -> Self {
        Self { momentum, velocity: weights.zeros_like() }
    }

    /// Moves `weights` by one step.
    #[track_caller]
    pub fn step(&mut self, weights: &Tensor, gradient: &Tensor, rate: f64) {
        check_alike("sgd", weights, gradient);
        self.velocity = &self.velocity * self.momentum + gradient;
        weights.sub_in_place(&(&self.velocity * rate));
    }
}

/// Scales `gradient` down, if needed, to a Euclidean length of `limit`. Returns its length before.
pub fn clip_gradient(gradient: &Tensor, limit: f64) -> Tensor {
    let length = length(gradient);
    gradient.mul_in_place(&shrinking(&length, limit));
    length
}

/// The max-norm constraint: scales each row of `weight` down, if needed, to a Euclidean length of `limit`.
pub fn constrain_max_norm(weight: &Tensor, limit: f64) {
    weight.mul_in_place(&shrinking(&weight.norm(-1), limit));
}

fn length(x: &Tensor) -> Tensor {
    x.reshape([x.len()]).norm(0).squeeze(0)
}

/// The factor that brings a length down to its limit.
fn shrinking(length: &Tensor, limit: f64) -> Tensor {
    assert!(limit > 0.0, "a limit on a length must be above 0, not {limit}");
    (limit / length).minimum(&length.scalar(1.0))
}

#[track_caller]
fn check_alike(op: &str, weights: &Tensor, gradient: &Tensor) {
    weights.check_partner(op, gradient, weights.dtype());
    let (expected, found) = (weights.shape(), gradient.shape());
    assert!(expected == found, "{op}: a gradient of shape {found:?} does not fit weights of {expected:?}");
}
