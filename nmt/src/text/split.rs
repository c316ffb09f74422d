//! Cutting a long line into pieces that a model can translate.

use std::sync::LazyLock;

use regex::Regex;

use super::unicode::letters;

/// Final punctuation and any closing quotes or brackets. Chinese and Japanese put no space after them.
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[.!?…؟۔।።]+["'\p{Pi}\p{Pf}\p{Pe}]*\s+|[。！？]+[\p{Pf}\p{Pe}]*\p{M}*"#)
        .expect("a valid pattern")
});

const TITLES: [&str; 8] = ["Mr", "Mrs", "Ms", "Dr", "Prof", "Rev", "St", "Hon"];

/// Splits a line into trimmed pieces that satisfy `fits`. Nothing but white space is dropped.
///
/// A line that fits stays whole. Otherwise each sentence is a piece; a sentence that does not fit is cut at
/// spaces, and a word that does not fit is cut between letters. A single letter is kept even if it does not fit.
pub fn split_to_fit<'a>(line: &'a str, fits: impl Fn(&str) -> bool) -> Vec<&'a str> {
    let line = line.trim();
    if line.is_empty() {
        return Vec::new();
    }
    if fits(line) {
        return vec![line];
    }
    // Each word takes the space after it.
    let words = |text: &'a str| text.split_inclusive(char::is_whitespace).collect();
    let phrases = sentences(line).into_iter().flat_map(|sentence| pack(sentence, words, &fits));
    phrases.flat_map(|phrase| pack(phrase, |text| letters(text).collect(), &fits)).collect()
}

fn sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for stop in SENTENCE_END.find_iter(line) {
        let (before, after) = (&line[start..stop.start()], &line[stop.end()..]);
        if !after.is_empty() && ends_sentence(before, stop.as_str().trim_end(), after) {
            sentences.push(line[start..stop.end()].trim());
            start = stop.end();
        }
    }
    sentences.push(line[start..].trim());
    sentences
}

fn ends_sentence(before: &str, stop: &str, after: &str) -> bool {
    if after.starts_with(['.', '!', '?']) {
        return false;
    }
    if stop != "." {
        // As in: "Go!" he said.
        return stop.chars().count() == 1 || !after.starts_with(char::is_lowercase);
    }
    // A title, an initial, or the end of a form such as "e.g.".
    let word = before.rsplit(|c: char| c.is_whitespace() || c == '.').next().unwrap_or_default();
    !TITLES.contains(&word) && word.len() != 1
}

/// Cuts `text` into runs of whole units that fit. A unit that is too long stands alone.
fn pack<'a>(
    mut text: &'a str,
    units_of: impl Fn(&'a str) -> Vec<&'a str>,
    fits: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    if fits(text) {
        return vec![text];
    }
    let mut units = &units_of(text)[..];
    let mut pieces = Vec::new();
    while !units.is_empty() {
        let length = |count: usize| units[..count].iter().map(|unit| unit.len()).sum::<usize>();
        let count = largest(units.len(), |count| fits(text[..length(count)].trim()));
        let (piece, rest) = text.split_at(length(count));
        pieces.extend(Some(piece.trim()).filter(|piece| !piece.is_empty()));
        (text, units) = (rest, &units[count..]);
    }
    pieces
}

/// The largest count in `2..=limit` that is accepted, or else 1.
///
/// Doubling before bisecting makes the cost depend on the answer, and not on how much text is left.
fn largest(limit: usize, accepts: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (1, limit + 1);
    while good + 1 < bad {
        let trial = (2 * good).min(good.midpoint(bad));
        if accepts(trial) { good = trial } else { bad = trial }
    }
    good
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use atumpan_tensor::testing::seeded;
    use proptest::prelude::*;

    use super::*;
    use crate::text::MAX_LINE_BYTES;

    fn split(line: &str, limit: usize) -> Vec<&str> {
        split_to_fit(line, |piece| piece.chars().count() <= limit)
    }

    #[test]
    fn a_line_that_fits_stays_whole() {
        assert_eq!(split(" One. Two. ", 9), ["One. Two."]);
        assert!(split(" \t", 9).is_empty());
    }

    #[test]
    fn each_sentence_is_a_piece() {
        let sentences =
            ["Go!", "Why?", "\"Run!\" he said.", "Dr. K. Osei paid 3.50.", "“Yes.”", "So . . .", "end"];
        assert_eq!(split(&sentences.join(" "), 30), sentences);
        assert_eq!(split("你好。再见。", 5), ["你好。", "再见。"]);
    }

    #[test]
    fn spaces_come_next_and_then_letters() {
        assert_eq!(split("aa bb cc ddddddd e", 5), ["aa bb", "cc", "ddddd", "dd", "e"]);
        assert_eq!(split("ẹ\u{301}ẹ\u{301}ẹ\u{301}", 5), ["ẹ\u{301}ẹ\u{301}", "ẹ\u{301}"]);
    }

    #[test]
    fn the_work_grows_with_the_line_and_no_faster() {
        for unit in ["a", "a ", "Go. ", ".", ". ", "\u{301}"] {
            let line = unit.repeat(MAX_LINE_BYTES / unit.len());
            let examined = Cell::new(0);
            let pieces = split_to_fit(&line, |piece| {
                examined.set(examined.get() + piece.len());
                piece.len() <= 200
            });
            assert!(pieces.iter().all(|piece| piece.len() <= 200));
            assert!(examined.get() < 20 * line.len(), "{unit:?}: {}", examined.get());
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn pieces_fit_and_only_spaces_are_lost(line in "[aBɛ.!\"。\u{301} \t\u{a0}]{0,60}", limit in 0..12usize) {
            let pieces = split(&line, limit);
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(visible(&pieces.concat()), visible(&line));
            for piece in pieces {
                prop_assert!(!piece.is_empty() && piece == piece.trim());
                prop_assert!(piece.chars().count() <= limit || letters(piece).count() == 1);
            }
        }
    }
}
