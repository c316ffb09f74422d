//! With the same checkpoints, `transformers` must compute the same. The models come from the hub.

use atumpan_autograd::Parameters;
use atumpan_nmt::folder::{TensorFile, Weights};
use atumpan_nmt::metrics::{Metric, Options, score};
use atumpan_nmt::model::{Architecture, Dropout, Sentences, Transformer};
use atumpan_nmt::pretrained::{self, Encoder};
use atumpan_nmt::text::read_lines;
use atumpan_nmt::train::{Learner, Recipe};
use atumpan_nmt::{Decoding, Translator};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Device, Tensor};
use serde_json::{Value, json};

use super::{TWI, YORUBA, logits};
use crate::fixtures::{Workplace, examples};
use crate::outside::{data, python};

const PREFIX: &str = "translate English to German: ";

fn reference(place: &Workplace, task: &str, model: &str, inputs: Value) -> Value {
    place.write("inputs.json", inputs.to_string());
    python("transformers_reference.py", &[&task, &model, &place.path("")])
}

/// To 1e-4 of the largest value.
#[track_caller]
fn assert_agrees(ours: &Tensor, file: &TensorFile, name: &str) {
    let theirs = file.read(name, ours.shape(), ours.device()).unwrap();
    let largest = theirs.reshape([theirs.len()]).abs().max(0).item().unwrap();
    assert_close(&(ours / largest), &(theirs / largest), 1e-4);
}

fn test_set(language: &str) -> Vec<String> {
    read_lines(data(&format!("multi30k/test_2016_flickr.{language}.gz"))).unwrap()
}

/// The last is longer than T5's greatest distance.
fn awkward_lines() -> Vec<String> {
    let long = test_set("en")[..14].join(" ");
    ["A naïve café’s  2,000 “unbelievably” {odd} items… ½", YORUBA, TWI, "漢字 😀", &long]
        .map(String::from)
        .into()
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON, ATUMPAN_DATA and the hub"]
fn berts_ids_and_hidden_states_are_the_same() {
    let (place, lines, cpu) = (Workplace::new(), awkward_lines(), Device::cpu());
    for name in ["bert-base-uncased", "bert-base-cased", "bert-base-multilingual-cased"] {
        let name = format!("google-bert/{name}");
        let bert = Encoder::open(name.as_ref()).unwrap();
        let ids = Vec::from_iter(lines.iter().map(|line| bert.vocabulary.encode(line)));
        assert_eq!(json!(ids), reference(&place, "hidden_states", &name, json!(lines)));

        let any = Recipe::default().model.architecture(2);
        let (model, parameters) =
            Transformer::build(&Architecture { encoder: bert.config, tie_source: false, ..any }, &cpu);
        for (name, parameter) in parameters.named().filter(|(name, _)| name.starts_with("encoder")) {
            bert.tensors.read_into(name, parameter.value()).unwrap();
        }
        let batch = Sentences::new(&ids, &cpu);
        let states = model.encode(&batch.tokens, &batch.attending_to(&batch), &mut Dropout::off());
        assert_agrees(states.value(), &TensorFile::open(&place.path("results")).unwrap(), "states");
    }
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON, ATUMPAN_DATA and the hub"]
fn t5s_ids_and_logits_are_the_same() {
    let (place, lines) = (Workplace::new(), awkward_lines());
    let pairs =
        Vec::from_iter(lines.iter().zip(lines.iter().rev()).map(|(source, target)| [&**source, &**target]));
    for name in ["google-t5/t5-small", "google/flan-t5-small"] {
        let (ours, examples) = logits(name.as_ref(), &pairs);
        let ids = Vec::from_iter(examples.iter().map(|example| [&example.source, &example.target]));
        assert_eq!(json!(ids), reference(&place, "logits", name, json!(pairs)));
        assert_agrees(&ours, &TensorFile::open(&place.path("results")).unwrap(), "logits");
    }
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON, ATUMPAN_DATA and the hub"]
fn t5_small_translates_multi30k_the_same() {
    const NAME: &str = "google-t5/t5-small";
    let (lines, translator) =
        (test_set("en"), Translator::load_on(NAME, Weights::Best, &Device::cpu()).unwrap());
    let translator = translator.with_prefix(PREFIX).unwrap();
    let translate = |lines: &[String], beam| -> Vec<_> {
        let found = translator.translate_all(lines, &Decoding { beam, ..Decoding::default() }).unwrap();
        found.into_iter().map(|mut best| best.swap_remove(0).text).collect()
    };
    // PyTorch needs minutes for all 1,000 lines.
    let compared = if std::env::var_os("ATUMPAN_ALL_LINES").is_some() { &lines } else { &lines[..250] };
    let prefixed = Value::from_iter(compared.iter().map(|line| format!("{PREFIX}{line}")));
    let theirs = reference(&Workplace::new(), "greedy", NAME, prefixed);
    let same =
        translate(compared, 1).iter().enumerate().filter(|&(line, ours)| theirs[line] == **ours).count();
    let references = [test_set("de")[..256].to_vec()];
    let bleu =
        score(Metric::Bleu, &translate(&lines[..256], 4), &references, &Options::default()).unwrap().score;
    println!("{same} greedy lines are the same; beam 4 scores {bleu:.2} BLEU");
    assert!(100 * same >= 99 * compared.len() && bleu > 28.5);
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON"]
fn a_joined_models_gradients_are_the_same() {
    let (place, cpu, pairs) = (Workplace::new(), Device::cpu(), examples(&[(5, 30), (1, 1), (27, 3)], 1));
    let ids = json!(Vec::from_iter(pairs.iter().map(|pair| [&pair.source, &pair.target])));
    for block in ["relu", "gated-gelu"] {
        // The script saves each model's gradient as a second model.
        let loss = reference(&place, "gradients", block, ids.clone());
        let [weights, gradients] = ["weights", "gradients"].map(|kind| {
            let t5 = pretrained::open(&place.path(&format!("{kind}/t5")), Weights::Best).unwrap();
            let bridge = TensorFile::open(&place.path(&format!("{kind}/bridge"))).unwrap();
            (Encoder::open(&place.path(&format!("{kind}/bert"))).unwrap(), t5, bridge)
        });
        let read = |(bert, t5, bridge): &(Encoder, atumpan_nmt::folder::Stored, TensorFile),
                    name: &str,
                    out: &Tensor| match name {
            "bridge.weight" => bridge.read_into(name, out),
            "decoder.embedding" => t5.tensors.read_into("embedding", out),
            _ if name.starts_with("encoder") => bert.tensors.read_into(name, out),
            _ => t5.tensors.read_into(name, out),
        };
        let joined = Architecture {
            encoder: weights.0.config.clone(),
            tie_source: false,
            ..weights.1.config.model.clone()
        };
        let mut recipe = Recipe::default();
        recipe.learning.dropout = 0.0;
        let fill = |parameters: &Parameters| {
            parameters.named().try_for_each(|(name, x)| read(&weights, name, x.value()))
        };
        let mut learner = Learner::starting(&recipe, &joined, &cpu, fill).unwrap();

        let gradient = learner.gradient(learner.prepare(&[Vec::from_iter(&pairs)]));
        approx::assert_relative_eq!(learner.loss().unwrap(), loss.as_f64().unwrap(), max_relative = 1e-5);
        let (theirs, largest) = (gradient.zeros_like(), gradient.abs().max(0).item().unwrap());
        learner.parameters.views_of(&theirs).for_each(|(name, view)| read(&gradients, name, &view).unwrap());
        assert_close(&(gradient / largest), &(theirs / largest), 1e-5);
    }
}
