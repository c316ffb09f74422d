//! `nmt score`.

use std::path::PathBuf;

use atumpan_nmt::metrics::{BleuTokenizer, Metric, Options, score};
use atumpan_nmt::text::{read_lines, shown};
use atumpan_nmt::{Error, Result};

use crate::compute::Threads;
use crate::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// The translations, one a line; - is standard input
    #[arg(long, value_name = "FILE")]
    hyp: PathBuf,
    /// One file for each set of references, with matching lines
    #[arg(long = "ref", value_name = "FILE", required = true, num_args = 1..)]
    references: Vec<PathBuf>,
    #[command(flatten)]
    scoring: Scoring,
    /// Print one JSON object, keyed by metric
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
}

/// The flags that say what to measure, for `nmt evaluate` too.
#[derive(clap::Args)]
pub struct Scoring {
    /// Which metrics
    #[arg(long, value_delimiter = ',', default_value = "bleu,chrf,chrf++,ter,precision,recall,f1")]
    pub metrics: Vec<Metric>,
    /// Compare code points as they are, as sacreBLEU does, and not in Unicode's form NFC
    #[arg(long)]
    no_normalize: bool,
    /// Ignore case, as TER always does
    #[arg(long)]
    lowercase: bool,
    /// How BLEU, precision, recall and F1 find words: 13a, or none for text that is already tokenised
    #[arg(long, value_name = "NAME", default_value = "13a")]
    tokenize: BleuTokenizer,
}

impl Scoring {
    pub fn options(&self) -> Options {
        Options { normalize: !self.no_normalize, lowercase: self.lowercase, tokenizer: self.tokenize }
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    arguments.threads.start()?;
    let hypotheses = read_lines(&arguments.hyp)?;
    if hypotheses.is_empty() {
        return Err(Error::file(shown(&arguments.hyp), "there are no lines to score"));
    }
    let read_references = |path: &PathBuf| match read_lines(path)? {
        lines if lines.len() == hypotheses.len() => Ok(lines),
        lines => Err(Error::file(
            shown(path),
            format!(
                "it has {} lines, but {} has {}",
                lines.len(),
                shown(&arguments.hyp).display(),
                hypotheses.len()
            ),
        )),
    };
    let references = arguments.references.iter().map(read_references).collect::<Result<Vec<_>>>()?;
    let (metrics, options) = (&arguments.scoring.metrics, arguments.scoring.options());
    if !arguments.json {
        return print_scores(metrics, &hypotheses, &references, &options);
    }
    let entry = |&metric: &Metric| {
        Ok((metric.to_string(), serde_json::json!(score(metric, &hypotheses, &references, &options)?)))
    };
    print(serde_json::Value::Object(metrics.iter().map(entry).collect::<Result<_>>()?))
}

/// A line for each metric: its name, the score and the signature.
pub fn print_scores(
    metrics: &[Metric],
    hypotheses: &[String],
    references: &[Vec<String>],
    options: &Options,
) -> Result<()> {
    let width = metrics.iter().map(|metric| metric.to_string().len()).fold(6, usize::max);
    metrics.iter().try_for_each(|&metric| {
        let result = score(metric, hypotheses, references, options)?;
        print(format_args!("{metric:<width$} {:>6.2}  {}", result.score, result.signature))
    })
}
