//! The tokenizer of a pretrained model.

use serde_json::Value;
use tokenizers::{Model, ModelWrapper, NormalizedString, Normalizer, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::unusable;
use crate::Result;
use crate::text::EOS;

/// Whose tokenizer it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A unigram model. `▁` starts a word.
    T5,
    /// WordPiece. `##` continues a word.
    Bert,
}

/// A `tokenizer.json` that another program wrote.
#[derive(Clone, Debug)]
pub struct Imported {
    pub(super) tokenizer: Tokenizer,
    pub(super) kind: Kind,
    pub(super) len: usize,
    pub(super) unknown: u32,
}

impl Imported {
    pub(super) fn from_value(mut file: Value) -> Result<Self> {
        if file["model"]["vocab"].is_array() {
            hide_markers(&mut file);
        }
        let mut tokenizer: Tokenizer = file.to_string().parse().map_err(unusable)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(unusable)?.set_encode_special_tokens(true);
        let (kind, unknown) = match tokenizer.get_model() {
            ModelWrapper::Unigram(_) => (Kind::T5, file["model"]["unk_id"].as_u64().map(|id| id as u32)),
            ModelWrapper::WordPiece(model) => (Kind::Bert, model.token_to_id(&model.unk_token)),
            _ => return Err(unusable("it is neither T5's kind nor BERT's")),
        };
        let unknown = unknown.ok_or_else(|| unusable("it has no unknown token"))?;
        let added = tokenizer.get_added_vocabulary().get_vocab().values().map(|&id| id as usize + 1);
        let len = added.fold(tokenizer.get_model().get_vocab_size(), usize::max);

        let imported = Self { tokenizer, kind, len, unknown };
        match (kind, &imported.encode("")[..]) {
            (Kind::T5, [EOS]) | (Kind::Bert, [_, _]) => Ok(imported),
            _ => Err(unusable("it does not mark a sentence as T5 or BERT does")),
        }
    }

    pub(super) fn encode(&self, text: &str) -> Vec<u32> {
        let encoded = self.tokenizer.encode_fast(text, true);
        encoded.expect("the unknown token can spell anything").get_ids().to_vec()
    }

    /// What the pieces are matched against.
    pub(super) fn normalised(&self, text: &str) -> String {
        let mut text = NormalizedString::from(text);
        if let Some(normalizer) = self.tokenizer.get_normalizer() {
            normalizer.normalize(&mut text).expect("any text can be normalised");
        }
        text.get().into()
    }

    /// The ids of a character at the start of a word, and inside one.
    pub(super) fn spellings(&self, character: char) -> Vec<u32> {
        self.encode(&format!("{character} a{character}"))
    }

    pub(super) fn loses(&self, character: char) -> bool {
        let marks = |text: &str| text.nfd().filter(|&part| is_combining_mark(part)).count();
        let text = character.to_string();
        self.spellings(character).contains(&self.unknown) || marks(&self.normalised(&text)) < marks(&text)
    }
}

/// A unigram model would find `</s>` in a text that spells it. A line break in front makes that impossible.
fn hide_markers(file: &mut Value) {
    let added = file["added_tokens"].as_array_mut().map(std::mem::take).unwrap_or_default();
    let hidden = added.into_iter().map(|mut token| {
        let content = token["content"].as_str().filter(|content| !content.starts_with('\n'));
        if let Some(content) = content.filter(|_| token["special"] == true) {
            let name = Value::from(format!("\n{content}"));
            if let Some(piece) = file.pointer_mut(&format!("/model/vocab/{}/0", token["id"])) {
                *piece = name.clone();
            }
            token["content"] = name;
        }
        token
    });
    file["added_tokens"] = Value::from_iter(hidden);
}
