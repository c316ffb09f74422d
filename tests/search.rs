//! Searches on toy models, whose best translations can be found by trying them all.

use approx::abs_diff_eq;
use atumpan_nmt::search::{
    Ensemble, Fate, Hypothesis, NoRepeats, Sampler, Sampling, StepModel, alternatives, beam_search,
    beam_search_observed,
};
use atumpan_tensor::testing::seeded;
use proptest::prelude::*;

use crate::toy::{Toy, endings};

/// Whether a wide search finds just these hypotheses, with these probabilities.
fn finds(mut model: impl StepModel, limit: usize, expected: &[Hypothesis]) -> bool {
    let found = beam_search(&mut model, &[limit], 200, 0.0).unwrap().remove(0);
    let is_found = |expected: &Hypothesis| {
        let same = found.iter().find(|found| found.tokens == expected.tokens);
        same.is_some_and(|same| abs_diff_eq!(same.log_probability, expected.log_probability, epsilon = 1e-4))
    };
    found.len() == expected.len() && expected.iter().all(is_found)
}

fn samples(sampling: Sampling, sources: &[&[u32]], count: usize, limit: usize) -> Vec<Vec<Hypothesis>> {
    let mut sampler = Sampler::new(Toy::new(5), sampling, sources);
    beam_search(&mut sampler, &vec![limit; sources.len()], count, 0.0).unwrap()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_wide_beam_is_exhaustive(seed: u32, limits: [bool; 3], penalty in 0.0..2.0) {
        let limits = limits.map(|is_long| if is_long { 5 } else { 2 });
        let found = beam_search(&mut Toy::new(seed), &limits, 100, penalty).unwrap();
        for (found, limit) in found.into_iter().zip(limits) {
            let mut all = Toy::new(seed).translations(limit, 3);
            all.sort_by(|a, b| b.score(penalty).total_cmp(&a.score(penalty)));
            prop_assert_eq!(found, all);
        }
    }

    #[test]
    fn a_beam_of_1_is_greedy(seed: u32, penalty in 0.0..2.0) {
        let found = beam_search(&mut Toy::new(seed), &[9], 1, penalty).unwrap();
        prop_assert_eq!(&found[0], &Toy::new(seed).translations(9, 1));
    }

    #[test]
    fn a_model_that_never_ends_stops_at_the_limit(seed: u32, beam in 1..20usize, limit in 1..12usize) {
        let found = beam_search(&mut Toy { can_end: false, ..Toy::new(seed) }, &[limit], beam, 1.0).unwrap();
        prop_assert_eq!(found[0].len(), beam.min(1 << limit));
        prop_assert!(found[0].iter().all(|found| found.tokens.len() == limit && found.log_probability.is_finite()));
    }

    #[test]
    fn an_observer_sees_the_search_that_gave_the_result(seed: u32, beam in 1..5usize) {
        let (mut alive, mut finished, mut steps) = (vec![vec![]], Vec::new(), vec![Vec::new(); 6]);
        let found = beam_search_observed(&mut Toy::new(seed), &[6], beam, 0.0, |seen| {
            assert!(alive.contains(&seen.parent.tokens));
            steps[seen.parent.tokens.len()].push((seen.fate == Fate::Pruned, -seen.log_probability));
            let tokens = [&seen.parent.tokens[..], &[seen.token]].concat();
            match seen.fate {
                Fate::Kept => alive.push(tokens),
                Fate::Finished => finished.push(Hypothesis { tokens, log_probability: seen.log_probability }),
                Fate::Pruned => {}
            }
        });
        finished.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
        prop_assert_eq!(found.unwrap(), [finished]);
        prop_assert!(steps.iter().all(|step| step.is_sorted() && step.is_sorted_by_key(|seen| seen.1)));
        prop_assert_eq!(steps.concat().iter().any(|seen| seen.0), beam > 1);
    }

    #[test]
    fn an_ensemble_is_the_mean_of_its_members_distributions(seeds: [u32; 3]) {
        let members = seeds.map(Toy::new);
        let mean = |written: &[u32], token| members.iter().map(|toy| toy.probability(written, token) / 3.0).sum();
        prop_assert!(finds(Ensemble(members.to_vec()), 5, &endings(&mean, Hypothesis::default(), 5, 3)));
        let greedy = beam_search(&mut Ensemble(members.to_vec()), &[7], 1, 0.0).unwrap();
        prop_assert_eq!(&greedy[0][0].tokens, &endings(&mean, Hypothesis::default(), 7, 1)[0].tokens);
    }

    #[test]
    fn blocking_removes_just_the_translations_that_repeat(seed: u32, n in 1..4usize) {
        let mut all = Toy::new(seed).translations(6, 3);
        all.retain(|Hypothesis { tokens, .. }| {
            tokens.windows(n).all(|ngram| tokens.windows(n).filter(|other| other == &ngram).count() == 1)
        });
        prop_assert!(finds(NoRepeats::new(Toy::new(seed), n), 6, &all));
    }

    #[test]
    fn alternatives_are_the_likeliest_tokens_after_each_prefix(seed: u32) {
        let (mut toy, targets) = (Toy::new(seed), [&[3, 2, 2, 1][..], &[2, 3]]);
        for (target, positions) in targets.iter().zip(alternatives(&mut toy, &targets, 2).unwrap()) {
            prop_assert_eq!(positions.len(), target.len());
            for (position, choices) in positions.iter().enumerate() {
                let mut expected = [1, 2, 3].map(|token| (toy.probability(&target[..position], token), token));
                expected.sort_by(|a, b| b.0.total_cmp(&a.0));
                prop_assert_eq!(choices.len(), 2);
                for (choice, (probability, token)) in choices.iter().zip(expected) {
                    prop_assert_eq!(choice.token, token);
                    prop_assert!(abs_diff_eq!(choice.log_probability.exp(), probability, epsilon = 1e-5));
                }
            }
        }
    }
}

