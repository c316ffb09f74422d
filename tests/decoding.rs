//! Translating lines with a trained model.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use approx::assert_abs_diff_eq;
use atumpan_nmt::folder::Weights;
use atumpan_nmt::language_model::{DEFAULT_ORDER, LanguageModel};
use atumpan_nmt::metrics::{Metric, Options, score};
use atumpan_nmt::posterior::{Over, Posterior};
use atumpan_nmt::search::{Fate, Sampling};
use atumpan_nmt::system::Arch;
use atumpan_nmt::text::MAX_LINE_BYTES;
use atumpan_nmt::train::{Example, Job};
use atumpan_nmt::{Decoding, Translation, Translator, demo};
use atumpan_tensor::Device;

use crate::fixtures::{TRAINED, job, run};

fn load(model: &Path) -> Translator {
    Translator::load_on(model, Weights::Best, &Device::cpu()).unwrap()
}

fn translate(lines: &[impl AsRef<str>], decoding: Decoding) -> Vec<Vec<Translation>> {
    load(&TRAINED).translate_all(lines, &decoding).unwrap()
}

/// P(token) for each token of `target`, with no search.
fn forced(translator: &Translator, source: &str, target: &str) -> Vec<f64> {
    let vocabularies = translator.vocabularies();
    let (source, target) = (vocabularies.encode_source(source), vocabularies.encode_target(target));
    let logs = translator.network().unwrap().log_probabilities(&[&Example { number: 0, source, target }]);
    logs.unwrap()[0].iter().map(|&log| f64::from(log).exp()).collect()
}

fn sources(count: usize) -> Vec<String> {
    demo::corpus(count, 9).into_iter().map(|pair| pair.source).collect()
}

#[test]
fn a_sentence_has_the_same_n_best_alone_and_in_any_batch() {
    let (lines, decoding) = (sources(24), Decoding { n_best: 5, ..Decoding::default() });
    for (line, together) in lines.iter().zip(translate(&lines, decoding.clone())) {
        let alone = translate(&[line], decoding.clone()).remove(0);
        assert!(alone.len() > 1 && alone.len() == together.len());
        for (alone, together) in alone.iter().zip(together) {
            assert_eq!(alone.text, together.text);
            assert_abs_diff_eq!(alone.score, together.score, epsilon = 1e-4);
        }
    }
}

#[test]
fn n_best_does_not_change_the_first_result() {
    let [one, five] = [1, 5].map(|n_best| {
        translate(&sources(24), Decoding { n_best, length_penalty: 1.5, ..Decoding::default() })
    });
    for (one, five) in one.iter().zip(five) {
        assert_eq!(one[..], five[..1]);
        assert!(five.is_sorted_by(|better, worse| better.score >= worse.score));
    }
}

#[test]
fn a_beam_wider_than_the_vocabulary_gives_distinct_finite_translations() {
    let found =
        translate(&sources(1), Decoding { beam: 1024, n_best: 1024, ..Decoding::default() }).remove(0);
    assert!(found.iter().all(|translation| translation.score.is_finite()));
    assert_eq!(found.iter().map(|translation| &translation.text).collect::<HashSet<_>>().len(), found.len());
    assert!(found.len() > 400);
}

#[test]
fn a_long_line_is_translated_whole() {
    let sentences: Vec<_> =
        sources(400).into_iter().filter(|line| line.split(' ').count() > 10).take(12).collect();
    let apart: Vec<_> =
        translate(&sentences, Decoding::default()).into_iter().map(|mut best| best.remove(0).text).collect();
    assert_eq!(apart.len(), 12);
    assert_eq!(translate(&[sentences.join(" ")], Decoding::default())[0][0].text, apart.join(" "));

    let words = |count| translate(&["the child sees ".repeat(count)], Decoding::default())[0][0].text.len();
    assert!(words(200) > 5 * words(20));
}

#[test]
fn blank_lines_stay_blank_and_only_huge_ones_are_refused() {
    let translator = Translator::load(&*TRAINED).unwrap();
    assert_eq!(["", " \t"].map(|line| translator.translate(line).unwrap()), ["", ""]);
    assert!(!translator.translate("語\0😀 </s>").unwrap().is_empty());
    let refusal = translator.translate(&"a".repeat(MAX_LINE_BYTES + 1)).unwrap_err();
    assert_eq!(refusal.to_string(), "line 1 is longer than 1 MiB");
}

#[test]
fn an_ensemble_with_an_rnn_takes_the_mean_and_needs_one_vocabulary() {
    let folder = tempfile::tempdir().unwrap();
    let [alike, unlike] = [(2000, Arch::Rnn), (100, Arch::Transformer)].map(|(pairs, arch)| {
        let out = folder.path().join(arch.to_string());
        let mut job = Job { train: demo::corpus(pairs, 3), ..job(&out, 10) };
        job.recipe.arch = arch;
        run(job).unwrap();
        load(&out)
    });
    let (trained, lines) = (load(&TRAINED), sources(6));
    let refusal = trained.clone().with_member(unlike).err().unwrap().to_string();
    assert!(refusal.contains("differ in vocabulary"), "{refusal}");

    let ensemble = trained.clone().with_member(alike.clone()).unwrap();
    for (line, found) in lines.iter().zip(ensemble.translate_all(&lines, &Decoding::default()).unwrap()) {
        let [ours, theirs] = [&trained, &alike].map(|member| forced(member, line, &found[0].text));
        let expected: f64 = ours.iter().zip(theirs).map(|(p, q)| ((p + q) / 2.0).ln()).sum();
        assert_abs_diff_eq!(found[0].terms[0].value, expected, epsilon = 1e-3);
    }
}

