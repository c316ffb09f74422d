//! What a checkpoint from another program may look like, and what must be refused.

use std::fs;

use atumpan_nmt::folder::Weights;
use atumpan_nmt::pretrained;
use atumpan_nmt::text::EOS;
use atumpan_tensor::DType;
use atumpan_tensor::testing::assert_close;

use super::checkpoints::Checkpoint;
use super::logits;
use crate::fixtures::Workplace;

const PAIR: [[&str; 2]; 1] = [["the child eats a banana", "das Kind isst eine Banane"]];
const JOIN: &str =
    "train --train pairs.tsv --config small.toml --max-steps 1 --overwrite --out joined --encoder";

#[test]
fn bert_loads_under_each_of_its_names() {
    let place = Workplace::new();
    let variants = [("", false), ("", true), ("bert.", false), ("bert.", true)].map(|(prefix, is_old)| {
        let rename = |name: &str| match is_old {
            true => name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"),
            false => name.into(),
        };
        let mut bert = Checkpoint::bert();
        bert.tensors =
            bert.tensors.into_iter().map(|(name, x)| (format!("{prefix}{}", rename(&name)), x)).collect();
        bert.save(&place.path("bert"));
        place.succeeds(&format!("{JOIN} bert"));
        place.read("joined/model.safetensors")
    });
    assert!(variants.iter().all(|weights| *weights == variants[0]));

    Checkpoint::bert()
        .with(|bert| drop(bert.tensors.remove("encoder.layer.0.output.dense.bias")))
        .save(&place.path("bert"));
    place.fails(&format!("{JOIN} bert"), "the tensor encoder.layer.0.output.dense.bias is missing");
    assert_eq!(place.read("joined/model.safetensors"), variants[0]);
}

#[test]
fn the_output_layer_follows_the_checkpoint() {
    let place = Workplace::new();
    let logits_of = |t5: Checkpoint| {
        t5.save(&place.path("t5"));
        logits(&place.path("t5"), &PAIR).0
    };
    let tied = logits_of(Checkpoint::t5(false));
    let doubled = |t5: &mut Checkpoint| {
        drop(t5.tensors.insert("lm_head.weight".into(), &t5.tensors["shared.weight"] * 2.0))
    };
    // Only a tied model divides by √16. `transformers` 5 says so with another key.
    for key in ["tie_word_embeddings", "scale_decoder_outputs"] {
        let untied = Checkpoint::t5(false).with(doubled).with(|t5| t5.config[key] = false.into());
        assert_close(&logits_of(untied), &(&tied * 8.0), 1e-5);
    }
}

#[test]
fn f16_weights_are_widened_before_they_can_overflow() {
    let place = Workplace::new();
    let [narrow, wide] = [DType::F16, DType::F32].map(|dtype| {
        let mut t5 = Checkpoint::t5(true);
        for (name, x) in &mut t5.tensors {
            let factor = if name.contains("DenseReluDense") { 1000.0 } else { 1.0 };
            *x = (&*x * factor).cast(DType::F16).cast(dtype);
        }
        t5.save(&place.path("t5"));
        logits(&place.path("t5"), &PAIR).0
    });
    assert_close(&narrow, &wide, 0.0);
}

#[test]
fn what_cannot_be_used_is_refused_with_the_cause() {
    type Change = fn(&mut Checkpoint);
    let changes: [(Change, &str); 9] = [
        (|t5| t5.config["model_type"] = "marian".into(), "the architecture marian is not supported"),
        (|t5| t5.config["feed_forward_proj"] = "gated-silu".into(), "the activation silu is not supported"),
        (
            |t5| t5.config["num_layers"] = 3.into(),
            "the tensor encoder.block.2.layer.0.SelfAttention.q.weight is missing",
        ),
        (|t5| t5.config["d_model"] = 4000.into(), "16], but the config describes"),
        (|t5| t5.config["tie_word_embeddings"] = false.into(), "the tensor lm_head.weight is missing"),
        (|t5| t5.config["vocab_size"] = 32128.into(), "pieces, but the model was trained with 32128"),
        (
            |t5| t5.tensors["shared.weight"].at(0, 3).fill(f64::INFINITY),
            "shared.weight holds a value that is not finite",
        ),
        (|t5| *t5 = Checkpoint::bert(), "BERT is only an encoder"),
        (
            |t5| {
                (t5.tokenizer, t5.config["vocab_size"]) =
                    (Checkpoint::bert().tokenizer, Checkpoint::bert().config["vocab_size"].take())
            },
            "this tokenizer is from another kind of model",
        ),
    ];
    let place = Workplace::new();
    for (change, cause) in changes {
        Checkpoint::t5(false).with(change).save(&place.path("t5"));
        place.fails("translate --model t5", cause);
    }
    Checkpoint::t5(false).save(&place.path("t5"));
    fs::rename(place.path("t5/model.safetensors"), place.path("t5/pytorch_model.bin")).unwrap();
    place.fails("translate --model t5", "only a pickle");
    fs::remove_file(place.path("t5/tokenizer.json")).unwrap();
    place.fails("translate --model t5", "there is no tokenizer.json");
}

#[test]
fn our_folder_refuses_another_models_tokenizer_of_the_same_size() {
    let place = Workplace::new();
    for out in ["forward", "backward --reverse --seed 5"] {
        place.succeeds(&format!(
            "train --train pairs.tsv --config small.toml --vocab-size 300 --max-steps 1 --out {out}"
        ));
    }
    let other = String::from_utf8(place.read("backward/tokenizer.json")).unwrap();
    assert_ne!(other.as_bytes(), place.read("forward/tokenizer.json"));
    place.write("forward/tokenizer.json", other);
    place.fails("translate --model forward", "tokenizer.json: this is not what the weights were saved with");
}

#[test]
fn t5_takes_a_prefix_keeps_blank_lines_and_says_what_it_cannot_read() {
    let place = Workplace::new();
    Checkpoint::t5(true).save(&place.path("t5"));
    place.write("plain.txt", "the child\n\nɔba\n");
    place.write("prefixed.txt", "say: the child\n\nsay: ɔba\n");
    let (printed, logged) = place.succeeds("translate --model t5 --json --input plain.txt --prefix say:");
    assert_eq!(printed, place.succeeds("translate --model t5 --json --input prefixed.txt").0);
    assert_ne!(printed, place.succeeds("translate --model t5 --json --input plain.txt").0);
    assert!(
        printed.lines().nth(1).unwrap().contains(r#""text":"""#) && logged.contains("cannot read ɔ,"),
        "{logged}"
    );
    place.fails(&format!("translate --model t5 --prefix {}", "x".repeat(3000)), "the prefix's length");
}

#[test]
fn text_that_spells_a_marker_stays_text_and_normal_forms_are_alike() {
    let place = Workplace::new();
    Checkpoint::t5(false).save(&place.path("t5"));
    let vocabulary = pretrained::open(&place.path("t5"), Weights::Best).unwrap().vocabularies.source;
    let ids = vocabulary.encode("a </s> <pad> b");
    assert_eq!(ids.iter().position(|&id| id <= EOS), Some(ids.len() - 1));
    assert_eq!(vocabulary.decode(&ids), "a </s> <pad> b");
    assert_eq!(vocabulary.encode("cafe\u{301}"), vocabulary.encode("café"));
}
