//! `nmt data align`, `check`, `clean` and `split`. The sample sentences are model-written.

use std::collections::HashSet;
use std::fs::File;

use serde_json::{Value, json};

use crate::fixtures::Workplace;
use crate::outside::data;

/// A pair with each fault, below a title.
const MESSY: &str = "Collected sentences\n\nEnglish;Twi\n\
    It is good.;Ɛyɛ.\n\
    It is good.;Ɛy\u{3b5}.\n\
    Cafe\u{301};Kafe\n\
    Go\u{200b} home.;Kɔ\u{a0}fie.\n\
    Yes.;Aane, na ɔkaa asɛm tenten bi a ɛnni awieeɛ kyerɛɛ yɛn nyinaa anadwo no.\n\
    Nothing.;\n\
    - Come!;=Bra\n";
const CLEANED: &str = "It is good.\tƐyɛ.\nCafé\tKafe\nGo home.\tKɔ fie.\n - Come!\t =Bra\n";

fn report(place: &Workplace, arguments: &str) -> Value {
    serde_json::from_str(&place.succeeds(&format!("data {arguments} --json")).0).unwrap()
}

fn text(place: &Workplace, name: &str) -> String {
    String::from_utf8(place.read(name)).unwrap()
}

#[test]
fn check_counts_each_fault_and_says_where() {
    let place = Workplace::new();
    place.write("messy.csv", MESSY);
    let found = report(&place, "check messy.csv");
    assert_eq!(found["pairs"], 6);
    assert_eq!(
        found["source"],
        json!({"words": 12, "vocabulary": 8, "mean_words": 2.0, "median_words": 2, "max_words": 3})
    );
    for (fault, line) in [
        ("look_alikes", 5),
        ("duplicates", 5),
        ("not_nfc", 6),
        ("invisible", 7),
        ("odd_spaces", 7),
        ("odd_length_ratios", 8),
        ("empty_side", 9),
    ] {
        assert_eq!(
            [&found[fault]["pairs"], &found[fault]["first_lines"]],
            [&json!(1), &json!([line])],
            "{fault}"
        );
    }
    assert_eq!(report(&place, "check messy.csv --max-ratio 9")["odd_length_ratios"]["pairs"], 0);
    assert!(place.succeeds("data check messy.csv").0.contains("1  on line 5; 1 × U+03B5"));
}

#[test]
fn clean_mends_and_drops_and_spares_its_input() {
    let place = Workplace::new();
    place.write("messy.csv", MESSY);
    let piped = place.command("data clean -").stdin(File::open(place.path("messy.csv")).unwrap()).output();
    assert_eq!(String::from_utf8(piped.unwrap().stdout).unwrap(), CLEANED);
    for files in ["out.tsv", "out.CSV", "out.jsonl", "out.tsv.gz", "out.en out.tw"] {
        let counts = report(&place, &format!("clean messy.csv --output {files}"));
        assert_eq!([&counts["pairs"], &counts["duplicates"]["pairs"]], [4, 1]);
        assert_eq!(place.succeeds(&format!("data clean {files}")).0, CLEANED, "{files}");
    }
    place.fails("data clean messy.csv --output ./messy.csv", "this is the input file");
    place.fails("data clean pairs.tsv --against messy.csv --output messy.csv", "this is the input file");
    place.fails("data clean messy.csv --output twice twice", "already being written");
    place.fails("data clean messy.csv --against out.tsv", "no pair is left");
    assert_eq!(text(&place, "messy.csv"), MESSY);
}

#[test]
fn a_test_set_is_found_and_kept_out_however_it_is_spelt() {
    let place = Workplace::new();
    let rows =
        [["Good night", "Ó dàárọ̀"], ["thank you", "O ṣeun"], ["Morning!", "E kaaro"], ["Water", "Omi"]];
    place.write(
        "web.jsonl",
        rows.map(|[en, yo]| json!({"eng": en, "yor": yo, "url": "x"}).to_string()).join("\n"),
    );
    place.write("test.tsv", "English\tYoruba\nGood night\tÓ dàárọ̀\nThank you.\tẸ ṣé\n");
    place.write("dev.yo", "Ẹ káàárọ̀\nẸ káàrọ̀\n");
    place.write("dev.en", "Good morning\nGood morning to you\n");
    let arguments = "web.jsonl --columns eng,yor --against test.tsv --against dev.yo dev.en";
    let overlap = &report(&place, &format!("check {arguments}"))["overlap"];
    assert_eq!(overlap, &json!({"pairs": 1, "other_pairs": 1, "sources": 2, "targets": 2}));
    assert_eq!(place.succeeds(&format!("data clean {arguments}")).0, "Water\tOmi\n");
}

