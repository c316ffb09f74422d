//! Beam search on toy models, whose best translations can be found by trying them all.

use atumpan_nmt::Result;
use atumpan_nmt::search::{Choice, Extension, Hypothesis, StepModel, beam_search};
use atumpan_nmt::text::EOS;
use atumpan_tensor::formulas::hash;
use atumpan_tensor::testing::seeded;
use proptest::prelude::*;

/// Writes tokens 1 to 3, with odds that depend on all that it has written.
struct Toy {
    seed: u32,
    can_end: bool,
    written: Vec<Vec<u32>>,
}

impl Toy {
    fn new(seed: u32) -> Self {
        Self { seed, can_end: true, written: Vec::new() }
    }

    /// The likeliest first.
    fn choices(&self, written: &[u32]) -> Vec<Choice> {
        let key = written.iter().fold(self.seed, |key, &token| hash(key, token));
        let odds =
            |token| if token == EOS && !self.can_end { 0.0 } else { hash(key, token + 9) as f32 + 1.0 };
        let total: f32 = (1..=3).map(odds).sum();
        let mut choices: Vec<_> =
            (1..=3).map(|token| Choice { token, log_probability: (odds(token) / total).ln() }).collect();
        choices.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
        choices
    }

    /// Every way to finish `begun`, if each step tries its `width` likeliest tokens.
    fn endings(&self, begun: Hypothesis, limit: usize, width: usize) -> Vec<Hypothesis> {
        if begun.tokens.last() == Some(&EOS) || begun.tokens.len() == limit {
            return vec![begun];
        }
        let longer = self.choices(&begun.tokens).into_iter().take(width).map(|choice| Hypothesis {
            tokens: [&begun.tokens[..], &[choice.token]].concat(),
            log_probability: begun.log_probability + f64::from(choice.log_probability),
        });
        longer.flat_map(|longer| self.endings(longer, limit, width)).collect()
    }
}

impl StepModel for Toy {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        let written = |extension: &Extension| {
            extension
                .parent
                .map_or(Vec::new(), |parent| [&self.written[parent][..], &[extension.token]].concat())
        };
        self.written = extensions.iter().map(written).collect();
        Ok(self
            .written
            .iter()
            .map(|written| self.choices(written).into_iter().take(count).collect())
            .collect())
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_wide_beam_is_exhaustive(seed: u32, limits: [bool; 3], penalty in 0.0..2.0) {
        let limits = limits.map(|is_long| if is_long { 5 } else { 2 });
        let found = beam_search(&mut Toy::new(seed), &limits, 100, penalty).unwrap();
        for (found, limit) in found.into_iter().zip(limits) {
            let mut all = Toy::new(seed).endings(Hypothesis::default(), limit, 3);
            all.sort_by(|a, b| b.score(penalty).total_cmp(&a.score(penalty)));
            prop_assert_eq!(found, all);
        }
    }

    #[test]
    fn a_beam_of_1_is_greedy(seed: u32, penalty in 0.0..2.0) {
        let found = beam_search(&mut Toy::new(seed), &[9], 1, penalty).unwrap();
        prop_assert_eq!(&found[0], &Toy::new(seed).endings(Hypothesis::default(), 9, 1));
    }

    #[test]
    fn a_model_that_never_ends_stops_at_the_limit(seed: u32, beam in 1..20usize, limit in 1..12usize) {
        let found = beam_search(&mut Toy { can_end: false, ..Toy::new(seed) }, &[limit], beam, 1.0).unwrap();
        prop_assert_eq!(found[0].len(), beam.min(1 << limit));
        prop_assert!(found[0].iter().all(|found| found.tokens.len() == limit && found.log_probability.is_finite()));
    }
}
