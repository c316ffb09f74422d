//! The command through real `cust` calls: `cuda/stand-in/run cargo test -p atumpan-nmt --features cuda stand_in`.

use std::collections::HashMap;
use std::process::Output;

use approx::assert_abs_diff_eq;
use atumpan_cuda::Card;
use rayon::prelude::*;
use serde_json::Value;

use super::LINES;
use crate::fixtures::Workplace;

const TOY_RECIPE: &str = "model = { layers = 1, width = 16, heads = 1, feed_forward = 16 }
data = { vocab_size = 280, batch = { sentences = 4 } }
learning = { warmup_steps = 5 }
run = { valid_pairs = 1 }";

fn workplace() -> Workplace {
    let place = Workplace::new();
    place.write("toy.toml", TOY_RECIPE);
    place.write("input", LINES.join("\n"));
    place
}

/// Runs `nmt` with one `ATUMPAN_STAND_IN_*` variable. Returns its log too.
fn posing(place: &Workplace, (name, value): (&str, &str), arguments: &str) -> (Output, String) {
    let mut command = place.command(arguments);
    command
        .env(format!("ATUMPAN_STAND_IN_{name}"), value)
        .env("ATUMPAN_STAND_IN_REPORT", place.path("report"));
    let output = command.output().unwrap();
    let logged = String::from_utf8_lossy(&output.stderr).into();
    (output, logged)
}

/// The JSON lines that a successful `nmt` prints on that card, and what the driver counted.
fn on_card(place: &Workplace, architecture: u32, arguments: &str) -> (Vec<Value>, HashMap<String, u64>) {
    let (output, logged) = posing(place, ("CARD", &format!("sm_{architecture}")), arguments);
    assert!(output.status.success(), "sm_{architecture}: {logged}");
    let report = String::from_utf8(place.read("report")).unwrap();
    let counts = report.lines().flat_map(|line| line.split_once(' '));
    (
        objects(&String::from_utf8_lossy(&output.stdout)),
        counts.map(|(name, count)| (name.into(), count.parse().unwrap())).collect(),
    )
}

fn objects(printed: &str) -> Vec<Value> {
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn each_card_trains_and_decodes_with_graphs_as_the_cpu_does() {
    const TRAIN: &str = "train --train pairs.tsv --config toy.toml --out model --max-steps 12 --json";
    const TRANSLATE: &str = "translate --input input --beam 3 --json --model";
    let on_cpu = workplace();
    let [trained, own, translated] = [TRAIN, &format!("{TRANSLATE} model"), &format!("{TRANSLATE} TRAINED")]
        .map(|arguments| objects(&on_cpu.succeeds(&format!("{arguments} --device cpu --precision f32")).0));

    Card::ARCHITECTURES.into_par_iter().for_each(|architecture| {
        let (place, tolerance) = (workplace(), if architecture < 80 { 1e-3 } else { 0.03 });
        let (summary, counts) = on_card(&place, architecture, TRAIN);
        assert!(counts["graph_launches"] > 12 && counts["leaks"] == 0, "{counts:?}");
        assert_abs_diff_eq!(number(&summary[0]["loss"]), number(&trained[0]["loss"]), epsilon = tolerance);

        // Twelve steps leave choices so close that bf16 may swap them, so there only the scores must agree.
        for (model, expected) in [("model", &own), ("TRAINED", &translated)] {
            let (found, counts) = on_card(&place, architecture, &format!("{TRANSLATE} {model}"));
            assert!(counts["graph_launches"] > 0 && found.len() == LINES.len());
            for (found, expected) in found.iter().zip(expected) {
                let [found, expected] = [found, expected].map(|line| &line["hypotheses"][0]);
                assert_abs_diff_eq!(number(&found["score"]), number(&expected["score"]), epsilon = tolerance);
                assert!(found["text"] == expected["text"] || (model == "model" && architecture >= 80));
            }
        }
    });
}

#[test]
fn two_hundred_differing_batches_need_at_most_8_captures() {
    let place = workplace();
    // 200 pairs of 2 to 450 tokens, each a batch. Validation and the report each record one search.
    let pairs =
        (1..=200).map(|number: usize| format!("{}\tn{number}\n", "x".repeat(1 + number.pow(4) / 3_600_000)));
    place.write("pairs.tsv", pairs.collect::<String>());
    place.write("valid.tsv", "x\tn\n");
    place.write(
        "toy.toml",
        TOY_RECIPE.replace("280", "258, max_length = 512").replace("sentences = 4", "sentences = 1"),
    );
    let (_, counts) = on_card(
        &place,
        90,
        "train --train pairs.tsv --valid valid.tsv --config toy.toml --out model --max-steps 200",
    );
    assert!((4..=8).contains(&(counts["captures"] - 2)) && counts["graph_launches"] > 380, "{counts:?}");
}

#[test]
fn auto_passes_over_an_unusable_gpu_and_cuda_says_what_to_do() {
    let place = workplace();
    for (fault, cause) in
        [(("CARD", "none"), "no CUDA device"), (("DRIVER", "9.0"), "update the NVIDIA driver")]
    {
        let (output, logged) = posing(&place, fault, "translate --model TRAINED --input input");
        assert!(
            output.status.success() && logged.contains("on the CPU") && logged.contains(cause),
            "{logged}"
        );
        let (output, logged) = posing(&place, fault, "translate --model TRAINED --input input --device cuda");
        assert!(output.status.code() == Some(1) && logged.contains(cause), "{logged}");
    }
    for (fault, flags, cause) in [
        (("MEMORY_MIB", "16"), "--preset small", "out of GPU memory"),
        (("CARD", "sm_86"), "--preset small --gpu-memory-fraction 0.001", "--gpu-memory-fraction"),
        (("REJECT", "adam"), "", "rejects kernel adam"),
    ] {
        let arguments =
            format!("train --train pairs.tsv --config toy.toml --out model --max-steps 1 {flags}");
        let (output, logged) = posing(&place, fault, arguments.trim_end());
        assert!(output.status.code() == Some(1) && logged.contains(cause), "{logged}");
    }
}
