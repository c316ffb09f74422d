//! Counting n-grams, and turning the counts into probabilities:
//!
//! P(w | context) = (count(context w) − discount) / Σ count(context ·) + backoff(context) · P(w | shorter context)
//!
//! The backoff is the share that the discounts set free. Below the empty context, all tokens are equally likely.

use std::ops::Range;

use rayon::prelude::*;

use super::{END, LanguageModel, Lexicon, ROOT, START, Token};

/// For counts of 0, 1, 2, and 3 or more, where a text is too small to estimate them from.
const FALLBACK_DISCOUNTS: [f64; 4] = [0.0, 0.5, 1.0, 1.5];

/// The trie's nodes, before they have probabilities.
struct Ngrams {
    last: Vec<Token>,
    /// The node of the n-gram without its last token.
    parents: Vec<u32>,
    suffixes: Vec<u32>,
    counts: Vec<u32>,
    /// The nodes of each length, from 1 up.
    levels: Vec<Range<usize>>,
}

/// `text` is sentence after sentence, each between its markers.
pub fn estimate(lexicon: Lexicon, text: &[Token], order: usize) -> LanguageModel {
    let Ngrams { last, parents, suffixes, counts, levels } = count(text, lexicon.size(), order);
    let contexts = levels[order - 1].start;
    let mut first_children = vec![0; contexts + 1];
    parents[1..].iter().for_each(|&parent| first_children[parent as usize + 1] += 1);
    first_children[ROOT] = 1;
    (0..contexts).for_each(|node| first_children[node + 1] += first_children[node]);

    let (mut probabilities, mut log_backoffs) = (vec![0.0; last.len()], vec![0.0; contexts]);
    // Every token but the start marker can be predicted.
    probabilities[ROOT] = 1.0 / (lexicon.size() - 1) as f64;
    for level in levels {
        let discounts = discounts(&counts[level.clone()]);
        let discount = |node: usize| discounts[counts[node].min(3) as usize];
        let mut siblings = level.start..level.start;
        while siblings.end < level.end {
            let context = parents[siblings.end] as usize;
            siblings = siblings.end..first_children[context + 1] as usize;
            let total: f64 = siblings.clone().map(|node| f64::from(counts[node])).sum();
            let backoff = siblings.clone().map(discount).sum::<f64>() / total;
            for node in siblings.clone() {
                let own = (f64::from(counts[node]) - discount(node)) / total;
                probabilities[node] = own + backoff * probabilities[suffixes[node] as usize];
            }
            log_backoffs[context] = backoff.ln() as f32;
        }
    }
    probabilities[START as usize + 1] = f64::MIN_POSITIVE;
    let log_probabilities = probabilities.iter().map(|probability| probability.ln() as f32).collect();
    LanguageModel { lexicon, last, log_probabilities, suffixes, first_children, log_backoffs }
}

/// Finds the n-grams of each length by sorting those one shorter together with the token that follows them.
fn count(text: &[Token], tokens: usize, order: usize) -> Ngrams {
    let mut ngrams = Ngrams {
        last: [0].into_iter().chain(0..tokens as Token).collect(),
        parents: vec![ROOT as u32; tokens + 1],
        suffixes: vec![ROOT as u32; tokens + 1],
        counts: vec![0; tokens + 1],
        levels: Vec::from_iter(Some(1..tokens + 1)),
    };
    // The node of the n-gram that begins at each place in the text, and the places where it can grow.
    let mut node_at = Vec::from_iter(text.iter().map(|token| token + 1));
    let mut places = Vec::from_iter(0..text.len());
    if order == 1 {
        text.iter()
            .filter(|&&token| token != START)
            .for_each(|&token| ngrams.counts[token as usize + 1] += 1);
    }
    for length in 2..=order {
        places.retain(|&place| text[place + length - 2] != END);
        let longer =
            |&place: &usize| (node_at[place], text[place + length - 1], node_at[place + 1], place as u32);
        let mut found = Vec::from_iter(places.iter().map(longer));
        found.par_sort_unstable_by_key(|&(parent, last, ..)| u64::from(parent) << 32 | u64::from(last));
        let first = ngrams.last.len();
        for occurrences in found.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (parent, last, suffix, place) = occurrences[0];
            occurrences.iter().for_each(|&(.., place)| node_at[place as usize] = ngrams.last.len() as u32);
            // Kneser and Ney's idea: a shorter n-gram matters only where the longer ones fail, so its count is
            // how many different tokens come before it. "Francisco" is common, but follows little but "San".
            ngrams.counts[suffix as usize] += 1;
            let cannot_grow_left = length == order || text[place as usize] == START;
            ngrams.counts.push(if cannot_grow_left { occurrences.len() as u32 } else { 0 });
            ngrams.last.push(last);
            ngrams.parents.push(parent);
            ngrams.suffixes.push(suffix);
        }
        ngrams.levels.push(first..ngrams.last.len());
    }
    ngrams
}

/// Chen and Goodman's estimate of what to take from counts of 0, 1, 2, and 3 or more.
pub(super) fn discounts(counts: &[u32]) -> [f64; 4] {
    let having = [0, 1, 2, 3, 4].map(|count| counts.iter().filter(|&&found| found == count).count() as f64);
    let ratio = having[1] / (having[1] + 2.0 * having[2]);
    let discount =
        |count: usize| count as f64 - (count + 1) as f64 * ratio * having[count + 1] / having[count];
    let is_usable = (1..=3).all(|count| discount(count) > 0.0 && discount(count) < count as f64);
    if is_usable { [0.0, discount(1), discount(2), discount(3)] } else { FALLBACK_DISCOUNTS }
}
