//! Where the words of one side of a pair come from, by IBM Model 1 or by a hidden Markov model.
//!
//! Both are given `emissions`, `[words, origins]`: the probability of each word given each word of the other side.

use super::MAX_TOKENS;

/// A jump goes from `-MAX_TOKENS` to `MAX_TOKENS` places.
pub const JUMPS: usize = 2 * MAX_TOKENS + 1;
/// The probability that a word translates nothing.
const NO_ORIGIN: f32 = 0.1;
/// Added to the probability of every jump, so that a clear translation is found however far away it is.
const JUMP_SMOOTHING: f64 = 0.002;
/// Paths less likely than this are dropped, which saves most of the work.
const NEGLIGIBLE: f32 = 1e-6;

/// How likely it is that a word's origin lies so many places after that of the word before it.
pub struct Jumps([f32; JUMPS]);

impl Jumps {
    /// A first guess: the next place, or one near it.
    pub fn near() -> Self {
        Self::from_counts(std::array::from_fn(|index| 0.8_f64.powi(index.abs_diff(MAX_TOKENS + 1) as i32)))
    }

    pub fn from_counts(counts: [f64; JUMPS]) -> Self {
        let total = counts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self(counts.map(|count| (count / total + JUMP_SMOOTHING) as f32))
    }
}

/// The jumps from `state` to each origin. State 0 is before the sentence, and state `i + 1` is at origin `i`.
fn jumps_from(state: usize, origins: usize) -> std::ops::Range<usize> {
    MAX_TOKENS + 1 - state..MAX_TOKENS + 1 - state + origins
}

/// What a model believes of a pair, once it has seen all of it.
pub struct Beliefs {
    /// `[words, origins]`: the probability that the word comes from the origin.
    links: Vec<f32>,
    origins: usize,
    /// How often each jump is expected to have been made. Model 1 has none.
    pub jumps: Vec<f32>,
}

impl Beliefs {
    /// Every origin is equally likely beforehand (Brown et al., 1993).
    pub fn of_model_1(mut emissions: Vec<f32>, from_nothing: &[f32]) -> Self {
        let origins = emissions.len() / from_nothing.len();
        for (row, from_nothing) in emissions.chunks_mut(origins).zip(from_nothing) {
            let total = row.iter().sum::<f32>() + from_nothing;
            row.iter_mut().for_each(|link| *link /= total);
        }
        Self { links: emissions, origins, jumps: Vec::new() }
    }

    /// Each origin depends on the one before (Vogel et al., 1996), and a word without one leaves the state as it
    /// is. This is the forward-backward algorithm.
    pub fn of_hmm(emissions: &[f32], from_nothing: &[f32], Jumps(jumps): &Jumps) -> Self {
        let (words, origins) = (from_nothing.len(), emissions.len() / from_nothing.len());
        let states = origins + 1;
        let row = |state| &jumps[jumps_from(state, origins)];
        let leaving =
            Vec::from_iter((0..states).map(|state| (1.0 - NO_ORIGIN) / row(state).iter().sum::<f32>()));

        // forward[word][state] is P(state | the words before). `scales` has P(word | the words before).
        let (mut forward, mut links) = (vec![0.0; (words + 1) * states], vec![0.0; words * origins]);
        let mut scales = Vec::with_capacity(words);
        forward[0] = 1.0;
        for (word, (links, emissions)) in links.chunks_mut(origins).zip(emissions.chunks(origins)).enumerate()
        {
            let (before, after) = forward[word * states..][..2 * states].split_at_mut(states);
            let staying = NO_ORIGIN * from_nothing[word];
            for state in (0..states).filter(|&state| before[state] > NEGLIGIBLE) {
                let share = before[state] * leaving[state];
                links.iter_mut().zip(row(state)).for_each(|(link, jump)| *link += share * jump);
                after[state] = before[state] * staying;
            }
            for ((link, emission), after) in links.iter_mut().zip(emissions).zip(&mut after[1..]) {
                *link *= emission;
                *after += *link;
            }
            let scale = after.iter().sum::<f32>();
            after.iter_mut().chain(links).for_each(|probability| *probability /= scale);
            scales.push(scale);
        }

        // backward[state] is P(the words after | state), over their scales.
        let (mut backward, mut onward, mut jumped) =
            (vec![1.0; states], vec![0.0; origins], vec![0.0; JUMPS]);
        for word in (0..words).rev() {
            for origin in 0..origins {
                links[word * origins + origin] *= backward[origin + 1];
                onward[origin] = emissions[word * origins + origin] * backward[origin + 1] / scales[word];
            }
            for (state, backward) in backward.iter_mut().enumerate() {
                let before = forward[word * states + state];
                if before <= NEGLIGIBLE {
                    *backward = 0.0;
                    continue;
                }
                *backward *= NO_ORIGIN * from_nothing[word] / scales[word];
                for ((jumped, jump), onward) in
                    jumped[jumps_from(state, origins)].iter_mut().zip(row(state)).zip(&onward)
                {
                    let path = leaving[state] * jump * onward;
                    *backward += path;
                    *jumped += before * path;
                }
            }
        }
        Self { links, origins, jumps: jumped }
    }

    /// The probability of each origin of `word`.
    pub fn of(&self, word: usize) -> &[f32] {
        &self.links[word * self.origins..][..self.origins]
    }

    /// The probability that it has none.
    pub fn unlinked(&self, word: usize) -> f32 {
        (1.0 - self.of(word).iter().sum::<f32>()).max(0.0)
    }

    /// The likeliest origin of each word, if that is likelier than none.
    pub fn likeliest(&self) -> Vec<Option<usize>> {
        let best = |word| {
            let (origin, &belief) = self.of(word).iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
            (belief > self.unlinked(word)).then_some(origin)
        };
        (0..self.links.len() / self.origins).map(best).collect()
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn forward_backward_equals_the_sum_over_all_alignments() {
        let (mut rng, jumps) = (fastrand::Rng::with_seed(1), Jumps::near());
        let (words, origins) = (4, 3);
        let [emissions, from_nothing] =
            [words * origins, words].map(|count| Vec::from_iter((0..count).map(|_| rng.f32())));
        let (mut links, mut jumped, mut total) = (vec![0.0; words * origins], vec![0.0; JUMPS], 0.0);
        for alignment in 0..(origins + 1).pow(words as u32) {
            let (mut state, mut probability, mut made) = (0, 1.0, Vec::new());
            for word in 0..words {
                let origin = alignment / (origins + 1).pow(word as u32) % (origins + 1);
                if origin == origins {
                    probability *= NO_ORIGIN * from_nothing[word];
                    continue;
                }
                let row = &jumps.0[jumps_from(state, origins)];
                probability *= (1.0 - NO_ORIGIN) * row[origin] / row.iter().sum::<f32>()
                    * emissions[word * origins + origin];
                made.push((word * origins + origin, MAX_TOKENS + origin + 1 - state));
                state = origin + 1;
            }
            total += probability;
            for (link, jump) in made {
                links[link] += probability;
                jumped[jump] += probability;
            }
        }
        let beliefs = Beliefs::of_hmm(&emissions, &from_nothing, &jumps);
        for (found, expected) in beliefs.links.iter().zip(links).chain(beliefs.jumps.iter().zip(jumped)) {
            assert_abs_diff_eq!(*found, expected / total, epsilon = 1e-5);
        }
    }
}
