//! The ways to translate each span of a sentence, and a guess at the score of the words still to come.

use std::ops::Range;
use std::sync::Arc;

use super::coverage::Coverage;
use crate::language_model::{LanguageModel, State};
use crate::phrase::bitext::MAX_PHRASE;
use crate::phrase::features::{DISTORTION, FOLLOWED, FOLLOWING, Features, LANGUAGE_MODEL, Orientation, dot};
use crate::phrase::table::Entry;

/// The most translations of a span that the search tries.
const TABLE_LIMIT: usize = 20;

/// The table's entries for a sentence, by first word and then by length from 1. Every single word has one.
pub type Entries = Vec<Vec<Arc<[Entry]>>>;

/// One way to translate one span.
#[derive(Debug)]
pub struct Choice<'a> {
    pub span: Range<usize>,
    pub entry: &'a Entry,
    /// The entry's weighted features.
    pub score: f32,
    /// The same, with what the language model says of the phrase by itself.
    pub estimate: f32,
}

impl Choice<'_> {
    /// The features that come of putting this after `previous`.
    pub fn joining(&self, previous: Option<&Choice>) -> [(usize, f32); 3] {
        let before = previous.map_or(0..0, |previous| previous.span.clone());
        let orientation = Orientation::of(&before, &self.span) as usize;
        [
            (DISTORTION, self.span.start.abs_diff(before.end) as f32),
            (FOLLOWING + orientation, self.entry.log_orientations[0][orientation]),
            (
                FOLLOWED + orientation,
                previous.map_or(0.0, |previous| previous.entry.log_orientations[1][orientation]),
            ),
        ]
    }
}

pub struct Chart<'a> {
    /// By first word and length, best first.
    choices: Vec<Vec<Vec<Choice<'a>>>>,
    /// The best sum of estimates that covers a span: by first word and length, and from each word to the end.
    best_span: Vec<[f32; MAX_PHRASE + 1]>,
    best_rest: Vec<f32>,
}

impl<'a> Chart<'a> {
    pub fn new(entries: &'a Entries, language_model: &LanguageModel, weights: &Features) -> Self {
        let ranked = |span: Range<usize>, entries: &'a [Entry]| {
            let mut choices = Vec::from_iter(entries.iter().map(|entry| {
                let (score, alone) = (
                    dot(weights, &entry.features),
                    language_model.advance(State::NO_CONTEXT, &entry.target).0,
                );
                Choice {
                    span: span.clone(),
                    entry,
                    score,
                    estimate: score + weights[LANGUAGE_MODEL] * alone as f32,
                }
            }));
            choices.sort_by(|a, b| b.estimate.total_cmp(&a.estimate));
            choices.truncate(TABLE_LIMIT);
            choices
        };
        let from = |start: usize| {
            (start + 1..).zip(&entries[start]).map(|(end, entries)| ranked(start..end, entries)).collect()
        };
        let choices: Vec<Vec<_>> = (0..entries.len()).map(from).collect();

        let mut empty = [f32::NEG_INFINITY; MAX_PHRASE + 1];
        empty[0] = 0.0;
        let (mut best_span, mut best_rest) = (vec![empty; choices.len() + 1], vec![0.0; choices.len() + 1]);
        for start in (0..choices.len()).rev() {
            best_rest[start] = f32::NEG_INFINITY;
            for Choice { span, estimate, .. } in choices[start].iter().filter_map(|ranked| ranked.first()) {
                best_rest[start] = best_rest[start].max(estimate + best_rest[span.end]);
                for length in span.len()..=MAX_PHRASE {
                    let then = best_span[span.end][length - span.len()];
                    best_span[start][length] = best_span[start][length].max(estimate + then);
                }
            }
        }
        Self { choices, best_span, best_rest }
    }

    pub fn words(&self) -> usize {
        self.choices.len()
    }

    /// Best first. Past the sentence's end there are none.
    pub fn choices(&self, span: Range<usize>) -> &[Choice<'a>] {
        self.choices
            .get(span.start)
            .and_then(|by_length| by_length.get(span.len() - 1))
            .map_or(&[], Vec::as_slice)
    }

    /// The future score. Without it, a hypothesis that took the easy words first would push out the others.
    pub fn future(&self, coverage: Coverage) -> f32 {
        let gaps = coverage.gaps().map(|gap| self.best_span[gap.start][gap.len()]);
        gaps.sum::<f32>() + self.best_rest[coverage.frontier()]
    }
}
