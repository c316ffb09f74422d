//! `nmt train`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use atumpan_nmt::model::Preset;
use atumpan_nmt::system::Arch;
use atumpan_nmt::text::Stage;
use atumpan_nmt::train::{BatchSize, Existing, Job, Recipe, recipe_in};
use atumpan_nmt::{Error, Result};
use clap::ArgAction;

use crate::compute::Compute;
use crate::fine_tuning::FineTuning;
use crate::output::print;
use crate::profile::StepProfile;
use crate::progress::{exit_code, run_job};
use crate::reading::Reading;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TSV, CSV or JSON Lines file of pairs, or a source file and a target file with matching lines
    #[arg(long, required = true, num_args = 1..=2, action = ArgAction::Set, value_names = ["FILE", "TARGET_FILE"])]
    train: Vec<PathBuf>,
    /// Pairs to validate on [default: some are held out from training]
    #[arg(long, num_args = 1..=2, action = ArgAction::Set, value_names = ["FILE", "TARGET_FILE"])]
    valid: Vec<PathBuf>,
    /// The model folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Go on from the folder's checkpoint, with its settings
    #[arg(long)]
    resume: bool,
    /// Replace the model in the folder
    #[arg(long, conflicts_with = "resume")]
    overwrite: bool,
    /// A TOML file of settings, or a built-in recipe: default, plain, demo, fine-tune, twi-paper or yoruba-paper. The other flags override it
    #[arg(long, value_name = "FILE_OR_RECIPE")]
    config: Option<PathBuf>,
    /// The kind of system [default: transformer]
    #[arg(long)]
    arch: Option<Arch>,
    /// Read and write lower-cased words, with no punctuation
    #[arg(long)]
    lowercase_words: bool,
    /// Train one half of a cascade through the target in plain ASCII letters
    #[arg(long)]
    stage: Option<Stage>,
    /// The model's size [default: tiny]
    #[arg(long)]
    preset: Option<Preset>,
    /// The most subwords to learn, or to add to a pretrained vocabulary
    #[arg(long, value_name = "N")]
    vocab_size: Option<usize>,
    /// The most token positions on the longer side of a batch
    #[arg(long, value_name = "N")]
    batch_tokens: Option<usize>,
    /// The pairs in a batch
    #[arg(long, value_name = "N", conflicts_with = "batch_tokens")]
    batch_sentences: Option<usize>,
    /// Stop at this step
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Stop after this many passes over the corpus
    #[arg(long, value_name = "N")]
    max_epochs: Option<u64>,
    /// Finish the whole command within this time
    #[arg(long, value_name = "M")]
    max_minutes: Option<f64>,
    /// Decides everything random
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// End by logging where a step's time went, op by op
    #[arg(long)]
    profile: bool,
    /// End with a summary as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    fine_tuning: FineTuning,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let started = Instant::now();
    let (device, recipe) = (arguments.compute.start_to_train()?, arguments.recipe()?);
    let (device, mut profile) = StepProfile::wrapping(device, arguments.profile);
    let train = arguments.reading.corpus(&arguments.train)?.pairs;
    let valid = (!arguments.valid.is_empty())
        .then(|| arguments.reading.corpus(&arguments.valid))
        .transpose()?
        .map(|corpus| corpus.pairs);
    let existing = match (arguments.resume, arguments.overwrite) {
        (true, _) => Existing::Resume,
        (_, true) => Existing::Overwrite,
        _ => Existing::Refuse,
    };
    let summary = run_job(
        &mut |event| profile.hear(event),
        Job { valid, existing, recipe, device: Some(device), started, ..Job::new(train, &arguments.out) },
    )?;
    profile.log();
    if arguments.json {
        print(serde_json::to_string(&summary).expect("a summary is plain data"))?;
    }
    Ok(exit_code(&summary))
}

impl Arguments {
    /// Flags override the config, or else the resumed run's recipe, or else the defaults.
    fn recipe(&self) -> Result<Recipe> {
        let resumed = if self.resume && self.config.is_none() { recipe_in(&self.out)? } else { None };
        let default = if self.fine_tuning.names_a_model() { "fine-tune" } else { "default" };
        let mut recipe =
            resumed.map_or_else(|| Recipe::load(self.config.clone().unwrap_or(default.into())), Ok)?;
        self.fine_tuning.apply(&mut recipe);
        recipe.arch = self.arch.unwrap_or(recipe.arch);
        recipe.data.lowercase_words |= self.lowercase_words;
        recipe.data.stage = self.stage.or(recipe.data.stage);
        if let Some(preset) = self.preset {
            if recipe.start.init.is_some()
                || (recipe.start.encoder.is_some() && recipe.start.decoder.is_some())
            {
                return Err(Error::Invalid("--preset cannot change the size of a pretrained model".into()));
            }
            (recipe.model, recipe.rnn) = (recipe.model.resized(preset), preset.into());
        }
        let batch =
            self.batch_tokens.map(BatchSize::Tokens).or(self.batch_sentences.map(BatchSize::Sentences));
        recipe.data.batch = batch.unwrap_or(recipe.data.batch);
        recipe.data.vocab_size = self.vocab_size.unwrap_or(recipe.data.vocab_size);
        recipe.learning.seed = self.seed.unwrap_or(recipe.learning.seed);
        // A new budget replaces the whole of the old, which a resumed run may have used up.
        if self.max_steps.or(self.max_epochs).is_some() || self.max_minutes.is_some() {
            (recipe.run.max_steps, recipe.run.max_epochs, recipe.run.max_minutes) =
                (self.max_steps, self.max_epochs, self.max_minutes);
        }
        recipe.check().map(|()| recipe)
    }
}
