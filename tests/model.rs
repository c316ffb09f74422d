//! What the Transformer and one training step must compute, whatever the batch.

use atumpan_autograd::Var;
use atumpan_autograd::fused::{AttentionPattern, Scoring, Span};
use atumpan_nmt::model::{ModelConfig, NormPlace, Preset, multi_head_attention};
use atumpan_nmt::properties;
use atumpan_nmt::search::{Extension, Room, StepModel, Stepper};
use atumpan_nmt::text::BOS;
use atumpan_nmt::train::{Batch, Example, Learner, Recipe};
use atumpan_tensor::testing::{assert_close, assert_hold, cpus, devices};
use atumpan_tensor::{Device, Precision, Tensor};

use crate::fixtures::{examples, small_recipe};

const VOCAB_SIZE: usize = 40;

fn recipes() -> [Recipe; 2] {
    let mut original = small_recipe();
    (original.model.norm, original.model.tie_embeddings) = (NormPlace::Post, false);
    [small_recipe(), original]
}

/// The loss and the gradient of the first step.
fn first_gradient(recipe: &Recipe, batches: &[&[Example]], device: &Device) -> [Tensor; 2] {
    let mut learner = Learner::new(recipe, VOCAB_SIZE, device).unwrap();
    let batches = learner.prepare(&batches.iter().map(|batch| batch.iter().collect()).collect::<Vec<_>>());
    let gradient = learner.gradient(batches);
    [gradient.scalar(learner.loss().unwrap()), gradient]
}

#[track_caller]
fn assert_same(actual: [Tensor; 2], expected: &[Tensor; 2]) {
    actual.iter().zip(expected).for_each(|(actual, expected)| assert_close(actual, expected, 2e-5));
}

fn logits(learner: &Learner, examples: &[Example]) -> Tensor {
    let batch = Batch::new(&Vec::from_iter(examples), 0, 1.0, 0, learner.model.device());
    learner.model.logits(&batch.states(&learner.model, 0.0)).value().clone()
}

#[test]
fn attention_kernels_match_their_definition() {
    assert_hold(properties::ALL, &cpus(Precision::F32), 48);
}

#[test]
fn a_query_that_sees_no_key_has_zero_output_and_gradient() {
    for device in devices() {
        let qkv = [2, 1, 1].map(|rows| Var::leaf(Tensor::ones([rows, 4], &device)));
        let pattern = AttentionPattern::full(vec![Span { queries: 0..2, keys: 0..1 }]).causal();
        let blind =
            multi_head_attention(&qkv[0], &qkv[1], &qkv[2], &Scoring::scaled(2, 2), &pattern).at(0, 0);
        assert_close(blind.value(), &blind.value().zeros_like(), 0.0);
        let gradients = blind.sum_all().backward();
        qkv.iter().for_each(|x| assert_close(&gradients[x], &x.value().zeros_like(), 0.0));
    }
}

#[test]
fn presets_have_the_baselines_parameters() {
    let count = |preset| ModelConfig::from(preset).count_parameters(8000).unwrap();
    assert_eq!([Preset::Tiny, Preset::Small, Preset::Medium].map(count), [2_349_568, 7_578_624, 33_523_712]);
}

#[test]
fn kernels_definitions_and_the_reference_give_one_gradient() {
    let batch = examples(&[(5, 7), (1, 1), (19, 3)], 1);
    for recipe in recipes() {
        let expected = first_gradient(&recipe, &[&batch], &Device::reference());
        for device in cpus(Precision::F32).into_iter().chain([Device::cpu().unfused()]) {
            assert_same(first_gradient(&recipe, &[&batch], &device), &expected);
        }
        let learner = Learner::new(&recipe, VOCAB_SIZE, &Device::reference()).unwrap();
        for (name, gradient) in learner.parameters.views_of(&expected[1]) {
            // A softmax ignores what is added to all of its scores.
            let is_moved = gradient.abs().sum_all().item().unwrap() > 1e-4;
            assert_eq!(is_moved, !name.ends_with("key.bias"), "{name}");
        }
    }
}

#[test]
fn batches_of_1_and_9_tokens_accumulate_to_one_of_10() {
    let (pairs, recipe, cpu) = (examples(&[(4, 1), (6, 9)], 2), small_recipe(), Device::cpu());
    let together = first_gradient(&recipe, &[&pairs], &cpu);
    assert_same(first_gradient(&recipe, &[&pairs[..1], &pairs[1..]], &cpu), &together);
}

#[test]
fn the_number_of_threads_changes_only_rounding() {
    let pairs = examples(&[(20, 17); 30], 3);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| first_gradient(&small_recipe(), &[&pairs], &Device::cpu()))
    });
    assert_same(three, &one);
}

#[test]
fn unused_rows_add_nothing() {
    let (pairs, cpu) = (examples(&[(5, 7), (9, 2)], 4), Device::cpu());
    let learner = Learner::new(&small_recipe(), VOCAB_SIZE, &cpu).unwrap();
    let [exact, filled] = [0, 64].map(|capacity| {
        let loss = Batch::new(&Vec::from_iter(&pairs), capacity, 0.1, 5, &cpu).loss(&learner.model, 0.2, 0.1);
        let results = [loss.value().clone(), learner.parameters.flat().zeros_like()];
        loss.backward_into(&mut learner.parameters.gradients_in(&results[1]));
        results
    });
    assert_same(filled, &exact);
}

#[test]
fn logits_ignore_later_tokens_and_other_sentences() {
    for recipe in recipes() {
        let learner = Learner::new(&recipe, VOCAB_SIZE, &Device::cpu()).unwrap();
        let pairs = examples(&[(6, 8), (5, 5)], 5);
        let mut changed = vec![pairs[0].clone(), examples(&[(11, 9)], 6).remove(0)];
        changed[0].target[4] ^= 1;
        // Row 5 is the first to read target token 4.
        let [before, after] = [&pairs, &changed].map(|pairs| logits(&learner, pairs));
        assert_close(&after.slice(0, 0..5), &before.slice(0, 0..5), 0.0);
        assert!((after.at(0, 5) - before.at(0, 5)).abs().max(0).item().unwrap() > 1e-3);
    }
}

#[test]
fn cached_steps_predict_what_the_whole_sentence_does() {
    for (recipe, device) in recipes().iter().zip([Device::cpu(), Device::cpu().unfused()]) {
        let learner = Learner::new(recipe, VOCAB_SIZE, &device).unwrap();
        let pairs = examples(&[(6, 7), (3, 7)], 7);
        let expected = logits(&learner, &pairs).log_softmax(-1).to_vec::<f32>().unwrap();
        let sources = [&pairs[0].source[..], &pairs[1].source];
        let mut stepper =
            Stepper::new(&learner.model, &sources, Room { beam: VOCAB_SIZE, sentences: 2, tokens: 14 })
                .unwrap();
        for position in 0..7usize {
            let extensions = [0, 1].map(|sentence| Extension {
                sentence,
                parent: (position > 0).then_some(sentence),
                token: position.checked_sub(1).map_or(BOS, |last| pairs[sentence].target[last]),
            });
            for (sentence, choices) in stepper.step(&extensions, VOCAB_SIZE).unwrap().iter().enumerate() {
                assert!(choices.len() >= VOCAB_SIZE - 2);
                for choice in choices {
                    let whole = expected[(sentence * 7 + position) * VOCAB_SIZE + choice.token as usize];
                    approx::assert_abs_diff_eq!(choice.log_probability, whole, epsilon = 1e-4);
                }
            }
        }
    }
}
