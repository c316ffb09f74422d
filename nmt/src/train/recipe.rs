//! Every setting of a training run.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::model::{Architecture, MAX_POSITIONS, ModelConfig};
use crate::text::{MIN_VOCAB_SIZE, read_lines};
use crate::{Error, Result};

const BUILT_IN: [(&str, &str); 5] = [
    ("default", ""),
    ("plain", include_str!("../../recipes/plain.toml")),
    ("demo", include_str!("../../recipes/demo.toml")),
    ("fine-tune", include_str!("../../recipes/fine-tune.toml")),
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
    /// The trained models to start from, if any.
    pub start: StartSettings,
    /// The shape of whatever is trained from scratch.
    pub model: ModelConfig,
    /// How text becomes batches.
    pub data: DataSettings,
    /// How a batch changes the weights.
    pub learning: LearningSettings,
    /// When to validate and stop. Only these may change when a run is resumed.
    pub run: RunSettings,
}

/// Each is a folder or a hub name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StartSettings {
    /// A whole model to go on training: a T5, or one from `nmt train`.
    pub init: Option<String>,
    /// A BERT, or a whole model whose encoder is taken.
    pub encoder: Option<String>,
    /// A whole model whose decoder is taken.
    pub decoder: Option<String>,
}

impl StartSettings {
    /// Whether any model is named.
    pub fn is_pretrained(&self) -> bool {
        *self != Self::default()
    }
}

/// How text becomes batches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataSettings {
    /// The most subwords to learn, or to add to a pretrained vocabulary.
    pub vocab_size: usize,
    /// A pair with more tokens than this on either side is left out.
    pub max_length: usize,
    /// The size of a batch.
    pub batch: BatchSize,
    /// Put before every source, and stored with the model. Without it, that of the model in `init`.
    pub prefix: Option<String>,
}

/// The size of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BatchSize {
    /// The number of pairs, times the length of the longest sentence among them, is at most this.
    Tokens(usize),
    /// This many pairs.
    Sentences(usize),
}

/// How a batch changes the weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LearningSettings {
    /// Decides the first weights, the held-out pairs, the order of batches and dropout.
    pub seed: u64,
    /// The batches whose gradients are added up for one step.
    pub accumulate: usize,
    /// The share of numbers that dropout zeroes.
    pub dropout: f32,
    /// The share of the target probability that is spread over all tokens.
    pub label_smoothing: f32,
    /// The learning rate at the end of the warm-up. Without it, the model's shape decides.
    pub peak_rate: Option<f64>,
    /// Whether each tensor's rate is also multiplied by the size of its first values, which in T5 differ
    /// some hundredfold. Without it: yes, for a pretrained start with no `peak_rate`.
    pub relative_rates: Option<bool>,
    /// Factors on the rates of some parts, such as `encoder`, `cross_attention` or `decoder.0`.
    pub rate_factors: BTreeMap<String, f64>,
    /// Parts that do not learn.
    pub freeze: Vec<String>,
    /// The rate rises for this many steps, and then falls as `1 / √step`.
    pub warmup_steps: u64,
    /// Adam's `β₁` and `β₂`.
    pub betas: [f64; 2],
    /// Adam's `ε`.
    pub epsilon: f64,
    /// AdamW's decay; 0 for Adam.
    pub weight_decay: f64,
    /// The longest gradient; 0 for no limit.
    pub clip_norm: f64,
    /// The longest row in a weight matrix; 0 for no limit.
    pub max_norm: f64,
    /// The saved model is a moving average over about this share of the steps so far; 0 for none.
    pub averaging: f64,
}

/// When to validate and stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    /// Stop at this step, counting those before a resume.
    pub max_steps: Option<u64>,
    /// Be finished after this long, counting from the start of this command.
    pub max_minutes: Option<f64>,
    /// Steps between validations.
    pub validate_every: u64,
    /// The most pairs to validate on. They are spread evenly over the validation set.
    pub valid_pairs: usize,
    /// Stop after this many validations in a row that better neither BLEU nor loss; 0 for never.
    pub patience: u64,
}

impl Default for DataSettings {
    fn default() -> Self {
        Self { vocab_size: 4000, max_length: 256, batch: BatchSize::Tokens(2048), prefix: None }
    }
}

impl Default for LearningSettings {
    fn default() -> Self {
        Self {
            seed: 1,
            accumulate: 1,
            dropout: 0.15,
            label_smoothing: 0.1,
            peak_rate: None,
            relative_rates: None,
            rate_factors: BTreeMap::new(),
            freeze: Vec::new(),
            warmup_steps: 400,
            betas: [0.9, 0.98],
            epsilon: 1e-9,
            weight_decay: 0.0,
            clip_norm: 0.0,
            max_norm: 0.0,
            averaging: 0.1,
        }
    }
}

impl Default for RunSettings {
    fn default() -> Self {
        Self { max_steps: None, max_minutes: None, validate_every: 400, valid_pairs: 500, patience: 10 }
    }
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
        let recipe: Self = toml::from_str(&text).map_err(|fault| {
            let before = &text[..fault.span().map_or(0, |span| span.start)];
            Error::line(path, 1 + before.matches('\n').count(), fault.message())
        })?;
        recipe.check().map_err(|cause| Error::file(path, cause))?;
        Ok(recipe)
    }

    /// Names the first impossible setting.
    pub fn check(&self) -> Result<()> {
        let Self { start, model, data, learning, run } = self;
        if start.init.is_some() && (start.encoder.is_some() || start.decoder.is_some()) {
            return Err(Error::Invalid(
                "init is a whole model, so it cannot go with an encoder or a decoder".into(),
            ));
        }
        for (part, &factor) in &learning.rate_factors {
            require(&format!("the rate factor of {part}"), factor, 1e-6..=1e6)?;
        }
        model.count_parameters(MIN_VOCAB_SIZE)?;
        require("vocab_size", data.vocab_size, MIN_VOCAB_SIZE..=u32::MAX as usize)?;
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

    /// The highest learning rate. Wider models need smaller steps, and post-norm ones smaller again.
    pub fn peak_rate(&self, Architecture { encoder, decoder, .. }: &Architecture) -> f64 {
        let at_width_128 = match decoder.norm {
            _ if self.has_relative_rates() => 2e-2,
            crate::model::NormPlace::Pre => 4e-3,
            crate::model::NormPlace::Post => 1.5e-3,
        };
        let width = encoder.width.max(decoder.width) as f64;
        self.learning.peak_rate.unwrap_or(at_width_128 * (128.0 / width).min(1.0))
    }

    /// Equation 3 of the paper, for a step counted from 1.
    pub fn learning_rate(&self, model: &Architecture, step: u64) -> f64 {
        let progress = step as f64 / self.learning.warmup_steps as f64;
        self.peak_rate(model) * progress.min(progress.sqrt().recip())
    }

    /// A setting, outside `run`, that `other` has changed: its name, and its old and new value.
    pub(super) fn first_change(&self, other: &Self) -> Option<String> {
        let [old, new] =
            [self, other].map(|recipe| serde_json::to_value(recipe).expect("a recipe is plain data"));
        ["start", "model", "data", "learning"].iter().find_map(|&table| {
            let (key, value) =
                old[table].as_object()?.iter().find(|&(key, value)| *value != new[table][key])?;
            Some(format!("{table}.{key} was {value}, and is now {}", new[table][key]))
        })
    }
}
