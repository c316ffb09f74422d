//! Reading, subwords and the demo's words, against real corpora and Python's `tokenizers`.

use std::collections::HashSet;

use atumpan_nmt::demo;
use atumpan_nmt::text::{Corpus, Pair, Subwords, hold_out, nfc, overlap};
use unicode_normalization::char::is_combining_mark;

use crate::outside::{data, python};

fn read(names: &[&str]) -> Corpus {
    Corpus::read(&names.iter().map(|name| data(name)).collect::<Vec<_>>(), None).unwrap()
}

fn sides(pairs: &[Pair]) -> Vec<&str> {
    pairs.iter().flat_map(|pair| [pair.source.as_str(), &pair.target]).collect()
}

fn menyo(part: &str) -> Corpus {
    read(&[&format!("menyo20k/{part}.tsv")])
}

fn menyo_subwords() -> Subwords {
    Subwords::learn(sides(&menyo("train").pairs).into_iter(), 4000).unwrap()
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn menyo_loses_its_header_and_its_quoting() {
    let [train, dev, test] = ["train", "dev", "test"].map(menyo);
    // The counts of sentences that open with a quote are those of Python's `csv`.
    for (corpus, count, quotations) in [(&train, 10_070, 238), (&dev, 3_397, 301), (&test, 6_633, 600)] {
        assert_eq!(corpus.pairs.len(), count);
        assert!(corpus.notes.iter().any(|note| note.contains("line 1 is a header")));
        assert_eq!(sides(&corpus.pairs).iter().filter(|side| side.starts_with('"')).count(), quotations);
    }
    assert_eq!(dev.pairs.iter().filter(|pair| pair.source.contains('\t')).count(), 1);
    assert_eq!(overlap(&train.pairs, &test.pairs), 21);
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn multi30k_is_read_whole() {
    for (part, count) in [("train", 29_000), ("val", 1_014), ("test_2016_flickr", 1_000)] {
        for form in ["", ".lc.norm.tok"] {
            let [english, german] =
                ["en", "de"].map(|language| format!("multi30k/{part}{form}.{language}.gz"));
            let corpus = read(&[&english, &german]);
            assert_eq!((corpus.pairs.len(), corpus.notes.len()), (count, 0));
        }
    }
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn the_bible_is_read_whole_and_held_out_by_verse() {
    let [train, valid, test] =
        ["train", "valid", "test"].map(|part| read(&[&format!("bible-en-twi/{part}.tsv.gz")]));
    assert_eq!([&train, &valid, &test].map(|corpus| corpus.pairs.len()), [119_330, 2_000, 3_000]);
    assert!(train.notes.is_empty());

    let (train, held) = hold_out(train.pairs, 1000, 1).unwrap();
    assert!((990..=1000).contains(&held.len()));
    let seen: HashSet<&str> = sides(&train).into_iter().collect();
    assert!(sides(&held).iter().all(|side| !seen.contains(side)));
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn yoruba_survives_subwords_with_its_marks_in_place() {
    let subwords = menyo_subwords();
    assert_eq!(subwords.len(), 4000);
    assert!(subwords.to_json() == menyo_subwords().to_json());

    let test = menyo("test").pairs;
    let texts = sides(&test);
    for (text, ids) in texts.iter().zip(subwords.encode_all(&texts)) {
        assert_eq!(subwords.decode(&ids), *text);
    }
    let used: HashSet<u32> =
        subwords.encode_all(&sides(&menyo("train").pairs)).into_iter().flatten().collect();
    // Two copies, because decoding drops the space that a stray mark may stand on.
    let splits_a_letter = |&&id: &&u32| {
        let once = subwords.decode(&[id]);
        once.starts_with(is_combining_mark) && !subwords.decode(&[id, id]).contains(' ')
    };
    assert_eq!(used.iter().filter(splits_a_letter).count(), 0);
}

#[test]
#[ignore = "needs ATUMPAN_DATA and ATUMPAN_PYTHON"]
fn python_gives_the_same_ids_and_text() {
    let subwords = menyo_subwords();
    let dev = menyo("dev").pairs;
    let mut texts = sides(&dev);
    texts.extend([
        "",
        " ",
        "  a  b ",
        "▁a▁",
        "<s>a</s>",
        "<0x41><0xC9>",
        "語😀\0\t\r\n",
        "e\u{301}\u{323}!\u{301}",
    ]);
    texts.push("a!b\"c#d$e%f&g'h(i)j*k+l,m-n.o/p:q;r<s=t>u?v@w[x\\y]z^a_b`c{d|e}f~g");

    let folder = tempfile::tempdir().unwrap();
    let (tokenizer, input) = (folder.path().join("tokenizer.json"), folder.path().join("texts.json"));
    std::fs::write(&tokenizer, subwords.to_json()).unwrap();
    std::fs::write(&input, serde_json::to_string(&texts).unwrap()).unwrap();
    let theirs = python("open_tokenizer.py", &[&tokenizer, &input]);

    assert_eq!(theirs["size"], subwords.len());
    for (index, text) in texts.iter().enumerate() {
        assert_eq!(theirs["ids"][index], serde_json::json!(subwords.encode(text)), "{text:?}");
        assert_eq!(theirs["texts"][index], *nfc(text));
    }
}

#[test]
#[ignore = "needs ATUMPAN_DATA"]
fn every_twi_word_of_the_demo_is_in_the_bible() {
    let twi_words = |pairs: &[Pair]| -> HashSet<String> {
        let words = pairs.iter().flat_map(|pair| pair.target.split(|c: char| !c.is_alphabetic()));
        words.map(str::to_lowercase).collect()
    };
    let bible = twi_words(&read(&["bible-en-twi/train.tsv.gz"]).pairs);
    let demo = twi_words(&demo::corpus(10_000, 0));
    assert!(demo.len() > 80);
    assert_eq!(demo.difference(&bible).collect::<Vec<_>>(), Vec::<&String>::new());
}
