//! BLEU, chrF, chrF++ and TER, equal to the values of sacreBLEU 2.6.0.
//!
//! ```
//! use atumpan_nmt::metrics::{Metric, Options, score};
//!
//! let references = vec!["the drum speaks at dawn".to_string()];
//! let ter = score(Metric::Ter, &["at dawn the drum speaks"], &[references], &Options::default())?;
//! assert_eq!(ter.score, 20.0); // One shift for five words.
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```

mod bleu;
mod chrf;
mod ngrams;
mod options;
mod segment;
mod ter;
#[cfg(test)]
mod tests;
mod tokenize_13a;

use rayon::prelude::*;
use serde::Serialize;

use crate::{Error, Result};
use bleu::Bleu;
use chrf::{CHARACTER_ORDERS, Chrf, WORD_ORDERS};
pub use options::{BleuTokenizer, Metric, Options};
use segment::{Segment, prepare};
use ter::Ter;

/// The score of a corpus, and how it was reached.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// From 0 to 100, unrounded. TER can pass 100.
    pub score: f64,
    /// The settings, as `key:value|key:value`. Scores are comparable only under the same settings.
    pub signature: String,
}

/// What a metric counts in a segment. A corpus is scored from the sum of its segments' counts, which
/// differs from the mean of their scores.
trait Statistics: Default + Send {
    fn add(&mut self, other: &Self);
    fn score(&self) -> f64;
}

/// Scores a corpus. Each element of `references` is a whole set, with one line for each hypothesis.
///
/// # Errors
/// If there is no reference set, a set differs in length from `hypotheses`, or there are no lines.
pub fn score(
    metric: Metric,
    hypotheses: &[impl AsRef<str> + Sync],
    references: &[Vec<String>],
    options: &Options,
) -> Result<Score> {
    check_counts(hypotheses.len(), references)?;
    let options = Options { lowercase: options.lowercase || metric == Metric::Ter, ..*options };
    let segments = hypotheses.par_iter().enumerate().map(|(line, hypothesis)| Segment {
        hypothesis: prepare(hypothesis.as_ref(), &options),
        references: references.iter().map(|set| prepare(&set[line], &options)).collect(),
    });
    let score = match metric {
        Metric::Bleu => score_of_sum(segments.map(|text| Bleu::of(&text, options.tokenizer))),
        Metric::Chrf => score_of_sum(segments.map(|text| Chrf::of(&text))),
        Metric::ChrfPlusPlus => score_of_sum(segments.map(|text| Chrf::with_words(&text))),
        Metric::Ter => score_of_sum(segments.map(|text| Ter::of(&text))),
    };
    Ok(Score { score, signature: signature(metric, references.len(), &options) })
}

fn check_counts(lines: usize, references: &[Vec<String>]) -> Result<()> {
    let cause = if references.is_empty() {
        "scoring needs at least one reference".into()
    } else if let Some(index) = references.iter().position(|set| set.len() != lines) {
        let found = references[index].len();
        format!("the line counts differ: {lines} in the hypotheses, {found} in reference {}", index + 1)
    } else if lines == 0 {
        "there are no lines to score".into()
    } else {
        return Ok(());
    };
    Err(Error::Invalid(cause))
}

/// Counts in parallel but adds in order, so that no digit depends on the number of threads.
fn score_of_sum<S: Statistics>(segments: impl ParallelIterator<Item = S>) -> f64 {
    let mut sum = S::default();
    for statistics in segments.collect::<Vec<S>>() {
        sum.add(&statistics);
    }
    sum.score()
}

/// sacreBLEU's keys in sacreBLEU's order, then `unicode`, which it lacks, and our own version.
fn signature(metric: Metric, reference_sets: usize, options: &Options) -> String {
    let settings = match metric {
        Metric::Bleu => format!("eff:no|tok:{}|smooth:exp", options.tokenizer),
        Metric::Chrf => format!("eff:yes|nc:{CHARACTER_ORDERS}|nw:0|space:no"),
        Metric::ChrfPlusPlus => format!("eff:yes|nc:{CHARACTER_ORDERS}|nw:{WORD_ORDERS}|space:no"),
        Metric::Ter => "tok:tercom|norm:no|punct:yes|asian:no".into(),
    };
    let case = if options.lowercase { "lc" } else { "mixed" };
    let unicode = if options.normalize { "nfc" } else { "raw" };
    let version = env!("CARGO_PKG_VERSION");
    format!("nrefs:{reference_sets}|case:{case}|{settings}|unicode:{unicode}|version:atumpan-{version}")
}
