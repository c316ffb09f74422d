//! Dropout, alone and with a residual connection.

use atumpan_tensor::{DType, Tensor};

use super::{DropoutMask, check, kernels, matrix};
use crate::Var;

/// Dropout multiplies by a fixed mask, so it is its own gradient.
fn definition(x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
    let keys = mask.row_keys.hash(&mask.row_keys.scalar(mask.site.into()));
    let bits = keys.unsqueeze(1).hash(&Tensor::arange(x.size(1), x.device()));
    let dropped = bits.less(&bits.scalar(mask.threshold().into()));
    let y = x * dropped.select(&x.scalar(0.0), &x.scalar(mask.scale().into()));
    if let Some(residual) = residual { residual + y } else { y }
}

/// Zeroes a share of the elements of `x: [rows, width]`, and scales up the rest.
#[track_caller]
pub fn dropout(x: &Var, mask: &DropoutMask) -> Var {
    let mask = mask.clone();
    Var::record("dropout", apply(x.value(), None, &mask), [x], move |g| [apply(g, None, &mask)])
}

/// `residual + dropout(x)`.
#[track_caller]
pub fn residual_dropout(residual: &Var, x: &Var, mask: &DropoutMask) -> Var {
    check("residual_dropout", x.value(), residual.value(), x.shape(), x.dtype());
    let (y, mask) = (apply(x.value(), Some(residual.value()), mask), mask.clone());
    Var::record("residual_dropout", y, [residual, x], move |g| [g.clone(), apply(g, None, &mask)])
}

#[track_caller]
fn apply(x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
    let [rows, _] = matrix("dropout", x);
    check("dropout", x, &mask.row_keys, &[rows], DType::U32);
    assert!((0.0..1.0).contains(&mask.rate), "dropout: the rate {} is not in [0, 1)", mask.rate);
    match kernels(x) {
        Some(kernels) => kernels.dropout(x, residual, mask),
        None => definition(x, residual, mask),
    }
}
