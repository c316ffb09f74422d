//! The vocabulary as a `tokenizer.json`, which Python's `tokenizers` opens as it is.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{MIN_VOCAB_SIZE, Merge, Subwords, WORD_PATTERN, fixed_pieces};
use crate::Result;
use crate::text::vocabulary::unusable;

/// Everything in the file but the pieces and merges.
///
/// `<s>` and `</s>` are not "added tokens", because those would be matched in the text.
fn settings() -> Value {
    json!({
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "Sequence",
            "normalizers": [{"type": "NFC"}, {"type": "Prepend", "prepend": " "}],
        },
        "pre_tokenizer": {
            "type": "Split", "pattern": {"Regex": WORD_PATTERN}, "behavior": "Isolated", "invert": false,
        },
        "decoder": {
            "type": "Sequence",
            "decoders": [
                {"type": "ByteFallback"},
                {"type": "Fuse"},
                {"type": "Strip", "content": " ", "start": 1, "stop": 0},
            ],
        },
    })
}

#[derive(Deserialize)]
struct Learnt {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

impl Subwords {
    /// The contents of a `tokenizer.json`.
    pub fn to_json(&self) -> String {
        self.tokenizer.to_string(false).expect("a tokenizer is plain data")
    }

    /// Reads what [`Subwords::to_json`] wrote. A damaged file, or another kind of tokenizer, is an error.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_value(serde_json::from_str(text).map_err(unusable)?)
    }

    pub(crate) fn from_value(mut file: Value) -> Result<Self> {
        let settings = settings();
        if let Some((key, _)) =
            settings.as_object().into_iter().flatten().find(|&(key, ours)| file[key] != *ours)
        {
            return Err(unusable(format!("its `{key}` is not the one that this program writes")));
        }
        let Learnt { vocab, merges } = serde_json::from_value(file["model"].take()).map_err(unusable)?;
        let mut pieces: Vec<(usize, String)> = vocab.into_iter().map(|(piece, id)| (id, piece)).collect();
        pieces.sort();
        if !pieces.iter().map(|&(id, _)| id).eq(0..pieces.len()) {
            return Err(unusable("its ids have a gap or a repeat"));
        }
        Self::assemble(pieces.into_iter().map(|(_, piece)| piece).collect(), merges)
    }

    /// Builds the tokenizer from pieces in the order of their ids.
    pub(super) fn assemble(pieces: Vec<String>, merges: Vec<Merge>) -> Result<Self> {
        if !pieces.iter().take(MIN_VOCAB_SIZE).cloned().eq(fixed_pieces()) {
            return Err(unusable("it does not start with `<s>`, `</s>` and the 256 bytes"));
        }
        // Checked here because the library can panic on a merge whose result is not a piece.
        let merged: HashSet<String> = merges.iter().map(|(left, right)| format!("{left}{right}")).collect();
        let long = pieces[MIN_VOCAB_SIZE..].iter().filter(|piece| piece.chars().count() != 1);
        if merged != long.cloned().collect() {
            return Err(unusable("its merges do not match its pieces"));
        }
        let vocab: HashMap<String, u32> = pieces.into_iter().zip(0..).collect();
        let mut file = settings();
        file["model"] = json!({"type": "BPE", "byte_fallback": true, "vocab": vocab, "merges": merges});
        Ok(Self { tokenizer: file.to_string().parse().map_err(unusable)? })
    }
}
