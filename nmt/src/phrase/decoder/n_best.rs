//! Reading translations out of a finished search, best first.
//!
//! Any path through the hypotheses is a best path with some steps given to their rivals. Each such detour costs
//! a known amount, so a heap of detours gives the paths in order.

use std::collections::BinaryHeap;

use super::{Choice, Ranked, Search};
use crate::phrase::features::{Features, LANGUAGE_MODEL};

/// A whole translation, as its phrases.
pub struct Derivation<'a> {
    pub choices: Vec<&'a Choice<'a>>,
    pub features: Features,
    pub score: f32,
}

/// A path that starts, from the sentence's end, with the first `shared` steps of an earlier one. Then it takes
/// `hypothesis`, and the best way back from there.
struct Detour {
    earlier: usize,
    shared: usize,
    hypothesis: usize,
}

impl<'a> Search<'a> {
    /// Every derivation that the search has kept, best first. Many spell the same text.
    pub fn derivations(&self) -> impl Iterator<Item = Derivation<'a>> {
        let best = self.stacks[self.chart.words()].iter();
        let ends = best.flat_map(|best| [best].into_iter().chain(&self.hypotheses[*best].rivals));
        let mut waiting = BinaryHeap::from_iter(ends.map(|&hypothesis| {
            Ranked(self.hypotheses[hypothesis].score, Detour { earlier: 0, shared: 0, hypothesis })
        }));
        let mut paths = vec![Vec::new()];
        std::iter::from_fn(move || {
            let Ranked(score, Detour { earlier, shared, hypothesis }) = waiting.pop()?;
            let mut path = paths[earlier][..shared].to_vec();
            path.extend(std::iter::successors(Some(hypothesis), |&index| {
                Some(self.hypotheses[index].step?.0)
            }));
            for (shared, &index) in path.iter().enumerate().skip(shared + 1) {
                waiting.extend(self.hypotheses[index].rivals.iter().map(|&hypothesis| {
                    let loss = self.hypotheses[index].score - self.hypotheses[hypothesis].score;
                    Ranked(score - loss, Detour { earlier: paths.len(), shared, hypothesis })
                }));
            }
            let derivation = self.derivation(&path, score);
            paths.push(path);
            Some(derivation)
        })
    }

    fn derivation(&self, path: &[usize], score: f32) -> Derivation<'a> {
        let (mut choices, mut features) = (Vec::new(), Features::default());
        for hypothesis in path.iter().rev().map(|&index| &self.hypotheses[index]) {
            let Some((_, choice)) = hypothesis.step else { continue };
            let own = choice
                .entry
                .features
                .into_iter()
                .enumerate()
                .chain([(LANGUAGE_MODEL, hypothesis.log_probability)]);
            own.chain(choice.joining(choices.last().copied()))
                .for_each(|(feature, value)| features[feature] += value);
            choices.push(choice);
        }
        Derivation { choices, features, score }
    }
}
