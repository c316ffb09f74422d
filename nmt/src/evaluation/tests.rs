use approx::assert_abs_diff_eq;

use super::*;
use crate::metrics::score;
use crate::text::Pair;

/// `verses` targets of one word, with `versions` sources for each.
fn verses(verses: usize, versions: usize) -> Vec<Pair> {
    let pair = |row| Pair::new(&format!("source{row}"), &format!("verse{}", row / versions));
    (0..verses * versions).map(pair).collect()
}

/// Right in the verses that `is_right` picks.
fn system(pairs: &[Pair], is_right: impl Fn(usize) -> bool) -> Vec<String> {
    let translate = |pair: &Pair| match is_right(pair.target["verse".len()..].parse().unwrap()) {
        true => pair.target.clone(),
        false => "wrong".into(),
    };
    pairs.iter().map(translate).collect()
}

/// The last system's recall, which here is the share of verses that it has right.
fn recall(pairs: &[Pair], systems: &[Vec<String>]) -> Measure {
    let settings = Settings { metrics: vec![Metric::Recall], ..Settings::default() };
    evaluate(&TestSet::new(pairs), systems, &settings).unwrap().pop().unwrap().measures.remove(0)
}

#[test]
fn an_interval_is_the_binomial_one_and_versions_of_a_verse_do_not_narrow_it() {
    let [once, four_times] = [1, 4].map(|versions| {
        let pairs = verses(100, versions);
        recall(&pairs, &[system(&pairs, |verse| verse % 2 == 0)]).score
    });
    assert_eq!(once, four_times);
    let [low, high] = once.interval.unwrap();
    assert_eq!(once.value, 50.0);
    // 1.96 standard errors of √(0.5 · 0.5 / 100).
    assert_abs_diff_eq!(low, 40.2, epsilon = 1.5);
    assert_abs_diff_eq!(high, 59.8, epsilon = 1.5);
}

#[test]
fn the_p_value_is_that_of_the_exact_sign_test_on_verses() {
    let pairs = verses(30, 4);
    let against = |more: usize| {
        let systems = [10, 10 + more].map(|right| system(&pairs, |verse| verse < right));
        recall(&pairs, &systems).against_first.unwrap()
    };
    assert_eq!(
        against(0),
        Comparison { difference: Estimate { value: 0.0, interval: Some([0.0; 2]) }, p_value: 1.0 }
    );
    assert_abs_diff_eq!(against(3).difference.value, 10.0, epsilon = 1e-9);
    assert_abs_diff_eq!(against(3).p_value, 2.0 / 8.0, epsilon = 0.04);
    assert_eq!(against(20).p_value, 1.0 / 1001.0);
}

#[test]
fn one_group_gives_no_interval_and_no_significance() {
    let pairs = verses(1, 4);
    let measure = recall(&pairs, &[system(&pairs, |_| false), system(&pairs, |_| true)]);
    assert_eq!((measure.score.interval, measure.against_first.unwrap().p_value), (None, 1.0));
}

#[test]
fn merged_rows_score_as_several_sets_of_references_do() {
    let targets = ["a b c d e", "v w x y z", "a b c f", "v w q y z z"];
    let mut pairs = Vec::from_iter((0..4).map(|row| Pair::new(["one", "two"][row % 2], targets[row])));
    let hypotheses = ["a b c d f", "v w q y"].map(String::from);
    let sets =
        [&targets[..2], &targets[2..]].map(|set| Vec::from_iter(set.iter().map(|line| line.to_string())));
    for measure in
        &evaluate(&TestSet::merged(&pairs), &[&hypotheses], &Settings::default()).unwrap()[0].measures
    {
        let expected = score(measure.metric, &hypotheses, &sets, &Options::default()).unwrap();
        assert_eq!((measure.score.value, &measure.signature), (expected.score, &expected.signature));
    }
    pairs.pop();
    let uneven = evaluate(&TestSet::merged(&pairs), &[&hypotheses], &Settings::default()).unwrap();
    assert!(uneven[0].measures[0].signature.starts_with("nrefs:var|"));
}

#[test]
fn lowercase_words_treats_both_sides_and_signs_for_it() {
    let test = TestSet::new(&[Pair::new("x", "Ɔdɔ yɛ, dɛ paa!")]);
    let settings = Settings { lowercase_words: true, ..Settings::default() };
    let bleu =
        evaluate(&test, &[["ɔdɔ YƐ dɛ paa.".to_string()]], &settings).unwrap().remove(0).measures.remove(0);
    assert_eq!(bleu.score.value, 100.0);
    assert!(bleu.signature.ends_with("|text:lowercase-words"));
}

#[test]
fn lines_are_classed_by_the_words_of_their_sources() {
    let pairs = [9, 10, 19, 70].map(|words| Pair::new(&"w ".repeat(words), "right"));
    let settings = Settings { metrics: vec![Metric::F1], ..Settings::default() };
    let hypotheses = ["right", "right", "wrong", "wrong"].map(String::from);
    let classes = evaluate(&TestSet::new(&pairs), &[hypotheses], &settings).unwrap().remove(0).by_length;
    let found =
        Vec::from_iter(classes.iter().map(|class| (*class.words.start(), class.lines, class.scores[0])));
    assert_eq!(found, [(0, 1, 100.0), (10, 2, 50.0), (50, 1, 0.0)]);
}

#[test]
fn a_system_with_too_few_lines_is_an_error() {
    let error = evaluate(&TestSet::new(&verses(2, 1)), &[[String::new()]], &Settings::default()).unwrap_err();
    assert_eq!(error.to_string(), "system 1 has 1 translations for 2 sources");
}
