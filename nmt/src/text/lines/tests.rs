use std::io::{Cursor, Write};

use atumpan_tensor::testing::seeded;
use flate2::Compression;
use flate2::read::GzEncoder;
use proptest::prelude::*;

use super::*;

fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<String>> {
    Lines::new("in.txt", Cursor::new(bytes.into())).collect()
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    read(bytes).unwrap_err().to_string()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn every_way_of_saving_gives_the_same_lines(
        lines in prop::collection::vec("([aɛ😀\t\r\u{2028}\u{85}\u{fffd}]{0,3000}z)?", 0..6),
    ) {
        let lines = [lines, vec!["end".into()]].concat();
        let clean = lines.join("\n") + "\n";
        let windows = clean.replace('\n', "\r\n");
        let (head, tail) = clean.as_bytes().split_at(clean.len() / 2);
        for bytes in [
            clean.clone().into(),
            lines.join("\n").into(),
            format!("\u{feff}{windows}").into(),
            utf16(&windows, u16::to_le_bytes),
            gzip(&utf16(&clean, u16::to_be_bytes)),
            [gzip(head), gzip(tail)].concat(),
        ] {
            prop_assert_eq!(&read(bytes).unwrap(), &lines);
        }
    }
}

#[test]
fn an_empty_file_has_no_lines() {
    assert!(read("").unwrap().is_empty());
    assert!(read("\u{feff}").unwrap().is_empty());
    assert_eq!(read("\n").unwrap(), [""]);
}

#[test]
fn bytes_that_are_not_text_name_their_line() {
    let lone_surrogate = [utf16("a\n", u16::to_le_bytes), vec![0x00, 0xd8, b'b', 0]].concat();
    for bytes in [&b"a\ncaf\xe9\nb\n"[..], b"a\n\xc9", &lone_surrogate] {
        assert_eq!(refusal(bytes), format!("in.txt, line 2: {NOT_TEXT}"));
    }
    assert_eq!(refusal("a\nb\0c\n"), format!("in.txt, line 2: {HAS_NUL}"));
}

#[test]
fn a_truncated_gzip_is_an_error() {
    let packed = gzip(b"one\ntwo\n");
    assert!(refusal(&packed[..packed.len() - 4]).contains("cannot read on"));
}

#[test]
fn the_limit_is_exact_and_stops_an_endless_line() {
    let longest = "a".repeat(MAX_LINE_BYTES);
    assert_eq!(read(format!("{longest}\r\n")).unwrap(), [longest.as_str()]);
    assert_eq!(refusal(format!("\n{longest}a\n")), format!("in.txt, line 2: {TOO_LONG}"));
    let mut endless = Lines::new("in.txt", io::repeat(b'a'));
    assert!(endless.next().unwrap().is_err());
    assert!(endless.next().is_none());
}

#[test]
fn a_line_is_given_before_the_next_is_typed() {
    let (reader, mut keyboard) = io::pipe().unwrap();
    keyboard.write_all(b"\n").unwrap();
    let mut lines = Lines::new("pipe", reader);
    assert_eq!(lines.next().unwrap().unwrap(), "");
    keyboard.write_all(b"a\n").unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "a");
}

#[test]
fn cr_ends_lines_only_where_there_is_no_lf() {
    assert_eq!(read("a\rb\r\rc").unwrap(), ["a", "b", "", "c"]);
    assert_eq!(read("ab\r".repeat(MAX_LINE_BYTES / 2)).unwrap().len(), MAX_LINE_BYTES / 2);
    assert_eq!(read("a\rb\rc\nd\re\rf").unwrap(), ["a\rb\rc", "d\re\rf"]);
}

#[test]
fn a_workbook_or_a_parquet_file_is_told_how_to_become_text() {
    assert!(refusal(b"PK\x03\x04\x14\0").contains("Save As > CSV UTF-8"));
    assert!(refusal(b"\xd0\xcf\x11\xe0\xa1\xb1").contains("Save As > CSV UTF-8"));
    assert!(refusal(b"PAR1\x15\x04").contains("read_parquet"));
    assert_eq!(read("PAR1 is a gene").unwrap(), ["PAR1 is a gene"]);
}
