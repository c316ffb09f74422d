//! Training: from pairs of sentences to a model folder.
//!
//! ```no_run
//! use atumpan_nmt::text::Corpus;
//! use atumpan_nmt::train::Job;
//!
//! let mut job = Job::new(Corpus::read(&["pairs.tsv".into()], None)?.pairs, "my-model");
//! job.recipe.run.max_minutes = Some(10.0);
//! let summary = job.run(&mut |event| eprintln!("{event:?}"))?;
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```
//!
//! [`Learner::step`] is one step. `run.rs` is the loop around it.

mod batch;
mod capacities;
mod checkpoint;
mod clock;
mod counting;
mod data;
mod learner;
mod opening;
mod order;
mod parts;
mod recipe;
mod run;
mod settings;
mod start;
mod texts;
mod validation;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use atumpan_tensor::Device;
pub use batch::Batch;
pub use capacities::Capacities;
pub use checkpoint::Existing;
pub(crate) use data::spread;
pub use learner::{Learner, Prepared};
pub use order::Example;
pub use recipe::Recipe;
pub(crate) use recipe::parse_toml;
use serde::{Deserialize, Serialize};
pub use settings::{BatchSize, DataSettings, LearningSettings, RunSettings, StartSettings, Units};
pub(crate) use texts::fingerprint;
pub use validation::Validation;

use crate::Result;
use crate::folder::Folder;
use crate::system::Arch;
use crate::text::Pair;

/// A training run that has not started.
pub struct Job {
    /// The pairs to learn from.
    pub train: Vec<Pair>,
    /// The pairs to validate on. Without them, some are held out from `train`.
    pub valid: Option<Vec<Pair>>,
    /// The model folder.
    pub out: PathBuf,
    /// What to do if it already holds a model.
    pub existing: Existing,
    /// The settings.
    pub recipe: Recipe,
    /// Where to compute. Without it, on the fastest device there is.
    pub device: Option<Device>,
    /// When the clock of [`max_minutes`](RunSettings::max_minutes) started.
    pub started: Instant,
    /// Set this, from any thread, to have the run save and return after its current step.
    pub interrupt: Arc<AtomicBool>,
}

impl Job {
    /// A job with the default recipe.
    pub fn new(train: Vec<Pair>, out: impl Into<PathBuf>) -> Self {
        Self {
            train,
            valid: None,
            out: out.into(),
            existing: Existing::default(),
            recipe: Recipe::default(),
            device: None,
            started: Instant::now(),
            interrupt: Arc::default(),
        }
    }

    /// Trains until a budget or patience runs out, and tells `observer` how it goes.
    pub fn run(self, observer: &mut Observer) -> Result<Summary> {
        self.recipe.check()?;
        match self.recipe.arch {
            Arch::Transformer => run::train(self, start::Start::architecture, observer),
            Arch::Rnn => run::train(self, |_, recipe, vocabularies| recipe.rnn.shape(vocabularies), observer),
            _ => counting::train(self, observer),
        }
    }
}

/// The recipe of the run whose checkpoint is in this folder, if there is one.
pub fn recipe_in(folder: &Path) -> Result<Option<Recipe>> {
    Ok(checkpoint::State::read(&Folder::new(folder))?.map(|state| state.recipe))
}

/// Hears how a run goes.
pub type Observer<'a> = dyn FnMut(Event) + 'a;

/// Something that has happened in a run.
#[derive(Clone, Debug)]
pub enum Event {
    /// A sentence for the log.
    Note(String),
    /// A step has been taken.
    Step(Progress),
    /// The model has been validated.
    Validated {
        /// How it did.
        result: Validation,
        /// Whether it is the best so far.
        is_best: bool,
    },
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Progress {
    /// Counting those before a resume.
    pub steps: u64,
    /// The passes over the corpus that they make.
    pub epochs: f64,
    /// Source plus target tokens, in all of those steps.
    pub tokens: u64,
    /// In the steps of this run, and counting only their time.
    pub tokens_per_second: f64,
    /// The last step's mean loss for a target token, with label smoothing and dropout.
    pub loss: f64,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// It reached [`max_steps`](RunSettings::max_steps) or [`max_epochs`](RunSettings::max_epochs).
    MaxSteps,
    /// It used up [`max_minutes`](RunSettings::max_minutes).
    MaxMinutes,
    /// Validation stopped improving.
    Patience,
    /// It was [interrupted](Job::interrupt).
    Interrupted,
    /// It was a count-based system, which takes no steps.
    Finished,
}

/// What a run achieved.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// How far it came.
    #[serde(flatten)]
    pub progress: Progress,
    /// The size of the model.
    pub parameters: usize,
    /// Those of them that were not frozen.
    pub learned_parameters: usize,
    /// The validation of the weights that were kept as the model.
    pub best: Option<Validation>,
    /// Why it ended.
    pub stopped_by: Stop,
}
