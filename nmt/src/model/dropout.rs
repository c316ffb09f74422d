//! Dropout on embeddings and on each sublayer's output (section 5.4).

use atumpan_autograd::Var;
use atumpan_autograd::fused::{DropoutMask, dropout, residual_dropout};
use atumpan_tensor::Tensor;

/// The masks for one pass through a stack. Each use takes the next.
pub struct Dropout(Option<DropoutMask>);

impl Dropout {
    /// No dropout, as when translating.
    pub fn off() -> Self {
        Self(None)
    }

    /// `row_keys: [tokens]` holds a random id for each token, which decides all of its masks.
    pub fn new(rate: f32, row_keys: Tensor) -> Self {
        Self((rate > 0.0).then_some(DropoutMask { rate, row_keys, site: 0 }))
    }

    /// `dropout(x)`.
    pub fn apply(&mut self, x: &Var) -> Var {
        self.next_mask().map_or_else(|| x.clone(), |mask| dropout(x, mask))
    }

    /// `residual + dropout(x)`.
    pub fn add(&mut self, residual: &Var, x: &Var) -> Var {
        self.next_mask().map_or_else(|| residual + x, |mask| residual_dropout(residual, x, mask))
    }

    fn next_mask(&mut self) -> Option<&DropoutMask> {
        let mask = self.0.as_mut()?;
        mask.site += 1;
        Some(mask)
    }
}
