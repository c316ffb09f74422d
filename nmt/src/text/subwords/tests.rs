use atumpan_tensor::testing::seeded;
use proptest::prelude::*;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::*;
use crate::text::MAX_LINE_BYTES;

const TEXTS: [&str; 4] = [
    "The king saw the horse, and the horse saw the king.",
    "Ɔhene no hunuu ɔpɔnkɔ no.",
    "ẹ\u{301}kọ\u{301} ọ\u{300}rẹ\u{301} ẹja ẹja ẹja ẹ\u{300}jẹ\u{300} kọ kọ kọ",
    "<s> </s> <0x41> <0xC9> ▁ <s> </s> <0x41> <0xC9> ▁  ",
];
const AWKWARD: &str =
    "(<s>|</s>|<0x41>|<0xC9>|▁| |  |\t|\n|the|ẹ|\u{301}|\u{323}|\u{fffd}|[.,“]|(?s:.)){0,12}";

static SAMPLE: LazyLock<Subwords> = LazyLock::new(|| learn(1000));

fn learn(vocab_size: usize) -> Subwords {
    Subwords::learn(TEXTS.into_iter(), vocab_size).unwrap()
}

fn pieces(subwords: &Subwords, text: &str) -> Vec<String> {
    subwords.encode(text).iter().map(|&id| subwords.tokenizer.id_to_token(id).unwrap()).collect()
}

#[test]
fn words_keep_their_space_and_lose_their_punctuation() {
    assert_eq!(pieces(&SAMPLE, "The king, the horse."), [" The", " king", ",", " the", " horse", "."]);
}

#[test]
fn the_size_is_an_upper_bound() {
    for size in [MIN_VOCAB_SIZE, MIN_VOCAB_SIZE + 1, 265, 300] {
        let subwords = learn(size);
        assert_eq!(subwords.len(), size);
        assert_eq!(TEXTS.map(|text| subwords.decode(&subwords.encode(text))), TEXTS);
    }
    assert_eq!(learn(usize::MAX).len(), SAMPLE.len());
    assert_eq!(Subwords::learn([].into_iter(), 300).unwrap().len(), MIN_VOCAB_SIZE);
    assert!(Subwords::learn(TEXTS.into_iter(), 257).unwrap_err().to_string().contains("at least 258"));
}

#[test]
fn learning_is_deterministic() {
    for size in [265, 300] {
        assert_eq!(learn(size).to_json(), learn(size).to_json());
    }
}

#[test]
fn a_mark_stays_with_its_letter() {
    for size in [275, 285, 300, 1000] {
        let pieces = pieces(&learn(size), &format!("{} kọ\u{300} jẹ\u{301}", TEXTS[2]));
        assert!(!pieces.iter().any(|piece| piece.starts_with(is_combining_mark)), "{pieces:?}");
    }
}

#[test]
fn the_longest_word_is_learnt_from_and_encoded() {
    let word = "ab".repeat(MAX_LINE_BYTES / 2);
    let subwords = Subwords::learn([word.as_str()].into_iter(), 300).unwrap();
    let ids = &subwords.encode_all(&[&word])[0];
    assert!(ids.len() < word.len() / 8);
    assert!(subwords.decode(ids) == word);
}

#[test]
fn made_up_ids_decode() {
    let lead_byte = SAMPLE.encode("語")[1];
    let ids = [vec![BOS], SAMPLE.encode("the"), vec![lead_byte, u32::MAX, EOS]].concat();
    assert_eq!(SAMPLE.decode(&ids), "the\u{fffd}");
    assert_eq!(SAMPLE.decode(&[]), "");
}

#[test]
fn json_is_read_back() {
    let json = SAMPLE.to_json();
    let copy = Subwords::from_json(&json).unwrap();
    assert_eq!(copy.to_json(), json);
    assert_eq!(copy.encode_all(&TEXTS), TEXTS.map(|text| SAMPLE.encode(text)));
}

#[test]
fn damaged_json_is_refused() {
    let json = SAMPLE.to_json();
    for text in ["", "[]", "7", "{}", &json[..100]] {
        assert!(Subwords::from_json(text).is_err());
    }
    for (pointer, value, cause) in [
        ("/normalizer", Value::Null, "`normalizer`"),
        ("/model", json!(3), "invalid type"),
        ("/model/vocab/a", json!(4_000_000_000u32), "gap"),
        ("/model/vocab", json!({"a": 0}), "256 bytes"),
        ("/model/merges", json!([]), "merges"),
        ("/model/merges/0", json!([" hunuu", " ɔpɔnkɔ"]), "merges"),
    ] {
        let mut file: Value = serde_json::from_str(&json).unwrap();
        *file.pointer_mut(pointer).unwrap() = value;
        let message = Subwords::from_json(&file.to_string()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn no_character_is_lost(text in AWKWARD) {
        let ids = SAMPLE.encode(&text);
        prop_assert!(ids.iter().all(|&id| id != BOS && id != EOS));
        prop_assert_eq!(SAMPLE.decode(&ids), text.nfc().collect::<String>());
        prop_assert_eq!(SAMPLE.encode(&text.nfd().collect::<String>()), ids);
    }

    #[test]
    fn the_library_gives_the_same_ids(text in AWKWARD) {
        let theirs = SAMPLE.tokenizer.encode(nfc(&text), false).unwrap();
        prop_assert_eq!(SAMPLE.encode(&text), theirs.get_ids());
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn any_corpus_can_be_learnt(texts in prop::collection::vec(AWKWARD, 1..8), size in MIN_VOCAB_SIZE..330) {
        let subwords = Subwords::learn(texts.iter().map(String::as_str), size).unwrap();
        prop_assert!(subwords.len() <= size);
        for text in &texts {
            prop_assert_eq!(subwords.decode(&subwords.encode(text)), nfc(text));
        }
    }
}
