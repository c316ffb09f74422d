//! A model on disk: a folder with its config, its tokenizer and its weights.

mod config;
mod tensors;

use std::path::{Path, PathBuf};

use atumpan_tensor::Device;
pub use config::{Config, FORMAT_VERSION, Lengths};
pub use tensors::{TensorFile, write_tensors};

use crate::files::replace;
use crate::model::Transformer;
use crate::text::Subwords;
use crate::{Error, Result};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
/// In a checkpoint, the names of the tensors that only training needs start with this.
pub(crate) const TRAINING_ONLY: &str = "training.";

/// Which of a folder's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Weights {
    /// Those with the best validation score, in model.safetensors
    #[default]
    Best,
    /// Those of the newest checkpoint, in last.safetensors
    Last,
}

/// The place of a model.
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
        self.0.join(if weights == Weights::Best { "model.safetensors" } else { "last.safetensors" })
    }

    /// Those of a model's files that exist, the checkpoint first.
    pub fn present_files(&self) -> Vec<PathBuf> {
        let files =
            [self.file(Weights::Last), self.file(Weights::Best), self.0.join(TOKENIZER), self.0.join(CONFIG)];
        files.into_iter().filter(|file| file.exists()).collect()
    }

    /// Writes the config, and then the tokenizer.
    pub fn write_description(&self, config: &Config, subwords: &Subwords) -> Result<()> {
        let json = serde_json::to_string_pretty(config).expect("a config is plain data") + "\n";
        replace(&self.0.join(CONFIG), json.as_bytes())?;
        replace(&self.0.join(TOKENIZER), subwords.to_json().as_bytes())
    }

    /// Reads the config.
    pub fn read_config(&self) -> Result<Config> {
        if !self.0.join(CONFIG).exists() {
            return Err(Error::file(&self.0, format!("this is not a model folder: there is no {CONFIG}")));
        }
        self.read(CONFIG, Config::parse)
    }

    /// Reads the config and the tokenizer.
    pub fn read_description(&self) -> Result<(Config, Subwords)> {
        let (config, subwords) = (self.read_config()?, self.read(TOKENIZER, Subwords::from_json)?);
        if subwords.len() != config.vocab_size {
            let cause = format!(
                "it has {} pieces, but the model was trained with {}",
                subwords.len(),
                config.vocab_size
            );
            return Err(Error::file(self.0.join(TOKENIZER), cause));
        }
        Ok((config, subwords))
    }

    /// Builds the model that `config` describes, with these weights.
    pub fn read_model(&self, config: &Config, weights: Weights, device: &Device) -> Result<Transformer> {
        let file = TensorFile::open(&self.file(weights))?;
        let (found, needed) =
            (file.count_outside(TRAINING_ONLY), config.model.count_parameters(config.vocab_size)?);
        if found != needed {
            let cause = format!("it holds {found} weights, but {CONFIG} describes a model with {needed}");
            return Err(Error::file(self.file(weights), cause));
        }
        let (model, parameters) = Transformer::build(&config.model, config.vocab_size, device);
        parameters.named().try_for_each(|(name, parameter)| file.read_into(name, parameter.value()))?;
        Ok(model)
    }

    fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        let path = self.0.join(name);
        let text = std::fs::read_to_string(&path).map_err(|cause| Error::file(&path, cause))?;
        parse(&text).map_err(|cause| Error::file(&path, cause))
    }
}
