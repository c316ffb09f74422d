//! What a translator returns, and how the pieces of a long line are put together.

use std::collections::HashSet;

use serde::Serialize;

use crate::posterior::{Path, Term};
use crate::text::one_line;

/// One translation of a line.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Translation {
    /// Never holds a line break.
    pub text: String,
    /// Higher is better. For a line that was split, the mean over its pieces.
    pub score: f64,
    /// The parts of a neural model's score. For a line that was split, values and lengths are sums.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<Term>,
    /// In a cascade, each v that leads to the text, or to a piece of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Path>,
    /// One for each token, if [`Decoding::alternatives`](crate::Decoding::alternatives) asks for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Position>,
}

/// A place in a translation.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Position {
    /// The [label](crate::text::Vocabulary::label) of the token that was written.
    pub token: String,
    /// The likeliest tokens after those written before it, best first, each with its probability.
    pub likeliest: Vec<(String, f32)>,
}

/// A text as a translation holds it.
pub(super) fn tidy(text: &str) -> String {
    one_line(text).trim().into()
}

/// The first `n_best` translations, each on one line. Of those with one text, the first stands for all.
pub(super) fn distinct(
    translations: impl IntoIterator<Item = Translation>,
    n_best: usize,
) -> Vec<Translation> {
    let mut seen = HashSet::new();
    let lines = translations.into_iter().map(|found| Translation { text: tidy(&found.text), ..found });
    lines.filter(|line| seen.insert(line.text.clone())).take(n_best).collect()
}

/// Joins the pieces of a line: the best of each, and then the variants in which one piece has a runner-up.
pub(super) fn joined(pieces: Vec<Vec<Translation>>, n_best: usize) -> Vec<Translation> {
    if pieces.is_empty() {
        return vec![Translation::default()];
    }
    // (piece, rank), with the best of all pieces as (0, 0).
    let mut swaps = vec![(0, 0)];
    swaps.extend(
        (0..).zip(&pieces).flat_map(|(piece, ranked)| (1..ranked.len()).map(move |rank| (piece, rank))),
    );
    let loss = |&(piece, rank): &(usize, usize)| pieces[piece][0].score - pieces[piece][rank].score;
    swaps.sort_by(|a, b| loss(a).total_cmp(&loss(b)));

    let variants = swaps.iter().map(|&(swapped, rank)| {
        let parts =
            (0..).zip(&pieces).map(|(piece, ranked)| &ranked[if piece == swapped { rank } else { 0 }]);
        one_after_another(&Vec::from_iter(parts))
    });
    distinct(variants, n_best)
}

fn one_after_another(parts: &[&Translation]) -> Translation {
    let count = parts.len() as f64;
    let term = |(index, first): (usize, &Term)| {
        let terms = || parts.iter().map(|part| part.terms[index]);
        Term {
            value: terms().map(|term| term.value).sum(),
            length: terms().map(|term| term.length).sum(),
            contribution: terms().map(|term| term.contribution).sum::<f64>() / count,
            ..*first
        }
    };
    Translation {
        text: Vec::from_iter(parts.iter().map(|part| &*part.text).filter(|text| !text.is_empty())).join(" "),
        score: parts.iter().map(|part| part.score).sum::<f64>() / count,
        terms: parts[0].terms.iter().enumerate().map(term).collect(),
        paths: parts.iter().flat_map(|part| part.paths.clone()).collect(),
        alternatives: parts.iter().flat_map(|part| part.alternatives.clone()).collect(),
    }
}
