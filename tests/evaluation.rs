//! The phrase-based system, `nmt evaluate` and `nmt rate`, as a user runs them.

use atumpan_nmt::demo;
use atumpan_nmt::text::Pair;
use serde_json::{Value, json};

use crate::fixtures::{Workplace, tsv};

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn lines(pairs: &[Pair], side: usize) -> String {
    pairs.iter().map(|pair| format!("{}\n", pair.sides()[side])).collect()
}

#[test]
fn a_phrase_system_beats_lookup_and_does_not_depend_on_the_threads() {
    let (place, pairs) = (Workplace::new(), demo::corpus(350, 3));
    // The first 300 are those of pairs.tsv, so a fifth of the test is in training.
    let test = &pairs[290..340];
    place.write("valid.tsv", tsv(&pairs[340..]));
    place.write("test.tsv", tsv(test));
    place.write("test.en", lines(test, 0));
    place.write("test.tw", lines(test, 1));
    let train = "train --train pairs.tsv --valid valid.tsv --arch";
    place.succeeds(&format!("{train} lookup --out lookup"));
    place.succeeds(&format!("{train} phrase --out phrase --threads 1"));
    place.succeeds(&format!("{train} phrase --out again --threads 3"));
    assert!(place.read("phrase/phrase.safetensors") == place.read("again/phrase.safetensors"));

    place.succeeds("translate --model phrase --input test.en --output test.hyp");
    let report =
        json(&place.succeeds("evaluate --model lookup phrase --hyp test.hyp --test test.tsv --json").0);
    let [_, phrase, file] = &report["systems"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(phrase["scores"], file["scores"]);
    for (metric, scored) in
        json(&place.succeeds("score --hyp test.hyp --ref test.tw --json").0).as_object().unwrap()
    {
        assert_eq!(phrase["scores"][metric]["score"], scored["score"]);
    }
    let gain = &phrase["scores"]["bleu"]["against_first"];
    assert!(
        gain["p_value"].as_f64().unwrap() < 0.01 && gain["difference"]["interval"][0].as_f64().unwrap() > 0.0,
        "{gain}"
    );
    assert_eq!(
        [&phrase["seen_in_training"]["sources"], &file["seen_in_training"]],
        [&json!(0.2), &Value::Null]
    );

    let table = place.succeeds("evaluate --model lookup phrase --test test.en test.tw").0;
    let bleu = format!("{:.2} [", phrase["scores"]["bleu"]["score"].as_f64().unwrap());
    assert!([&bleu, "against lookup", "20.0%", "0 to 9"].iter().all(|part| table.contains(part)), "{table}");

    // One word to the eye, but too many tokens for one search: a space shows where it was cut.
    place.write("marks", "#".repeat(300));
    let pieces = place.succeeds("translate --model phrase --input marks").0;
    assert_eq!(Vec::from_iter(pieces.split_whitespace().map(str::len)), [200, 100]);

    place.write("phrase/phrase.safetensors", &place.read("again/phrase.safetensors")[..1000]);
    place.fails("evaluate --model phrase --test test.tsv", "phrase.safetensors");
    place.fails("evaluate --hyp valid.tsv --test test.tsv", "it has 10 lines, but the test has 50 pairs");
}

#[test]
fn references_are_merged_and_treated_as_the_models_text_was() {
    let place = Workplace::new();
    place.write("few.tsv", "Da yie!\tGood night!\nDa yie!\tSleep well.\nAkwaaba.\tWelcome.\n");
    place.write("few.hyp", "Sleep well.\nnever read\nWelcome.\n");
    place.succeeds("train --train few.tsv --valid few.tsv --arch lookup --lowercase-words --out model");
    let f1 = |flags: &str| {
        let report = json(&place.succeeds(&format!("evaluate --test few.tsv --json {flags}")).0);
        (
            report["systems"][0]["scores"]["f1"]["score"].as_f64().unwrap().round(),
            report["lowercase_words"] == true,
        )
    };
    assert_eq!(f1("--model model"), (60.0, true));
    assert_eq!(f1("--model model --merge-references"), (100.0, true));

    assert!(matches!(f1("--model model --as-written"), (..20.0, false)));
    assert_eq!(f1("--hyp few.hyp --merge-references"), (100.0, false));
    place.write("few.tsv", "twi\tenglish\nDa yie!\t\nAkwaaba.\tWelcome.\n");
    assert_eq!(f1("--hyp few.hyp"), (100.0, false));
}

#[test]
fn a_sheet_is_made_filled_and_scored_and_nothing_is_overwritten() {
    let place = Workplace::new();
    place.write("test.en", "one\ntwo\nthree\n");
    place.write("test.hyp", "baako\nmmienu\nmmiɛnsa\n");
    let make = "rate sheet --source test.en --hyp test.hyp --key key.json --out";
    place.fails(&format!("{make} test.hyp"), "exists already");
    place.fails(&format!("{make} ./key.json"), "key.json");
    place.succeeds(&format!("{make} sheet.csv"));
    place.fails(&format!("{make} other.csv"), "key.json: this file exists already");

    let sheet = String::from_utf8(place.read("sheet.csv")).unwrap();
    place.write("first.csv", sheet.replace("\"baako\",\"\"", "baako,5").replace("\"\"", "2"));
    place.write(
        "second.csv",
        sheet.replace("\"baako\",\"\"", "baako,5").replace("\"mmienu\",\"\"", "mmienu,2"),
    );
    let results = json(&place.succeeds("rate score --key key.json first.csv second.csv --json").0);
    assert_eq!([&results["mos"][0]["value"], &results["mos_agreement"]], [3.2, 1.0]);
    assert!(place.succeeds("rate score --key key.json first.csv").0.contains("test.hyp   3.00 [2.00, "));
    place.fails("rate score --key key.json first.csv ./first.csv", "given twice");
    place.fails("rate score --key sheet.csv first.csv", "not the key");
}
