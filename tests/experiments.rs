//! `nmt experiment`: its tables, what it does not do twice, and the files that are shipped.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use atumpan_nmt::experiment::{Experiment, Selection, Workshop};
use atumpan_nmt::text::Pair;
use atumpan_nmt::train::{Event, Job};
use atumpan_nmt::{Error, demo};
use atumpan_tensor::Device;

use crate::fixtures::{Workplace, tsv};

const GRID: &str = r#"
[base]
config = "small.toml"
corpus = { train = "train.tsv", valid = "valid.tsv", test = "test.tsv" }
recipe = { run.max_steps = 3, model.layers = 1, data.lowercase_words = true }
decoding.beam = 2
[options]
"=copy|" = { recipe.arch = "lookup" }
network = {}
verse = {}
row = { corpus.by_row = true }
greedy = { decoding.beam = 1 }
bayes = { bayes = true, tune_pairs = 2 }
plain = { cascade = "plain", decoding.posterior.second_beam = 1 }
draft = { cascade = "draft", decoding.beam = 1, corpus.pairs = 4, second.recipe.run.max_steps = 1 }
broken = { recipe.learning = { peak_rate = 1e9, weight_decay = 100 }, recipe.run.max_steps = 30 }
[[tables]]
name = "split"
with = ["=copy|"]
axes = [{ Split = ["verse", "row"] }]
[[tables]]
name = "systems"
axes = [{ System = ["=copy|", "network", "greedy"] }]
against = ["network"]
[[tables]]
name = "posterior"
axes = [{ Form = ["bayes", "plain", "draft"] }]
[[tables]]
name = "overflow"
axes = [{ System = ["broken", "=copy|"] }]
[scales.longer]
base.recipe.run.max_steps = 4
"#;

/// Verses in four versions each, under these names.
fn write_corpus(place: &Workplace, names: [&str; 3], seed: u64) {
    let versions = |Pair { source, target }: &Pair| {
        ["", "and ", "so ", "then "].map(|start| Pair::new(&format!("{start}{source}"), target))
    };
    // Training has the longest, so that no other is translated in pieces.
    let mut verses = demo::corpus(23, seed);
    verses.sort_by_key(|verse| std::cmp::Reverse(verse.source.len()));
    let pairs = Vec::from_iter(verses.iter().flat_map(versions));
    for (name, range) in names.into_iter().zip([0..80, 80..84, 84..92]) {
        fs::create_dir_all(place.path(name).with_file_name("")).unwrap();
        place.write(name, tsv(&pairs[range]));
    }
}

fn workplace() -> Workplace {
    let place = Workplace::new();
    write_corpus(&place, ["train.tsv", "valid.tsv", "test.tsv"], 5);
    place.write("grid.toml", GRID);
    place
}

fn column(place: &Workplace, table: &str, heading: &str) -> Vec<String> {
    let mut table = csv::Reader::from_path(place.path(&format!("out/tables/{table}.csv"))).unwrap();
    let index = table.headers().unwrap().iter().position(|known| known == heading).unwrap();
    table.records().map(|record| record.unwrap()[index].into()).collect()
}

/// Makes the `systems` table. Returns the steps that were taken, and whether it was interrupted at step `pause`.
fn steps_taken(place: &Workplace, scale: Option<&str>, pause: u64) -> (Vec<u64>, bool) {
    let selection =
        Selection { scale: scale.map(Into::into), data: place.path(""), tables: vec!["systems".into()] };
    let experiment = Experiment::read(&place.path("grid.toml"), &selection, &mut |_| {}).unwrap();
    let mut steps = Vec::new();
    let train = &mut |job: Job| {
        let interrupt = job.interrupt.clone();
        job.run(&mut |event| {
            let Event::Step(progress) = event else { return };
            steps.push(progress.steps);
            interrupt.store(progress.steps == pause, Ordering::Relaxed);
        })
    };
    match experiment.run(&mut Workshop {
        out: place.path("out"),
        device: Device::cpu(),
        train,
        note: &mut |_| {},
    }) {
        Err(Error::Interrupted) => (steps, true),
        result => result.map(|_| (steps, false)).unwrap(),
    }
}

