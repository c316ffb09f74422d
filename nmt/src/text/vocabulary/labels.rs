//! Tokens as people can read them.

use unicode_normalization::char::is_combining_mark;

use super::{Kind, Vocabulary, is_byte};
use crate::text::BOS;

impl Vocabulary {
    /// A visible name for a token. `▁` is a space, and `◌` carries a mark that has no letter in its token.
    pub fn label(&self, id: u32) -> String {
        let piece = match self.tokenizer().id_to_token(id) {
            // T5 starts a translation with its padding token.
            Some(_) if id == BOS && self.kind() == Some(Kind::T5) => return "<s>".into(),
            Some(piece) => piece,
            None => return format!("<unused {id}>"),
        };
        // An imported marker has a line break in front of its name.
        let piece = piece.strip_prefix('\n').filter(|name| name.starts_with('<')).unwrap_or(&piece);
        let mut label = String::new();
        for character in piece.chars() {
            if is_combining_mark(character) && matches!(&*label, "" | "▁" | "##") {
                label.push('◌');
            }
            match character {
                ' ' => label.push('▁'),
                _ if is_unseen(character) => label += &format!("<U+{:04X}>", u32::from(character)),
                _ => label.push(character),
            }
        }
        label
    }

    /// The [`label`](Self::label)s of a sentence. A byte is named with the character that it is part of.
    pub fn labels(&self, ids: &[u32]) -> Vec<String> {
        let mut labels = Vec::from_iter(ids.iter().map(|&id| self.label(id)));
        let byte = |label: &String| is_byte(label).then(|| u8::from_str_radix(&label[3..5], 16).ok())?;
        // A piece that is no byte stands in as a space, which no longer character holds.
        let bytes = Vec::from_iter(labels.iter().map(|label| byte(label).unwrap_or(b' ')));
        let mut start = 0;
        for chunk in bytes.utf8_chunks() {
            for (at, character) in chunk.valid().char_indices() {
                let carrier = if is_combining_mark(character) { "◌" } else { "" };
                let places = start + at..start + at + character.len_utf8();
                for place in places.filter(|_| !character.is_ascii() && !is_unseen(character)) {
                    labels[place] = format!("<{:02X} of {carrier}{character}>", bytes[place]);
                }
            }
            start += chunk.valid().len() + chunk.invalid().len();
        }
        labels
    }
}

/// Controls, other spaces, and what steers the direction of text.
fn is_unseen(character: char) -> bool {
    character.is_control()
        || character.is_whitespace()
        || matches!(character, '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use crate::text::{Subwords, Vocabulary};

    #[test]
    fn spaces_bytes_lone_marks_and_controls_are_all_visible() {
        let corpus = "ab ẹ\u{301} ".repeat(50);
        let vocabulary = Vocabulary::Own(Subwords::learn([&*corpus].into_iter(), 300).unwrap());
        let labels = |text| vocabulary.labels(&vocabulary.encode(text)).join("|");
        assert_eq!(labels("ab ɛ\t"), "▁ab|▁|<C9 of ɛ>|<9B of ɛ>|<U+0009>|</s>");
        assert_eq!(labels("q\u{300}"), "▁|q|<CC of ◌\u{300}>|<80 of ◌\u{300}>|</s>");
        assert_eq!(labels("ẹ\u{301} q\u{301}"), "▁ẹ\u{301}|▁|q|◌\u{301}|</s>");
    }
}
