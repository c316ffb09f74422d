//! BLEU's standard tokeniser, quirks included: a score is comparable only if its tokens are.

use super::segment::is_space;

/// Traces of the SGML files that the rules were made for. The order matters: `&amp;lt;` ends as `<`.
const MARKUP: [(&str, &str); 6] =
    [("<skipped>", ""), ("-\n", ""), ("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];

/// Puts spaces round punctuation, except within `it's`, `well-known` and `1,000.5`.
pub fn tokenize_13a(line: &str) -> String {
    // The outer spaces give the first and the last character a neighbour.
    let mut line = [" ", line.trim_end_matches(is_space), " "].concat();
    for (markup, plain) in MARKUP {
        if line.contains(markup) {
            line = line.replace(markup, plain);
        }
    }
    let is_symbol = |byte: u8| byte.is_ascii_punctuation() && !matches!(byte, b'\'' | b'-' | b'.' | b',');
    let is_stop = |byte: u8| matches!(byte, b'.' | b',');
    let line = set_apart(&line, 0, |[byte]| is_symbol(byte));
    let line = set_apart(&line, 1, |[before, byte]| is_stop(byte) && !before.is_ascii_digit());
    let line = set_apart(&line, 0, |[byte, after]| is_stop(byte) && !after.is_ascii_digit());
    set_apart(&line, 1, |[before, byte]| byte == b'-' && before.is_ascii_digit())
}

/// Wherever `WIDTH` bytes fit `pattern`, puts spaces round the one at `offset`, which must be ASCII.
///
/// Matches do not overlap, as in the regular expressions that define the rules. That shows in a run of
/// stops: `a..1` becomes `a . .1`.
fn set_apart<const WIDTH: usize>(line: &str, offset: usize, pattern: impl Fn([u8; WIDTH]) -> bool) -> String {
    let mut spaced = String::with_capacity(line.len() + line.len() / 4);
    let (mut copied, mut position) = (0, 0);
    while let Some(&window) = line.as_bytes()[position..].first_chunk() {
        if pattern(window) {
            let mark = position + offset;
            spaced.extend([&line[copied..mark], " ", &line[mark..=mark], " "]);
            copied = mark + 1;
            position += WIDTH;
        } else {
            position += 1;
        }
    }
    spaced + &line[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::segment::words;

    #[test]
    fn punctuation_is_parted_from_words_but_not_from_numbers() {
        for (line, tokens) in [
            ("Hello, world (ɔdɔ).", "Hello , world ( ɔdɔ ) ."),
            ("it's well-known: 1,000.5 in 1990-91.", "it's well-known : 1,000.5 in 1990 - 91 ."),
            ("a..1", "a . .1"),
            ("&amp;lt;b<skipped>&gt; &amp;quot;", "< b > & quot ;"),
            ("“ɛ”,ɛ", "“ɛ” , ɛ"),
        ] {
            assert_eq!(words(&tokenize_13a(line)).collect::<Vec<_>>().join(" "), tokens);
        }
    }
}
