//! Learning the pieces.
//!
//! The `tokenizers` trainer merges characters, and could part a tone mark from its vowel. So it is shown one
//! stand-in character for each whole letter, and the merges that build those letters are put first.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;
use tokenizers::Model;
use tokenizers::models::bpe::{BPE, BpeTrainer};

use super::{Merge, Subwords, WORD, fixed_pieces, normalise};
use crate::text::unicode::letters;
use crate::{Error, Result};

const STAND_INS: RangeInclusive<char> = '\u{10000}'..=char::MAX;
/// The trainer's time is quadratic in a word's length, so it sees longer words in parts.
const MAX_WORD_LETTERS: usize = 64;
/// A piece that is added to a trained model must be seen this often to be learned.
const LEAST_NEW_COUNT: u64 = 20;

type Counts = HashMap<String, u64>;

/// The pieces in the order of their ids, and the merges in the order that they apply.
pub(super) fn pieces_and_merges<'a>(
    texts: impl Iterator<Item = &'a str>,
    vocab_size: usize,
) -> Result<(Vec<String>, Vec<Merge>)> {
    let words = count_words(&texts.collect::<Vec<_>>());
    let mut vocabulary = Vocabulary::default();
    fixed_pieces().for_each(|piece| vocabulary.add(piece));

    let mut alphabet = letters_by_frequency(&words);
    alphabet.retain(|letter| vocabulary.add_letter(letter, vocab_size));
    let room = vocab_size - vocabulary.pieces.len();
    let stand_in: HashMap<&str, char> = alphabet.iter().copied().zip(STAND_INS).collect();
    let disguise = |word: &str| letters(word).map(|letter| stand_in.get(letter).copied()).collect();
    learn_merges(&words, &alphabet, disguise, room, 0)?
        .into_iter()
        .for_each(|merge| vocabulary.add_merge(merge));
    Ok((vocabulary.pieces, vocabulary.merges))
}

/// Goes on learning where `old` stopped, up to `vocab_size` pieces.
pub(super) fn extension(old: &Subwords, texts: &[&str], vocab_size: usize) -> Result<Subwords> {
    let (words, mut vocabulary) = (count_words(texts), Vocabulary::default());
    (0..old.len() as u32)
        .flat_map(|id| old.tokenizer.id_to_token(id))
        .for_each(|piece| vocabulary.add(piece));
    for letter in letters_by_frequency(&words) {
        vocabulary.add_letter(letter, vocab_size);
    }
    vocabulary.merges.extend(merges_of(old.tokenizer.get_model()));
    let with_letters = Subwords::assemble(vocabulary.pieces.clone(), vocabulary.merges.clone())?;

    // Now each piece has a stand-in, but for the bytes.
    let disguise = |word: &str| -> Vec<_> {
        let tokens = with_letters.tokenizer.get_model().tokenize(word).expect("bytes can spell any word");
        let stand_in = |token: tokenizers::Token| {
            STAND_INS.clone().nth(token.id as usize).filter(|_| word.contains(&token.value))
        };
        tokens.into_iter().map(stand_in).collect()
    };
    // A new piece must be used more than the average piece is, so a corpus in the old language changes little.
    let tokens: u64 = words.iter().map(|(word, count)| disguise(word).len() as u64 * count).sum();
    let least_count = (tokens / old.len() as u64).max(LEAST_NEW_COUNT);
    let alphabet = Vec::from_iter(vocabulary.pieces.iter().map(String::as_str));
    let merges = learn_merges(&words, &alphabet, disguise, vocab_size - alphabet.len(), least_count)?;
    merges.into_iter().for_each(|merge| vocabulary.add_merge(merge));
    Subwords::assemble(vocabulary.pieces, vocabulary.merges)
}

#[derive(Default)]
struct Vocabulary {
    pieces: Vec<String>,
    known: HashSet<String>,
    merges: Vec<Merge>,
}

