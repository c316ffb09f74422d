//! The corpus that a data command works on, and those that it is compared with.

use std::path::PathBuf;

use atumpan_nmt::data::MAX_RATIO;
use atumpan_nmt::text::{Corpus, Pair, STANDARD_STREAM};
use atumpan_nmt::{Error, Result};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, value_parser};

use crate::reading::Reading;

#[derive(Args)]
pub struct Input {
    /// A TSV, CSV or JSON Lines file of pairs, or a file of sources; - is standard input
    file: PathBuf,
    /// A file of targets, with matching lines
    target_file: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Input {
    pub fn paths(&self) -> Vec<PathBuf> {
        [&self.file].into_iter().chain(&self.target_file).cloned().collect()
    }

    pub fn read(&self) -> Result<Corpus> {
        self.reading.corpus(&self.paths())
    }
}

/// What `check` and `clean` hold a corpus to.
#[derive(Args)]
pub struct Standards {
    #[command(flatten)]
    pub against: Against,
    /// A pair is odd if one side is over this many times as long as is usual beside the other
    #[arg(long, value_name = "R", default_value_t = MAX_RATIO, value_parser = at_least_one)]
    pub max_ratio: f64,
}

fn at_least_one(text: &str) -> Result<f64> {
    text.parse().ok().filter(|&ratio| ratio >= 1.0).ok_or(Error::Invalid("give a number from 1 up".into()))
}

/// The files of each `--against`. Clap's derive cannot tell where one use of a flag ends and the next begins.
pub struct Against(pub Vec<Vec<PathBuf>>);

impl Against {
    /// The pairs of them all. The flags describe the `input`, so they apply only to a file that needs some.
    pub fn read(&self, input: &Input) -> Result<Vec<Pair>> {
        let read = |paths: &Vec<PathBuf>| match Reading::default().corpus(paths) {
            // A pipe cannot be read again.
            Err(_) if paths.iter().all(|path| path.is_file() && path != STANDARD_STREAM) => {
                input.reading.corpus(paths)
            }
            result => result,
        };
        Ok(self
            .0
            .iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flat_map(|corpus| corpus.pairs)
            .collect())
    }
}

impl Args for Against {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = Arg::new("against").long("against").action(ArgAction::Append);
        let files =
            flag.num_args(1..=2).value_names(["FILE", "TARGET_FILE"]).value_parser(value_parser!(PathBuf));
        command.arg(
            files.help("A corpus, such as a test set, whose sentences should not be here; may be repeated"),
        )
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Against {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let uses = matches.get_occurrences::<PathBuf>("against").into_iter().flatten();
        Ok(Self(uses.map(|paths| paths.cloned().collect()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|against| *self = against)
    }
}
