//! Posterior decoding on toy models, against its equations worked out over every v and every T.

use std::collections::BTreeMap;

use atumpan_nmt::language_model::{LanguageModel, Likelihood};
use atumpan_nmt::posterior::{Candidate, Over, Posterior, TermWeights, cascade, expected_utilities, spell};
use atumpan_nmt::search::{Hypothesis, beam_search};
use atumpan_tensor::formulas::hash;
use atumpan_tensor::testing::seeded;
use proptest::prelude::*;

use crate::toy::Toy;

const LIMIT: usize = 4;
/// More than there are translations.
const WIDE: usize = 100;

/// A plain probability for each text.
type Table = BTreeMap<String, f64>;

/// Token 3 spells what two of token 2 do, so most texts have several segmentations.
fn text_of(tokens: &[u32]) -> String {
    tokens.iter().map(|&token| ["", ".", "a ", "a a "][token as usize]).collect()
}

/// The toy that translates this text.
fn toy(seed: u32, source: &str) -> Toy {
    Toy::new(source.bytes().fold(seed, |key, byte| hash(key, byte.into())))
}

fn search(seed: u32, source: &str, beam: usize, pool: bool) -> Vec<Candidate> {
    spell(&beam_search(&mut toy(seed, source), &[LIMIT], beam, 0.0).unwrap()[0], pool, text_of)
}

/// Joins the probabilities of equal texts.
fn table(entries: impl Iterator<Item = (String, f64)>, over: Over) -> Table {
    entries.fold(Table::new(), |mut table, (text, probability)| {
        let entry = table.entry(text).or_default();
        *entry = if over == Over::Sum { *entry + probability } else { entry.max(probability) };
        table
    })
}

/// P(text | source) for every text, with no search.
fn enumerate(seed: u32, source: &str, pool: bool) -> Table {
    let entry = |all: Hypothesis| (text_of(&all.tokens), all.log_probability.exp());
    let all = toy(seed, source).translations(LIMIT, 3).into_iter().map(entry);
    table(all, if pool { Over::Sum } else { Over::Max })
}

/// The right side of (12) or (13) for every T.
fn enumerate_cascade([first, second]: [u32; 2], settings: &Posterior) -> Table {
    let paths = enumerate(first, "X", settings.pool).into_iter().flat_map(|(v, v_given_x)| {
        let targets = enumerate(second, &v, settings.pool).into_iter();
        targets.map(move |(t, t_given_v)| (t, t_given_v * v_given_x.powf(settings.lambda)))
    });
    table(paths, settings.over_v)
}

fn search_cascade([first, second]: [u32; 2], beam: usize, settings: &Posterior) -> Vec<Candidate> {
    let intermediates = search(first, "X", beam, settings.pool);
    cascade(&intermediates, |v| search(second, v, settings.second_beam, settings.pool))
}

#[track_caller]
fn assert_ranks_as(settings: &Posterior, candidates: Vec<Candidate>, expected: &Table) {
    let ranked = settings.rank(candidates, 0.0);
    assert_eq!(ranked.len(), expected.len());
    for (score, candidate) in &ranked {
        approx::assert_relative_eq!(
            score.exp(),
            expected[&candidate.text],
            epsilon = 0.0,
            max_relative = 1e-9
        );
    }
    assert_eq!(&ranked[0].1.text, expected.iter().max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0);
}

/// Gives the candidates their reverse and language-model terms, and returns P(X|T) and P(T) for a T.
fn add_bayes(seed: u32, candidates: &mut [Candidate]) -> impl Fn(&str) -> [f64; 2] + use<> {
    let language_model = LanguageModel::train(["a a .", "a a a a .", "a", "a a a a a a"], 3).unwrap();
    let source_given = move |target: &str| enumerate(seed, target, true)["a a ."];
    for candidate in candidates {
        candidate.reverse =
            Some(Likelihood { log_probability: source_given(&candidate.text).ln(), tokens: 3 });
        candidate.language_model = Some(language_model.score(&candidate.text));
    }
    move |target| [source_given(target), language_model.score(target).log_probability.exp()]
}

