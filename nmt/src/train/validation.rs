//! How good the model is on pairs that it was not trained on.

use atumpan_autograd::no_grad;
use serde::{Deserialize, Serialize};

use super::{Batch, Example};
use crate::metrics::{Metric, Options, score};
use crate::text::Pair;
use crate::{Decoding, Error, Result, Translator};

/// The pairs that a thread takes between two chances to stop.
const CHUNK: usize = 64;

/// The result of one validation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// The steps taken before it.
    pub step: u64,
    /// Of greedy translations.
    pub bleu: f64,
    /// Of the same translations.
    pub chrf: f64,
    /// The mean cross-entropy of a target token, with no label smoothing.
    pub loss: f64,
}

impl Validation {
    pub(crate) fn of<'a>(
        step: u64,
        hypotheses: &[String],
        pairs: impl Iterator<Item = &'a Pair>,
        loss: f64,
    ) -> Result<Self> {
        let references = [pairs.map(|pair| pair.target.clone()).collect()];
        let scored =
            |metric| score(metric, hypotheses, &references, &Options::default()).map(|result| result.score);
        Ok(Self { step, bleu: scored(Metric::Bleu)?, chrf: scored(Metric::Chrf)?, loss })
    }
}

/// Returns `None` if `should_stop` said so before the end.
pub fn validate(
    translator: &Translator,
    pairs: &[(Pair, Example)],
    step: u64,
    should_stop: impl Fn() -> bool,
) -> Result<Option<Validation>> {
    let model = translator.network().expect("only a network takes steps");
    let device = model.device();
    let weight = 1.0 / pairs.iter().map(|(_, example)| example.target.len()).sum::<usize>() as f32;
    let greedy = Decoding { beam: 1, batch_size: CHUNK, ..Decoding::default() };
    let (mut total, mut hypotheses) = (0.0, Vec::new());
    for chunk in pairs.chunks(CHUNK * device.parallelism()) {
        if should_stop() {
            return Ok(None);
        }
        let (sources, examples): (Vec<_>, Vec<_>) =
            chunk.iter().map(|(pair, example)| (&pair.source, example)).unzip();
        let losses = device.side_by_side(examples.chunks(CHUNK / 2).collect(), |examples| {
            no_grad(|| Batch::new(examples, 0, weight, 0, device).loss(model, 0.0, 0.0)).value().item()
        });
        total += losses.into_iter().sum::<atumpan_tensor::Result<f64>>()?;
        if !total.is_finite() {
            return Err(Error::NotFinite(format!("the validation loss is {total} at step {step}")));
        }
        // Among lower-cased words, `<UNK>` becomes one wrong word, where BLEU would see three.
        let (found, writing) = (translator.translate_all(&sources, &greedy)?, translator.writing());
        hypotheses.extend(found.iter().map(|best| writing.target(&best[0].text).into_owned()));
    }
    Validation::of(step, &hypotheses, pairs.iter().map(|(pair, _)| pair), total).map(Some)
}

/// What the validations so far have shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The highest BLEU; of equals, the lowest loss.
    pub best: Option<Validation>,
    pub latest: Option<Validation>,
    /// The highest BLEU and the lowest loss among the regular validations.
    records: Option<(f64, f64)>,
    /// The regular validations since one of them set a record.
    pub since_record: u64,
}

impl History {
    /// Only a regular validation counts towards patience, so that where a run was paused does not matter.
    pub fn add(&mut self, new: Validation, is_regular: bool) {
        self.latest = Some(new);
        if self.best.is_none_or(|best| (new.bleu, -new.loss) > (best.bleu, -best.loss)) {
            self.best = Some(new);
        }
        if is_regular {
            // Early on, and with little data, BLEU stays near 0 while the loss still falls.
            let records = self
                .records
                .map_or((new.bleu, new.loss), |(bleu, loss)| (bleu.max(new.bleu), loss.min(new.loss)));
            self.since_record = if self.records == Some(records) { self.since_record + 1 } else { 0 };
            self.records = Some(records);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_is_kept_and_only_regular_validations_use_up_patience() {
        let mut history = History::default();
        let mut add = |step, bleu, loss, is_regular| {
            history.add(Validation { step, bleu, chrf: 0.0, loss }, is_regular);
            (history.best.unwrap().step, history.since_record)
        };
        assert_eq!(add(1, 10.0, 3.0, true), (1, 0));
        assert_eq!(add(2, 12.0, 3.0, true), (2, 0));
        assert_eq!(add(3, 11.0, 3.0, true), (2, 1));
        assert_eq!(add(4, 11.0, 3.0, false), (2, 1));
        assert_eq!(add(5, 11.0, 2.9, true), (2, 0));
        assert_eq!(add(6, 12.0, 2.95, true), (6, 1));
    }
}
