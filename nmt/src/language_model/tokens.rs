//! Lines to words and punctuation marks, and those to numbers.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use unicode_normalization::char::is_combining_mark;

use crate::Result;
use crate::arrays::{Arrays, Named, named};

/// The number of a word or a mark.
pub type Token = u32;

/// Stands for every word that training did not see.
pub const UNKNOWN: Token = 0;
/// Comes before a sentence. It is given, and never predicted.
pub const START: Token = 1;
/// Follows a sentence.
pub const END: Token = 2;

/// No text can spell these, since `<` is a token by itself.
const MARKERS: [&str; 3] = ["<unk>", "<s>", "</s>"];

fn is_letter(character: char) -> bool {
    character.is_alphanumeric() || is_combining_mark(character)
}

/// The words and marks of a line. A mark carries a space on each side where it allows one, so that
/// [`detokenize`] needs no rules for any language: `“Go,” he` gives `" “"`, `"Go"`, `", "`, `"” "`, `"he"`.
pub fn tokenize(line: &str) -> Vec<Cow<'_, str>> {
    let mut tokens = Vec::new();
    for chunk in line.split_whitespace() {
        let mut rest = chunk;
        while let Some(first) = rest.chars().next() {
            let (word, after) = rest.split_at(rest.find(|c| !is_letter(c)).unwrap_or(rest.len()));
            if word.is_empty() {
                let left = if rest.len() == chunk.len() { " " } else { "" };
                rest = &rest[first.len_utf8()..];
                let right = if rest.starts_with(is_letter) { "" } else { " " };
                tokens.push(format!("{left}{first}{right}").into());
            } else {
                tokens.push(word.into());
                rest = after;
            }
        }
    }
    tokens
}

/// Joins tokens, with a space between two that both allow one.
pub fn detokenize<'a>(tokens: impl IntoIterator<Item = &'a str>) -> String {
    let allows_space = |edge| edge == ' ' || is_letter(edge);
    let (mut line, mut is_open) = (String::new(), false);
    for token in tokens {
        if is_open && token.starts_with(allows_space) {
            line.push(' ');
        }
        line.push_str(token.trim());
        is_open = token.ends_with(allows_space);
    }
    line
}

/// Numbers the tokens of a language in the order that they are met, after the three markers.
#[derive(Clone, Debug)]
pub struct Lexicon {
    /// Every spelling, each followed by a line feed.
    text: String,
    /// Where in `text` each begins, and where the next will.
    starts: Vec<usize>,
    tokens: FxHashMap<Box<str>, Token>,
}

impl Default for Lexicon {
    fn default() -> Self {
        let mut lexicon = Self { text: String::new(), starts: vec![0], tokens: FxHashMap::default() };
        MARKERS.into_iter().for_each(|marker| _ = lexicon.add(marker));
        lexicon
    }
}

impl Lexicon {
    /// How many tokens there are, with the markers.
    pub fn size(&self) -> usize {
        self.tokens.len()
    }

    /// The token that is spelt so, or [`UNKNOWN`].
    pub fn token(&self, spelling: &str) -> Token {
        self.tokens.get(spelling).copied().unwrap_or(UNKNOWN)
    }

    /// How a token is spelt.
    pub fn spelling(&self, token: Token) -> &str {
        &self.text[self.starts[token as usize]..self.starts[token as usize + 1] - 1]
    }

    /// The token that is spelt so, which is made if there is none.
    pub(crate) fn add(&mut self, spelling: &str) -> Token {
        self.tokens.get(spelling).copied().unwrap_or_else(|| {
            let token = self.size() as Token;
            self.text.extend([spelling, "\n"]);
            self.starts.push(self.text.len());
            self.tokens.insert(spelling.into(), token);
            token
        })
    }

    pub(crate) fn array(&self, name: &str) -> Named<'_> {
        named(name, self.text.as_bytes())
    }

    pub(crate) fn read(file: &Arrays, name: &str) -> Result<Self> {
        let text = String::from_utf8(file.read(name)?).map_err(|_| file.damaged())?;
        let mut lexicon = Self::default();
        text.split_terminator('\n').for_each(|spelling| _ = lexicon.add(spelling));
        file.require(lexicon.text == text).map(|()| lexicon)
    }
}
