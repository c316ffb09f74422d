//! Text to token ids and back, by byte-pair encoding (Sennrich et al., 2016).
//!
//! A word keeps the space before it, so decoding is joining. A character outside the vocabulary is spelt
//! as its UTF-8 bytes, so there is no unknown token and nothing is lost.

mod json;
mod learn;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use tokenizers::{Model, Tokenizer};

use super::nfc;
use crate::{Error, Result};

/// The token that starts a translation. No text encodes to it.
pub const BOS: u32 = 0;
/// The token that ends a sentence. No text encodes to it.
pub const EOS: u32 = 1;
/// The size of the smallest vocabulary: [`BOS`], [`EOS`] and a piece for each byte.
pub const MIN_VOCAB_SIZE: usize = 2 + 256;

/// A word is one punctuation character or a run of anything else, with the space before it.
///
/// No piece spans two words, so no text can merge into `<s>` or `<0x80>`. The ranges are ASCII's symbols.
const WORD_PATTERN: &str = r" ?[\p{P}!-/:-@\[-`{-~]\p{M}*| ?[^ \p{P}!-/:-@\[-`{-~]+| ";
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(WORD_PATTERN).expect("a valid pattern"));

/// Two pieces that join into a longer one.
type Merge = (String, String);

/// One vocabulary of subwords for both languages.
#[derive(Clone, Debug)]
pub struct Subwords {
    tokenizer: Tokenizer,
}

impl Subwords {
    /// Learns at most `vocab_size` pieces, counting the fixed ones. The same texts give the same pieces.
    pub fn learn<'a>(texts: impl Iterator<Item = &'a str> + Send, vocab_size: usize) -> Result<Self> {
        if vocab_size < MIN_VOCAB_SIZE {
            return Err(Error::Invalid(format!(
                "a vocabulary of {vocab_size} is too small: it needs at least {MIN_VOCAB_SIZE} pieces, \
                 for the 256 bytes and the start and end of a sentence"
            )));
        }
        let (pieces, merges) = learn::pieces_and_merges(texts, vocab_size)?;
        Self::assemble(pieces, merges)
    }

    /// These pieces, and up to `room` more for another corpus: its new letters, and the merges that it needs often.
    pub fn extended(&self, texts: &[&str], room: usize) -> Result<Self> {
        learn::extension(self, texts, self.len() + room)
    }

    pub(crate) fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The number of pieces. Every id is below it.
    #[expect(clippy::len_without_is_empty, reason = "a vocabulary is never empty")]
    pub fn len(&self) -> usize {
        self.tokenizer.get_model().get_vocab_size()
    }

    /// The ids of a text, without [`BOS`] or [`EOS`].
    pub fn encode(&self, text: &str) -> Vec<u32> {
        // `Tokenizer::encode` gives the same ids, but spends most of its time tracking character offsets.
        let model = self.tokenizer.get_model();
        WORD.find_iter(&normalise(text))
            .flat_map(|word| model.tokenize(word.as_str()).expect("bytes can spell any word"))
            .map(|token| token.id)
            .collect()
    }

    /// Encodes many texts in parallel.
    pub fn encode_all(&self, texts: &[&str]) -> Vec<Vec<u32>> {
        texts.par_iter().map(|text| self.encode(text)).collect()
    }

    /// The text that the ids spell, in NFC.
    ///
    /// [`BOS`], [`EOS`] and ids outside the vocabulary are skipped. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode(&self, ids: &[u32]) -> String {
        let ids: Vec<u32> = ids.iter().copied().filter(|&id| id != BOS && id != EOS).collect();
        nfc(&self.tokenizer.decode(&ids, false).expect("joining pieces cannot fail")).into()
    }
}

/// NFC, with a space in front so that the first word looks like any other.
fn normalise(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(" {}", nfc(text)) }
}

/// The pieces that every vocabulary starts with. An ASCII byte is its own character, and can be merged.
fn fixed_pieces() -> impl Iterator<Item = String> {
    let byte_piece =
        |byte: u8| if byte.is_ascii() { char::from(byte).into() } else { format!("<0x{byte:02X}>") };
    ["<s>".into(), "</s>".into()].into_iter().chain((0..=u8::MAX).map(byte_piece))
}
