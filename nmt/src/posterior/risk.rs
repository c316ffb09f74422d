//! Minimum-Bayes-risk selection (Kumar and Byrne, 2004): not the likeliest text, but the one most like the rest.

/// For each text, its expected `utility(text, reference)` if the reference is one of them, drawn by their `odds`.
/// The text with the most has the least risk.
pub fn expected_utilities(texts: &[&str], odds: &[f64], utility: impl Fn(&str, &str) -> f64) -> Vec<f64> {
    let total: f64 = odds.iter().sum();
    let expected =
        |text| texts.iter().zip(odds).map(|(other, odds)| odds * utility(text, other)).sum::<f64>();
    texts.iter().map(|text| expected(text) / total).collect()
}
