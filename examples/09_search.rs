//! Lesson 9: a model gives only the odds of the next token. Finding the best sentence is a search.
//!
//! The models here are small tables of made-up probabilities, so that every number can be checked by hand. The
//! search and the equations are those that `nmt translate` runs.

use atumpan_lessons::{Result, bar, device, heading};
use atumpan_nmt::language_model::Likelihood;
use atumpan_nmt::posterior::{Candidate, Over, Posterior, TermWeights, cascade};
use atumpan_nmt::search::{Choice, Extension, StepModel, beam_search_observed};

const WORDS: [&str; 8] = ["<s>", "</s>", "the", "a", "dog", "cat", "king", "drum"];

/// A model whose next word depends only on its last one.
struct Table;

impl StepModel for Table {
    fn step(&mut self, extensions: &[Extension], count: usize) -> atumpan_nmt::Result<Vec<Vec<Choice>>> {
        let choices = |last: &Extension| {
            let next: &[(u32, f32)] = match WORDS[last.token as usize] {
                "<s>" => &[(2, 0.6), (3, 0.4)],
                "the" => &[(4, 0.4), (5, 0.35), (6, 0.25)],
                "a" => &[(7, 0.9), (4, 0.1)],
                _ => &[(1, 1.0)],
            };
            next.iter().take(count).map(|&(token, p)| Choice { token, log_probability: p.ln() }).collect()
        };
        Ok(extensions.iter().map(choices).collect())
    }
}

fn search(beam: usize) -> Result<String> {
    let text = |tokens: &[u32]| Vec::from_iter(tokens.iter().map(|&id| WORDS[id as usize])).join(" ");
    let found = beam_search_observed(&mut Table, &[5], beam, 0.0, |seen| {
        let (tokens, p) = ([&seen.parent.tokens[..], &[seen.token]].concat(), seen.log_probability.exp());
        let fate = format!("{:?}", seen.fate);
        println!("step {}  {:13} {p:.2} {fate:8} {}", tokens.len(), text(&tokens), bar(p));
    })?;
    Ok(text(&found[0][0].tokens))
}

fn candidate((text, p): (&str, f64)) -> Candidate {
    Candidate { text: text.into(), tokens: vec![0], log_probability: p.ln(), ..Candidate::default() }
}

/// Prints the candidates in order, and returns the best with its score as a probability.
fn best(title: &str, posterior: Posterior, candidates: &[Candidate]) -> (String, f64) {
    let ranked = posterior.rank(candidates.into(), 0.0);
    let shown = ranked.iter().map(|(score, candidate)| format!("{} {:.4}", candidate.text, score.exp()));
    println!("{title:18} {}", Vec::from_iter(shown).join(",  "));
    (ranked[0].1.text.clone(), ranked[0].0.exp())
}

fn main() -> Result {
    device()?; // A search runs on the host, whatever runs the model.
    heading("Greedy search takes the likeliest word, and cannot take it back");
    assert_eq!(search(1)?, "the dog </s>");
    heading("A beam of 2 keeps a rival alive, and finds a likelier sentence");
    assert_eq!(search(2)?, "a drum </s>");

    heading("A cascade: French X = \"avocat\", through an English v, to a German T");
    let english = [("avocado", 0.45), ("lawyer", 0.35), ("attorney", 0.2)];
    println!("P(v|X)             {english:?}");
    let german = cascade(&english.map(candidate), |v| {
        let [likely, other] = if v == "avocado" { ["Avocado", "Birne"] } else { ["Anwalt", "Jurist"] };
        println!("P(T|{v:9})     {likely} 0.9,  {other} 0.1");
        vec![candidate((likely, 0.9)), candidate((other, 0.1))]
    });
    let plain = Posterior::default();
    assert_eq!(best("(13) best path", Posterior { over_v: Over::Max, ..plain }, &german).0, "Avocado");
    let (winner, p) = best("(12) sum of paths", Posterior { over_v: Over::Sum, ..plain }, &german);
    assert!(winner == "Anwalt" && (p - (0.35 + 0.2) * 0.9).abs() < 1e-9);
    println!("\nOne meaning had split its vote between two words. Only the sum brings them together.");

    heading("Bayes: does T explain X = \"le grand tambour\", and is it English?");
    let likelihood = |p: f64| Some(Likelihood { log_probability: p.ln(), tokens: 1 });
    let rival = |text, [direct, reverse, prior]: [f64; 3]| {
        let (reverse, language_model) = (likelihood(reverse), likelihood(prior));
        Candidate { reverse, language_model, ..candidate((text, direct)) }
    };
    // P(T|X), P(X|T) and P(T). One leaves out a word, and one is not fluent.
    let (short, odd) = (rival("the drum", [0.45, 0.01, 0.2]), rival("the drum big", [0.3, 0.7, 0.001]));
    let rivals = [short, odd, rival("the big drum", [0.25, 0.6, 0.1])];
    let by = |direct, reverse, language_model| Posterior {
        weights: TermWeights { direct, reverse, language_model },
        ..plain
    };
    assert_eq!(best("P(T|X)", by(1.0, 0.0, 0.0), &rivals).0, "the drum");
    assert_eq!(best("P(X|T)", by(0.0, 1.0, 0.0), &rivals).0, "the drum big");
    assert_eq!(best("(14) P(X|T)·P(T)", by(0.0, 1.0, 1.0), &rivals).0, "the big drum");

    heading("Exercise");
    println!("Change the table so that a beam of 2 fails and a beam of 3 succeeds.");
    println!("Then find, on paper, the `lambda` above which the sum of paths prefers \"Avocado\". Check it.");
    Ok(())
}
