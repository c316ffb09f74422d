//! From a model's numbers to the choices that a search may make.

use atumpan_tensor::Tensor;

use super::{Choice, Extension};
use crate::text::{BOS, EOS};
use crate::{Error, Result};

/// How many of the likeliest tokens [`allowed_choices`] may drop.
pub const SPARE_CHOICES: usize = 2;

/// A translation never starts over, and is never empty.
pub(super) fn is_allowed(token: u32, after: &Extension) -> bool {
    token != BOS && (token != EOS || after.parent.is_some())
}

/// For each extension, the first `count` tokens that may follow it: never [`BOS`], and not [`EOS`] at once.
/// `log_probabilities` and `ids` are `[extensions, choices]`, the likeliest first.
pub fn allowed_choices(
    extensions: &[Extension],
    log_probabilities: &Tensor,
    ids: &Tensor,
    count: usize,
) -> Result<Vec<Vec<Choice>>> {
    let (width, values, ids) = (ids.size(1), numbers(log_probabilities)?, ids.to_vec::<u32>()?);
    let row = |(extension, (ids, values)): (&Extension, (&[u32], &[f32]))| {
        let choices =
            ids.iter().zip(values).map(|(&token, &log_probability)| Choice { token, log_probability });
        choices.filter(|choice| is_allowed(choice.token, extension)).take(count).collect()
    };
    Ok(extensions.iter().zip(ids.chunks(width).zip(values.chunks(width))).map(row).collect())
}

/// The same, from `[extensions, vocabulary]` probabilities.
pub(super) fn likeliest_choices(
    extensions: &[Extension],
    probabilities: &Tensor,
    count: usize,
) -> Result<Vec<Vec<Choice>>> {
    let (best, ids) = probabilities.top_k(count.saturating_add(SPARE_CHOICES).min(probabilities.size(1)));
    allowed_choices(extensions, &best.log(), &ids, count)
}

/// Reads scores from their device.
pub(super) fn numbers(scores: &Tensor) -> Result<Vec<f32>> {
    let scores = scores.to_vec::<f32>()?;
    if scores.iter().any(|score| score.is_nan()) {
        return Err(Error::NotFinite("the model's scores are not numbers; its weights are broken".into()));
    }
    Ok(scores)
}
