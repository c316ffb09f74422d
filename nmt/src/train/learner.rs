//! One training step.

use atumpan_autograd::optim::{Adam, AdamSettings, clip_gradient, constrain_max_norm};
use atumpan_autograd::{Parameters, Var, with_grad};
use atumpan_tensor::formulas::hash;
use atumpan_tensor::{DType, Device, Rng, Tensor};

use super::{Example, Recipe};
use crate::model::{Dropout, Sentences, Transformer};
use crate::text::BOS;
use crate::{Error, Result};

/// A share of a batch with fewer tokens than this would spend its time reading the weights.
const LEAST_SHARE_TOKENS: usize = 256;
/// Each share has a gradient of its own. Together they hold at most this many numbers.
const MOST_GRADIENT_NUMBERS: usize = 1 << 27;

/// A model with its optimiser.
pub struct Learner {
    recipe: Recipe,
    /// The model that is being trained.
    pub model: Transformer,
    /// Its parameters.
    pub parameters: Parameters,
    /// The optimiser, which also counts the steps.
    pub adam: Adam,
    /// The model to validate and keep, if that is a moving average of the other.
    average: Option<(Transformer, Parameters)>,
    /// One flat gradient for each share of a batch.
    gradients: Vec<Tensor>,
}

impl Learner {
    /// A model with its first, random weights.
    pub fn new(recipe: &Recipe, vocab_size: usize, device: &Device) -> Self {
        let build = || Transformer::build(&recipe.model, vocab_size, device);
        let (learning, (model, parameters)) = (&recipe.learning, build());
        parameters.initialize(&mut Rng::with_seed(learning.seed));
        let average = (learning.averaging > 0.0)
            .then(build)
            .inspect(|(_, average)| average.flat().assign(parameters.flat()));
        let settings = AdamSettings {
            betas: learning.betas,
            epsilon: learning.epsilon,
            weight_decay: learning.weight_decay,
        };
        let adam = Adam::new(parameters.flat(), settings);
        Self { recipe: recipe.clone(), model, parameters, adam, average, gradients: Vec::new() }
    }

    /// Changes the weights once, by the gradient of all these batches together. Returns the loss before.
    pub fn step(&mut self, batches: &[Vec<&Example>]) -> Result<f64> {
        let (loss, gradient) = self.gradient(batches)?;
        let (step, learning) = (self.adam.steps + 1, &self.recipe.learning);
        if !loss.is_finite() {
            return Err(Error::NotFinite(format!("the loss is {loss} at step {step}")));
        }
        if learning.clip_norm > 0.0 {
            clip_gradient(&gradient, learning.clip_norm);
        }
        self.adam.step(self.parameters.flat(), &gradient, self.recipe.learning_rate(step));
        if learning.max_norm > 0.0 {
            let matrices = self.parameters.named().filter(|(_, parameter)| parameter.shape().len() == 2);
            matrices.for_each(|(_, matrix)| constrain_max_norm(matrix.value(), learning.max_norm));
        }
        self.update_average(step);
        Ok(loss)
    }

    /// The mean loss of a target token, and its flat gradient, which the next call overwrites.
    ///
    /// Each thread takes a share of every batch through the whole model. Every token has the same weight,
    /// so neither the shares nor the batches change the result, but for rounding.
    pub fn gradient(&mut self, batches: &[Vec<&Example>]) -> Result<(f64, Tensor)> {
        let target_tokens: usize = batches.iter().flatten().map(|example| example.target.len()).sum();
        let (weights, shares) = (self.parameters.flat(), self.count_shares(batches));
        while self.gradients.len() < shares {
            self.gradients.push(Tensor::empty(weights.shape(), DType::F32, weights.device()));
        }
        let losses = weights.device().side_by_side((0..shares).collect(), |share| {
            self.gradients[share].fill(0.0);
            let mut gradients = self.parameters.gradients_in(&self.gradients[share]);
            let total = weights.scalar(0.0);
            for batch in batches.iter().filter(|batch| share < batch.len()) {
                let examples: Vec<_> = batch.iter().copied().skip(share).step_by(shares).collect();
                let (dropout, smoothing) = (self.dropout(&examples), self.recipe.learning.label_smoothing);
                let loss = with_grad(|| {
                    loss(&self.model, &examples, dropout, smoothing, 1.0 / target_tokens as f64)
                });
                total.add_in_place(loss.value());
                loss.backward_into(&mut gradients);
            }
            total
        });
        self.gradients[1..shares].iter().for_each(|share| self.gradients[0].add_in_place(share));
        Ok((Tensor::stack(&losses, 0).sum_all().item()?, self.gradients[0].clone()))
    }

    /// The model to validate and keep.
    pub fn result(&self) -> (&Transformer, &Parameters) {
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
        (1..=most.min(threads)).rfind(|shares| threads % shares == 0).unwrap_or(1)
    }

    /// A token's masks follow from the seed, the step, its pair, its side and its position, and nothing else.
    fn dropout(&self, examples: &[&Example]) -> [Dropout; 2] {
        let learning = &self.recipe.learning;
        let step_key = hash(Rng::with_seed(learning.seed).u32(..), self.adam.steps as u32);
        [0, 1].map(|side| {
            let token_keys = examples.iter().flat_map(|example| {
                let sentence_key = hash(hash(step_key, example.number), side as u32);
                (0..[&example.source, &example.target][side].len() as u32)
                    .map(move |position| hash(sentence_key, position))
            });
            Dropout::new(learning.dropout, Tensor::vector(&Vec::from_iter(token_keys), self.model.device()))
        })
    }

    /// The average looks back over a window that grows with the run. A long window needs only some of the steps.
    fn update_average(&self, step: u64) {
        let Some((_, average)) = &self.average else { return };
        let window = (self.recipe.learning.averaging * step as f64).max(1.0);
        let stride = (window as u64 / 16).clamp(1, 8);
        if step % stride == 0 {
            let (average, weights) = (average.flat(), self.parameters.flat());
            average.sub_in_place(weights);
            average.mul_in_place(&weights.scalar(1.0 - stride as f64 / window));
            average.add_in_place(weights);
        }
    }
}

/// The cross-entropy of each target token, given the source and the true tokens before it, summed with `weight`.
pub fn loss(
    model: &Transformer,
    examples: &[&Example],
    mut dropout: [Dropout; 2],
    smoothing: f32,
    weight: f64,
) -> Var {
    let device = model.device();
    let source = Sentences::new(examples.iter().map(|example| &example.source), device);
    // The decoder reads the target shifted right by one, and so predicts each token from those before it.
    let shifted = |example: &&Example| [&[BOS], &example.target[..example.target.len() - 1]].concat();
    let target = Sentences::new(examples.iter().map(shifted), device);
    let labels: Vec<u32> = examples.iter().flat_map(|example| &example.target).copied().collect();
    let weights = Tensor::full([labels.len()], weight, DType::F32, device);
    model.loss(
        &model.forward(&source, &target, &mut dropout),
        &Tensor::vector(&labels, device),
        &weights,
        smoothing,
    )
}
