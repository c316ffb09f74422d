//! The recurrent baseline: its gradient, what each position may see, and its search.

use atumpan_cuda::Gpu;
use atumpan_nmt::device::DeviceChoice;
use atumpan_nmt::folder::Weights;
use atumpan_nmt::rnn::{RnnConfig, RnnShape};
use atumpan_nmt::search::{Extension, Room};
use atumpan_nmt::system::{Arch, Network};
use atumpan_nmt::text::BOS;
use atumpan_nmt::train::{Example, Job, Learner};
use atumpan_nmt::{Translator, demo};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Device, Rng, Tensor};

use crate::fixtures::{examples, job, run, small_recipe};
use crate::systems::assert_search_agrees_with_teacher_forcing;

fn learner(device: &Device) -> Learner<RnnShape> {
    let size = RnnConfig { layers: 2, width: 8, heads: 2 };
    let shape = RnnShape { size, source_vocab_size: Some(40), vocab_size: 40 };
    Learner::starting(&small_recipe(), &shape, device, |parameters| {
        parameters.initialize(&mut Rng::with_seed(1));
        Ok(())
    })
    .unwrap()
}

/// With dropout, whose masks are the same until a step is taken.
fn loss_and_gradient(learner: &mut Learner<RnnShape>, pairs: &[Example]) -> (f64, Tensor) {
    let gradient = learner.gradient(learner.prepare(&[pairs.iter().collect()])).copy();
    (learner.loss().unwrap(), gradient)
}

#[test]
fn each_tensors_gradient_is_the_slope_of_the_loss() {
    const STEP: f64 = 4e-3;
    let (mut learner, pairs) = (learner(&Device::cpu()), examples(&[(3, 5), (1, 1), (6, 2)], 1));
    let (_, gradient) = loss_and_gradient(&mut learner, &pairs);
    let parts =
        Vec::from_iter(learner.parameters.learning().map(|(name, _, range)| (name.to_string(), range)));
    for (name, range) in parts {
        let [weights, gradient] =
            [learner.parameters.flat(), &gradient].map(|all| all.slice(0, range.clone()));
        let (original, length) = (weights.copy(), gradient.norm(0).item().unwrap());
        let [up, down, _] = [STEP, -STEP, 0.0].map(|step| {
            weights.assign(&(&original + &gradient * (step / length)));
            loss_and_gradient(&mut learner, &pairs).0
        });
        let slope = (up - down) / (2.0 * STEP);
        assert!(length > 1e-3 && (slope - length).abs() < 0.01 * length + 2e-4, "{name}: {slope}, {length}");
    }
}

#[test]
fn the_definitions_and_a_gpu_give_the_same_gradient() {
    let pairs = examples(&[(3, 2), (1, 3)], 2);
    let expected = loss_and_gradient(&mut learner(&Device::cpu()), &pairs).1;
    let choice = DeviceChoice { place: "emulator:sm_61".parse().unwrap(), ..DeviceChoice::default() };
    let card = choice.open().unwrap();
    for device in [&Device::cpu().unfused(), &card] {
        let mut learner = learner(device);
        // A step that was recorded for other sentences must not be replayed for these.
        loss_and_gradient(&mut learner, &examples(&[(1, 3), (3, 2)], 3));
        assert_close(&loss_and_gradient(&mut learner, &pairs).1, &expected, 2e-5);
    }
    assert_eq!(Gpu::of(&card).unwrap().statistics().replays, 0);
}

#[test]
fn a_token_is_predicted_from_its_own_past_alone_whole_or_in_steps() {
    let (model, pairs) = (learner(&Device::cpu()).model, examples(&[(9, 2), (4, 5), (2, 7)], 4));
    let whole = model.log_probabilities(&Vec::from_iter(&pairs)).unwrap().remove(1);
    let mut stepper = model.stepper(&[&pairs[1].source], Room { beam: 1, sentences: 1, tokens: 5 }).unwrap();
    let mut last = Extension { sentence: 0, parent: None, token: BOS };
    for (&token, expected) in pairs[1].target.iter().zip(whole) {
        let probabilities = stepper.probabilities(&[last]).unwrap().to_vec::<f32>().unwrap();
        approx::assert_abs_diff_eq!(probabilities[token as usize].ln(), expected, epsilon = 1e-4);
        last = Extension { sentence: 0, parent: Some(0), token };
    }
}

#[test]
fn it_learns_to_translate_and_its_beams_keep_their_own_states() {
    let out = tempfile::tempdir().unwrap();
    let mut job = Job { train: demo::corpus(2000, 3), ..job(out.path(), 200) };
    (job.recipe.arch, job.recipe.learning.dropout, job.recipe.learning.peak_rate) =
        (Arch::Rnn, 0.0, Some(0.02));
    let best = run(job).unwrap().0.best.unwrap();
    assert!(best.bleu > 30.0, "{best:?}");
    let translator = Translator::load_on(out.path(), Weights::Best, &Device::cpu()).unwrap();
    assert!(translator.transformer().is_none());
    assert_search_agrees_with_teacher_forcing(&translator);
}
