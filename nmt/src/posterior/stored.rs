//! `posterior.json`: tuned settings, kept in a model's folder with the models that they were tuned for.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use atumpan_tensor::Device;
use flate2::CrcWriter;
use serde::{Deserialize, Serialize};

use super::Models;
use crate::files::replace;
use crate::folder::{self, TUNED_LANGUAGE_MODEL, TUNING};
use crate::{Decoding, Error, Result, Translator};

/// Settings for certain weights of certain models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tuning {
    /// In the file, a folder's path starts from the first model's, so that the folders can move together.
    models: Models,
    /// The CRC-32 of each model's weights. A model on the hub has none.
    checksums: Vec<Option<u32>>,
    /// How to decode with them.
    pub decoding: Decoding,
}

impl Tuning {
    /// Notes the models' weights as they are now. The first model must be a folder, which will keep the tuning.
    pub fn new(models: Models, decoding: Decoding) -> Result<Self> {
        if !models.first()?.is_dir() {
            return Err(Error::file(models.first()?, "there is no such folder to keep the tuned weights in"));
        }
        Ok(Self { checksums: checksums(&models)?, models, decoding })
    }

    /// Whether a model's folder holds a tuning.
    pub fn is_in(model: impl AsRef<Path>) -> bool {
        model.as_ref().join(TUNING).exists()
    }

    /// Reads what [`save`](Self::save) left in a model's folder.
    pub fn read(model: impl AsRef<Path>) -> Result<Self> {
        let (folder, file) = (model.as_ref(), model.as_ref().join(TUNING));
        if !Self::is_in(folder) {
            return Err(Error::file(folder, format!("there is no {TUNING}; `nmt tune` writes one")));
        }
        let mut tuning = folder::read(&file, |text| {
            let json = text.trim_start_matches('\u{feff}');
            let tuning: Self =
                serde_json::from_str(json).map_err(|cause| Error::Invalid(cause.to_string()))?;
            tuning.decoding.check().map(|()| tuning)
        })?;
        for path in tuning.models.paths_mut().filter(|path| path.starts_with(".") || path.starts_with("..")) {
            *path = folder.join(&*path).components().collect();
        }
        Ok(tuning)
    }

    /// The models that it is for.
    pub fn models(&self) -> &Models {
        &self.models
    }

    /// Loads the models, to decode in the tuned way. Weights that have changed since are an error.
    pub fn load(&self, device: &Device) -> Result<Translator> {
        let files = self.models.weight_files().into_iter().zip(checksums(&self.models)?);
        for (place, (file, now)) in files.enumerate() {
            if self.checksums.get(place) != Some(&now) {
                let cause = match now {
                    Some(_) => "this has changed since `nmt tune` ran; tune again",
                    None => {
                        "`nmt tune` used this file, and it has gone; move the models together, or tune again"
                    }
                };
                return Err(Error::file(file, cause));
            }
        }
        self.models.load(device)?.with_decoding(self.decoding.clone())
    }

    /// Replaces the tuning in the first model's folder. `translator` is what was tuned: a language model that it
    /// has learned, and that has no file yet, is kept there too. Returns the path of the tuning.
    pub fn save(mut self, translator: &Translator) -> Result<PathBuf> {
        let home = self.models.first()?.clone();
        if let (None, Some(learned)) = (&self.models.language_model, &translator.companions.language_model) {
            let path = self.models.language_model.insert(home.join(TUNED_LANGUAGE_MODEL));
            learned.save(&*path)?;
            self.checksums.push(checksum(path)?);
        }
        let real = |path: &Path| fs::canonicalize(path).map_err(|cause| Error::file(path, cause));
        for path in self.models.paths_mut().filter(|path| path.exists()) {
            *path = way(&real(&home)?, &real(path)?);
        }
        let file = home.join(TUNING);
        let json = serde_json::to_string_pretty(&self).map_err(|cause| Error::file(&file, cause))?;
        replace(&file, (json + "\n").as_bytes()).map(|()| file)
    }
}

fn checksums(models: &Models) -> Result<Vec<Option<u32>>> {
    models.weight_files().iter().map(|file| checksum(file)).collect()
}

fn checksum(path: &Path) -> Result<Option<u32>> {
    let read = || {
        let mut sink = CrcWriter::new(io::sink());
        io::copy(&mut File::open(path)?, &mut sink).map(|_| sink.crc().sum())
    };
    path.is_file().then(read).transpose().map_err(|cause| Error::file(path, cause))
}

/// From one absolute path to another. It starts with `.` or `..`, which tells it from a name on the hub.
fn way(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = Vec::from_iter(from.components().skip(shared).map(|_| Component::ParentDir));
    let start = if up.is_empty() { vec![Component::CurDir] } else { up };
    start.into_iter().chain(to.components().skip(shared)).collect()
}
