//! Lesson 10: a metric counts what a translation shares with a reference. It does not know what either means.
//!
//! BLEU counts runs of words, chrF counts runs of letters, and TER counts the edits from one to the other.
//! The sentences are model-written.

use atumpan_lessons::{Result, bar, device, heading};
use atumpan_nmt::metrics::{Metric, Options, score};

const REFERENCE: &str = "the old king sends two drummers to the market";

fn scored(metric: Metric, hypothesis: &str, reference: &str) -> Result<f64> {
    Ok(score(metric, &[hypothesis], &[vec![reference.into()]], &Options::default())?.score)
}

/// The share of the hypothesis's runs of `n` words that the reference has. Each of those matches only once.
fn precision(hypothesis: &[&str], reference: &[&str], n: usize) -> f64 {
    let (mut unused, mut matches) = (Vec::from_iter(reference.windows(n)), 0);
    for run in hypothesis.windows(n) {
        if let Some(place) = unused.iter().position(|&other| other == run) {
            unused.swap_remove(place);
            matches += 1;
        }
    }
    f64::from(matches) / hypothesis.windows(n).len() as f64
}

fn main() -> Result {
    device()?; // Metrics are counts of text, and are the same on any device.

    heading("BLEU by hand");
    let hypothesis = "the king sends two drummers to a market";
    println!("reference   {REFERENCE}\nhypothesis  {hypothesis}\n");
    let [ours, theirs] = [hypothesis, REFERENCE].map(|text| Vec::from_iter(text.split(' ')));
    let precisions = [1, 2, 3, 4].map(|n| precision(&ours, &theirs, n));
    for (n, share) in (1..).zip(precisions) {
        println!("runs of {n}   {share:.3} {}", bar(share));
    }
    // Precision alone would reward saying as little as possible.
    let brevity = (1.0 - theirs.len() as f64 / ours.len() as f64).exp().min(1.0);
    let bleu = 100.0 * brevity * precisions.iter().product::<f64>().powf(0.25);
    println!("brevity     {brevity:.3}\n\nBLEU = 100 · brevity · the geometric mean of the four = {bleu:.2}");
    assert!((bleu - scored(Metric::Bleu, hypothesis, REFERENCE)?).abs() < 1e-9);

    heading("What each one notices. For TER, lower is better");
    println!("  BLEU   chrF    TER");
    let mut bleus = Vec::new();
    for (change, hypothesis) in [
        ("none", REFERENCE),
        ("the opposite", "the old king never sends two drummers to the market"),
        ("a phrase moved", "to the market the old king sends two drummers"),
        ("wrong endings", "the old kings send two drummer to the markets"),
        ("other words", "an aged ruler dispatches a pair of drummers to market"),
        ("cut short", "the old king sends"),
    ] {
        for metric in [Metric::Bleu, Metric::Chrf, Metric::Ter] {
            print!("{:6.1} ", scored(metric, hypothesis, REFERENCE)?);
        }
        println!(" {change:15} {hypothesis}");
        bleus.push(scored(Metric::Bleu, hypothesis, REFERENCE)?);
    }
    println!("\nThe opposite beats a faithful translation in other words. Scores compare systems over many");
    println!("sentences. They cannot judge one.");
    assert!(bleus[1] > bleus[4]);

    heading("Yoruba without its tone marks");
    let (marked, bare) = ("ọmọ kékeré náà ṣe iṣẹ́ rẹ̀", "ọmọ kekere naa ṣe iṣẹ rẹ");
    let (by_words, by_letters) = (scored(Metric::Bleu, bare, marked)?, scored(Metric::Chrf, bare, marked)?);
    println!(
        "{marked}\n{bare}\n\nBLEU {by_words:.1}, chrF {by_letters:.1}: only chrF gives credit for most of a word."
    );
    assert!(by_letters > by_words);

    heading("Exercise");
    println!(
        "Work out the TER of \"a phrase moved\" on paper. Then write the worst translation that you can"
    );
    println!("with a BLEU above 70.");
    Ok(())
}
