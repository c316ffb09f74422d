//! Adding to a vocabulary what a new corpus needs. Old pieces stay.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokenizers::Model;

use super::{Imported, Kind, Vocabulary, characters, listed};
use crate::text::{MIN_VOCAB_SIZE, Subwords};
use crate::{Error, Result};

/// A log-probability so low that a byte is used only where no piece will do.
const LAST_RESORT: f64 = -1000.0;

impl Vocabulary {
    /// A vocabulary that loses nothing of these texts, with about `room` more pieces at most.
    /// `None` if this one serves them as it is.
    pub fn extended(&self, texts: &[&str], room: usize) -> Result<Option<Self>> {
        let imported = match self {
            Self::Imported(imported) => imported,
            Self::Words(_) => return Ok(None),
            Self::Own(subwords) => {
                let extended = subwords.extended(texts, room)?;
                return Ok((extended.len() > subwords.len()).then_some(Self::Own(extended)));
            }
        };
        let characters = characters(texts.iter().copied());
        let is_served = |&character: &char| {
            !imported.loses(character) && imported.spellings(character).iter().all(|&id| self.is_letters(id))
        };
        if characters.iter().all(is_served) {
            return Ok(None);
        }
        let file = serde_json::to_value(&imported.tokenizer).expect("a tokenizer is plain data");
        let extended = Self::Imported(match imported.kind {
            Kind::Bert => with_letters(file, &characters)?,
            Kind::T5 => with_pieces(file, imported, &characters, texts, room)?,
        });
        match &extended.lost_in(texts.iter().copied())[..] {
            [] => Ok(Some(extended)),
            lost => Err(Error::Invalid(format!(
                "the tokenizer would lose {}, and cannot be mended",
                listed(lost)
            ))),
        }
    }
}

/// BERT's tokenizer, keeping marks, and with a piece for each character in each place of a word.
fn with_letters(mut file: Value, characters: &BTreeSet<char>) -> Result<Imported> {
    if file["normalizer"]["type"] == "BertNormalizer" {
        file["normalizer"]["strip_accents"] = false.into();
    }
    let keeping_marks = Imported::from_value(file.clone())?;
    let letters = keeping_marks.normalised(&String::from_iter(characters));
    let pieces = file["model"]["vocab"].as_object_mut().expect("WordPiece has a map of pieces");
    for letter in letters.chars().filter(|letter| !letter.is_whitespace()) {
        for piece in [letter.to_string(), format!("##{letter}")] {
            let next = pieces.len();
            pieces.entry(piece).or_insert(next.into());
        }
    }
    Imported::from_value(file)
}

/// T5's tokenizer, with the missing characters, the commonest pieces that hold one, and bytes for all others.
fn with_pieces(
    mut file: Value,
    old: &Imported,
    characters: &BTreeSet<char>,
    texts: &[&str],
    room: usize,
) -> Result<Imported> {
    let is_new = |piece: &str| old.tokenizer.get_model().token_to_id(piece).is_none();
    // The characters that spell a byte's name must have pieces, or text could be taken for that name.
    let letters = characters.iter().copied().chain("<x>0123456789ABCDEF".chars()).collect::<BTreeSet<_>>();
    let missing: BTreeSet<_> = letters.into_iter().filter(|letter| is_new(&letter.to_string())).collect();

    let learned = Subwords::learn(texts.iter().copied(), room.max(MIN_VOCAB_SIZE))?;
    let mut counts = vec![0.0; learned.len()];
    learned.encode_all(texts).concat().into_iter().for_each(|id| counts[id as usize] += 1.0);
    let total: f64 = counts.iter().sum();
    let count_of = |piece: &str| learned.tokenizer().token_to_id(piece).map_or(0.0, |id| counts[id as usize]);

    // Text that the old pieces could spell is cut as before.
    let is_wanted =
        |piece: &String| piece.chars().any(|letter| missing.contains(&letter)) && count_of(piece) > 0.0;
    let learned_pieces =
        (MIN_VOCAB_SIZE..learned.len()).flat_map(|id| learned.tokenizer().id_to_token(id as u32));
    let wanted: BTreeSet<_> =
        learned_pieces.filter(is_wanted).chain(missing.iter().map(char::to_string)).collect();
    let scored = wanted.iter().map(|piece| (piece.replace(' ', "▁"), ((count_of(piece) + 0.5) / total).ln()));
    let bytes = (0..=u8::MAX).map(|byte| (format!("<0x{byte:02X}>"), LAST_RESORT));
    let added = scored.chain(bytes).filter(|(piece, _)| is_new(piece)).map(|entry| json!(entry));
    file["model"]["vocab"].as_array_mut().expect("a unigram model has a list of pieces").extend(added);
    file["model"]["byte_fallback"] = true.into();

    // T5's own normaliser rewrites some characters, which a target must not suffer.
    file["normalizer"] = json!({"type": "NFC"});
    file["pre_tokenizer"] = json!({"type": "Sequence", "pretokenizers": [
        {"type": "WhitespaceSplit"},
        {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
    ]});
    file["decoder"] = json!({"type": "Sequence", "decoders": [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]});
    Imported::from_value(file)
}
