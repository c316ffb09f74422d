//! What comes before the first step: the folder, the data and the model, new or resumed.

use super::checkpoint::{Checkpoint, Description, Output, State};
use super::data::Data;
use super::start::Start;
use super::texts::Texts;
use super::{Event, Existing, Job, Learner, Observer, Recipe};
use crate::device::DeviceChoice;
use crate::folder::{Config, Lengths, Stored};
use crate::system::{Network, Shape};
use crate::text::Vocabularies;
use crate::{Error, Result};

/// Chooses the shape of a new model.
pub type Plan<S> = fn(&Start, &Recipe, &Vocabularies) -> S;

/// A run that is ready for its next step.
pub struct Opening<S: Shape> {
    pub data: Data,
    pub learner: Learner<S>,
    pub lengths: Lengths,
    pub state: State,
    pub output: Output,
    /// `None` if the folder has it.
    pub unwritten: Option<Description<S>>,
}

impl<S: Shape> Opening<S> {
    pub fn of(job: Job, plan: Plan<S>, observer: &mut Observer) -> Result<Self> {
        let output = Output::claim(&job.out, job.existing)?;
        let note = &mut |text: String| observer(Event::Note(text));
        if job.existing == Existing::Resume {
            match Checkpoint::open(&output.folder)? {
                Some(checkpoint) => return Self::resumed(job, checkpoint, output, note),
                None => note("there is no checkpoint yet, so training starts afresh".into()),
            }
        }
        Self::fresh(job, plan, output, note)
    }

    fn fresh(job: Job, plan: Plan<S>, output: Output, note: &mut dyn FnMut(String)) -> Result<Self> {
        let Job { train, valid, recipe, device, .. } = job;
        let device = device.map_or_else(|| DeviceChoice::default().open(), Ok)?;
        let start = Start::open(&recipe)?;
        let texts = Texts::prepare(train, valid, start.preprocessing(&recipe), recipe.learning.seed, note)?;
        let vocabularies = start.vocabularies(&texts.train, &recipe, note)?;
        let shape = plan(&start, &recipe, &vocabularies);
        let learner = Learner::starting(&recipe, &shape, &device, |parameters| {
            start.fill(parameters, &recipe, &vocabularies)
        })?;
        let data =
            Data::encode(&texts, vocabularies.clone(), &recipe, learner.model.max_source_tokens(), note)?;

        let mut lengths =
            Lengths::of(data.train.iter().map(|example| (example.source.len(), example.target.len())));
        if let Some(Stored { config, .. }) = start.whole() {
            lengths.longest_source = lengths.longest_source.max(config.lengths.longest_source);
        }
        let config = Config::new(S::ARCH, shape, &vocabularies, lengths);
        let unwritten =
            Some(Description { config, vocabularies, seen: texts.seen.with(recipe.start.seen()?) });
        let rate_factors = learner.adam.parts.clone();
        let state = State { recipe, fingerprint: texts.fingerprint, rate_factors, ..State::default() };
        Ok(Self { data, learner, lengths, state, output, unwritten })
    }

    fn resumed(
        job: Job,
        checkpoint: Checkpoint<S>,
        output: Output,
        note: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let Job { train, valid, out, recipe, device, .. } = job;
        let cannot_resume = |cause: &str| Err(Error::file(&out, format!("cannot resume: {cause}")));
        if let Some(change) = checkpoint.state.recipe.first_change(&recipe) {
            return cannot_resume(&change);
        }
        let Stored { config, vocabularies, .. } = &checkpoint.model;
        let texts = Texts::prepare(train, valid, config.preprocessing, recipe.learning.seed, note)?;
        if checkpoint.state.fingerprint != texts.fingerprint {
            return cannot_resume(
                "the training or validation pairs are not those of the checkpoint; pass the same files, columns and direction",
            );
        }
        let learner = checkpoint.restore(&device.map_or_else(|| DeviceChoice::default().open(), Ok)?)?;
        let data =
            Data::encode(&texts, vocabularies.clone(), &recipe, learner.model.max_source_tokens(), note)?;
        let (lengths, state) = (config.lengths, State { recipe, ..checkpoint.state.clone() });
        note(format!("resuming after step {}", state.step));
        output.save_if_best(&learner, &state)?;
        Ok(Self { data, learner, lengths, state, output, unwritten: None })
    }
}
