//! A model's tokenizers: our own [`Subwords`] or [`Words`], or those that came with pretrained weights.

mod extend;
mod imported;
mod labels;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use imported::{Imported, Kind};
use tokenizers::{Model, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
pub use words::Words;

use super::{EOS, Preprocessing, Subwords, nfc};
use crate::{Error, Result};

/// How a model reads its source and writes its target.
#[derive(Clone, Debug)]
pub struct Vocabularies {
    /// For the source. It may be the very same as the target's.
    pub source: Arc<Vocabulary>,
    /// For the target.
    pub target: Arc<Vocabulary>,
    /// Put before every source, to tell a model such as T5 its task.
    pub prefix: String,
    /// What is done to a text before it is cut into tokens.
    pub preprocessing: Preprocessing,
}

impl Vocabularies {
    /// One vocabulary for both languages, and no prefix.
    pub fn shared(vocabulary: Vocabulary) -> Self {
        let source = Arc::new(vocabulary);
        Self {
            target: source.clone(),
            source,
            prefix: String::new(),
            preprocessing: Preprocessing::default(),
        }
    }

    /// For a system that has no ids: every word is unknown, so these only measure a text.
    pub(crate) fn counting_words(preprocessing: Preprocessing) -> Self {
        Self { preprocessing, ..Self::shared(Vocabulary::Words(Words::learn(&[], 1, 0))) }
    }

    /// Whether one vocabulary serves both languages.
    pub fn is_shared(&self) -> bool {
        Arc::ptr_eq(&self.source, &self.target)
    }

    /// What the encoder is given for a text.
    pub fn encode_source(&self, text: &str) -> Vec<u32> {
        let text = self.preprocessing.source(text);
        match self.prefix.trim_end() {
            "" => self.source.encode(&text),
            prefix => self.source.encode(&format!("{prefix} {text}")),
        }
    }

    /// What the decoder should write for a text.
    pub fn encode_target(&self, text: &str) -> Vec<u32> {
        self.target.encode(&self.preprocessing.target(text))
    }
}

/// Text to token ids and back.
#[derive(Clone, Debug)]
pub enum Vocabulary {
    /// Learned by `nmt train`.
    Own(Subwords),
    /// Whole words, also from `nmt train`.
    Words(Words),
    /// T5's or BERT's.
    Imported(Imported),
}

impl Vocabulary {
    /// Reads a `tokenizer.json`.
    pub fn from_json(text: &str) -> Result<Self> {
        let file: serde_json::Value = serde_json::from_str(text).map_err(unusable)?;
        match file["model"]["type"].as_str() {
            Some("BPE") => Subwords::from_value(file).map(Self::Own),
            Some("WordLevel") => Words::from_value(file).map(Self::Words),
            _ => Imported::from_value(file).map(Self::Imported),
        }
    }

    /// The contents of a `tokenizer.json`.
    pub fn to_json(&self) -> String {
        self.tokenizer().to_string(false).expect("a tokenizer is plain data")
    }

    /// The number of pieces. Every id is below it.
    #[expect(clippy::len_without_is_empty, reason = "a vocabulary is never empty")]
    pub fn len(&self) -> usize {
        match self {
            Self::Own(subwords) => subwords.len(),
            Self::Words(words) => words.tokenizer.get_model().get_vocab_size(),
            Self::Imported(imported) => imported.len,
        }
    }

    /// Refuses a tokenizer that cannot belong to a table of this many rows. T5's tables have some rows to spare.
    pub fn check_size(&self, rows: usize) -> Result<()> {
        let spare = if self.kind() == Some(Kind::T5) { 127 } else { 0 };
        if (self.len()..=self.len() + spare).contains(&rows) {
            return Ok(());
        }
        Err(Error::Invalid(format!("it has {} pieces, but the model was trained with {rows}", self.len())))
    }

    /// `None` for our own.
    pub fn kind(&self) -> Option<Kind> {
        if let Self::Imported(imported) = self { Some(imported.kind) } else { None }
    }

    /// The ids of a sentence, with its markers: [`EOS`] after it, or BERT's `[CLS]` and `[SEP]` around it.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        match self {
            Self::Own(subwords) => [subwords.encode(text), vec![EOS]].concat(),
            Self::Words(words) => [words.encode(text), vec![EOS]].concat(),
            Self::Imported(imported) => imported.encode(&nfc(text)),
        }
    }

    /// The text that the ids spell, in NFC and without markers.
    pub fn decode(&self, ids: &[u32]) -> String {
        match self {
            Self::Own(subwords) => subwords.decode(ids),
            Self::Words(words) => words.decode(ids),
            Self::Imported(imported) => nfc(&imported.tokenizer.decode(ids, true).unwrap_or_default()).into(),
        }
    }

    /// The characters of these texts that a model would not see, or would see without their marks.
    pub fn lost_in<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Vec<char> {
        let Self::Imported(imported) = self else { return Vec::new() };
        characters(texts).into_iter().filter(|&character| imported.loses(character)).collect()
    }

    /// The pieces of this vocabulary that come nearest to the piece `id` of another, and whether that is the
    /// very same piece. Where a letter is missing here, the piece is spelt without its marks.
    pub fn nearest(&self, other: &Self, id: u32) -> (Vec<u32>, bool) {
        // Every kind has its markers, or pieces that it never uses, in the first two places.
        if id <= EOS {
            return (vec![id], true);
        }
        let piece = other.tokenizer().id_to_token(id).unwrap_or_default();
        // Our own pieces start a word with a space, and T5's with a mark that stands for one.
        let piece = if self.kind() == Some(Kind::T5) { piece.replace(' ', "▁") } else { piece };
        let piece = if self.kind().is_none() { piece.replace('▁', " ") } else { piece };
        if let Some(same) = self.tokenizer().token_to_id(&piece) {
            return (vec![same], true);
        }
        let spell = |piece: &str| -> Vec<_> {
            let tokens = self.tokenizer().get_model().tokenize(piece).unwrap_or_default();
            tokens.into_iter().map(|token| self.is_letters(token.id).then_some(token.id)).collect()
        };
        let plain: String = piece.nfd().filter(|&character| !is_combining_mark(character)).collect();
        let ids = match spell(&piece).into_iter().collect() {
            _ if is_byte(&piece) => Vec::new(),
            Some(whole) => whole,
            None => spell(&plain).into_iter().flatten().collect(),
        };
        (ids, false)
    }

    /// Whether a piece is text, and not a byte or the unknown token.
    fn is_letters(&self, id: u32) -> bool {
        let is_unknown = matches!(self, Self::Imported(imported) if imported.unknown == id);
        !is_unknown && self.tokenizer().id_to_token(id).is_some_and(|piece| !is_byte(&piece))
    }

    fn tokenizer(&self) -> &Tokenizer {
        match self {
            Self::Own(subwords) => subwords.tokenizer(),
            Self::Words(words) => &words.tokenizer,
            Self::Imported(imported) => &imported.tokenizer,
        }
    }
}

fn is_byte(piece: &str) -> bool {
    piece.len() == "<0x80>".len() && piece.starts_with("<0x")
}

/// In NFC, and without spaces.
fn characters<'a>(texts: impl Iterator<Item = &'a str>) -> BTreeSet<char> {
    let mut found = rustc_hash::FxHashSet::default();
    texts.for_each(|text| found.extend(nfc(text).chars()));
    found.into_iter().filter(|character| !character.is_whitespace()).collect()
}

/// The first of some characters, for a message.
pub fn listed(characters: &[char]) -> String {
    const SHOWN: usize = 20;
    let show = |&character: &char| match character {
        _ if character.is_control() || is_combining_mark(character) => format!("U+{:04X}", character as u32),
        _ => character.into(),
    };
    let rest = (characters.len() > SHOWN).then(|| format!("and {} more", characters.len() - SHOWN));
    Vec::from_iter(characters.iter().take(SHOWN).map(show).chain(rest)).join(" ")
}

pub(super) fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("not a usable tokenizer: {cause}"))
}
