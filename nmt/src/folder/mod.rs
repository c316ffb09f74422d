//! A model on disk: a folder with its config, its tokenizer and its weights.

mod config;
mod counted;
mod tensors;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use atumpan_tensor::{Device, Tensor};
use clap::ValueEnum;
pub use config::{Config, FORMAT_VERSION, Lengths};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
pub use tensors::TensorFile;
use tensors::{Note, checksum, write_tensors};

use crate::data::SeenSentences;
use crate::files::replace;
use crate::model::Architecture;
use crate::system::{Arch, Shape};
use crate::text::{Vocabularies, Vocabulary};
use crate::{Error, Result};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
/// Only where the source has a vocabulary of its own.
const SOURCE_TOKENIZER: &str = "source_tokenizer.json";
/// Hashes of the training sentences.
const SEEN: &str = "seen.bin";
/// What `nmt tune` writes.
pub(crate) const TUNING: &str = "posterior.json";
pub(crate) const TUNED_LANGUAGE_MODEL: &str = "posterior_language_model.safetensors";
/// In a checkpoint, the names of the tensors that only training needs start with this.
pub(crate) const TRAINING_ONLY: &str = "training.";
/// The name under which a checkpoint's state has its checksum.
const STATE: &str = "training";
const ALTERED: &str = "it is altered, or from another model";

/// Which of a folder's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Weights {
    /// Those with the best validation score, in model.safetensors
    #[default]
    Best,
    /// Those of the newest checkpoint, in last.safetensors
    Last,
}

/// A model whose files are open and agree with each other.
#[derive(Clone)]
pub struct Stored<S = Architecture> {
    /// Its shape.
    pub config: Config<S>,
    /// Its tokenizers.
    pub vocabularies: Vocabularies,
    /// Its weights, under our names.
    pub tensors: Arc<TensorFile>,
}

impl<S: Shape> Stored<S> {
    /// Checks that every parameter has a tensor, before any room is made for them.
    pub(crate) fn new(config: Config<S>, vocabularies: Vocabularies, tensors: TensorFile) -> Result<Self> {
        config.model.parameter_shapes()?.iter().try_for_each(|(name, shape)| tensors.check(name, shape))?;
        Ok(Self { config, vocabularies, tensors: tensors.into() })
    }

    /// Reads the weights onto a device.
    pub fn model(&self, device: &Device) -> Result<S::Model> {
        let (model, parameters) = self.config.model.build(device);
        parameters
            .named()
            .try_for_each(|(name, parameter)| self.tensors.read_into(name, parameter.value()))?;
        Ok(model)
    }
}

