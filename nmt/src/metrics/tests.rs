use approx::assert_abs_diff_eq;
use atumpan_tensor::testing::seeded;
use proptest::collection::vec;
use proptest::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::Metric::{Bleu, Chrf, ChrfPlusPlus, F1, Precision, Recall, Ter};
use super::*;

/// The score of a corpus of one line.
fn line_with(options: &Options, metric: Metric, hypothesis: &str, references: &[&str]) -> Score {
    let references: Vec<_> = references.iter().map(|line| vec![line.to_string()]).collect();
    score(metric, &[hypothesis], &references, options).unwrap()
}

fn line(metric: Metric, hypothesis: &str, references: &[&str]) -> f64 {
    line_with(&Options::default(), metric, hypothesis, references).score
}

fn perfect(metric: Metric) -> f64 {
    if metric == Ter { 0.0 } else { 100.0 }
}

fn numbered_words(numbers: impl IntoIterator<Item = usize>) -> String {
    numbers.into_iter().map(|number| format!("w{number} ")).collect()
}

#[test]
fn names_parse_and_unknown_ones_list_the_choices() {
    for metric in Metric::ALL {
        assert_eq!(metric.to_string().parse::<Metric>().unwrap(), metric);
    }
    assert_eq!("chrF++".parse::<Metric>().unwrap(), ChrfPlusPlus);
    assert_eq!("none".parse::<BleuTokenizer>().unwrap(), BleuTokenizer::None);
    let error = "meteor".parse::<Metric>().unwrap_err().to_string();
    assert_eq!(error, "unknown metric `meteor`; choose from bleu, chrf, chrf++, ter, precision, recall, f1");
}

#[test]
fn unequal_counts_no_references_and_no_lines_are_errors() {
    for metric in Metric::ALL {
        let error = |hypotheses: &[&str], references: &[Vec<String>]| {
            score(metric, hypotheses, references, &Options::default()).unwrap_err().to_string()
        };
        let (one, two) = (vec![String::new(); 1], vec![String::new(); 2]);
        assert!(error(&["a", "b"], &[two, one]).contains("2 in the hypotheses, 1 in reference 2"));
        assert!(error(&["a"], &[]).contains("at least one reference"));
        assert!(error(&[], &[vec![]]).contains("no lines"));
    }
}

#[test]
fn empty_short_and_unmatched_lines_score_as_in_sacrebleu() {
    for (hypothesis, reference, expected) in [
        ("", "", [0.0, 0.0, 0.0, 0.0]),
        ("", "a b", [0.0, 0.0, 0.0, 100.0]),
        ("a b", " ", [0.0, 0.0, 0.0, 100.0]),
        ("a", "a", [0.0, 100.0, 100.0, 0.0]),
        ("a b c d e", "x y", [0.0, 0.0, 0.0, 250.0]),
    ] {
        let scores = Metric::SACREBLEU.map(|metric| line(metric, hypothesis, &[reference]));
        assert_eq!(scores, expected, "{hypothesis:?} against {reference:?}");
    }
}

#[test]
fn normal_forms_match_unless_the_raw_value_is_asked_for() {
    let composed = "Ẹ káàárọ̀ o, ṣé àlàáfíà ni?";
    let decomposed: String = composed.nfd().collect();
    let raw = Options { normalize: false, ..Options::default() };
    for metric in Metric::ALL {
        let normalized = line_with(&Options::default(), metric, &decomposed, &[composed]);
        assert_eq!(normalized.score, perfect(metric));
        assert!(normalized.signature.contains("|unicode:nfc|"));
        let raw = line_with(&raw, metric, &decomposed, &[composed]);
        assert_ne!(raw.score, perfect(metric));
        assert!(raw.signature.contains("|unicode:raw|"));
    }
}

#[test]
fn case_matters_unless_lowered_and_never_in_ter() {
    let lowercase = Options { lowercase: true, ..Options::default() };
    let (hypothesis, reference) = ("Ɔdɔ YƐ a b", "ɔdɔ yɛ a b");
    for metric in Metric::ALL {
        assert_eq!(line_with(&lowercase, metric, hypothesis, &[reference]).score, perfect(metric));
        assert_eq!(line(metric, hypothesis, &[reference]) == perfect(metric), metric == Ter);
    }
}

