//! `nmt translate`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use atumpan_nmt::text::{Lines, STANDARD_STREAM, listed};
use atumpan_nmt::{Decoding, Error, Position, Result, Translation};
use indicatif::{ProgressBar, ProgressStyle};

use crate::compute::Compute;
use crate::decoding::DecodingFlags;
use crate::output::{Output, log, tidy_up_on_signal};

/// The most lines that are read ahead, so that they can be sorted into batches of like length.
const READ_AHEAD_LINES: usize = 2048;
const READ_AHEAD_BYTES: usize = 1 << 20;
/// A pause this long means that someone is typing, and is waiting for an answer.
const PAUSE: Duration = Duration::from_millis(2);

#[derive(clap::Args)]
pub struct Arguments {
    /// A model folder from `nmt train`, or a T5 by its folder or hub name. Repeat it for an ensemble
    #[arg(long, value_name = "DIR", required = true)]
    model: Vec<PathBuf>,
    /// The text to translate [default: standard input]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Where to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The most translations to give for each line, with tabs between them. It widens the default beam
    #[arg(long, value_name = "N", default_value_t = Decoding::default().n_best)]
    n_best: usize,
    /// Under each translation, show the N likeliest tokens at each position, with their probabilities
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    alternatives: usize,
    /// Print a JSON object for each line, with its hypotheses, their scores and the terms of those
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    decoding: DecodingFlags,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { model, input, output, n_best, alternatives, decoding: flags, .. } = arguments;
    tidy_up_on_signal();
    let (translator, decoding) = flags.load_for(n_best, alternatives, &model, &arguments.compute.start()?)?;
    let input = input.unwrap_or(STANDARD_STREAM.into());
    let inputs = [vec![input.clone()], flags.models(&model)?.files()].concat();
    let bar = if output.is_some() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    bar.set_style(
        ProgressStyle::with_template("{elapsed_precise} {pos} lines").expect("the template is valid"),
    );
    let mut output = Output::sparing(&inputs, output.as_deref())?;
    let lines = read_in_background(Lines::open(input)?);

    let mut reported = HashSet::new();
    while let Some((ready, fault)) = ready_lines(&lines) {
        let mut lost = translator.vocabularies().source.lost_in(ready.iter().map(String::as_str));
        lost.retain(|&character| reported.insert(character));
        if !lost.is_empty() {
            log(format_args!(
                "this model's tokenizer cannot read {}, so the model does not see them",
                listed(&lost)
            ));
        }
        let translations = translator.translate_all(&ready, &decoding)?;
        let format = |hypotheses: &Vec<Translation>| match arguments.json {
            true => serde_json::json!({ "hypotheses": hypotheses }).to_string() + "\n",
            false if alternatives > 0 => hypotheses.iter().map(with_alternatives).collect(),
            false => {
                hypotheses.iter().map(|best| best.text.replace('\t', " ")).collect::<Vec<_>>().join("\t")
                    + "\n"
            }
        };
        output.write(&translations.iter().map(format).collect::<String>())?;
        bar.inc(ready.len() as u64);
        fault.map_or(Ok(()), Err)?;
    }
    bar.finish_and_clear();
    output.finish()
}

/// The text, a row for each of its positions, and a blank line. A star marks the token that was written.
fn with_alternatives(translation: &Translation) -> String {
    let tokens = translation.alternatives.iter().flat_map(|position| &position.likeliest);
    let width = tokens.map(|(token, _)| token.chars().count()).max().unwrap_or(0);
    let row = |(number, Position { token: written, likeliest }): (usize, &Position)| {
        let cell = |(token, probability): &(String, f32)| {
            format!("  {probability:.4}{}{token:<width$}", if token == written { '*' } else { ' ' })
        };
        let cells = String::from_iter(likeliest.iter().map(cell));
        let is_listed = likeliest.iter().any(|(token, _)| token == written);
        let rest = if is_listed { String::new() } else { format!("  *{written}") };
        format!("{number:>3}{}\n", (cells + &rest).trim_end())
    };
    format!("{}\n{}\n", translation.text, String::from_iter((1..).zip(&translation.alternatives).map(row)))
}

fn read_in_background(mut lines: Lines) -> Receiver<Result<String>> {
    let (sender, receiver) = sync_channel(64);
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    receiver
}

/// Waits for a line, and takes with it those that follow at once. A fault ends them. `None` at the end of input.
fn ready_lines(lines: &Receiver<Result<String>>) -> Option<(Vec<String>, Option<Error>)> {
    let (mut ready, mut bytes) = (Vec::new(), 0);
    let following = std::iter::from_fn(|| lines.recv_timeout(PAUSE).ok());
    for line in [lines.recv().ok()?].into_iter().chain(following) {
        match line {
            Ok(line) => {
                bytes += line.len();
                ready.push(line);
            }
            Err(fault) => return Some((ready, Some(fault))),
        }
        if ready.len() >= READ_AHEAD_LINES || bytes >= READ_AHEAD_BYTES {
            break;
        }
    }
    Some((ready, None))
}
