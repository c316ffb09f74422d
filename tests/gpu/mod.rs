//! The whole translator on the GPU's kernels: on the emulator, and with the `cuda` feature through the driver.

use atumpan_cuda::{Card, Gpu, Options, kernels};
use atumpan_nmt::folder::Weights;
use atumpan_nmt::model::{ModelConfig, Preset, Transformer};
use atumpan_nmt::train::{Batch, BatchSize, Existing, Job, Learner, Recipe};
use atumpan_nmt::{Decoding, Translator, properties};
use atumpan_tensor::testing::{assert_close, assert_hold};
use atumpan_tensor::{Device, Precision, Tensor};

use crate::fixtures::{TRAINED, Workplace, examples, job, run, small_recipe};

#[cfg(feature = "cuda")]
mod stand_in;

const LINES: [&str; 3] =
    ["The child sees a dog.", "A woman eats.", "The two small children do not see that big house."];

pub fn emulated(architecture: u32, precision: Precision) -> Device {
    Device::new(Gpu::emulated(Card::typical(architecture).unwrap(), precision).unwrap())
}

/// Each with how far its results may be from the CPU's in f32.
fn cards() -> [(Device, f64); 2] {
    [(emulated(61, Precision::F32), 1e-4), (emulated(80, Precision::Bf16), 0.03)]
}

#[test]
fn attention_kernels_match_their_definition() {
    assert_hold(properties::ALL, &cards().map(|(device, _)| device), 24);
}

#[test]
fn replayed_steps_learn_what_the_cpu_does_and_never_wait() {
    let mut recipe = small_recipe();
    (recipe.model.layers, recipe.learning.clip_norm, recipe.learning.max_norm) = (1, 0.5, 1.0);
    let steps: Vec<_> = (1..6)
        .map(|step| examples(&[(3 + step, 9 - step), (step, 12), (7, 2 * step)], step as u64))
        .collect();
    let train = |device: &Device| {
        let mut learner = Learner::new(&recipe, 40, device).unwrap();
        let losses = steps.iter().map(|pairs| {
            learner.step(learner.prepare(&[vec![&pairs[0]], vec![&pairs[1], &pairs[2]]]));
            learner.loss().unwrap()
        });
        [Tensor::vector(&Vec::from_iter(losses), device), learner.adam.mean * 100.0]
    };
    let expected = train(&Device::cpu());
    for (device, tolerance) in cards() {
        let results = train(&device);
        let counted = Gpu::of(&device).unwrap().statistics();
        // Ten passes and five updates, of which the first of each kind is not recorded.
        assert_eq!((counted.replays, counted.waits), (13, 5));
        assert_close(&results[0], &expected[0], tolerance);
        let error = results[1].to_device(&Device::cpu()).unwrap() - &expected[1];
        assert!(error.norm(0).item().unwrap() < 3.0 * tolerance * expected[1].norm(0).item().unwrap());
    }
}

#[test]
fn replayed_beam_search_finds_what_the_cpu_does() {
    let translate = |device: &Device| {
        let translator = Translator::load_on(&*TRAINED, Weights::Best, device).unwrap();
        translator.translate_all(&LINES, &Decoding { beam: 3, ..Decoding::default() }).unwrap().concat()
    };
    let expected = translate(&Device::cpu());
    for (device, tolerance) in cards() {
        for (found, expected) in translate(&device).iter().zip(&expected) {
            assert_eq!(found.text, expected.text);
            approx::assert_abs_diff_eq!(found.score, expected.score, epsilon = tolerance);
        }
        let counted = Gpu::of(&device).unwrap().statistics();
        assert!(counted.captures == 1 && counted.replays > 5, "{counted:?}");
    }
}

#[test]
fn whole_distributions_and_a_reverse_model_give_what_they_do_on_the_cpu() {
    let [found, expected] = [emulated(61, Precision::F32), Device::cpu()].map(|device| {
        let model = Translator::load_on(&*TRAINED, Weights::Best, &device).unwrap();
        let all = model.clone().with_member(model.clone()).unwrap().with_reverse(model).unwrap();
        let decoding = Decoding { beam: 2, no_repeat: Some(1), ..Decoding::default() };
        all.translate_all(&LINES[1..2], &decoding).unwrap().concat().remove(0)
    });
    assert_eq!(found.text, expected.text);
    approx::assert_abs_diff_eq!(found.score, expected.score, epsilon = 1e-4);
}

