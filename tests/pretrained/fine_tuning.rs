//! Training that starts from trained weights.

use std::fs;

use atumpan_nmt::folder::{Folder, Stored, Weights};
use atumpan_nmt::model::Architecture;
use atumpan_nmt::pretrained::{self, Encoder};
use atumpan_nmt::train::{Learner, Recipe};
use atumpan_nmt::{Translator, demo};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Device, Precision, Rng, Tensor};

use super::checkpoints::Checkpoint;
use super::{TWI, YORUBA, logits};
use crate::fixtures::{TRAINED, Workplace, examples, small_recipe, tsv};
use crate::gpu::emulated;

const TRAIN: &str = "train --train pairs.tsv --config small.toml --precision f32";
/// One step that changes no weight.
const STILL: &str = "train --config still.toml --max-steps 1 --train";

/// With `bert`, `t5`, `later-t5`, and `yoruba.tsv`, which has Yoruba on both sides.
fn workplace() -> Workplace {
    let place = Workplace::new();
    Checkpoint::bert().save(&place.path("bert"));
    Checkpoint::t5(false).save(&place.path("t5"));
    Checkpoint::t5(true).save(&place.path("later-t5"));
    place.write("still.toml", "[learning]\npeak_rate = 0.0\naveraging = 0.0\n[run]\nvalid_pairs = 1");
    let rows = demo::corpus(100, 9)
        .into_iter()
        .map(|pair| format!("{} Ọ̀ṣun\t{YORUBA} {}\n", pair.source, pair.target));
    place.write("yoruba.tsv", String::from_iter(rows));
    place
}

fn open(place: &Workplace, name: &str) -> Stored {
    pretrained::open(&place.path(name), Weights::Best).unwrap()
}

fn tensor(model: &Stored, name: &str) -> Tensor {
    let (_, shape) =
        model.config.model.parameter_shapes().unwrap().into_iter().find(|(known, _)| known == name).unwrap();
    model.tensors.read(name, &shape, &Device::cpu()).unwrap()
}

fn distance(a: &Tensor, b: &Tensor) -> f64 {
    (a - b).reshape([a.len()]).abs().max(0).item().unwrap()
}

#[test]
fn a_joined_model_learns_resumes_exactly_and_needs_its_sources_no_more() {
    let place = workplace();
    let train = |flags: &str| {
        let (summary, _) =
            place.succeeds(&format!("{TRAIN} --encoder bert --decoder later-t5 --json --resume {flags}"));
        serde_json::from_str::<serde_json::Value>(&summary).unwrap()["loss"].as_f64().unwrap()
    };
    place.write("small.toml", crate::fixtures::SMALL_RECIPE.replace("peak_rate = 0.01", "freeze = ['norm']"));
    let (last, early) = (train("--out whole --max-steps 100"), train("--out parts --max-steps 2"));
    assert!(last < early - 1.0, "{early} to {last}");
    ["bert", "later-t5"].iter().for_each(|source| fs::remove_dir_all(place.path(source)).unwrap());
    assert_eq!(train("--out parts --max-steps 100"), last);
    assert_eq!(tensor(&open(&place, "parts"), "bridge.weight").shape(), [16, 20]);
    // BERT has 64 positions here, so this line is translated in pieces.
    assert!(
        !Translator::load(place.path("parts"))
            .unwrap()
            .translate(&"the child sees a dog ".repeat(20))
            .unwrap()
            .is_empty()
    );
}

#[test]
fn a_joined_model_keeps_every_letter_and_starts_from_t5s_pieces() {
    let place = workplace();
    let (_, log) = place.succeeds(&format!("{STILL} yoruba.tsv --encoder bert --decoder t5 --out joined"));
    assert!(
        log.contains("uncased")
            && log.contains("would lose or strip the marks of ' U+0300 ṣ Ọ in the source"),
        "{log}"
    );
    let (joined, t5) = (open(&place, "joined"), open(&place, "t5"));
    let (source, target) = (&joined.vocabularies.source, &joined.vocabularies.target);
    assert!(
        source.lost_in(["Ọ̀ṣun"].into_iter()).is_empty() && source.encode("ọ̀ṣun") != source.encode("ọṣun")
    );
    for text in [YORUBA, TWI, "日本"] {
        assert_eq!(target.decode(&target.encode(text)), text);
    }

    let (new, old) = (tensor(&joined, "decoder.embedding"), tensor(&t5, "embedding"));
    let spelling =
        |text: &str| (0..target.len() as u32).find(|&id| target.decode(&[id]) == text).unwrap() as usize;
    let old_row = |letter: &str| old.at(0, t5.vocabularies.target.encode(letter)[1] as usize);
    assert_eq!(distance(&new.at(0, spelling("s")), &old_row("s")), 0.0);
    let marked = distance(&new.at(0, spelling("ṣ")), &old_row("s"));
    assert!(marked > 0.0 && marked < distance(&old_row("t"), &old_row("s")) / 2.0);
}