impl Vocabulary {
    fn add(&mut self, piece: String) {
        if self.known.insert(piece.clone()) {
            self.pieces.push(piece);
        }
    }

    fn add_merge(&mut self, (left, right): Merge) {
        let piece = format!("{left}{right}");
        if !self.known.contains(&piece) {
            self.add(piece);
            self.merges.push((left, right));
        }
    }

    /// Adds a letter's characters and the merges that join them, unless that would pass `limit` pieces.
    fn add_letter(&mut self, letter: &str, limit: usize) -> bool {
        // Each character, after the part of the letter that comes before it.
        let steps = || letter.char_indices().map(|(at, c)| (letter[..at].to_string(), c.to_string()));
        let needed: HashSet<String> = steps().flat_map(|(before, c)| [before + &c, c]).collect();
        if self.pieces.len() + needed.difference(&self.known).count() > limit {
            return false;
        }
        steps().for_each(|(_, c)| self.add(c));
        steps().skip(1).for_each(|merge| self.add_merge(merge));
        true
    }
}

fn count_words(texts: &[&str]) -> Counts {
    let count_share = |share: &[&str]| {
        let mut counts = Counts::new();
        for text in share {
            for word in WORD.find_iter(&normalise(text)) {
                match counts.get_mut(word.as_str()) {
                    Some(count) => *count += 1,
                    None => counts.extend([(word.as_str().into(), 1)]),
                }
            }
        }
        counts
    };
    let share = texts.len() / rayon::current_num_threads() + 1;
    texts.par_chunks(share).map(count_share).reduce(Counts::new, |mut total, counts| {
        counts.into_iter().for_each(|(word, count)| *total.entry(word).or_default() += count);
        total
    })
}

fn letters_by_frequency(words: &Counts) -> Vec<&str> {
    let mut counts = HashMap::<&str, u64>::new();
    for (word, count) in words {
        letters(word).for_each(|letter| *counts.entry(letter).or_default() += count);
    }
    let mut alphabet: Vec<&str> = counts.keys().copied().collect();
    // Ties go by spelling, since a hash map's order changes from run to run.
    alphabet.sort_by_key(|&letter| (Reverse(counts[letter]), letter));
    alphabet
}

/// Up to `room` merges of the alphabet's members, the most frequent first. `disguise` gives a word's stand-ins.
fn learn_merges(
    words: &Counts,
    alphabet: &[&str],
    disguise: impl Fn(&str) -> Vec<Option<char>>,
    room: usize,
    least_count: u64,
) -> Result<Vec<Merge>> {
    let mut disguised = Counts::new();
    for (word, count) in words {
        let word = disguise(word);
        // No merge reaches across a letter that the vocabulary had no room for.
        for part in word.split(Option::is_none).flat_map(|run| run.chunks(MAX_WORD_LETTERS)) {
            *disguised.entry(part.iter().flatten().collect()).or_default() += count;
        }
    }

    // The trainer reserves memory for the size asked, so ask for no more than the words can give.
    let possible: usize = disguised.keys().map(|word| word.chars().count()).sum();
    let size = alphabet.len() + room.min(possible);
    let trainer =
        BpeTrainer::builder().vocab_size(size).min_frequency(least_count).show_progress(false).build();
    let mut model = BPE::default();
    trainer
        .do_train(&disguised.into_iter().map(|(word, count)| (word.into(), count)).collect(), &mut model)
        .map_err(|cause| Error::Invalid(format!("cannot learn subwords: {cause}")))?;

    let reveal =
        |piece: &str| piece.chars().map(|c| alphabet[c as usize - *STAND_INS.start() as usize]).collect();
    Ok(merges_of(&model).iter().take(room).map(|(left, right)| (reveal(left), reveal(right))).collect())
}

/// A model shows its merges only in its JSON.
fn merges_of(model: &impl serde::Serialize) -> Vec<Merge> {
    let merges =
        serde_json::to_value(model).and_then(|mut model| serde_json::from_value(model["merges"].take()));
    merges.expect("a byte-pair model has merges")
}
