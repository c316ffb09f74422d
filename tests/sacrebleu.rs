//! Our scores and signatures against those of the real sacreBLEU.

use atumpan_nmt::metrics::{BleuTokenizer, Metric, Options, score};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::outside;

/// A corpus, and how to score it.
struct Case {
    metric: Metric,
    options: Options,
    hypotheses: Vec<String>,
    references: Vec<Vec<String>>,
}

impl Case {
    fn to_json(&self) -> Value {
        json!({
            "metric": self.metric.to_string(),
            "normalize": self.options.normalize,
            "lowercase": self.options.lowercase,
            "tokenizer": self.options.tokenizer.to_string(),
            "hypotheses": self.hypotheses,
            "references": self.references,
        })
    }
}

fn assert_sacrebleu_agrees(cases: &[Case]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Value::from_iter(cases.iter().map(Case::to_json)).to_string()).unwrap();
    let answers = outside::python("sacrebleu_scores.py", &[&file.path()]);
    for (index, case) in cases.iter().enumerate() {
        let ours = score(case.metric, &case.hypotheses, &case.references, &case.options).unwrap();
        let theirs = &answers[index];
        let difference = (ours.score - theirs["score"].as_f64().unwrap()).abs();
        assert!(difference < 1e-6, "{ours:?} against {theirs} on {:.4000}", case.to_json().to_string());
        let (settings, _) = ours.signature.split_once("|unicode:").unwrap();
        assert_eq!(theirs["signature"], format!("{settings}|version:2.6.0"));
    }
}

#[test]
#[ignore = "needs sacreBLEU and ATUMPAN_DATA"]
fn real_translations_score_the_same() {
    let read = |name: String| -> Vec<String> {
        std::fs::read_to_string(outside::data(&name)).unwrap().lines().map(String::from).collect()
    };
    let mut cases = Vec::new();
    // Only the Yoruba files mix normal forms, and sacreBLEU's TER is slow, so Twi is scored once.
    for (language, normalize) in [("twi", true), ("yor", true), ("yor", false)] {
        cases.extend(Metric::SACREBLEU.map(|metric| Case {
            metric,
            options: Options { normalize, ..Options::default() },
            hypotheses: read(format!("scored/{language}.hyp")),
            references: vec![read(format!("scored/{language}.ref"))],
        }));
    }
    assert_sacrebleu_agrees(&cases);
}

/// Pieces of text on which two implementations could part ways.
#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "a", "b", "the", "The", "it's", "0", "12", "3.5", "1,000", "٣", ".", ".", ",", "...", "-", "-", "'",
    "&", "&amp;", "&quot;", "&lt;", "&gt;", "&AMP;", "amp;", "lt;", "quot;", "<skipped>", "<SKIPPED>", "-\n",
    "Ɛ", "ɛ", "ẹ́", "e\u{301}\u{323}", "É", "\u{300}", "J\u{30c}", "ǰ", "\u{212b}", "\u{37e}", "\u{1100}\u{1161}",
    "İ", "ẞ", "Σ", "ΟΔΟΣ", "οδος", "ǅ", "“", "。", "語", "🥁", "\u{10ffff}", "\0",
    "\t", "\n", "\r", "\u{b}", "\u{c}", "\u{1c}", "\u{1d}", "\u{1e}", "\u{1f}", "\u{85}", "\u{a0}", "\u{1680}",
    "\u{180e}", "\u{2000}", "\u{200b}", "\u{2028}", "\u{202f}", "\u{3000}", "\u{feff}",
];

fn awkward_piece(random: &mut Rng) -> String {
    let piece = match random.u8(0..8) {
        0 => random.char('!'..='~').to_string(),
        _ => random.choice(AWKWARD).unwrap().to_string(),
    };
    if random.bool() { piece + " " } else { piece }
}

/// Joins `pieces` after up to `most_edits` of the mistakes that translators make.
fn garble(random: &mut Rng, pieces: &[String], most_edits: usize) -> String {
    let mut pieces = pieces.to_vec();
    for _ in 0..random.usize(0..=most_edits) {
        let start = random.usize(0..=pieces.len());
        let longest = random.choice([1, 3, 14, 40]).unwrap();
        let end = pieces.len().min(start + random.usize(1..=longest));
        let phrase: Vec<String> = match random.u8(0..4) {
            0 => pieces[start..end].to_vec(),
            _ => pieces.drain(start..end).collect(),
        };
        if random.u8(0..4) > 0 {
            let target = random.usize(0..=pieces.len());
            pieces.splice(target..target, phrase);
        }
    }
    pieces.concat()
}

#[test]
#[ignore = "needs sacreBLEU"]
fn awkward_text_scores_the_same_under_every_option() {
    let random = &mut Rng::with_seed(1);
    let mut cases = Vec::new();
    for metric in Metric::SACREBLEU.into_iter().cycle().take(8000) {
        let mut originals = vec![Vec::new(); random.usize(1..=3)];
        for pieces in &mut originals {
            let longest = random.choice([1, 4, 12, 30]).unwrap();
            pieces.extend((0..random.usize(0..=longest)).map(|_| awkward_piece(random)));
        }
        let tokenizer = random.choice(BleuTokenizer::ALL).unwrap();
        let options = Options { normalize: random.bool(), lowercase: random.bool(), tokenizer };
        let reference_sets = random.usize(1..=3);
        let mut version = || originals.iter().map(|pieces| garble(random, pieces, 3)).collect();
        let references = (0..reference_sets).map(|_| version()).collect();
        cases.push(Case { metric, options, hypotheses: version(), references });
    }
    assert_sacrebleu_agrees(&cases);
}

fn random_words(random: &mut Rng, length: usize, vocabulary: usize) -> Vec<String> {
    (0..length).map(|_| format!("{} ", random.usize(0..vocabulary))).collect()
}

fn ter_case([hypothesis, reference]: [String; 2]) -> Case {
    let (hypotheses, references) = (vec![hypothesis], vec![vec![reference]]);
    Case { metric: Metric::Ter, options: Options::default(), hypotheses, references }
}

/// Long lines leave the beam and shift too far, and lopsided ones widen the beam.
#[test]
#[ignore = "needs sacreBLEU"]
fn ter_is_the_same_at_the_limits_of_beam_and_shift() {
    let random = &mut Rng::with_seed(2);
    let mut cases = Vec::new();
    for _ in 0..300 {
        let vocabulary = random.choice([2, 5, 30, 1000, 1000]).unwrap();
        let length = random.usize(10..if vocabulary < 1000 { 70 } else { 170 });
        let words = random_words(random, length, vocabulary);
        let kept = random.choice([1, 2, 3, length / 2, length, length, length, length]).unwrap();
        let start = random.usize(0..=length - kept);
        let mut lines = [garble(random, &words[start..][..kept], 4), words.concat()];
        random.shuffle(&mut lines);
        cases.push(ter_case(lines));
    }
    assert_sacrebleu_agrees(&cases);
}

/// Unrelated lines from a small vocabulary offer more shifts than may be tried.
#[test]
#[ignore = "needs sacreBLEU"]
fn ter_gives_up_at_the_same_point() {
    let random = &mut Rng::with_seed(3);
    let cases: Vec<Case> =
        (0..50).map(|_| ter_case([40, 40].map(|length| random_words(random, length, 5).concat()))).collect();
    assert_sacrebleu_agrees(&cases);
}
