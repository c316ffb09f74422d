//! Kernels that do the work of several primitives in one pass over memory.
//!
//! Each fused op has a definition in primitives, in the crates above this one. They check the shapes, and
//! their property tests hold every kernel to its definition.

mod pattern;

pub use pattern::{AttentionPattern, Span};

use crate::Tensor;

/// A backend's fused kernels. Numbers are f32 and ids u32; operands may have any strides.
///
/// Whatever changes from step to step comes in a tensor, so that a device can replay a recorded step.
pub trait FusedKernels {
    /// `activation(x·weightᵀ + bias)` for `x: [rows, inputs]` and `weight: [outputs, inputs]`.
    /// `reused` says that this weight will be used again before it changes.
    fn linear(
        &self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        activation: Activation,
        reused: bool,
    ) -> Tensor;

    /// Normalises each row of `x: [rows, width]`.
    fn layer_norm(&self, x: &Tensor, gain: &Tensor, bias: Option<&Tensor>, norm: Norm) -> Tensor;
    /// The gradients of `[x, gain, bias]`.
    fn layer_norm_backward(&self, upstream: &Tensor, x: &Tensor, gain: &Tensor, norm: Norm) -> [Tensor; 3];

    /// `residual + dropout(x)` for `x: [rows, width]`. With no residual it is also its own gradient.
    fn dropout(&self, x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor;

    /// `softmax(scale·q·kᵀ + bias)·v` for each head and span of `[q, k, v]`, each `[rows, heads·d]`.
    fn attention(&self, qkv: [&Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Tensor;
    /// The gradients of `[q, k, v]`, and of the bias if there is one, for a pattern with no list of key rows.
    fn attention_backward(
        &self,
        upstream: &Tensor,
        qkv: [&Tensor; 3],
        heads: Heads,
        pattern: &AttentionPattern,
    ) -> Vec<Tensor>;

    /// Returns the weighted, label-smoothed cross-entropy of each row of the contiguous
    /// `logits: [rows, classes]`, and overwrites the logits with its gradient.
    fn cross_entropy(&self, logits: &Tensor, labels: &Tensor, weights: &Tensor, smoothing: f32) -> Tensor;

    /// How many logits should exist at once, while the loss is computed a block of rows at a time.
    fn block_logits(&self) -> usize;

    /// The `k` largest log-probabilities in each row of `softmax(states·tableᵀ)`, and their ids.
    fn likeliest(&self, states: &Tensor, table: &Tensor, k: usize) -> (Tensor, Tensor);

    /// Applies [`adam`](crate::formulas::adam) to `[weight, mean, variance]`, which are contiguous and
    /// lie in three different buffers.
    fn adam(&self, settings: &Tensor, gradient: &Tensor, state: [&Tensor; 3]);
}

/// How a row is normalised.
#[derive(Clone, Copy, Debug)]
pub struct Norm {
    /// Whether its mean is taken away first. If not, this is RMS norm.
    pub centred: bool,
    /// Added to the mean square, before its root is taken.
    pub epsilon: f32,
}

impl Norm {
    /// Layer norm as in the paper.
    pub const fn centred(epsilon: f32) -> Self {
        Self { centred: true, epsilon }
    }
}

/// How attention's heads score a query and a key.
#[derive(Clone, Copy)]
pub struct Heads<'a> {
    /// How many share the width.
    pub count: usize,
    /// The factor on each dot product.
    pub scale: f32,
    /// `[heads, 2·reach + 1]`: what is added for each [distance](Span::distance_column) between query and key.
    /// Only for a pattern that [has own rows](AttentionPattern::has_own_rows).
    pub bias: Option<&'a Tensor>,
}

/// What follows a linear map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// Nothing.
    Identity,
    /// `max(0, x)`.
    Relu,
}

/// Which elements dropout zeroes. The mask is never stored: element `[row, column]` is dropped when
/// `hash(hash(row_keys[row], site), column) < threshold`.
#[derive(Clone, Debug)]
pub struct DropoutMask {
    /// The share of elements to drop, in `[0, 1)`.
    pub rate: f32,
    /// One random id for each row, so that a row's mask does not depend on the rows beside it.
    pub row_keys: Tensor,
    /// Tells apart the places in a model that use the same keys.
    pub site: u32,
}

impl DropoutMask {
    /// Hashes below this are dropped.
    pub fn threshold(&self) -> u32 {
        (f64::from(self.rate) * 2f64.powi(32)) as u32
    }

    /// The factor on kept elements, which leaves the expected value unchanged.
    pub fn scale(&self) -> f32 {
        1.0 / (1.0 - self.rate)
    }
}
