//! What a decoder layer remembers between steps.

use atumpan_autograd::Var;
use atumpan_tensor::{DType, Device, Tensor};

use super::KeysValues;

/// The keys and values of every token decoded so far, of every hypothesis, in the order of their making.
/// Rows never move: each hypothesis has a list of the rows that are its own past.
pub struct Cache {
    keys: Tensor,
    values: Tensor,
    used: usize,
}

impl Cache {
    /// Room for `rows` tokens.
    pub fn new(rows: usize, width: usize, device: &Device) -> Self {
        let [keys, values] = [(); 2].map(|()| Tensor::empty([rows, width], DType::F32, device));
        Self { keys, values, used: 0 }
    }

    /// Stores the newest rows after the others, and returns them all.
    pub fn append(&mut self, newest: &KeysValues) -> KeysValues {
        let rows = self.used..self.used + newest.keys.size(0);
        self.used = rows.end;
        let extended = |store: &Tensor, new: &Var| {
            store.slice(0, rows.clone()).assign(new.value());
            Var::constant(store.slice(0, 0..rows.end))
        };
        KeysValues {
            keys: extended(&self.keys, &newest.keys),
            values: extended(&self.values, &newest.values),
        }
    }
}
