//! The stack decoder (Koehn, 2004). A translation grows from left to right, by a phrase that may come from
//! anywhere near in the source. Stack `n` holds the best hypotheses that have translated `n` words.

mod chart;
mod coverage;
mod n_best;

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::bitext::MAX_PHRASE;
use super::features::{DISTORTION, Features, LANGUAGE_MODEL};
use crate::language_model::{END, LanguageModel, State};
pub use chart::{Chart, Choice, Entries};
use coverage::Coverage;
pub(super) use coverage::DISTORTION_LIMIT;

/// For each place in a stack, this many extensions are scored with the language model, which is the slow part.
const TRIES_PER_PLACE: usize = 8;

/// The start of a translation.
struct Hypothesis<'a> {
    /// The hypothesis that this extends, and the phrase that it adds. The empty one has none.
    step: Option<(usize, &'a Choice<'a>)>,
    coverage: Coverage,
    state: State,
    /// ln P of the tokens that this step adds.
    log_probability: f32,
    score: f32,
    future: f32,
    /// Worse hypotheses that every continuation would treat alike. Only n-best lists need them.
    rivals: Vec<usize>,
}

/// A hypothesis with the choices for a span that it has yet to try, best first.
struct Extension<'a> {
    hypothesis: usize,
    choices: &'a [Choice<'a>],
    coverage: Coverage,
    future: f32,
}

/// An item of a heap that gives the highest score first.
struct Ranked<T>(f32, T);

/// The hypotheses of one sentence.
pub struct Search<'a> {
    chart: &'a Chart<'a>,
    language_model: &'a LanguageModel,
    weights: &'a Features,
    hypotheses: Vec<Hypothesis<'a>>,
    stacks: Vec<Vec<usize>>,
}

impl<'a> Search<'a> {
    /// Fills the stacks, with up to `stack_size` hypotheses in each.
    pub fn run(
        chart: &'a Chart<'a>,
        language_model: &'a LanguageModel,
        weights: &'a Features,
        stack_size: usize,
    ) -> Self {
        let empty = Hypothesis {
            step: None,
            coverage: Coverage::default(),
            state: language_model.start(),
            log_probability: 0.0,
            score: 0.0,
            future: 0.0,
            rivals: Vec::new(),
        };
        let mut search =
            Self { chart, language_model, weights, hypotheses: vec![empty], stacks: vec![vec![0]] };
        (0..chart.words()).for_each(|_| search.fill_next_stack(stack_size));
        search
    }

    fn fill_next_stack(&mut self, size: usize) {
        let mut waiting = BinaryHeap::from(self.extensions());
        // Hypotheses that agree in all that the future depends on are recombined.
        let (mut alike, mut places) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
        for _ in 0..size * TRIES_PER_PLACE {
            let Some(Ranked(_, extension)) = waiting.pop() else { break };
            let hypothesis = self.extended(&extension);
            let key = (hypothesis.coverage, hypothesis.state, extension.choices.as_ptr());
            let place = *places.entry(key).or_insert(alike.len());
            alike.resize(alike.len().max(place + 1), Vec::new());
            alike[place].push(self.hypotheses.len());
            self.hypotheses.push(hypothesis);
            waiting.extend(self.ranked(Extension { choices: &extension.choices[1..], ..extension }));
        }

        let promise = |index: usize| self.hypotheses[index].score + self.hypotheses[index].future;
        alike.iter_mut().for_each(|rivals| rivals.sort_by(|&a, &b| promise(b).total_cmp(&promise(a))));
        alike.sort_by(|a, b| promise(b[0]).total_cmp(&promise(a[0])));
        let keep_best = |mut rivals: Vec<usize>| {
            let best = rivals.remove(0);
            self.hypotheses[best].rivals = rivals;
            best
        };
        let stack = alike.into_iter().take(size).map(keep_best).collect();
        self.stacks.push(stack);
    }

    /// Every way into the next stack: a hypothesis of an earlier one, and a span as long as the difference.
    fn extensions(&self) -> Vec<Ranked<Extension<'a>>> {
        let mut extensions = Vec::new();
        for (length, stack) in (1..=MAX_PHRASE).zip(self.stacks.iter().rev()) {
            for &hypothesis in stack {
                let Hypothesis { step, coverage, .. } = self.hypotheses[hypothesis];
                let end = step.map_or(0, |(_, choice)| choice.span.end);
                for span in (coverage.first_gap..).take(DISTORTION_LIMIT).map(|start| start..start + length) {
                    let choices = self.chart.choices(span.clone());
                    if !choices.is_empty()
                        && let Some(coverage) = coverage.with(span.clone(), end)
                    {
                        // A gap that is left behind is sure to cost a jump.
                        let jump_back = span.end.saturating_sub(coverage.first_gap) as f32;
                        let future = self.chart.future(coverage) + self.weights[DISTORTION] * jump_back;
                        extensions.extend(self.ranked(Extension { hypothesis, choices, coverage, future }));
                    }
                }
            }
        }
        extensions
    }

    /// By what its first choice promises, without asking the language model. `None` if it has no choices left.
    fn ranked(&self, extension: Extension<'a>) -> Option<Ranked<Extension<'a>>> {
        let choice = extension.choices.first()?;
        Some(Ranked(
            self.joined(extension.hypothesis, choice) + choice.estimate + extension.future,
            extension,
        ))
    }

    /// The hypothesis with the extension's first choice added.
    fn extended(
        &self,
        &Extension { hypothesis, choices, coverage, future }: &Extension<'a>,
    ) -> Hypothesis<'a> {
        let choice = &choices[0];
        let (sum, state) =
            self.language_model.advance(self.hypotheses[hypothesis].state, &choice.entry.target);
        let is_whole = coverage.first_gap == self.chart.words();
        let log_probability =
            sum as f32 + if is_whole { self.language_model.step(state, END).0 } else { 0.0 };
        let score =
            self.joined(hypothesis, choice) + choice.score + self.weights[LANGUAGE_MODEL] * log_probability;
        Hypothesis {
            step: Some((hypothesis, choice)),
            coverage,
            state,
            log_probability,
            score,
            future,
            rivals: Vec::new(),
        }
    }

    /// The score of a hypothesis, and of the reordering that leads from it to `choice`.
    fn joined(&self, hypothesis: usize, choice: &Choice) -> f32 {
        let Hypothesis { step, score, .. } = self.hypotheses[hypothesis];
        let features = choice.joining(step.map(|(_, previous)| previous));
        features.iter().fold(score, |score, &(feature, value)| score + self.weights[feature] * value)
    }
}

impl<T> Ord for Ranked<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl<T> PartialOrd for Ranked<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Ranked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Ranked<T> {}
