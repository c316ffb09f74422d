//! The numbers of one row.

use serde::{Deserialize, Serialize};

use super::plan::Row;
use super::work::{Record, Translated};
use crate::Result;
use crate::data::SeenSentences;
use crate::evaluation::{Comparison, Estimate, Settings, TestSet, evaluate};
use crate::metrics::Metric;
use crate::system::Arch;

pub const METRICS: [(Metric, &str); 3] =
    [(Metric::Bleu, "BLEU"), (Metric::Chrf, "chrF"), (Metric::Ter, "TER")];

/// Where a row has several models, the parameters, steps and training time are their sums.
#[derive(Serialize, Deserialize)]
pub struct Scores {
    /// One for each of [`METRICS`], and how each was computed.
    pub measures: Vec<Estimate>,
    pub signatures: Vec<String>,
    /// In BLEU, for each option that the table is against.
    pub gains: Vec<Option<Comparison>>,
    /// The percentages of the test's sources, and of its targets, that training had.
    pub seen: [f64; 2],
    /// Of the first model, by greedy search.
    pub valid_bleu: Option<f64>,
    /// The first model's layers a side and its width, if it is a network.
    pub size: Option<[usize; 2]>,
    pub parameters: usize,
    pub steps: u64,
    pub training_seconds: f64,
    pub decoding_seconds: f64,
}

impl Scores {
    pub fn of(
        row: &Row,
        records: &[Record],
        translated: &Translated,
        baselines: &[Option<Translated>],
    ) -> Result<Self> {
        let test = if row.merge_references { TestSet::merged(&row.test) } else { TestSet::new(&row.test) };
        let lines =
            |of: &Translated| Vec::from_iter(test.sources().iter().map(|source| of.texts[source].clone()));
        let (recipe, sets) = (&row.first.recipe, &row.first.sets);
        let settings = |metrics| Settings {
            metrics,
            lowercase_words: recipe.data.lowercase_words,
            ..Settings::default()
        };
        let gain = |baseline| {
            let both = evaluate(&test, &[lines(baseline), lines(translated)], &settings(vec![Metric::Bleu]))?;
            Ok(both[1].measures[0].against_first.expect("the second system is compared with the first"))
        };
        let metrics = METRICS.map(|(metric, _)| metric).into();
        let measures = evaluate(&test, &[lines(translated)], &settings(metrics))?.swap_remove(0).measures;

        Ok(Self {
            signatures: measures.iter().map(|measure| measure.signature.clone()).collect(),
            measures: measures.iter().map(|measure| measure.score).collect(),
            gains: baselines
                .iter()
                .map(|baseline| baseline.as_ref().map(gain).transpose())
                .collect::<Result<_>>()?,
            seen: SeenSentences::of(&sets.train).shares(&sets.test).map(|share| 100.0 * share),
            valid_bleu: records[0].valid_bleu,
            size: match recipe.arch {
                Arch::Transformer if !recipe.start.is_pretrained() => {
                    Some([recipe.model.layers, recipe.model.width])
                }
                Arch::Rnn => Some([recipe.rnn.layers, recipe.rnn.width]),
                _ => None,
            },
            parameters: records.iter().map(|record| record.parameters).sum(),
            steps: records.iter().map(|record| record.steps).sum(),
            training_seconds: records.iter().map(|record| record.seconds).sum(),
            decoding_seconds: translated.seconds,
        })
    }
}
