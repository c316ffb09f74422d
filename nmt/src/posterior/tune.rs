//! Choosing the weights on validation pairs. The models run once, and the search re-ranks what they found.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::{Candidate, TermWeights, search_weights};
use crate::metrics::{Metric, Options, Tally};
use crate::text::{Pair, plain_spaces};
use crate::{Decoding, Error, Result, Translator};

/// What tuning tries to improve.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// TER is lowered, and any other raised.
    pub metric: Metric,
    /// How it is computed.
    pub options: Options,
}

impl Default for Goal {
    fn default() -> Self {
        Self { metric: Metric::Bleu, options: Options::default() }
    }
}

/// What tuning has found. The scores are of the pairs that it was tuned on, so they flatter it a little.
#[derive(Clone, Debug, PartialEq)]
pub struct Tuned {
    /// The settings that it was given, with the best length penalty, λ and weights.
    pub decoding: Decoding,
    /// The pairs that it used. It leaves out those whose source is blank, or would be translated in pieces.
    pub pairs: usize,
    /// The score by the direct term alone, with the given length penalty and λ.
    pub before: f64,
    /// The same, once the length penalty is tuned. What this gains is not owed to any other model.
    pub length_only: f64,
    /// The score with everything tuned.
    pub after: f64,
}

/// A setting that can be tuned, and the values to try.
type Knob = (fn(&mut Decoding) -> &mut f64, RangeInclusive<f64>);

const LENGTH_PENALTY: Knob = (|decoding| &mut decoding.length_penalty, 0.0..=2.5);
const LAMBDA: Knob = (|decoding| &mut decoding.posterior.lambda, 0.0..=3.0);
const REVERSE: Knob = (|decoding| &mut decoding.posterior.weights.reverse, 0.0..=5.0);
const LANGUAGE_MODEL: Knob = (|decoding| &mut decoding.posterior.weights.language_model, 0.0..=1.5);

impl Translator {
    /// Finds the length penalty, and the λ and weights of the models that it has, which serve `pairs` best.
    /// They should be pairs that no model was trained on. Nothing is stored: [`Tuning`](super::Tuning) does that.
    pub fn tune(&self, pairs: &[Pair], decoding: &Decoding, goal: &Goal) -> Result<Tuned> {
        decoding.check()?;
        self.neural_for("tuning")?;
        if decoding.mbr {
            return Err(Error::Invalid("minimum Bayes risk has no weights to tune; tune without it".into()));
        }
        let lists = Lists::new(self, pairs, decoding, goal)?;
        let mut direct = decoding.clone();
        direct.posterior.weights = TermWeights { direct: 1.0, reverse: 0.0, language_model: 0.0 };
        let length_only = lists.best(&direct, &[LENGTH_PENALTY]);

        let (models, mut knobs) = (&self.companions, vec![LENGTH_PENALTY]);
        knobs.extend(models.second.as_ref().map(|_| LAMBDA));
        knobs.extend(models.reverse.as_ref().map(|_| REVERSE));
        knobs.extend(models.language_model.as_ref().map(|_| LANGUAGE_MODEL));
        let decoding = if models.rerank() { lists.best(&length_only, &knobs) } else { length_only.clone() };
        let [before, length_only, after] = [&direct, &length_only, &decoding].map(|tried| lists.score(tried));
        Ok(Tuned { decoding, pairs: lists.rows.len(), before, length_only, after })
    }
}

/// The candidates for each validation pair, with their terms and what the metric counts in them.
struct Lists {
    /// For each different source.
    candidates: Vec<Vec<Candidate>>,
    /// For each pair, the place of its source, and the line of `tally` that has its first candidate.
    rows: Vec<(usize, usize)>,
    tally: Tally,
    lower_is_better: bool,
}

impl Lists {
    fn new(translator: &Translator, pairs: &[Pair], decoding: &Decoding, goal: &Goal) -> Result<Self> {
        let lines = Vec::from_iter(pairs.iter().map(|pair| plain_spaces(&pair.source)));
        // A source with several targets is decoded once.
        let (mut places, mut sources, mut used) = (FxHashMap::default(), Vec::new(), Vec::new());
        for (pieces, pair) in translator.pieces(&lines)?.into_iter().zip(pairs) {
            if let [source] = pieces[..] {
                let place = *places.entry(source).or_insert(sources.len());
                sources.extend((place == sources.len()).then_some(source));
                used.push((place, translator.writing().target(&pair.target)));
            }
        }
        if used.is_empty() {
            return Err(Error::Invalid(
                "no validation pair has a source that the model translates whole".into(),
            ));
        }
        let candidates = translator.candidates(&sources, decoding, &|_| ())?;

        let (mut rows, mut texts, mut references) = (Vec::new(), Vec::new(), Vec::new());
        for (place, target) in &used {
            rows.push((*place, texts.len()));
            // Treated as the references are, `<UNK>` is one wrong word and not three.
            texts.extend(candidates[*place].iter().map(|found| translator.writing().target(&found.text)));
            references.resize(texts.len(), vec![&**target]);
        }
        let tally = Tally::new(goal.metric, &texts, &references, &goal.options);
        Ok(Self { candidates, rows, tally, lower_is_better: goal.metric == Metric::Ter })
    }

    /// The metric of the translations that these settings choose.
    fn score(&self, Decoding { posterior, length_penalty, .. }: &Decoding) -> f64 {
        let best = |candidates: &Vec<Candidate>| {
            let scores = candidates.iter().map(|candidate| posterior.score(candidate, *length_penalty));
            scores.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(rank, _)| rank)
        };
        let chosen = Vec::from_iter(self.candidates.iter().map(best));
        self.tally.score(self.rows.iter().map(|&(place, first)| first + chosen[place]))
    }

    /// `start`, with the best values of these knobs.
    fn best(&self, start: &Decoding, knobs: &[Knob]) -> Decoding {
        let turned = |values: &[f64]| {
            let mut decoding = start.clone();
            knobs.iter().zip(values).for_each(|((field, _), &value)| *field(&mut decoding) = value);
            decoding
        };
        let (values, ranges): (Vec<_>, Vec<_>) =
            knobs.iter().map(|(field, range)| (*field(&mut start.clone()), range.clone())).unzip();
        let sign = if self.lower_is_better { -1.0 } else { 1.0 };
        turned(&search_weights(&values, &ranges, |values| sign * self.score(&turned(values))))
    }
}
