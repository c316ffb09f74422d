//! The flags that say how to read a corpus, for every command that reads one.

use std::path::PathBuf;

use atumpan_nmt::text::{Corpus, Format, Layout, Pair, Quotes};
use atumpan_nmt::{Error, Result};
use clap::builder::BoolishValueParser;

use crate::output::log;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Reading a corpus")]
pub struct Reading {
    /// The columns or JSON keys to use, by name or by number from 1
    #[arg(long, value_name = "SOURCE,TARGET", value_parser = two_columns)]
    columns: Option<[String; 2]>,
    /// Swap source and target
    #[arg(long)]
    reverse: bool,
    /// The kind of file [default: found from its content]
    #[arg(long)]
    format: Option<Format>,
    /// Whether the first row names the columns [default: found from its words]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// What double quotes mean in a table [default: found from the whole file]
    #[arg(long)]
    quotes: Option<Quotes>,
    /// Ignore this many lines at the top of the file
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip_lines: usize,
}

impl Reading {
    /// Reads one file or two, and logs what was decided on the way.
    pub fn corpus(&self, paths: &[PathBuf]) -> Result<Corpus> {
        let Self { format, header, quotes, skip_lines, .. } = *self;
        let layout = Layout { columns: self.columns.clone(), format, header, quotes, skip_lines };
        let mut corpus = Corpus::read(paths, Some(&layout))?;
        corpus.notes.iter().for_each(log);
        if self.reverse {
            corpus.pairs.iter_mut().for_each(Pair::reverse);
        }
        Ok(corpus)
    }
}

fn two_columns(text: &str) -> Result<[String; 2]> {
    let columns: Vec<_> = text.split(',').map(|column| column.trim().to_string()).collect();
    columns.try_into().map_err(|_| Error::Invalid("give two columns with a comma between them".into()))
}
