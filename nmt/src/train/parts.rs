//! Parts of a model that are frozen, or that learn at a rate of their own.

use std::ops::Range;

use atumpan_autograd::Parameters;

use super::start::root_mean_square;
use super::{LearningSettings, Recipe};
use crate::system::Shape;
use crate::{Error, Result};

/// With relative rates, a tensor that starts near 0 learns as if it were this large.
const LEAST_SIZE: f64 = 0.02;

/// A part is some whole words of a name: `encoder.0.feed_forward.norm.gain` is in `encoder.0` and in `norm`.
fn is_in(name: &str, part: &str) -> bool {
    format!(".{name}.").contains(&format!(".{part}."))
}

impl LearningSettings {
    /// Whether the parameter with this name does not learn.
    pub fn is_frozen(&self, name: &str) -> bool {
        self.freeze.iter().any(|part| is_in(name, part))
    }

    /// Refuses a part that the model does not have, and a model with nothing left to learn.
    pub(super) fn check_parts(&self, model: &impl Shape) -> Result<()> {
        let names = Vec::from_iter(model.parameter_shapes()?.into_iter().map(|(name, _)| name));
        let mut parts = self.freeze.iter().chain(self.rate_factors.keys());
        if let Some(part) = parts.find(|part| !names.iter().any(|name| is_in(name, part))) {
            let examples = "encoder, decoder, embedding, cross_attention and decoder.0";
            return Err(Error::Invalid(format!("the model has no part {part}; some parts are {examples}")));
        }
        if names.iter().all(|name| self.is_frozen(name)) {
            return Err(Error::Invalid("every part is frozen, so there is nothing to learn".into()));
        }
        Ok(())
    }
}

/// Runs of the flat buffer, each with the factor on its learning rate.
pub fn rate_factors(recipe: &Recipe, parameters: &Parameters) -> Result<Vec<(Range<usize>, f64)>> {
    let mut runs: Vec<(Range<usize>, f64)> = Vec::new();
    for (name, parameter, range) in parameters.learning() {
        let chosen = recipe.learning.rate_factors.iter().filter(|(part, _)| is_in(name, part));
        let mut factor = chosen.map(|(_, factor)| factor).product();
        if recipe.has_relative_rates() {
            factor *= root_mean_square(parameter.value())?.max(LEAST_SIZE);
        }
        match runs.last_mut().filter(|last| last.1 == factor) {
            Some((last, _)) => last.end = range.end,
            None => runs.push((range, factor)),
        }
    }
    Ok(runs)
}
