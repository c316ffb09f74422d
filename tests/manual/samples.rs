//! Small files under the names that the manual's commands use.

use std::fs;

use atumpan_nmt::demo;
use atumpan_nmt::text::Pair;

use super::page::Page;
use crate::fixtures::{TRAINED, Workplace, tsv};
use crate::pretrained::checkpoints::Checkpoint;

const TRAINING_SETS: [&str; 5] =
    ["pairs.tsv", "train.tsv", "more.tsv", "bible-en-twi/train.tsv", "menyo20k/train.tsv"];
const TEST_SETS: [&str; 6] = [
    "valid.tsv",
    "test.tsv",
    "bible-en-twi/valid.tsv",
    "bible-en-twi/test.tsv",
    "menyo20k/dev.tsv",
    "menyo20k/test.tsv",
];

/// A folder with all that a page may read without having made it.
pub fn workplace(page: &Page) -> Workplace {
    let (place, pairs) = (Workplace::new(), demo::corpus(44, 5));
    let (train, test) = pairs.split_at(40);
    let lines = |pairs: &[Pair], line: fn(&Pair) -> String| {
        String::from_iter(pairs.iter().map(|pair| line(pair) + "\n"))
    };
    let [sources, targets] = [|pair: &Pair| pair.source.clone(), |pair: &Pair| pair.target.clone()];
    let json = |pair: &Pair| serde_json::json!({"eng": pair.source, "yor": pair.target}).to_string();
    for (names, contents) in [
        (&TRAINING_SETS[..], tsv(train)),
        (&TEST_SETS, tsv(test)),
        (&["test.en"], lines(test, sources)),
        (&["test.tw", "test.hyp"], lines(test, targets)),
        (&["eng-eng-asv.txt", "eng-engwebp.txt"], lines(train, sources)),
        (&["twi-twiasante.txt"], lines(train, targets)),
        (&["web.jsonl"], lines(&pairs, json)),
    ] {
        for name in names {
            fs::create_dir_all(place.path(name).parent().unwrap()).unwrap();
            place.write(name, &contents);
        }
    }

    // A recipe on the page is a file if its first line names one.
    for recipe in page.blocks_in(&["toml"]) {
        super::captured(r"\A# (\S+\.toml)", recipe).into_iter().for_each(|name| place.write(name, recipe));
    }
    if !page.text.contains("--out my-model") {
        fs::create_dir(place.path("my-model")).unwrap();
        for file in fs::read_dir(&*TRAINED).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), place.path("my-model").join(file.file_name())).unwrap();
        }
    }
    // A folder takes the place of the hub's model of the same name.
    for name in ["t5-small", "t5-base"] {
        Checkpoint::t5(false).save(&place.path("google-t5").join(name));
    }
    for name in ["bert-base-cased", "bert-base-uncased"] {
        Checkpoint::bert().save(&place.path("google-bert").join(name));
    }
    place
}
