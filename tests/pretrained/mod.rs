//! BERT and T5: opening them, fetching them, training on from them, and agreeing with `transformers`.

pub mod checkpoints;
mod fine_tuning;
mod hub;
mod opening;
mod transformers;

use std::path::Path;

use atumpan_nmt::folder::Weights;
use atumpan_nmt::pretrained;
use atumpan_nmt::train::{Batch, Example};
use atumpan_tensor::{Device, Tensor};

/// Model-written, and not checked by a speaker.
const YORUBA: &str = "Ọmọ kékeré náà ṣe iṣẹ́ rẹ̀.";
const TWI: &str = "Ɔbaa no hunu ɛdan kɛseɛ bi.";

/// `[target tokens, vocabulary]`, and the pairs as ids.
fn logits(model: &Path, pairs: &[[&str; 2]]) -> (Tensor, Vec<Example>) {
    let (stored, cpu) = (pretrained::open(model, Weights::Best).unwrap(), Device::cpu());
    let (model, vocabularies) = (stored.model(&cpu).unwrap(), &stored.vocabularies);
    let example = |[source, target]: &[&str; 2]| Example {
        number: 0,
        source: vocabularies.encode_source(source),
        target: vocabularies.target.encode(target),
    };
    let examples = Vec::from_iter(pairs.iter().map(example));
    let states = Batch::new(&Vec::from_iter(&examples), 0, 1.0, 0, &cpu).states(&model, 0.0);
    (model.logits(&states).value().clone(), examples)
}
