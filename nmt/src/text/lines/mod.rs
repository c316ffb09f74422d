//! Bytes to lines of text.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// The longest line accepted, in bytes of UTF-8 and without its ending: 1 MiB.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The file name that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const NOT_TEXT: &str = "this is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8";
const HAS_NUL: &str =
    "it has a NUL character, as binary files and UTF-16 without a byte-order mark do; save it as UTF-8 text";
const TOO_LONG: &str = "the line is longer than 1 MiB; put each sentence or paragraph on a line of its own";

/// How the binary files that people take for corpora begin, and what to do with each.
const NEED_EXPORTING: [(&[u8], &str); 3] = [
    (
        b"PK\x03\x04",
        "this is a workbook or a zip archive; export the sheet with File > Save As > CSV UTF-8, or unpack \
         the archive",
    ),
    (b"\xd0\xcf\x11\xe0", "this is an old Office file; export the sheet with File > Save As > CSV UTF-8"),
    (
        b"PAR1\x15",
        "this is a Parquet file; export it as JSON Lines, in Python with \
         pandas.read_parquet(FILE).to_json(\"pairs.jsonl\", orient=\"records\", lines=True)",
    ),
];

/// The lines of a file or a stream, without their endings. LF ends a line. CR does so only in a file that has
/// several and no LF, as Excel for the Mac can save.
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
    ending: char,
    state: State,
}

/// What comes after the text decoded so far.
enum State {
    More,
    End,
    Fault(String),
}

impl Lines {
    /// Opens a file, or standard input for `-`. Waits for the first bytes, which tell whether it is gzipped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path == STANDARD_STREAM {
            return Ok(Self::new(shown(path), io::stdin()));
        }
        if path.is_dir() {
            return Err(Error::file(path, "this is a folder, not a file"));
        }
        let file = File::open(path).map_err(|cause| Error::file(path, cause))?;
        Ok(Self::new(path, file))
    }

    fn new(path: impl Into<PathBuf>, input: impl Read + Send + 'static) -> Self {
        let mut input = BufReader::new(input);
        // A read that fails here is tried again, and reported, with the first line.
        let head = input.fill_buf().unwrap_or_default();
        let gzipped = head.starts_with(&GZIP_MAGIC);
        let binary = NEED_EXPORTING.iter().find(|(magic, _)| head.starts_with(magic));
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
            ending: '\n',
            state: binary.map_or(State::More, |&(_, advice)| State::Fault(advice.into())),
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
            if let Some(at) = waiting[searched..].find(self.ending) {
                break searched + at + 1;
            }
            searched = waiting.len();
            match &self.state {
                State::Fault(cause) => return Err(cause.clone()),
                State::More if searched <= MAX_LINE_BYTES + "\r".len() => self.state = self.decode_more(),
                _ if self.lines_given == 0 && waiting.matches('\r').count() > 1 => {
                    (self.ending, searched) = ('\r', 0);
                }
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
        Err(HAS_NUL.into())
    } else {
        Ok(line.into())
    }
}

/// All the [`Lines`] of a file.
pub fn read_lines(path: impl AsRef<Path>) -> Result<Vec<String>> {
    Lines::open(path)?.collect()
}

/// The lines of files in which line n of each belongs with line n of the others. They must be of one length,
/// though blank lines at the end need not count.
pub fn read_in_step(paths: &[PathBuf]) -> Result<Vec<Vec<String>>> {
    let mut files = paths.iter().map(read_lines).collect::<Result<Vec<_>>>()?;
    let Some(odd) = files.iter().position(|lines| lines.len() != files[0].len()) else { return Ok(files) };
    let used =
        |lines: &[String]| lines.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |at| at + 1);
    let length = used(&files[0]);
    if files.iter().any(|lines| used(lines) != length) {
        let [first, other] = [0, odd]
            .map(|index| format!("{} has {} lines", shown(&paths[index]).display(), files[index].len()));
        return Err(Error::Invalid(format!(
            "{first} but {other}; line n of one must translate line n of the other"
        )));
    }
    files.iter_mut().for_each(|lines| lines.truncate(length));
    Ok(files)
}

/// What messages call an input.
pub fn shown(path: &Path) -> &Path {
    if path == STANDARD_STREAM { Path::new("standard input") } else { path }
}