fn cascade_settings() -> impl Strategy<Value = Posterior> {
    (any::<[bool; 2]>(), 0.1..3.0).prop_map(|([pool, is_sum], lambda)| {
        let over_v = if is_sum { Over::Sum } else { Over::Max };
        Posterior { pool, second_beam: WIDE, lambda, over_v, ..Posterior::default() }
    })
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn pooling_is_12_over_segmentations(seed: u32, pool: bool) {
        let expected = enumerate(seed, "X", pool);
        assert_ranks_as(&Posterior::default(), search(seed, "X", WIDE, pool), &expected);
        prop_assert_eq!(expected.values().sum::<f64>() > 1.0 - 1e-6, pool);
    }

    #[test]
    fn a_cascade_is_12_or_13(seeds: [u32; 2], settings in cascade_settings()) {
        assert_ranks_as(&settings, search_cascade(seeds, WIDE, &settings), &enumerate_cascade(seeds, &settings));
    }

    #[test]
    fn each_beam_of_a_cascade_has_its_own_width(seeds: [u32; 2]) {
        let paths = |beam, second_beam| {
            let found = search_cascade(seeds, beam, &Posterior { second_beam, ..Posterior::default() });
            Vec::from_iter(found.into_iter().flat_map(|target| target.paths).map(|path| path.via))
        };
        let (every_v, one_v) = (paths(WIDE, 1), paths(1, WIDE));
        prop_assert_eq!(every_v.len(), enumerate(seeds[0], "X", false).len());
        prop_assert_eq!(&one_v, &vec![one_v[0].clone(); enumerate(seeds[1], &one_v[0], false).len()]);
    }

    #[test]
    fn the_bayes_form_is_14(seeds: [u32; 2]) {
        let mut candidates = search(seeds[0], "X", WIDE, false);
        let bayes = add_bayes(seeds[1], &mut candidates);
        let joint = |target: String| (target.clone(), bayes(&target).iter().product());
        let weights = TermWeights { direct: 0.0, reverse: 1.0, language_model: 1.0 };
        let expected = enumerate(seeds[0], "X", false).into_keys().map(joint).collect();
        assert_ranks_as(&Posterior { weights, ..Posterior::default() }, candidates, &expected);
    }

    #[test]
    fn the_forms_combine_and_each_term_is_divided_by_its_own_length(
        seeds: [u32; 2],
        settings in cascade_settings(),
        [direct, reverse, language_model] in prop::array::uniform3(0.1..2.0),
        penalty in 0.0..2.0,
    ) {
        let settings = Posterior { weights: TermWeights { direct, reverse, language_model }, ..settings };
        let mut candidates = search_cascade(seeds, WIDE, &settings);
        let through_v = enumerate_cascade(seeds, &settings);
        let bayes = add_bayes(7, &mut candidates);
        for (score, Candidate { text, tokens, .. }) in settings.rank(candidates, penalty) {
            let ([source_given, prior], words) = (bayes(&text), text.split_whitespace().count() + 1);
            let expected = direct * through_v[&text].ln() / (tokens.len() as f64).powf(penalty)
                + reverse * source_given.ln() / 3f64.powf(penalty)
                + language_model * prior.ln() / (words as f64).powf(penalty);
            approx::assert_abs_diff_eq!(score, expected, epsilon = 1e-9);
        }
    }
}

#[test]
fn equal_samples_are_counted_but_not_pooled() {
    let sample = |tokens: &[u32], probability: f64| Hypothesis {
        tokens: tokens.into(),
        log_probability: probability.ln(),
    };
    let found = spell(&[sample(&[3], 0.5), sample(&[3], 0.5), sample(&[2, 2], 0.25)], true, text_of);
    assert_eq!((found.len(), found[0].count), (1, 3));
    approx::assert_abs_diff_eq!(found[0].log_probability.exp(), 0.75, epsilon = 1e-12);
}

#[test]
fn sums_of_tiny_probabilities_do_not_vanish() {
    approx::assert_abs_diff_eq!(Over::Sum.of([-5000.0, -5000.0]), 2f64.ln() - 5000.0, epsilon = 1e-9);
}

#[test]
fn the_least_risk_is_not_the_likeliest_text() {
    let shared = |a: &str, b: &str| a.chars().filter(|&letter| b.contains(letter)).count() as f64;
    assert_eq!(expected_utilities(&["xyz", "abc", "abd"], &[3.0, 2.0, 3.0], shared), [1.125, 1.5, 1.625]);
}