#[test]
fn a_cascade_is_two_searches_and_the_bayes_terms_are_those_of_their_models() {
    // For the arithmetic, it does not matter that one model plays all three parts.
    let (model, lines) = (load(&TRAINED), sources(3));
    let targets = Vec::from_iter(demo::corpus(200, 3).into_iter().map(|pair| pair.target));
    let language_model = LanguageModel::train(targets.iter().map(String::as_str), DEFAULT_ORDER).unwrap();
    let all = model.clone().with_second(model.clone()).unwrap().with_reverse(model.clone()).unwrap();
    let posterior = Posterior { pool: true, second_beam: 2, lambda: 0.7, ..Posterior::default() };
    let all_of = |beam| Decoding { beam, n_best: beam, posterior, ..Decoding::default() };
    let found = all.with_language_model_of(&targets).unwrap().translate_all(&lines, &all_of(4)).unwrap();

    for (line, found) in lines.iter().zip(found) {
        let mut paths = Vec::new();
        for v in translate(&[line], all_of(4)).remove(0) {
            let seconds = translate(&[&v.text], all_of(2)).remove(0).into_iter();
            paths.extend(seconds.map(|target| (target.text, target.terms[0].value + 0.7 * v.terms[0].value)));
        }
        assert!(found.len() > 1 && found.is_sorted_by(|a, b| a.score >= b.score));
        for Translation { text, score, terms, .. } in found {
            let through_v = Over::Sum.of(paths.iter().filter(|path| path.0 == text).map(|path| path.1));
            let back = forced(&model, &text, line).into_iter().map(f64::ln).sum();
            assert_eq!(
                Vec::from_iter(terms.iter().map(|term| term.name)),
                ["direct", "reverse", "language_model"]
            );
            for (term, expected) in
                terms.iter().zip([through_v, back, language_model.score(&text).log_probability])
            {
                assert_abs_diff_eq!(term.value, expected, epsilon = 1e-2);
            }
            assert_abs_diff_eq!(score, terms.iter().map(|term| term.contribution).sum(), epsilon = 1e-9);
        }
    }
}

#[test]
fn the_first_alternatives_are_the_greedy_translation_even_of_a_line_in_pieces() {
    let lines = [sources(4), vec![sources(12).join(" ")]].concat();
    for found in
        translate(&lines, Decoding { beam: 1, alternatives: 5, batch_size: 2, ..Decoding::default() })
    {
        let Translation { alternatives, terms, score, .. } = &found[0];
        assert!(
            alternatives
                .iter()
                .all(|place| place.likeliest.len() == 5 && place.likeliest[0].0 == place.token)
        );
        let total: f64 = alternatives.iter().map(|place| f64::from(place.likeliest[0].1).ln()).sum();
        assert_abs_diff_eq!(total, terms[0].value, epsilon = 1e-3);
        assert_eq!((alternatives.len(), terms[0].contribution), (terms[0].length, *score));
    }
}

#[test]
fn samples_are_the_same_in_any_batch_and_repeat_no_blocked_ngram() {
    let (lines, sampling) = (sources(8), Some(Sampling { temperature: 1.5, ..Sampling::default() }));
    let drawn = |lines: &[String], no_repeat| {
        let decoding =
            Decoding { beam: 4, n_best: 4, sampling, no_repeat, alternatives: 1, ..Decoding::default() };
        let tokens =
            |found: Translation| Vec::from_iter(found.alternatives.into_iter().map(|place| place.token));
        Vec::from_iter(translate(lines, decoding).into_iter().flatten().map(tokens))
    };
    let (together, repeats) = (drawn(&lines, None), |tokens: &Vec<String>| {
        HashSet::<&String>::from_iter(tokens).len() < tokens.len()
    });
    assert_eq!(together, Vec::from_iter(lines.chunks(1).flat_map(|line| drawn(line, None))));
    assert!(together.len() > 24 && together.iter().any(repeats));
    assert!(!drawn(&lines, Some(1)).iter().any(repeats));
}

#[test]
fn minimum_risk_ranks_by_expected_chrf() {
    let (lines, all) = (sources(8), Decoding { n_best: 5, ..Decoding::default() });
    for (plain, by_risk) in
        translate(&lines, all.clone()).iter().zip(translate(&lines, Decoding { mbr: true, ..all }))
    {
        assert!(by_risk.len() == plain.len() && by_risk.is_sorted_by(|a, b| a.score >= b.score));
        let chrf = |other: &Translation| {
            score(Metric::Chrf, &[&by_risk[0].text], &[vec![other.text.clone()]], &Options::default())
                .unwrap()
                .score
        };
        let total: f64 = plain.iter().map(|other| other.score.exp()).sum();
        let expected: f64 = plain.iter().map(|other| other.score.exp() / total * chrf(other)).sum();
        assert_abs_diff_eq!(by_risk[0].score, expected, epsilon = 1e-6);
    }
}

#[test]
fn an_observer_sees_the_first_search_of_a_cascade() {
    let (model, line, finished) = (load(&TRAINED), sources(1).remove(0), Mutex::new(Vec::new()));
    let (both, decoding) =
        (model.clone().with_second(model).unwrap(), Decoding { n_best: 3, ..Decoding::default() });
    let found = both.translate_observed(&line, &decoding, &|seen| {
        let tokens = [&seen.parent.tokens[..], &[seen.token]].concat();
        finished.lock().unwrap().extend((seen.fate == Fate::Finished).then_some(tokens));
    });
    let ((tokens, found), finished): ((Vec<_>, Vec<_>), _) =
        (found.unwrap().into_iter().unzip(), finished.into_inner().unwrap());
    assert_eq!(found, both.translate_all(&[line], &decoding).unwrap()[0]);
    assert!(finished.len() == decoding.beam && tokens.iter().all(|tokens| finished.contains(tokens)));
}
