//! CSV, JSON Lines, and what stands above a table.

use super::*;

#[test]
fn every_way_of_saving_a_table_gives_the_same_pairs() {
    for text in [
        "\"a, a\",A\nb,B\nc,C",
        "English,Twi\r\n\"a, a\",A\r\nb,B\r\nc,C\r\n,\r\n",
        "English, Twi\n\"a, a\", \"A\"\nb, B\n\nc, C\n",
        "English;Twi;\na, a;A;\nb;B;\nc;C;\n",
        "sep=;\nEnglish;Twi\na, a;A\nb;B\nc;C\n",
        "English,Twi\r\"a, a\",A\rb,B\rc,C",
        "English,Twi\n\"a,\na\",A\n\"b\",B\nc,C\n",
        "English\tTwi\n\"a,\r\na\"\tA\nb\tB\nc\tC\n",
        "My corpus\nEnglish,Kusaal\n\"a, a\",A\nb,B\nc,C\n",
        "My corpus\n\na, a\tA\nb\tB\nc\tC\n",
        "Proverbs, 2024, draft\n\nEnglish,Twi\n\"a, a\",A\nb,B\nc,C\n",
        "Language;Twi\nBy;Ama\n;\nEnglish;Twi\na, a;A\nb;B\nc;C\n",
    ] {
        assert_eq!(pairs(&[text], ""), ["a, a|A", "b|B", "c|C"], "{text}");
    }
    assert_eq!(pairs(&["Made by,Ama\nid,Left,Right\n1,a,A\n"], "left,right"), ["a|A"]);
}

#[test]
fn quotes_show_which_mark_parts_the_columns() {
    assert_eq!(pairs(&["\"a, a\";\"A\""], ""), ["a, a|A"]);
}

#[test]
fn a_doubt_names_the_flag_that_settles_it() {
    let layout = Layout::default;
    for (text, flag, layout, expected) in [
        ("a,b;A\n", "--format semicolons", Layout { format: Some(Format::Semicolons), ..layout() }, "a,b|A"),
        ("Title\na\tA\n", "--skip-lines 1", Layout { skip_lines: 1, ..layout() }, "a|A"),
        ("x,y\nen,tw\na,A\n", "--skip-lines 1", Layout { skip_lines: 1, ..layout() }, "a|A"),
        ("x,y\nen,tw\n", "--header no", Layout { header: Some(false), ..layout() }, "x|y en|tw"),
        ("\"a,A\nb\",B\n", "--quotes text", Layout { quotes: Some(Quotes::Text), ..layout() }, "\"a|A b\"|B"),
        ("\"a,A\nb\",B\n", "--quotes csv", Layout { quotes: Some(Quotes::Csv), ..layout() }, "a,A b|B"),
    ] {
        assert_refused(&[text], "", &["0.txt", flag]);
        assert_eq!(joined(read_as(&[text], layout)).join(" "), expected);
    }
    assert_eq!(
        joined(read_as(&["Kusaal,Frafra\na,A\n"], Layout { header: Some(true), ..layout() })),
        ["a|A"]
    );
}

#[test]
fn one_side_of_a_corpus_is_not_taken_for_a_table() {
    assert_refused(&["Yes, sir.\nGo home.\nWell, then.\n"], "", &["line 2", "two aligned files"]);
    let prose = "Yes, sir.\nGo home.\nWell, well, well.\n".repeat(50);
    assert_refused(&[&prose], "", &["one side of a corpus"]);
}

#[test]
fn columns_that_were_saved_one_at_a_time_lose_their_quoting() {
    assert_eq!(pairs(&["English\n\"a, a\"\nb\n", "Twi\nA\n\"\"\"B\"\"\"\n"], ""), ["a, a|A", "b|\"B\""]);
    assert_eq!(pairs(&["\"Go.\"\nb, b\n", "A\nB\n"], ""), ["\"Go.\"|A", "b, b|B"]);
}

#[test]
fn json_lines_are_read_by_their_keys() {
    for line in [
        r#"{"id": "7", "translation": {"en": "a", "yo": "\u1eb9"}}"#,
        r#"{"translation": {"yo": "ẹ", "en": "a"}}"#,
        r#"{"akan": "ẹ", "english": " a\n", "id": 7}"#,
        r#"{"translation": "ẹ", "text": "a"}"#,
        r#"{"src_yo": "a", "tgt_en": "ẹ"}"#,
    ] {
        assert_eq!(pairs(&[&format!("{line}\n\n{line}")], ""), ["a|ẹ", "a|ẹ"], "{line}");
    }
    let gaps = "{\"en\": \"a\"}\n{\"en\": null, \"yo\": \"B\"}\n{\"en\": \"c\", \"yo\": 3}";
    assert_eq!(pairs(&[gaps], "YO,en"), ["3|c"]);
    assert_eq!(read(&[gaps], "").unwrap().incomplete, [1, 2]);
}

#[test]
fn json_that_is_not_a_corpus_is_named() {
    let good = r#"{"en": "a", "yo": "A"}"#;
    assert_refused(&[r#"{"fr": "a", "wo": "A"}"#], "", &["1 `fr`, 2 `wo`", "--columns"]);
    assert_refused(&[r#"{"en": "a", "yo": "A", "url": "x"}"#], "", &["more than two", "--columns"]);
    assert_refused(&[&format!("{good}\n{{\"en\": \"b\",")], "", &["line 2", "JSON object"]);
    assert_refused(&[&format!("{good}\n{{\"en\": [\"b\"]}}")], "", &["line 2", "`en` is not text"]);
    assert_refused(&[&format!("[\n  {good}\n]")], "", &["JSON array", "jq"]);
}

#[test]
fn written_text_is_one_line_and_no_formula() {
    let written = Format::Tsv.write(&[Pair::new("=1+1", "- a\u{2028}b\rc")]);
    assert_eq!(String::from_utf8(written).unwrap(), " =1+1\t - a b c\n");
}
