//! Bytes to lines of text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// The longest line accepted, in bytes of UTF-8 and without its ending: 1 MiB.
pub const MAX_LINE_BYTES: usize = 1 << 20;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const NOT_TEXT: &str = "this is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8";
const TOO_LONG: &str = "the line is longer than 1 MiB; put each sentence or paragraph on a line of its own";

/// The lines of a file or a stream, without their endings. Only LF ends a line.
///
/// The input is UTF-8, or UTF-16 with a byte-order mark, and may be gzipped. Each line is given as soon as
/// it has arrived. An error is the last item.
pub struct Lines {
    path: PathBuf,
    input: Box<dyn BufRead + Send>,
    decoder: Decoder,
    /// Decoded text, of which `text[start..]` has not been given out yet.
    text: String,
    start: usize,
    lines_given: usize,
    state: State,
}

/// What comes after the text decoded so far.
enum State {
    More,
    End,
    Fault(String),
}

impl Lines {
    /// Opens a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() {
            return Err(Error::file(path, "this is a folder, not a file"));
        }
        let file = File::open(path).map_err(|cause| Error::file(path, cause))?;
        Ok(Self::new(path, file))
    }

    /// Reads standard input. Waits for its first bytes, which tell whether it is gzipped.
    pub fn stdin() -> Self {
        Self::new("standard input", io::stdin())
    }

    fn new(path: impl Into<PathBuf>, input: impl Read + Send + 'static) -> Self {
        let mut input = BufReader::new(input);
        // A read that fails here is tried again, and reported, with the first line.
        let gzipped = input.fill_buf().is_ok_and(|head| head.starts_with(&GZIP_MAGIC));
        Self {
            path: path.into(),
            input: if gzipped {
                Box::new(BufReader::new(MultiGzDecoder::new(input)))
            } else {
                Box::new(input)
            },
            // This decoder follows a byte-order mark, and removes it.
            decoder: UTF_8.new_decoder(),
            text: String::new(),
            start: 0,
            lines_given: 0,
            state: State::More,
        }
    }

    /// Appends to `text` the bytes that are ready, and waits only if there are none.
    fn decode_more(&mut self) -> State {
        self.text.drain(..std::mem::take(&mut self.start));
        let bytes = match self.input.fill_buf() {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => return State::More,
            Err(cause) => return State::Fault(format!("cannot read on: {cause}")),
        };
        let at_end = bytes.is_empty();
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        self.text.reserve(room.expect("the buffer is small"));
        let (result, used) = self.decoder.decode_to_string_without_replacement(bytes, &mut self.text, at_end);
        self.input.consume(used);
        match result {
            DecoderResult::Malformed(..) => State::Fault(NOT_TEXT.into()),
            _ if at_end => State::End,
            _ => State::More,
        }
    }

    /// The next line with its ending, or an empty string after the last.
    fn next_raw(&mut self) -> std::result::Result<&str, String> {
        let mut searched = 0;
        let length = loop {
            let waiting = &self.text[self.start..];
            if let Some(at) = waiting[searched..].find('\n') {
                break searched + at + 1;
            }
            searched = waiting.len();
            match &self.state {
                State::Fault(cause) => return Err(cause.clone()),
                State::More if searched <= MAX_LINE_BYTES + "\r".len() => self.state = self.decode_more(),
                State::More => return Err(TOO_LONG.into()),
                State::End => break searched,
            }
        };
        self.start += length;
        Ok(&self.text[self.start - length..self.start])
    }
}

impl Iterator for Lines {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = match self.next_raw() {
            Ok("") => return None,
            raw => raw.and_then(checked),
        };
        self.lines_given += 1;
        if line.is_err() {
            (self.state, self.start) = (State::End, self.text.len());
        }
        Some(line.map_err(|cause| Error::line(&self.path, self.lines_given, cause)))
    }
}

fn checked(raw: &str) -> std::result::Result<String, String> {
    // Joining files with `cat` leaves their byte-order marks at the start of lines.
    let line = raw.trim_end_matches(['\n', '\r']).trim_start_matches('\u{feff}');
    if line.len() > MAX_LINE_BYTES {
        Err(TOO_LONG.into())
    } else if line.contains('\0') {
        // NUL is valid UTF-8, but it means a binary file, or UTF-16 without its mark.
        Err(NOT_TEXT.into())
    } else {
        Ok(line.into())
    }
}

/// All the [`Lines`] of a file.
pub fn read_lines(path: impl AsRef<Path>) -> Result<Vec<String>> {
    Lines::open(path)?.collect()
}

#[cfg(test)]
mod tests {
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
        for bytes in [&b"a\ncaf\xe9\nb\n"[..], b"a\n\xc9", b"a\nb\0c\n", &lone_surrogate] {
            assert_eq!(refusal(bytes), format!("in.txt, line 2: {NOT_TEXT}"));
        }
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
}
