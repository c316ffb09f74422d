//! Characters that cannot be seen, or that only look like the letter that was meant.
//!
//! To a model `sε`, with a Greek epsilon, and `sɛ` are different words. Each rule here applies only among Latin
//! letters or where no script needs the character, so Greek, Russian and Persian text is left as it is.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::text::nfc;

/// Each Latin letter, and the letters of other scripts that are typed in its place.
const LOOK_ALIKES: [(char, &str); 25] = [
    ('ɛ', "\u{3b5}\u{3f5}\u{454}\u{511}"),
    ('Ɛ', "\u{404}\u{510}"),
    ('ɔ', "\u{37b}\u{2184}\u{5db}"),
    ('Ɔ', "\u{3fd}\u{2183}"),
    ('ŋ', "\u{3b7}"),
    ('ə', "\u{4d9}"),
    ('a', "\u{430}"),
    ('c', "\u{441}"),
    ('e', "\u{435}"),
    ('i', "\u{456}"),
    ('o', "\u{3bf}\u{43e}"),
    ('p', "\u{440}"),
    ('x', "\u{445}"),
    ('y', "\u{443}"),
    ('A', "\u{391}\u{410}"),
    ('B', "\u{392}\u{412}"),
    ('C', "\u{421}"),
    ('E', "\u{395}\u{415}"),
    ('H', "\u{397}\u{41d}"),
    ('K', "\u{39a}\u{41a}"),
    ('M', "\u{39c}\u{41c}"),
    ('N', "\u{39d}"),
    ('O', "\u{39f}\u{41e}"),
    ('P', "\u{3a1}\u{420}"),
    ('T', "\u{3a4}\u{422}"),
];
const LINE_BELOW: char = '\u{329}';
const DOT_BELOW: char = '\u{323}';
/// The letters that take a dot below in Yoruba and Igbo.
const DOTTED: &str = "eiosuEIOSU";

/// A terminal's colour code. Without its invisible first character, the rest would turn into text.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*m").expect("a valid pattern"));

/// What is wrong with a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Invisible,
    LookAlike,
    /// White space that is not the space bar's: a no-break space, a tab, a line separator.
    OddSpace,
}

/// The text as it was meant, in NFC. Each character that was changed or removed is added to `found`.
pub(super) fn mend(text: &str, found: &mut Vec<(Flaw, char)>) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let visible = without_invisibles(text, found);
    let is_latin_text = 2 * visible.chars().filter(|&c| is_latin(c)).count()
        >= visible.chars().filter(|&c| is_letter(c) && meant_letter(c).is_none()).count();
    let mut mended = String::with_capacity(visible.len());
    for word in visible.split_inclusive(|c| !is_letter(c) && !is_combining_mark(c)) {
        let could_be_latin = |c| !is_letter(c) || is_latin(c) || meant_letter(c).is_some();
        let is_latin_word = is_latin_text && word.chars().any(is_latin) && word.chars().all(could_be_latin);
        let mut base = ' ';
        for typed in word.chars() {
            let meant = match typed {
                LINE_BELOW if base.nfd().any(|letter| DOTTED.contains(letter)) => Some(DOT_BELOW),
                _ => meant_letter(typed).filter(|_| is_latin_word),
            };
            found.extend(meant.map(|_| (Flaw::LookAlike, typed)));
            mended.push(meant.unwrap_or(typed));
            if is_letter(typed) {
                base = meant.unwrap_or(typed);
            }
        }
    }
    nfc(mended.trim()).into()
}

fn without_invisibles(text: &str, found: &mut Vec<(Flaw, char)>) -> String {
    let mut visible = String::with_capacity(text.len());
    for c in COLOUR.replace_all(text, "\x1b").chars() {
        match c {
            _ if c.is_whitespace() && c != ' ' => {
                found.push((Flaw::OddSpace, c));
                visible.push(' ');
            }
            // Persian, Khmer, the scripts of India and emoji are spelt with joiners and zero-width spaces.
            '\u{200b}'..='\u{200d}' if visible.ends_with(takes_joiners) => visible.push(c),
            _ if is_invisible(c) => found.push((Flaw::Invisible, c)),
            _ => visible.push(c),
        }
    }
    visible
}

/// Control codes, the soft hyphen, zero-width characters, marks of direction and the byte-order mark.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// The scripts from Hebrew on, and the symbols after the currency signs.
fn takes_joiners(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{1cff}' | '\u{2190}'..)
}

fn is_letter(c: char) -> bool {
    c.is_alphabetic() && !is_combining_mark(c)
}

fn is_latin(c: char) -> bool {
    matches!(c, 'A'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}') && c.is_alphabetic()
}

fn meant_letter(typed: char) -> Option<char> {
    let candidates = if typed < '\u{370}' || is_latin(typed) { &[] } else { &LOOK_ALIKES[..] };
    candidates.iter().find(|(_, others)| others.contains(typed)).map(|&(letter, _)| letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_meant_is_restored() {
        for (typed, meant, flaws) in [
            ("S\u{3b5} \u{3fd}hene k\u{37b}", "Sɛ Ɔhene kɔ", &[Flaw::LookAlike; 3][..]),
            ("\u{3b5}y\u{3b5}", "ɛyɛ", &[Flaw::LookAlike; 2]),
            ("\u{e9}\u{329} s\u{329}e", "\u{1eb9}\u{301} \u{1e63}e", &[Flaw::LookAlike; 2]),
            ("\u{200b} a\u{200d}b\u{ad}e\u{feff}\u{301}", "ab\u{e9}", &[Flaw::Invisible; 4]),
            ("\x1b[1;32mgo\x1b[0m", "go", &[Flaw::Invisible; 2]),
            ("a\u{a0}b\tc\u{2028}d", "a b c d", &[Flaw::OddSpace; 3]),
        ] {
            let mut found = Vec::new();
            assert_eq!(mend(typed, &mut found), meant);
            assert_eq!(Vec::from_iter(found.iter().map(|&(flaw, _)| flaw)), flaws);
        }
    }

    #[test]
    fn other_scripts_and_real_marks_are_left_alone() {
        for text in [
            "ένα με το",
            "Это \u{441}o\u{440}, не так ли",
            "Let ε be 5 μm",
            "می\u{200c}روم",
            "👨\u{200d}🎨",
            "nʼani ẹ\u{301} n\u{329}",
        ] {
            let mut found = Vec::new();
            assert_eq!((mend(text, &mut found).as_str(), found), (text, vec![]));
        }
    }
}
