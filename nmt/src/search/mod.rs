//! Finding a model's best translations. The search sees a model only through [`StepModel`].

mod beam;
mod stepper;

pub use beam::{Hypothesis, beam_search};
pub use stepper::{Room, Stepper};

use crate::Result;

/// A hypothesis of the last step, continued by one token.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    /// Which source sentence it translates.
    pub sentence: usize,
    /// Its place among the last step's extensions, or `None` at its sentence's first step.
    pub parent: Option<usize>,
    /// The newest token, which is [`BOS`](crate::text::BOS) at the first step.
    pub token: u32,
}

/// A possible next token.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// Its id.
    pub token: u32,
    /// The logarithm of its probability.
    pub log_probability: f32,
}

/// A model that is translating some sentences, one token at a time.
pub trait StepModel {
    /// For each extension, the `count` likeliest next tokens, or all if there are fewer.
    /// The extensions come in the order of their sentences.
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>>;

    /// Whether it can work on this many sentences at once, whose limits add up to `tokens`. One always fits.
    fn has_room(&self, _sentences: usize, _tokens: usize) -> bool {
        true
    }
}
