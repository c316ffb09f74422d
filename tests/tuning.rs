//! `nmt tune`, and the flags of `nmt translate` that go beyond a plain search.

use std::fs;

use atumpan_nmt::folder::Folder;
use atumpan_nmt::metrics::{Metric, score};
use atumpan_nmt::posterior::Goal;
use atumpan_nmt::text::Pair;
use atumpan_nmt::{Decoding, Translator, demo};
use serde_json::Value;

use crate::fixtures::{TRAINED, Workplace, tsv};

#[test]
fn tuning_reports_the_score_that_translating_then_gets() {
    let targets = demo::corpus(500, 3).into_iter().map(|pair| pair.target);
    let translator = Translator::load(&*TRAINED).unwrap().with_language_model_of(targets).unwrap();
    let mut pairs = demo::corpus(30, 11);
    pairs.push(Pair::new(&pairs[0].source, &pairs[1].target));
    let (sources, references): (Vec<_>, Vec<_>) =
        pairs.iter().cloned().map(|pair| (pair.source, pair.target)).unzip();
    pairs.extend([Pair::new(" ", "blank"), Pair::new(&sources.join(" "), "too long")]);

    for (metric, sign) in [(Metric::Bleu, 1.0), (Metric::Ter, -1.0)] {
        let goal = Goal { metric, ..Goal::default() };
        let tuned = translator.tune(&pairs, &Decoding::default(), &goal).unwrap();
        let scored = |translator: &Translator, decoding| {
            let found = translator.translate_all(&sources, decoding).unwrap();
            let texts = Vec::from_iter(found.iter().map(|best| &best[0].text));
            score(metric, &texts, std::slice::from_ref(&references), &goal.options).unwrap().score
        };
        assert_eq!((tuned.pairs, tuned.after), (sources.len(), scored(&translator, &tuned.decoding)));
        assert_eq!(tuned.before, scored(&Translator::load(&*TRAINED).unwrap(), &Decoding::default()));
        assert!(
            sign * tuned.before <= sign * tuned.length_only && sign * tuned.length_only < sign * tuned.after,
            "{tuned:?}"
        );
    }
}

/// A place with copies of the trained model, a few validation pairs, and a line to translate.
fn place_with(models: &[&str]) -> Workplace {
    let place = Workplace::new();
    for model in models {
        fs::create_dir_all(place.path(model)).unwrap();
        for file in Folder::new(&TRAINED).present_files() {
            fs::copy(&file, place.path(model).join(file.file_name().unwrap())).unwrap();
        }
    }
    place.write("valid.tsv", tsv(&demo::corpus(6, 11)));
    place.write("in.en", "The small child sees a dog.\n");
    place
}

#[test]
fn a_tuning_moves_with_its_models_and_notices_new_weights() {
    let place = place_with(&["all/first", "all/more/other", "all/back"]);
    place.fails("translate --model all/first --posterior", "`nmt tune` writes one");
    let (printed, _) = place.succeeds(
        "tune --model all/first --model all/back --second-model all/more/other --reverse-model all/back \
         --valid valid.tsv --train pairs.tsv --beam 3 --second-beam 2 --over-v max --pool",
    );
    assert!(
        ["all tuned", "lambda", "reverse weight", "language model weight"]
            .iter()
            .all(|row| printed.contains(row))
    );
    let translate = |model: &str| format!("translate --model {model} --posterior --input in.en --json");
    let before = place.succeeds(&translate("all/first")).0;

    fs::rename(place.path("all"), place.path("moved")).unwrap();
    fs::rename(place.path("moved/first"), place.path("moved/renamed")).unwrap();
    let translate = translate("moved/renamed");
    assert_eq!(place.succeeds(&translate).0, before);
    let best = |json: &str| serde_json::from_str::<Value>(json).unwrap()["hypotheses"][0].take();
    let stored: Value = serde_json::from_slice(&place.read("moved/renamed/posterior.json")).unwrap();
    for term in best(&before)["terms"].as_array().unwrap() {
        assert_eq!(
            term["weight"],
            stored["decoding"]["posterior"]["weights"][term["name"].as_str().unwrap()]
        );
    }
    assert!(best(&before)["paths"][0]["via"].is_string());
    let translator = Translator::load_tuned(place.path("moved/renamed")).unwrap();
    assert_eq!(translator.translate("The small child sees a dog.").unwrap(), best(&before)["text"]);
    assert_eq!(
        best(&place.succeeds(&format!("{translate} --reverse-weight 7")).0)["terms"][1]["weight"],
        7.0
    );
    for file in ["back/model.safetensors", "renamed/posterior.json"] {
        place.fails(&format!("{translate} --output moved/{file}"), "this is the input file");
    }

    place.succeeds(
        "train --train pairs.tsv --config small.toml --max-steps 1 --out moved/more/other --overwrite",
    );
    place.fails(&translate, "other/model.safetensors: this has changed since `nmt tune` ran");
    fs::remove_dir_all(place.path("moved/back")).unwrap();
    place.fails(&translate, "back/model.safetensors: `nmt tune` used this file, and it has gone");
    place.succeeds("translate --model moved/renamed --input in.en");
}

#[test]
fn alternatives_are_a_table_under_the_translation() {
    let place = place_with(&[]);
    let translate = "translate --model TRAINED --input in.en --beam 1";
    let (table, plain) =
        (place.succeeds(&format!("{translate} --alternatives 5")).0, place.succeeds(translate).0);
    let rows = Vec::from_iter(table.strip_prefix(&plain).unwrap().trim_end().lines());
    let written =
        rows.iter().map(|row| row.split(['*', ' ']).filter(|cell| !cell.is_empty()).collect::<Vec<_>>());
    assert!(written.clone().all(|cells| cells.len() == 11) && rows.iter().all(|row| row.contains('*')));
    assert_eq!(
        String::from_iter(written.map(|cells| cells[2])).replace('▁', " ").trim(),
        format!("{}</s>", plain.trim())
    );
}

#[test]
fn settings_that_are_impossible_or_would_do_nothing_are_refused() {
    let place = place_with(&[]);
    place.succeeds("train --train pairs.tsv --arch lookup --out lookup");
    for (flags, cause) in [
        ("--lambda 2", "need a --second-model"),
        ("--reverse-weight 1", "needs a --reverse-model"),
        ("--language-model-weight 1", "needs --posterior"),
        ("--temperature 2", "--samples"),
        ("--samples 2 --temperature 0", "the temperature is 0"),
        ("--samples 2 --top-p NaN", "top-p is NaN"),
        ("--samples 2 --n-best 3", "the number of samples limits"),
        ("--no-repeat 0", "a blocked repeat is 0"),
        ("--second-model TRAINED --second-beam 2000", "the second beam is 2000"),
        ("--model lookup", "lookup: a member of an ensemble needs a Transformer or an RNN"),
        ("--reverse-model lookup", "a reverse model needs a Transformer or an RNN"),
    ] {
        place.fails(&format!("translate --model TRAINED {flags}"), cause);
    }
    place.fails("translate --model lookup --alternatives 5", "needs a Transformer or an RNN");
    place.write("blank.tw", "\n");
    place.fails(
        "tune --model TRAINED --valid valid.tsv --text blank.tw",
        "no sentences for the language model",
    );
    place.fails("tune --model lookup --valid valid.tsv", "tuning needs a Transformer or an RNN");
}
