//! `nmt experiment`.

use std::path::PathBuf;
use std::process::ExitCode;

use atumpan_nmt::experiment::{Experiment, Selection, Workshop};
use atumpan_nmt::{Error, Result};

use crate::compute::Compute;
use crate::output::{INTERRUPTED, log, print, tidy_up_on_signal};
use crate::progress::run_job;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file of grids, such as experiments/twi-paper.toml
    file: PathBuf,
    /// The folder for the models, translations and tables. What it already holds is not done again
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The folder that the file's corpus paths start from
    #[arg(long, value_name = "DIR", default_value = ".")]
    data: PathBuf,
    /// Use one of the file's scales, such as small
    #[arg(long, value_name = "NAME")]
    scale: Option<String>,
    /// Make only these tables
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tables: Vec<String>,
    /// Only check the file, and list the models that it needs
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(Arguments { file, out, data, scale, tables, list, compute }: Arguments) -> Result<ExitCode> {
    tidy_up_on_signal();
    let device = compute.start_to_train()?;
    let experiment = Experiment::read(&file, &Selection { scale, data, tables }, &mut log)?;
    if list {
        return experiment.list(&out).iter().try_for_each(print).map(|()| ExitCode::SUCCESS);
    }
    let train = &mut |job| run_job(&mut |_| {}, job);
    match experiment.run(&mut Workshop { out, device, train, note: &mut log }) {
        Err(Error::Interrupted) => {
            log("the same command goes on from here");
            Ok(INTERRUPTED.into())
        }
        pages => pages?.iter().try_for_each(print).map(|()| ExitCode::SUCCESS),
    }
}
