//! The features that are there for speed must work, and change little. Nothing here is timed.

use atumpan_autograd::fused::likeliest;
use atumpan_nmt::folder::Weights;
use atumpan_nmt::metrics::{Metric, Options, score};
use atumpan_nmt::train::{Event, Job};
use atumpan_nmt::{Decoding, Translator, demo};
use atumpan_tensor::cpu::{Cpu, Isa};
use atumpan_tensor::testing::{assert_close, cpus, ids};
use atumpan_tensor::{DType, Device, Precision};
use serde_json::Value;

use crate::fixtures::{TRAINED, Workplace, job, run};

#[test]
fn sentences_that_wait_for_a_slot_get_the_same_translations() {
    let lines = Vec::from_iter(demo::corpus(40, 11).into_iter().map(|pair| pair.source));
    let translator = Translator::load_on(&*TRAINED, Weights::Best, &Device::cpu()).unwrap();
    let [together, alone, refilled] = [64, 1, 3].map(|batch_size| {
        let found =
            translator.translate_all(&lines, &Decoding { batch_size, n_best: 3, ..Decoding::default() });
        Vec::from_iter(found.unwrap().concat().into_iter().map(|translation| translation.text))
    });
    assert!(alone == together && refilled == together);
}

#[test]
fn the_likeliest_words_are_found_across_blocks_and_threads() {
    let run = |device: &Device| {
        let sixteenths = |shape, seed| (ids(shape, 64, seed, device).cast(DType::F32) - 32.0) / 16.0;
        likeliest(&sixteenths([70, 8], 1), &sixteenths([5003, 8], 2), 9)
    };
    let expected = run(&Device::reference());
    for (values, ids) in cpus(Precision::F32).iter().map(run) {
        assert_close(&values, &expected.0, 1e-5);
        assert_close(&ids, &expected.1, 0.0);
    }
}

#[test]
fn int8_translates_nearly_as_f32_does_and_does_not_train() {
    let place = Workplace::new();
    place.write("input", String::from_iter(demo::corpus(200, 12).into_iter().map(|pair| pair.source + "\n")));
    let translate =
        |flags: &str| place.succeeds(&format!("translate --model TRAINED --input input --json {flags}")).0;
    let texts = |printed: &str| {
        let best = |line| serde_json::from_str::<Value>(line).unwrap()["hypotheses"][0]["text"].to_string();
        Vec::from_iter(printed.lines().map(best))
    };
    let exact = translate("--precision f32");
    for isa in Isa::available() {
        let rounded = translate(&format!("--precision int8 --instructions {isa}"));
        let likeness =
            score(Metric::Chrf, &texts(&rounded), &[texts(&exact)], &Options::default()).unwrap().score;
        assert!(rounded != exact && likeness > 90.0, "chrF {likeness} on {isa}");
    }
    place.fails("train --train pairs.tsv --out model --precision int8", "only for translating");
    place.fails("translate --model TRAINED --precision int8 --device emulator", "only on the CPU");
    place.fails("translate --model TRAINED --instructions mmx", "this processor has");
}

#[test]
fn bf16_follows_the_loss_curve_of_f32() {
    let [exact, rounded] = [Precision::F32, Precision::Bf16].map(|precision| {
        let (place, device) = (Workplace::new(), Device::new(Cpu::new(Isa::best(), precision)));
        let (_, events) = run(Job { device: Some(device), ..job(&place.path("model"), 100) }).unwrap();
        Vec::from_iter(
            events
                .iter()
                .filter_map(|event| if let Event::Step(step) = event { Some(step.loss) } else { None }),
        )
    });
    assert!(exact != rounded && exact[99] < exact[0] - 2.0);
    for (exact, rounded) in exact.chunks(10).zip(rounded.chunks(10)) {
        approx::assert_relative_eq!(
            exact.iter().sum::<f64>(),
            rounded.iter().sum::<f64>(),
            max_relative = 0.01
        );
    }
}

#[test]
fn a_profile_names_the_ops_and_changes_nothing() {
    let place = Workplace::new();
    let train = |flags| {
        place.succeeds(&format!("train --train pairs.tsv --config small.toml --max-steps 3 {flags}")).1
    };
    let (plain, profiled) = (train("--out plain"), train("--out profiled --profile"));
    assert_eq!(place.read("plain/model.safetensors"), place.read("profiled/model.safetensors"));
    let calls = |op: &str| {
        profiled.lines().find(|line| line.starts_with(op)).and_then(|line| line.split_whitespace().nth(1))
    };
    // Validation is left out.
    assert_eq!([calls("adam"), calls("likeliest")], [Some("1"), None]);
    assert!(!plain.contains("adam"));
}

#[test]
fn bench_reports_every_section_against_a_ceiling() {
    for flags in ["--device cpu", "--precision int8", "--device emulator"] {
        let (printed, _) =
            Workplace::new().succeeds(&format!("bench --shrink 256 --repeats 1 --json {flags}"));
        let lines = Vec::from_iter(printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        for name in ["decoding", "softmax", "decoding step, base"] {
            let line = lines.iter().find(|line| line["name"] == name).expect(name);
            assert!(line["share_of_ceiling"].as_f64().unwrap() > 0.0, "{line}");
        }
        assert_eq!(printed.contains("training step"), !flags.contains("int8"));
    }
}
