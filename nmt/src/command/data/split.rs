//! `nmt data split`.

use std::fs;
use std::path::{Path, PathBuf};

use atumpan_nmt::data::{Seen, Size, Split, Splitting};
use atumpan_nmt::{Error, Result};

use super::input::Input;
use super::writing::CorpusOutput;
use crate::output::{log, print};

const FILES: [&str; 3] = ["train.tsv", "valid.tsv", "test.tsv"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for train.tsv, valid.tsv and test.tsv
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Pairs to validate on, as a number or a share such as 10% [default: 5%, at most 2000]
    #[arg(long, value_name = "SIZE")]
    valid: Option<Size>,
    /// Pairs to test on [default: 5%, at most 3000]
    #[arg(long, value_name = "SIZE")]
    test: Option<Size>,
    /// Decides which pairs go where
    #[arg(long, value_name = "N", default_value_t = Splitting::default().seed)]
    seed: u64,
    /// Shuffle rows singly, which lets test sentences leak into training
    #[arg(long)]
    by_row: bool,
    /// Replace the files in the folder
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { out, valid, test, seed, by_row, overwrite, input }: Arguments) -> Result<()> {
    check_free(&out, overwrite)?;
    let split = Splitting { valid, test, seed, by_row }.split(input.read()?.pairs)?;
    if by_row {
        let (leaked, total) = (Seen::new(&split.train).overlap(&split.test), split.test.len());
        log(format_args!(
            "of {total} test pairs, {} have their source in training and {} their target",
            leaked.sources, leaked.targets
        ));
    }
    write(&split, &out, &input.paths())
}

/// A test set that is replaced unasked makes the scores of earlier models meaningless.
pub fn check_free(folder: &Path, overwrite: bool) -> Result<()> {
    match FILES.iter().map(|name| folder.join(name)).find(|file| file.exists()) {
        Some(file) if !overwrite => Err(Error::file(file, "it exists; pass --overwrite to replace it")),
        _ => Ok(()),
    }
}

/// All three files are whole before any replaces an old one, so a full disk does not mix two splits.
pub fn write(split: &Split, folder: &Path, inputs: &[PathBuf]) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
    let sets = FILES.map(|name| folder.join(name)).into_iter().zip([&split.train, &split.valid, &split.test]);
    let mut outputs = Vec::new();
    for (file, pairs) in sets.clone() {
        let mut output = CorpusOutput::sparing(inputs, &[file])?;
        output.write(pairs)?;
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(CorpusOutput::finish)?;
    sets.into_iter()
        .try_for_each(|(file, pairs)| print(format_args!("{}: {} pairs", file.display(), pairs.len())))
}
