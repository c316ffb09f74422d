//! `nmt evaluate`.

mod report;

use std::path::{Path, PathBuf};

use atumpan_nmt::evaluation::{Resampling, Settings, TestSet, best_of_each, evaluate};
use atumpan_nmt::folder::Folder;
use atumpan_nmt::text::{Corpus, read_lines, shown};
use atumpan_nmt::{Error, Result};
use clap::ArgAction;

use crate::compute::Compute;
use crate::decoding::DecodingFlags;
use crate::output::{log, print};
use crate::reading::Reading;
use crate::score::Scoring;
use report::{Report, Seen};

#[derive(clap::Args)]
pub struct Arguments {
    /// The models to evaluate, each by itself. The others are compared with the first
    #[arg(long, value_name = "DIR", num_args = 1.., required_unless_present = "hyp")]
    model: Vec<PathBuf>,
    /// Translations to evaluate after the models', with a line for each test pair
    #[arg(long, value_name = "FILE", num_args = 1..)]
    hyp: Vec<PathBuf>,
    /// A TSV, CSV or JSON Lines file of pairs, or a source file and a target file with matching lines
    #[arg(long, required = true, num_args = 1..=2, action = ArgAction::Set, value_names = ["FILE", "TARGET_FILE"])]
    test: Vec<PathBuf>,
    /// Score each source once, with the targets of all its pairs as references
    #[arg(long)]
    merge_references: bool,
    /// Score lower-cased words without punctuation [default: if a model writes only those]
    #[arg(long)]
    lowercase_words: bool,
    /// Score the text as it is written, whatever the models were trained on
    #[arg(long, conflicts_with = "lowercase_words")]
    as_written: bool,
    #[command(flatten)]
    scoring: Scoring,
    /// How many random draws give the intervals and the p-values
    #[arg(long, value_name = "N", default_value_t = Resampling::default().draws)]
    resamples: usize,
    /// Decides those draws
    #[arg(long, value_name = "N", default_value_t = Resampling::default().seed)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    decoding: DecodingFlags,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut settings = Settings {
        metrics: arguments.scoring.metrics.clone(),
        options: arguments.scoring.options(),
        lowercase_words: arguments.lowercase_words,
        resampling: Resampling { draws: arguments.resamples, seed: arguments.seed },
    };
    settings.check()?;
    let device = arguments.compute.start()?;
    let corpus = arguments.reading.corpus(&arguments.test)?;
    let pairs = &corpus.pairs;
    let test = if arguments.merge_references { TestSet::merged(pairs) } else { TestSet::new(pairs) };
    // Everything is opened before the slow part starts.
    let given = arguments.hyp.iter().map(|path| read_translations(path, &corpus, &test));
    let given = given.collect::<Result<Vec<_>>>()?;
    let (mut models, mut seen) = (Vec::new(), Vec::new());
    for path in &arguments.model {
        models.push(arguments.decoding.load(std::slice::from_ref(path), &device)?);
        seen.push(Folder::new(path).read_seen()?.map(|sentences| Seen::share(&sentences, pairs)));
    }

    let mut translations = Vec::new();
    for (path, (translator, decoding)) in arguments.model.iter().zip(models) {
        let name = path.display();
        if translator.writing().lowercase_words && !settings.lowercase_words && !arguments.as_written {
            log(format_args!(
                "{name} writes lower-cased words, so all text is scored as such; --as-written prevents this"
            ));
            settings.lowercase_words = true;
        }
        log(format_args!("{name}: translating {} lines", test.sources().len()));
        let found = best_of_each(&translator, test.sources(), &decoding)?;
        translations.push(test.sources().iter().map(|source| found[source].clone()).collect());
    }
    translations.extend(given);
    seen.resize(translations.len(), None);

    let names = arguments.model.iter().chain(&arguments.hyp).map(|path| shown(path).display().to_string());
    let evaluations = evaluate(&test, &translations, &settings)?;
    let report = Report { names: names.collect(), seen, evaluations, pairs: pairs.len(), test, settings };
    if arguments.json { print(report.json()) } else { report.print() }
}

/// The file has a line for each pair, or for each line of the test, with its header and the pairs that were dropped.
/// Where pairs are merged, the translation of the first stands for all.
fn read_translations(path: &Path, corpus: &Corpus, test: &TestSet) -> Result<Vec<String>> {
    let (mut lines, pairs) = (read_lines(path)?, &corpus.pairs);
    if corpus.lines.last().max(corpus.incomplete.last()) == Some(&lines.len()) {
        lines = corpus.lines.iter().map(|line| std::mem::take(&mut lines[line - 1])).collect();
    } else if lines.len() != pairs.len() {
        let cause = format!("it has {} lines, but the test has {} pairs", lines.len(), pairs.len());
        return Err(Error::file(shown(path), cause));
    }
    let mut wanted = test.sources().iter().peekable();
    let kept = pairs.iter().zip(lines).filter(|(pair, _)| wanted.next_if_eq(&&pair.source).is_some());
    Ok(kept.map(|(_, line)| line).collect())
}
