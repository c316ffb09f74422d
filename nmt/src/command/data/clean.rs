//! `nmt data clean`.

use std::path::PathBuf;

use atumpan_nmt::data::{Cleaned, Seen, clean};
use atumpan_nmt::{Error, Result};
use clap::ArgAction;

use super::input::{Input, Standards};
use super::report::{count, mendable, unmendable};
use super::writing::CorpusOutput;
use crate::output::{log, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// A .tsv, .csv or .jsonl file to write, or a source file and a target file [default: standard output]
    #[arg(long, alias = "out", num_args = 1..=2, action = ArgAction::Set, value_names = ["FILE", "TARGET_FILE"])]
    output: Vec<PathBuf>,
    #[command(flatten)]
    standards: Standards,
    /// Print the counts as one JSON object
    #[arg(long, requires = "output")]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { output, standards, json, input }: Arguments) -> Result<()> {
    let mut output = CorpusOutput::sparing(&[input.paths(), standards.against.0.concat()].concat(), &output)?;
    let (corpus, others) = (input.read()?, standards.against.read(&input)?);
    let Cleaned { pairs, findings } = clean(&corpus, standards.max_ratio, &Seen::new(&others));
    log(format_args!("mended\n{}", mendable(&findings).join("\n")));
    log(format_args!("dropped\n{}", unmendable(&findings, !others.is_empty()).join("\n")));
    log(count("kept", pairs.len()));
    if pairs.is_empty() {
        return Err(Error::Invalid("no pair is left, so nothing was written".into()));
    }
    output.write(&pairs)?;
    output.finish()?;
    let mut counts = serde_json::json!(findings);
    counts["pairs"] = pairs.len().into();
    if json { print(counts) } else { Ok(()) }
}
