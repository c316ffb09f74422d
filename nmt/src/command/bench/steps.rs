//! Whole steps, on random weights and tokens.

use atumpan_nmt::Result;
use atumpan_nmt::model::{ModelConfig, Preset, Transformer};
use atumpan_nmt::search::{Extension, Room, StepModel, Stepper};
use atumpan_nmt::train::{Example, Learner, Recipe};
use atumpan_tensor::Rng;

use super::Bench;

const VOCAB_SIZE: usize = 8000;
/// A sentence's tokens, and a training batch's sentences.
const LENGTH: usize = 16;
const SENTENCES: usize = 128;

pub fn run(bench: &Bench) -> Result<()> {
    let presets = [("tiny", Preset::Tiny), ("small", Preset::Small), ("medium", Preset::Medium)];
    for (name, preset) in presets.into_iter().filter(|_| bench.can_train) {
        training(bench, name, &shrunk(bench, preset))?;
    }
    [[1, 1], [32, 4]].into_iter().try_for_each(|size| decoding(bench, bench.stopwatch.shrunk(size)))
}

fn shrunk(bench: &Bench, preset: Preset) -> ModelConfig {
    let full = ModelConfig::from(preset);
    let [layers, heads, head_width, feed_forward] =
        bench.stopwatch.shrunk([full.layers, full.heads, full.width / full.heads, full.feed_forward]);
    ModelConfig { layers, heads, width: (heads * head_width).max(2), feed_forward, ..full }
}

fn sentences(count: usize, vocab_size: usize) -> Vec<Vec<u32>> {
    let rng = &mut Rng::with_seed(1);
    (0..count).map(|_| (0..LENGTH).map(|_| rng.u32(..vocab_size as u32)).collect()).collect()
}

fn training(bench: &Bench, name: &str, model: &ModelConfig) -> Result<()> {
    let [count, vocab_size] = bench.stopwatch.shrunk([SENTENCES, VOCAB_SIZE]);
    let recipe = Recipe { model: model.clone(), ..Recipe::load("plain")? };
    let mut learner = Learner::new(&recipe, vocab_size, &bench.device)?;
    let example = |(number, source): (u32, Vec<u32>)| Example { number, target: source.clone(), source };
    let examples = Vec::from_iter((0..).zip(sentences(count, vocab_size)).map(example));
    let step = &mut || learner.step(learner.prepare(&[Vec::from_iter(&examples)]));
    let seconds = bench.stopwatch.seconds(&bench.device, step)?;

    // Each weight meets the tokens of one side, in three products.
    let work = bench.flop(6.0 * (learner.parameters.flat().len() * count * LENGTH) as f64);
    let speed = format!("{:.0} tokens/s", (2 * count * LENGTH) as f64 / seconds);
    bench.stopwatch.report(&format!("training step, {name}"), &[count, LENGTH], seconds, work, &speed)
}

/// `sentences` beams write [`LENGTH`] tokens each, with a `base` model.
fn decoding(bench: &Bench, size @ [count, beam]: [usize; 2]) -> Result<()> {
    let [vocab_size] = bench.stopwatch.shrunk([VOCAB_SIZE]);
    let (model, parameters) =
        Transformer::build(&shrunk(bench, Preset::Base).architecture(vocab_size), &bench.device);
    parameters.initialize(&mut Rng::with_seed(1));
    let (sources, room) =
        (sentences(count, vocab_size), Room { beam, sentences: count, tokens: count * LENGTH });
    let mut stepper = Stepper::new(&model, &Vec::from_iter(sources.iter().map(Vec::as_slice)), room)?;
    let mut fault = Ok(());
    let write = &mut || {
        // A step with no hypotheses ends every sentence.
        for step in (0..LENGTH).map(Some).chain([None]) {
            let hypotheses = 0..step.map_or(0, |_| count * beam);
            let extension = |index| Extension {
                sentence: index / beam,
                parent: (step > Some(0)).then_some(index),
                token: 0,
            };
            fault = std::mem::replace(&mut fault, Ok(()))
                .and(stepper.step(&Vec::from_iter(hypotheses.map(extension)), beam).map(drop));
        }
    };
    // As a job of the device's, which is how a translator runs it.
    let timed = bench.device.side_by_side(vec![write], |write| bench.stopwatch.seconds(&bench.device, write));
    let seconds = timed.into_iter().sum::<Result<f64>>()? / LENGTH as f64;
    fault?;

    // The keys and values of cross-attention are made only once.
    let is_used = |name: &str| {
        !["encoder", "cross_attention.key", "cross_attention.value"].iter().any(|part| name.contains(part))
    };
    let weights: usize =
        parameters.named().filter(|(name, _)| is_used(name)).map(|(_, weight)| weight.value().len()).sum();
    let speed = format!("{:.0} tokens/s", count as f64 / seconds);
    bench.stopwatch.report(
        "decoding step, base",
        &size,
        seconds,
        bench.flop(2.0 * (weights * count * beam) as f64),
        &speed,
    )
}