#[test]
fn split_keeps_versions_of_a_verse_together_unless_by_row() {
    let place = Workplace::new();
    place
        .write("bible", String::from_iter((0..400).map(|row| format!("version {row}\tverse {}\n", row / 4))));
    let targets = |file: &str| -> HashSet<String> {
        text(&place, file).lines().map(|row| row.split_once('\t').unwrap().1.into()).collect()
    };
    let (printed, _) = place.succeeds("data split bible --out grouped --test 10%");
    assert_eq!(
        printed.lines().map(|line| line.split(' ').nth(1).unwrap()).collect::<Vec<_>>(),
        ["340", "20", "40"]
    );
    assert_eq!(
        ["train", "valid", "test"].map(|set| targets(&format!("grouped/{set}.tsv")).len()),
        [85, 5, 10]
    );

    let (_, logged) = place.succeeds("data split bible --out rows --by-row");
    assert!(
        targets("rows/test.tsv").is_subset(&targets("rows/train.tsv")) && logged.contains("20 their target")
    );

    let first = text(&place, "grouped/test.tsv");
    place.fails("data split bible --out grouped --seed 2", "--overwrite");
    place.fails("data split grouped/test.tsv --out grouped --overwrite", "this is the input file");
    place.fails("data split bible --out other --test 400", "none of the 400");
    place.succeeds("data split bible --out grouped --test 40 --overwrite");
    assert_eq!(text(&place, "grouped/test.tsv"), first);
    place.succeeds("data split bible --out grouped --test 40 --overwrite --seed 2");
    assert_ne!(text(&place, "grouped/test.tsv"), first);
}

#[test]
fn align_follows_missing_and_merged_verses() {
    let place = Workplace::new();
    place.write("old", "¶ a1\na2\na3\na4\na5\na6 a7\n<range>\na8\n");
    place.write("new", "b1\nb2\n\nb4\n\nb6\nb7\nb8\n");
    place.write("twi", "t1\nt2 t3\n<range>\n\nt5\nt6\nt7\nt8\n");
    let (printed, logged) = place.succeeds("data align --source old new --target twi");
    let expected = "a1\tt1\nb1\tt1\na2 a3\tt2 t3\na5\tt5\na6 a7\tt6 t7\nb6 b7\tt6 t7\na8\tt8\nb8\tt8\n";
    assert_eq!(printed, expected);
    assert!(logged.contains("new: 3 pairs; 3 verses are on one side only"), "{logged}");
    place.write("short", "c1\nc2\n");
    place.fails("data align --source old short --target twi", "twi has 8 lines but short has 2");
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn menyo_has_look_alikes_and_a_leak_and_cleaning_removes_both() {
    let place = Workplace::new();
    for name in ["train.tsv", "test.tsv"] {
        std::fs::copy(data("menyo20k").join(name), place.path(name)).unwrap();
    }
    let before = report(&place, "check test.tsv --against train.tsv");
    assert_eq!([&before["pairs"], &before["overlap"]["pairs"]], [6633, 21]);
    assert!(before["look_alikes"]["characters"]["U+0329"].as_u64().unwrap() > 1600);

    assert_eq!(report(&place, "check train.tsv --against test.tsv")["overlap"]["other_pairs"], 21);

    let kept = &report(&place, "clean train.tsv --against test.tsv --output clean.tsv")["pairs"];
    let after = report(&place, "check clean.tsv --against test.tsv");
    assert_eq!(&after["pairs"], kept);
    for fault in ["not_nfc", "invisible", "look_alikes", "odd_spaces", "duplicates", "overlapping"] {
        assert_eq!(after[fault]["pairs"], 0, "{fault}");
    }
}
