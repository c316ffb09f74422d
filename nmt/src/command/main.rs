//! The `nmt` command. Results go to standard output; logs and progress go to standard error.

mod bench;
mod compute;
mod data;
mod decoding;
mod demo;
mod evaluate;
mod experiment;
mod fine_tuning;
mod inspect;
mod kernels;
mod output;
mod profile;
mod progress;
mod rate;
mod reading;
mod score;
mod serve;
mod train;
mod translate;
mod tune;

use std::process::ExitCode;

use clap::Parser;

/// Train a Transformer translator, translate with it, and score translations.
#[derive(Parser)]
#[command(name = "nmt", version)]
enum Command {
    /// Train on a small built-in English–Twi corpus, then translate and score
    Demo(demo::Arguments),
    /// Download, align, check, clean and split corpora
    #[command(subcommand)]
    Data(data::Command),
    /// Train a model on a corpus
    Train(Box<train::Arguments>),
    /// Translate text, one output line for each input line
    Translate(Box<translate::Arguments>),
    /// Tune posterior decoding on validation pairs, and store the weights with the model
    Tune(Box<tune::Arguments>),
    /// Compare translations with references
    Score(score::Arguments),
    /// Translate a test set with models, and score them with intervals and significance tests
    Evaluate(Box<evaluate::Arguments>),
    /// Run grids of training and decoding from a TOML file, and write tables of their scores
    Experiment(experiment::Arguments),
    /// Have people judge translations: MOS and CMOS
    #[command(subcommand)]
    Rate(rate::Command),
    /// Look inside a model as it translates, on a local page
    Serve(serve::Arguments),
    /// Print a model's layers and parameters, or draw its attention
    Inspect(inspect::Arguments),
    /// Time kernels and whole steps, against the device's ceilings
    Bench(bench::Arguments),
    /// List, print, check and time the GPU's kernels
    #[command(subcommand)]
    Kernels(kernels::Command),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Data(command) => data::run(command).map(|()| ExitCode::SUCCESS),
        Command::Train(arguments) => train::run(*arguments),
        Command::Translate(arguments) => translate::run(*arguments).map(|()| ExitCode::SUCCESS),
        Command::Tune(arguments) => tune::run(*arguments).map(|()| ExitCode::SUCCESS),
        Command::Score(arguments) => score::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Evaluate(arguments) => evaluate::run(*arguments).map(|()| ExitCode::SUCCESS),
        Command::Experiment(arguments) => experiment::run(arguments),
        Command::Rate(command) => rate::run(command).map(|()| ExitCode::SUCCESS),
        Command::Serve(arguments) => serve::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Inspect(arguments) => inspect::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Bench(arguments) => bench::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Kernels(command) => kernels::run(command),
    };
    result.unwrap_or_else(|error| {
        output::log(format_args!("error: {error}"));
        ExitCode::FAILURE
    })
}
