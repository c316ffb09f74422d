//! An n-gram language model, with interpolated modified Kneser–Ney smoothing (Chen and Goodman, 1998).
//!
//! ```
//! use atumpan_nmt::language_model::LanguageModel;
//!
//! let model = LanguageModel::train(["the drum speaks", "the child speaks", "the child sleeps"], 3)?;
//! assert!(model.score("the drum sleeps").log_probability > model.score("sleeps drum the").log_probability);
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```

mod estimate;
mod stored;
#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;

use crate::Result;
use crate::error::require;
use crate::text::nfc;
pub use tokens::{END, Lexicon, START, Token, UNKNOWN, detokenize, tokenize};

/// The usual length of the longest n-grams.
pub const DEFAULT_ORDER: usize = 5;
const MAX_ORDER: usize = 9;

/// The node of the empty n-gram.
const ROOT: usize = 0;

/// The n-grams form a trie, whose nodes are numbered by length and then by their tokens. So token `t` alone is
/// node `t + 1`, and the children of a node lie side by side, sorted. Each array is indexed by node.
#[derive(Clone, Debug)]
pub struct LanguageModel {
    lexicon: Lexicon,
    /// The n-gram's last token.
    last: Vec<Token>,
    /// ln P(last token | those before it), with the shorter n-grams' share already added.
    log_probabilities: Vec<f32>,
    /// The node of the n-gram without its first token.
    suffixes: Vec<u32>,
    /// Where the node's children begin, and so where those of the node before it end. This and `log_backoffs`
    /// stop short of the longest n-grams, which have no children.
    first_children: Vec<u32>,
    /// ln of the probability that the n-gram, as a context, leaves to its suffix.
    log_backoffs: Vec<f32>,
}

/// All that the model remembers of the tokens so far: their longest ending that training saw continued.
/// Two texts with equal states give the same probability to whatever follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State(u32);

impl State {
    /// Nothing is known of what came before.
    pub const NO_CONTEXT: Self = Self(ROOT as u32);
}

/// How likely a sentence is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likelihood {
    /// ln P(sentence).
    pub log_probability: f64,
    /// How many tokens were predicted: the words, the marks and the end.
    pub tokens: usize,
}

impl LanguageModel {
    /// Learns n-grams of up to `order` tokens. A sentence that is repeated counts once.
    pub fn train<'a>(sentences: impl IntoIterator<Item = &'a str>, order: usize) -> Result<Self> {
        let mut lexicon = Lexicon::default();
        let number = |line| Vec::from_iter(tokenize(&nfc(line)).iter().map(|token| lexicon.add(token)));
        let sentences = Vec::from_iter(sentences.into_iter().map(number));
        Self::of_tokens(lexicon, sentences.iter().map(Vec::as_slice), order)
    }

    /// The same, from sentences that `lexicon` has numbered.
    pub(crate) fn of_tokens<'a>(
        lexicon: Lexicon,
        sentences: impl Iterator<Item = &'a [Token]>,
        order: usize,
    ) -> Result<Self> {
        require("the language model's order", order, 1..=MAX_ORDER)?;
        // Discounts come from how many n-grams occur once or twice. With four copies of each verse, none would.
        let mut sentences = Vec::from_iter(sentences);
        sentences.sort_unstable();
        sentences.dedup();
        let text = Vec::from_iter(sentences.iter().flat_map(|&tokens| [&[START], tokens, &[END]].concat()));
        require("the language model's text, in tokens,", text.len(), 2..=u32::MAX as usize / (order + 1))?;
        Ok(estimate::estimate(lexicon, &text, order))
    }

    /// The tokens that it knows.
    pub fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    /// The probability of a whole sentence, with its end.
    pub fn score(&self, sentence: &str) -> Likelihood {
        let sentence = nfc(sentence);
        let known = tokenize(&sentence).into_iter().map(|spelling| self.lexicon.token(&spelling));
        let tokens = Vec::from_iter(known.chain([END]));
        Likelihood { log_probability: self.advance(self.start(), &tokens).0, tokens: tokens.len() }
    }

    /// The state at the start of a sentence.
    pub fn start(&self) -> State {
        self.state_after(START as usize + 1)
    }

    /// ln P(`tokens` | `state`), and the state after them.
    pub fn advance(&self, state: State, tokens: &[Token]) -> (f64, State) {
        tokens.iter().fold((0.0, state), |(sum, state), &token| {
            let (log_probability, next) = self.step(state, token);
            (sum + f64::from(log_probability), next)
        })
    }

    /// ln P(`token` | `state`), and the state after it. The context is shortened until it has seen the token.
    pub fn step(&self, state: State, token: Token) -> (f32, State) {
        let (mut context, mut log_backoff) = (state.0 as usize, 0.0);
        let ngram = loop {
            if context == ROOT {
                break token as usize + 1;
            }
            let children = self.children(context);
            if let Ok(index) = self.last[children.clone()].binary_search(&token) {
                break children.start + index;
            }
            log_backoff += self.log_backoffs[context];
            context = self.suffixes[context] as usize;
        };
        (log_backoff + self.log_probabilities[ngram], self.state_after(ngram))
    }

    fn state_after(&self, mut ngram: usize) -> State {
        while ngram != ROOT && self.children(ngram).is_empty() {
            ngram = self.suffixes[ngram] as usize;
        }
        State(ngram as u32)
    }

    fn children(&self, node: usize) -> Range<usize> {
        self.first_children.get(node..node + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize)
    }
}
