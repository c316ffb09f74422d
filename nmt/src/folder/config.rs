//! `config.json`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::model::{Architecture, MAX_POSITIONS};
use crate::system::Arch;
use crate::text::{Preprocessing, Vocabularies};
use crate::{Error, Result};

/// The version of the model folder's format that this release writes.
pub const FORMAT_VERSION: u64 = 1;

/// All that is needed, beside the weights and the tokenizer, to translate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config<S = Architecture> {
    /// See [`FORMAT_VERSION`].
    pub format_version: u64,
    /// The kind of system. A config that names none is a Transformer's.
    #[serde(default)]
    pub arch: Arch,
    /// The model's shape.
    pub model: S,
    /// Whether the source has a tokenizer of its own.
    pub separate_vocabularies: bool,
    /// What was put before every source in training.
    pub prefix: String,
    /// What was done to the text.
    #[serde(default)]
    pub preprocessing: Preprocessing,
    /// The sentences that it was trained on.
    pub lengths: Lengths,
}

impl<S: DeserializeOwned> Config<S> {
    pub(crate) fn new(arch: Arch, model: S, vocabularies: &Vocabularies, lengths: Lengths) -> Self {
        let (separate_vocabularies, prefix) = (!vocabularies.is_shared(), vocabularies.prefix.clone());
        let (format_version, preprocessing) = (FORMAT_VERSION, vocabularies.preprocessing);
        Self { format_version, arch, model, separate_vocabularies, prefix, preprocessing, lengths }
    }

    pub(super) fn parse(json: &str) -> Result<Self> {
        let invalid = |cause: serde_json::Error| Error::Invalid(cause.to_string());
        // The version comes first, since another version's keys would only confuse.
        let fields: serde_json::Value = serde_json::from_str(json).map_err(invalid)?;
        match fields["format_version"].as_u64() {
            Some(FORMAT_VERSION) => {}
            Some(other) => {
                let cause =
                    format!("the format is version {other}, and this release reads version {FORMAT_VERSION}");
                return Err(Error::Invalid(cause));
            }
            None => {
                return Err(Error::Invalid(
                    "it has no format_version, so `nmt train` did not write it".into(),
                ));
            }
        }
        let config: Self = serde_json::from_str(json).map_err(invalid)?;
        require("longest_source", config.lengths.longest_source, Lengths::SHORTEST..=MAX_POSITIONS)?;
        require("output_ratio", config.lengths.output_ratio, 1.0..=MAX_POSITIONS as f64)?;
        Ok(config)
    }
}

/// How long the training sentences were, in tokens with the end marker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lengths {
    /// A longer line is translated in pieces.
    pub longest_source: usize,
    /// A translation stops at this many times its source's length, plus 10.
    pub output_ratio: f64,
}

impl Lengths {
    /// Lines this short are never split, so that an unseen word, spelled in bytes, stays whole.
    const SHORTEST: usize = 16;
    const SLACK: usize = 10;

    /// From the `(source, target)` lengths of a corpus. The ratio is at least 2, and serves 99% of the pairs.
    pub fn of(pairs: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let needed =
            |(source, target): (usize, usize)| target.saturating_sub(Self::SLACK) as f64 / source as f64;
        let mut ratios: Vec<_> = pairs.clone().map(needed).collect();
        ratios.sort_by(f64::total_cmp);
        Self {
            longest_source: pairs.map(|(source, _)| source).fold(Self::SHORTEST, usize::max),
            output_ratio: ratios.get(ratios.len() * 99 / 100).map_or(2.0, |ratio| ratio.max(2.0)),
        }
    }

    /// The most tokens in the translation of a source this long.
    pub fn output_limit(&self, source: usize) -> usize {
        ((self.output_ratio * source as f64).ceil() as usize + Self::SLACK).min(MAX_POSITIONS)
    }
}
