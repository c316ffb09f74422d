//! Layer normalisation.

use super::{check, kernels, matrix, same_kernels};
use crate::Var;

fn definition(x: &Var, gain: &Var, bias: &Var, epsilon: f32) -> Var {
    (x - x.mean(-1)) / (x.variance(-1) + f64::from(epsilon)).sqrt() * gain + bias
}

/// `(x − μ) / √(σ² + ε) · gain + bias`, with `μ` and `σ` taken over each row of `x: [rows, width]`.
#[track_caller]
pub fn layer_norm(x: &Var, gain: &Var, bias: &Var, epsilon: f32) -> Var {
    let [_, width] = matrix("layer_norm", x.value());
    check("layer_norm", x.value(), gain.value(), &[width], x.dtype());
    check("layer_norm", x.value(), bias.value(), &[width], x.dtype());
    let Some(kernels) = kernels(x.value()) else { return definition(x, gain, bias, epsilon) };

    let y = kernels.layer_norm(x.value(), gain.value(), bias.value(), epsilon);
    let (input, gains) = (x.value().clone(), gain.value().clone());
    Var::record("layer_norm", y, [x, gain, bias], move |g| {
        same_kernels(&input).layer_norm_backward(g, &input, &gains, epsilon)
    })
}
