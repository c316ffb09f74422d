//! The flags that say how to decode, for every command that translates.

use std::path::PathBuf;

use atumpan_nmt::folder::Weights;
use atumpan_nmt::posterior::{Models, Over, Tuning};
use atumpan_nmt::search::Sampling;
use atumpan_nmt::{Decoding, Error, Result, Translator};
use atumpan_tensor::Device;

/// What `nmt tune` is given too: the models, and how they find their candidates.
#[derive(clap::Args)]
#[command(next_help_heading = "Decoding")]
pub struct SearchFlags {
    /// Which of a model's weights to use
    #[arg(long, default_value = "best")]
    weights: Weights,
    /// Put this before every line, as T5 needs [default: what the model was trained with]
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// How many hypotheses the search keeps; 1 is greedy [default: 5]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// The most sentences that a thread works on at once [default: 32]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Never write the same N tokens in a row twice
    #[arg(long, value_name = "N")]
    no_repeat: Option<usize>,
    /// Add up the probabilities of the subword sequences that spell one text
    #[arg(long, help_heading = POSTERIOR)]
    pool: bool,
    /// Make a cascade: this model translates each of the first model's hypotheses v
    #[arg(long, value_name = "DIR", help_heading = POSTERIOR)]
    second_model: Option<PathBuf>,
    /// The beam of the cascade's second search [default: 5]
    #[arg(long, value_name = "N", help_heading = POSTERIOR)]
    second_beam: Option<usize>,
    /// How the cascade treats the v's that lead to one translation [default: sum]
    #[arg(long, value_name = "sum|max", help_heading = POSTERIOR)]
    over_v: Option<Over>,
    /// Score each translation by how well this model translates it back
    #[arg(long, value_name = "DIR", help_heading = POSTERIOR)]
    reverse_model: Option<PathBuf>,
}

const POSTERIOR: &str = "Posterior decoding";

#[derive(clap::Args)]
#[command(next_help_heading = "Decoding")]
pub struct DecodingFlags {
    #[command(flatten)]
    search: SearchFlags,
    /// Scores are log P / length^A, so a larger A favours longer translations [default: 1]
    #[arg(long, value_name = "A")]
    length_penalty: Option<f64>,
    /// Of the translations found, choose the one most like the others: minimum Bayes risk
    #[arg(long)]
    mbr: bool,
    /// Draw N translations at random, in place of a beam search
    #[arg(long, value_name = "N", conflicts_with = "beam")]
    samples: Option<usize>,
    /// Samples follow P^(1/T), so a lower T keeps closer to the likeliest
    #[arg(long, value_name = "T", requires = "samples", default_value_t = Sampling::default().temperature)]
    temperature: f32,
    /// Draw only from the K likeliest tokens
    #[arg(long, value_name = "K", requires = "samples")]
    top_k: Option<usize>,
    /// Draw only from the fewest tokens that hold this share of the probability
    #[arg(long, value_name = "P", requires = "samples", default_value_t = Sampling::default().top_p)]
    top_p: f32,
    /// The same seed draws the same samples
    #[arg(long, value_name = "N", requires = "samples", default_value_t = Sampling::default().seed)]
    sample_seed: u64,
    /// Use the models and settings that `nmt tune` stored. Other flags take precedence
    #[arg(long, help_heading = POSTERIOR, conflicts_with_all = ["weights", "prefix", "second_model", "reverse_model"])]
    posterior: bool,
    /// The cascade's λ: how much the first model counts beside the second [default: 1]
    #[arg(long, value_name = "W", help_heading = POSTERIOR)]
    lambda: Option<f64>,
    /// The weight of log P(T|X) [default: 1]
    #[arg(long, value_name = "W", help_heading = POSTERIOR)]
    direct_weight: Option<f64>,
    /// The weight of log P(X|T) [default: 1]
    #[arg(long, value_name = "W", help_heading = POSTERIOR)]
    reverse_weight: Option<f64>,
    /// The weight of log P(T), by the language model that `nmt tune` stored
    #[arg(long, value_name = "W", help_heading = POSTERIOR)]
    language_model_weight: Option<f64>,
}

