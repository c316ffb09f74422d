//! `nmt demo`.

use std::path::PathBuf;
use std::process::ExitCode;

use atumpan_nmt::files::replace;
use atumpan_nmt::folder::{Folder, Weights};
use atumpan_nmt::metrics::{Metric, Options};
use atumpan_nmt::report::PAGE;
use atumpan_nmt::text::Pair;
use atumpan_nmt::train::{Existing, Job, Recipe, Stop};
use atumpan_nmt::{Decoding, Error, Result, Translator, demo};

use crate::compute::Compute;
use crate::output::{log, print};
use crate::progress::{exit_code, run_job};
use crate::score::print_scores;

const TRAIN_PAIRS: usize = 8000;
const VALID_PAIRS: usize = 100;
const TEST_PAIRS: usize = 200;
const SHOWN_PAIRS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the model, its report and its corpus [default: a new one among the temporary files]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the model in the folder
    #[arg(long, requires = "out")]
    overwrite: bool,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let device = arguments.compute.start_to_train()?;
    let new_folder = || tempfile::TempDir::with_prefix("atumpan-demo-").map(tempfile::TempDir::keep);
    let out = arguments.out.map_or_else(new_folder, Ok);
    let out = &out.map_err(|cause| Error::file(std::env::temp_dir(), cause))?;
    if !arguments.overwrite && !Folder::new(out).present_files().is_empty() {
        return Err(Error::file(out, "it already holds a model; pass --overwrite to replace it"));
    }
    let pairs = demo::corpus(TRAIN_PAIRS + VALID_PAIRS + TEST_PAIRS, 1);
    let (train, unseen) = pairs.split_at(TRAIN_PAIRS);
    let (valid, test) = unseen.split_at(VALID_PAIRS);
    log(demo::NOTICE);

    let summary = run_job(
        &mut |_| {},
        Job {
            valid: Some(valid.into()),
            existing: if arguments.overwrite { Existing::Overwrite } else { Existing::Refuse },
            recipe: Recipe::load("demo")?,
            device: Some(device.clone()),
            ..Job::new(train.into(), out)
        },
    )?;
    for (name, pairs) in [("train", train), ("valid", valid), ("test", test)] {
        let rows = pairs.iter().map(|Pair { source, target }| format!("{source}\t{target}\n"));
        replace(&out.join(format!("demo-{name}.tsv")), rows.collect::<String>().as_bytes())?;
    }
    if summary.stopped_by == Stop::Interrupted {
        return Ok(exit_code(&summary));
    }

    let (sources, references): (Vec<_>, Vec<_>) =
        test.iter().map(|pair| (&pair.source, pair.target.clone())).unzip();
    let translations =
        Translator::load_on(out, Weights::Best, &device)?.translate_all(&sources, &Decoding::default())?;
    let hypotheses: Vec<_> = translations.into_iter().map(|mut best| best.swap_remove(0).text).collect();
    for (Pair { source, target }, hypothesis) in test.iter().zip(&hypotheses).take(SHOWN_PAIRS) {
        print(format_args!("English    {source}\nmodel      {hypothesis}\nreference  {target}\n"))?;
    }
    print(format_args!("Scores on {TEST_PAIRS} unseen sentences of the synthetic corpus:"))?;
    print_scores(&Metric::SACREBLEU, &hypotheses, &[references], &Options::default())?;
    log(format_args!("to see how it learned, open {}", out.join(PAGE).display()));
    log(format_args!("to look inside it, run: nmt serve --model {}", out.display()));
    Ok(ExitCode::SUCCESS)
}
