//! Translating lines with a trained model.

use std::collections::HashSet;

use atumpan_nmt::folder::Weights;
use atumpan_nmt::text::MAX_LINE_BYTES;
use atumpan_nmt::{Decoding, Translation, Translator, demo};
use atumpan_tensor::Device;

use crate::fixtures::TRAINED;

fn translate(lines: &[impl AsRef<str>], decoding: Decoding) -> Vec<Vec<Translation>> {
    Translator::load_on(&*TRAINED, Weights::Best, &Device::cpu())
        .unwrap()
        .translate_all(lines, &decoding)
        .unwrap()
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
            approx::assert_abs_diff_eq!(alone.score, together.score, epsilon = 1e-4);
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
