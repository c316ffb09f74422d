//! The tables of a recipe, and their defaults.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::{Preprocessing, Stage};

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
    /// Whether both sides become [`lowercase_words`](crate::text::lowercase_words).
    pub lowercase_words: bool,
    /// Which half of a cascade to train, if not a whole translator.
    pub stage: Option<Stage>,
    /// What a network's tokens are.
    pub units: Units,
    /// A rarer word is `<UNK>`, where the units are words.
    pub min_count: usize,
    /// The most tokens to learn, or to add to a pretrained vocabulary.
    pub vocab_size: usize,
    /// A pair with more tokens than this on either side is left out.
    pub max_length: usize,
    /// The size of a batch.
    pub batch: BatchSize,
    /// Put before every source, and stored with the model. Without it, that of the model in `init`.
    pub prefix: Option<String>,
}

impl DataSettings {
    /// What is done to the text.
    pub fn preprocessing(&self) -> Preprocessing {
        Preprocessing { lowercase_words: self.lowercase_words, stage: self.stage }
    }
}

/// What a network's tokens are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    /// One vocabulary of [`Subwords`](crate::text::Subwords) for both languages.
    Subwords,
    /// A vocabulary of [`Words`](crate::text::Words) for each.
    Words,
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
    /// Stop after this many passes over the corpus.
    pub max_epochs: Option<u64>,
    /// Be finished after this long, counting from the start of this command.
    pub max_minutes: Option<f64>,
    /// Steps between validations.
    pub validate_every: u64,
    /// Validate after each pass over the corpus instead.
    pub validate_each_epoch: bool,
    /// The most pairs to validate on. They are spread evenly over the validation set.
    pub valid_pairs: usize,
    /// Stop after this many validations in a row that better neither BLEU nor loss; 0 for never.
    pub patience: u64,
}

impl RunSettings {
    /// The same settings with no mention of epochs, where one is this many steps.
    pub(super) fn in_steps(&self, epoch: f64) -> Self {
        let steps = |epochs: u64| (epochs as f64 * epoch).ceil() as u64;
        Self {
            max_steps: self.max_steps.into_iter().chain(self.max_epochs.map(steps)).min(),
            max_epochs: None,
            validate_every: if self.validate_each_epoch { steps(1) } else { self.validate_every },
            validate_each_epoch: false,
            ..*self
        }
    }
}

impl Default for DataSettings {
    fn default() -> Self {
        Self {
            lowercase_words: false,
            stage: None,
            units: Units::Subwords,
            min_count: 5,
            vocab_size: 4000,
            max_length: 256,
            batch: BatchSize::Tokens(2048),
            prefix: None,
        }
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
        Self {
            max_steps: None,
            max_epochs: None,
            max_minutes: None,
            validate_every: 400,
            validate_each_epoch: false,
            valid_pairs: 500,
            patience: 10,
        }
    }
}