#[test]
fn the_signature_names_this_implementation() {
    let signature = line_with(&Options::default(), Bleu, "a", &["a", "b"]).signature;
    let settings = "nrefs:2|case:mixed|eff:no|tok:13a|smooth:exp|unicode:nfc";
    assert_eq!(signature, format!("{settings}|version:atumpan-{}", env!("CARGO_PKG_VERSION")));
}

#[test]
fn bleu_smooths_missing_orders_and_penalises_brevity() {
    let precisions: f64 = (3.0 / 4.0) * (1.0 / 3.0) * (0.5 / 2.0) * (0.25 / 1.0);
    let expected = 100.0 * (1.0 - 6.0 / 4.0_f64).exp() * precisions.powf(0.25);
    assert_abs_diff_eq!(line(Bleu, "a b x d", &["a b c d e f"]), expected, epsilon = 1e-9);
}

#[test]
fn chrf_weighs_recall_above_precision() {
    let (precision, recall) = (1.0, (2.0 / 3.0 + 1.0 / 2.0) / 2.0);
    let expected = 100.0 * 5.0 * precision * recall / (4.0 * precision + recall);
    assert_abs_diff_eq!(line(Chrf, "a b", &["abc"]), expected, epsilon = 1e-9);
}

#[test]
fn ter_counts_a_moved_phrase_once_over_the_mean_reference_length() {
    assert_eq!(line(Ter, "d e a b c", &["a b c d e"]), 20.0);
    assert_eq!(line(Ter, "d e a b c", &["x y z", "a b c d e"]), 25.0);
}

#[test]
fn a_word_matches_only_as_often_as_the_best_reference_has_it() {
    let scores = [Precision, Recall, F1].map(|metric| line(metric, "a a a, b", &["x a", "b a c a d e f,"]));
    assert_eq!(scores, [80.0, 50.0, 800.0 / 13.0]);
    assert_eq!([Precision, Recall, F1].map(|metric| line(metric, "", &[""])), [0.0; 3]);
}

#[test]
fn a_line_of_100_000_words_is_scored() {
    let mut order: Vec<usize> = (0..100_000).collect();
    let reference = numbered_words(order.clone());
    order[500..520].rotate_left(5);
    order[90_000..90_010].rotate_left(3);
    let hypothesis = numbered_words(order);
    assert_eq!(line(Ter, &hypothesis, &[&reference]), 0.002);
    assert_eq!(line(Ter, "w7", &[&reference]), 100.0);
    assert_eq!(line(Ter, &hypothesis, &["w7"]), 9_999_900.0);
    for metric in [Bleu, ChrfPlusPlus] {
        assert!((99.9..100.0).contains(&line(metric, &hypothesis, &[&reference])));
    }
}

/// Lines of a few pieces, so that two of them have much in common.
fn lines(words: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    let word = prop::sample::select(&["a", "b", "ab", "Ɛ", "ẹ́", "1.5", "-", "(b),", "&lt;", "a\u{1c}b"]);
    vec(word, words).prop_map(|words| words.join(" "))
}

fn metrics() -> impl Strategy<Value = Metric> {
    prop::sample::select(&Metric::ALL)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_text_gets_a_score_in_range(metric in metrics(), hypothesis: String, reference: String) {
        let score = line(metric, &hypothesis, &[&reference]);
        prop_assert!(score.is_finite() && score >= 0.0 && (score <= 100.0 || metric == Ter));
    }

    #[test]
    fn a_copy_of_one_reference_is_perfect(metric in metrics(), copy in lines(4..60), other in lines(0..60)) {
        prop_assert_eq!(line(metric, &copy, &[&copy, &other]), perfect(metric));
    }

    #[test]
    fn form_and_spacing_change_nothing(metric in metrics(), text in lines(0..30), other in lines(0..30)) {
        let respelt: String = text.replace(' ', "\u{a0}\t").nfd().collect();
        prop_assert_eq!(line(metric, &respelt, &[&other]), line(metric, &text, &[&other]));
    }

    #[test]
    fn line_order_changes_nothing(metric in metrics(), pairs in vec((lines(0..12), lines(0..12)), 1..8)) {
        let corpus = |(hypotheses, references): (Vec<String>, Vec<String>)| {
            score(metric, &hypotheses, &[references], &Options::default()).unwrap()
        };
        prop_assert_eq!(corpus(pairs.iter().cloned().unzip()), corpus(pairs.into_iter().rev().unzip()));
    }
}
