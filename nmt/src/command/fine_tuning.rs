//! The flags of `nmt train` that say which trained weights to start from, and which parts learn.

use atumpan_nmt::train::{Recipe, StartSettings};

#[derive(clap::Args)]
#[command(next_help_heading = "Starting from trained weights")]
pub struct FineTuning {
    /// Go on training a T5 or a model from `nmt train`, by folder or hub name
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["encoder", "decoder"])]
    init: Option<String>,
    /// Take the encoder from a BERT, or from a whole model
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
    /// Take the decoder from a whole model, such as a T5
    #[arg(long, value_name = "MODEL")]
    decoder: Option<String>,
    /// Put this before every source, in training and whenever the model translates
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// Parts that do not learn, such as encoder, embedding or decoder.0
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    freeze: Vec<String>,
    /// Multiply a part's learning rate, as in encoder=0.1
    #[arg(long, value_name = "PART=FACTOR", value_delimiter = ',', value_parser = part_and_factor)]
    rate_factor: Vec<(String, f64)>,
}

impl FineTuning {
    pub fn names_a_model(&self) -> bool {
        self.init.is_some() || self.encoder.is_some() || self.decoder.is_some()
    }

    /// A whole model replaces the recipe's halves, and a half replaces its whole.
    pub fn apply(&self, recipe: &mut Recipe) {
        if self.names_a_model() {
            let half = |flag: &Option<String>, old: Option<String>| {
                flag.clone().or(old).filter(|_| self.init.is_none())
            };
            let StartSettings { encoder, decoder, .. } = std::mem::take(&mut recipe.start);
            let (encoder, decoder) = (half(&self.encoder, encoder), half(&self.decoder, decoder));
            recipe.start = StartSettings { init: self.init.clone(), encoder, decoder };
        }
        recipe.data.prefix = self.prefix.clone().or(recipe.data.prefix.take());
        if !self.freeze.is_empty() {
            recipe.learning.freeze = self.freeze.clone();
        }
        recipe.learning.rate_factors.extend(self.rate_factor.clone());
    }
}

fn part_and_factor(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.split_once('=').and_then(|(part, factor)| Some((part.into(), factor.parse().ok()?)));
    parsed.ok_or("give a part and a number, as in encoder=0.1")
}
