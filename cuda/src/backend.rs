//! [`Gpu`] as a backend: which kernel does each op.

use atumpan_tensor::backend::{Backend, BinaryOp, Buffer, ReduceOp, UnaryOp};
use atumpan_tensor::fused::{Activation, AttentionPattern, DropoutMask, FusedKernels, Heads, Norm};
use atumpan_tensor::replay::Recorder;
use atumpan_tensor::{Precision, Result, Tensor};

use crate::Gpu;
use crate::kernels::{
    adam, attention, ceiling, dropout, elementwise, index, layer_norm, logits, product, reduce,
};

impl Backend for Gpu {
    fn name(&self) -> String {
        self.to_string()
    }

    fn precision(&self) -> Precision {
        self.precision
    }

    fn allocate(&self, bytes: usize) -> Box<Buffer> {
        self.new_buffer(bytes)
    }

    fn upload(&self, bytes: &[u8], out: &Tensor) {
        self.copy_in(bytes, out);
    }

    fn download(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()> {
        self.copy_out(x, bytes)
    }

    fn synchronize(&self) -> Result<()> {
        self.wait()
    }

    fn fill(&self, value: f64, out: &Tensor) {
        elementwise::fill(self, value, out);
    }

    fn copy(&self, x: &Tensor, out: &Tensor) {
        elementwise::copy(self, x, out);
    }

    fn unary(&self, op: UnaryOp, x: &Tensor, out: &Tensor) {
        elementwise::unary(self, op, x, out);
    }

    fn binary(&self, op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor) {
        elementwise::binary(self, op, a, b, out);
    }

    fn update(&self, op: BinaryOp, x: &Tensor, out: &Tensor) {
        elementwise::update(self, op, x, out);
    }

    fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor) {
        elementwise::select(self, condition, a, b, out);
    }

    fn reduce(&self, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
        reduce::along(self, op, x, axis, out);
    }

    fn top_k(&self, x: &Tensor, out: &Tensor) {
        logits::top_k(self, x, out);
    }

    fn gather(&self, x: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
        index::gather(self, x, axis, ids, out);
    }

    fn scatter(&self, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, out: &Tensor) {
        index::scatter(self, x, axis, ids, accumulate, out);
    }

    fn matmul(&self, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor) {
        product::matmul(self, a, b, accumulate, out);
    }

    fn multiply_in_registers(&self, rounds: usize) -> Option<f64> {
        Some(ceiling::multiply_in_registers(self, rounds))
    }

    fn fused(&self) -> Option<&dyn FusedKernels> {
        Some(self)
    }

    fn recorder(&self) -> Option<&dyn Recorder> {
        Some(self)
    }
}

impl Gpu {
    /// The second half of [`likeliest`](FusedKernels::likeliest), for `logits: [rows, classes]`.
    pub fn log_softmax_top_k(&self, logits: &Tensor, k: usize) -> (Tensor, Tensor) {
        logits::log_softmax_top_k(self, logits, k)
    }
}

impl FusedKernels for Gpu {
    fn linear(
        &self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        activation: Activation,
        reused: bool,
    ) -> Tensor {
        product::linear(self, x, weight, bias, activation, reused)
    }

    fn layer_norm(&self, x: &Tensor, gain: &Tensor, bias: Option<&Tensor>, norm: Norm) -> Tensor {
        layer_norm::forward(self, x, gain, bias, norm)
    }

    fn layer_norm_backward(&self, upstream: &Tensor, x: &Tensor, gain: &Tensor, norm: Norm) -> [Tensor; 3] {
        layer_norm::backward(self, upstream, x, gain, norm)
    }

    fn dropout(&self, x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
        dropout::apply(self, x, residual, mask)
    }

    fn attention(&self, qkv: [&Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Tensor {
        attention::forward(self, qkv, heads, pattern)
    }

    fn attention_backward(
        &self,
        upstream: &Tensor,
        qkv: [&Tensor; 3],
        heads: Heads,
        pattern: &AttentionPattern,
    ) -> Vec<Tensor> {
        attention::backward(self, upstream, qkv, heads, pattern)
    }

    fn cross_entropy(&self, logits: &Tensor, labels: &Tensor, weights: &Tensor, smoothing: f32) -> Tensor {
        logits::cross_entropy(self, logits, labels, weights, smoothing)
    }

    fn likeliest(&self, states: &Tensor, table: &Tensor, k: usize) -> (Tensor, Tensor) {
        self.log_softmax_top_k(&self.linear(states, table, None, Activation::Identity, true), k)
    }

    fn adam(&self, settings: &Tensor, gradient: &Tensor, state: [&Tensor; 3]) {
        adam::step(self, settings, gradient, state);
    }

    fn block_logits(&self) -> usize {
        // 256 MiB: enough rows to fill any card, and little beside the memory of the smallest.
        1 << 26
    }
}
