//! The `nmt` command, as users run it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use approx::assert_abs_diff_eq;
use serde_json::Value;

use crate::fixtures::{TRAINED, Workplace};
use crate::outside::data;

const TRAIN: &str = "train --train pairs.tsv --config small.toml --out model";

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn the_demo_learns_its_grammar_and_its_model_translates_and_scores() {
    let place = Workplace::new();
    let (printed, logged) = place.succeeds("demo --out demo");
    assert!(printed.contains("unseen sentences") && logged.contains("model-written"));
    let test = String::from_utf8(place.read("demo/demo-test.tsv")).unwrap();
    let (sources, references): (Vec<_>, Vec<_>) = test.lines().flat_map(|row| row.split_once('\t')).unzip();
    place.write("en", sources.join("\n"));
    place.write("tw", references.join("\n"));
    place.succeeds("translate --model demo --input en --output hypotheses");
    let scores = json(&place.succeeds("score --hyp hypotheses --ref tw --json").0);
    for metric in ["bleu", "chrf", "chrf++", "ter"] {
        assert_abs_diff_eq!(
            scores[metric]["score"].as_f64().unwrap(),
            if metric == "ter" { 0.0 } else { 100.0 },
            epsilon = 5.0
        );
        assert!(scores[metric]["signature"].as_str().unwrap().contains("nrefs:1"));
    }
    place.fails("demo --out demo", "pass --overwrite");
}

#[test]
fn training_reports_in_json_and_resumes_with_its_own_settings() {
    let place = Workplace::new();
    let (printed, logged) = place.succeeds(&format!("{TRAIN} --max-steps 3 --json"));
    assert!(logged.contains("held out"));
    let summary = json(&printed);
    assert_eq!(summary["steps"], 3);
    for key in ["parameters", "tokens", "tokens_per_second", "loss"] {
        assert!(summary[key].as_f64().unwrap() > 0.0, "{key}");
    }
    let (printed, _) =
        place.succeeds("train --train pairs.tsv --out model --resume --max-minutes 0.01 --json");
    assert_eq!(json(&printed)["stopped_by"], "max_minutes");
    assert_eq!(json(&printed)["parameters"], summary["parameters"]);
}

#[test]
fn two_files_reversed_train_the_model_of_one_tsv() {
    let place = Workplace::new();
    let text = String::from_utf8(place.read("pairs.tsv")).unwrap();
    let (english, twi): (Vec<_>, Vec<_>) = text.lines().flat_map(|row| row.split_once('\t')).unzip();
    place.write("en", english.join("\r\n").replace("the ", "the\u{a0}"));
    place.write("tw", format!("\u{feff}{}\n", twi.join("\n")));
    place.succeeds(&format!("{TRAIN} --max-steps 2"));
    place.succeeds("train --train tw en --reverse --config small.toml --out other --max-steps 2");
    assert!(place.read("model/model.safetensors") == place.read("other/model.safetensors"));
}