impl SearchFlags {
    pub fn models(&self, ensemble: &[PathBuf]) -> Models {
        let (prefix, second, reverse) =
            (self.prefix.clone(), self.second_model.clone(), self.reverse_model.clone());
        Models {
            ensemble: ensemble.into(),
            weights: self.weights,
            prefix,
            second,
            reverse,
            language_model: None,
        }
    }

    /// Changes what these flags name.
    pub fn apply(&self, models: &Models, decoding: &mut Decoding) -> Result<()> {
        needs(self.second_beam.is_some() || self.over_v.is_some(), &models.second, NEEDS_CASCADE)?;
        set(&mut decoding.beam, self.beam);
        set(&mut decoding.batch_size, self.batch_size);
        decoding.no_repeat = self.no_repeat.or(decoding.no_repeat);
        decoding.posterior.pool |= self.pool;
        set(&mut decoding.posterior.second_beam, self.second_beam);
        set(&mut decoding.posterior.over_v, self.over_v);
        Ok(())
    }
}

impl DecodingFlags {
    /// Opens the models as one translator, and says how it is to find the best translation.
    pub fn load(&self, ensemble: &[PathBuf], device: &Device) -> Result<(Translator, Decoding)> {
        self.load_for(1, 0, ensemble, device)
    }

    /// The same, for the `n_best` best with their `alternatives`. A beam that no flag gives is widened to hold them.
    pub fn load_for(
        &self,
        n_best: usize,
        alternatives: usize,
        ensemble: &[PathBuf],
        device: &Device,
    ) -> Result<(Translator, Decoding)> {
        let (tuning, models) = (self.tuning(ensemble)?, self.models(ensemble)?);
        let base = tuning.as_ref().map_or(Decoding::default(), |tuning| tuning.decoding.clone());
        let mut decoding = Decoding { beam: base.beam.max(n_best), n_best, alternatives, ..base };
        self.apply(&models, &mut decoding)?;
        decoding.check()?;
        let translator = tuning.map_or_else(|| models.load(device), |tuning| tuning.load(device))?;
        Ok((translator.with_decoding(decoding.clone())?, decoding))
    }

    /// All the models that [`load`](Self::load) opens.
    pub fn models(&self, ensemble: &[PathBuf]) -> Result<Models> {
        Ok(self.tuning(ensemble)?.map_or(self.search.models(ensemble), |tuning| tuning.models().clone()))
    }

    fn tuning(&self, ensemble: &[PathBuf]) -> Result<Option<Tuning>> {
        if self.posterior && ensemble.len() > 1 {
            let cause = "with --posterior, give only the first --model: its folder names the others";
            return Err(Error::Invalid(cause.into()));
        }
        self.posterior.then(|| Tuning::read(&ensemble[0])).transpose()
    }

    fn apply(&self, models: &Models, decoding: &mut Decoding) -> Result<()> {
        needs(self.lambda.is_some(), &models.second, NEEDS_CASCADE)?;
        needs(self.reverse_weight.is_some(), &models.reverse, "--reverse-weight needs a --reverse-model")?;
        let stored = "--language-model-weight needs --posterior, after `nmt tune --train` or `--text`";
        needs(self.language_model_weight.is_some(), &models.language_model, stored)?;
        self.search.apply(models, decoding)?;
        set(&mut decoding.length_penalty, self.length_penalty);
        decoding.mbr |= self.mbr;
        if let Some(samples) = self.samples {
            let Self { sample_seed: seed, temperature, top_k, top_p, .. } = *self;
            (decoding.beam, decoding.sampling) =
                (samples, Some(Sampling { seed, temperature, top_k, top_p }));
        }
        let posterior = &mut decoding.posterior;
        set(&mut posterior.lambda, self.lambda);
        set(&mut posterior.weights.direct, self.direct_weight);
        set(&mut posterior.weights.reverse, self.reverse_weight);
        set(&mut posterior.weights.language_model, self.language_model_weight);
        Ok(())
    }
}

const NEEDS_CASCADE: &str = "--second-beam, --over-v and --lambda need a --second-model";

/// Refuses a flag that would have no effect.
fn needs(is_given: bool, model: &Option<PathBuf>, refusal: &str) -> Result<()> {
    if is_given && model.is_none() { Err(Error::Invalid(refusal.into())) } else { Ok(()) }
}

fn set<T>(setting: &mut T, flag: Option<T>) {
    if let Some(value) = flag {
        *setting = value;
    }
}
