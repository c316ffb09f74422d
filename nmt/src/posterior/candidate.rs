//! The texts among which the equations choose.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Over;
use crate::language_model::Likelihood;
use crate::search::Hypothesis;

/// A text that a search has found, with all that is known of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    /// T.
    pub text: String,
    /// Of the best hypothesis that spells it.
    pub tokens: Vec<u32>,
    /// By the model that wrote it. In a cascade, [`paths`](Self::paths) count instead.
    pub log_probability: f64,
    /// How many hypotheses spell it. Of samples, that estimates its probability.
    pub count: usize,
    /// In a cascade, each v that leads to it. Otherwise none.
    pub paths: Vec<Path>,
    /// P(X|T), by a reverse model.
    pub reverse: Option<Likelihood>,
    /// P(T), by a language model.
    pub language_model: Option<Likelihood>,
}

/// One way from the source X to a target T.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Path {
    /// v.
    pub via: String,
    /// The first model's tokens for it.
    #[serde(skip)]
    pub tokens: Vec<u32>,
    /// log P(v|X).
    pub first: f64,
    /// log P(T|v).
    pub second: f64,
}

/// One candidate for each text that the hypotheses spell, in their order.
///
/// Subwords can spell a text in several ways. To `pool` them is (12) with the segmentation as v, where P(T|v) is
/// 1 or 0: their probabilities add up. Otherwise the first stands for all.
pub fn spell(hypotheses: &[Hypothesis], pool: bool, text_of: impl Fn(&[u32]) -> String) -> Vec<Candidate> {
    // Samples can be equal, and a segmentation's probability counts once.
    let mut seen = FxHashSet::default();
    let spelled = hypotheses.iter().map(|Hypothesis { tokens, log_probability }| Candidate {
        text: text_of(tokens),
        tokens: tokens.clone(),
        log_probability: if seen.insert(tokens) { *log_probability } else { f64::NEG_INFINITY },
        count: 1,
        ..Candidate::default()
    });
    merge_equal_texts(spelled, |first, later| {
        if pool {
            first.log_probability = Over::Sum.of([first.log_probability, later.log_probability]);
        }
    })
}

/// The targets that `second` finds from each of the `intermediates`, each with all the paths to it.
pub fn cascade(
    intermediates: &[Candidate],
    mut second: impl FnMut(&str) -> Vec<Candidate>,
) -> Vec<Candidate> {
    let targets = intermediates.iter().flat_map(|v| {
        second(&v.text).into_iter().map(move |target| {
            let (via, tokens) = (v.text.clone(), v.tokens.clone());
            let path = Path { via, tokens, first: v.log_probability, second: target.log_probability };
            Candidate { paths: vec![path], count: v.count * target.count, ..target }
        })
    });
    merge_equal_texts(targets, |first, later| first.paths.extend(later.paths))
}

fn merge_equal_texts(
    candidates: impl Iterator<Item = Candidate>,
    merge: impl Fn(&mut Candidate, Candidate),
) -> Vec<Candidate> {
    let (mut places, mut merged) = (FxHashMap::default(), Vec::<Candidate>::new());
    for candidate in candidates {
        let place = *places.entry(candidate.text.clone()).or_insert(merged.len());
        match merged.get_mut(place) {
            None => merged.push(candidate),
            Some(first) => {
                first.count += candidate.count;
                merge(first, candidate);
            }
        }
    }
    merged
}
