//! The online softmax: one pass over a row's scores, a few at a time.
//!
//! Scores are kept in base 2, since the hardware computes `2ˣ`.

use std::f32::consts::LOG2_E;

use crate::ptx::*;

/// The score of a query and a key from their dot product, or −∞ if the query does not see the key.
pub fn score(
    dot: Value<f32>,
    scale: Value<f32>,
    bias: Option<Value<f32>>,
    is_seen: Value<bool>,
) -> Value<f32> {
    let scaled = dot * (scale * LOG2_E);
    let biased = bias.map_or(scaled, |bias| bias.mul_add(LOG2_E, scaled));
    // Adding `dot·0` turns an infinite product into NaN. As −∞ it would pass for a hidden key.
    is_seen.select(dot.mul_add(0.0, biased), f32::NEG_INFINITY)
}

/// What is known of one row so far. Its weights are `2^(score − ceiling) / total`.
#[derive(Clone, Copy)]
pub struct Softmax {
    /// No score is above it. It is a whole number, so raising it changes only the exponents of the powers, and
    /// they round to bf16 alike wherever the tiles cut a sentence.
    ceiling: Variable<f32>,
    /// This lane's share of the powers' sum.
    total: Variable<f32>,
    /// How many neighbouring lanes share the row.
    lanes: u32,
}

impl Softmax {
    pub fn new(lanes: u32) -> Self {
        // Not −∞, which would make NaN of a hidden key's −∞ − ceiling.
        Self { ceiling: variable(f32::MIN), total: variable(0.0), lanes }
    }

    /// Takes in more scores and returns their powers. The caller's `sums`, which are weighted by earlier
    /// powers, shrink to match.
    pub fn add(self, scores: &[Value<f32>], sums: &[Variable<f32>]) -> Vec<Value<f32>> {
        let before = self.ceiling.get();
        let largest = scores.iter().copied().fold(before, Value::max).warp_reduce(self.lanes, Value::max);
        let ceiling: Value<f32> = instruction("cvt.rpi.f32.f32", &[&largest]);
        self.ceiling.set(ceiling);

        let shrink = (before - ceiling).exp2();
        sums.iter().for_each(|sum| sum.update(|sum| sum * shrink));
        let powers: Vec<_> = scores.iter().map(|&score| (score - ceiling).exp2()).collect();
        self.total.update(|total| powers.iter().fold(total * shrink, |total, &power| total + power));
        powers
    }

    pub fn ceiling(self) -> Value<f32> {
        self.ceiling.get()
    }

    pub fn total(self) -> Value<f32> {
        self.total.get().warp_reduce(self.lanes, |a, b| a + b)
    }
}
