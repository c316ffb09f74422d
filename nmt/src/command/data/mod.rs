//! `nmt data`.

mod align;
mod check;
mod clean;
mod get;
mod input;
mod report;
mod split;
mod writing;

use atumpan_nmt::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download a published corpus
    Get(get::Arguments),
    /// Make a corpus from Bibles that have a verse on each line
    Align(align::Arguments),
    /// Report a corpus's size and its faults
    Check(check::Arguments),
    /// Write a copy of a corpus with its faults mended or dropped
    Clean(clean::Arguments),
    /// Split a corpus into training, validation and test sets that share no sentence
    Split(split::Arguments),
}

pub fn run(command: Command) -> Result<()> {
    crate::output::tidy_up_on_signal();
    match command {
        Command::Get(arguments) => get::run(arguments),
        Command::Align(arguments) => align::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Clean(arguments) => clean::run(arguments),
        Command::Split(arguments) => split::run(arguments),
    }
}
