//! Lesson 5: a mask says what a token may see, and heads let it look at several things at once.
//!
//! A batch here has no padding. Its sentences lie end to end, and an `AttentionPattern` keeps them apart.

use atumpan_autograd::Var;
use atumpan_autograd::fused::{AttentionPattern, Scoring};
use atumpan_lessons::{Result, device, draw, heading};
use atumpan_nmt::model::{Sentences, multi_head_attention};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{DType, Device, Tensor};

const SOURCE: [&str; 7] = ["the", "king", "sees", "it", "a", "dog", "eats"];
const TARGET: [&str; 7] = ["ɔhene", "no", "hunu", "no", "kraman", "bi", "didi"];

/// `[7, 7]`, with a 1 in each row, in the column that `pointing` gives.
fn one_hot(pointing: [u32; 7], device: &Device) -> Tensor {
    Tensor::vector(&pointing, device).unsqueeze(1).equal(&Tensor::arange(7, device)).cast(DType::F32)
}

/// Attention whose keys and values are the identity matrix. So `queries` are the scores, and the result is the
/// weights themselves. Each head has 7 columns.
fn weights(queries: &Tensor, heads: usize, pattern: &AttentionPattern) -> Tensor {
    let identity = one_hot([0, 1, 2, 3, 4, 5, 6], queries.device());
    let seen = Var::constant(Tensor::concat(&vec![identity; queries.size(1) / 7], 1));
    let scoring = Scoring { heads, scale: 1.0, bias: None };
    multi_head_attention(&Var::constant(queries.clone()), &seen, &seen, &scoring, pattern).value().clone()
}

fn main() -> Result {
    let device = device()?;
    // Two sentences, of 4 and 3 tokens, in both languages. Only their lengths matter to a pattern.
    let source = Sentences::new([vec![0; 4], vec![0; 3]], &device);
    let target = Sentences::new([vec![0; 4], vec![0; 3]], &device);
    // With equal scores, a token spreads its attention evenly over all that it may see.
    let equal = Tensor::zeros([7, 7], &device);

    heading("The encoder: each token sees its whole sentence, and no other");
    let within = source.attending_to(&source);
    draw(&weights(&equal, 1, &within), SOURCE, SOURCE)?;

    heading("The decoder: a token sees only itself and the past");
    let causal = weights(&equal, 1, &target.attending_to(&target).causal());
    draw(&causal, TARGET, TARGET)?;
    // A mask adds −∞ to the hidden scores, which the softmax turns into exactly 0.
    let places = Tensor::arange(4, &device).cast(DType::F32);
    let mask =
        places.greater(&places.unsqueeze(1)).select(&places.scalar(-f64::INFINITY), &places.scalar(0.0));
    println!("\nThe first sentence's mask:\n{mask:.0}");
    assert_close(&causal.slice(0, 0..4).slice(1, 0..4), &mask.softmax(-1), 1e-6);
    println!("So training can predict all of a sentence's words in one pass, and none can see its answer.");

    heading("Cross-attention: each target token sees all of its source");
    draw(&weights(&equal, 1, &target.attending_to(&source)), TARGET, SOURCE)?;

    // Each word asks two questions: which word is before me, and which is the verb?
    let [before, verb] =
        [[0, 0, 1, 2, 4, 4, 5], [2, 2, 2, 2, 6, 6, 6]].map(|wanted| one_hot(wanted, &device));
    let questions = Tensor::concat(&[&before * 20.0, &verb * 20.0], 1);
    let two_heads = weights(&questions, 2, &within);
    heading("Head 0 finds the word before");
    draw(&two_heads.slice(1, 0..7), SOURCE, SOURCE)?;
    heading("Head 1 finds the verb");
    draw(&two_heads.slice(1, 7..14), SOURCE, SOURCE)?;
    assert_close(&two_heads, &(&questions / 20.0), 1e-6);

    heading("One head of the same width has one softmax, and blurs the two answers");
    let one_head = weights(&questions, 1, &within).slice(1, 0..7);
    draw(&one_head, SOURCE, SOURCE)?;
    assert_close(&one_head, &((before + verb) / 2.0), 1e-6);

    heading("Exercise");
    println!(
        "Give the two heads a causal pattern. Which words can no longer find their verb, and what do they get?"
    );
    println!("What would that cost a decoder, in a language that puts its verb last?");
    Ok(())
}
