//! A linear map with its bias and activation.

use super::{Activation, check, kernels, matrix};
use crate::{Gradient, Var};

fn definition(x: &Var, weight: &Var, bias: Option<&Var>, activation: Activation) -> Var {
    let product = x.matmul(&weight.t());
    let y = if let Some(bias) = bias { product + bias } else { product };
    if activation == Activation::Relu { y.relu() } else { y }
}

/// `activation(x·weightᵀ + bias)` for `x: [rows, inputs]`, `weight: [outputs, inputs]` and `bias: [outputs]`.
#[track_caller]
pub fn linear(x: &Var, weight: &Var, bias: Option<&Var>, activation: Activation) -> Var {
    let (input, weights) = (x.value().clone(), weight.value().clone());
    let ([_, inputs], [outputs, _]) = (matrix("linear", &input), matrix("linear", &weights));
    check("linear", &input, &weights, &[outputs, inputs], x.dtype());
    if let Some(bias) = bias {
        check("linear", &weights, bias.value(), &[outputs], x.dtype());
    }
    let Some(kernels) = kernels(x.value()) else { return definition(x, weight, bias, activation) };

    let not_learning = !weight.needs_gradient();
    let y = kernels.linear(&input, &weights, bias.map(Var::value), activation, not_learning);
    let (rectified, has_bias) = ((activation == Activation::Relu).then(|| y.clone()), bias.is_some());
    let operands: Vec<_> = [x, weight].into_iter().chain(bias).collect();
    Var::record_many("linear", y, &operands, move |g| {
        let g = rectified.as_ref().map_or(g.clone(), |y| y.select(g, &g.scalar(0.0)));
        let mut gradients =
            vec![Gradient::Product(g.clone(), weights.clone()), Gradient::Product(g.t(), input.clone())];
        gradients.extend(has_bias.then(|| g.sum(0).squeeze(0).into()));
        gradients
    })
}
