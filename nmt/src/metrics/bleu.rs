//! BLEU (Papineni et al., 2002): the geometric mean of four n-gram precisions, times a brevity penalty.

use bytemuck::{Pod, Zeroable};

use super::ngrams::{Ngrams, totals};
use super::segment::Segment;
use super::{BleuTokenizer, Statistics};

const ORDERS: usize = 4;

/// The counts behind BLEU. Arrays are indexed by n − 1.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Bleu {
    matches: [f64; ORDERS],
    totals: [f64; ORDERS],
    reference_length: f64,
}

impl Bleu {
    /// Counts one segment.
    pub fn of(text: &Segment<impl AsRef<str>>, tokenizer: BleuTokenizer) -> Self {
        let Segment { hypothesis, references } = text.tokenized(tokenizer);
        // The reference nearest in length sets the standard of brevity; the shorter wins a tie.
        let lengths = references.iter().map(Vec::len);
        let nearest = lengths.min_by_key(|&length| (length.abs_diff(hypothesis.len()), length));
        Self {
            matches: Ngrams::of(&hypothesis).matches(&references).map(|count| count as f64),
            totals: totals(&hypothesis).map(|count| count as f64),
            reference_length: nearest.unwrap_or(0) as f64,
        }
    }
}

impl Statistics for Bleu {
    fn score(&self) -> f64 {
        if self.matches[0] == 0.0 || self.totals.contains(&0.0) {
            return 0.0;
        }
        // One order without a match would zero the product, so such orders get 1/2, 1/4, ... of a match.
        let mut consolation = 1.0;
        let mut product = 1.0;
        for (matches, total) in self.matches.into_iter().zip(self.totals) {
            if matches == 0.0 {
                consolation /= 2.0;
            }
            product *= matches.max(consolation) / total;
        }
        let hypothesis_length = self.totals[0];
        let brevity_penalty = (1.0 - self.reference_length / hypothesis_length).exp().min(1.0);
        100.0 * brevity_penalty * product.powf(1.0 / ORDERS as f64)
    }
}