#[test]
fn a_run_on_a_gpu_resumes_exactly_and_its_model_loads_without_one() {
    let place = Workplace::new();
    let train = |name, steps| {
        let mut job = job(&place.path(name), steps);
        (job.recipe.model.layers, job.recipe.data.batch, job.recipe.run.valid_pairs) =
            (1, BatchSize::Sentences(3), 1);
        run(Job { device: Some(emulated(86, Precision::Bf16)), existing: Existing::Resume, ..job }).unwrap();
    };
    train("whole", 4);
    train("parts", 2);
    train("parts", 4);
    let translate = |name| {
        let translator = Translator::load_on(place.path(name), Weights::Last, &Device::cpu()).unwrap();
        translator.translate_all(&LINES, &Decoding::default()).unwrap()
    };
    assert_eq!(translate("whole"), translate("parts"));
}

/// A recording takes a step's memory without running its kernels.
#[test]
fn the_largest_preset_fits_a_card_of_8_gib() {
    let recipe = Recipe { model: ModelConfig::from(Preset::Base), ..Recipe::default() };
    let BatchSize::Tokens(rows) = recipe.data.batch else { panic!("the default batch is in tokens") };
    let device = Device::new(Gpu::emulated_with(Card::typical(86).unwrap(), &Options::default()).unwrap());
    let (model, parameters) = Transformer::build(&recipe.model.architecture(recipe.data.vocab_size), &device);
    let [gradient, _mean, _variance, _average] =
        [(); 4].map(|()| Tensor::empty(parameters.flat().shape(), atumpan_tensor::DType::F32, &device));
    let batch = Batch::new(&Vec::from_iter(&examples(&[(9, 9)], 1)), rows, 1.0, 0, &device);
    let mut pass = || batch.loss(&model, 0.1, 0.1).backward_into(&mut parameters.gradients_in(&gradient));
    // This makes the tables. Its first kernel reads unwritten weights, so the rest are skipped.
    pass();
    device.synchronize().unwrap_err();
    let _recording = device.recorder().unwrap().record(&mut pass);
    device.synchronize().unwrap();
    let reserved = Gpu::of(&device).unwrap().statistics().bytes_reserved;
    assert!((1 << 30..6 << 30).contains(&reserved), "{reserved}");
}

#[test]
fn the_command_lists_prints_and_checks_kernels() {
    let place = Workplace::new();
    let (listed, _) = place.succeeds("kernels list");
    let names: Vec<_> = listed.lines().flat_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, Vec::from_iter(kernels::all().iter().map(|kernel| kernel.name())));
    let (ptx, _) = place.succeeds(&format!("kernels ptx {} --arch sm_61", names[0]));
    assert!(ptx.contains(".target sm_61") && ptx.contains(&format!(".entry {}(", names[0])));
    let modern = listed.lines().find(|line| line.contains("from sm_80")).unwrap().split(' ').next().unwrap();

    let (printed, logged) = place.succeeds("kernels check layer_norm --cases 2 --device emulator:sm_75");
    assert!(logged.contains("emulated Tesla T4") && printed.lines().count() > 2);
    assert!(printed.lines().all(|line| line.starts_with("ok")));
    for (arguments, cause) in [
        (&*format!("kernels ptx {modern} --arch sm_75"), "needs sm_80"),
        ("kernels ptx nonesuch", "there is no kernel nonesuch"),
        ("kernels ptx nonesuch --arch 80", "the architectures are sm_61"),
        ("kernels check nonesuch", "no property's name"),
        ("kernels check unary --device emulator --gpu-memory-fraction 0.000001", "1 failed"),
        ("kernels time --device emulator", "only a GPU can time"),
        ("translate --model TRAINED --device gpu", "the devices are"),
        ("translate --model TRAINED --device emulator:sm_61 --precision bf16", "bf16 needs sm_80"),
        ("translate --model TRAINED --gpu-memory-fraction 2", "fraction is 2"),
    ] {
        place.fails(arguments, cause);
    }
}

#[cfg(not(feature = "cuda"))]
#[test]
fn a_build_without_cuda_says_how_to_get_it() {
    Workplace::new().fails("translate --model TRAINED --device cuda", "--features cuda");
}
