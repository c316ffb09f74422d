//! The flags that say how to decode, for every command that translates.

use std::path::PathBuf;

use atumpan_nmt::folder::Weights;
use atumpan_nmt::{Decoding, Result, Translator};
use atumpan_tensor::Device;

#[derive(clap::Args)]
#[command(next_help_heading = "Decoding")]
pub struct DecodingFlags {
    /// Which of a model's weights to use
    #[arg(long, default_value = "best")]
    weights: Weights,
    /// Put this before every line, as T5 needs [default: what the model was trained with]
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// How many hypotheses the search keeps; 1 is greedy [default: 5]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// Scores are log P / length^A, so a larger A favours longer translations
    #[arg(long, value_name = "A", default_value_t = Decoding::default().length_penalty)]
    length_penalty: f64,
    /// The most sentences that a thread works on at once
    #[arg(long, value_name = "N", default_value_t = Decoding::default().batch_size)]
    batch_size: usize,
}

impl DecodingFlags {
    /// Opens the models as one translator, and says how it is to find the best translation.
    pub fn load(&self, models: &[PathBuf], device: &Device) -> Result<(Translator, Decoding)> {
        self.load_for(1, models, device)
    }

    /// The same, for the `n_best` best. Unless `--beam` is given, the beam is widened to hold them.
    pub fn load_for(
        &self,
        n_best: usize,
        models: &[PathBuf],
        device: &Device,
    ) -> Result<(Translator, Decoding)> {
        let Self { length_penalty, batch_size, .. } = *self;
        let beam = self.beam.unwrap_or(Decoding::default().beam.max(n_best));
        let decoding = Decoding { beam, n_best, length_penalty, batch_size };
        decoding.check()?;
        let translator = Translator::load_on(&models[0], self.weights, device)?;
        match &self.prefix {
            Some(prefix) => Ok((translator.with_prefix(prefix)?, decoding)),
            None => Ok((translator, decoding)),
        }
    }
}
