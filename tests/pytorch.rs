//! With the same weights, PyTorch's `nn.Transformer` must compute and learn the same.

use atumpan_nmt::demo;
use atumpan_nmt::folder::{Folder, Stored, TensorFile, Weights};
use atumpan_nmt::model::{NormPlace, Preset};
use atumpan_nmt::text::Pair;
use atumpan_nmt::train::{Batch, Example, Learner, Recipe};
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Device, Tensor};
use serde_json::json;

use crate::fixtures::{Workplace, job, run};
use crate::outside::python;

const STEPS: usize = 20;
const PAIRS_A_STEP: usize = 24;
const TOLERANCE: f64 = 1e-4;

fn agrees_with_pytorch(mut recipe: Recipe) {
    // The two draw different masks. A short warm-up lets 20 steps move the loss far, on both slopes of the schedule.
    (recipe.learning.dropout, recipe.learning.warmup_steps, recipe.learning.peak_rate) = (0.0, 8, Some(5e-4));
    recipe.run.max_steps = Some(3);
    let (place, cpu, pairs) = (Workplace::new(), Device::cpu(), demo::corpus(STEPS * PAIRS_A_STEP, 5));
    let folder = Folder::new(&place.path("model"));
    run(atumpan_nmt::train::Job { recipe: recipe.clone(), ..job(folder.path(), 3) }).unwrap();

    let rows: Vec<_> = pairs.iter().map(|pair| [&pair.source, &pair.target]).collect();
    let task =
        json!({ "batches": rows.chunks(PAIRS_A_STEP).collect::<Vec<_>>(), "learning": recipe.learning });
    place.write("task.json", task.to_string());
    let losses =
        python("pytorch_steps.py", &[&folder.path(), &place.path("task.json"), &place.path("results")]);
    let losses: Vec<f64> = serde_json::from_value(losses).unwrap();
    let results = TensorFile::open(&place.path("results")).unwrap();
    let theirs = |name: &str, like: &Tensor| {
        let tensor = like.zeros_like();
        results.read_into(name, &tensor).map(|()| tensor).unwrap()
    };

    let Stored { vocabularies, tensors: weights, .. } = folder.open(Weights::Best).unwrap();
    let mut learner = Learner::new(&recipe, vocabularies.target.len(), &cpu).unwrap();
    learner.parameters.named().for_each(|(name, weight)| weights.read_into(name, weight.value()).unwrap());
    let encode = |text| vocabularies.target.encode(text);
    let examples: Vec<_> = pairs
        .iter()
        .map(|Pair { source, target }| Example { number: 0, source: encode(source), target: encode(target) })
        .collect();
    let batches: Vec<_> = examples.chunks(PAIRS_A_STEP).map(|batch| [Vec::from_iter(batch)]).collect();

    let logits =
        learner.model.logits(&Batch::new(&batches[0][0], 0, 1.0, 0, &cpu).states(&learner.model, 0.0));
    assert_close(logits.value(), &theirs("logits", logits.value()), TOLERANCE);
    let gradient = learner.gradient(learner.prepare(&batches[0]));
    let largest = gradient.abs().max(0).item().unwrap();
    for (name, ours) in learner.parameters.views_of(&gradient) {
        assert_close(&(&ours / largest), &(theirs(name, &ours) / largest), TOLERANCE);
    }
    assert!(losses.len() == STEPS && losses[STEPS - 1] < losses[0] - 0.5, "{losses:?}");
    for (batch, expected) in batches.iter().zip(losses) {
        learner.step(learner.prepare(batch));
        approx::assert_relative_eq!(learner.loss().unwrap(), expected, max_relative = TOLERANCE);
    }
}

fn plain(preset: Preset) -> Recipe {
    let plain = Recipe::load("plain").unwrap();
    Recipe { model: plain.model.resized(preset), ..plain }
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON"]
fn the_plain_recipe_is_the_baselines_model() {
    agrees_with_pytorch(plain(Preset::Small));
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON"]
fn post_norm_with_separate_embeddings_agrees_too() {
    let mut recipe = plain(Preset::Tiny);
    (recipe.model.norm, recipe.model.tie_embeddings) = (NormPlace::Post, false);
    agrees_with_pytorch(recipe);
}
