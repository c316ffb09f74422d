//! BLEU, chrF, chrF++ and TER, equal to the values of sacreBLEU 2.6.0; and the precision, recall and F1 of words.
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
mod tally;
mod ter;
#[cfg(test)]
mod tests;
mod tokenize_13a;
mod words;

use serde::Serialize;

use crate::{Error, Result};
pub use options::{BleuTokenizer, Metric, Options};
use tally::Statistics;
pub(crate) use tally::Tally;

/// The score of a corpus, and how it was reached.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// From 0 to 100, unrounded. TER can pass 100.
    pub score: f64,
    /// The settings, as `key:value|key:value`. Scores are comparable only under the same settings.
    pub signature: String,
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
    let of_line = |line: usize| Vec::from_iter(references.iter().map(|set| set[line].as_str()));
    let references = Vec::from_iter((0..hypotheses.len()).map(of_line));
    let tally = Tally::new(metric, hypotheses, &references, options);
    Ok(Score { score: tally.score(0..hypotheses.len()), signature: tally.signature })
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
