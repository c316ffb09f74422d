//! The models that decode together, by name.

use std::path::{Path, PathBuf};

use atumpan_tensor::Device;
use serde::{Deserialize, Serialize};

use crate::folder::{Folder, Weights};
use crate::language_model::LanguageModel;
use crate::{Error, Result, Translator};

/// Where the parts of a [`Translator`] are. A model is a folder from `nmt train`, or the folder or hub name of a T5.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Models {
    /// One model, or the [members](Translator::with_member) of an ensemble.
    pub ensemble: Vec<PathBuf>,
    /// Which of their weights. The other models use their best.
    pub weights: Weights,
    /// See [`Translator::with_prefix`].
    pub prefix: Option<String>,
    /// See [`Translator::with_second`].
    pub second: Option<PathBuf>,
    /// See [`Translator::with_reverse`].
    pub reverse: Option<PathBuf>,
    /// A file that [`LanguageModel::save`] wrote.
    pub language_model: Option<PathBuf>,
}

impl Models {
    /// Loads them all onto a device.
    pub fn load(&self, device: &Device) -> Result<Translator> {
        let member = |path: &PathBuf| {
            let translator = Translator::load_on(path, self.weights, device)?;
            self.prefix.iter().try_fold(translator, |translator, prefix| translator.with_prefix(prefix))
        };
        let other = |path: &Path| Translator::load_on(path, Weights::Best, device);
        let blame =
            |path: &Path, joined: Result<Translator>| joined.map_err(|cause| Error::file(path, cause));

        let mut translator = member(self.first()?)?;
        for path in &self.ensemble[1..] {
            translator = blame(path, translator.with_member(member(path)?))?;
        }
        if let Some(path) = &self.second {
            translator = translator.with_second(other(path)?)?;
        }
        if let Some(path) = &self.reverse {
            translator = translator.with_reverse(other(path)?)?;
        }
        if let Some(path) = &self.language_model {
            translator = translator.with_language_model(LanguageModel::load(path)?)?;
        }
        Ok(translator)
    }

    /// Every file of theirs, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        let folders = self.ensemble.iter().chain(&self.second).chain(&self.reverse);
        let files = folders.flat_map(|folder| Folder::new(folder).present_files());
        files.chain(self.language_model.clone()).collect()
    }

    pub(super) fn first(&self) -> Result<&PathBuf> {
        self.ensemble.first().ok_or_else(|| Error::Invalid("there is no model to translate with".into()))
    }

    /// The files whose numbers decide a translation.
    pub(super) fn weight_files(&self) -> Vec<PathBuf> {
        let members = self.ensemble.iter().map(|folder| Folder::new(folder).file(self.weights));
        let others =
            self.second.iter().chain(&self.reverse).map(|folder| Folder::new(folder).file(Weights::Best));
        members.chain(others).chain(self.language_model.clone()).collect()
    }

    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.ensemble
            .iter_mut()
            .chain(&mut self.second)
            .chain(&mut self.reverse)
            .chain(&mut self.language_model)
    }
}
