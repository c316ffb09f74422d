//! Opening a model by folder or by hub name: one of ours, or a BERT or T5 that `transformers` saved.
//!
//! There is no BERT or T5 code here. Each is a [`StackConfig`], and a table of names for its tensors.

mod bert;
mod hub;
mod t5;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hub::Repository;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::folder::{self, CONFIG, Folder, Stored, TOKENIZER, TensorFile, WEIGHTS, Weights};
use crate::model::{Activation, StackConfig};
use crate::text::{Kind, Vocabulary};
use crate::{Error, Result};

/// Opens a whole translator.
pub fn open(name: &Path, weights: Weights) -> Result<Stored> {
    let files = Files::find(name)?;
    match files.model_type() {
        None => Folder::new(name).open(weights),
        Some("t5") if weights == Weights::Last => {
            Err(Error::file(name, "only a model from `nmt train` has last weights"))
        }
        Some("t5") => t5::open(&files),
        Some("bert") => {
            Err(Error::file(name, "BERT is only an encoder; `nmt train --encoder` can give it a decoder"))
        }
        Some(other) => {
            Err(Error::file(name, format!("the architecture {other} is not supported; T5 and BERT are")))
        }
    }
}

/// The part of a model that reads.
pub struct Encoder {
    /// Its shape.
    pub config: StackConfig,
    /// Its tokenizer.
    pub vocabulary: Arc<Vocabulary>,
    /// Its weights, under our names.
    pub tensors: Arc<TensorFile>,
    /// The name of its embedding table among them.
    pub table: &'static str,
}

impl Encoder {
    /// Opens a BERT, or the encoder of a whole translator.
    pub fn open(name: &Path) -> Result<Self> {
        let files = Files::find(name)?;
        if files.model_type() == Some("bert") {
            bert::open(&files)
        } else {
            Ok(Self::of(&open(name, Weights::Best)?))
        }
    }

    /// The encoder of a whole translator.
    pub fn of(whole: &Stored) -> Self {
        Self {
            config: whole.config.model.encoder.clone(),
            vocabulary: whole.vocabularies.source.clone(),
            tensors: whole.tensors.clone(),
            table: whole.config.model.table_names()[0],
        }
    }
}

/// Where a model's files are. Each is fetched only when it is needed, so a wrong model is refused early.
struct Files {
    name: PathBuf,
    repository: Option<Repository>,
    config: Value,
}

impl Files {
    fn find(name: &Path) -> Result<Self> {
        let repository = if name.exists() { None } else { Repository::named(name) };
        let mut files = Self { name: name.into(), repository, config: Value::Null };
        let path = files.file(CONFIG)?.ok_or_else(|| match files.repository {
            Some(_) => Error::file(name, "there is no such folder, and the hub has no such model"),
            None => Error::file(name, format!("this is not a model folder: there is no {CONFIG}")),
        })?;
        files.config = folder::read(&path, |text| serde_json::from_str(text).map_err(invalid))?;
        Ok(files)
    }

    /// `None` for a folder of ours.
    fn model_type(&self) -> Option<&str> {
        self.config["model_type"].as_str().or(self.repository.as_ref().map(|_| "of this model"))
    }

    fn file(&self, name: &str) -> Result<Option<PathBuf>> {
        match &self.repository {
            Some(repository) => repository.file(name),
            None => Ok(Some(self.name.join(name)).filter(|path| path.exists())),
        }
    }

    /// Reads the config as `transformers` lays it out, and makes something of it.
    fn describe<Theirs: DeserializeOwned, Ours>(
        &self,
        convert: impl Fn(Theirs) -> Result<Ours>,
    ) -> Result<Ours> {
        let theirs = Theirs::deserialize(&self.config).map_err(invalid);
        theirs.and_then(convert).map_err(|cause| Error::file(self.name.join(CONFIG), cause))
    }

    fn vocabulary(&self, kind: Kind, rows: usize) -> Result<Vocabulary> {
        let advice = "load it with transformers' AutoTokenizer, and save_pretrained writes one";
        let path = self.file(TOKENIZER)?;
        let path =
            path.ok_or_else(|| Error::file(&self.name, format!("there is no {TOKENIZER}; {advice}")))?;
        let vocabulary = folder::read_vocabulary(&path, rows)?;
        if vocabulary.kind() != Some(kind) {
            return Err(Error::file(path, "this tokenizer is from another kind of model"));
        }
        Ok(vocabulary)
    }

    fn tensors(&self) -> Result<TensorFile> {
        if let Some(path) = self.file(WEIGHTS)? {
            return TensorFile::open(&path);
        }
        let has =
            |name| self.repository.as_ref().map_or(Ok(self.name.join(name).exists()), |hub| hub.has(name));
        let cause = if has("model.safetensors.index.json")? {
            "its weights are in several files; save them as one with transformers' save_pretrained and a large max_shard_size"
        } else if has("pytorch_model.bin")? {
            "its weights are only a pickle, pytorch_model.bin, which can run code and is not read; \
             transformers' save_pretrained writes them as model.safetensors"
        } else {
            "there is no model.safetensors"
        };
        Err(Error::file(&self.name, cause))
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(cause.to_string())
}

/// From its name in `transformers`.
fn activation(name: &str) -> Result<Activation> {
    match name {
        "relu" => Ok(Activation::Relu),
        "gelu" => Ok(Activation::Gelu),
        "gelu_new" | "gelu_pytorch_tanh" => Ok(Activation::TanhGelu),
        _ => Err(invalid(format!("the activation {name} is not supported; ReLU and GELU are"))),
    }
}

/// Applies the replacements in order.
fn replaced(name: &str, replacements: &[(&str, &str)]) -> String {
    replacements.iter().fold(name.into(), |name, (ours, theirs)| name.replace(ours, theirs))
}
