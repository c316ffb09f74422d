//! A vocabulary of whole words, as translators had before subwords.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::{Value, json};
use tokenizers::{Model, Tokenizer};

use super::unusable;
use crate::Result;
use crate::text::{EOS, nfc};

/// The first three ids. Batches have no padding, so there is no `<PAD>`.
const MARKERS: [&str; 3] = ["<SOS>", "<EOS>", "<UNK>"];
const UNKNOWN: u32 = 2;

/// The words that were seen often enough. Any other is `<UNK>`. A word is what stands between spaces.
#[derive(Clone, Debug)]
pub struct Words {
    pub(super) tokenizer: Tokenizer,
}

impl Words {
    /// The commonest words of those seen `min_count` times, up to `vocab_size` with the markers.
    pub fn learn(texts: &[&str], min_count: usize, vocab_size: usize) -> Self {
        let mut counts = HashMap::<&str, usize>::new();
        for word in texts.iter().flat_map(|text| text.split_whitespace()) {
            *counts.entry(word).or_default() += 1;
        }
        counts.retain(|word, count| *count >= min_count && !MARKERS.contains(word));
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(word, count)| (Reverse(count), word));
        let words = counts.into_iter().map(|(word, _)| word).take(vocab_size.saturating_sub(MARKERS.len()));
        Self::of(MARKERS.into_iter().chain(words))
    }

    pub(super) fn from_value(mut file: Value) -> Result<Self> {
        let ids: HashMap<String, usize> =
            serde_json::from_value(file["model"]["vocab"].take()).map_err(unusable)?;
        let mut words = Vec::from_iter(ids.keys().map(String::as_str));
        words.sort_by_key(|&word| ids[word]);
        if !words.starts_with(&MARKERS) || !words.iter().map(|&word| ids[word]).eq(0..words.len()) {
            return Err(unusable("its ids do not count up from <SOS>, <EOS> and <UNK>"));
        }
        Ok(Self::of(words.into_iter()))
    }

    fn of<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let ids: HashMap<&str, u32> = words.zip(0..).collect();
        let file = json!({
            "version": "1.0",
            "normalizer": {"type": "NFC"},
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "model": {"type": "WordLevel", "vocab": ids, "unk_token": MARKERS[UNKNOWN as usize]},
        });
        Self { tokenizer: file.to_string().parse().expect("any words make a tokenizer") }
    }

    /// An id for each word. A word that spells a marker is unknown.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        let id = |word| self.tokenizer.get_model().token_to_id(word).unwrap_or(UNKNOWN).max(UNKNOWN);
        nfc(text).split_whitespace().map(id).collect()
    }

    /// The words, with spaces between them.
    pub fn decode(&self, ids: &[u32]) -> String {
        let words = ids.iter().filter(|&&id| id > EOS).flat_map(|&id| self.tokenizer.id_to_token(id));
        Vec::from_iter(words).join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Vocabulary;

    #[test]
    fn rare_words_and_spelt_markers_are_unknown() {
        let learned = Vocabulary::Words(Words::learn(&["b a <EOS> b", "c a <EOS> b"], 2, 100));
        let words = Vocabulary::from_json(&learned.to_json()).unwrap();
        assert_eq!((words.len(), words.encode("a b c <EOS>")), (5, vec![4, 3, UNKNOWN, UNKNOWN, EOS]));
        assert_eq!(words.decode(&words.encode("a  c b")), "a <UNK> b");
        assert_eq!(Words::learn(&["b a b"], 1, 4).encode("a b"), [UNKNOWN, 3]);
    }
}
