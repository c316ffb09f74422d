//! Learning the pieces.
//!
//! The `tokenizers` trainer merges characters, and could part a tone mark from its vowel. So it is shown one
//! stand-in character for each whole letter, and the merges that build those letters are put first.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;
use tokenizers::models::bpe::{BPE, BpeTrainer};

use super::{Merge, WORD, fixed_pieces, normalise};
use crate::text::unicode::letters;
use crate::{Error, Result};

const STAND_INS: RangeInclusive<char> = '\u{10000}'..=char::MAX;
/// The trainer's time is quadratic in a word's length, so it sees longer words in parts.
const MAX_WORD_LETTERS: usize = 64;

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
    let merges = learn_merges(&words, &alphabet, room)
        .map_err(|cause| Error::Invalid(format!("cannot learn subwords: {cause}")))?;
    merges.into_iter().take(room).for_each(|merge| vocabulary.add_merge(merge));
    Ok((vocabulary.pieces, vocabulary.merges))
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

/// Up to `room` merges of whole letters, the most frequent first.
fn learn_merges(words: &Counts, alphabet: &[&str], room: usize) -> tokenizers::Result<Vec<Merge>> {
    let stand_in: HashMap<&str, char> = alphabet.iter().copied().zip(STAND_INS).collect();
    let mut disguised = Counts::new();
    for (word, count) in words {
        let word: Vec<Option<char>> = letters(word).map(|letter| stand_in.get(letter).copied()).collect();
        // No merge reaches across a letter that the vocabulary had no room for.
        for part in word.split(Option::is_none).flat_map(|run| run.chunks(MAX_WORD_LETTERS)) {
            *disguised.entry(part.iter().flatten().collect()).or_default() += count;
        }
    }

    // The trainer reserves memory for the size asked, so ask for no more than the words can give.
    let possible: usize = disguised.keys().map(|word| word.chars().count()).sum();
    let size = stand_in.len() + room.min(possible);
    let trainer = BpeTrainer::builder().vocab_size(size).show_progress(false).build();
    let mut model = BPE::default();
    trainer
        .do_train(&disguised.into_iter().map(|(word, count)| (word.into(), count)).collect(), &mut model)?;

    // A model shows its merges only in its JSON.
    let merges: Vec<Merge> = serde_json::from_value(serde_json::to_value(model)?["merges"].take())?;
    let reveal =
        |piece: &str| piece.chars().map(|c| alphabet[c as usize - *STAND_INS.start() as usize]).collect();
    Ok(merges.iter().map(|(left, right)| (reveal(left), reveal(right))).collect())
}
