//! From states to words: the training loss, and the likeliest words for a search.

use atumpan_tensor::{DType, Tensor};

use super::{Activation, check, kernels, matrix};
use crate::Var;

/// With fewer rows in a block, its products would spend their time reading the table.
const LEAST_BLOCK_ROWS: usize = 192;

fn definition(states: &Var, table: &Var, labels: &Tensor, weights: &Tensor, smoothing: f64) -> Var {
    let log_p = states.matmul(&table.t()).log_softmax(-1);
    let losses = -(1.0 - smoothing) * log_p.gather(-1, &labels.unsqueeze(1)) - smoothing * log_p.mean(-1);
    (losses.squeeze(1) * Var::constant(weights.clone())).sum_all()
}

/// The label-smoothed cross-entropy of `softmax(states·tableᵀ)`, summed over the rows with their `weights`.
///
/// `states: [rows, width]`, `table: [classes, width]`, and `labels` and `weights: [rows]`.
#[track_caller]
pub fn projected_cross_entropy(
    states: &Var,
    table: &Var,
    labels: &Tensor,
    weights: &Tensor,
    smoothing: f32,
) -> Var {
    const OP: &str = "projected_cross_entropy";
    let (x, words) = (states.value(), table.value());
    let ([rows, width], [classes, _]) = (matrix(OP, x), matrix(OP, words));
    check(OP, x, words, &[classes.max(1), width], x.dtype());
    check(OP, x, labels, &[rows], DType::U32);
    check(OP, x, weights, &[rows], x.dtype());
    let Some(kernels) = kernels(x) else {
        return definition(states, table, labels, weights, smoothing.into());
    };

    // Logits are a step's largest tensor. They are made, turned into their loss and gradient, and dropped,
    // a block of rows at a time.
    let [d_states, d_table] = [states, table].map(|x| x.needs_gradient().then(|| x.value().zeros_like()));
    let loss = x.scalar(0.0);
    let blocks = rows.div_ceil((kernels.block_logits() / classes).max(LEAST_BLOCK_ROWS));
    for block in (0..blocks).map(|block| block * rows / blocks..(block + 1) * rows / blocks) {
        let [x, labels, weights] = [x, labels, weights].map(|all| all.slice(0, block.clone()));
        let logits = kernels.linear(&x, words, None, Activation::Identity, blocks > 1);
        loss.add_in_place(&kernels.cross_entropy(&logits, &labels, &weights, smoothing).sum_all());
        let d_logits = logits;
        d_states.iter().for_each(|d_states| d_states.slice(0, block.clone()).add_product(&d_logits, words));
        d_table.iter().for_each(|d_table| d_table.add_product(&d_logits.t(), &x));
    }
    let learning = [(states, d_states), (table, d_table)].into_iter().filter_map(|(x, d_x)| Some((x, d_x?)));
    let (inputs, gradients): (Vec<_>, Vec<_>) = learning.unzip();
    Var::record_many(OP, loss, &inputs, move |g| gradients.iter().map(|d_x| (d_x * g).into()).collect())
}

/// The `k` largest log-probabilities in each row of `softmax(states·tableᵀ)`, largest first, and their ids.
#[track_caller]
pub fn likeliest(states: &Tensor, table: &Tensor, k: usize) -> (Tensor, Tensor) {
    const OP: &str = "likeliest";
    let ([_, width], [classes, _]) = (matrix(OP, states), matrix(OP, table));
    check(OP, states, table, &[classes.max(k), width], states.dtype());
    if let Some(kernels) = kernels(states) {
        return kernels.likeliest(states, table, k);
    }
    let logits = states.matmul(&table.t());
    let (_, ids) = logits.top_k(k);
    (logits.log_softmax(-1).gather(-1, &ids), ids)
}
