//! What a metric counts in each line. A corpus is scored from the sum of its lines' counts, which differs from
//! the mean of their scores. Once the lines are counted, any selection of them is quick to score.

use bytemuck::{Pod, cast_slice};
use rayon::prelude::*;

use super::bleu::Bleu;
use super::chrf::{CHARACTER_ORDERS, Chrf, WORD_ORDERS};
use super::segment::{Segment, prepare};
use super::ter::Ter;
use super::words::Words;
use super::{Metric, Options};

/// A metric's counts: a struct of nothing but `f64`s, so that all metrics can be added up as rows of numbers.
pub(super) trait Statistics: Pod + Default {
    fn score(&self) -> f64;

    /// Only the reference that scores best counts; the first wins a tie.
    fn best(by_reference: impl Iterator<Item = Self>) -> Self {
        by_reference
            .reduce(|best, next| if next.score() > best.score() { next } else { best })
            .unwrap_or_default()
    }

    fn numbers(self) -> Vec<f64> {
        cast_slice(&[self]).to_vec()
    }

    fn from_numbers(numbers: &[f64]) -> Self {
        cast_slice(numbers)[0]
    }
}

/// One metric's counts for each line of a corpus.
pub struct Tally {
    metric: Metric,
    lines: Vec<Vec<f64>>,
    /// See [`Score::signature`](super::Score::signature).
    pub signature: String,
}

impl Tally {
    /// There is at least one hypothesis, and `references` has at least one line for each.
    pub fn new(
        metric: Metric,
        hypotheses: &[impl AsRef<str> + Sync],
        references: &[Vec<impl AsRef<str> + Sync>],
        options: &Options,
    ) -> Self {
        let options = Options { lowercase: options.lowercase || metric == Metric::Ter, ..*options };
        let segments = hypotheses.par_iter().zip_eq(references).map(|(hypothesis, references)| Segment {
            hypothesis: prepare(hypothesis.as_ref(), &options),
            references: references.iter().map(|line| prepare(line.as_ref(), &options)).collect(),
        });
        let lines = segments.map(|text| match metric {
            Metric::Bleu => Bleu::of(&text, options.tokenizer).numbers(),
            Metric::Chrf => Chrf::of(&text).numbers(),
            Metric::ChrfPlusPlus => Chrf::with_words(&text).numbers(),
            Metric::Ter => Ter::of(&text).numbers(),
            Metric::Precision | Metric::Recall | Metric::F1 => Words::of(&text, options.tokenizer).numbers(),
        });
        let is_even = references.iter().all(|lines| lines.len() == references[0].len());
        let sets = if is_even { references[0].len().to_string() } else { "var".into() };
        Self { metric, lines: lines.collect(), signature: signature(metric, &sets, &options) }
    }

    /// The counts of one line.
    pub fn line(&self, index: usize) -> &[f64] {
        &self.lines[index]
    }

    /// The score of these lines, in which one may come several times.
    pub fn score(&self, lines: impl IntoIterator<Item = usize>) -> f64 {
        self.score_of(lines.into_iter().map(|index| self.line(index)))
    }

    /// The score of the sum of some counts, which may come from other tallies of this metric. They are added in
    /// order, so that no digit depends on the number of threads.
    pub fn score_of<'a>(&self, counts: impl IntoIterator<Item = &'a [f64]>) -> f64 {
        let mut sum = vec![0.0; self.lines[0].len()];
        for counts in counts {
            sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        match self.metric {
            Metric::Bleu => Bleu::from_numbers(&sum).score(),
            Metric::Chrf | Metric::ChrfPlusPlus => Chrf::from_numbers(&sum).score(),
            Metric::Ter => Ter::from_numbers(&sum).score(),
            Metric::Precision => Words::from_numbers(&sum).precision(),
            Metric::Recall => Words::from_numbers(&sum).recall(),
            Metric::F1 => Words::from_numbers(&sum).score(),
        }
    }
}

/// sacreBLEU's keys in sacreBLEU's order, then `unicode`, which it lacks, and our own version.
fn signature(metric: Metric, reference_sets: &str, options: &Options) -> String {
    let settings = match metric {
        Metric::Bleu => format!("eff:no|tok:{}|smooth:exp", options.tokenizer),
        Metric::Chrf => format!("eff:yes|nc:{CHARACTER_ORDERS}|nw:0|space:no"),
        Metric::ChrfPlusPlus => format!("eff:yes|nc:{CHARACTER_ORDERS}|nw:{WORD_ORDERS}|space:no"),
        Metric::Ter => "tok:tercom|norm:no|punct:yes|asian:no".into(),
        Metric::Precision | Metric::Recall | Metric::F1 => format!("tok:{}", options.tokenizer),
    };
    let case = if options.lowercase { "lc" } else { "mixed" };
    let unicode = if options.normalize { "nfc" } else { "raw" };
    let version = env!("CARGO_PKG_VERSION");
    format!("nrefs:{reference_sets}|case:{case}|{settings}|unicode:{unicode}|version:atumpan-{version}")
}
