//! `nmt data align`.

use std::path::PathBuf;

use atumpan_nmt::Result;
use atumpan_nmt::data::align_bibles;

use super::writing::CorpusOutput;
use crate::output::log;

#[derive(clap::Args)]
pub struct Arguments {
    /// One or more versions in the source language
    #[arg(long = "source", value_name = "FILE", required = true, num_args = 1..)]
    sources: Vec<PathBuf>,
    /// The version in the target language
    #[arg(long, value_name = "FILE")]
    target: PathBuf,
    /// A .tsv, .csv or .jsonl file to write [default: standard output]
    #[arg(long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { sources, target, output }: Arguments) -> Result<()> {
    let mut output =
        CorpusOutput::sparing(&[sources.clone(), vec![target.clone()]].concat(), output.as_slice())?;
    let aligned = align_bibles(&sources, &target)?;
    aligned.notes.iter().for_each(log);
    output.write(&aligned.pairs)?;
    output.finish()
}