#[test]
fn a_whole_t5_gains_letters_and_computes_what_it_did() {
    let (place, pair) = (workplace(), [["the child", "a banana"]]);
    for name in ["t5", "later-t5"] {
        place.succeeds(&format!("{STILL} yoruba.tsv --init {name} --out tuned --overwrite"));
        let (before, after) = (logits(&place.path(name), &pair).0, logits(&place.path("tuned"), &pair).0);
        let old_pieces = 0..open(&place, name).vocabularies.target.len();
        assert_close(&after.slice(1, old_pieces.clone()), &before.slice(1, old_pieces), 1e-6);
        let target = open(&place, "tuned").vocabularies.target;
        for text in [YORUBA, TWI, "日本 <0x41> </s> ½…"] {
            assert_eq!(target.decode(&target.encode(text)), text);
        }
    }
    place.succeeds(&format!("{STILL} pairs.tsv --init t5 --prefix say: --out first"));
    place.succeeds(&format!("{STILL} yoruba.tsv --init first --out second"));
    assert_eq!(open(&place, "second").vocabularies.prefix, "say:");
}

#[test]
fn our_own_model_gains_pieces_only_for_a_new_language() {
    let (place, line) = (workplace(), "The child sees a dog.");
    place.write("more.tsv", tsv(&demo::corpus(100, 3)));
    place.succeeds(&format!("{STILL} more.tsv --init TRAINED --out same"));
    let translate = |model| Translator::load(model).unwrap().translate(line).unwrap();
    assert_eq!(translate(place.path("same")), translate(TRAINED.clone()));

    place.succeeds(&format!("{STILL} yoruba.tsv --init TRAINED --out other"));
    let (old, new) = (pretrained::open(&TRAINED, Weights::Best).unwrap(), open(&place, "other"));
    let [before, after] = [&old, &new].map(|model| model.vocabularies.target.encode(YORUBA));
    assert!(after.len() * 3 < before.len() && new.vocabularies.target.decode(&after) == YORUBA);
    let old_rows = tensor(&old, "embedding");
    assert_eq!(distance(&tensor(&new, "embedding").slice(0, 0..old_rows.size(0)), &old_rows), 0.0);
}

#[test]
fn frozen_parts_stay_and_have_no_state_and_rates_follow_their_factors() {
    let place = workplace();
    place.write(
        "step.toml",
        "[learning]\npeak_rate = 0.01\nwarmup_steps = 1\nmax_norm = 100.0\n[run]\nvalid_pairs = 1",
    );
    let flags = "train --train pairs.tsv --config step.toml --max-steps 1 --init t5 --out tuned";
    place.succeeds(&format!(
        "{flags} --freeze encoder,embedding --rate-factor decoder.1=0.5,cross_attention=0.2"
    ));
    let (before, after) = (open(&place, "t5"), open(&place, "tuned"));
    // Adam's first step moves every weight by its rate.
    for (part, rate) in [
        ("encoder.0.self_attention", 0.0),
        ("decoder.0.self_attention", 0.01),
        ("decoder.1.self_attention", 0.005),
        ("decoder.1.cross_attention", 0.001),
    ] {
        let name = format!("{part}.value.weight");
        approx::assert_abs_diff_eq!(
            distance(&tensor(&before, &name), &tensor(&after, &name)),
            rate,
            epsilon = 1e-6
        );
    }
    let names = Folder::new(&place.path("tuned")).open(Weights::Last).unwrap().tensors.names();
    let state = Vec::from_iter(names.iter().filter(|name| name.starts_with("training.")));
    assert!(!state.is_empty() && state.iter().all(|name| name.contains(".decoder.")));

    for (wrong, cause) in [
        ("--freeze encodr", "no part encodr"),
        ("--freeze encoder,decoder,embedding", "nothing to learn"),
        ("--rate-factor encoder=0", "the rate factor of encoder is 0"),
        ("--preset small", "cannot change the size"),
    ] {
        place.fails(&format!("{flags} --overwrite {wrong}"), cause);
    }
}

#[test]
fn the_papers_recipe_names_its_models_and_flags_replace_them() {
    let (recipe, place) = (Recipe::load("yoruba-paper").unwrap(), workplace());
    assert_eq!(recipe.start.decoder.unwrap(), "google-t5/t5-base");
    place.succeeds("train --train pairs.tsv --config yoruba-paper --encoder bert --decoder t5 --max-steps 1 --out joined");
}

#[test]
fn every_device_gives_a_joined_model_one_gradient() {
    let place = workplace();
    let encoder = Encoder::open(&place.path("bert")).unwrap().config;
    let joined = Architecture { encoder, tie_source: false, ..open(&place, "later-t5").config.model };
    let pairs = examples(&[(5, 37), (1, 1), (19, 3)], 1);
    let gradient = |device: Device| {
        let fill = |parameters: &atumpan_autograd::Parameters| {
            parameters.initialize(&mut Rng::with_seed(1));
            Ok(())
        };
        let mut learner = Learner::starting(&small_recipe(), &joined, &device, fill).unwrap();
        // On a GPU the second is recorded and replayed.
        [(); 2].map(|()| learner.gradient(learner.prepare(&[Vec::from_iter(&pairs)])))[1].clone()
    };
    let expected = gradient(Device::reference());
    for device in [Device::cpu(), Device::cpu().unfused(), emulated(61, Precision::F32)] {
        assert_close(&gradient(device), &expected, 2e-5);
    }
    assert_close(&gradient(emulated(80, Precision::Bf16)), &expected, 0.03);
}

#[test]
fn t5_decodes_alike_on_a_gpu_and_on_the_definitions() {
    let place = workplace();
    let translate = |device: Device| {
        let translator = Translator::load_on(place.path("later-t5"), Weights::Best, &device).unwrap();
        translator.translate("the child eats").unwrap()
    };
    let expected = translate(Device::reference());
    assert!(!expected.is_empty());
    assert_eq!([Device::cpu(), emulated(61, Precision::F32)].map(translate), [&*expected; 2]);
}