#[test]
fn work_is_shared_and_resumed_and_changes_are_noticed() {
    let place = workplace();
    assert_eq!(steps_taken(&place, None, 2), (vec![1, 2], true));
    assert_eq!(column(&place, "systems", "BLEU"), [""; 3]);
    assert_eq!(steps_taken(&place, None, 0), (vec![3], false));
    assert_eq!(column(&place, "systems", "Steps"), ["", "3", "3"]);
    let [bleu, gain] = ["BLEU", "BLEU over network"].map(|heading| column(&place, "systems", heading));
    let number = |cell: &String| cell.parse::<f64>().unwrap();
    assert!(gain[1].is_empty() && number(&gain[0]) > 0.0);
    approx::assert_abs_diff_eq!(number(&gain[0]), number(&bleu[0]) - number(&bleu[1]), epsilon = 0.02);

    let page = place.read("out/tables/systems.md");
    assert_eq!(steps_taken(&place, None, 0).0, [0; 0]);
    assert_eq!(place.read("out/tables/systems.md"), page);
    assert!(String::from_utf8(page).unwrap().contains("\n| =copy\\| | "));
    assert_eq!(column(&place, "systems", "System")[0], " =copy|");

    assert_eq!(steps_taken(&place, Some("longer"), 0).0, [1, 2, 3, 4]);
    place.write("test.tsv", "A dog.\tƆkraman bi.\n");
    assert_eq!(steps_taken(&place, None, 0).0, [0; 0]);
    assert_ne!(column(&place, "systems", "BLEU"), bleu);
    place.write("valid.tsv", "A dog.\tƆkraman bi.\n");
    assert_eq!(steps_taken(&place, None, 0).0, [1, 2, 3]);
}

#[test]
fn the_command_shows_a_leak_trains_what_each_form_needs_and_outlasts_an_overflow() {
    let place = workplace();
    place.fails("experiment grid.toml --out out --threads 1", "overflow (broken): the loss is");
    assert_eq!(column(&place, "split", "Targets seen, %"), ["0.0", "100.0"]);
    assert_eq!(column(&place, "split", "BLEU")[1], "100.00");
    assert_eq!(column(&place, "posterior", "Steps"), ["6", "6", "4"]);
    let bleu = column(&place, "overflow", "BLEU");
    assert!(bleu[0].is_empty() && bleu[1] == column(&place, "split", "BLEU")[0]);
    let listed = place.succeeds("experiment grid.toml --out out --list").0;
    assert_eq!([listed.matches("trained ").count(), listed.matches("to train").count()], [8, 1]);
}

#[test]
fn a_mistake_anywhere_is_named_before_any_work() {
    let place = workplace();
    for (right, wrong, cause) in [
        ("tune_pairs", "tune", "posterior (bayes): unknown field `tune`"),
        ("second.recipe.run.max_steps = 1", "second.recipe.run.max_steps = 0", "max_steps is 0"),
        ("\"plain\", \"draft\"", "\"drafts\"", "there is no option `drafts`"),
        ("name = \"overflow\"", "name = \"../train\"", "cannot be called"),
        ("against = [\"network\"]", "against = [\"row\"]", "on none of its axes"),
        ("verse = {}", "verse = { decoding.mbr = true }", "only a plain beam"),
        ("test.tsv", "none.tsv", "none.tsv: there is no such file"),
        ("with =", "whith =", "grid.toml, line 19"),
    ] {
        place.write("wrong-grid.toml", GRID.replace(right, wrong));
        place.fails("experiment wrong-grid.toml --out out", cause);
    }
    place.fails("experiment grid.toml --out out --scale huge", "no scale `huge` among [`longer`]");
    assert!(!place.path("out").exists());
}

#[test]
fn the_shipped_files_are_whole_at_each_scale() {
    let place = Workplace::new();
    write_corpus(&place, ["bible-en-twi/train.tsv", "bible-en-twi/valid.tsv", "bible-en-twi/test.tsv"], 5);
    write_corpus(&place, ["menyo20k/train.tsv", "menyo20k/dev.tsv", "menyo20k/test.tsv"], 6);
    let models = |name: &str, scale: Option<&str>| {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../experiments").join(name);
        let selection = Selection { scale: scale.map(Into::into), data: place.path(""), tables: Vec::new() };
        Experiment::read(&file, &selection, &mut |_| {}).unwrap().list(&place.path("out")).len()
    };
    // So small a corpus is the same at every size. In full, the grids also share the main Transformer.
    assert_eq!([None, Some("small")].map(|scale| models("twi-paper.toml", scale)), [22, 23]);
    assert_eq!(models("rates.toml", None), 6);
}
