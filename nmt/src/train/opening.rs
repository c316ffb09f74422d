//! What comes before the first step: the folder, the data and the model, new or resumed.

use super::checkpoint::{Checkpoint, Output, State};
use super::data::Data;
use super::start::Start;
use super::{Event, Existing, Job, Learner, Observer};
use crate::device::DeviceChoice;
use crate::folder::{Config, Lengths, Stored};
use crate::{Error, Result};

/// A run that is ready for its next step.
pub struct Opening {
    pub data: Data,
    pub learner: Learner,
    pub lengths: Lengths,
    pub state: State,
    pub output: Output,
}

impl Opening {
    pub fn of(job: Job, observer: &mut Observer) -> Result<Self> {
        job.recipe.check()?;
        let output = Output::claim(&job.out, job.existing)?;
        if job.existing == Existing::Resume {
            match Checkpoint::open(&output.folder)? {
                Some(checkpoint) => return Self::resumed(job, checkpoint, output, observer),
                None => observer(Event::Note("there is no checkpoint yet, so training starts afresh".into())),
            }
        }
        Self::fresh(job, output, observer)
    }

    fn fresh(job: Job, mut output: Output, observer: &mut Observer) -> Result<Self> {
        let Job { train, valid, recipe, device, .. } = job;
        let device = device.map_or_else(|| DeviceChoice::default().open(), Ok)?;
        let start = Start::open(&recipe)?;
        let plan = |pairs: &[_], note: &mut dyn FnMut(String)| {
            let vocabularies = start.vocabularies(pairs, &recipe, note)?;
            let architecture = start.architecture(&recipe, &vocabularies);
            Ok((vocabularies, architecture))
        };
        let data = Data::prepare(train, valid, &recipe, plan, observer)?;
        let learner = Learner::starting(&recipe, &data.architecture, &device, |parameters| {
            start.fill(parameters, &data.architecture, &data.vocabularies, recipe.learning.seed)
        })?;

        let mut lengths =
            Lengths::of(data.train.iter().map(|example| (example.source.len(), example.target.len())));
        if let Some(Stored { config, .. }) = start.whole() {
            lengths.longest_source = lengths.longest_source.max(config.lengths.longest_source);
        }
        let config = Config::new(data.architecture.clone(), &data.vocabularies, lengths);
        output.unwritten = Some((config, data.vocabularies.clone()));
        let rate_factors = learner.adam.parts.clone();
        let state = State { recipe, fingerprint: data.fingerprint, rate_factors, ..State::default() };
        Ok(Self { data, learner, lengths, state, output })
    }

    fn resumed(job: Job, checkpoint: Checkpoint, output: Output, observer: &mut Observer) -> Result<Self> {
        let Job { train, valid, out, recipe, device, .. } = job;
        let cannot_resume = |cause: &str| Err(Error::file(&out, format!("cannot resume: {cause}")));
        if let Some(change) = checkpoint.state.recipe.first_change(&recipe) {
            return cannot_resume(&change);
        }
        let Stored { config, vocabularies, .. } = &checkpoint.model;
        let data = Data::prepare(
            train,
            valid,
            &recipe,
            |_, _| Ok((vocabularies.clone(), config.model.clone())),
            observer,
        )?;
        if checkpoint.state.fingerprint != data.fingerprint {
            return cannot_resume(
                "the training or validation pairs are not those of the checkpoint; pass the same files, columns and direction",
            );
        }
        let learner = checkpoint.restore(&device.map_or_else(|| DeviceChoice::default().open(), Ok)?)?;
        let (lengths, state) = (config.lengths, State { recipe, ..checkpoint.state.clone() });
        observer(Event::Note(format!("resuming after step {}", state.step)));
        output.save_if_best(&learner, &state)?;
        Ok(Self { data, learner, lengths, state, output })
    }
}
