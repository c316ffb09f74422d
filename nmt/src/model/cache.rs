//! What a decoder layer remembers between steps.

use atumpan_autograd::Var;
use atumpan_tensor::{DType, Device, Tensor};

use super::KeysValues;

/// The keys and values of every token decoded so far, of every hypothesis.
/// Rows never move: each hypothesis has a list of the rows that are its own past.
pub struct Cache {
    keys: Tensor,
    values: Tensor,
    /// `[tokens]`: the rows that the tokens of the next step go to.
    pub next_rows: Tensor,
}

impl Cache {
    /// Room for `rows` tokens.
    pub fn new(rows: usize, width: usize, device: &Device) -> Self {
        let [keys, values] = [(); 2].map(|()| Tensor::empty([rows, width], DType::F32, device));
        Self { keys, values, next_rows: Tensor::empty([0], DType::U32, device) }
    }

    /// Stores the newest tokens, and returns all the rows.
    pub fn with(&self, newest: &KeysValues) -> KeysValues {
        let stored = |rows: &Tensor, new: &Var| {
            rows.scatter(0, &self.next_rows.unsqueeze(1), new.value());
            Var::constant(rows.clone())
        };
        KeysValues { keys: stored(&self.keys, &newest.keys), values: stored(&self.values, &newest.values) }
    }
}
