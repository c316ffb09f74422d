//! Which words of a pair translate each other, learned by expectation maximisation.
//!
//! Each direction has a model in which every word comes from one word of the other side, or from none: first
//! IBM Model 1, which ignores order, and then a hidden Markov model. The two directions are trained to agree
//! (Liang et al., 2006): a link counts most where both believe in it, which keeps rare words from collecting
//! links that belong to others.

mod model;
mod symmetrize;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::language_model::Token;
use model::{Beliefs, JUMPS, Jumps};
use symmetrize::grow_diag_final_and;

/// Pairs with more tokens on a side are not aligned. The time grows with the cube of the length.
pub const MAX_TOKENS: usize = 100;
const MODEL_1_ROUNDS: usize = 5;
const HMM_ROUNDS: usize = 4;
/// What the belief of one direction alone counts for. Without it, a word could translate only one other.
const ONE_SIDED: f32 = 0.1;
/// No translation is quite impossible, so no sentence is.
const LEAST_PROBABILITY: f32 = 1e-9;
/// The pairs that the threads work on, before their counts are added in order.
const CHUNK: usize = 512;

/// The source's tokens and the target's. Whatever else comes in twos here is in that order too.
pub type Sentences<'a> = [&'a [Token]; 2];
/// A place in the source, and the place in the target that it is linked to.
pub type Link = [usize; 2];

/// The links of each pair, sorted. `tokens` has the size of each side's lexicon.
pub fn align(pairs: &[Sentences], tokens: [usize; 2]) -> Vec<Vec<Link>> {
    let mut aligner = Aligner::new(pairs, tokens);
    (0..MODEL_1_ROUNDS).for_each(|_| aligner.learn(pairs));
    aligner.jumps = Some([Jumps::near(), Jumps::near()]);
    (0..HMM_ROUNDS).for_each(|_| aligner.learn(pairs));
    let links = |&pair: &Sentences| {
        let [of_source, of_target] = aligner.believe(pair).1.map(|beliefs| beliefs.likeliest());
        grow_diag_final_and(&of_source, &of_target)
    };
    pairs.par_iter().map(links).collect()
}

struct Aligner {
    /// A number for each couple of a source and a target token that ever meet in a pair.
    numbers: FxHashMap<[Token; 2], u32>,
    /// By that number, the tokens, and the probability of each given the other.
    couples: Vec<[Token; 2]>,
    translations: Vec<[f32; 2]>,
    /// For each side and token, its probability given no word.
    from_nothing: [Vec<f32>; 2],
    /// Model 1 has none.
    jumps: Option<[Jumps; 2]>,
}

impl Aligner {
    fn new(pairs: &[Sentences], tokens: [usize; 2]) -> Self {
        let (mut numbers, mut couples) = (FxHashMap::default(), Vec::new());
        for couple in pairs.iter().flat_map(|&pair| couples_in(pair)) {
            numbers.entry(couple).or_insert_with(|| {
                couples.push(couple);
                couples.len() as u32 - 1
            });
        }
        let (translations, from_nothing) =
            (vec![[1.0; 2]; couples.len()], tokens.map(|size| vec![1.0; size]));
        Self { numbers, couples, translations, from_nothing, jumps: None }
    }

    /// The expectation step for one pair: the numbers of its couples, and where each side's words come from.
    fn believe(&self, pair: Sentences) -> (Vec<u32>, [Beliefs; 2]) {
        let mut numbers = Vec::with_capacity(pair[0].len() * pair[1].len());
        couples_in(pair).for_each(|couple| numbers.push(self.numbers[&couple]));
        let translations = Vec::from_iter(numbers.iter().map(|&number| self.translations[number as usize]));
        let beliefs = [0, 1].map(|side| {
            let (words, origins) = (pair[side].len(), pair[1 - side].len());
            let (word_step, origin_step) = if side == 0 { (origins, 1) } else { (1, words) };
            let mut emissions = Vec::with_capacity(words * origins);
            for word in 0..words {
                emissions.extend(
                    translations[word * word_step..]
                        .iter()
                        .step_by(origin_step)
                        .take(origins)
                        .map(|both| both[side]),
                );
            }
            let from_nothing =
                Vec::from_iter(pair[side].iter().map(|&token| self.from_nothing[side][token as usize]));
            match &self.jumps {
                None => Beliefs::of_model_1(emissions, &from_nothing),
                Some(jumps) => Beliefs::of_hmm(&emissions, &from_nothing, &jumps[side]),
            }
        });
        (numbers, beliefs)
    }

    /// One round: counts what the model expects, and makes those counts its probabilities.
    fn learn(&mut self, pairs: &[Sentences]) {
        let mut linked = vec![0.0; self.couples.len()];
        let mut unlinked = self.from_nothing.each_ref().map(|tokens| vec![0.0; tokens.len()]);
        let mut jumped = [[0.0; JUMPS]; 2];
        for chunk in pairs.chunks(CHUNK) {
            let found: Vec<_> = chunk.par_iter().map(|&pair| self.believe(pair)).collect();
            for (pair, (numbers, beliefs)) in chunk.iter().zip(found) {
                for (source, numbers) in numbers.chunks(pair[1].len()).enumerate() {
                    for (target, &number) in numbers.iter().enumerate() {
                        let (one, other) = (beliefs[0].of(source)[target], beliefs[1].of(target)[source]);
                        linked[number as usize] += f64::from(one * other + ONE_SIDED * (one + other));
                    }
                }
                for (side, beliefs) in beliefs.iter().enumerate() {
                    for (word, &token) in pair[side].iter().enumerate() {
                        unlinked[side][token as usize] += f64::from(beliefs.unlinked(word));
                    }
                    jumped[side]
                        .iter_mut()
                        .zip(&beliefs.jumps)
                        .for_each(|(sum, &count)| *sum += f64::from(count));
                }
            }
        }

        let share = |count: f64, total: f64| ((count / total) as f32).max(LEAST_PROBABILITY);
        for side in 0..2 {
            let origins = self.couples.iter().map(|couple| couple[1 - side] as usize).zip(&linked);
            let mut totals = vec![0.0; unlinked[1 - side].len()];
            origins.clone().for_each(|(origin, count)| totals[origin] += count);
            for (translation, (origin, &count)) in self.translations.iter_mut().zip(origins) {
                translation[side] = share(count, totals[origin]);
            }
            let total = unlinked[side].iter().sum();
            self.from_nothing[side] = unlinked[side].iter().map(|&count| share(count, total)).collect();
        }
        self.jumps = self.jumps.take().map(|_| jumped.map(Jumps::from_counts));
    }
}

/// Each source token with each target token, the target changing fastest.
fn couples_in<'a>([source, target]: Sentences<'a>) -> impl Iterator<Item = [Token; 2]> + 'a {
    source.iter().flat_map(move |&source| target.iter().map(move |&target| [source, target]))
}
