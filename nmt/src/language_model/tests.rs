use approx::assert_abs_diff_eq;
use atumpan_tensor::testing::seeded;
use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

fn probability(model: &LanguageModel, context: &str, token: Token) -> f64 {
    let context = Vec::from_iter(tokenize(context).iter().map(|word| model.lexicon().token(word)));
    f64::from(model.step(model.advance(model.start(), &context).1, token).0).exp()
}

#[test]
fn a_worked_example() {
    let model = LanguageModel::train(["a b", "a c", "b", "a b"], 2).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|word| model.lexicon().token(word));
    // Different tokens before each: a 1, b 2, c 1, the end 2. Discounts of 0.5 and 1 free 3 of these 6,
    // which five tokens share with the unknown one.
    let (rare, common, unknown) = (0.5 / 6.0 + 0.1, 1.0 / 6.0 + 0.1, 0.1);
    for (context, token, expected) in [
        // The start is followed by a twice and by b once, which frees 1.5 of 3.
        ("", a, 1.0 / 3.0 + 0.5 * rare),
        ("", b, 0.5 / 3.0 + 0.5 * common),
        ("", c, 0.5 * rare),
        ("a", c, 0.5 / 2.0 + 0.5 * rare),
        ("a b", END, 1.0 / 2.0 + 0.5 * common),
        ("a", UNKNOWN, 0.5 * unknown),
        ("a zebra", b, common),
    ] {
        assert_abs_diff_eq!(probability(&model, context, token), expected, epsilon = 1e-6);
    }
    let sentence = model.score("b");
    assert_eq!(sentence.tokens, 2);
    assert_abs_diff_eq!(sentence.log_probability.exp(), 0.3 * (0.5 + 0.5 * common), epsilon = 1e-6);
}

#[test]
fn discounts_follow_chen_and_goodman() {
    // 8, 4, 2 and 1 n-grams occur 1, 2, 3 and 4 times, so Y = 8 / (8 + 2·4).
    let counts = [vec![1; 8], vec![2; 4], vec![3; 2], vec![4, 9, 0]].concat();
    assert_eq!(estimate::discounts(&counts), [0.0, 0.5, 1.25, 2.0]);
}

#[test]
fn a_word_that_follows_many_others_is_likelier_in_a_new_context() {
    let lines = ["x san francisco", "y san francisco", "z san francisco", "x glasses", "y glasses"];
    let model = LanguageModel::train(lines, 3).unwrap();
    let after_z = |word| probability(&model, "z", model.lexicon().token(word));
    assert!(after_z("glasses") > after_z("francisco"));
}

#[test]
fn impossible_requests_are_errors() {
    assert!(LanguageModel::train(["a"], 0).unwrap_err().to_string().contains("order is 0"));
    assert!(LanguageModel::train([], 3).unwrap_err().to_string().contains("text"));
}

#[test]
fn a_saved_model_scores_alike_and_a_damaged_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let mut model = LanguageModel::train(["Ɔdɔ yɛ dɛ.", "Ɔdɔ, ɛyɛ!"], 4).unwrap();
    model.save(&path).unwrap();
    assert_eq!(LanguageModel::load(&path).unwrap().score("Ɔdɔ yɛ!"), model.score("Ɔdɔ yɛ!"));

    let error = || LanguageModel::load(&path).unwrap_err().to_string();
    let mut bytes = std::fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    assert!(error().contains("damaged"));
    std::fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    assert!(error().contains("not a whole"));
    model.suffixes[5] = 5;
    model.save(&path).unwrap();
    assert!(error().contains("damaged"));
}

#[test]
fn marks_are_tokens_that_carry_their_spaces() {
    assert_eq!(tokenize("“Go,” n’ani ẹ\u{301}"), [" “", "Go", ", ", "” ", "n", "’", "ani", "ẹ\u{301}"]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_distribution_sums_to_one(
        lines in vec("([a-d] |[a-z] ){0,8}", 1..80),
        context in "([a-e] ){0,6}",
        order in 1..6usize,
    ) {
        let model = LanguageModel::train(lines.iter().map(String::as_str), order).unwrap();
        for context in [&context, &lines[0]] {
            let tokens = 0..model.lexicon().size() as Token;
            let sum: f64 = tokens.map(|token| probability(&model, context, token)).sum();
            prop_assert!((sum - 1.0).abs() < 1e-5, "{sum}");
        }
    }

    #[test]
    fn tokens_join_to_the_line_that_they_came_from(line in "[aƐ1\u{301}.,“<\t ]{0,30}") {
        let spaced = line.split_whitespace().collect::<Vec<_>>().join(" ");
        prop_assert_eq!(detokenize(tokenize(&line).iter().map(AsRef::as_ref)), spaced);
    }
}
