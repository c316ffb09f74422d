//! Layer norm, and RMS norm, which is layer norm without the mean and the bias.

use atumpan_tensor::fused::Norm;

use super::{check, kernels, matrix, same_kernels};
use crate::{Gradient, Var};

fn definition(x: &Var, gain: &Var, bias: Option<&Var>, norm: Norm) -> Var {
    let x = if norm.centred { x - x.mean(-1) } else { x.clone() };
    let y = &x / ((&x * &x).mean(-1) + f64::from(norm.epsilon)).sqrt() * gain;
    if let Some(bias) = bias { y + bias } else { y }
}

/// `(x − μ) / √(σ² + ε) · gain + bias`, with `μ` and `σ` taken over each row of `x: [rows, width]`.
#[track_caller]
pub fn layer_norm(x: &Var, gain: &Var, bias: &Var, epsilon: f32) -> Var {
    normalize("layer_norm", x, gain, Some(bias), Norm::centred(epsilon))
}

/// `x / √(mean(x²) + ε) · gain`, for each row of `x: [rows, width]`.
#[track_caller]
pub fn rms_norm(x: &Var, gain: &Var, epsilon: f32) -> Var {
    normalize("rms_norm", x, gain, None, Norm { centred: false, epsilon })
}

#[track_caller]
fn normalize(op: &'static str, x: &Var, gain: &Var, bias: Option<&Var>, norm: Norm) -> Var {
    let ([_, width], operands) = (matrix(op, x.value()), Vec::from_iter([x, gain].into_iter().chain(bias)));
    for parameter in &operands[1..] {
        check(op, x.value(), parameter.value(), &[width], x.dtype());
    }
    let Some(kernels) = kernels(x.value()) else { return definition(x, gain, bias, norm) };

    let y = kernels.layer_norm(x.value(), gain.value(), bias.map(Var::value), norm);
    let (input, gains, count) = (x.value().clone(), gain.value().clone(), operands.len());
    Var::record_many(op, y, &operands, move |g| {
        let gradients = same_kernels(&input).layer_norm_backward(g, &input, &gains, norm);
        gradients.into_iter().take(count).map(Gradient::from).collect()
    })
}
