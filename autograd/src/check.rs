//! Tests a gradient against finite differences.

use atumpan_tensor::{DType, Rng, Tensor};

use crate::{Var, no_grad, with_grad};

const STEP: f64 = 1e-6;
const TOLERANCE: f64 = 1e-6;

/// Why [`check_gradients`] failed.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// The backward pass and the finite difference disagree.
    #[error("input {input}, element {element}: the backward pass gives {backward}, but the slope is {slope}")]
    Mismatch {
        /// Which input.
        input: usize,
        /// Which of its elements, in row-major order.
        element: usize,
        /// The recorded gradient.
        backward: f64,
        /// The measured one.
        slope: f64,
    },
    /// The device met a fault.
    #[error(transparent)]
    Device(#[from] atumpan_tensor::Error),
}

/// Checks the gradient of `function` at `inputs`, in f64, for every element of every input.
///
/// The output is weighted by a random upstream gradient, since a plain sum hides mistakes: that of a softmax
/// is always 1. The function runs twice for each element, so keep the inputs small.
pub fn check_gradients(inputs: &[Tensor], function: impl Fn(&[Var]) -> Var) -> Result<(), CheckError> {
    let leaves: Vec<_> = inputs.iter().map(|input| Var::leaf(input.cast(DType::F64).copy())).collect();
    let output = no_grad(|| function(&leaves));
    let upstream = Tensor::normal(output.shape(), 1.0, &mut Rng::with_seed(0), output.device());
    let upstream = Var::constant(upstream.cast(output.dtype()));
    let objective = || (function(&leaves) * &upstream).sum_all();
    let gradients =
        with_grad(|| Some(objective()).filter(Var::needs_gradient).map(Var::backward)).unwrap_or_default();

    for (input, leaf) in leaves.iter().enumerate() {
        let recorded = gradients.get(leaf).cloned().unwrap_or_else(|| leaf.value().zeros_like());
        for (element, backward) in recorded.to_vec::<f64>()?.into_iter().enumerate() {
            let place = leaf.value().reshape([recorded.len()]).at(0, element);
            let original = place.item()?;
            let objective_at = |value| {
                place.fill(value);
                no_grad(objective).value().item()
            };
            let slope = (objective_at(original + STEP)? - objective_at(original - STEP)?) / (2.0 * STEP);
            place.fill(original);
            if !approx::relative_eq!(backward, slope, epsilon = TOLERANCE, max_relative = TOLERANCE) {
                return Err(CheckError::Mismatch { input, element, backward, slope });
            }
        }
    }
    Ok(())
}
