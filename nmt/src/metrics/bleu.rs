//! BLEU (Papineni et al., 2002): the geometric mean of four n-gram precisions, times a brevity penalty.

use super::ngrams::{Ngrams, totals};
use super::segment::{Segment, words};
use super::tokenize_13a::tokenize_13a;
use super::{BleuTokenizer, Statistics};

const ORDERS: usize = 4;

/// The counts behind BLEU. Arrays are indexed by n − 1.
#[derive(Default)]
pub struct Bleu {
    matches: [usize; ORDERS],
    totals: [usize; ORDERS],
    reference_length: usize,
}

impl Bleu {
    /// Counts one segment.
    pub fn of(text: &Segment<impl AsRef<str>>, tokenizer: BleuTokenizer) -> Self {
        let Segment { hypothesis, references } = match tokenizer {
            BleuTokenizer::V13a => text.map(|line| tokenize_13a(line.as_ref())).number_words(words),
            BleuTokenizer::None => text.number_words(words),
        };
        // The reference nearest in length sets the standard of brevity; the shorter wins a tie.
        let lengths = references.iter().map(Vec::len);
        let nearest = lengths.min_by_key(|&length| (length.abs_diff(hypothesis.len()), length));
        Self {
            matches: Ngrams::of(&hypothesis).matches(&references),
            totals: totals(&hypothesis),
            reference_length: nearest.unwrap_or(0),
        }
    }
}

impl Statistics for Bleu {
    fn add(&mut self, other: &Self) {
        for index in 0..ORDERS {
            self.matches[index] += other.matches[index];
            self.totals[index] += other.totals[index];
        }
        self.reference_length += other.reference_length;
    }

    fn score(&self) -> f64 {
        if self.matches[0] == 0 || self.totals.contains(&0) {
            return 0.0;
        }
        // One order without a match would zero the product, so such orders get 1/2, 1/4, ... of a match.
        let mut consolation = 1.0;
        let mut product = 1.0;
        for (matches, total) in self.matches.into_iter().zip(self.totals) {
            if matches == 0 {
                consolation /= 2.0;
            }
            product *= (matches as f64).max(consolation) / total as f64;
        }
        let hypothesis_length = self.totals[0] as f64;
        let brevity_penalty = (1.0 - self.reference_length as f64 / hypothesis_length).exp().min(1.0);
        100.0 * brevity_penalty * product.powf(1.0 / ORDERS as f64)
    }
}
