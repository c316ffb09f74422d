//! The results of `nmt evaluate`, as tables or as JSON.

use atumpan_nmt::Result;
use atumpan_nmt::data::SeenSentences;
use atumpan_nmt::evaluation::{Evaluation, LengthClass, Measure, Settings, TestSet};
use atumpan_nmt::text::Pair;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::output::{print, print_table};

/// The shares of the test's pairs, from 0 to 1, whose source or target was in a model's training.
#[derive(Clone, Copy, Serialize)]
pub struct Seen {
    sources: f64,
    targets: f64,
}

impl Seen {
    pub fn share(training: &SeenSentences, pairs: &[Pair]) -> Self {
        let [sources, targets] = training.shares(pairs);
        Self { sources, targets }
    }
}

/// The first three have an element for each system.
pub struct Report {
    pub names: Vec<String>,
    pub seen: Vec<Option<Seen>>,
    pub evaluations: Vec<Evaluation>,
    pub pairs: usize,
    pub test: TestSet,
    pub settings: Settings,
}

impl Report {
    pub fn json(&self) -> Value {
        let measure = |Measure { metric, score, signature, against_first }: &Measure| {
            let fields = json!({ "score": score.value, "interval": score.interval, "signature": signature, "against_first": against_first });
            (metric.to_string(), fields)
        };
        let class = |LengthClass { words, lines, scores }: &LengthClass| {
            let scores = self
                .settings
                .metrics
                .iter()
                .zip(scores)
                .map(|(metric, score)| (metric.to_string(), json!(score)));
            let most = Some(*words.end()).filter(|&most| most < usize::MAX);
            json!({ "words": [words.start(), most], "lines": lines, "scores": Map::from_iter(scores) })
        };
        let systems =
            self.names.iter().zip(&self.seen).zip(&self.evaluations).map(|((name, seen), evaluation)| {
                json!({
                    "name": name,
                    "scores": Map::from_iter(evaluation.measures.iter().map(measure)),
                    "by_length": Vec::from_iter(evaluation.by_length.iter().map(class)),
                    "seen_in_training": seen,
                })
            });
        json!({
            "pairs": self.pairs,
            "lines": self.test.sources().len(),
            "groups": self.test.independent_groups(),
            "lowercase_words": self.settings.lowercase_words,
            "resamples": self.settings.resampling.draws,
            "systems": Vec::from_iter(systems),
        })
    }

    pub fn print(&self) -> Result<()> {
        let (lines, groups) = (self.test.sources().len(), self.test.independent_groups());
        let text = if self.settings.lowercase_words { "as lower-cased words" } else { "as written" };
        print(format_args!(
            "{} pairs, scored {text} in {lines} lines and {groups} independent groups",
            self.pairs
        ))?;
        let metrics = || self.settings.metrics.iter().enumerate();

        let scores = metrics().map(|(index, metric)| {
            self.row(metric, |system| self.evaluations[system].measures[index].score.to_string())
        });
        let seen = |label, share: fn(Seen) -> f64| {
            self.row(label, |system| {
                self.seen[system].map_or("unknown".into(), |seen| format!("{:.1}%", 100.0 * share(seen)))
            })
        };
        let seen = [
            seen("sources seen in training", |seen| seen.sources),
            seen("targets seen in training", |seen| seen.targets),
        ];
        self.table("score [95% interval]", 0, scores.chain(seen))?;

        if self.names.len() > 1 {
            let comparison = |index: usize, system: usize| {
                let found = self.evaluations[system].measures[index].against_first;
                found.map_or(String::new(), |found| format!("{:+} p={:.4}", found.difference, found.p_value))
            };
            let rows = metrics().map(|(index, metric)| self.row(metric, |system| comparison(index, system)));
            self.table(&format!("against {}", self.names[0]), 1, rows)?;
        }

        let classes = self.evaluations[0].by_length.iter().enumerate().map(
            |(index, LengthClass { words, lines, .. })| {
                let most = if *words.end() == usize::MAX {
                    " or more".into()
                } else {
                    format!(" to {}", words.end())
                };
                let label = format!("{}{most} ({lines} lines)", words.start());
                self.row(label, |system| {
                    format!("{:.2}", self.evaluations[system].by_length[index].scores[0])
                })
            },
        );
        self.table(&format!("{} by source words", self.settings.metrics[0]), 0, classes)?;

        print("")?;
        self.evaluations[0]
            .measures
            .iter()
            .try_for_each(|measure| print(format_args!("{:<9}  {}", measure.metric, measure.signature)))
    }

    /// A label, and a cell for each system.
    fn row(&self, label: impl ToString, cell: impl Fn(usize) -> String) -> Vec<String> {
        [label.to_string()].into_iter().chain((0..self.names.len()).map(cell)).collect()
    }

    /// Prints the columns of the systems from `first` on.
    fn table(&self, title: &str, first: usize, rows: impl Iterator<Item = Vec<String>>) -> Result<()> {
        let shown = |row: Vec<String>| [&row[..1], &row[1 + first..]].concat();
        print("")?;
        print_table(shown(self.row(title, |system| self.names[system].clone())), rows.map(shown).collect())
    }
}
