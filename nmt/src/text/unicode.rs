//! The little that the rest of the program needs to know about Unicode.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// The longest run of marks in Unicode's stream-safe text. No language comes near it.
const MAX_MARKS: usize = 30;

/// The composed normal form, in which `e` followed by an acute accent is `é`.
pub fn nfc(text: &str) -> Cow<'_, str> {
    match is_nfc_quick(text.chars()) {
        IsNormalized::Yes => text.into(),
        IsNormalized::No | IsNormalized::Maybe => text.nfc().collect(),
    }
}

/// Replaces with a space each character that some program takes for the end of a line.
pub fn one_line(text: &str) -> String {
    text.replace(|c| matches!(c, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}'), " ")
}

/// Replaces no-break spaces with ordinary ones. Text copied from the web has them between words, where a model
/// would take them for unknown letters.
pub fn plain_spaces(text: &str) -> String {
    text.replace(['\u{a0}', '\u{2007}', '\u{202f}'], " ")
}

/// Each character together with the marks that follow it. Yoruba `ẹ́` is two characters even in NFC.
pub(super) fn letters(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut chars = text.chars();
        let base = chars.next()?;
        let marks = chars.take(MAX_MARKS).take_while(|&c| is_combining_mark(c));
        let letter;
        (letter, text) = text.split_at(base.len_utf8() + marks.map(char::len_utf8).sum::<usize>());
        Some(letter)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_become_spaces_and_tabs_stay() {
        assert_eq!(
            one_line("a\rb\nc\u{2028}d\u{2029}e\u{85}f\u{b}g\u{c}h\u{1e}i\tj"),
            "a b c d e f g h i\tj"
        );
    }

    #[test]
    fn marks_belong_to_the_letter_before_them() {
        let word = nfc("e\u{323}\u{301}ko\u{301}");
        assert_eq!(letters(&word).collect::<Vec<_>>(), ["\u{1eb9}\u{301}", "k", "\u{f3}"]);
    }
}
