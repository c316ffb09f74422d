//! A model so small that all its translations can be listed.

use atumpan_nmt::Result;
use atumpan_nmt::search::{Choice, Extension, Hypothesis, StepModel};
use atumpan_nmt::text::EOS;
use atumpan_tensor::formulas::hash;

/// Writes tokens 1 to 3, with odds that depend on all that it has written. Like a real model, it never ends at once.
#[derive(Clone)]
pub struct Toy {
    pub seed: u32,
    pub can_end: bool,
    pub written: Vec<Vec<u32>>,
}

impl Toy {
    pub fn new(seed: u32) -> Self {
        Self { seed, can_end: true, written: Vec::new() }
    }

    pub fn probability(&self, written: &[u32], token: u32) -> f32 {
        let key = written.iter().fold(self.seed, |key, &token| hash(key, token));
        let can_end = self.can_end && !written.is_empty();
        let odds = |token| if token == EOS && !can_end { 0.0 } else { hash(key, token + 9) as f32 + 1.0 };
        odds(token) / (1..=3).map(odds).sum::<f32>()
    }

    /// Every translation of up to `limit` tokens, if each step tries its `width` likeliest.
    pub fn translations(&self, limit: usize, width: usize) -> Vec<Hypothesis> {
        endings(&|written, token| self.probability(written, token), Hypothesis::default(), limit, width)
    }
}

/// The probability of a token after those written.
pub type Next<'a> = &'a dyn Fn(&[u32], u32) -> f32;

/// The likeliest first.
fn choices(probability: Next, written: &[u32]) -> Vec<Choice> {
    let choice = |token| Choice { token, log_probability: probability(written, token).ln() };
    let mut choices = Vec::from_iter((1..=3).map(choice));
    choices.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
    choices
}

/// Every way to finish `begun`.
pub fn endings(probability: Next, begun: Hypothesis, limit: usize, width: usize) -> Vec<Hypothesis> {
    if begun.tokens.last() == Some(&EOS) || begun.tokens.len() == limit {
        return vec![begun];
    }
    let longer = choices(probability, &begun.tokens).into_iter().take(width).map(|choice| Hypothesis {
        tokens: [&begun.tokens[..], &[choice.token]].concat(),
        log_probability: begun.log_probability + f64::from(choice.log_probability),
    });
    let possible = longer.filter(|longer| longer.log_probability.is_finite());
    possible.flat_map(|longer| endings(probability, longer, limit, width)).collect()
}

impl StepModel for Toy {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        let written = |&Extension { parent, token, .. }: &Extension| {
            parent.map_or(Vec::new(), |parent| [&self.written[parent][..], &[token]].concat())
        };
        self.written = extensions.iter().map(written).collect();
        let all = |written: &Vec<u32>| choices(&|written, token| self.probability(written, token), written);
        Ok(self.written.iter().map(|written| all(written).into_iter().take(count).collect()).collect())
    }
}
