//! A run's hold on its model folder: what may be overwritten, and how a checkpoint is saved and restored.

use std::fs::{self, File, TryLockError};
use std::ops::Range;
use std::path::Path;

use atumpan_tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::order::Cursor;
use super::validation::History;
use super::{Learner, Recipe};
use crate::data::SeenSentences;
use crate::folder::{Config, Folder, Stored, TRAINING_ONLY, TensorFile, Weights};
use crate::system::{Arch, Shape};
use crate::text::Vocabularies;
use crate::{Error, Result};

/// What to do with a model that is already in the folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    /// Leave it, and stop with an error.
    #[default]
    Refuse,
    /// Go on from its checkpoint, or start afresh if there is none yet.
    Resume,
    /// Replace it at the first checkpoint.
    Overwrite,
}

/// Everything but tensors that the next step depends on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub recipe: Recipe,
    pub fingerprint: u32,
    pub step: u64,
    pub tokens: u64,
    pub loss: f64,
    pub cursor: Cursor,
    pub history: History,
    /// These can depend on the first weights, which are gone.
    pub rate_factors: Vec<(Range<usize>, f64)>,
}

impl State {
    /// That of the folder's checkpoint, if there is one yet.
    pub fn read(folder: &Folder) -> Result<Option<Self>> {
        let path = folder.file(Weights::Last);
        if !path.exists() {
            return Ok(None);
        }
        serde_json::from_str(TensorFile::open(&path)?.training_state().unwrap_or_default())
            .map_err(|cause| Error::file(&path, format!("its training state cannot be read: {cause}")))
    }
}

/// The newest checkpoint of a folder.
pub struct Checkpoint<S> {
    pub state: State,
    pub model: Stored<S>,
}

impl<S: Shape> Checkpoint<S> {
    /// `None` if there is none yet.
    pub fn open(folder: &Folder) -> Result<Option<Self>> {
        State::read(folder)?
            .map(|state| Ok(Self { state, model: folder.open_as(Weights::Last)? }))
            .transpose()
    }

    /// The learner as it was.
    pub fn restore(&self, device: &Device) -> Result<Learner<S>> {
        // The rates are measured before the weights are read, and are then replaced.
        let mut learner =
            Learner::starting(&self.state.recipe, &self.model.config.model, device, |parameters| {
                parameters.flat().fill(0.0);
                Ok(())
            })?;
        tensors(&learner).iter().try_for_each(|(name, tensor)| self.model.tensors.read_into(name, tensor))?;
        (learner.adam.steps, learner.adam.parts) = (self.state.step, self.state.rate_factors.clone());
        Ok(learner)
    }
}

/// The weights to translate with, by name.
fn result_tensors(learner: &Learner<impl Shape>) -> Vec<(String, Tensor)> {
    learner.result().1.named().map(|(name, parameter)| (name.into(), parameter.value().clone())).collect()
}

/// Those, and what only training needs.
fn tensors(learner: &Learner<impl Shape>) -> Vec<(String, Tensor)> {
    let (mut tensors, weights) = (result_tensors(learner), learner.parameters.flat());
    let mut vectors = vec![("mean", &learner.adam.mean), ("variance", &learner.adam.variance)];
    if !weights.shares_memory_with(learner.result().1.flat()) {
        vectors.push(("unaveraged", weights));
    }
    for (kind, vector) in vectors {
        tensors.extend(
            learner
                .parameters
                .views_of(vector)
                .map(|(name, view)| (format!("{TRAINING_ONLY}{kind}.{name}"), view)),
        );
    }
    tensors
}

/// All of a new model's folder but the weights. The first checkpoint writes it.
pub struct Description<S> {
    pub config: Config<S>,
    pub vocabularies: Vocabularies,
    pub seen: SeenSentences,
}

/// A folder that this run alone may write to.
pub struct Output {
    pub folder: Folder,
    _lock: File,
}

impl Output {
    pub fn claim(path: &Path, existing: Existing) -> Result<Self> {
        let folder = Folder::new(path);
        let lock = fs::create_dir_all(path).and_then(|()| File::create(path.join(".lock")));
        let lock = lock.map_err(|cause| Error::file(path, format!("cannot write a model here: {cause}")))?;
        // Some network file systems have no locks, and that is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::file(path, "another run is training in this folder"));
        }
        let has = |weights| folder.file(weights).exists();
        let refusal = match existing {
            _ if folder.present_files().is_empty() => None,
            Existing::Refuse => {
                Some("it already holds a model; pass --resume to go on, or --overwrite to replace it")
            }
            // A run that died in its first save leaves a config and no weights. Anything else is not ours to replace.
            Existing::Resume
                if !has(Weights::Last)
                    && (has(Weights::Best) || !folder.arch().is_ok_and(Arch::is_neural)) =>
            {
                Some("it holds a model, but no checkpoint to resume from; pass --overwrite to replace it")
            }
            Existing::Resume | Existing::Overwrite => None,
        };
        refusal.map_or(Ok(Self { folder, _lock: lock }), |cause| Err(Error::file(path, cause)))
    }

    /// Removes the model that the folder holds.
    pub fn clear(&self) -> Result<()> {
        let remove = |old| fs::remove_file(old).map_err(|cause| Error::file(old, cause));
        self.folder.present_files().iter().try_for_each(remove)
    }

    /// Writes the checkpoint, and then the model if this one is the best. A `new` model replaces the old.
    pub fn save<S: Shape>(
        &self,
        learner: &Learner<S>,
        state: &State,
        new: Option<Description<S>>,
    ) -> Result<()> {
        if !learner.parameters.flat().norm(0).item()?.is_finite() {
            return Err(Error::NotFinite(format!("the weights are not finite after step {}", state.step)));
        }
        if let Some(Description { config, vocabularies, seen }) = new {
            self.clear()?;
            self.folder.write_description(&config, &vocabularies)?;
            self.folder.write_seen(&seen)?;
        }
        let note = serde_json::to_string(state).expect("the state is plain data");
        self.folder.write_weights(Weights::Last, &tensors(learner), Some(note))?;
        self.save_if_best(learner, state)
    }

    /// Until there has been a validation, the newest weights are the best. A resumed run calls this too, in
    /// case it had died between the two files.
    pub fn save_if_best(&self, learner: &Learner<impl Shape>, state: &State) -> Result<()> {
        if state.history.best.is_none_or(|best| best.step == state.step) {
            self.folder.write_weights(Weights::Best, &result_tensors(learner), None)?;
        }
        Ok(())
    }
}
