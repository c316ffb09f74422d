//! Scores with confidence intervals, by sentence length, and beside a baseline's.
//!
//! ```
//! use atumpan_nmt::evaluation::{Settings, TestSet, evaluate};
//! use atumpan_nmt::metrics::Metric;
//! use atumpan_nmt::text::Pair;
//!
//! let test = TestSet::new(&[Pair::new("one two", "baako mmienu"), Pair::new("three four", "mmiɛnsa nan")]);
//! let systems = [["baako", "nan"], ["baako mmienu", "nan"]].map(|lines| lines.map(String::from));
//! let results = evaluate(&test, &systems, &Settings::default())?;
//! let recall = results[1].of(Metric::Recall).unwrap();
//! assert_eq!((recall.score.value, recall.against_first.unwrap().difference.value), (75.0, 25.0));
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```

mod resampling;
mod test_set;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub use resampling::{Estimate, Resampling};
pub use test_set::TestSet;

use crate::error::require;
use crate::metrics::{Metric, Options, Tally};
use crate::text::lowercase_words;
use crate::{Decoding, Error, Result, Translator};

/// The classes of length, in words of the source.
const LENGTHS: [RangeInclusive<usize>; 6] = [0..=9, 10..=19, 20..=29, 30..=39, 40..=49, 50..=usize::MAX];

/// What to measure, and how.
#[derive(Clone, Debug)]
pub struct Settings {
    /// By default, all.
    pub metrics: Vec<Metric>,
    /// How the metrics prepare text.
    pub options: Options,
    /// First turn translations and references alike into [`lowercase_words`]. The signatures say so.
    pub lowercase_words: bool,
    /// For intervals and p-values.
    pub resampling: Resampling,
}

impl Default for Settings {
    fn default() -> Self {
        let (options, resampling) = Default::default();
        Self { metrics: Metric::ALL.into(), options, lowercase_words: false, resampling }
    }
}

impl Settings {
    /// Names the first impossible setting.
    pub fn check(&self) -> Result<()> {
        require("the number of resamples", self.resampling.draws, 100..=1_000_000)
    }

    /// Counts `metric` in each line.
    fn tally(&self, metric: Metric, hypotheses: &[String], test: &TestSet) -> Tally {
        if !self.lowercase_words {
            return Tally::new(metric, hypotheses, test.references(), &self.options);
        }
        let treat = |lines: &[String]| Vec::from_iter(lines.iter().map(|line| lowercase_words(line)));
        let references = Vec::from_iter(test.references().iter().map(|lines| treat(lines)));
        let options = Options { lowercase: true, ..self.options };
        let mut tally = Tally::new(metric, &treat(hypotheses), &references, &options);
        tally.signature += "|text:lowercase-words";
        tally
    }
}

/// How one system did.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// One for each metric of the settings.
    pub measures: Vec<Measure>,
    /// The classes of length that have lines, shortest first.
    pub by_length: Vec<LengthClass>,
}

impl Evaluation {
    /// The measure by this metric, if it was asked for.
    pub fn of(&self, metric: Metric) -> Option<&Measure> {
        self.measures.iter().find(|measure| measure.metric == metric)
    }
}

/// One system by one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    /// Which.
    pub metric: Metric,
    /// From 0 to 100. TER can pass 100.
    pub score: Estimate,
    /// See [`Score::signature`](crate::metrics::Score::signature).
    pub signature: String,
    /// For every system but the first.
    pub against_first: Option<Comparison>,
}

/// Two systems on the same lines.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Comparison {
    /// This system's score less the other's.
    pub difference: Estimate,
    /// The chance of so large a difference, either way, between systems that are equally good.
    pub p_value: f64,
}

/// The lines whose sources are of like length.
#[derive(Clone, Debug, PartialEq)]
pub struct LengthClass {
    /// The words of a source. The last class ends at `usize::MAX`.
    pub words: RangeInclusive<usize>,
    /// How many lines.
    pub lines: usize,
    /// One for each metric of the settings.
    pub scores: Vec<f64>,
}

/// The best translation of each different source. A test set may have one source several times.
pub fn best_of_each<'a>(
    translator: &Translator,
    sources: impl IntoIterator<Item = &'a String>,
    decoding: &Decoding,
) -> Result<BTreeMap<String, String>> {
    let sources = Vec::from_iter(BTreeSet::from_iter(sources));
    let best =
        translator.translate_all(&sources, decoding)?.into_iter().map(|mut all| all.swap_remove(0).text);
    Ok(sources.into_iter().cloned().zip(best).collect())
}

/// Evaluates each system's translations of [`TestSet::sources`], and compares the later systems with the first.
pub fn evaluate(
    test: &TestSet,
    systems: &[impl AsRef<[String]>],
    settings: &Settings,
) -> Result<Vec<Evaluation>> {
    settings.check()?;
    let lines = test.sources().len();
    if lines == 0 {
        return Err(Error::Invalid("there are no lines to score".into()));
    }
    if let Some(odd) = systems.iter().position(|system| system.as_ref().len() != lines) {
        let (number, found) = (odd + 1, systems[odd].as_ref().len());
        return Err(Error::Invalid(format!("system {number} has {found} translations for {lines} sources")));
    }
    let tallies = Vec::from_iter(systems.iter().map(|system| {
        Vec::from_iter(settings.metrics.iter().map(|&metric| settings.tally(metric, system.as_ref(), test)))
    }));
    let evaluation = |(system, own): (usize, &Vec<Tally>)| {
        let measures =
            settings.metrics.iter().zip(own).zip(&tallies[0]).map(|((&metric, tally), first)| Measure {
                metric,
                score: settings.resampling.estimate(&test.groups, |lines| tally.score(lines.iter().copied())),
                signature: tally.signature.clone(),
                against_first: (system > 0).then(|| compare([tally, first], test, &settings.resampling)),
            });
        Evaluation { measures: measures.collect(), by_length: by_length(own, test) }
    };
    Ok(tallies.iter().enumerate().map(evaluation).collect())
}

fn compare(tallies: [&Tally; 2], test: &TestSet, resampling: &Resampling) -> Comparison {
    let difference = resampling.estimate(&test.groups, |lines| {
        let [ours, theirs] = tallies.map(|tally| tally.score(lines.iter().copied()));
        ours - theirs
    });
    let p_value = resampling.p_value(&test.groups, |lines| {
        let [ours, theirs] = [0, 1].map(|side| {
            let counts =
                lines.iter().map(|&(line, is_swapped)| tallies[side ^ usize::from(is_swapped)].line(line));
            tallies[side].score_of(counts)
        });
        ours - theirs
    });
    Comparison { difference, p_value }
}

fn by_length(tallies: &[Tally], test: &TestSet) -> Vec<LengthClass> {
    let lengths = Vec::from_iter(test.sources().iter().map(|source| source.split_whitespace().count()));
    let class = |words: RangeInclusive<usize>| {
        let lines = Vec::from_iter((0..lengths.len()).filter(|&line| words.contains(&lengths[line])));
        let scores = tallies.iter().map(|tally| tally.score(lines.iter().copied())).collect();
        LengthClass { words, lines: lines.len(), scores }
    };
    LENGTHS.into_iter().map(class).filter(|class| class.lines > 0).collect()
}
