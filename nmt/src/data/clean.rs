//! Mending and dropping pairs, and keeping count.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;
use serde::Serialize;

use super::Seen;
use super::characters::{Flaw, mend};
use super::lengths::length_ratios;
use crate::text::{Corpus, Pair};

/// How many lines a [`Finding`] names.
const SHOWN_LINES: usize = 5;

/// The pairs that have one kind of fault.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// How many there are.
    pub pairs: usize,
    /// Where the first few are.
    pub first_lines: Vec<usize>,
    /// For faults of characters, how often each occurs, by its code such as `U+03B5`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub characters: BTreeMap<String, usize>,
}

impl Finding {
    fn add(&mut self, line: usize) {
        self.pairs += 1;
        if self.first_lines.len() < SHOWN_LINES {
            self.first_lines.push(line);
        }
    }

    fn add_characters(&mut self, line: usize, found: &[(Flaw, char)], kind: Flaw) {
        let mut characters = found.iter().filter(|(flaw, _)| *flaw == kind).peekable();
        if characters.peek().is_some() {
            self.add(line);
        }
        for &(_, character) in characters {
            *self.characters.entry(format!("U+{:04X}", u32::from(character))).or_default() += 1;
        }
    }
}

/// All that is wrong with a corpus. The first four kinds are mended. The others are dropped, and a pair counts
/// only under the first of those that applies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Findings {
    /// Not in Unicode's composed form.
    pub not_nfc: Finding,
    /// With zero-width characters or control codes.
    pub invisible: Finding,
    /// With a letter or mark that only looks like the one meant.
    pub look_alikes: Finding,
    /// With no-break spaces, tabs or line separators.
    pub odd_spaces: Finding,
    /// With nothing to see on one side.
    pub empty_side: Finding,
    /// The same as an earlier pair, once both are mended.
    pub duplicates: Finding,
    /// With one side far too long for the other.
    pub odd_length_ratios: Finding,
    /// With a side that is in the corpus to keep out.
    pub overlapping: Finding,
}

/// A corpus after cleaning.
pub struct Cleaned {
    /// The pairs that are kept, in their order.
    pub pairs: Vec<Pair>,
    /// What became of the others.
    pub findings: Findings,
}

/// Mends what can be mended and drops the rest, along with every pair that has a side in `keep_out`.
pub fn clean(corpus: &Corpus, max_ratio: f64, keep_out: &Seen) -> Cleaned {
    let mut findings = Findings::default();
    corpus.not_nfc.iter().for_each(|&line| findings.not_nfc.add(line));
    corpus.incomplete.iter().for_each(|&line| findings.empty_side.add(line));

    let mend_pair = |pair: &Pair| {
        let mut found = Vec::new();
        let [source, target] = pair.sides().map(|side| mend(side, &mut found));
        (Pair { source, target }, found)
    };
    let (mut pairs, flaws): (Vec<_>, Vec<_>) = corpus.pairs.par_iter().map(mend_pair).unzip();
    for (found, &line) in flaws.iter().zip(&corpus.lines) {
        findings.invisible.add_characters(line, found, Flaw::Invisible);
        findings.look_alikes.add_characters(line, found, Flaw::LookAlike);
        findings.odd_spaces.add_characters(line, found, Flaw::OddSpace);
    }

    let ratios = length_ratios(&pairs);
    let overlaps: Vec<_> =
        pairs.par_iter().map(|pair| pair.sides().iter().any(|side| keep_out.has(side))).collect();
    let mut earlier = HashSet::new();
    let is_kept = |(index, pair)| {
        let reason = match pair {
            _ if !Pair::is_complete(pair) => &mut findings.empty_side,
            _ if !earlier.insert(pair) => &mut findings.duplicates,
            _ if ratios[index] > max_ratio => &mut findings.odd_length_ratios,
            _ if overlaps[index] => &mut findings.overlapping,
            _ => return true,
        };
        Finding::add(reason, corpus.lines[index]);
        false
    };
    let mut kept = pairs.iter().enumerate().map(is_kept).collect::<Vec<_>>().into_iter();
    pairs.retain(|_| kept.next() == Some(true));
    Cleaned { pairs, findings }
}
