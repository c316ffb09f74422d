//! The CPU's fused kernels.

mod attention;
mod dropout;
mod layer_norm;
mod likeliest;
mod linear;
mod softmax;

use super::gemm::Epilogue;
use super::isa::vectorized;
use super::{Cpu, dense, threads};
use crate::fused::{Activation, AttentionPattern, DropoutMask, FusedKernels, Heads, Norm};
use crate::{Tensor, formulas, host};

impl FusedKernels for Cpu {
    fn linear(
        &self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        activation: Activation,
        reused: bool,
    ) -> Tensor {
        let bias = bias.map(dense);
        let bias = bias.as_ref().map(host::read);
        let epilogue =
            Epilogue { accumulate: false, bias: bias.as_deref(), relu: activation == Activation::Relu };
        linear::forward(self, x, weight, epilogue, reused)
    }

    fn layer_norm(&self, x: &Tensor, gain: &Tensor, bias: Option<&Tensor>, norm: Norm) -> Tensor {
        let bias = bias.map_or_else(|| gain.zeros_like(), dense);
        layer_norm::forward(self.isa, &[dense(x), dense(gain), bias], norm)
    }

    fn layer_norm_backward(&self, upstream: &Tensor, x: &Tensor, gain: &Tensor, norm: Norm) -> [Tensor; 3] {
        layer_norm::backward(self.isa, &[upstream, x, gain].map(dense), norm)
    }

    fn dropout(&self, x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
        dropout::apply(self.isa, &dense(x), residual.map(dense).as_ref(), mask)
    }

    fn attention(&self, qkv: [&Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Tensor {
        attention::forward(self, &qkv.map(dense), heads, pattern)
    }

    fn attention_backward(
        &self,
        upstream: &Tensor,
        qkv: [&Tensor; 3],
        heads: Heads,
        pattern: &AttentionPattern,
    ) -> Vec<Tensor> {
        attention::backward(self, &dense(upstream), &qkv.map(dense), heads, pattern)
    }

    fn cross_entropy(&self, logits: &Tensor, labels: &Tensor, weights: &Tensor, smoothing: f32) -> Tensor {
        softmax::cross_entropy(self, logits, &labels.contiguous(), &dense(weights), smoothing)
    }

    fn block_logits(&self) -> usize {
        // This many stay in the last-level cache.
        1 << 21
    }

    fn likeliest(&self, states: &Tensor, table: &Tensor, k: usize) -> (Tensor, Tensor) {
        likeliest::of_product(self, states, table, k)
    }

    fn adam(&self, settings: &Tensor, gradient: &Tensor, state: [&Tensor; 3]) {
        let settings: [f32; formulas::ADAM_SETTINGS] = host::read(&dense(settings))[..].try_into().unwrap();
        let gradient = dense(gradient);
        let gradient = &*host::read::<f32>(&gradient);
        let step = threads::per_job(gradient.len(), 4);
        let mut state = state.map(host::write::<f32>);
        let [weights, means, variances] = state.each_mut().map(|values| values.chunks_mut(step));
        let jobs = gradient.chunks(step).zip(weights).zip(means.zip(variances));
        threads::share(
            jobs,
            |((gradient, weights), (means, variances))| vectorized!(self.isa, _ => adam(settings, gradient, weights, means, variances)),
        );
    }
}

/// A loop simple enough for the compiler to vectorise.
#[inline(always)]
fn adam(
    settings: [f32; formulas::ADAM_SETTINGS],
    gradient: &[f32],
    weights: &mut [f32],
    means: &mut [f32],
    variances: &mut [f32],
) {
    for ((&gradient, weight), (mean, variance)) in
        gradient.iter().zip(weights).zip(means.iter_mut().zip(variances))
    {
        [*weight, *mean, *variance] = formulas::adam(settings, gradient, [*weight, *mean, *variance]);
    }
}