#[test]
fn every_device_gives_the_same_loss() {
    let place = Workplace::new();
    let loss = |flags| {
        let (printed, _) = place.succeeds(&format!("{TRAIN} --overwrite --max-steps 2 --json {flags}"));
        json(&printed)["loss"].as_f64().unwrap()
    };
    let expected = loss("--device reference");
    assert_abs_diff_eq!(loss("--precision f32 --threads 1"), expected, epsilon = 1e-4);
    assert_abs_diff_eq!(loss("--precision f32 --unfused"), expected, epsilon = 1e-4);
    assert_abs_diff_eq!(loss("--precision bf16"), expected, epsilon = 0.02);
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_a_checkpoint_that_resumes() {
    let place = Workplace::new();
    place.write("often.toml", format!("{}validate_every = 5\npatience = 0", crate::fixtures::SMALL_RECIPE));
    let mut command = place.command("train --train pairs.tsv --config often.toml --out model --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().starts_with("validation at")));
    place.fails(&format!("{TRAIN} --overwrite"), "another run is training");
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    drop(log);

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    let steps = json(&String::from_utf8(output.stdout).unwrap())["steps"].as_u64().unwrap();
    let (_, logged) =
        place.succeeds(&format!("train --train pairs.tsv --out model --resume --max-steps {}", steps + 1));
    assert!(logged.contains(&format!("resuming after step {steps}\n")), "{logged}");
}

#[test]
fn each_input_line_gets_one_output_line() {
    let place = Workplace::new();
    place.write("input", "\nThe child sees a dog.\r\n \nThe dog\u{2028}sees\ra child.\n\nNo newline");
    let (printed, _) = place.succeeds("translate --model TRAINED --input input");
    let blanks: Vec<_> = printed.lines().map(str::is_empty).collect();
    assert_eq!(blanks, [true, false, true, false, true, false]);

    let (objects, _) = place.succeeds("translate --model TRAINED --input input --n-best 3 --json");
    assert_eq!(objects.lines().count(), 6);
    for (object, text) in objects.lines().map(json).zip(printed.lines()) {
        assert_eq!(object["hypotheses"][0]["text"], text);
        assert!(object["hypotheses"][0]["score"].as_f64().unwrap() <= 0.0);
    }
    assert_eq!(place.succeeds("translate --model TRAINED").0, "");
}

#[test]
fn no_break_spaces_translate_as_spaces() {
    let place = Workplace::new();
    place.write("input", "The child sees a dog.\nThe\u{a0}child\u{202f}sees a dog.\n");
    let (printed, _) = place.succeeds("translate --model TRAINED --input input");
    assert_eq!(printed.lines().next(), printed.lines().nth(1));
}

#[test]
fn a_typed_line_is_answered_at_once() {
    let place = Workplace::new();
    let mut command = place.command("translate --model TRAINED");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "The child sees a dog.").unwrap();
    let answer = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert!(!answer.unwrap().unwrap().is_empty() && child.wait().unwrap().success());
}

#[test]
fn bad_input_is_named_and_nothing_is_lost() {
    let place = Workplace::new();
    place.write("three", "a\nb\nc\n");
    place.write("two", "a\nb\n");
    place.write("latin1", b"a\tb\ncaf\xe9\tb\n");
    place.write("typo.toml", "[model]\nlayers = 1\nwidht = 8\n");
    place.write("heads.toml", "[model]\nheads = 3\n");
    for (arguments, cause) in [
        ("train --train absent --out model", "absent: "),
        ("train --train latin1 --out model", "latin1, line 2"),
        ("train --train three two --out model", "two"),
        (
            "train --train pairs.tsv --out model --config typo.toml",
            "typo.toml, line 3: unknown field `widht`",
        ),
        ("train --train pairs.tsv --out model --config heads.toml", "does not divide"),
        ("train --train pairs.tsv --out model --config nonesuch", "the built-in recipes are"),
        ("train --train pairs.tsv --out model --vocab-size 10", "vocab_size is 10"),
        ("train --train pairs.tsv --out model --batch-tokens 0", "tokens is 0"),
        ("train --train pairs.tsv --out model --max-minutes NaN", "max_minutes is NaN"),
        ("train --train pairs.tsv --out two", "cannot write a model here"),
        ("translate --model absent", "not a model folder"),
        ("translate --model TRAINED --beam 0", "the beam is 0"),
        ("translate --model TRAINED --beam 2 --n-best 3", "n-best"),
        ("translate --model TRAINED --input latin1 --output two", "latin1, line 2"),
        ("translate --model TRAINED --input two --output ./two", "this is the input file"),
        ("score --hyp three --ref three two", "two: it has 2 lines, but three has 3"),
        ("score --hyp two --ref two --metrics meteor", "meteor"),
    ] {
        place.fails(arguments, cause);
    }
    assert_eq!(place.read("two"), b"a\nb\n");
}

#[test]
fn a_damaged_model_folder_is_refused() {
    let place = Workplace::new();
    fs::create_dir(place.path("model")).unwrap();
    let original = |name| fs::read(TRAINED.join(name)).unwrap();
    let edited = |name, old, new| String::from_utf8(original(name)).unwrap().replace(old, new).into_bytes();
    for (name, damaged, cause) in [
        ("config.json", edited("config.json", "version\": 1", "version\": 2"), "the format is version 2"),
        (
            "config.json",
            edited("config.json", "\"layers\": 2", "\"layers\": 3"),
            "config.json: this is not what",
        ),
        ("tokenizer.json", b"{}".to_vec(), "tokenizer.json: "),
        ("model.safetensors", original("model.safetensors")[..9000].to_vec(), "not a whole safetensors file"),
    ] {
        for name in ["config.json", "tokenizer.json", "model.safetensors"] {
            place.write(&format!("model/{name}"), original(name));
        }
        place.write(&format!("model/{name}"), damaged);
        place.fails("translate --model model", cause);
    }
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn real_corpora_train_as_they_are() {
    let place = Workplace::new();
    let corpora: [&[&str]; 3] = [
        &["menyo20k/train.tsv"],
        &["multi30k/train.en.gz", "multi30k/train.de.gz"],
        &["bible-en-twi/train.tsv.gz"],
    ];
    for files in corpora {
        let mut command = place.command("train --out model --overwrite --max-steps 2 --json --train");
        let output = command.args(files.iter().map(|file| data(file))).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(json(&String::from_utf8(output.stdout).unwrap())["steps"], 2);
    }
}
