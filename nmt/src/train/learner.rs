//! One training step.

use atumpan_autograd::optim::{Adam, AdamSettings, constrain_max_norm};
use atumpan_autograd::{Parameters, Scope, with_grad};
use atumpan_tensor::formulas::hash;
use atumpan_tensor::replay::Replays;
use atumpan_tensor::{DType, Device, Rng, Tensor};

use super::parts::rate_factors;
use super::{Batch, Capacities, Example, Recipe};
use crate::model::Architecture;
use crate::system::{Network, Shape};
use crate::{Error, Result};

/// A share of a batch with fewer tokens than this would spend its time reading the weights.
const LEAST_SHARE_TOKENS: usize = 256;
/// Each share has a gradient of its own. Together they hold at most this many numbers.
const MOST_GRADIENT_NUMBERS: usize = 1 << 27;

/// A model with its optimiser.
///
/// A step is [`prepare`](Self::prepare), [`step`](Self::step) and [`loss`](Self::loss). Only the last waits for
/// the device, so the next step can be prepared while this one runs.
pub struct Learner<S: Shape = Architecture> {
    recipe: Recipe,
    pub(super) shape: S,
    /// The model that is being trained.
    pub model: S::Model,
    /// Its parameters.
    pub parameters: Parameters,
    /// The optimiser, which also counts the steps.
    pub adam: Adam,
    /// What batches are filled up to, on a device that replays steps.
    pub capacities: Capacities,
    /// The model to validate and keep, if that is a moving average of the other.
    average: Option<(S::Model, Parameters)>,
    shares: Vec<Share>,
    updates: Replays,
}

/// The sums of one thread, which takes a share of every batch through the whole model.
struct Share {
    loss: Tensor,
    gradient: Tensor,
    passes: Replays,
}

/// The batches of one step, on the device and cut into shares.
pub struct Prepared(Vec<Vec<Batch>>);

impl Learner {
    /// The recipe's own model, with random weights.
    pub fn new(recipe: &Recipe, vocab_size: usize, device: &Device) -> Result<Self> {
        Self::starting(recipe, &recipe.model.architecture(vocab_size), device, |parameters| {
            parameters.initialize(&mut Rng::with_seed(recipe.learning.seed));
            Ok(())
        })
    }
}

impl<S: Shape> Learner<S> {
    /// Any model, with the first weights that `fill` gives it.
    pub fn starting(
        recipe: &Recipe,
        shape: &S,
        device: &Device,
        fill: impl FnOnce(&Parameters) -> Result<()>,
    ) -> Result<Self> {
        let (learning, build) = (&recipe.learning, |scope: &Scope| shape.model(scope));
        learning.check_parts(shape)?;
        let (model, parameters) = Parameters::build_freezing(device, |name| learning.is_frozen(name), build);
        fill(&parameters)?;
        let average = (learning.averaging > 0.0).then(|| parameters.duplicate(build));
        let settings = AdamSettings {
            betas: learning.betas,
            epsilon: learning.epsilon,
            weight_decay: learning.weight_decay,
        };
        let adam =
            Adam { parts: rate_factors(recipe, &parameters)?, ..Adam::new(parameters.flat(), settings) };
        let (capacities, shares, updates) = Default::default();
        let (recipe, shape) = (recipe.clone(), shape.clone());
        Ok(Self { recipe, shape, model, parameters, adam, capacities, average, shares, updates })
    }

    /// Sends the next step's batches to the device. Every target token has the same weight, so neither the
    /// batches nor their shares change the result, but for rounding.
    pub fn prepare(&self, batches: &[Vec<&Example>]) -> Prepared {
        let (device, shares) = (self.model.device(), self.count_shares(batches));
        let weight = 1.0 / batches.iter().flatten().map(|example| example.target.len()).sum::<usize>() as f32;
        let dropout_key = hash(Rng::with_seed(self.recipe.learning.seed).u32(..), self.adam.steps as u32);
        let is_replayed = S::IS_REPLAYABLE && device.recorder().is_some();
        let part = |batch: &Vec<&Example>, share| {
            let examples: Vec<_> = batch.iter().copied().skip(share).step_by(shares).collect();
            let capacity = if is_replayed { self.capacities.holding(Example::rows(&examples)) } else { 0 };
            (!examples.is_empty()).then(|| Batch::new(&examples, capacity, weight, dropout_key, device))
        };
        Prepared(
            (0..shares)
                .map(|share| batches.iter().filter_map(|batch| part(batch, share)).collect())
                .collect(),
        )
    }

