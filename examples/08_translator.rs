//! Lesson 8: a translator is the copy task with three things added: subwords, a schedule and validation.
//!
//! `Job` is what `nmt train` runs. Its inner step, `Learner::step`, is the loop of lesson 7.

use atumpan_lessons::{Result, bar, device, heading};
use atumpan_nmt::folder::Weights;
use atumpan_nmt::inspect::Inside;
use atumpan_nmt::model::AttentionKind;
use atumpan_nmt::text::{Subwords, Vocabulary};
use atumpan_nmt::train::{Event, Job, Recipe};
use atumpan_nmt::{Translator, demo};

fn main() -> Result {
    let (device, pairs) = (device()?, demo::corpus(4060, 1));
    let (train, unseen) = pairs.split_at(4000);
    let (valid, test) = unseen.split_at(40);
    println!("{}", demo::NOTICE);

    heading("Subwords: start from letters, and keep joining the commonest pair");
    for size in [300, 400, 1000] {
        let subwords = Subwords::learn(train.iter().flat_map(|pair| [&*pair.source, &*pair.target]), size)?;
        let vocabulary = Vocabulary::Own(subwords);
        let ids = vocabulary.encode(&test[0].target);
        println!("{:4} pieces: {}", vocabulary.len(), vocabulary.labels(&ids).join(" "));
        assert_eq!(vocabulary.decode(&ids), test[0].target);
    }

    heading("The rate warms up while Adam's averages settle, then falls as 1/√step");
    let mut recipe = Recipe::load("demo")?;
    (recipe.run.max_steps, recipe.run.validate_every) = (Some(200), 25);
    let architecture = recipe.model.architecture(recipe.data.vocab_size);
    for step in [1, 25, 50, 100, 200, 400, 1600] {
        let rate = recipe.learning_rate(&architecture, step);
        println!("step {step:4}  {rate:.5} {}", bar(rate / recipe.peak_rate(&architecture)));
    }

    heading("Training, judged on sentences that it does not learn from");
    let folder = tempfile::tempdir()?;
    let mut job = Job::new(train.into(), folder.path());
    (job.valid, job.recipe, job.device) = (Some(valid.into()), recipe, Some(device.clone()));
    let summary = job.run(&mut |event| {
        if let Event::Validated { result, .. } = event {
            let (step, loss, bleu) = (result.step, result.loss, result.bleu);
            println!("step {step:3}  loss {loss:.2}  BLEU {bleu:5.1} {}", bar(bleu / 100.0));
        }
    })?;
    assert!(summary.best.is_some_and(|best| best.bleu > 60.0));

    heading("New sentences. Twi puts the noun first, and its article last");
    let translator = Translator::load_on(folder.path(), Weights::Best, &device)?;
    for pair in &test[..3] {
        let translation = translator.translate(&pair.source)?;
        println!("English    {}\nmodel      {translation}\nreference  {}\n", pair.source, pair.target);
    }

    heading("Attention does the reordering: the diagonal of lesson 7 has kinks");
    let inside = Inside::new(&translator, &test[1].source, &test[1].target)?;
    let map = inside.mean_map(AttentionKind::Cross)?;
    println!("{map}");
    // The first Twi word is the noun, which English has in fourth place.
    assert!(map.keys[3].ends_with("kings") && map.weights[0][3] > map.weights[0][0]);

    heading("Outside its grammar, it still answers, and is wrong");
    let stranger = "My computer needs electricity.";
    println!("English    {stranger}\nmodel      {}", translator.translate(stranger)?);

    heading("Exercise");
    println!("Train on only 200 pairs, for 600 steps. What happens to the validation loss, and why?");
    println!("See whether `recipe.learning.dropout = 0.3` helps.");
    Ok(())
}
