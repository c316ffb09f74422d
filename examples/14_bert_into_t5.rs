//! Lesson 14: BERT and T5 are the Transformer with other settings, so one can read for the other.
//!
//! By default both are toys with random weights, in the files of the real ones. To download and join real ones, add
//! `-- --encoder google-bert/bert-base-cased --decoder google-t5/t5-small`.

use std::collections::BTreeMap;

use atumpan_lessons::{Flags, Result, bar, heading, toy_bert_and_t5};
use atumpan_nmt::folder::Weights;
use atumpan_nmt::model::{ModelConfig, StackConfig};
use atumpan_nmt::train::{BatchSize, Event, Job, Recipe};
use atumpan_nmt::{demo, pretrained};
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// A BERT, by folder or hub name [default: a toy]
    #[arg(long)]
    encoder: Option<String>,
    /// A T5 [default: a toy]
    #[arg(long)]
    decoder: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

fn describe(name: &str, stack: &StackConfig) {
    let StackConfig { width, norm, norm_kind, activation, biases, positions, .. } = stack;
    println!(
        "{name:10} width {width}, {norm:?}-norm ({norm_kind:?}), {activation:?}, biases {biases}, {positions:?}"
    );
}

fn main() -> Result {
    let (Arguments { encoder, decoder, flags }, folder) = (Arguments::parse(), tempfile::tempdir()?);
    let (device, [toy_bert, toy_t5]) = (flags.open()?, toy_bert_and_t5(folder.path()));
    let (is_toy, encoder, decoder) =
        (decoder.is_none(), encoder.unwrap_or(toy_bert), decoder.unwrap_or(toy_t5));
    let bert = pretrained::Encoder::open(encoder.as_ref())?;
    let t5 = pretrained::open(decoder.as_ref(), Weights::Best)?;

    heading("Three models, and one set of blocks");
    describe("ours", &ModelConfig::default().architecture(1000).encoder);
    describe("BERT", &bert.config);
    describe("T5", &t5.config.model.decoder);

    heading("The trap: T5's tokenizer cannot write Twi");
    let (twi, old) = ("Ɔhene no hunuu ɔpɔnkɔ kɛseɛ no.", &t5.vocabularies.target);
    println!("{twi}\n{}\n\nIt loses {:?}.", old.decode(&old.encode(twi)), old.lost_in([twi].into_iter()));

    heading("So the decoder gets subwords of its own, and trains under a frozen BERT");
    let mut recipe = Recipe::load("fine-tune")?;
    recipe.learning.peak_rate = is_toy.then_some(0.02); // Random weights have nothing to forget.
    (recipe.start.encoder, recipe.start.decoder) = (Some(encoder), Some(decoder));
    (recipe.learning.freeze, recipe.learning.warmup_steps) = (vec!["encoder".into()], 5);
    (recipe.data.batch, recipe.run.max_steps, recipe.run.valid_pairs) =
        (BatchSize::Sentences(8), Some(40), 4);
    let (out, mut losses) = (folder.path().join("joined"), Vec::new());
    let job = Job { recipe, device: Some(device.clone()), ..Job::new(demo::corpus(300, 1), &out) };
    let summary = job.run(&mut |event| {
        if let Event::Step(progress) = event {
            losses.push(progress.loss);
            if progress.steps % 5 == 0 {
                println!(
                    "step {:2}  loss {:5.2} {}",
                    progress.steps,
                    progress.loss,
                    bar(progress.loss / losses[0])
                );
            }
        }
    })?;
    assert!(losses[39] < losses[0]);
    let joined = pretrained::open(&out, Weights::Best)?;
    let new = &joined.vocabularies.target;
    println!("\nIts tokenizer now keeps all of {}", new.decode(&new.encode(twi)));
    assert_eq!(new.decode(&new.encode(twi)), twi);

    heading("Its parameters. The bridge is new, and maps BERT's width to T5's");
    let mut parts = BTreeMap::<String, usize>::new();
    for (name, shape) in joined.config.model.parameter_shapes()? {
        *parts.entry(name.split('.').next().unwrap_or_default().into()).or_default() +=
            shape.iter().product::<usize>();
    }
    for (part, &count) in &parts {
        println!("{part:>16} {count:10} {}", bar(count as f64 / summary.parameters as f64));
    }
    // BERT is still BERT, to the bit.
    let (name, shape) = ("encoder.0.self_attention.query.weight", [bert.config.width; 2]);
    let [before, after] = [&bert.tensors, &joined.tensors].map(|file| file.read(name, &shape, &device));
    assert_eq!(before?.to_vec::<f32>()?, after?.to_vec::<f32>()?);

    heading("Exercise");
    println!(
        "T5's cross-attention was trained on T5's own encoder. Which of the decoder's parts must change most?"
    );
    println!(
        "With real models, freeze `feed_forward` too, or else `cross_attention`, and compare the losses."
    );
    Ok(())
}
