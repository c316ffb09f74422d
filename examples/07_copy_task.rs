//! Lesson 7: the whole Transformer, and the loop that trains it, on the simplest task: copy the source.
//!
//! The decoder is given the true target, shifted right, and must predict each next token:
//!
//!     source    4 7 2 </s>
//!     decoder   <s> 4 7 2
//!     labels    4 7 2 </s>
//!
//! The digits are random, so the past is of no use. The only way is to find the right place in the source.

use atumpan_autograd::optim::{Adam, AdamSettings};
use atumpan_lessons::{Result, bar, device, draw, heading};
use atumpan_nmt::model::{AttentionKind, ModelConfig, Trace, Transformer};
use atumpan_nmt::search::{Room, Stepper, beam_search};
use atumpan_nmt::text::EOS;
use atumpan_nmt::train::{Batch, Example};
use atumpan_tensor::{Rng, Tensor};

/// Ids 0 and 1 are `<s>` and `</s>`. Ids 2 to 9 stand for those digits.
const VOCABULARY: usize = 10;
const STEPS: u32 = 300;

fn example(rng: &mut Rng) -> Example {
    let source = Vec::from_iter((0..rng.usize(4..=8)).map(|_| rng.u32(2..10)).chain([EOS]));
    let target = source.clone();
    Example { number: 0, source, target }
}

/// Greedy search: the decoder now reads what it has written itself, one token at a time.
fn translate(model: &Transformer, source: &[u32]) -> Result<Vec<u32>> {
    let mut stepper = Stepper::new(model, &[source], Room { beam: 1, sentences: 1, tokens: 12 })?;
    Ok(beam_search(&mut stepper, &[12], 1, 0.0)?.remove(0).remove(0).tokens)
}

fn spelled(tokens: &[u32]) -> String {
    tokens.iter().filter(|&&token| token != EOS).map(u32::to_string).collect()
}

fn main() -> Result {
    let (device, rng) = (device()?, &mut Rng::with_seed(1));
    let config = ModelConfig { layers: 1, width: 32, heads: 2, feed_forward: 64, ..ModelConfig::default() };
    let (model, parameters) = Transformer::build(&config.architecture(VOCABULARY), &device);
    parameters.initialize(rng);
    // All the parameters are views of one vector, and so are all their gradients.
    let (weights, gradient) = (parameters.flat(), parameters.flat().zeros_like());
    let mut adam = Adam::new(weights, AdamSettings::default());

    let probe = [3, 9, 4, 4, 7, 2, 8, 5, EOS];
    heading(&format!("{} parameters learn to copy {}", weights.len(), spelled(&probe)));
    println!("step  its copy      loss (a blind guess among 8 digits scores ln 8 = 2.08)");
    for step in 0..=STEPS {
        let examples = Vec::from_iter((0..32).map(|_| example(rng)));
        let tokens: usize = examples.iter().map(|example| example.target.len()).sum();
        let batch = Batch::new(&Vec::from_iter(&examples), 0, 1.0 / tokens as f32, 0, &device);

        let loss = batch.loss(&model, 0.0, 0.0); // The mean of −ln P(label), with no dropout or smoothing.
        if step % 25 == 0 {
            let (copy, loss) = (spelled(&translate(&model, &probe)?), loss.value().item()?);
            println!("{step:4}  {copy:12}  {loss:.3} {}", bar(loss / 3.0));
        }
        gradient.fill(0.0);
        loss.backward_into(&mut parameters.gradients_in(&gradient));
        adam.step(weights, &gradient, 0.01 * f64::from(STEPS - step) / f64::from(STEPS));
    }

    let mut right = 0;
    for Example { source, target, .. } in (0..100).map(|_| example(rng)) {
        right += usize::from(translate(&model, &source)? == target);
    }
    println!("\nIt gets {right} of 100 new sequences exactly right.");
    assert!(right >= 90);

    heading("Cross-attention: where it looks (columns) to write each digit (rows)");
    let weights =
        Trace::of(&model, &probe, &probe)?.attention(AttentionKind::Cross)[0].weights.mean(0).squeeze(0);
    let names = probe.map(|token| if token == EOS { "</s>".into() } else { token.to_string() });
    draw(&weights, &names, &names)?;
    println!("\nNo one told it to look along the diagonal. The gradient of the loss was enough.");
    assert!(weights.gather(1, &Tensor::arange(9, weights.device()).unsqueeze(1)).mean_all().item()? > 0.4);

    heading("Exercise");
    println!("Have it reverse the digits. What will the picture be, and what must it now work out first?");
    println!("Then give the copier 11 digits, more than it has ever seen. What has it really learned?");
    Ok(())
}