    /// Changes the weights once, by the gradient of all these batches together.
    pub fn step(&mut self, batches: Prepared) {
        let (gradient, step) = (self.gradient(batches), self.adam.steps + 1);
        let (weights, learning) = (self.parameters.flat(), &self.recipe.learning);
        let settings = self.adam.advance(self.recipe.learning_rate(&self.shape, step));
        self.updates.run(weights.device(), vec![settings.clone()], || {
            if learning.clip_norm > 0.0 {
                Adam::clip(&settings, &gradient, learning.clip_norm);
            }
            self.adam.apply(weights, &gradient, &settings);
            if learning.max_norm > 0.0 {
                let matrices =
                    self.parameters.learning().filter(|(_, parameter, _)| parameter.shape().len() == 2);
                matrices.for_each(|(_, matrix, _)| constrain_max_norm(matrix.value(), learning.max_norm));
            }
        });
        self.update_average(step);
    }

    /// The flat gradient of a target token's mean loss. The next call overwrites it.
    pub fn gradient(&mut self, Prepared(batches): Prepared) -> Tensor {
        let (weights, learning, count) = (self.parameters.flat(), &self.recipe.learning, batches.len());
        while self.shares.len() < count {
            let gradient = Tensor::empty(weights.shape(), DType::F32, weights.device());
            self.shares.push(Share { loss: weights.scalar(0.0), gradient, passes: Replays::default() });
        }
        weights.device().side_by_side(self.shares.iter_mut().zip(batches).collect(), |(share, batches)| {
            share.loss.fill(0.0);
            share.gradient.fill(0.0);
            for batch in batches {
                let pass = || {
                    let loss =
                        with_grad(|| batch.loss(&self.model, learning.dropout, learning.label_smoothing));
                    share.loss.add_in_place(loss.value());
                    loss.backward_into(&mut self.parameters.gradients_in(&share.gradient));
                };
                if S::IS_REPLAYABLE {
                    share.passes.run(weights.device(), batch.tensors(), pass)
                } else {
                    pass()
                }
            }
        });
        let total = &self.shares[0];
        for share in &self.shares[1..count] {
            total.loss.add_in_place(&share.loss);
            total.gradient.add_in_place(&share.gradient);
        }
        total.gradient.clone()
    }

    /// Waits for the device, and returns the loss that the last gradient was taken of.
    #[track_caller]
    pub fn loss(&self) -> Result<f64> {
        let loss = self.shares.first().expect("loss: no gradient has been taken yet").loss.item()?;
        if !loss.is_finite() {
            return Err(Error::NotFinite(format!("the loss is {loss} at step {}", self.adam.steps)));
        }
        Ok(loss)
    }

    /// The model to validate and keep.
    pub fn result(&self) -> (&S::Model, &Parameters) {
        self.average
            .as_ref()
            .map_or((&self.model, &self.parameters), |(model, parameters)| (model, parameters))
    }

    /// As many as are worth it, and a number that divides the threads evenly.
    fn count_shares(&self, batches: &[Vec<&Example>]) -> usize {
        let tokens =
            batches.iter().flatten().map(|example| example.tokens()).sum::<usize>() / batches.len().max(1);
        let pairs = batches.iter().map(Vec::len).max().unwrap_or(0);
        let most = (tokens / LEAST_SHARE_TOKENS)
            .min(pairs)
            .min(MOST_GRADIENT_NUMBERS / self.parameters.flat().len());
        let threads = self.model.device().parallelism();
        (1..=most.min(threads)).rfind(|shares| threads.is_multiple_of(*shares)).unwrap_or(1)
    }

    /// The average looks back over a window that grows with the run. A long window needs only some of the steps.
    fn update_average(&self, step: u64) {
        let Some((_, average)) = &self.average else { return };
        let window = (self.recipe.learning.averaging * step as f64).max(1.0);
        let stride = (window as u64 / 16).clamp(1, 8);
        if step.is_multiple_of(stride) {
            let (average, weights) = (average.flat(), self.parameters.flat());
            average.sub_in_place(weights);
            average.mul_in_place(&weights.scalar(1.0 - stride as f64 / window));
            average.add_in_place(weights);
        }
    }
}
