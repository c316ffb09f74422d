//! Precision, recall and F1 of words, whatever their order.

use bytemuck::{Pod, Zeroable};

use super::ngrams::Ngrams;
use super::segment::Segment;
use super::{BleuTokenizer, Statistics};

/// How many words each side has, and how many they share.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Words {
    hypothesis: f64,
    reference: f64,
    matches: f64,
}

impl Words {
    /// Counts one segment, against the reference that gives the best F1.
    pub fn of(text: &Segment<impl AsRef<str>>, tokenizer: BleuTokenizer) -> Self {
        let Segment { hypothesis, references } = text.tokenized(tokenizer);
        let words = Ngrams::<1>::of(&hypothesis);
        Self::best(references.iter().map(|reference| Self {
            hypothesis: hypothesis.len() as f64,
            reference: reference.len() as f64,
            matches: words.matches([reference])[0] as f64,
        }))
    }

    pub fn precision(&self) -> f64 {
        100.0 * self.matches / self.hypothesis.max(1.0)
    }

    pub fn recall(&self) -> f64 {
        100.0 * self.matches / self.reference.max(1.0)
    }
}

impl Statistics for Words {
    /// F1.
    fn score(&self) -> f64 {
        200.0 * self.matches / (self.hypothesis + self.reference).max(1.0)
    }
}