#[test]
fn samples_follow_the_distribution_that_the_settings_describe() {
    const DRAWS: usize = 4000;
    let (toy, plain) = (Toy::new(5), Sampling::default());
    let cases = [(1.0, 3, 1.0), (0.4, 3, 1.0), (3.0, 2, 1.0), (1.0, 3, 0.7), (0.5, 2, 0.7)];
    for (temperature, top_k, top_p) in cases {
        let reshaped = |written: &[u32], token| {
            let odds = |token| toy.probability(written, token).powf(1.0 / temperature);
            let likelier = |token| (1..=3).map(odds).filter(move |&other| other > odds(token));
            let in_top_k = (1..=3).filter(|&token| likelier(token).count() < top_k);
            let needed = top_p * in_top_k.clone().map(odds).sum::<f32>();
            let kept = Vec::from_iter(in_top_k.filter(|&token| likelier(token).sum::<f32>() < needed));
            if kept.contains(&token) { odds(token) / kept.into_iter().map(odds).sum::<f32>() } else { 0.0 }
        };
        let sampling = Sampling { temperature, top_k: Some(top_k), top_p, ..plain };
        let (drawn, mut seen) = (samples(sampling, &[&[7]], DRAWS, 3).remove(0), 0);
        for expected in endings(&reshaped, Hypothesis::default(), 3, 3) {
            let count = drawn.iter().filter(|drawn| drawn.tokens == expected.tokens).count();
            let mean = DRAWS as f64 * expected.log_probability.exp();
            assert!(
                (count as f64 - mean).abs() < 4.0 * mean.sqrt() + 1.0,
                "{sampling:?}: {count} for {mean}"
            );
            seen += count;
        }
        assert_eq!(seen, DRAWS);
        let own = toy.translations(3, 3).into_iter().find(|own| own.tokens == drawn[0].tokens).unwrap();
        approx::assert_abs_diff_eq!(drawn[0].log_probability, own.log_probability, epsilon = 1e-5);
    }
}

#[test]
fn samples_depend_on_the_seed_and_the_sentence_and_not_on_the_batch() {
    let drawn = |seed, sources| samples(Sampling { seed, ..Sampling::default() }, sources, 8, 9);
    let together = drawn(1, &[&[4, 1], &[7, 1]]);
    assert_eq!(together[1], drawn(1, &[&[7, 1]])[0]);
    assert_ne!(together[1], together[0]);
    assert_ne!(together[1], drawn(2, &[&[7, 1]])[0]);
}
