//! Every setting of a training run.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{BatchSize, DataSettings, LearningSettings, RunSettings, StartSettings};
use crate::error::require;
use crate::model::{MAX_POSITIONS, ModelConfig};
use crate::rnn::RnnConfig;
use crate::system::{Arch, Shape};
use crate::text::{MIN_VOCAB_SIZE, read_lines};
use crate::{Error, Result};

const BUILT_IN: [(&str, &str); 6] = [
    ("default", ""),
    ("plain", include_str!("../../recipes/plain.toml")),
    ("demo", include_str!("../../recipes/demo.toml")),
    ("fine-tune", include_str!("../../recipes/fine-tune.toml")),
    ("twi-paper", include_str!("../../recipes/twi-paper.toml")),
    (
        "yoruba-paper",
        concat!(
            include_str!("../../recipes/yoruba-paper.toml"),
            include_str!("../../recipes/fine-tune.toml")
        ),
    ),
];

/// The tables of a recipe's TOML file. What a file leaves out has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The kind of system.
    pub arch: Arch,
    /// The trained models to start from, if any.
    pub start: StartSettings,
    /// The shape of a Transformer that is trained from scratch.
    pub model: ModelConfig,
    /// The shape of a recurrent model.
    pub rnn: RnnConfig,
    /// How text becomes batches.
    pub data: DataSettings,
    /// How a batch changes the weights.
    pub learning: LearningSettings,
    /// When to validate and stop. Only these may change when a run is resumed.
    pub run: RunSettings,
}

impl Recipe {
    /// A built-in recipe, such as `plain`, or else a TOML file.
    pub fn load(name_or_file: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_file.as_ref();
        let text = match BUILT_IN.iter().find(|(name, _)| path.as_os_str() == *name) {
            Some((_, text)) => text.to_string(),
            None if path.exists() => read_lines(path)?.join("\n"),
            None => {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                return Err(Error::file(
                    path,
                    format!("there is no such file, and the built-in recipes are {names}"),
                ));
            }
        };
        let recipe: Self = parse_toml(path, &text)?;
        recipe.check().map_err(|cause| Error::file(path, cause))?;
        Ok(recipe)
    }

    /// Names the first impossible setting.
    pub fn check(&self) -> Result<()> {
        let Self { arch, start, model, rnn, data, learning, run } = self;
        if start.is_pretrained() && *arch != Arch::Transformer {
            return Err(Error::Invalid(format!(
                "the arch is {arch}, and only a transformer can start from trained weights"
            )));
        }
        if data.prefix.is_some() && !arch.is_neural() {
            return Err(Error::Invalid("only a neural model can take a prefix".into()));
        }
        if start.init.is_some() && (start.encoder.is_some() || start.decoder.is_some()) {
            return Err(Error::Invalid(
                "init is a whole model, so it cannot go with an encoder or a decoder".into(),
            ));
        }
        for (part, &factor) in &learning.rate_factors {
            require(&format!("the rate factor of {part}"), factor, 1e-6..=1e6)?;
        }
        model.count_parameters(MIN_VOCAB_SIZE)?;
        rnn.check()?;
        require("vocab_size", data.vocab_size, MIN_VOCAB_SIZE..=u32::MAX as usize)?;
        require("min_count", data.min_count, 1..=usize::MAX)?;
        require("max_length", data.max_length, 2..=MAX_POSITIONS / 2)?;
        match data.batch {
            BatchSize::Tokens(tokens) => require("the batch's size in tokens", tokens, 1..=1 << 16)?,
            BatchSize::Sentences(pairs) => require("the batch's size in sentences", pairs, 1..=1 << 12)?,
        }
        require("accumulate", learning.accumulate, 1..=1024)?;
        require("dropout", learning.dropout, 0.0..=0.99)?;
        require("label_smoothing", learning.label_smoothing, 0.0..=0.99)?;
        require("peak_rate", learning.peak_rate.unwrap_or(0.0), 0.0..=f64::from(u32::MAX))?;
        require("warmup_steps", learning.warmup_steps, 1..=u64::MAX)?;
        learning.betas.iter().try_for_each(|&beta| require("one of the betas", beta, 0.0..=0.999_999))?;
        require("epsilon", learning.epsilon, 1e-20..=1.0)?;
        require("weight_decay", learning.weight_decay, 0.0..=100.0)?;
        require("clip_norm", learning.clip_norm, 0.0..=1e9)?;
        require("max_norm", learning.max_norm, 0.0..=1e9)?;
        require("averaging", learning.averaging, 0.0..=1.0)?;
        require("max_steps", run.max_steps.unwrap_or(1), 1..=u64::MAX)?;
        require("max_epochs", run.max_epochs.unwrap_or(1), 1..=u64::MAX)?;
        require("max_minutes", run.max_minutes.unwrap_or(1.0), 0.001..=1e7)?;
        require("validate_every", run.validate_every, 1..=u64::MAX)?;
        require("valid_pairs", run.valid_pairs, 1..=usize::MAX)
    }

    /// Whether rates are [relative](LearningSettings::relative_rates).
    pub fn has_relative_rates(&self) -> bool {
        self.learning
            .relative_rates
            .unwrap_or(self.start.is_pretrained() && self.learning.peak_rate.is_none())
    }

    /// The highest learning rate. Wider models need smaller steps.
    pub fn peak_rate(&self, model: &impl Shape) -> f64 {
        let (usual, width) = model.rate_at_width_128();
        let at_width_128 = if self.has_relative_rates() { 2e-2 } else { usual };
        self.learning.peak_rate.unwrap_or(at_width_128 * (128.0 / width as f64).min(1.0))
    }

    /// Equation 3 of the paper, for a step counted from 1.
    pub fn learning_rate(&self, model: &impl Shape, step: u64) -> f64 {
        let progress = step as f64 / self.learning.warmup_steps as f64;
        self.peak_rate(model) * progress.min(progress.sqrt().recip())
    }

    /// A setting, outside `run`, that `other` has changed: its name, and its old and new value.
    pub(super) fn first_change(&self, other: &Self) -> Option<String> {
        let shape = if self.arch == Arch::Rnn { "rnn" } else { "model" };
        let [old, new] =
            [self, other].map(|recipe| serde_json::to_value(recipe).expect("a recipe is plain data"));
        ["start", shape, "data", "learning"].iter().find_map(|&table| {
            let (key, value) =
                old[table].as_object()?.iter().find(|&(key, value)| *value != new[table][key])?;
            Some(format!("{table}.{key} was {value}, and is now {}", new[table][key]))
        })
    }
}

/// Blames a line of `path` for any fault in its `text`.
pub(crate) fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|fault| {
        let before = &text[..fault.span().map_or(0, |span| span.start)];
        Error::line(path, 1 + before.matches('\n').count(), fault.message())
    })
}
