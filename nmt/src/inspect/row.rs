//! The arithmetic behind one row of an attention map.

use atumpan_tensor::Tensor;
use serde::Serialize;

use super::Inside;
use crate::Result;
use crate::error::require;
use crate::model::Head;

/// Equation 1 for one query in one head.
#[derive(Clone, Debug, Serialize)]
pub struct AttentionRow {
    /// `[d]`.
    pub query: Vec<f32>,
    /// `1 / √d`, or 1 in a model that does not scale.
    pub scale: f32,
    /// Every key, also those that the mask hides.
    pub keys: Vec<Key>,
    /// `[d]`: the values, mixed by the weights.
    pub output: Vec<f32>,
}

/// One key's part in an [`AttentionRow`].
#[derive(Clone, Debug, Serialize)]
pub struct Key {
    /// `[d]`.
    pub key: Vec<f32>,
    /// `[d]`.
    pub value: Vec<f32>,
    /// `q·k`.
    pub product: f32,
    /// 0, or T5's bias for the distance. It is −∞ for a hidden key, which JSON writes as `null`.
    pub bias: f32,
    /// `scale·product + bias`.
    pub score: f32,
    /// The softmax of the row's scores.
    pub weight: f32,
}

impl Inside {
    /// How `head` came to its weights for the query at this position.
    pub fn row(&self, head: Head, position: usize) -> Result<AttentionRow> {
        head.check(self.model.architecture())?;
        let layer = &self.trace.attention(head.kind)[head.layer];
        require("the query's position", position, 0..=layer.queries.size(1) - 1)?;
        let [keys, values] = [&layer.keys, &layer.values].map(|all| all.at(0, head.index)); // [keys, d]
        let row = |all: &Tensor| all.at(0, head.index).slice(0, position..position + 1);
        let [query, mask, weights] = [&layer.queries, &layer.mask, &layer.weights].map(row);

        let (products, output) =
            (query.matmul(&keys.t()).to_vec::<f32>()?, weights.matmul(&values).to_vec()?);
        let (biases, weights) = (mask.to_vec::<f32>()?, weights.to_vec::<f32>()?);
        let key = |at: usize| {
            let (key, value) = (keys.at(0, at).to_vec()?, values.at(0, at).to_vec()?);
            let (product, bias) = (products[at], biases[at]);
            Ok(Key { key, value, product, bias, score: layer.scale * product + bias, weight: weights[at] })
        };
        let keys = (0..products.len()).map(key).collect::<Result<_>>()?;
        Ok(AttentionRow { query: query.to_vec()?, scale: layer.scale, keys, output })
    }
}
