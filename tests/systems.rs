//! The kinds of system and of preprocessing, behind the same commands.

use atumpan_nmt::folder::{Folder, Weights};
use atumpan_nmt::train::{Example, Recipe};
use atumpan_nmt::{Decoding, Translator, demo};
use atumpan_tensor::Device;

use crate::fixtures::{SMALL_RECIPE, TRAINED, Workplace, job, run};

#[test]
fn lookup_copies_the_nearest_target_and_guards_its_folder() {
    let place = Workplace::new();
    place.write("few.tsv", "The dog sleeps.\tƆkraman no da.\nA child eats.\tAbofra bi didi.\n");
    place.write("input", "the DOG runs\n\n?\nchild\n");
    let train = "train --train few.tsv --valid pairs.tsv --out model";
    place.succeeds(&format!("{train} --arch lookup --lowercase-words --stage plain"));
    let translate = "translate --model model --input input";
    assert_eq!(place.succeeds(translate).0, "okraman no da\n\n\nabofra bi didi\n");

    let seen = Folder::new(&place.path("model")).read_seen().unwrap().unwrap();
    assert!(seen.has("the dog sleeps") && seen.has("Ɔkraman no da!") && !seen.has("The dog eats."));

    place.fails(&format!("{train} --arch lookup"), "already holds a model");
    place.fails(&format!("{train} --arch lookup --resume"), "cannot be resumed");
    place.fails(&format!("{train} --resume"), "no checkpoint to resume from");
    place.fails("train --train pairs.tsv --out other --init model", "arch is lookup");
    place.write("model/lookup.json", r#"[["dog", "cat"]]"#);
    place.fails(translate, "lookup.json: this is not what");
    place.succeeds(&format!("{train} --overwrite --config small.toml --max-steps 1"));
    assert!(!place.path("model/lookup.json").exists());
}

#[test]
fn held_out_pairs_are_not_recorded_as_seen() {
    let place = Workplace::new();
    place.write("two.tsv", "one\tbaako\ntwo\tmmienu\n");
    place.succeeds("train --train two.tsv --out model --config small.toml --max-steps 1");
    let folder = Folder::new(&place.path("model"));
    let seen = folder.read_seen().unwrap().unwrap();
    assert!(seen.has("one") != seen.has("two"));
    place.write("model/seen.bin", &place.read("model/seen.bin")[8..]);
    assert!(folder.read_seen().is_err());
}

#[test]
fn the_twi_papers_recipe_reads_words_and_validates_after_each_epoch() {
    let out = tempfile::tempdir().unwrap();
    let (mut job, small) = (job(out.path(), 1), toml::from_str::<Recipe>(SMALL_RECIPE).unwrap());
    job.recipe = Recipe::load("twi-paper").unwrap();
    job.recipe.model = atumpan_nmt::model::ModelConfig { norm: job.recipe.model.norm, ..small.model };
    job.recipe.run.max_epochs = Some(3);
    let (summary, events) = run(job).unwrap();
    // A hundred pairs are two batches of at most 64.
    assert_eq!((summary.progress.steps, crate::training::validations(&events)), (6, vec![2, 4, 6]));

    let translator = Translator::load_on(out.path(), Weights::Best, &Device::cpu()).unwrap();
    let vocabularies = translator.vocabularies();
    assert!(!vocabularies.is_shared());
    assert_eq!(vocabularies.source.decode(&vocabularies.encode_source("“The zebra!”")), "the <UNK>");
    assert_eq!(translator.translate("...").unwrap(), "");
}

/// Search and teacher forcing are separate paths through a model, and must give one probability.
pub fn assert_search_agrees_with_teacher_forcing(translator: &Translator) {
    let (network, vocabularies) = (translator.network().unwrap(), translator.vocabularies());
    let sources = Vec::from_iter(demo::corpus(6, 9).into_iter().map(|pair| pair.source));
    let decoding = Decoding { beam: 3, length_penalty: 0.0, batch_size: 2, ..Decoding::default() };
    let found = translator.translate_all(&sources, &decoding).unwrap();
    let examples = Vec::from_iter(sources.iter().zip(&found).map(|(source, found)| Example {
        number: 0,
        source: vocabularies.encode_source(source),
        target: vocabularies.encode_target(&found[0].text),
    }));
    let forced = network.log_probabilities(&Vec::from_iter(&examples)).unwrap();
    for (found, forced) in found.iter().zip(forced) {
        approx::assert_abs_diff_eq!(found[0].score, f64::from(forced.iter().sum::<f32>()), epsilon = 1e-3);
    }
}

#[test]
fn a_transformer_scores_given_targets_as_its_search_does() {
    assert_search_agrees_with_teacher_forcing(
        &Translator::load_on(&*TRAINED, Weights::Best, &Device::cpu()).unwrap(),
    );
}
