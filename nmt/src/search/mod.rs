//! Finding a model's best translations. The search sees a model only through [`StepModel`].
//!
//! There is one search, [`beam_search`]. An [`Ensemble`], [`NoRepeats`] and a [`Sampler`] are each a model made
//! of other models, so they can be stacked.
//!
//! ```
//! use atumpan_nmt::search::{Choice, Extension, StepModel, beam_search};
//! use atumpan_nmt::text::{BOS, EOS};
//!
//! /// Token 2 is the likelier start, but 3 is surer to end.
//! struct Toy;
//!
//! impl StepModel for Toy {
//!     fn step(&mut self, extensions: &[Extension], count: usize) -> atumpan_nmt::Result<Vec<Vec<Choice>>> {
//!         let next = |last: &Extension| match last.token {
//!             BOS => [(2, 0.6f32), (3, 0.4)],
//!             2 => [(EOS, 0.55), (2, 0.45)],
//!             _ => [(EOS, 0.9), (3, 0.1)],
//!         };
//!         let choice = |(token, p): (u32, f32)| Choice { token, log_probability: p.ln() };
//!         Ok(extensions.iter().map(|last| next(last).into_iter().take(count).map(choice).collect()).collect())
//!     }
//! }
//!
//! assert_eq!(beam_search(&mut Toy, &[10], 1, 0.0)?[0][0].tokens, [2, EOS]);
//! assert_eq!(beam_search(&mut Toy, &[10], 2, 0.0)?[0][0].tokens, [3, EOS]);
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```

mod alternatives;
mod beam;
mod choices;
mod ensemble;
mod no_repeats;
mod sampler;
mod stepper;

pub use alternatives::alternatives;
use atumpan_tensor::{Device, Tensor};
pub use beam::{Considered, Fate, Hypothesis, beam_search, beam_search_observed};
pub use choices::{SPARE_CHOICES, allowed_choices};
pub use ensemble::Ensemble;
pub use no_repeats::NoRepeats;
pub use sampler::{Sampler, Sampling};
pub(crate) use stepper::attending_to_sources;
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

    /// The same step, but it returns `[extensions, vocabulary]`: the probability of every next token.
    /// The default asks [`step`](Self::step) for them all, which suits only a small vocabulary.
    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        let rows = self.step(extensions, usize::MAX)?;
        let width = rows.iter().flatten().map(|choice| choice.token as usize + 1).max().unwrap_or(0);
        let mut table = vec![0.0; rows.len() * width];
        for (row, choices) in rows.iter().enumerate() {
            for choice in choices {
                table[row * width + choice.token as usize] = choice.log_probability.exp();
            }
        }
        Ok(Tensor::new(&table, [rows.len(), width], &Device::cpu()))
    }

    /// Whether it can work on this many sentences at once, whose limits add up to `tokens`. One always fits.
    fn has_room(&self, _sentences: usize, _tokens: usize) -> bool {
        true
    }
}

impl<Model: StepModel + ?Sized> StepModel for Box<Model> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        (**self).step(extensions, count)
    }

    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        (**self).probabilities(extensions)
    }

    fn has_room(&self, sentences: usize, tokens: usize) -> bool {
        (**self).has_room(sentences, tokens)
    }
}
