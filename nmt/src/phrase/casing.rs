//! Truecasing. A line's first word has a capital because of its place, so training gives it the case that it has
//! elsewhere, and a translation gets the capital back.

use crate::language_model::{Lexicon, Token};

/// Whether the translation of `source` is taken to open a sentence.
pub fn opens_sentence(source: &str) -> bool {
    !source.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_lowercase)
}

/// Lowers the first word of each target that opens a sentence, if the word is commoner so in other places.
/// Does nothing unless most such targets have a capital, and tells whether they do.
pub fn truecase(targets: &mut [Vec<Token>], opens: impl Iterator<Item = bool>, lexicon: &Lexicon) -> bool {
    let mut elsewhere = vec![0; lexicon.size()];
    let mut first_words = Vec::new();
    for (target, opens) in targets.iter_mut().zip(opens) {
        let mut words =
            target.iter_mut().filter(|token| lexicon.spelling(**token).starts_with(char::is_alphanumeric));
        first_words.extend(words.next().filter(|_| opens));
        words.for_each(|token| elsewhere[*token as usize] += 1);
    }
    let capitals =
        first_words.iter().filter(|token| lexicon.spelling(***token).starts_with(char::is_uppercase));
    let has_capitals = 2 * capitals.count() > first_words.len();
    for token in first_words.into_iter().filter(|_| has_capitals) {
        let lower = lexicon.token(&lexicon.spelling(*token).to_lowercase());
        if elsewhere[lower as usize] > elsewhere[*token as usize] {
            *token = lower;
        }
    }
    has_capitals
}

/// Gives the first word a capital.
pub fn capitalize(line: &mut String) {
    if let Some((place, letter)) = line.char_indices().find(|(_, c)| c.is_alphanumeric()) {
        line.replace_range(place..place + letter.len_utf8(), &letter.to_uppercase().to_string());
    }
}