/// The place of a model that `nmt train` wrote.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// Touches nothing yet.
    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file that holds these weights.
    pub fn file(&self, weights: Weights) -> PathBuf {
        self.0.join(if weights == Weights::Best { WEIGHTS } else { "last.safetensors" })
    }

    /// Those of a model's files that exist, the checkpoint first.
    pub fn present_files(&self) -> Vec<PathBuf> {
        let counted = Arch::value_variants().iter().flat_map(|arch| arch.files());
        let descriptions = counted
            .chain(&[TUNING, TUNED_LANGUAGE_MODEL, SEEN, SOURCE_TOKENIZER, TOKENIZER, CONFIG])
            .map(|name| self.0.join(name));
        let files = [Weights::Last, Weights::Best].map(|weights| self.file(weights));
        files.into_iter().chain(descriptions).filter(|file| file.exists()).collect()
    }

    /// Writes the config, and then the tokenizers.
    pub fn write_description<S: Shape>(&self, config: &Config<S>, vocabularies: &Vocabularies) -> Result<()> {
        self.write_config(config)?;
        if config.separate_vocabularies {
            replace(&self.0.join(SOURCE_TOKENIZER), vocabularies.source.to_json().as_bytes())?;
        }
        replace(&self.0.join(TOKENIZER), vocabularies.target.to_json().as_bytes())
    }

    fn write_config(&self, config: &Config<impl Serialize>) -> Result<()> {
        let json = serde_json::to_string_pretty(config).expect("a config is plain data") + "\n";
        replace(&self.0.join(CONFIG), json.as_bytes())
    }

    pub(crate) fn write_seen(&self, seen: &SeenSentences) -> Result<()> {
        replace(&self.0.join(SEEN), &seen.to_bytes())
    }

    /// The sentences that the model was trained on, if the folder has a record of them.
    pub fn read_seen(&self) -> Result<Option<SeenSentences>> {
        let path = self.0.join(SEEN);
        let read = || {
            let bytes = std::fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
            SeenSentences::from_bytes(&bytes).ok_or_else(|| Error::file(&path, "this file is damaged"))
        };
        path.exists().then(read).transpose()
    }

    /// Writes weights, with checksums that tie them to the description, and perhaps the state of `training`.
    pub fn write_weights(
        &self,
        weights: Weights,
        tensors: &[(String, Tensor)],
        training: Option<String>,
    ) -> Result<()> {
        let belonging = self.belonging(&self.read_config_as::<IgnoredAny>()?, training.as_deref())?;
        let checksums = belonging.into_iter().map(|(name, text)| (name.into(), checksum(text.as_bytes())));
        write_tensors(&self.file(weights), tensors, Note { checksums: checksums.collect(), training })
    }

    /// The kind of system that the folder holds.
    pub fn arch(&self) -> Result<Arch> {
        self.read_config_as::<IgnoredAny>().map(|config| config.arch)
    }

    /// Reads the config of a Transformer.
    pub fn read_config(&self) -> Result<Config> {
        self.read_config_as()
    }

    fn read_config_as<S: DeserializeOwned>(&self) -> Result<Config<S>> {
        if !self.0.join(CONFIG).exists() {
            return Err(Error::file(&self.0, format!("this is not a model folder: there is no {CONFIG}")));
        }
        read(&self.0.join(CONFIG), Config::parse)
    }

    /// Opens a Transformer with these weights.
    pub fn open(&self, weights: Weights) -> Result<Stored> {
        self.open_as(weights)
    }

    /// Opens a network of some kind with these weights.
    pub fn open_as<S: Shape>(&self, weights: Weights) -> Result<Stored<S>> {
        let arch = self.arch()?;
        if arch != S::ARCH {
            return Err(Error::file(
                &self.0,
                format!("this model's arch is {arch}, where {} is needed", S::ARCH),
            ));
        }
        let (config, path) = (self.read_config_as::<S>()?, self.file(weights));
        let needed =
            config.model.parameter_shapes().map_err(|cause| Error::file(self.0.join(CONFIG), cause))?.len();
        let tensors = TensorFile::open(&path)?;
        for (name, text) in self.belonging(&config, tensors.training_state())? {
            if tensors.is_altered(name, text.as_bytes()) {
                let cause = format!("this is not what the weights were saved with: {ALTERED}");
                return Err(Error::file(if name == STATE { path } else { self.0.join(name) }, cause));
            }
        }
        let found = tensors.names().iter().filter(|name| !name.starts_with(TRAINING_ONLY)).count();
        if found > needed {
            return Err(Error::file(
                &path,
                format!("it holds {found} tensors, but {CONFIG} describes {needed}"),
            ));
        }

        let vocabulary = |name, rows| read_vocabulary(&self.0.join(name), rows).map(Arc::new);
        let [source_rows, target_rows] = config.model.vocab_sizes();
        let target = vocabulary(TOKENIZER, target_rows)?;
        let source = match config.separate_vocabularies {
            true => vocabulary(SOURCE_TOKENIZER, source_rows)?,
            false => target.clone(),
        };
        let vocabularies = Vocabularies {
            source,
            target,
            prefix: config.prefix.clone(),
            preprocessing: config.preprocessing,
        };
        Stored::new(config, vocabularies, tensors)
    }

    /// The texts that weights belong with, by name. Line ends do not count, since git may change them.
    fn belonging<S>(
        &self,
        config: &Config<S>,
        training: Option<&str>,
    ) -> Result<Vec<(&'static str, String)>> {
        let files =
            [CONFIG, TOKENIZER].into_iter().chain(config.separate_vocabularies.then_some(SOURCE_TOKENIZER));
        let texts =
            files.map(|name| read(&self.0.join(name), |text| Ok((name, text.replace(['\r', '\n'], "")))));
        texts.chain(training.map(|state| Ok((STATE, state.into())))).collect()
    }
}

/// Reads a `tokenizer.json` for a table with this many rows.
pub(crate) fn read_vocabulary(path: &Path, rows: usize) -> Result<Vocabulary> {
    read(path, |text| Vocabulary::from_json(text).and_then(|found| found.check_size(rows).map(|()| found)))
}

/// Parses a file, and blames it for any error.
pub(crate) fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    parse(&text).map_err(|cause| Error::file(path, cause))
}
