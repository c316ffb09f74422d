//! What to measure, and how to prepare the text.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A way to compare translations with references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    /// Precision of word n-grams, with a penalty for brevity. Higher is better.
    Bleu,
    /// F-score of character n-grams. Higher is better.
    Chrf,
    /// chrF with single words and word pairs added. Higher is better.
    ChrfPlusPlus,
    /// Edits per reference word. Lower is better.
    Ter,
    /// The share of the translation's words that the reference has.
    Precision,
    /// The share of the reference's words that the translation has.
    Recall,
    /// The harmonic mean of those two.
    F1,
}

impl Metric {
    /// Every metric, in the order that reports list them.
    pub const ALL: [Self; 7] =
        [Self::Bleu, Self::Chrf, Self::ChrfPlusPlus, Self::Ter, Self::Precision, Self::Recall, Self::F1];
    /// Those that sacreBLEU has too.
    pub const SACREBLEU: [Self; 4] = [Self::Bleu, Self::Chrf, Self::ChrfPlusPlus, Self::Ter];
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Bleu => "bleu",
            Self::Chrf => "chrf",
            Self::ChrfPlusPlus => "chrf++",
            Self::Ter => "ter",
            Self::Precision => "precision",
            Self::Recall => "recall",
            Self::F1 => "f1",
        })
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("metric", name, &Self::ALL)
    }
}

/// How BLEU finds the words of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BleuTokenizer {
    /// `13a`: the rules of WMT's `mteval-v13a` script, which part punctuation from words.
    #[default]
    V13a,
    /// `none`: split at white space only, for text that is already tokenised.
    None,
}

impl BleuTokenizer {
    /// Every tokeniser.
    pub const ALL: [Self; 2] = [Self::V13a, Self::None];
}

impl fmt::Display for BleuTokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::V13a => "13a",
            Self::None => "none",
        })
    }
}

impl FromStr for BleuTokenizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("tokeniser", name, &Self::ALL)
    }
}

/// How text is prepared for scoring. The signature of a score records the choices that bear on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Bring both sides to Unicode NFC, so that `é` equals `e` with a combining accent.
    /// On by default. sacreBLEU does not normalise, so turn this off to get its raw value.
    pub normalize: bool,
    /// Ignore case. Off by default. TER always ignores case.
    pub lowercase: bool,
    /// How BLEU, precision, recall and F1 find words. chrF and TER have their own fixed rules.
    pub tokenizer: BleuTokenizer,
}

impl Default for Options {
    fn default() -> Self {
        Self { normalize: true, lowercase: false, tokenizer: BleuTokenizer::default() }
    }
}

/// The choice that is spelt `name`, in any case: papers write "BLEU" and "chrF".
fn choose<T: Copy + fmt::Display>(kind: &str, name: &str, choices: &[T]) -> Result<T> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
        Some(index) => Ok(choices[index]),
        None => Err(Error::Invalid(format!("unknown {kind} `{name}`; choose from {}", names.join(", ")))),
    }
}
