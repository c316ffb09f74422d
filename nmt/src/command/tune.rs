//! `nmt tune`.

use std::collections::HashSet;
use std::path::PathBuf;

use atumpan_nmt::metrics::{Metric, Options};
use atumpan_nmt::posterior::{Goal, Tuning};
use atumpan_nmt::text::{Pair, read_lines};
use atumpan_nmt::{Decoding, Error, Result};

use crate::compute::Compute;
use crate::decoding::SearchFlags;
use crate::output::{log, print, tidy_up_on_signal};
use crate::reading::Reading;

#[derive(clap::Args)]
pub struct Arguments {
    /// The model, whose folder keeps the result. Repeat it for an ensemble
    #[arg(long, value_name = "DIR", required = true)]
    model: Vec<PathBuf>,
    /// Pairs that no model was trained on: one file, or two with matching lines
    #[arg(long, value_name = "FILE", required = true, num_args = 1..=2)]
    valid: Vec<PathBuf>,
    /// Learn a language model from the targets of this corpus
    #[arg(long, value_name = "FILE", num_args = 1..=2)]
    train: Vec<PathBuf>,
    /// Learn it from these files too, or alone: sentences in the target language, one a line
    #[arg(long, value_name = "FILE", num_args = 1..)]
    text: Vec<PathBuf>,
    /// What to improve
    #[arg(long, value_name = "NAME", default_value = "bleu")]
    metric: Metric,
    /// Ignore case in that metric
    #[arg(long)]
    lowercase: bool,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (models, mut decoding) = (arguments.search.models(&arguments.model), Decoding::default());
    arguments.search.apply(&models, &mut decoding)?;
    decoding.check()?;
    tidy_up_on_signal();
    let mut tuning = Tuning::new(models.clone(), decoding)?;
    let mut translator = models.load(&arguments.compute.start()?)?;
    let valid = arguments.reading.corpus(&arguments.valid)?.pairs;
    let has_language_model = !arguments.train.is_empty() || !arguments.text.is_empty();
    if has_language_model {
        translator = translator.with_language_model_of(target_sentences(&arguments, &valid)?)?;
    }

    log(format_args!("decoding {} pairs with a beam of {}", valid.len(), tuning.decoding.beam));
    let options = Options { lowercase: arguments.lowercase, ..Options::default() };
    let tuned = translator.tune(&valid, &tuning.decoding, &Goal { metric: arguments.metric, options })?;
    if tuned.pairs < valid.len() {
        let left_out = valid.len() - tuned.pairs;
        log(format_args!("left out {left_out} pairs whose source is blank, or too long to translate whole"));
    }

    let (metric, &Decoding { length_penalty, posterior, .. }) = (arguments.metric, &tuned.decoding);
    let rows = [
        (format!("{metric}, untuned"), tuned.before, true),
        (format!("{metric}, only the length penalty tuned"), tuned.length_only, true),
        (format!("{metric}, all tuned"), tuned.after, true),
        ("length penalty".into(), length_penalty, true),
        ("lambda".into(), posterior.lambda, models.second.is_some()),
        ("reverse weight".into(), posterior.weights.reverse, models.reverse.is_some()),
        ("language model weight".into(), posterior.weights.language_model, has_language_model),
    ];
    let shown = rows.iter().filter(|row| row.2).map(|(name, value, _)| format!("{name:<40} {value:>6.2}"));
    tuning.decoding = tuned.decoding;
    // Neither a folder that cannot be written nor a closed pipe may cost both.
    let file = tuning.save(&translator);
    print(Vec::from_iter(shown).join("\n"))?;
    log(format_args!("wrote {}; translate with --posterior to use it", file?.display()));
    Ok(())
}

/// What the language model learns from.
fn target_sentences(arguments: &Arguments, valid: &[Pair]) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    if !arguments.train.is_empty() {
        sentences
            .extend(arguments.reading.corpus(&arguments.train)?.pairs.into_iter().map(|pair| pair.target));
    }
    for path in &arguments.text {
        sentences.extend(read_lines(path)?.into_iter().filter(|line| !line.trim().is_empty()));
    }
    if sentences.is_empty() {
        return Err(Error::Invalid("there are no sentences for the language model to learn from".into()));
    }
    let known: HashSet<_> = sentences.iter().collect();
    let seen = valid.iter().filter(|pair| known.contains(&pair.target)).count();
    if seen > 0 {
        log(format_args!(
            "the language model learns {seen} of the {} validation targets, which makes it look better than it is",
            valid.len()
        ));
    }
    Ok(sentences)
}
