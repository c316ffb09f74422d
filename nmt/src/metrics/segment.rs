//! One hypothesis with its references, on the way from text to numbers.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::tokenize_13a::tokenize_13a;
use super::{BleuTokenizer, Options};

/// A character or a word, as a number. Numbers are quicker than strings to compare and to hash.
pub type Symbol = u32;

/// One line of the hypothesis file, and the same line of each reference file.
pub struct Segment<T> {
    /// The translation being judged.
    pub hypothesis: T,
    /// At least one translation taken as right.
    pub references: Vec<T>,
}

impl<T> Segment<T> {
    /// Treats the hypothesis and each reference alike.
    pub fn map<'a, U>(&'a self, mut treat: impl FnMut(&'a T) -> U) -> Segment<U> {
        Segment {
            hypothesis: treat(&self.hypothesis),
            references: self.references.iter().map(treat).collect(),
        }
    }
}

impl<T: AsRef<str>> Segment<T> {
    /// Splits every line into words and numbers them, so that equal words get equal symbols.
    pub fn number_words<'a, Words>(&'a self, split: impl Fn(&'a str) -> Words) -> Segment<Vec<Symbol>>
    where
        Words: Iterator<Item = &'a str>,
    {
        // Room for an ordinary segment, since growing costs more than the look-ups do.
        let mut symbols = FxHashMap::with_capacity_and_hasher(100, Default::default());
        let mut number = |word| {
            let unused = symbols.len() as Symbol;
            *symbols.entry(word).or_insert(unused)
        };
        self.map(|line| split(line.as_ref()).map(&mut number).collect())
    }

    /// The words as BLEU finds them.
    pub fn tokenized(&self, tokenizer: BleuTokenizer) -> Segment<Vec<Symbol>> {
        match tokenizer {
            BleuTokenizer::V13a => self.map(|line| tokenize_13a(line.as_ref())).number_words(words),
            BleuTokenizer::None => self.number_words(words),
        }
    }
}

/// White space as sacreBLEU sees it: Python adds four ASCII separators to Unicode's list.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character)
}

/// The stretches of `line` between white space.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(is_space).filter(|word| !word.is_empty())
}

/// Normalises and then lowers `line`, as far as `options` ask.
pub fn prepare<'a>(line: &'a str, options: &Options) -> Cow<'a, str> {
    let line = if options.normalize { nfc(line) } else { line.into() };
    if options.lowercase { line.to_lowercase().into() } else { line }
}

fn nfc(line: &str) -> Cow<'_, str> {
    let surely_nfc = |text: &str| text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes;
    if surely_nfc(line) {
        return line.into();
    }
    // Composing is slow, and nothing composes across a space, so only the words in doubt go through it.
    let mut composed = String::with_capacity(line.len());
    for word in line.split_inclusive(' ') {
        if surely_nfc(word) {
            composed.push_str(word);
        } else {
            composed.extend(word.nfc());
        }
    }
    composed.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_part_at_pythons_white_space() {
        let line = " a\u{1c}b\u{1f}c\u{a0}d\u{85}e\u{2028}f\u{200b}g\t";
        assert_eq!(words(line).collect::<Vec<_>>(), ["a", "b", "c", "d", "e", "f\u{200b}g"]);
    }

    #[test]
    fn normalising_by_words_equals_normalising_the_line() {
        let line = "e\u{301}\u{323} \u{301}ọ\u{300} plain é\u{2000}A\u{30a} ";
        assert_eq!(nfc(line), line.nfc().collect::<String>());
    }
}
